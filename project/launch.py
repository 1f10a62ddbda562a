"""Running a job on a throw-away copy of a project, which is installed as by `pip install -e`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..sandbox.environments import Environment
from ..sandbox.guest.protocol import Job, Tree
from ..sandbox.launch import JobResult, Launcher
from ..sandbox.processes import temporary_folder
from .install import install
from .layout import Layout, lay_out
from .model import Project

R = TypeVar("R")


@contextmanager
def installed_copy(
    project: Project, environment: Environment, scratch: Path | None
) -> Iterator[tuple[Layout, Environment]]:
    with temporary_folder("forge-copy-", scratch) as folder:
        layout = lay_out(project, folder / "project", environment.products)
        yield layout, install(project, layout, environment, layout.root.with_name("venv"))


def tree_of(layout: Layout) -> Tree:
    places = {path: place for place, path in layout.paths.items()}
    return Tree(str(layout.root), places, list(map(str, layout.import_roots)))


def run_on_copy(
    launcher: Launcher, project: Project, job: Job[R], watch: Callable[[R], None] | None = None
) -> JobResult[R]:
    """The step starts in the copy, and may write there."""
    with installed_copy(project, launcher.environment, launcher.scratch) as (layout, environment):
        launcher = replace(launcher, environment=environment)
        return launcher.run(job, tree_of(layout), cwd=layout.root, writable=[layout.root], watch=watch)
