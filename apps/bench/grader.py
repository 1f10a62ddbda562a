"""What runs in the sandbox: a task's hidden test on the code that was shipped, and its reference on a call."""

import json
import secrets
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from ...compiler.runs import tree
from ...compiler.testing import REQUIRES_PYTHON
from ...core.errors import UsageError
from ...core.text import tail
from ...sandbox.command import Sandbox
from ...sandbox.environments import build_environment
from ...sandbox.interpreters import find_python
from ...sandbox.tools import tool_command
from .tasks import Task, function_in

_SECONDS = 20
_INSIDE = Path(__file__).with_name("inside.py")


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
    word, environment = secrets.token_hex(8), build_environment(find_python(REQUIRES_PYTHON), [])
    with tempfile.TemporaryDirectory(prefix="forge-bench-") as name:
        folder = Path(name).resolve()
        tree.write(folder, files)
        command = tool_command(environment, [], [_INSIDE], cwd=folder, path=[folder / "src"], timeout=_SECONDS)
        order = json.dumps({"task": asdict(task), "module": module, "word": word})
        done = sandbox.run(replace(command, stdin=order.encode()))
    if done.timed_out:
        raise _Failed(f"the hidden test did not end in {_SECONDS} seconds")
    *_, results, last = ["", "", *done.stdout.splitlines()]
    if last != word:
        raise _Failed(tail(done.stderr, lines=1) or "the code ended the test")
    return json.loads(results)
