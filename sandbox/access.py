"""The files that a confined command may use."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .command import Command

# Not all of /usr: container images keep applications, and their secrets, in /usr/src and /usr/local/src.
_PROGRAMS = [
    Path(prefix, folder)
    for prefix in ("/", "/usr", "/usr/local")
    for folder in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
]
_CONFIGURATION = [
    Path("/etc", name)
    for name in (
        *("alternatives", "ld.so.cache", "localtime", "os-release", "mime.types", "ssl/certs", "pki/ca-trust"),
        *("passwd", "group", "hosts", "nsswitch.conf", "protocols", "services"),
    )
]
SYSTEM = (*_PROGRAMS, *_CONFIGURATION, Path("/nix/store"))


@dataclass(frozen=True)
class Access:
    """Paths that exist, each both as it was named and as it resolves. Writable wins where the two overlap."""

    readable: tuple[Path, ...]
    writable: tuple[Path, ...]
    private: Path
    """A folder for this one command, which holds its `home`."""

    @classmethod
    def of(cls, command: Command, private: Path) -> "Access":
        writable = _outermost([*command.writable, private / "home"], ())
        return cls(_outermost([*SYSTEM, command.cwd, *command.readable], writable), writable, private)


def _outermost(paths: Iterable[Path], covered: tuple[Path, ...]) -> tuple[Path, ...]:
    spellings = {spelling for path in paths if path.exists() for spelling in (path.absolute(), path.resolve())}
    kept: list[Path] = []
    for path in sorted(spellings):
        if not any(path.parts[: len(outer.parts)] == outer.parts for outer in (*covered, *kept)):
            kept.append(path)
    return tuple(kept)
