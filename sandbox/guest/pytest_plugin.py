"""The adapter to pytest: running it in this process, and the plugin that collects what became of each test.

pytest is imported only when it is run, since it may import a project's files before those are ready.
"""

from __future__ import annotations

import gc
import os
import sys
import traceback
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

from .protocol import RARE_COLLECTIONS, Guest, Job

PASSED = "passed"
FAILED = "failed"
SKIPPED = "skipped"
XFAILED = "expected to fail"
"""Whether or not it does fail: it cannot fail the suite."""

FINISHED = (0, 1, 5)
"""pytest's exit codes for a suite that passed, failed or is empty."""
_USUAL_COLLECTIONS = 700 if sys.version_info < (3, 13) else 2000
_ISOLATED = ("-c", os.devnull, "--rootdir=.", "--confcutdir=.", "-p", "no:cacheprovider")


class TestResult(NamedTuple):
    """What became of a test, or of a file that failed or was skipped while it was collected."""

    id: str
    outcome: str = SKIPPED
    """A test has passed only once its body was called."""
    reason: str = "it was not called"
    """Why it did not pass."""
    phase: str = ""
    """`collect`, `setup`, `call` or `teardown`: where the outcome was decided."""
    text: str = ""
    """pytest's account of the failure, with its traceback."""
    errors: Sequence[str] = ()
    """The types of the exception that failed it, of its causes, and of the members of a group."""
    explanation: str = ""
    """Those exceptions with their messages and notes, and no traceback."""
    files: Sequence[str] = ()
    """The files under the working folder that their tracebacks pass through."""


@dataclass(frozen=True)
class PytestJob(Job[TestResult]):
    """Run pytest as it is."""

    arguments: Sequence[str]


def run(job: PytestJob, guest: Guest[TestResult]) -> None:
    collector = Collector()
    run_pytest(job.arguments, collector)
    for result in collector.results.values():
        guest.emit(result)


def run_pytest(arguments: Sequence[str], *plugins: object, isolated: bool = False) -> int:
    """Returns pytest's exit code. If `isolated`, no settings file, and no conftest.py above this folder, has a say."""
    import pytest

    _rewrite_no_library()
    return int(pytest.main([*(_ISOLATED if isolated else ()), *arguments], plugins=[*plugins, _UsualCollector()]))


class _UsualCollector:
    """A step starts with rare garbage collections. A test may count on the usual ones."""

    def pytest_collection_finish(self) -> None:
        if gc.get_threshold()[0] == RARE_COLLECTIONS:
            gc.set_threshold(_USUAL_COLLECTIONS)


def _rewrite_no_library() -> None:
    """Keep pytest from rewriting the asserts of a library that merely brings a plugin, such as Hypothesis or AnyIO.

    It cannot store the result in a read-only environment, so every session and every fork would compile them again.
    """
    names = vars(import_module("_pytest.config"))
    listed = names.get("_iter_rewritable_modules", iter)
    names["_iter_rewritable_modules"] = lambda files: [name for name in listed(files) if "pytest" in name]


def hook(**options: bool) -> Any:
    """`pytest.hookimpl`, without importing pytest."""

    def mark(method: Any) -> Any:
        method.pytest_impl = options
        return method

    return mark


class Collector:
    def __init__(self) -> None:
        self.results: dict[str, TestResult] = {}
        self._folder = f"{Path.cwd()}{os.sep}"

    def take(self, test: str) -> TestResult:
        """Remove and return a test's result, so that another of the same id gets its own."""
        return self.results.pop(test, TestResult(test))

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        result = self._result(report.nodeid)
        if result.outcome != FAILED and (found := _outcome(report)):
            text = report.longreprtext if report.failed else ""
            result = result._replace(outcome=found[0], reason=found[1], phase=report.when, text=text)
        self.results[result.id] = result

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        result = self._result(report.nodeid)
        if not result.errors:
            errors = list(_exceptions(call.excinfo.value))
            files = dict.fromkeys(file for error in errors for file in _files(error) if file.startswith(self._folder))
            self.results[result.id] = result._replace(
                errors=[type(error).__name__ for error in errors],
                explanation="\n".join(map(_explanation, errors)),
                files=[file[len(self._folder) :] for file in files],
            )

    def _result(self, test: str) -> TestResult:
        return self.results.get(test) or TestResult(test)


def _outcome(report: Any) -> tuple[str, str] | None:
    """The outcome that one phase gives its test, with the reason."""
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        return FAILED, str(crash.message if crash else report.longrepr)[-2000:] or "failed"
    if hasattr(report, "wasxfail"):
        return XFAILED, str(report.wasxfail)
    if report.skipped and report.when != "teardown":
        reason = str(report.longrepr[-1]) if isinstance(report.longrepr, tuple) else ""
        return SKIPPED, reason.replace("Skipped", "", 1).lstrip(": ")[:300]
    return (PASSED, "") if report.passed and report.when == "call" else None


def _exceptions(error: BaseException | None, depth: int = 8) -> Iterator[BaseException]:
    """An exception after its causes, and in place of a group its members."""
    if error is None or not depth:
        return
    yield from _exceptions(error.__cause__ if error.__suppress_context__ else error.__context__, depth - 1)
    members = getattr(error, "exceptions", None) if hasattr(type(error), "subgroup") else None
    for member in members or ():
        yield from _exceptions(member, depth - 1)
    if not members:
        yield error


def _explanation(error: BaseException) -> str:
    text = "".join(traceback.format_exception_only(type(error), error)).rstrip()
    return text.partition(": ")[2] if text.startswith("AssertionError: assert ") else text


def _files(error: BaseException) -> list[str]:
    """The files of its traceback, and the one that could not be parsed or lacks a name that is imported."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, (SyntaxError, ImportError)):
        files.append(str(error.filename if isinstance(error, SyntaxError) else error.path))
    return [str(file.resolve()) for file in map(Path, files) if file.is_absolute()]
