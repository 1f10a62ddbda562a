"""Runs in the sandbox, without Forge: `driver.py TOOL FOLDER PROGRAM` profiles FOLDER/workload.json."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

_SECONDS = 0.4
_RATE = "500"


def _steps(folder: Path) -> list[Callable[[], object]]:
    workload = json.loads((folder / "workload.json").read_bytes())
    if "tests" in workload:
        return [lambda: import_module("pytest").main(["-q", "-pno:cacheprovider", *workload["tests"]])]
    names: dict[str, object] = {}
    for module in ("decimal", "datetime", workload["module"]):
        names |= vars(import_module(module))
    return [eval(f"lambda: {call}", names) for call in workload["calls"]]  # nosec B307 - Forge wrote these calls.


def _run(steps: list[Callable[[], object]]) -> list[object]:
    results = []
    for step in steps:
        with suppress(Exception):  # Some examples are meant to raise.
            results.append(step())
    return results


def _time(folder: Path, program: str) -> None:
    options = ["--format=raw", "--full-filenames", "--nonblocking", "--rate", _RATE, "--output", folder / "stacks.txt"]
    done = subprocess.run(
        [program, "record", *options, "--", sys.executable, __file__, "loop", folder, ""], check=False
    )
    # py-spy may report an error when its child ends, after it has written the profile.
    if not (folder / "stacks.txt").exists() or not (folder / "finished").exists():
        sys.exit(done.returncode or "The workload did not finish.")


def _loop(folder: Path, _program: str) -> None:
    steps, end = _steps(folder), time.process_time() + _SECONDS
    _run(steps)
    while time.process_time() < end:
        _run(steps * 50)
    (folder / "finished").touch()


def _memory(folder: Path, _program: str) -> None:
    memray, steps = import_module("memray"), _steps(folder)
    with memray.Tracker(
        folder / "heap", trace_python_allocators=True, file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS
    ):
        _run(steps)
    with (folder / "stacks.txt").open("w", encoding="utf-8") as stacks:
        for record in memray.FileReader(folder / "heap").get_high_watermark_allocation_records():
            frames = (f"{name} ({path}:{line})" for name, path, line in reversed(record.stack_trace()))
            print(";".join(frames), record.size, file=stacks)


if __name__ == "__main__":
    {"py-spy": _time, "loop": _loop, "memray": _memory}[sys.argv[1]](Path(sys.argv[2]), sys.argv[3])
