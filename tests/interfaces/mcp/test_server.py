"""`forge mcp`, driven over stdio by the SDK's own client."""

import asyncio
import os
import subprocess
import threading
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from forge.compiler import Run, verify
from forge.interfaces.mcp.server import create_server
from support.command import FORGE, write
from support.rules import EXAMPLES

RULES = "MODULE doubling\nOPERATION double(n: int) -> int\n  R1: ALWAYS result == 2 * n\n"


class Agent:
    def __init__(self, client):
        self.client = client
        self.progress = []

    async def call(self, tool, **arguments):
        async def note(_progress, _total, message):
            self.progress.append(message)

        return await self.client.call_tool(tool, arguments, progress_callback=note)

    async def start(self, tool, **arguments):
        return (await self.call(tool, **arguments)).structured_content

    async def finish(self, tool, **arguments):
        result = await self.call(tool, **arguments)
        while (state := result.structured_content or {}).get("status") == "running":
            result = await self.call("wait", job=state["job"])
        return result

    async def __call__(self, tool, **arguments):
        result = await self.finish(tool, **arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.finish(tool, **arguments)
        assert result.is_error
        return result.content[0].text


def session(root, script, *flags, **options):
    async def connected():
        arguments = [*FORGE[1:], "mcp", "--root", str(root), *flags]
        env = os.environ | {"FORGE_PROFILE": "false"}
        async with Client(StdioServerParameters(command=FORGE[0], args=arguments, env=env), **options) as client:
            await script(Agent(client))

    asyncio.run(connected())


def impatient_session(root, script, **settings):
    """With a server in this process, whose calls return at once."""

    async def connected():
        async with Client(create_server(root, auto_approve=False, patience=0.2, settings=settings)) as client:
            await script(Agent(client))

    with chdir(root):
        asyncio.run(connected())


@pytest.fixture
def root(tmp_path):
    return write(tmp_path / "a café", {"doubling.rules": RULES})


def test_a_compile_that_the_user_approves_and_a_check(root):
    shown = []

    async def user(_context, form):
        shown.append(form.message)
        assert not (root / "doubling").exists()
        return ElicitResult(action="accept", content={"decision": "approve"})

    async def script(agent):
        run = await agent("compile", rules="doubling.rules")
        assert (run["waiting_for"], shown) == ("rules", [])
        assert (await agent("request_approval", run=run["run"]))["waiting_for"] == "release"
        assert (await agent("request_approval", run=run["run"]))["status"] == "done"
        assert "pyright passed" in agent.progress
        assert "result == 2 * n" in (await agent("report", run=run["run"]))["result"]
        assert verify(root / "doubling").verified

        write(root, {"doubling/src/doubling/shell.py": "import os\n\n\ndef run(text):\n    os.system(text)\n"})
        checked = await agent("check", folder="doubling", only=["bandit"])
        assert (checked["verdict"], checked["gates"][0]["findings"][0]["code"]) == ("blocked", "B605")

    session(root, script, elicitation_callback=user)
    assert "R1" in shown[0]
    assert "def double(n: int) -> int:" in shown[1]


def test_the_agent_alone_can_neither_approve_nor_leave_the_root(root, tmp_path, monkeypatch):
    write(tmp_path, {"outside.rules": RULES})
    (root / "link").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    outside = Run.start(rules="outside.rules").name

    async def script(agent):
        run = (await agent("compile", rules="doubling.rules"))["run"]
        filled_in = {"action": "accept", "data": {"decision": "approve"}}
        assert f"forge approve {run} --sha256" in await agent.refusal("request_approval", run=run, verdict=filled_in)
        assert "waiting for rules" in await agent.refusal("answer", run=run, text="yes")
        assert (await agent("status", run=run))["approvals"] == []

        for tool, arguments in [
            ("compile", {"rules": "../outside.rules"}),
            ("compile", {"rules": "doubling.rules", "workdir": "link/built"}),
            ("edit", {"change": "rename a to b", "workdir": str(tmp_path)}),
            ("check", {"folder": ".."}),
            ("check_rules", {"path": "link/outside.rules"}),
            ("impact", {"symbol": "a", "workdir": "link"}),
            ("resume", {"run": outside}),
        ]:
            assert "outside" in await agent.refusal(tool, **arguments)
        assert [each["run"] for each in (await agent("runs"))["runs"]] == [run]

        gap = await agent("check_rules", text=EXAMPLES["shipping"].replace("R4:", "#"))
        assert [problem["kind"] for problem in gap["problems"]] == ["gap"]
        assert "Cannot read" in await agent.refusal("check_rules", path="absent.rules")
        lent = await agent("compile", intent="Greet a guest warmly by name.", lend_model=True)
        assert (lent["waiting_for"], lent["request"]["role"]) == ("model", "interviewer")

    session(root, script, "--wait", "0.2")


def test_a_dismissed_form_decides_nothing_and_a_rejection_ends_the_run(root):
    replies = [ElicitResult(action="cancel"), ElicitResult(action="accept", content={"decision": "reject"})]

    async def user(_context, _form):
        return replies.pop(0)

    async def script(agent):
        run = (await agent("compile", rules="doubling.rules"))["run"]
        assert (await agent("request_approval", run=run))["waiting_for"] == "rules"
        ended = await agent("request_approval", run=run)
        assert (ended["status"], ended["approvals"]) == ("blocked", [])

    session(root, script, elicitation_callback=user, mode="legacy")


def test_no_secret_reaches_the_agent_or_the_form(root):
    secret = "Vt62mQx81LpZr47KwYd3"  # nosemgrep
    rules = (
        f'MODULE door\nOPERATION opens(password: str) -> bool\n  R1: IF password == "{secret}" THEN result == True\n'
    )
    conflict = f"{rules}  R2: IF len(password) > 3 THEN result == False\n"
    code = f'PASSWORD = "{secret}"\n\n\ndef run(text):\n    return eval(text + "{secret}")\n\n\nrun("{secret}")\n'
    write(root, {"door.rules": f"{rules}  R2: OTHERWISE result == False\n", "app/tool.py": code})
    heard = {}

    async def user(_context, form):
        heard["form"] = form.message
        return ElicitResult(action="cancel")

    async def script(agent):
        heard["compile"] = await agent("compile", rules="door.rules")
        run = heard["compile"]["run"]
        heard["request_approval"] = await agent("request_approval", run=run)
        for format in ("markdown", "html"):
            heard[format] = await agent("report", run=run, format=format)
        heard["check_rules"] = await agent("check_rules", text=conflict)
        heard["impact"] = await agent("impact", symbol="run", workdir="app")
        assert secret not in str([await agent("check", folder="app", only=["bandit"]), agent.progress])

    session(root, script, elicitation_callback=user)
    assert [name for name, result in heard.items() if secret in str(result) or "[secret" not in str(result)] == []


def test_an_agent_polls_for_what_its_change_does(root):
    fee = "def fee(total: int) -> int:\n    return 0 if total >= 50 else 5\n"
    write(root, {"fees.py": fee})
    for step in (["init"], ["add", "."], ["-c", "user.name=T", "-c", "user.email=t@invalid", "commit", "-m", "Start"]):
        subprocess.run(["git", *step], cwd=root, check=True, capture_output=True)
    write(root, {"fees.py": fee.replace(">=", ">")})

    async def script(agent):
        given_up = await agent.start("check", base="HEAD")
        assert (given_up["status"], "verdict" in given_up) == ("running", False)
        assert (await agent("cancel", job=given_up["job"]))["status"] == "cancelled"
        assert "no job" in await agent.refusal("wait", job="check-9")

        started = await agent.start("behaviour")
        assert started["status"] == "running"
        (entry,) = (await agent("wait", job=started["job"]))["behaviour"]
        assert (entry["symbol"], entry["status"]) == ("fees.fee", "changed")
        assert [entry["examples"][0][each] for each in ("before", "after")] == ["0", "5"]

    impatient_session(root, script)


def test_a_download_outlasts_its_call_and_a_cancel(root, tmp_path, monkeypatch):
    ended, piece = threading.Event(), 10 * 2**20  # The hub's client writes no less at once.

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("ETag", f'"{"a" * 64}"')
            self.send_header("Content-Length", str(9 * piece))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(bytes(piece))
            ended.wait()

    async def script(agent):
        state = await agent.start("compile", intent="Double a number.")
        while f"{piece:,} of" not in state["progress"]:
            assert state["status"] == "running"
            state = await agent.start("wait", job=state["run"])
        assert (await agent.start("status", run=state["run"]))["status"] == "running"
        assert (await agent("cancel", job=state["run"]))["status"] == "cancelled"

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        for name in ("FORGE_CACHE", "HF_HUB_CACHE"):
            monkeypatch.setenv(name, str(tmp_path / name))
        try:
            impatient_session(root, script, provider="embedded", model="qwen3.5-4b")
        finally:
            ended.set()
            hub.shutdown()
    assert [each.stat().st_size for each in tmp_path.rglob("*.partial")] == [piece]
