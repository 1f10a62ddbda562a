"""The terminal UI at 80x24, driven by keys."""

import asyncio
import json
import re
import threading
from html import unescape

import pytest
from textual.events import Paste

from forge.compiler import Run
from forge.interfaces.tui.app import ForgeApp
from support.command import forge, write
from support.scripted import scripted_model

RULES = 'MODULE doubling\nOPERATION double(n: int) -> int\n  R1: ALWAYS result == 2 * n BECAUSE "[red]So[/] \\x1b[2J"\n'


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def sees(self):
        return unescape("".join(re.findall(r">([^<]*)</text>", self.app.export_screenshot()))).replace("\xa0", " ")

    async def enter(self, text):
        self.app.focused.value = text
        await self.press("enter")

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()

    async def wait(self):
        await self.app.workers.wait_for_complete()
        await self.pilot.pause()


def drive(script, first, **settings):
    async def running():
        async with ForgeApp(settings, first=first).run_test(size=(80, 24), notifications=True) as pilot:
            await pilot.pause()
            await script(User(pilot))

    asyncio.run(running())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"doubling.rules": RULES}))
    return tmp_path


def test_rules_are_shown_as_text_and_a_rejection_ends_the_run():
    async def script(user):
        await user.press("c")
        await user.enter("absent.rules")
        assert "Cannot read absent.rules" in user.sees
        await user.enter("doubling.rules")
        await user.wait()
        assert "waiting for rules" in user.sees
        assert r"[red]So[/] \x1b[2J" in user.sees
        await user.press("ctrl+r", "escape")
        assert user.app.screen.run.report().waiting_for == "rules"
        await user.press("ctrl+r", "enter")
        await user.wait()
        await user.press("escape")
        assert re.search(r"blocked +doubling.rules", user.sees)

    drive(script, "home")


def test_what_changed_since_it_was_shown_is_not_approved():
    run = Run.start(rules="doubling.rules")
    run.advance()

    async def script(user):
        run.reject()
        run.advance()
        await user.press("ctrl+g")
        assert "went on elsewhere" in user.sees
        assert (run.report().status, run.report().approvals) == ("blocked", [])

    drive(script, run)


def test_a_cancelled_run_goes_on_with_another_model():
    asked, released = threading.Event(), threading.Event()

    def hang(_prompt):
        asked.set()
        released.wait(120)
        return ""

    async def script(user):
        user.app.post_message(Paste("Greet a guest\r\nwarmly by name."))
        await user.press()
        await user.press("enter")
        assert user.app.screen.report.intent == "Greet a guest warmly by name."
        assert await asyncio.to_thread(asked.wait, 120)
        await user.press("ctrl+g", "escape")
        await user.wait()
        assert "The run was interrupted." in user.sees
        await user.press("ctrl+a", "tab")
        await user.enter("client")
        await user.press("f5")
        await user.wait()
        assert "waiting for model" in user.sees

    with scripted_model(hang) as model:
        try:
            drive(script, "compile", base_url=model.url, model="scripted")
        finally:
            released.set()


def test_a_gate_is_run_and_its_finding_read_and_exported(folder):
    write(folder, {"[b]old.py": "import os\n\n\ndef run(text):\n    os.system(text)\n"})

    async def script(user):
        await user.press("enter")
        await user.wait()
        assert "Blocked by bandit" in user.sees
        assert "[b]old.py:5" in user.sees
        assert "os.system(text)" in user.sees
        await user.press("ctrl+s")
        await user.enter("report.json")

    drive(script, "ci")
    assert json.loads((folder / "report.json").read_text())["verdict"] == "blocked"


def test_it_needs_a_terminal(folder):
    done = forge("tui", cwd=folder)
    assert (done.returncode, done.stderr.splitlines()[0]) == (2, "error: The terminal UI needs a terminal.")


def test_a_chat_writes_only_with_consent(folder):
    patch = {"tool": "patch", "path": "notes.txt", "old": "", "new": "[red]hello"}

    async def script(user):
        await user.enter("Leave a note.")
        await user.wait()
        assert "+[red]hello" in user.sees and not (folder / "notes.txt").exists()
        await user.press("ctrl+g")
        await user.wait()
        assert "Forge: Changed: notes.txt." in user.sees and (folder / "notes.txt").exists()

    with scripted_model(json.dumps(patch), '{"tool": "say", "text": "Done."}') as model:
        drive(script, "chat", base_url=model.url, model="scripted")


def test_a_free_form_build_has_a_graph():
    async def script(user):
        await user.enter("a tool")
        await user.wait()
        await user.press("ctrl+t")
        assert re.search(r"orchestrator +done.*spec +waiting", user.sees, re.DOTALL)

    drive(script, "new", provider="client")
