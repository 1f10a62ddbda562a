"""Step: run regenerated rule tests, each in a fork of its own."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module

from ....sandbox.guest.fork import limit_cpu
from ....sandbox.guest.pytest_plugin import FAILED, PASSED, Collector, run_pytest
from .forks import Report, gather_facts
from .identity import is_as_lifted
from .loading import locate
from .records import Facts, Request, RuleItem

_TEST_SECONDS = 60


def run(request: Request, rules: Sequence[RuleItem]) -> list[Facts]:
    for tool in ("pytest", "hypothesis"):  # Once for every fork, and before the project is on the path.
        import_module(tool)
    return gather_facts([partial(_run, request, rule) for rule in rules], request)


def _run(request: Request, rule: RuleItem, report: Report) -> None:
    """Reports a `failure`, and returns without one only if the test passed."""
    if rule.lifted:
        is_as_lifted(request, rule, rule.lifted, report)
    if locate(request, rule, report) is None:
        return
    limit_cpu(max(_TEST_SECONDS, request.limit))
    os.chdir(folder := request.beside(rule.folder))
    sys.path.insert(0, folder)
    collector = Collector()
    code = run_pytest(["--tb=short", "-x", rule.test], collector, isolated=True)
    by_outcome = {each.outcome: each for each in reversed(collector.results.values())}
    failed = by_outcome.get(FAILED)
    if failed and failed.phase == "collect":
        raise RuntimeError(failed.text.splitlines()[-1])
    if failed:
        report(failure=failed.explanation or failed.reason)
    elif code or PASSED not in by_outcome:
        raise RuntimeError("pytest skipped the test or did not find it")
