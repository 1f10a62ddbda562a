"""The bench's own judgement, with a scripted model whose faults are known."""

import pytest
from human_eval.data import read_problems

from forge.apps.bench import run_bench
from forge.apps.bench.grader import fault_in
from forge.apps.bench.suites import load_tasks
from forge.core.errors import ServiceError
from forge.core.settings import load_settings
from forge.sandbox.choose import open_sandbox
from support.command import forge
from support.scripted import scripted_model

WARM = "pass"
RIGHT = "```python\ndef baggage_fee(w, b):\n    return 60 * (w > 23 and not b)\n\nprint(baggage_fee(1,\n```"
OFF_BY_ONE = 'def wind_warning(s):\n    return "storm" if s > 90 else "gale" if s >= 60 else "calm"'
QUITS = "import os\nos._exit(0)\ndef library_fine(d):\n    return 0"


def test_the_hidden_tests_decide_and_a_bench_resumes(tmp_path):
    with scripted_model(WARM, RIGHT, OFF_BY_ONE, WARM, QUITS, "All tests pass!") as script:
        options = {"arms": ["bare"], "base_url": script.url, "model": "scripted"}
        run_bench("intents", limit=2, **options)
        found = run_bench("intents", limit=4, **options)
        assert [each.outcome for each in found.results] == ["right", "wrong", "wrong", "stopped"]
        assert "wind_warning(90) gives 'gale', not 'storm'" in found.results[1].why
        shown = forge("bench", "--only=bare", "--limit=4", *script.flags, cwd=tmp_path).stdout
    assert "tuned: 4 bare 1 1 2" in " ".join(shown.split())
    assert len(script.prompts) == 6 and not any("error = " in prompt for prompt in script.prompts)


def test_wrong_rules_that_pass_every_gate_count_as_shipped_wrong():
    text = load_tasks("intents")[0].text
    rules = (
        f'MODULE fees\nOPERATION baggage_fee(weight: int, business: bool) -> int "{text}"\n'
        'R1: IF weight > 23 or business THEN result == 60 BECAUSE "a bag of more than 23 kg costs 60"\n'
        'R2: OTHERWISE result == 0 BECAUSE "lighter bags are free"'
    )
    with scripted_model(rules) as script:
        (result,) = run_bench("intents", arms=["forge"], limit=1, base_url=script.url, model="scripted").results
    assert (result.outcome, result.why) == ("wrong", "baggage_fee(0, True) gives 60, not 0")


@pytest.mark.parametrize("arm", ["bare", "forge"])
def test_a_model_that_cannot_be_reached_is_no_result(arm):
    with pytest.raises(ServiceError):
        run_bench("intents", arms=[arm], limit=1, base_url="http://127.0.0.1:9/v1", model="none")


def test_humanevals_own_solutions_pass_and_their_stubs_fail():
    sandbox, problems, tasks = open_sandbox(load_settings()), read_problems(), load_tasks("humaneval")
    assert len(tasks) == 41
    for task in tasks[::4]:
        solved = task.given + problems[task.id]["canonical_solution"]
        assert fault_in({"src/m.py": solved}, "m", task, sandbox) == ""
        assert fault_in({"src/m.py": task.given}, "m", task, sandbox)
