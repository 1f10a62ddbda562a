"""Run one of the gate's jobs in the sandbox, with the packages that it needs."""

from typing import Any, NamedTuple

from ...project.launch import run_on_copy
from ...project.model import Project
from ...sandbox.environments import Environment, build_environment, join
from ...sandbox.guest.protocol import Job, Tree
from ...sandbox.interpreters import find_python
from ...sandbox.launch import Launcher
from ...sandbox.pins import CROSSHAIR
from ..protocol import Context, Watch
from .guest.records import CompareJob, GenerateJob, InventoryJob

TOOL = "mutmut==3.10.0"
_MUTMUT_NEEDS = (3, 10)


class Step(NamedTuple):
    job: Job[Any]
    of_base: bool


def run_step(context: Context, step: Step, watch: Watch | None = None) -> list[Any]:
    """Returns the job's records, which `watch` sees as they come."""
    project = context.base if step.of_base and context.base else context.project
    environment = _environment(context, project, step.job)
    launcher = Launcher(context.sandbox, environment, context.scratch, context.settings.gate_timeout)
    if type(step.job) in (InventoryJob, GenerateJob):  # They only read the project, so they need no copy.
        return launcher.run(step.job, Tree(str(project.root))).records
    return run_on_copy(launcher, project, step.job, watch).records


def _environment(context: Context, project: Project, job: Job[Any]) -> Environment:
    if isinstance(job, GenerateJob):
        # mutmut alone, so that no package of the project's replaces one of its own.
        python = context.interpreter() if context.environment().version >= _MUTMUT_NEEDS else find_python("")
        return build_environment(python, [TOOL], context.listener)
    own = context.environment() if isinstance(job, InventoryJob) else context.environment_of(project)
    if isinstance(job, CompareJob):
        return join(own, build_environment(own.python, [CROSSHAIR], context.listener))
    return own
