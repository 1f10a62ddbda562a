"""Which of a project's native libraries this process has loaded."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path

_MAPS = Path("/proc/self/maps")


def loaded_libraries(root: str) -> list[str]:
    """Their file names. Linux also tells of those that ctypes or another library loaded."""
    # A lazy module has a type of its own, and would run its code when asked.
    modules = [each for each in list(sys.modules.values()) if type(each) is type(sys)]
    files = [str(vars(each).get("__file__")) for each in modules]
    with suppress(OSError):
        files += _MAPS.read_text(errors="replace").splitlines()
    return sorted({Path(file).name for file in files if f"{root}/" in file and not file.endswith(".py")})
