"""Writes `33dc411.tar.xz` with the code of that commit, as README.md says. All replies are model-written."""

import inspect
import json
import os
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from forge.apps.chat import Chat
from forge.compiler import Run
from forge.models.protocol import Reply
from support.command import forge, write
from support.edits import DISCOUNT, SHOP, only
from support.interview import capable, small
from support.replay import only_gates, replay, transcript
from support.scripted import scripted_model

ARCHIVE = Path(__file__).resolve().with_name("33dc411.tar.xz")
ROOT = Path("/tmp/forge-release")
HOME, KEPT = ROOT / "home", ROOT / "kept"

SHIPPING = """\
MODULE shipping "Fees for the web shop, in cents."

OPERATION fee(total: int) -> int "What delivery costs."
  R1: IF total >= 5000 THEN result == 0 BECAUSE "Delivery is free from a total of 5000."
  R2: OTHERWISE result == 500 BECAUSE "Delivery costs 500."
"""
FEE = "```python\ndef fee(total: int) -> int:\n    return 0 if total >= 5000 else 500\n```"
PRICE = "price(age: int, member: bool) -> int: under 12 pay 6, over 12 pay 11. Members pay 4."
PRICES = """\
MODULE prices

OPERATION price(age: int, member: bool) -> int
  R1: IF age < 12 THEN result == 6 BECAUSE "under 12 pay 6"
  R2: IF age > 12 THEN result == 11 BECAUSE "over 12 pay 11"
  R3: IF member THEN result == 4 BECAUSE "Members pay 4."
"""
DISCOUNTED = """\
```python
def discounted(price: int, tier: str) -> int:
    if price < 0:
        raise ValueError("negative price")
    if tier == "beta":
        return price - price * 30 // 100
    if tier == "gold":
        return price - price * 10 // 100
    return price
```"""
STORY = {"title": "Shout", "files": ["src/shout/voice.py"], "interface": "def loud(text: str) -> str: ..."}
SPEC = {"package": "shout", "summary": "Shouts.", "usage": "shout.loud('a')"}
SPEC["stories"] = [STORY | {"acceptance": ["a becomes A."]}]
TESTS = "FILE: tests/test_story_1.py\n```python\nfrom shout.voice import loud\n\n"
TESTS += 'def test_1_upper():\n    assert loud("a") == "A"\n```'
VOICE = "FILE: src/shout/voice.py\n```python\ndef loud(text: str) -> str:\n    return text.upper()\n```"
SAVING = "def saving(prices: list[int], tier: str) -> int:\n    return sum(prices) - total(prices, tier)\n"
TEST = "from shop.cart import saving\n\n\ndef test_saving():\n    assert saving([600, 400], 'beta') == 200\n"
PLAN = {
    "exists": {"verdict": "no", "why": "Only the total is given.", "evidence": ["shop.cart.total"]},
    "decisions": [{"choice": "Build on total.", "why": "It applies the tier.", "evidence": ["shop/cart.py:4-6"]}],
    "changes": [
        {"path": "shop/cart.py", "code": SAVING},
        {"path": "tests/test_saving.py", "is_new": True, "code": TEST},
    ],
    "risks": ["Rounding follows `discounted`."],
    "phases": [{"title": "Add it", "paths": ["shop/cart.py"], "verify": ["pytest tests/test_saving.py::test_saving"]}],
}


@dataclass
class Lent:
    complete: object


def keep(label, run, state):
    """The journal as it stands, with the JSON that the commands give for it."""
    report = run.report()
    assert (report.waiting_for or report.status) == state, (label, report.status, report.message, report.question)
    folder = KEPT / "runs" / label
    write(folder, {"status.json": report.model_dump_json(), "audit.json": run.audit().model_dump_json()})
    shutil.copy(HOME / "runs" / run.name / "journal.sqlite", folder)


def to_the_end(name, run, model=None):
    """From rules that wait."""
    keep(f"{name}-rules", run, "rules")
    run.approve()
    keep(f"{name}-approved", run, "error")
    run.advance(model=model)
    keep(f"{name}-release", run, "release")
    run.approve()
    run.advance(model=model)
    keep(f"{name}-done", run, "done")


def from_rules():
    write(ROOT, {"shipping.rules": SHIPPING})
    run = Run.start(rules="shipping.rules")
    run.advance()
    to_the_end("rules", run)
    shutil.copytree(ROOT / "shipping", KEPT / "shipping")


def coded_by_a_model():
    write(ROOT, {"shipping.rules": SHIPPING})
    run = Run.start(rules="shipping.rules", workdir="coded", coder="model", provider="client")
    run.advance()
    run.approve()
    run.advance()
    keep("coder-model", run, "model")
    replay(run, FEE)
    keep("coder-release", run, "release")


def answer(run):
    run.answer("7" if "no rule gives" in run.report().question.text else "4")


def to_the_rules(run, model):
    while run.advance(model=model).question:
        answer(run)


def from_an_intent():
    for name, model in (("small", Lent(small())), ("capable", Lent(capable(PRICES)))):
        run = Run.start(PRICE, workdir=name)
        run.advance(model=model)
        answer(run)
        run.advance(model=model)
        keep(f"{name}-interview", run, "interview")
        to_the_rules(run, model)
        to_the_end(name, run, model)
    run = Run.start(PRICE, workdir="client", provider="client")
    run.advance()
    keep("client-model", run, "model")


def redrafted():
    intent = "price(age: int) -> int: under 12 pay 6, 12 to 64 pay 11, 65 or more pay 8."
    run, model = Run.start(intent, workdir="redrafted"), Lent(small())
    run.advance(model=model)
    run.reject("R2: IF age >= 10 and age <= 70 THEN result == 11")
    run.advance(model=model)
    run.answer("R2")
    run.advance(model=model)
    keep("redrafted-interview", run, "interview")
    run.answer("R2")
    run.advance(model=model)
    keep("redrafted-rules", run, "rules")
    run.approve()
    keep("redrafted-approved", run, "error")


def service():
    run = Run.start("build a URL shortener with analytics", workdir="shortener", provider="client")
    replay(run, transcript("shortener")[0])
    while (report := run.report()).waiting_for != "rules":
        run.answer(report.question.suggested if report.question else transcript("shortener")[1])
        run.advance()
    to_the_end("service", run)


def edit():
    shop, model = write(ROOT / "edited", SHOP), Lent(lambda _: Reply(text=DISCOUNTED, model="large"))
    run = Run.start(edit=DISCOUNT, workdir=shop, proof_seconds=2, **only("radon"))
    run.advance(model=model)
    to_the_end("edit", run, model)
    write(KEPT / "shop", SHOP)


def new():
    replies = capable(json.dumps({"spec": SPEC}), TESTS, VOICE, json.dumps({"remarks": []}))
    run = Run.start_new("shout", workdir="shout")
    run.advance(model=Lent(replies))
    to_the_end("new", run, Lent(replies))


def plan():
    shop = write(ROOT / "planned", SHOP)
    run = Run.start_plan("show the saving of a cart's total", workdir=shop, provider="client")
    replay(run)
    keep("plan-model", run, "model")
    replay(run, {"plan": PLAN}, {"risks": ["A negative price raises."], "decisions": PLAN["decisions"]})
    keep("plan-done", run, "done")
    write(KEPT, {"plan.md": run.report().plan})


def chat():
    patch = {"tool": "patch", "path": "shop/pricing.py", "old": "* 10 // 100", "new": "* 15 // 100"}
    with scripted_model(json.dumps({"tool": "search", "text": "gold"}), json.dumps(patch)) as script:
        talk = Chat.start(write(ROOT / "talked", SHOP), base_url=script.url, model="scripted")
        talk.send("Raise gold to 15%.")
    assert talk.pending
    shutil.copytree(HOME / "chats", KEPT / "home/chats", ignore=shutil.ignore_patterns("*.lock"))
    turns = [turn.model_dump() for turn in talk.turns]
    write(KEPT, {"chat.json": json.dumps({"chat": talk.name, "turns": turns, "audit": talk.audit().model_dump()})})


def baseline():
    risky = "import subprocess\n\n\ndef run(command):\n    return subprocess.call(command, shell=True)\n"
    project = write(ROOT / "adopted", {"pyproject.toml": SHOP["pyproject.toml"], "shop/__init__.py": risky})
    assert forge("baseline", "--only", "bandit", cwd=project).returncode == 0
    write(KEPT, {"check.json": forge("check", "--only", "bandit", "--json", cwd=project).stdout})
    shutil.copytree(project, KEPT / "adopted")


def bench():
    code = "```python\ndef baggage_fee(w, b):\n    return 60 if w > 23 and not b else 0\n```"
    with scripted_model(code, "def wind_warning(s):\n    return 'calm'") as script:
        shown = forge("bench", "--only=bare", "--limit=2", "--json", *script.flags, cwd=ROOT).stdout
    write(KEPT, {"bench.json": shown})
    shutil.copytree(HOME / "bench", KEPT / "home/bench")


def memory_and_settings():
    settings = (
        "version: 1\nattempts: 4\ncoder: rules\nmax-calls: 50\nmin_mutation_score: 90\nprovider: ollama\nmodel: m\n"
    )
    home = write(KEPT / "home", {"config.yaml": settings})
    shutil.copy(HOME / "memory.sqlite", home)
    write(KEPT, {"memory.json": forge("memory", "list", "--all", "--json", cwd=ROOT, FORGE_HOME=str(home)).stdout})
    write(KEPT, {"settings.json": forge("settings", "show", "--json", cwd=ROOT, FORGE_HOME=str(home)).stdout})


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    assert not Path(inspect.getfile(Run)).is_relative_to(ARCHIVE.parents[2]), "this is not the released code"
    KEPT.mkdir(parents=True)
    os.chdir(ROOT)
    os.environ.update(FORGE_HOME=str(HOME), FORGE_RESULTS=str(ROOT / "results"), FORGE_PROFILE="false")
    os.environ.update(FORGE_OSV_URL="http://127.0.0.1:9", FORGE_ADVISORIES_URL="http://127.0.0.1:9", LOGNAME="reviewer")
    from_rules()
    with pytest.MonkeyPatch.context() as patch:
        only_gates(patch, "crosshair", "bandit")
        for record in (from_an_intent, redrafted, coded_by_a_model, new, service):
            record()
    for record in (edit, plan, chat, baseline, bench, memory_and_settings):
        record()
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add(KEPT, ".", filter=anonymous)


if __name__ == "__main__":
    main()
