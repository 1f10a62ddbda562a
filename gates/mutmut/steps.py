"""Run one step of `inside` in the sandbox. It takes a tree and JSON, gives JSON, and shares nothing with another."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil

from ...core.text import tail
from ...sandbox.command import Sandbox
from ...sandbox.environments import Environment
from ...sandbox.tools import tool_command
from ..layout import lay_out
from ..project import Project
from ..protocol import GateError
from .installation import install

Job = Mapping[str, Any]
Watcher = Callable[[Any], None]

_PACKAGE = "_forge_mutation"
_WORKER_MEMORY = 1 << 30


@dataclass(frozen=True)
class Steps:
    project: Project
    sandbox: Sandbox
    scratch: Path
    timeout: float

    def read(self, step: str, job: Job, environment: Environment) -> list[Any]:
        """A step that only reads the project's files, under `job["root"]`."""
        with self._folder() as folder:
            job = {**job, "root": str(self.project.root)}
            return self._run(step, job, environment, folder, cwd=folder / "private", watcher=None)

    def execute(self, step: str, job: Job, environment: Environment, watcher: Watcher | None = None) -> list[Any]:
        """A step that runs the project, in a copy of its own. `watcher` sees the records as they come."""
        with self._folder() as folder:
            layout = lay_out(self.project, folder / "project")
            # Only bubblewrap gives each command its own. Landlock and Seatbelt let it write none.
            own = [Path("/", "tmp"), Path("/", "dev", "shm")] if self.sandbox.name == "bubblewrap" else []
            job = {
                **job,
                "places": {path: place for place, path in layout.paths.items()},
                "private": str(folder / "private"),
                "temporary": [str(each) for each in own],
            }
            installed = install(self.project, layout, environment, folder / "venv")
            return self._run(step, job, installed, folder, cwd=layout.root, watcher=watcher)

    def workers(self) -> int:
        """Without a sandbox, tests side by side would share ports and /tmp."""
        if self.sandbox.name == "none":
            return 1
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return max(1, min(cores, psutil.virtual_memory().available // _WORKER_MEMORY))

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name).resolve()
            (folder / "private").mkdir()
            shutil.copytree(Path(__file__).with_name("inside"), folder / "code" / _PACKAGE)
            yield folder

    def _run(
        self, step: str, job: Job, environment: Environment, folder: Path, *, cwd: Path, watcher: Watcher | None
    ) -> list[Any]:
        given, results = folder / "job.json", folder / "private/results.jsonl"
        given.write_text(json.dumps(job))
        results.touch()
        command = tool_command(
            environment,
            [],
            ["-m", _PACKAGE, step, given, results],
            cwd=cwd,
            path=[folder / "code"],
            readable=[given, self.project.root],
            writable=[folder / "private", folder / "code", cwd],
            timeout=self.timeout,
            env={"HYPOTHESIS_STORAGE_DIRECTORY": str(folder / "private/hypothesis")},
        )
        with _following(results, watcher) as records:
            try:
                done = self.sandbox.run(command)
            except GateError as error:
                raise GateError(error.message + _where(records), error.help) from error
        if records[-1:] != [None]:
            output = tail(done.stdout + done.stderr)
            raise GateError(f"The step `{step}` ended early, with exit code {done.code}.{_where(records)}\n{output}")
        return records[:-1]


@contextmanager
def _following(file: Path, watcher: Watcher | None) -> Iterator[list[Any]]:
    """The records in `file`, read as they are written."""
    records: list[Any] = []
    over = Event()

    def follow() -> None:
        last, pending = False, b""
        with file.open("rb") as opened:
            while not last:
                last = over.wait(0.2)
                *lines, pending = (pending + opened.read()).split(b"\n")
                for record in map(json.loads, lines):
                    records.append(record)
                    if watcher and record:
                        watcher(record)

    thread = Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield records
    finally:
        over.set()
        thread.join()


def _where(records: Sequence[Any]) -> str:
    test = records and records[-1] and records[-1].get("running")
    return f" It was running {test}." if test else ""
