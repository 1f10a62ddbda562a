"""What the first release stored still opens, and its runs go on. README.md describes the archive."""

import json
import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from forge.apps.bench.results import Result, summarise
from forge.apps.chat import Chat
from forge.compiler import Run, interview, verify
from forge.compiler import report as reports
from forge.compiler.dialogue import Question
from forge.compiler.runs import memory
from forge.compiler.runs.journal import Journal
from forge.compiler.runs.session import Session
from forge.gates import check
from forge.gates.formats.json import document
from forge.models.protocol import Reply
from support.command import forge_json
from support.edits import only
from support.replay import only_gates

ARCHIVE = Path(__file__).with_name("33dc411.tar.xz")
STATES = ("rules", "approved", "release", "done")
RUNS = [
    *(f"{mode}-{state}" for mode in ("rules", "small", "capable", "service", "edit", "new") for state in STATES),
    *("small-interview", "capable-interview", "redrafted-interview", "redrafted-rules", "redrafted-approved"),
    *("client-model", "coder-model", "coder-release", "plan-model", "plan-done"),
]
PRICES = "MODULE prices\nOPERATION price(age: int, member: bool) -> int\nR1: OTHERWISE result == 4\n"


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def home(kept, forge_home):
    return shutil.copytree(kept / "home", forge_home, dirs_exist_ok=True)


@pytest.fixture
def opened(kept, forge_home):
    def open_run(label):
        name = stored(kept / "runs" / label / "status.json")["run"]
        shutil.copytree(kept / "runs" / label, forge_home / "runs" / name)
        return Run(name)

    return open_run


@pytest.fixture
def moved(opened, kept, tmp_path, monkeypatch):
    """Opens a run, and points it at a folder of the test's own."""
    only_gates(monkeypatch, "crosshair", "bandit")

    def move(label):
        run = opened(label)
        if run.kind in ("edit", "plan"):
            shutil.copytree(kept / "shop", tmp_path / "project")
        run.configure(workdir=tmp_path / "project", proof_seconds=1)
        return run

    return move


def stored(path):
    return json.loads(path.read_text(encoding="utf-8"))


def as_released(today, released):
    """`today`, without the fields that were added since."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: as_released(value, released[key]) for key, value in today.items() if key in released}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(as_released, today, released))
    return today


def assert_same(today, path):
    released = stored(path)
    assert as_released(json.loads(json.dumps(today)), released) == released


def same_model(kept, label):
    """If a prompt has changed it is asked again, and gives the reply that it gave to the most alike."""
    calls = [entry.value for entry in Journal(kept / "runs" / label / "journal.sqlite").entries("model")]

    def complete(request):
        words = set(f"{request.system} {request.prompt}".split())

        def distance(call):
            return len(words ^ set(f"{call['request']['system']} {call['request']['prompt']}".split()))

        return Reply.model_validate(min(calls, key=distance)["reply"])

    return SimpleNamespace(complete=complete, slots=lambda _request: 1)


def test_every_stored_run_is_listed_here(kept):
    assert sorted(path.name for path in (kept / "runs").iterdir()) == sorted(RUNS)


@pytest.mark.parametrize("label", RUNS)
def test_a_run_opens_whole(opened, kept, label):
    run = opened(label)
    report, audit = run.report(), run.audit()
    assert_same(report.model_dump(mode="json"), kept / "runs" / label / "status.json")
    assert_same(audit.model_dump(mode="json"), kept / "runs" / label / "audit.json")
    assert audit.broken_at is None and report.status in reports.text(report)
    assert report.run in reports.html(report) and reports.markdown(report)


@pytest.mark.parametrize(
    ("label", "model"),
    [
        ("rules-approved", "rules-done"),
        ("small-approved", "rules-done"),
        ("capable-release", "rules-done"),
        ("redrafted-approved", "rules-done"),
        ("service-release", "rules-done"),
        ("coder-model", "coder-release"),
        ("coder-release", "coder-release"),
        ("edit-approved", "edit-done"),
        ("new-approved", "new-done"),
    ],
)
def test_a_run_with_approved_rules_finishes_on_those_rules(moved, kept, tmp_path, label, model):
    """The model of `rules-done` has no replies, so asking it fails."""
    run, model = moved(label), same_model(kept, model)
    (approval,) = [event.detail["sha256"] for event in run.audit().events if event.detail.get("approved")]
    while (report := run.advance(model=model)).waiting_for == "model":
        run.answer(model.complete(report.request).text)
    assert report.waiting_for == "release", report.message
    run.approve()
    report = run.advance(model=model)
    assert (report.status, report.approvals[0].sha256, run.audit().broken_at) == ("done", approval, None)
    if run.kind == "edit":
        assert "price * 30" in (tmp_path / "project/shop/pricing.py").read_text()
    else:
        assert verify(tmp_path / "project").verified


@pytest.mark.parametrize("label", ["small-rules", "capable-rules", "redrafted-rules"])
def test_rules_that_wait_are_not_drafted_again(moved, kept, label):
    run = moved(label)
    shown = run.report().sha256
    report = run.advance(model=same_model(kept, "rules-done"))
    assert (report.waiting_for, report.sha256) == ("rules", shown)


@pytest.fixture
def heard(monkeypatch):
    """The earlier answers that each pass of an interview is given. That interview asks one new question."""
    passes = []

    def asking(_intent, dialogue, earlier):
        passes.append([(each.question.partition(":")[0], each.answer.text) for each in earlier])
        dialogue.ask_user(Question(text="price(1, True)?"))
        return PRICES

    monkeypatch.setattr(interview, "interview", asking)
    return passes


@pytest.mark.parametrize("label", ["small-interview", "capable-interview"])
@pytest.mark.parametrize("is_answered", [False, True])
def test_an_open_interview_starts_again_with_its_answers(moved, heard, label, is_answered):
    run = moved(label)
    given = [(each.detail["question"].partition(":")[0], "4") for each in run.audit().events if each.kind == "answer"]
    assert len(given) == 1
    if is_answered:
        run.answer("11")
        given.append(("age=13, member=True", "11"))
    assert run.advance().question.text == "price(1, True)?"
    run.answer("4")
    run.advance()
    assert (heard, run.audit().broken_at) == ([given, given], None)


@pytest.mark.parametrize("asked", ["price(2, False)?", "price(1, True)?"])
def test_an_interview_that_starts_again_shows_only_its_own_assumptions(monkeypatch, tmp_path, asked):
    def asking(text, suggested):
        def ask(_intent, dialogue, _earlier):
            assert dialogue.ask_user(Question(text=text, suggested=suggested)).text == suggested
            dialogue.ask_user(Question(text="And for a child?"))

        return ask

    run = Run.start("A price.", workdir=tmp_path / "project", auto_approve=True)
    with monkeypatch.context() as released:
        released.setattr(Session, "earlier_answers", lambda _: [])
        released.setattr(interview, "interview", asking("price(1, True)?", "4"))
        assert [each.answer for each in run.advance().assumptions] == ["4"]
    monkeypatch.setattr(interview, "interview", asking(asked, "5"))
    for report in (run.advance(), run.advance(), run.report()):
        assert [(each.question, each.answer) for each in report.assumptions] == [(asked, "5")]


def test_a_new_run_has_no_earlier_answers(heard, tmp_path):
    run = Run.start("A price.", workdir=tmp_path / "project")
    run.advance()
    run.answer("4")
    run.advance()
    assert heard == [[], []]


@pytest.mark.parametrize("label", ["small-interview", "capable-interview", "client-model"])
def test_todays_interview_takes_up_an_open_one(moved, label):
    run = moved(label)
    answered = [each.detail["question"] for each in run.audit().events if each.kind == "answer"]
    run.configure(provider="client")
    report = run.advance()
    assert report.status == "waiting" and not (report.question and report.question.text in answered)


def test_an_open_redraft_starts_again_with_its_answers(moved, monkeypatch):
    seen = []

    def revise(rules, intent, feedback, _dialogue):
        seen.extend([intent, feedback])
        return rules

    monkeypatch.setattr(interview, "revise", revise)
    assert moved("redrafted-interview").advance().waiting_for == "rules"
    assert "Which wins?" in seen[0] and seen[0].endswith("\nR2") and seen[1].startswith("R2: IF age >= 10")


def test_a_waiting_plan_is_finished(moved, kept):
    run, model = moved("plan-model"), same_model(kept, "plan-done")
    while (report := run.advance()).waiting_for == "model":
        run.answer(model.complete(report.request).text)
    assert report.status == "done" and "def saving" in report.plan


def test_a_plan_is_carried_out(kept, tmp_path):
    shop = shutil.copytree(kept / "shop", tmp_path / "shop")
    report = Run.start(plan=kept / "plan.md", workdir=shop, auto_approve=True, **only("radon")).advance()
    assert report.status == "done" and "def saving" in (shop / "shop/cart.py").read_text()


def test_an_attestation_verifies_with_and_without_its_journal(kept, opened):
    assert verify(kept / "shipping").verified
    opened("rules-done")
    checked = verify(kept / "shipping")
    assert (checked.verified, checked.journal_checked) == (True, True)
    report = check(kept / "shipping", only=["crosshair", "griffe"])
    assert (report.verdict, report.notes) == ("passed", ())


def test_a_baseline_still_excuses_its_findings(kept):
    today, released = document(check(kept / "adopted", only=["bandit"])), stored(kept / "check.json")
    for gate in (*today["gates"], *released["gates"]):
        gate["seconds"] = gate["cached"] = None
    assert as_released(today, released) == released
    assert today["verdict"] == "passed" and "in the baseline" in json.dumps(today)


def test_a_chat_opens_and_still_waits_for_consent(kept, home):
    (chat,) = Chat.all()
    today = {"chat": chat.name, "turns": [each.model_dump() for each in chat.turns], "audit": chat.audit().model_dump()}
    assert_same(today, kept / "chat.json")
    assert "* 15" in chat.pending.text


def test_a_memory_is_listed_and_recalled(kept, home):
    assert_same(forge_json("memory", "list", "--all", cwd=home)[1], kept / "memory.json")
    note = memory.notes()[0]
    assert note.text in memory.recall([Path(note.project)], "")


def test_settings_keep_their_names_and_values(kept, home):
    today, released = (
        forge_json("settings", "show", cwd=home)[1]["settings"],
        stored(kept / "settings.json")["settings"],
    )
    chosen = [name for name, each in released.items() if each["source"].endswith("config.yaml")]
    assert len(chosen) == 7 and today.keys() >= released.keys()
    assert [today[name]["value"] for name in chosen] == [released[name]["value"] for name in chosen]


def test_a_benchs_results_open_and_sum_to_the_same(kept, home):
    (journal,) = map(Journal, (home / "bench").iterdir())
    results = [Result.model_validate(entry.value) for entry in journal.entries("result")]
    assert_same(summarise("intents", results, 0).model_dump(), kept / "bench.json")
    assert ([each.outcome_with_answers for each in results], journal.broken_at()) == (["right", "wrong"], None)
