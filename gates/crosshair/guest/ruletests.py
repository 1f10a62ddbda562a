"""Run regenerated rule tests, each in a fork of its own."""

from __future__ import annotations

import os
import sys
from functools import partial
from importlib import import_module
from typing import Any

import pytest

from .forks import Facts, Report, allow, run_all
from .loading import locate

_TEST_SECONDS = 60


def run_tests(request: dict[str, Any]) -> list[Facts]:
    """For each of `request["items"]`: `passed` and the `failure`'s text, or why it `died`."""
    import_module("hypothesis")  # Once, for every fork.
    return run_all([partial(_run, request, rule) for rule in request["items"]], request)


def _run(request: dict[str, Any], rule: dict[str, Any], report: Report) -> None:
    if locate(request, rule, report) is None:
        return
    allow(max(_TEST_SECONDS, request["limit"]))
    os.chdir(folder := f"{request['folder']}/{rule['folder']}")
    sys.path.insert(0, folder)
    watcher = _Watcher()
    # The project's own settings, plugins and conftest.py have no say.
    options = ["-c", os.devnull, "--rootdir=.", "--confcutdir=.", "-p", "no:cacheprovider", "--tb=short", "-x"]
    code = pytest.main([*options, rule["test"]], [watcher])
    if watcher.failures:
        report(passed=False, failure=watcher.failures[0])
    elif code == pytest.ExitCode.OK and watcher.passed:
        report(passed=True)
    else:
        raise RuntimeError(watcher.cause or "pytest skipped the test or did not find it")


class _Watcher:
    def __init__(self) -> None:
        self.passed = False
        self.failures: list[str] = []
        self.cause = ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.passed |= report.when == "call" and report.passed
        if report.failed:
            lines = report.longreprtext.splitlines()
            self.failures.append("\n".join(line[4:] for line in lines if line.startswith("E  ")))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.cause = report.longreprtext.splitlines()[-1]
