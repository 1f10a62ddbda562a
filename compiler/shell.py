"""A command line, run in the sandbox on a throw-away copy of a project, with the project's packages."""

import os
from dataclasses import replace

from ..core.text import tail
from ..project.launch import installed_copy
from ..project.model import Project
from ..sandbox.command import Sandbox
from ..sandbox.environments import Environment
from ..sandbox.tools import tool_command

_PYTEST = 'pytest() { python -m pytest "$@"; }; '


def run_line(
    line: str, project: Project, environment: Environment, sandbox: Sandbox, seconds: float
) -> tuple[bool, str]:
    """Whether it succeeded, and how it ended."""
    with installed_copy(project, environment, None) as (layout, installed):
        root, roots = layout.root, layout.import_roots
        command = tool_command(installed, [], ["-c", ""], cwd=root, path=roots, writable=[root.parent], timeout=seconds)
        done = sandbox.run(replace(command, argv=["/bin/sh", "-c", _PYTEST + line]))
    output = tail(done.stdout + done.stderr, 60).replace(f"{layout.root}{os.sep}", "")
    ending = f"It did not end in {seconds:g} seconds." if done.timed_out else f"Exit code {done.code}."
    return done.code == 0 and not done.timed_out, f"{output}\n{ending}".strip()
