"""`forge bench FILE`. The interview is scripted here, since the bench's answers and sums are what is tested."""

import json
from dataclasses import replace

import pytest

from forge.apps.bench import run_bench
from forge.apps.bench.grader import fault_in, reference_result, require_sound
from forge.apps.bench.results import Result, summarise
from forge.apps.bench.suites import MAX_BYTES, load_tasks
from forge.apps.bench.tasks import Task
from forge.compiler import Run, interview
from forge.compiler.dialogue import Question
from forge.compiler.runs import memory
from forge.core.errors import UsageError
from forge.core.settings import load_settings
from forge.sandbox.choose import open_sandbox
from support.command import forge, write
from support.replay import only_gates
from support.scripted import scripted_model

REFERENCE = "def fee(total):\n    if total < 0:\n        raise ValueError\n    return 0 if total >= 50 else 5\n"
FEE = Task("fee", "mine", "A fee.", "fee", REFERENCE, ("fee(-1)", "fee(49)", "fee(50)"))


def toml(group="mine", **changes):
    table = {"text": FEE.text, "reference": FEE.reference, "calls": FEE.calls} | changes
    return f"[[{group}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items() if value)


def saved(folder, content, name="tasks.toml"):
    return write(folder, {name: content}) / name


@pytest.fixture
def sandbox():
    return open_sandbox(load_settings())


@pytest.fixture
def asking(monkeypatch):
    """An interview that asks about `calls`, and gives rules that charge `below` under 50. Returns what it heard."""
    only_gates(monkeypatch, "crosshair")

    def script(*calls, below=5):
        heard = []

        def scripted(_intent, dialogue, *_):
            heard[:] = [dialogue.ask_user(Question(text=f"{call}?", call=call)).text for call in calls]
            return (
                "MODULE fees\nOPERATION fee(total: int) -> int\nR1: IF total < 0 THEN RAISES ValueError\n"
                f"R2: IF total >= 50 THEN result == 0\nR3: OTHERWISE result == {below}\n"
            )

        monkeypatch.setattr(interview, "interview", scripted)
        return heard

    return script


def test_a_file_as_people_save_it_gives_the_same_tasks(tmp_path):
    text = toml() + toml("other", calls=["fee(total=1)"])
    clean = load_tasks(str(saved(tmp_path, text)))
    assert clean == [FEE, replace(FEE, id="fee (2)", group="other", calls=("fee(total=1)",))]
    assert load_tasks(str(saved(tmp_path, "\ufeff" + text.replace("\n", "\r\n")))) == clean


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "has no tasks"),
        ("[[a]\n", "not valid TOML"),
        (b"\xff\xfe[\x00", "not UTF-8"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than the limit", id="large"),
        ("name = 1", "`name` in .* is not a group"),
        (toml("all"), "the groups' sum"),
        (toml() + toml(text=None), "task 2 of `mine`: `text` is missing"),
        (toml(reference=7), "`reference` is missing, or is not a string"),
        (toml(calls="fee(1)"), "not a list of strings"),
        (toml(calls=["fee(open('x'))"]), "not a call with literal arguments"),
        (toml(calls=["fee(1)", "tax(1)"]), "both `fee` and `tax`"),
        (toml(means="1", inputs="fee(total:money)"), "`inputs` is not of the form"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, said):
    with pytest.raises(UsageError, match=said):
        load_tasks(str(saved(tmp_path, content)))


@pytest.mark.parametrize(("name", "said"), [("intent", "no suite or file"), ("nowhere.toml", "does not exist")])
def test_a_wrong_name_is_refused(name, said):
    with pytest.raises(UsageError, match=said):
        load_tasks(name)


@pytest.mark.parametrize(
    ("reference", "said"),
    [
        ("def fee(:", "SyntaxError"),
        ("def tax(total): ...", "no function `fee`"),
        ("def fee(total, rush): ...", r"fee\(-1\) does not fit it"),
        ("def fee(total): return totl", "an error on every call"),
    ],
)
def test_a_broken_reference_is_refused(sandbox, reference, said):
    with pytest.raises(UsageError, match=said):
        require_sound(replace(FEE, reference=reference), sandbox)


def test_the_reference_cannot_write_outside_the_sandbox(sandbox, tmp_path):
    reference = f"def fee(total):\n    open({str(tmp_path / 'made')!r}, 'w').close()\n    return 1\n"
    reference_result("fee(1)", replace(FEE, reference=reference), sandbox)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("wanted", "got", "is_same"),
    [
        ("1 / 0", "[][0]", True),
        ("1 / 0", "None", False),
        ("0.3", "0.1 + 0.2", True),
        ("[{'a': 0.3}]", "[{'a': 0.1 + 0.2}]", True),
        ("0.3", "0.31", False),
        ("10 ** 20", "10 ** 20 + 1", False),
        ("'error'", "1 / 0", False),
    ],
)
def test_errors_are_alike_and_floats_are_close(sandbox, wanted, got, is_same):
    task = replace(FEE, reference=f"def fee(total): return {wanted}")
    assert (fault_in({"src/m.py": f"def fee(total): return {got}"}, "m", task, sandbox) == "") is is_same


def test_only_a_call_of_the_tasks_function_is_answered(sandbox):
    calls = ["fee(50)", "fee(-3)", "", "tax(1)", "fee(1, 2)", "fee(len('a'))"]
    assert [reference_result(call, FEE, sandbox) for call in calls] == ["0", "error", None, None, None, None]
    assert reference_result("library_fine(-1)", load_tasks("intents")[2], sandbox) == "error"
    assert reference_result("wind_warning(90)", load_tasks("intents")[1], sandbox) == "'storm'"
    assert reference_result("has_close_elements([1.0], 1.0)", load_tasks("humaneval")[0], sandbox) is None


def test_one_run_gives_both_figures_and_limits_are_not_mixed(tmp_path, asking):
    heard, file = asking("fee(50)", "fee(-1)"), saved(tmp_path, toml())
    with scripted_model(f"```python\n{REFERENCE}```") as script:
        options = {"base_url": script.url, "model": "scripted"}
        short = run_bench(file, answers=1, **options).results[1]
        found = run_bench(file, **options)
        shown = " ".join(forge("bench", file, *script.flags, cwd=tmp_path).stdout.split())
    bare, ours = found.results
    assert (short.outcome, short.outcome_with_answers, short.why_with_answers) == ("stopped", "stopped", "fee(-1)?")
    assert (ours.outcome, ours.why, ours.outcome_with_answers, ours.answers) == ("stopped", "fee(50)?", "right", 2)
    assert (heard, bare.outcome_with_answers, memory.notes()) == (["0", "error"], "right", [])
    passes = [step.seconds for step in Run(ours.run).report().timeline if step.name == "interview"]
    assert (len(passes), ours.interview_seconds) == (3, round(sum(passes), 3))
    assert "(from a reference)" in Run(ours.run).audit().model_dump_json()
    assert "mine: 1 forge 0 1 0" in shown and "mine: 1 forge 1 0 0 2" in shown and "median interview" in shown


def test_code_that_is_wrong_after_an_answer_counts_as_shipped_wrong(tmp_path, asking):
    asking("fee(50)", below=6)
    with scripted_model("pass") as script:
        (total,) = run_bench(saved(tmp_path, toml()), arms=["forge"], base_url=script.url, model="scripted").totals
    assert (total.stopped, total.wrong, total.stopped_with_answers, total.wrong_with_answers) == (1, 0, 0, 1)


def test_another_kind_of_question_is_a_stop(tmp_path, asking):
    asking("")
    with scripted_model("pass") as script:
        (result,) = run_bench(saved(tmp_path, toml()), arms=["forge"], base_url=script.url, model="scripted").results
    assert (result.outcome_with_answers, result.answers) == ("stopped", 0)


def test_an_edited_task_is_measured_again_and_files_keep_their_own_results(tmp_path):
    first, second = saved(tmp_path, toml()), saved(tmp_path / "elsewhere", toml())
    with scripted_model(REFERENCE) as script:

        def outcome(file, **options):
            return run_bench(file, arms=["bare"], base_url=script.url, model="scripted", **options).results[0].outcome

        assert (outcome(first), outcome(second, fresh=True), outcome(first)) == ("right",) * 3
        assert sum(FEE.text in prompt for prompt in script.prompts) == 2
        assert outcome(saved(tmp_path, toml(reference=REFERENCE.replace("50", "49")))) == "wrong"


def test_the_ratio_is_of_the_two_medians():
    times = [("bare", "request_seconds", each) for each in (1, 2, 90)]
    times += [("forge", "interview_seconds", each) for each in (5, 7, 8)]
    results = [Result(task="t", group="g", arm=arm, outcome="right", **{name: each}) for arm, name, each in times]
    assert (summarise("s", results, 3).medians.ratio, summarise("s", results[:3], 3).medians.ratio) == (3.5, None)
