"""What runs in the sandbox: a task's hidden test on the code that was shipped, and its reference on a call."""

import secrets
import tempfile
from dataclasses import replace
from pathlib import Path

from ...compiler.dependencies import REQUIRES_PYTHON
from ...compiler.runs import tree
from ...core.errors import UsageError
from ...core.text import tail
from ...sandbox.command import Sandbox
from ...sandbox.environments import build_environment
from ...sandbox.interpreters import find_python
from ...sandbox.launch import EndedEarly, Launcher
from .guest import GradeJob
from .tasks import Task, function_in

_SECONDS = 20
_CUT_SHORT = "the code ended the test"


class _Failed(Exception):
    """The script did not reach its end."""


def fault_in(files: tree.Files, module: str, task: Task, sandbox: Sandbox) -> str:
    """Empty if the test ran to its end. Code that merely exits with 0 has not passed."""
    try:
        _run(task, sandbox, files, module)
    except _Failed as failure:
        return str(failure)
    return ""


def require_sound(task: Task, sandbox: Sandbox) -> None:
    """A reference that does not run would make right code wrong, and one that only raises would prove nothing."""
    if not task.reference:
        return
    way_out = "Correct the task's reference or its calls."
    try:
        results = _run(task, sandbox, {})
    except _Failed as failure:
        raise UsageError(f"The reference of {task.id} cannot be used: {failure}.", way_out) from failure
    if set(results) == {"error"}:
        raise UsageError(f"The reference of {task.id} raises an error on every call.", way_out)


def reference_result(call: str, task: Task, sandbox: Sandbox) -> str | None:
    """Its `repr`, or `error`. None if the reference has nothing to say about that call."""
    if not task.reference or function_in(call) != task.function:
        return None
    try:
        return _run(replace(task, calls=(call.strip(),)), sandbox, {})[0]
    except _Failed:
        return None


def _run(task: Task, sandbox: Sandbox, files: tree.Files, module: str = "") -> list[str]:
    job = GradeJob(task.function, task.reference, task.calls, task.test, task.given, module, secrets.token_hex(8))
    launcher = Launcher(sandbox, build_environment(find_python(REQUIRES_PYTHON), []), None, _SECONDS)
    with tempfile.TemporaryDirectory(prefix="forge-bench-") as name:
        tree.write(folder := Path(name).resolve(), files)
        try:
            grades = launcher.run(job, cwd=folder, path=[folder / "src"]).records
        except EndedEarly as error:
            late = f"the hidden test did not end in {_SECONDS} seconds"
            raise _Failed(late if error.done.timed_out else tail(error.done.stderr, lines=1) or _CUT_SHORT) from error
    if [grade.word for grade in grades] != [job.word]:
        raise _Failed(_CUT_SHORT)
    return grades[0].results
