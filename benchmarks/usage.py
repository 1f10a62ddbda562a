"""The time and memory that a command and all its descendants use. Memory is read from Linux's /proc."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from threading import Event, Thread

import psutil

_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    memory: float
    """Peak MB of all the processes together, with shared pages counted once. Sampled."""
    own_memory: float
    """Peak MB of the first process alone."""

    @staticmethod
    def in_sequence(parts: Sequence["Usage"]) -> "Usage":
        wall, cpu = sum(part.wall for part in parts), sum(part.cpu for part in parts)
        return Usage(wall, cpu, max(part.memory for part in parts), max(part.own_memory for part in parts))

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU, {self.memory:.0f} MB"


def measure(
    argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None
) -> tuple[Usage, subprocess.CompletedProcess[str]]:
    """`env` is added to this process's environment. Python may keep bytecode, as it does by default."""
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})}
    cpu, began, over, samples = _children_cpu(), time.perf_counter(), Event(), [(0.0, 0.0)]

    def sample(pid: int) -> None:
        while not over.wait(_SAMPLE_SECONDS):
            samples.append((_children_memory(), _peak_memory(pid)))

    with subprocess.Popen(argv, cwd=cwd, env=env, text=True, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as process:
        Thread(target=sample, args=(process.pid,), daemon=True).start()
        stdout, stderr = process.communicate()
    wall = time.perf_counter() - began
    over.set()
    together, own = map(max, zip(*samples, strict=True))
    usage = Usage(wall, _children_cpu() - cpu, max(together, own), own)
    return usage, subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)


def _children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _children_memory() -> float:
    return sum(_megabytes(child.pid, "smaps_rollup", "Pss:") for child in psutil.Process().children(recursive=True))


def _peak_memory(pid: int) -> float:
    return _megabytes(pid, "status", "VmHWM:")


def _megabytes(pid: int, file: str, label: str) -> float:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/{file}").read_text().partition(label)[2].split()[0]) * 1024 / 1e6
    return 0


if __name__ == "__main__":
    used, done = measure(sys.argv[1:], Path())
    print(done.stdout, end="")
    print(f"{done.stderr}{used}", file=sys.stderr)
    sys.exit(done.returncode)
