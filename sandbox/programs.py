"""Native programs, such as a database server: the installed one, else conda-forge's, fetched without root."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from ..core.errors import ServiceError
from ..core.events import Listener, ignore
from ..core.folders import cache
from ..core.text import tail
from . import installer
from .environments import build_environment, task
from .interpreters import OLDEST, find_python, specifier

CLIENT = "py-rattler==0.28.0"
"""conda's own client. It is large, so it is installed on first use."""
_SCRIPT = Path(__file__).with_name("conda_client.py")


def find_installed(name: str) -> Path | None:
    """Looks also where Debian keeps servers, which is off a user's PATH."""
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(name, path=os.pathsep.join(map(str, [*os.get_exec_path(), "/usr/sbin", *postgresql])))
    return Path(found) if found else None


def fetch_package(package: str) -> Path:
    """The prefix in Forge's cache that holds conda-forge's `package`, such as `postgresql=17.10`, and all it needs."""
    return fill_once(package, lambda prefix: install_package(package, prefix))


def provide_python(requires_python: str, venv: Path | None = None, listener: Listener = ignore) -> Path:
    """An installed Python that fits, or else conda-forge's nearest to Forge's own, newer ones first."""
    try:
        return find_python(requires_python, venv)
    except ServiceError as missing:
        if not (package := _python_package(requires_python)):
            raise
        try:
            with task(f"fetch {package}", listener):
                fetch_package(package)
        except ServiceError as error:
            raise ServiceError(f"{missing.message} {error.message}", missing.help) from error
    return find_python(requires_python, venv)


def _python_package(requires_python: str) -> str:
    wanted, own = specifier(requires_python), sys.version_info.minor
    for minor in (*range(own, own + 10), *range(own - 1, OLDEST[1] - 1, -1)):
        if wanted.contains(f"3.{minor}.99"):
            return f"python=3.{minor}"
        if releases := list(wanted.filter(f"3.{minor}.{patch}" for patch in range(30))):
            return f"python={releases[-1]}"
    return ""


def fill_once(name: str, fill: Callable[[Path], None], *, under: str = "programs") -> Path:
    """The cache's folder for the package `name`. One without its `ready` file was interrupted, and is filled again.

    It is filled in place, since programs hold the path that they were installed at.
    """
    prefix = cache() / under / re.sub(r"[^\w.]+", "-", name)
    if (prefix / "ready").exists():
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not (prefix / "ready").exists():
                shutil.rmtree(prefix, ignore_errors=True)
                prefix.mkdir()
                fill(prefix)
                (prefix / "ready").touch()
    except OSError as error:
        raise ServiceError(f"Forge's cache cannot be written: {error}", "Point FORGE_CACHE elsewhere.") from error
    return prefix


def install_package(package: str, prefix: Path) -> None:
    _run_client(package, "install", package, prefix)


def clone_prefix(source: Path, prefix: Path) -> None:
    """Install the packages of `source` again, with no network: for a user who cannot enter Forge's cache."""
    _run_client(source.name, "clone", source, prefix)


def _run_client(package: str, *arguments: str | Path) -> None:
    failure = f"{package} could not be fetched from conda-forge"
    help = "Check the network, or install the program yourself and put it on the PATH."
    try:
        python = build_environment(find_python(""), [CLIENT], alone=True).python
    except ServiceError as error:
        raise ServiceError(f"{failure}. {error.message}", help) from error
    result = installer.run([python, "-I", _SCRIPT, *arguments, cache() / "programs" / "downloads"])
    if result.code:
        raise ServiceError(f"{failure}:\n{tail(result.stderr) or 'The client did not finish.'}", help)
