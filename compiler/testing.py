"""Running a built project's tests in the sandbox, with one verdict for each test."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from defusedxml import ElementTree

from ..core.text import tail
from ..sandbox.environments import build_environment
from ..sandbox.interpreters import find_python
from ..sandbox.tools import tool_command
from .runs.session import Session

REQUIRES_PYTHON = ">=3.11"
REQUIREMENTS = (
    "colorama==0.4.6 ; sys_platform == 'win32'",
    "hypothesis==6.177.3",
    "iniconfig==2.3.1",
    "packaging==26.4",
    "pluggy==1.7.0",
    "pygments==2.21.1",
    "pytest==9.2.0",
    "sortedcontainers==2.4.0",
)
"""pytest, Hypothesis and all that they need. Fixed, so that the same rules give the same project, also offline."""

_SECONDS = 20
_SECONDS_EACH = 3
"""Tests from rules take a fraction of a second each; what outlasts this is taken for an endless loop."""


@dataclass(frozen=True)
class Verdict:
    status: Literal["passed", "failed", "timed_out", "not_run"]
    text: str = ""
    message: str = ""
    """The error that ended the test."""


def run_tests(
    session: Session, root: Path, tests: Sequence[str], code: Path | None = None, everything: Sequence[str] = ()
) -> dict[str, Verdict]:
    """`code` is where the package is imported from, if not `src`. Only pytest's own record counts as a pass.

    `everything` is the requirements of the whole suite. With them, the project's other tests are run and judged too.
    """
    seconds = (_SECONDS + _SECONDS_EACH * len(tests)) * (3 if everything else 1)
    paths = ["tests"] if everything else tests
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
    with tempfile.TemporaryDirectory(dir=session.scratch) as folder:
        record = Path(folder, "junit.xml")
        options = ["-q", "--tb=short", "-pno:cacheprovider", "-opythonpath=", f"--junitxml={record}"]
        command = tool_command(
            build_environment(find_python(REQUIRES_PYTHON), requirements, session.listener),
            [],
            ["-m", "pytest", *options, *paths],
            cwd=root,
            path=[code or root / "src"],
            writable=[Path(folder)],
            timeout=seconds,
            env={"HYPOTHESIS_STORAGE_DIRECTORY": folder},
        )
        done = session.sandbox.run(command)
        if done.timed_out:
            return {}, Verdict("timed_out", f"the tests did not finish in {seconds} seconds")
        return _read(record), Verdict("not_run", tail(done.stdout + done.stderr))


def _read(record: Path) -> dict[str, Verdict]:
    if record.is_symlink() or not record.is_file():
        return {}
    verdicts = {}
    for case in ElementTree.parse(record).iter("testcase"):
        test = f"{case.attrib['classname'].replace('.', '/')}.py::{case.attrib['name']}"
        if (failure := case.find("failure")) is not None:
            verdicts[test] = Verdict("failed", failure.text or "", failure.get("message", ""))
        elif (error := case.find("error")) is not None:
            verdicts[test] = Verdict("not_run", error.text or "")
        elif case.find("skipped") is None:
            verdicts[test] = Verdict("passed")
    return verdicts
