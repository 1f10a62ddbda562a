"""A command line, run in the sandbox on a throw-away copy of a project, with all that the project's tests get."""

from ..core.settings import Settings
from ..core.text import tail
from ..project.guest.shell import ShellJob
from ..project.launch import run_on_copy
from ..project.model import Project
from ..project.preparation import prepare
from ..sandbox.command import Sandbox
from ..sandbox.environments import Environment
from ..sandbox.launch import EndedEarly, Launcher, NotPrepared

_LINES = 60


def run_line(
    line: str, project: Project, environment: Environment, sandbox: Sandbox, settings: Settings
) -> tuple[bool, str]:
    """Whether it succeeded, and how it ended."""
    launcher = prepare(Launcher(sandbox, environment, None, settings.gate_timeout), project, settings)
    try:
        done = run_on_copy(launcher, project, ShellJob(line))
    except NotPrepared as error:
        return False, error.message
    except EndedEarly as error:
        ended = error.done
        ending = f"It did not end in {launcher.timeout:g} seconds." if ended.timed_out else f"Exit code {ended.code}."
        return False, f"{tail(ended.stdout + ended.stderr, _LINES)}\n{ending}".strip()
    return done.records == [0], f"{tail(done.output, _LINES)}\nExit code {done.records[-1]}.".strip()
