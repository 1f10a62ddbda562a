"""Events in a served project, with hand-written code and a webhook. benchmarks/events.py kills such a service."""

import json
import threading
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

from forge.rules import emit
from forge.rules.load import load
from support.command import write
from support.services import build, python, serving

RULES = """\
MODULE bell
EVENT Rung(door: int)
OPERATION ring(door: int) -> None
  ROUTE POST /rings
  R1: IF door < 0 THEN RAISES ValueError
  R2: OTHERWISE EMIT Rung(door)
"""
CUSTOM = """\
import re
from pathlib import Path

from . import Rung
from .app import app
from .outbox import handles


@app.get("/heard")
def heard() -> list[int]:
    return sorted(int(path.stem) for path in Path().glob("*.heard"))


@handles(Rung)
def answer(event: Rung, id: str) -> None:
    if event.door == 1:
        raise PermissionError("a secret")
    if event.door == 2 and not Path(id).exists():
        Path(id).touch()
        re.fullmatch("(a+)+b", "a" * 99)  # No other thread gets a turn.
    Path(f"{event.door}.heard").touch()
"""
SECRET = f"whsec_{b64encode(bytes(range(32))).decode()}"


@pytest.fixture
def posted(monkeypatch):
    """The events that a webhook on loopback has verified."""
    found = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            found.append(
                Webhook(SECRET).verify(self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers))
            )
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("WEBHOOK_SECRET", SECRET)
        monkeypatch.setenv("NO_PROXY", "*")
        yield found
        server.shutdown()


def wait(until):
    deadline = time.monotonic() + 180
    while not until():
        assert time.monotonic() < deadline
        time.sleep(0.25)


def test_a_handler_that_fails_or_hangs_loses_no_event_and_holds_up_no_other(tmp_path, new_database, posted):
    project, url = write(build(tmp_path, load(RULES)), {"src/bell/custom.py": CUSTOM}), new_database()
    store = project / "src/bell/outbox/store.py"
    store.write_text(store.read_text("utf-8").replace("TIME_LIMIT = 30", "TIME_LIMIT = 2"), "utf-8")
    python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    with serving(project, "bell.app:app", url) as client:
        assert [client.post("/rings", json={"door": door}).status_code for door in (-1, 1, 2, 3)] == [
            422,
            204,
            204,
            204,
        ]
        wait(lambda: client.get("/heard").json() == [2, 3] and {each["data"]["door"] for each in posted} == {1, 2, 3})
    listed = python(project, "-m", "bell.outbox", DATABASE_URL=url)
    assert ("Rung", "handler") in [(each["type"], each["receiver"]) for each in map(json.loads, listed.splitlines())]
    assert "a secret" not in listed

    changed = emit.migration(
        load(RULES),
        load(RULES.replace("(door: int)\n", "(door: float, n: int)\n").replace("Rung(door)", "Rung(door, 1)")),
        2,
    )
    with pytest.raises(AssertionError, match="Undelivered events of Rung do not fit the new rules"):
        python(write(project, {changed.path: changed.source}), "-m", "alembic", "upgrade", "head", DATABASE_URL=url)


@pytest.mark.parametrize(
    ("fields", "is_guarded"),
    [
        ("door: int | None", False),
        ("door: int, twice: bool = False", False),
        ("gate: int = 0", True),
        ("door: str", True),
    ],
)
def test_a_migration_waits_only_for_events_that_the_new_code_could_not_read(fields, is_guarded):
    head = "MODULE bell\nOPERATION ring() -> None\nROUTE POST /rings\nR1: ALWAYS result is None\n"
    found = emit.migration(load(f"{head}EVENT Rung(door: int)"), load(f"{head}EVENT Rung({fields})"), 2)
    assert (found is not None and "Undelivered events of Rung" in found.source) == is_guarded
