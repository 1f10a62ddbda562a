"""From the settings of a project's tests to a launcher whose jobs get them: runner, servers, variables and commands."""

from dataclasses import replace

from ..core.suite_settings import SuiteSettings
from ..sandbox.launch import Launcher
from .discovery.runners import find_manage, find_runner
from .guest.preparation import Preparation
from .model import Project
from .services import files_of, find_services


def prepare(launcher: Launcher, project: Project, settings: SuiteSettings, *, for_tests: bool = True) -> Launcher:
    """A job that only imports the code, and so is not `for_tests`, does without the preparation commands."""
    services = find_services(settings.test_services, launcher.sandbox.name)
    setup = Preparation(
        runner=find_runner(project, settings),
        manage=find_manage(project),
        services=services,
        variables=settings.test_env,
        commands=settings.test_prepare if for_tests else (),
        readable=[str(path) for service in services for path in files_of(service)],
    )
    return replace(launcher, setup=setup)
