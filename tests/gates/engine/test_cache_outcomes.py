"""When a gate's outcome is reused."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from forge.core.cache import Cache
from forge.core.errors import ServiceError
from forge.core.events import ignore
from forge.core.settings import Settings
from forge.gates.engine.cache import outcomes
from forge.gates.engine.cache.outcomes import run_cached
from forge.gates.protocol import Context, Outcome
from forge.sandbox import interpreters, stamps
from support.command import write
from support.engine import FAULT, environment_of, project_of, raising, result_of, seeing


@pytest.fixture
def context(tmp_path):
    head, base = (project_of(tmp_path / name, {"a.py": name}) for name in ("head", "base"))
    return Context(
        gate="bandit",
        project=head,
        base=base,
        policy=base,
        settings=Settings(),
        sandbox=None,
        scratch=tmp_path,
        interpreter=lambda: Path(sys.executable),
        environment=lambda: environment_of(tmp_path / "environment", {}),
        base_environment=lambda: environment_of(tmp_path / "base_environment", {}),
        listener=ignore,
        executor=None,
        cache=Cache(tmp_path / "cache"),
    )


def is_reused(first, second, run=None):
    assert run_cached(first, run or seeing()) == (Outcome(summary="1 file"), False)
    return run_cached(second, run or seeing())[1]


WHOLE = Outcome(summary="all", findings=(FAULT.excused("base"),), suppressed=(FAULT,), facts={"files": 1})


@pytest.mark.parametrize("seen", [WHOLE, "no contracts"])
def test_what_was_seen_comes_back_whole(context, seen):
    assert run_cached(context, lambda _context: seen) == (seen, False)
    assert run_cached(context, raising(AssertionError())) == (seen, True)


@pytest.mark.parametrize("fields", [{"unchecked": (FAULT,)}, {"reusable": False}])
def test_what_may_not_happen_again_is_not_kept(context, fields):
    assert [run_cached(context, seeing(**fields))[1] for _ in range(2)] == [False, False]


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        ({"settings": Settings(skip=("radon",), model="other", attempts=1)}, True),
        ({"settings": Settings(strict=True)}, False),
        ({"functions": frozenset()}, False),
        ({"model_written": True}, False),
        ({"base": None}, False),
        ({"cache": Cache()}, False),
    ],
)
def test_only_what_a_gate_can_read_counts(context, change, reused):
    assert is_reused(context, replace(context, **change)) == reused


def test_other_functions_are_another_check(context):
    assert not is_reused(replace(context, functions={"f"}), replace(context, functions={"g"}))


@pytest.mark.parametrize("role", ["project", "base", "policy"])
def test_every_tree_counts(context, tmp_path, role):
    assert not is_reused(context, replace(context, **{role: project_of(tmp_path / "other", {"a.py": "other"})}))


def test_trust_counts_although_the_trees_are_equal(context):
    unchanged = replace(context, project=replace(context.base))
    assert not is_reused(unchanged, replace(unchanged, policy=unchanged.project))


@pytest.mark.parametrize("used", ["environment", "base_environment", "interpreter"])
@pytest.mark.parametrize("changed", ["environment", "base_environment"])
def test_only_the_packages_that_a_gate_asked_for_count(context, tmp_path, used, changed):
    def gate(context):
        assert getattr(context, used)()
        return Outcome(summary="1 file")

    assert is_reused(context, context, gate)
    write(tmp_path / changed, {"new.pth": ""})
    assert run_cached(context, gate)[1] == (used != changed)


def test_another_python_counts_for_a_gate_that_asked_for_it(context, monkeypatch):
    run_cached(context, lambda context: str(context.interpreter()))
    monkeypatch.setattr(stamps, "describe", lambda python: interpreters.Interpreter(python, (3, 99, 0), python))
    assert not run_cached(context, seeing())[1]


def test_an_outcome_without_the_packages_that_it_wanted_is_not_kept(context):
    def gate(context):
        with pytest.raises(ServiceError):
            context.environment()
        return Outcome(summary="1 file")

    broken = replace(context, environment=raising(ServiceError("No index.")))
    assert not is_reused(broken, broken, gate)


@pytest.mark.parametrize(("gate", "reused"), [("bandit", True), ("tests", False)])
def test_some_outcomes_hold_only_for_a_day(context, monkeypatch, gate, reused):
    context = replace(context, gate=gate)
    assert is_reused(context, context)
    monkeypatch.setattr(outcomes, "day_stamp", lambda: "tomorrow")
    assert run_cached(context, seeing())[1] == reused


def test_an_audit_is_reused_only_for_an_export_with_the_same_content(context, tmp_path):
    def audit(name):
        settings = Settings(advisories=name and tmp_path / name)
        return run_cached(replace(context, gate="pip-audit", settings=settings), seeing())[1]

    write(tmp_path, {"a.zip": "1", "b.zip": "1", "c.zip": "2"})
    assert [audit(name) for name in ("a.zip", "b.zip", "c.zip")] == [False, True, False]
    assert not any(audit(name) for name in (None, None, "gone.zip", "gone.zip"))


def test_a_result_is_called_cached_only_if_the_checked_tree_s_outcome_was(check_with, project, base):
    def is_cached():
        return result_of(check_with({"bandit": seeing(findings=(FAULT,))}, base=base, cache=True)).cached

    assert [is_cached(), is_cached()] == [False, True]
    write(project, {"b.py": ""})
    assert not is_cached()
