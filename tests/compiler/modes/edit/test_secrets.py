"""A secret in the project reaches no model, journal, report or event, and stays in its file."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from forge.apps.chat import Chat
from forge.compiler import Run, report
from forge.compiler.coder.retry import Unusable
from forge.compiler.coder.secrets import require_secrets_kept
from forge.compiler.modes.edit.secret_values import Spelling
from forge.compiler.runs import memory
from forge.compiler.runs.jobs import Job
from forge.compiler.runs.journal import Journal
from forge.core.errors import UsageError
from forge.core.findings import Finding
from forge.core.masking import PLACEHOLDER, Mask
from forge.gates import GateResult
from forge.gates.engine.redaction import mask_source, redact
from forge.project.differential import Trial
from forge.project.discovery import discover
from forge.project.guest.differential.records import Observation
from forge.project.index import impact
from forge.project.outline import Outline
from support.command import write
from support.edits import contents, only
from support.scripted import scripted_model

# Assembled, so that this file holds no secret. The second is weak, and is known only by its name in its file.
SECRET, WEAK = "Vt62" + "m\\Kq9'Rx47zp", "lotus" + "#1987"
FEE = f"""\
def fee(total: int) -> int:
    password = r"{SECRET}"
    if total >= 50 and password:
        return 0
    return 5
"""
SHOP = {
    "shop/__init__.py": FEE.replace("\n", "\r\n"),
    "settings.yaml": f"database:\n  password: >\n    {WEAK}\n",
    "tests/test_fee.py": "from shop import fee\n\n\ndef test_fee():\n    assert fee(50) == 0\n",
}
QUICK = only("radon") | {"proof_seconds": 0.5}


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop", SHOP)


@pytest.fixture
def assert_hidden(forge_home):
    def hidden(*said):
        stored = [path.read_bytes().decode("latin-1") for path in forge_home.rglob("*") if path.is_file()]
        assert [part for text in (*map(str, said), *stored) for part in ("Vt62m", "Rx47zp", WEAK) if part in text] == []

    return hidden


def function_in(prompt):
    return re.search(r"(?s)def fee.*?return 5\n", prompt + "\n")[0]


def test_a_model_rewrites_the_function_and_the_edit_is_undone(shop, assert_hidden):
    before, events, seen = contents(shop), [], []
    run = Run.start(edit="in fee: IF total < 0 THEN result == 9", workdir=shop, provider="client", **QUICK)

    def advance(act):
        act(Run(run.name))
        seen.append(Run(run.name).advance(events.append))
        return seen[-1]

    advance(lambda _: None)
    request = advance(Run.approve).request
    code = function_in(request.prompt).replace("    if total", "    if total < 0:\n        return 9\n    if total")
    garbled = PLACEHOLDER.sub("********", code)
    assert "keep its literal exactly" in advance(lambda run: run.answer(f"```python\n{garbled}```")).request.prompt
    assert advance(lambda run: run.answer(f"```python\n{code}```")).waiting_for == "release"
    done = advance(Run.approve)
    assert done.status == "done" and PLACEHOLDER.search(done.edit.diff)
    added = b"    if total < 0:\r\n        return 9\r\n"
    assert contents(shop)["shop/__init__.py"] == before["shop/__init__.py"].replace(b"    if", added + b"    if")
    assert_hidden(contents(shop)["tests/test_fee_rules.py"])
    seen.append(Run(run.name).undo())
    assert contents(shop) == before and run.audit().broken_at is None
    assert_hidden(*seen, *events, run.audit(), report.html(done), report.markdown(done), memory.notes())


def test_a_plan_holds_placeholders_and_is_carried_out_on_another_machine(shop, tmp_path, monkeypatch, assert_hidden):
    run = Run.start_plan(f"fee is 6, as {WEAK} says", workdir=shop, provider="client", output=tmp_path / "plan.md")
    request = run.advance().request
    plan = {
        "exists": {"verdict": "no", "why": "It is 5.", "evidence": ["shop.fee"]},
        "decisions": [],
        "changes": [{"path": "shop/__init__.py", "code": function_in(request.prompt).replace("n 5", "n 6")}],
        "risks": [],
        "phases": [{"title": "Raise it", "paths": ["shop/__init__.py"], "verify": ["true"]}],
    }
    run.answer(json.dumps({"plan": plan}))
    review = run.advance().request
    run.answer("{}")
    assert run.advance().status == "done"
    assert_hidden(request, review, run.report(), (tmp_path / "plan.md").read_text())

    monkeypatch.setenv("FORGE_HOME", str(tmp_path / "elsewhere"))
    moved = write(tmp_path / "moved", SHOP | {"shop/__init__.py": FEE.replace("password", "db_password")})
    refused = Run.start(plan=tmp_path / "plan.md", workdir=moved, auto_approve=True, **QUICK).advance()
    assert refused.status == "blocked" and "stands for no secret" in refused.message
    assert Run.start(plan=tmp_path / "plan.md", workdir=shop, auto_approve=True, **QUICK).advance().status == "done"
    assert (shop / "shop/__init__.py").read_text() == FEE.replace("n 5", "n 6")


def test_a_chat_reads_searches_and_patches_around_a_secret(shop, assert_hidden):
    def patch(prompt):
        line = re.search(r"2: (.*)", prompt)[1]
        return json.dumps({"tool": "patch", "path": "shop/__init__.py", "old": line, "new": f"{line}  # of the bank"})

    actions = [
        {"tool": "search", "text": WEAK[:3]},
        {"tool": "run", "command": "tail -1 settings.yaml"},
        {"tool": "patch", "path": "new.py", "old": "", "new": "password = '[secret]'"},
        {"tool": "read", "path": "shop/__init__.py"},
    ]
    with scripted_model(*map(json.dumps, actions), patch, '{"tool": "say", "text": "Done."}') as script:
        with Chat.start(shop, base_url=script.url, model="scripted") as chat:
            chat.send(f"Say whose password {WEAK} is.")
        with Chat(chat.name, base_url=script.url, model="scripted") as chat:
            chat.consent(given=True)
    assert script.prompts[1].endswith("Nothing.") and "stands for no secret" in script.prompts[3]
    assert (shop / "shop/__init__.py").read_text() == FEE.replace('zp"', 'zp"  # of the bank')
    assert_hidden(script.prompts, chat.turns, chat.audit())


def test_the_context_of_a_new_project_gives_no_secret_and_no_way_back_to_one(shop, tmp_path, assert_hidden):
    write(shop, {"shop/mail.py": f"def send(to, password={WEAK + '!'!r}): ..."})
    context = [shop / "settings.yaml", shop]
    request = Run.start_new("A mailer", context=context, workdir=tmp_path / "new", provider="client").advance().request
    assert "def send(to, password='[secret]')" in request.prompt and not PLACEHOLDER.search(request.prompt)
    assert_hidden(request)


def test_a_journal_gives_back_a_secret_that_no_file_holds_any_more(forge_home, assert_hidden):
    journal = Journal(forge_home / "journal.sqlite")
    journal.mask.learn(FEE, "a.py")
    journal.append("result", {"before": FEE, "after": ""}, "edit")
    assert Journal(journal.path).find("result", "edit").value["before"] == FEE
    assert_hidden()


def test_a_journal_without_its_key_is_shown_and_not_carried_on(shop, forge_home):
    run = Run.start(edit=f"rename {WEAK} to a", workdir=shop)
    assert (forge_home / "journal.key").stat().st_mode & 0o077 == 0
    shutil.move(forge_home / "journal.key", forge_home / "away")
    assert PLACEHOLDER.search(Run(run.name).report().intent)
    for step in (Run.advance, Run.undo):
        with pytest.raises(UsageError, match="another key"):
            step(Run(run.name))


def test_a_journal_from_before_masking_is_read_whole_and_shown_masked(tmp_path):
    Journal(path := tmp_path / "journal.sqlite")
    line = f"password = {SECRET[:5] + 'Kq9Rx47zp'!r}"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA user_version = 1")
        database.execute("INSERT INTO entries VALUES (1, '', 'result', 'a', ?, '')", [json.dumps(line)])
    journal = Journal(path)
    assert journal.find("result", "a").value == line and "Vt62m" not in journal.shown(line)


@pytest.mark.parametrize(
    ("request_text", "line", "is_allowed"),
    [
        ("raise the fee", f'password = r"{SECRET}"  # kept', True),
        ("raise the fee", "password = True", False),
        ("raise the fee", f'password = "{SECRET}\\\\"[:-1]'.replace("\\K", "\\tK"), False),
        ("remove the password", "password = True", True),
        ("check the password first", "password = 'made up'", False),
        ("set the password to none-yet", "password = 'none-yet'", True),
    ],
)
def test_a_secret_goes_only_if_the_user_asked(tmp_path, request_text, line, is_allowed):
    journal, job = Journal(tmp_path / "journal.sqlite"), Job(folder=tmp_path, intent=request_text)
    journal.mask.learn(FEE, "a.py")
    work = SimpleNamespace(text=lambda _path: FEE, session=SimpleNamespace(journal=journal, job=job))
    try:
        require_secrets_kept(work, {"a.py": FEE.replace(f'password = r"{SECRET}"', line)})
    except Unusable:
        assert not is_allowed
    else:
        assert is_allowed


def test_a_derived_test_copies_no_secret():
    (mask := Mask()).learn(code := f"API_KEY = {SECRET!r}\ndef a(password={WEAK!r}): ...", "a.py")
    spelling = Spelling(mask, Outline(code).constants())
    result = Observation(
        key="", shown="", error="", kind="", source=repr({"a": [SECRET, 1], "b": f"x {WEAK}"}), broken=[]
    )
    given = {"key": repr(SECRET), "password": repr(WEAK), "other": repr(WEAK), "count": "2"}
    seen = {"call": "", "origin": "test", "tests": [], "rules": [], "outcomes": {"old": result}, "steady": True}
    trial = spelling.trial(Trial(arguments=given, defaults={"password": repr(WEAK)}, **seen))
    assert trial.arguments == {"key": "API_KEY", "other": "", "count": "2"}
    assert trial.outcomes["old"].source == "{'a': [API_KEY, 1], 'b': mock.ANY}"
    assert spelling.check([f"assert a() == {SECRET!r}"]) == ("assert a() == API_KEY",)
    assert spelling.check([f"assert a() == {WEAK!r}"]) == ()


def test_a_quoted_line_has_stars_for_the_secret_of_another_file(shop):
    assert mask_source(f"connect('db', '{WEAK}')", [shop / "settings.yaml"]) == "connect('db', '**********')"


def test_impact_quotes_no_secret(shop):
    write(shop, {"shop/pay.py": f"from shop import fee\n\nfee(len({WEAK!r}))"})
    shown = impact("fee", shop).model_dump_json()
    assert "fee(len('[secret:" in shown and WEAK not in shown


def test_a_check_masks_a_value_that_a_test_carries_from_another_file(shop, tmp_path):
    finding = Finding(code="test-failed", message=f"{WEAK!r} != {SECRET!r}", path="tests/test_fee.py")
    result = GateResult(name="mutmut", status="failed", reason=WEAK, findings=(finding,), facts={"seen": [WEAK]})
    (shown,) = redact({"mutmut": result}, [discover(shop, tmp_path / "copy")]).values()
    assert (shown.reason, shown.facts) == ("[secret]", {"seen": ["[secret]"]})
    assert shown.findings[0].message == "'[secret]' != \"[secret]\""
