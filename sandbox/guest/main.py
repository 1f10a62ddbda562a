"""Where every step starts: it reads a job from stdin, and writes the records to the file that `sys.argv[2]` names."""

from __future__ import annotations

import os
import pickle  # nosec B403: Forge pickled the job
import sys
from pathlib import Path
from typing import Any

from .protocol import END, UNPREPARED, Guest, SetupError


class _JobReader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Here Forge's code is `_forge`, so that a project that is Forge keeps its own name."""
        return super().find_class(f"_{module}" if module.startswith("forge.") else module, name)


def main() -> None:
    job, tree, temporary, setup = _JobReader(sys.stdin.buffer).load()
    with Path(sys.argv[2]).open("w", encoding="utf-8", buffering=1) as lines:
        guest: Guest[object] = Guest(lines, tree, temporary)
        try:
            with setup.enter(guest):
                job.perform(guest)
            guest.write(END, None)
        except SetupError as error:
            guest.write(UNPREPARED, error.args)
    try:
        sys.stdout.flush()
    finally:
        # A thread that the project left running must not keep the step alive.
        os._exit(0)
