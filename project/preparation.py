"""From the settings of a project's tests to a launcher whose jobs get them: runner, servers, variables and commands."""

from dataclasses import replace
from pathlib import Path

from ..core.hashing import digest
from ..core.suite_settings import SuiteSettings
from ..sandbox.launch import Launcher
from .discovery.runners import find_manage, find_runner
from .guest.preparation import Preparation
from .model import Project
from .services import files_of, find_services


def prepare(
    launcher: Launcher, project: Project, settings: SuiteSettings, *, for_tests: bool = True, shared: Path | None = None
) -> Launcher:
    """A job that only imports the code, and so is not `for_tests`, does without the preparation commands.

    Jobs that are given the same `shared` folder prepare each tree once.
    """
    services = find_services(settings.test_services, launcher.sandbox.name)
    setup = Preparation(
        runner=find_runner(project, settings),
        manage=find_manage(project),
        services=services,
        variables=settings.test_env,
        commands=settings.test_prepare if for_tests else (),
        readable=[str(path) for service in services for path in files_of(service)],
    )
    if shared and (setup.services or setup.commands) and launcher.sandbox.name == "bubblewrap":
        key = digest([str(project.root), project.digest, launcher.environment.key, settings.suite_key(), for_tests])
        (store := shared.resolve() / f"prepared-{key[:16]}").mkdir(exist_ok=True)
        setup.writable = [str(store)]
    return replace(launcher, setup=setup)
