"""The folder that the agent is held to."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...compiler import Run
from ...compiler.runs import store
from ...compiler.runs.journal import Journal
from ...core.errors import UsageError


@dataclass(frozen=True)
class Root:
    folder: Path

    def path(self, given: str) -> Path:
        """Links are followed first, so none leads out."""
        if "\0" in given or not self._holds(given):
            raise UsageError(f"{given!r} is outside {self.folder}.", "Give a path within that folder.")
        return (self.folder / given).resolve()

    def run(self, name: str) -> Run:
        run = Run(name)
        if not self._owns(run):
            raise UsageError(f"Run {run.name} works outside {self.folder}.", "The tool `runs` lists those within.")
        return run

    def runs(self) -> Iterator[Run]:
        return filter(self._owns, Run.all())

    def _holds(self, path: str) -> bool:
        return (self.folder / path).resolve().is_relative_to(self.folder)

    def _owns(self, run: Run) -> bool:
        """Whether the root holds where the run was started, and every folder that it was told to write to."""
        journal = Journal(store.find_folder(run.name) / store.JOURNAL)
        places = [entry.value["folder"] for entry in journal.entries("job")]
        places += [entry.value.get("workdir") for entry in journal.entries("options")]
        return all(map(self._holds, filter(None, [*places, run.report().workdir])))
