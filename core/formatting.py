"""Running a formatter of Python source, which only reads the code."""

import subprocess
from pathlib import Path

from .errors import ServiceError
from .text import tail


def run_formatter(argv: list[str], stdin: str = "", cwd: Path | None = None) -> str:
    done = subprocess.run(argv, input=stdin.encode(), cwd=cwd, capture_output=True, check=False)
    if done.returncode:
        raise ServiceError(f"The code could not be formatted: {tail(done.stderr.decode(errors='replace'))}")
    return done.stdout.decode()
