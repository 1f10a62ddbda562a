"""Run a tool in a project's environment without installing it there."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.events import Listener, ignore
from .command import Command
from .environments import Environment, build_environment, join
from .local import SYSTEM_PATH

# What `python -P` does from 3.11 on: a project's `pytest.py` must not be run in place of the tool.
_LAUNCHER = """\
import sys
del sys.path[0], sys.argv[0]
import runpy
if sys.argv[0] == "-m":
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
elif sys.argv[0] == "-c":
    exec(sys.argv.pop(1))
else:
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


def tool_command(
    environment: Environment,
    requirements: Sequence[str],
    args: Sequence[str | Path],
    *,
    cwd: Path,
    path: Sequence[Path] = (),
    readable: Sequence[Path] = (),
    writable: Sequence[Path] = (),
    timeout: float = Command.timeout,
    env: Mapping[str, str] | None = None,
    listener: Listener = ignore,
) -> Command:
    """`args` follow `python`: `-m MODULE …`, `-c CODE …` or `SCRIPT …`.

    Imports are looked for in `path`, the standard library, `environment` and last in `requirements`, which are
    installed on first use. `path` and the script are made readable.
    """
    whole = environment
    if requirements:
        whole = join(environment, build_environment(environment.python, requirements, listener))
    script = [] if args[0] in ("-m", "-c") else [cwd / args[0]]
    variables = {
        "PATH": os.pathsep.join([str(whole.python.parent), str(environment.python.parent), SYSTEM_PATH]),
        "PYTHONPATH": os.pathsep.join(map(str, path)),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
    }
    return Command(
        argv=[whole.python, "-c", _LAUNCHER, *args],
        cwd=cwd,
        readable=[*whole.readable, *path, *script, *readable],
        writable=writable,
        env=variables | dict(env or {}),
        timeout=timeout,
    )
