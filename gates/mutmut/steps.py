"""Run one step of `inside` in the sandbox. It takes a tree and JSON, gives JSON, and shares nothing with another."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any, NamedTuple

from ...core.text import tail
from ...sandbox.environments import Environment, build_environment, join
from ...sandbox.interpreters import find_python
from ...sandbox.tools import tool_command
from ..crosshair.bench import CROSSHAIR
from ..layout import lay_out
from ..project import Project
from ..protocol import Context, GateError, Watch
from .installation import install

TOOL = "mutmut==3.10.0"
_MUTMUT_NEEDS = (3, 10)
_PACKAGE = "_forge_mutation"
_ONLY_READ = ("inventory", "generate")
"""The other steps run the project, each in a copy of its own."""


class Step(NamedTuple):
    name: str
    job: Mapping[str, Any]
    of_base: bool


def run_step(context: Context, step: Step, watch: Watch = lambda _: None) -> list[Any]:
    """The step's records. `watch` sees them as they come."""
    project = context.base if step.of_base and context.base else context.project
    environment = _environment(context, step.name)
    with tempfile.TemporaryDirectory(dir=context.scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        cwd, job = folder / "private", {**step.job, "root": str(project.root)}
        cwd.mkdir()
        if step.name not in _ONLY_READ:
            layout = lay_out(project, folder / "project")
            cwd, environment = layout.root, install(project, layout, environment, folder / "venv")
            # Only bubblewrap gives each command its own. Landlock and Seatbelt let it write none.
            own = [Path("/", "tmp"), Path("/", "dev", "shm")] if context.sandbox.name == "bubblewrap" else []
            job |= {
                "places": {path: place for place, path in layout.paths.items()},
                "private": str(folder / "private"),
                "temporary": list(map(str, own)),
            }
        (folder / "job.json").write_text(json.dumps(job))
        return _run(context, project, step.name, environment, folder, cwd, watch)


def _environment(context: Context, step: str) -> Environment:
    own = context.environment()
    if step == "generate":
        # mutmut alone, so that no package of the project's replaces one of its own.
        python = context.interpreter() if own.version >= _MUTMUT_NEEDS else find_python("")
        return build_environment(python, [TOOL], context.listener)
    if step == "compare":
        return join(own, build_environment(own.python, [CROSSHAIR], context.listener))
    return own


def _run(
    context: Context, project: Project, step: str, environment: Environment, folder: Path, cwd: Path, watch: Watch
) -> list[Any]:
    shutil.copytree(Path(__file__).with_name("inside"), folder / "code" / _PACKAGE)
    given, results = folder / "job.json", folder / "private/results.jsonl"
    results.touch()
    command = tool_command(
        environment,
        [],
        ["-m", _PACKAGE, step, given, results],
        cwd=cwd,
        path=[folder / "code"],
        readable=[given, project.root],
        writable=[folder / "private", folder / "code", cwd],
        timeout=context.settings.gate_timeout,
        env={"HYPOTHESIS_STORAGE_DIRECTORY": str(folder / "private/hypothesis")},
    )
    with _following(results, watch) as records:
        try:
            done = context.sandbox.run(command)
        except GateError as error:
            raise GateError(error.message + _where(records), error.help) from error
    if records[-1:] != [None]:
        output = tail(done.stdout + done.stderr)
        raise GateError(f"The step `{step}` ended early, with exit code {done.code}.{_where(records)}\n{output}")
    return records[:-1]


@contextmanager
def _following(file: Path, watch: Watch) -> Iterator[list[Any]]:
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
                    if record:
                        watch(record)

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
