"""The programs of the servers that a project's tests need: the installed ones, else conda-forge's."""

import atexit
import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..core import folders
from ..core.errors import ServiceError
from ..sandbox.processes import temporary_folder
from ..sandbox.programs import clone_prefix, fetch_package, find_installed
from .guest.servers import Service


class _Package(NamedTuple):
    pin: str
    servers: tuple[str, ...]
    clients: tuple[str, ...]


_PACKAGES = {
    "postgresql": _Package(
        "postgresql=17.10",
        ("initdb", "postgres"),
        ("psql", "createdb", "createuser", "dropdb", "pg_dump", "pg_isready", "pg_restore"),
    ),
    "redis": _Package("redis-server=8", ("redis-server",), ("redis-cli",)),
}
_LIBRARIES = ("lib", "lib64", "share/postgresql", "share/zoneinfo")


def find_services(names: Sequence[str], sandbox: str) -> list[Service]:
    """`sandbox` is the name of the backend that will run them."""
    if names and sandbox not in ("bubblewrap", "none"):
        raise ServiceError(
            f"The test service {names[0]} cannot start: under {sandbox}, no server can listen for the tests alone.",
            "Install bubblewrap, allow user namespaces, and leave `isolation` at auto. "
            "If this machine is disposable, set FORGE_ISOLATION=none.",
        )
    programs, is_exposed = {name: _find_programs(name) for name in names}, sandbox == "none"
    if is_exposed and os.geteuid() == 0 and "postgresql" in programs:
        programs["postgresql"] = _put_within_reach(programs["postgresql"])
    return [Service(name, str(folder), is_exposed) for name, folder in programs.items()]


def files_of(service: Service) -> list[Path]:
    """What the sandbox must show. Not the whole prefix, which may be the user's home."""
    package, programs = _PACKAGES[service.name], Path(service.programs)
    prefix = programs.parent
    share = [prefix / "share"] if (prefix / "share/postgres.bki").exists() else []
    return [*map(programs.joinpath, package.servers + package.clients), *map(prefix.joinpath, _LIBRARIES), *share]


def _find_programs(name: str) -> Path:
    package = _PACKAGES[name]
    if found := find_installed(package.servers[0]):
        # Redis's programs are links to one file, which acts by the name that it was called under.
        folder = next(each for each in (found.resolve().parent, found.parent) if (each / found.name).exists())
        if all((folder / program).exists() for program in package.servers):
            return folder
    try:
        return fetch_package(package.pin) / "bin"
    except ServiceError as error:
        raise ServiceError(
            f"The test service {name} is not installed, and {error.message}",
            f"{error.help} If the tests do not need it, take it out of `test-services`.",
        ) from error


@cache
def _put_within_reach(programs: Path) -> Path:
    """With no sandbox, root's PostgreSQL runs as another user, who cannot enter root's cache."""
    if not programs.resolve().is_relative_to(folders.cache().resolve()):
        return programs
    atexit.register((lifetime := ExitStack()).close)
    folder = lifetime.enter_context(temporary_folder("forge-server-"))
    folder.chmod(0o755)
    clone_prefix(programs.parent, folder / "prefix")
    return folder / "prefix/bin"
