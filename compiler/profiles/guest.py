"""Step: profile a built project's workload with py-spy or memray."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ...sandbox.guest.protocol import Guest, Job
from ...sandbox.guest.pytest_plugin import run_pytest

_SECONDS = 0.4
_RATE = "500"


class Workload(NamedTuple):
    """Tests to run, or else calls to make in a module."""

    tests: Sequence[str] = ()
    module: str = ""
    calls: Sequence[str] = ()


@dataclass(frozen=True)
class ProfileJob(Job[str]):
    """Its record is folded stacks: a line each, of frames joined by `;` and then a weight."""

    program: str
    """The profiler's command."""
    workload: Workload


def run(job: ProfileJob, guest: Guest[str]) -> None:
    guest.emit((_time if Path(job.program).name == "py-spy" else _memory)(job, guest.private))


def _steps(workload: Workload) -> list[Callable[[], object]]:
    if not workload.module:
        return [lambda: run_pytest(["-q", "-pno:cacheprovider", *workload.tests])]
    names: dict[str, object] = {}
    for module in ("decimal", "datetime", workload.module):
        names |= vars(import_module(module))
    return [eval(f"lambda: {call}", names) for call in workload.calls]  # nosec B307 - Forge wrote these calls.


def _run(steps: list[Callable[[], object]]) -> list[object]:
    results = []
    for step in steps:
        with suppress(Exception):  # Some examples are meant to raise.
            results.append(step())
    return results


def _time(job: ProfileJob, folder: Path) -> str:
    """py-spy may watch only its own child, so that runs this module again."""
    stacks = folder / "stacks.txt"
    (folder / "workload.json").write_text(json.dumps(job.workload), encoding="utf-8")
    options = ["--format=raw", "--full-filenames", "--nonblocking", "--rate", _RATE, "--output", stacks]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[3]), os.environ["PYTHONPATH"]])}
    argv = [job.program, "record", *options, "--", sys.executable, "-P", "-m", __name__, folder]
    done = subprocess.run(argv, env=env, check=False)
    # py-spy may report an error when its child ends, after it has written the profile.
    if not stacks.exists() or not (folder / "finished").exists():
        sys.exit(done.returncode or "The workload did not finish.")
    return stacks.read_text(encoding="utf-8")


def _loop(folder: Path) -> None:
    workload = Workload(*json.loads((folder / "workload.json").read_bytes()))
    steps = _steps(workload)
    end = time.process_time() + _SECONDS
    _run(steps)
    while time.process_time() < end:
        _run(steps * 50 if workload.module else steps)
    (folder / "finished").touch()


def _memory(job: ProfileJob, folder: Path) -> str:
    memray, steps, heap, lines = import_module("memray"), _steps(job.workload), folder / "heap", []
    _run(steps)  # Tracing the imports would take most of the time, and tell nothing of the code.
    with memray.Tracker(heap, trace_python_allocators=True, file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS):
        _run(steps)
    for record in memray.FileReader(heap).get_high_watermark_allocation_records():
        frames = (f"{name} ({path}:{line})" for name, path, line in reversed(record.stack_trace()))
        lines.append(f"{';'.join(frames)} {record.size}")
    return "\n".join(lines)


if __name__ == "__main__":
    _loop(Path(sys.argv[1]))
