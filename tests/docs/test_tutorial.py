"""The tutorial's commands, typed at a terminal as they are printed."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.manual import DOCS, fences
from support.scripted import scripted_model

TUTORIAL = DOCS / "tutorial.md"
DRAFT = "```python\ndef ticket_price(age: int) -> int:\n    if age < 12:\n        return 5\n    return 9\n```"


def reply_to(screen: str) -> str:
    """What the reader types at the prompt that ends the screen. Empty if there is no prompt."""
    if screen.endswith("[l]ater: "):
        return "y\n"
    if not re.search(r"\nAnswer( \[.*\])?: \Z", screen):
        return ""
    asked = re.search(r"What should ticket_price\(age=(-?\d+)\) give", screen)
    assert asked, screen
    return "5\n" if int(asked[1]) < 12 else "9\n"


def follow_tutorial(folder: Path, **variables: str) -> str:
    """Runs every block of commands but the first, which installs Forge, and returns what the terminal showed."""
    script = "".join(fences(TUTORIAL, "sh")[1:])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "TERM": "dumb", "COLUMNS": "100", "LINES": "50"} | variables
    ours, theirs = pty.openpty()
    screens = [b""]
    with subprocess.Popen(["sh", "-ec", script], cwd=folder, env=env, stdin=theirs, stdout=theirs, stderr=theirs) as sh:
        os.close(theirs)
        with os.fdopen(ours, "r+b", buffering=0) as terminal, suppress(OSError):  # Linux ends a terminal with EIO.
            while chunk := terminal.read(65536):
                screens[-1] += chunk
                if reply := reply_to(screens[-1].decode(errors="replace")):
                    terminal.write(reply.encode())
                    screens.append(b"")
    shown = b"".join(screens).decode().replace("\r", "")
    assert sh.returncode == 0, shown
    return shown


def comparable(text: str) -> str:
    """The words alone, without what differs from run to run."""
    return " ".join(re.sub(r"\b[0-9a-f]{12}\b|\b\d{6}-[0-9a-f]{6}\b|[\d.]+ s\b", "*", text).split())


def test_it_prints_what_the_tutorial_shows(tmp_path):
    with scripted_model(DRAFT) as model:
        rest = comparable(follow_tutorial(tmp_path, FORGE_BASE_URL=model.url, FORGE_MODEL="scripted-3b"))
    for excerpt in (each for fence in fences(TUTORIAL, "text") for each in fence.split("\n...\n")):
        assert comparable(excerpt) in rest
        rest = rest.partition(comparable(excerpt))[2]


@pytest.mark.model
def test_it_works_with_the_embedded_model(tmp_path):
    shown = follow_tutorial(tmp_path)
    print(shown)
    assert "What should ticket_price(age=12) give?" in shown
    assert shown.count("Approve? ") == 4
    assert re.findall(r"^\d+ \d+$", shown, re.MULTILINE) == ["5 9", "6 9"]
