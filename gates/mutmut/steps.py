"""Run one step of `inside` in the sandbox, with the packages that it needs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...project.model import Project
from ...sandbox.environments import Environment, build_environment, join
from ...sandbox.interpreters import find_python
from ..crosshair.pin import CROSSHAIR
from ..protocol import Context, Watch
from ..suites import run_in_sandbox
from . import inside

TOOL = "mutmut==3.10.0"
_MUTMUT_NEEDS = (3, 10)
_ONLY_READ = ("inventory", "generate")
"""The other steps run the project, each in a copy of its own."""


class Step(NamedTuple):
    name: str
    job: Mapping[str, Any]
    of_base: bool


def run_step(context: Context, step: Step, watch: Watch = lambda _: None) -> list[Any]:
    """The step's records. `watch` sees them as they come."""
    project = context.base if step.of_base and context.base else context.project
    environment, module = _environment(context, project, step.name), f"{inside.__name__}.{step.name}"
    return run_in_sandbox(context, project, environment, module, step.job, watch, installed=step.name not in _ONLY_READ)


def _environment(context: Context, project: Project, step: str) -> Environment:
    own = context.environment() if step in _ONLY_READ else context.environment_of(project)
    if step == "generate":
        # mutmut alone, so that no package of the project's replaces one of its own.
        python = context.interpreter() if own.version >= _MUTMUT_NEEDS else find_python("")
        return build_environment(python, [TOOL], context.listener)
    if step == "compare":
        return join(own, build_environment(own.python, [CROSSHAIR], context.listener))
    return own
