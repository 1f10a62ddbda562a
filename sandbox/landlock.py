"""Confinement by Landlock and seccomp, for Linux without user namespaces. A launcher restricts itself first."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from .access import Access

WEAKER = (
    "Checked code runs under Landlock, which is weaker than bubblewrap: it can see other processes, and can see "
    "and change the modes and times of your files, though not their contents. Its own servers cannot listen."
)


def confine(access: Access, _cwd: Path) -> list[str | Path]:
    specs = [find_spec(name) for name in ("landlockpy", "pyseccomp")]
    libraries = [Path(s.origin).parents[1 if s.submodule_search_locations else 0] for s in specs if s and s.origin]
    request = json.dumps([libraries, access.readable, access.writable], default=str)
    return [sys.executable, "-I", "-S", Path(__file__).with_name("landlock_launcher.py"), request]
