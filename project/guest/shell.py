"""Step: run a command line where the tests would run."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass

from ...sandbox.guest.protocol import Guest, Job

_PYTEST = 'pytest() { python -m pytest "$@"; }; '


@dataclass(frozen=True)
class ShellJob(Job[int]):
    """Its record is the exit code."""

    line: str


def run(job: ShellJob, guest: Guest[int]) -> None:
    guest.emit(subprocess.call(["/bin/sh", "-c", _PYTEST + job.line], stdin=subprocess.DEVNULL))
