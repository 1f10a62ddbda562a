"""A `sitecustomize` module for a build: every Python process logs the files that it opens, unless only to copy them."""

import os
import re
import sys

LOG_VARIABLE = "FORGE_READ_LOG"
_COPYING = re.compile(r"copy|add_file|^write$")
"""The functions with which the standard library and the build backends put a file into a folder or a wheel."""


def _start(log: int) -> None:
    def note(event: str, details: tuple) -> None:
        is_named = event == "open" and isinstance(details[0], (str, os.PathLike))
        if is_named and not details[2] & os.O_WRONLY and not _COPYING.search(_opener()):
            os.write(log, os.fsencode(os.path.realpath(details[0])) + b"\0")

    sys.addaudithook(note)


def _opener() -> str:
    frame = sys._getframe(1).f_back
    while frame and "pathlib" in frame.f_code.co_filename:
        frame = frame.f_back
    return frame.f_code.co_name if frame else ""


if __name__ == "sitecustomize":
    _start(os.open(os.environ[LOG_VARIABLE], os.O_WRONLY | os.O_APPEND))
