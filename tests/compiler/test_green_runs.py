"""A green run stands only for the same files, packages, settings and day."""

from dataclasses import replace

from forge.compiler import green_runs
from forge.compiler.green_runs import GreenRun
from forge.compiler.runs import tree
from forge.core.suite_settings import SuiteSettings
from forge.sandbox.environments import build_environment
from forge.sandbox.interpreters import find_python


def test_a_run_is_recalled_only_where_it_would_be_the_same(monkeypatch):
    run = GreenRun({"shop.py": "1", "prices.csv": "2"}, build_environment(find_python(""), []), SuiteSettings(), "none")
    run.keep(["test_b", "test_a"])
    assert replace(run, hashes={**run.hashes, tree.ATTESTATION: "3"}).recall() == ["test_a", "test_b"]
    others = [
        replace(run, hashes={**run.hashes, "prices.csv": "3"}),
        replace(run, environment=replace(run.environment, products={"fast.so": b""})),
        replace(run, settings=SuiteSettings(test_env={"MODE": "slow"})),
        replace(run, sandbox="landlock"),
    ]
    assert [each.recall() for each in others] == [None] * 4
    monkeypatch.setattr(green_runs, "day_stamp", lambda: "another day")
    assert run.recall() is None
