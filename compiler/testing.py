"""Running a built project's tests in the sandbox, with one verdict for each test."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..core.text import tail
from ..sandbox.environments import Environment, build_environment
from ..sandbox.guest.pytest_plugin import FAILED, PASSED, PytestJob, TestResult
from ..sandbox.interpreters import find_python
from ..sandbox.launch import EndedEarly, Launcher
from .dependencies import REQUIREMENTS, REQUIRES_PYTHON
from .runs.session import Session

_SECONDS = 20
_SECONDS_EACH = 3
"""Tests from rules take a fraction of a second each; what outlasts this is taken for an endless loop."""
_UNRECORDED = TestResult("")


@dataclass(frozen=True)
class Verdict:
    status: Literal["passed", "failed", "timed_out", "not_run"]
    text: str = ""
    message: str = ""
    """The error that ended the test."""
    result: TestResult = _UNRECORDED
    """What pytest recorded of it, or of the file that kept it from running."""


def run_tests(
    session: Session,
    root: Path,
    tests: Sequence[str],
    code: Path | None = None,
    everything: Sequence[str] = (),
    *,
    red: bool = False,
) -> dict[str, Verdict]:
    """`code` is where the package is imported from, if not `src`. Only pytest's own record counts as a pass.

    `everything` is the requirements of the whole suite. With them, the project's other tests are run and judged too.
    `red` tests are all meant to fail. They get Python's own tracebacks, as pytest parses the whole file for each.
    """
    seconds = (_SECONDS + _SECONDS_EACH * len(tests)) * (3 if everything else 1)
    paths = [*(["--tb=native", "--assert=plain"] if red else []), *(["tests"] if everything else tests)]
    verdicts, missing = run_pytest(session, root, paths, everything or REQUIREMENTS, seconds, code)
    return {test: verdicts.get(test, missing) for test in (*tests, *(verdicts if everything else ()))}


def run_pytest(
    session: Session,
    root: Path,
    paths: Sequence[str],
    requirements: Sequence[str],
    seconds: int,
    code: Path | None = None,
) -> tuple[dict[str, Verdict], Verdict]:
    """The verdict of each test that pytest recorded, and that of any other."""
    environment = environment_for(session, requirements)
    launcher = Launcher(session.sandbox, environment, session.scratch, seconds)
    job = PytestJob(["-q", "--tb=short", "-pno:cacheprovider", "-opythonpath=", *paths])
    try:
        done = launcher.run(job, cwd=root, path=[code or root / "src"])
    except EndedEarly as error:
        if error.done.timed_out:
            return {}, Verdict("timed_out", f"the tests did not finish in {seconds} seconds")
        return {}, Verdict("not_run", tail(error.done.stdout + error.done.stderr))
    decided = [each for each in done.records if each.outcome in (PASSED, FAILED)]
    uncollected = next((each for each in decided if each.phase == "collect"), _UNRECORDED)
    return {each.id: _verdict(each) for each in decided}, Verdict("not_run", tail(done.output), result=uncollected)


def environment_for(session: Session, requirements: Sequence[str]) -> Environment:
    return build_environment(find_python(REQUIRES_PYTHON), requirements, session.listener)


def _verdict(result: TestResult) -> Verdict:
    if result.outcome == PASSED:
        return Verdict("passed")
    if result.phase == "call":
        return Verdict("failed", result.text, result.reason, result)
    return Verdict("not_run", result.text, result=result)
