"""A task's hidden test, run in the sandbox on the code that was shipped."""

import secrets
import tempfile
from dataclasses import replace
from pathlib import Path

from ...core.text import tail
from ...sandbox.command import Sandbox
from ...sandbox.environments import build_environment
from ...sandbox.interpreters import find_python
from ...sandbox.tools import tool_command
from ..runs import tree
from ..testing import REQUIRES_PYTHON
from .suites import Task

_SECONDS = 20
_JUDGE = """\
import importlib, sys
given, module, function, word = sys.argv[1:]
test, names = sys.stdin.read(), {}
exec(given, names)
names[function] = getattr(importlib.import_module(module), function)
exec(test, names)
names["check"](names[function])
print(word)
"""


def fault_in(files: tree.Files, module: str, task: Task, sandbox: Sandbox) -> str:
    """Empty if the test ran to its end. Code that merely exits with 0 has not passed."""
    word, environment = secrets.token_hex(8), build_environment(find_python(REQUIRES_PYTHON), [])
    with tempfile.TemporaryDirectory(prefix="forge-bench-") as name:
        folder = Path(name).resolve()
        tree.write(folder, files)
        arguments = ["-c", _JUDGE, task.given, module, task.function, word]
        command = tool_command(environment, [], arguments, cwd=folder, path=[folder / "src"], timeout=_SECONDS)
        done = sandbox.run(replace(command, stdin=task.test.encode()))
    if done.timed_out:
        return f"the hidden test did not end in {_SECONDS} seconds"
    return "" if done.stdout.split()[-1:] == [word] else tail(done.stderr, lines=1) or "the code ended the test"
