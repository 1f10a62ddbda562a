"""Running one step in the sandbox. It takes JSON, gives JSON, and shares nothing with another."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import Event, Thread
from types import ModuleType
from typing import Any

from ..core.errors import ServiceError
from ..core.text import tail
from ..sandbox.command import Sandbox
from ..sandbox.environments import Environment
from ..sandbox.tools import tool_command
from . import guest


class EndedEarly(ServiceError):
    """The step's process ended before the step did."""

    def __init__(self, message: str, running: str, stalled: bool) -> None:
        super().__init__(message)
        self.running = running
        """The test that was running, if one was."""
        self.stalled = stalled
        """It was ended because that test passed its time limit."""


def copy_packages(destination: Path, *packages: ModuleType) -> None:
    """`guest` and `packages`, under `_forge`, so that a project that is Forge keeps its own name."""
    for package in {guest, *packages}:
        shutil.copytree(package.__path__[0], destination / f"_{package.__name__}".replace(".", "/"))


def launch(
    step: str,
    job: Mapping[str, Any],
    *,
    sandbox: Sandbox,
    environment: Environment,
    folder: Path,
    cwd: Path | None,
    readable: Sequence[Path],
    timeout: float,
    watch: Callable[[Any], None],
) -> list[Any]:
    """The records of the module `step`, which `watch` sees as they come. It may write in `cwd`, and in `folder`."""
    private, code, given = folder / "private", folder / "code", folder / "job.json"
    private.mkdir()
    copy_packages(code, import_module(step.rpartition(".")[0]))
    # Only bubblewrap gives each command its own. Landlock and Seatbelt let it write none.
    own = [Path("/", "tmp"), Path("/", "dev", "shm")] if sandbox.name == "bubblewrap" else []
    given.write_text(json.dumps({**job, "private": str(private), "temporary": list(map(str, own))}))
    (results := private / "results.jsonl").touch()
    command = tool_command(
        environment,
        [],
        ["-m", f"_{guest.__name__}", f"_{step}", given, results],
        cwd=cwd or private,
        path=[code],
        readable=[given, *readable],
        writable=[private, code, cwd or private],
        timeout=timeout,
        env={"HYPOTHESIS_STORAGE_DIRECTORY": str(private / "hypothesis")},
    )
    with _following(results, watch) as records:
        try:
            done = sandbox.run(command)
        except ServiceError as error:
            raise ServiceError(error.message + _where(records), error.help) from error
    if records[-1:] != [None]:
        what = f"The step `{step.rpartition('.')[2]}` ended early, with exit code {done.code}.{_where(records)}"
        output = tail(done.stdout + done.stderr).replace(f"{cwd}/", "")
        stall = private / "stall"
        raise EndedEarly(f"{what}\n{output}", _running(records), stall.is_file() and stall.lstat().st_size > 0)
    return records[:-1]


@contextmanager
def _following(file: Path, watch: Callable[[Any], None]) -> Iterator[list[Any]]:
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


def _running(records: Sequence[Any]) -> str:
    return records[-1].get("running", "") if records and records[-1] else ""


def _where(records: Sequence[Any]) -> str:
    return f" It was running {_running(records)}." if _running(records) else ""
