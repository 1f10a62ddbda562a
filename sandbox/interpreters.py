"""Find an installed Python. Nothing in a virtual environment is ever run: a checked project may have made it."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ..core import folders
from ..core.errors import ServiceError, UsageError
from . import installer

OLDEST = (3, 8)
_NAME = re.compile(r"python3\.(\d+)")
_QUERY = "import json, sys; print(json.dumps([sys.version_info[:3], sys.base_prefix]))"
_PARTS = ("lib", "lib64", "share/zoneinfo", "Python", "Resources")
"""What a Python needs of its prefix, which may be as wide as ~/.local. The last two are in macOS frameworks."""


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    release: tuple[int, int, int]
    prefix: Path

    @property
    def version(self) -> tuple[int, int]:
        return self.release[:2]

    @property
    def readable(self) -> tuple[Path, ...]:
        return (self.executable, *(self.prefix / part for part in _PARTS))


def find_python(
    requires_python: str, venv: Path | None = None, accepts: Callable[[tuple[int, int]], bool] | None = None
) -> Path:
    """A Python that fits: of `venv`'s version if possible, else Forge's own, else the nearest newer or older."""
    wanted = specifier(requires_python)
    preferred, own = venv and venv_version(venv), sys.version_info[:2]
    installed = dict(_installed())
    for path in sorted(installed, key=lambda path: _rank(installed[path], preferred, own)):
        if accepts is None or accepts(installed[path]):
            with suppress(_Broken):
                if wanted.contains(".".join(map(str, describe(path).release))):
                    return path
    raise _none_fits(requires_python, set(installed.values()))


def specifier(requires_python: str) -> SpecifierSet:
    try:
        return SpecifierSet(requires_python)
    except InvalidSpecifier as error:
        raise UsageError(f"`{requires_python}` is not a range of Python versions.", "Write it as `>=3.11`.") from error


def venv_version(venv: Path) -> tuple[int, int] | None:
    """Read from the names of its folders."""
    matches = (_NAME.fullmatch(site.parent.name) for site in venv.glob("lib/python3.*/site-packages"))
    return max(((3, int(match[1])) for match in matches if match), default=None)


@cache
def describe(python: Path) -> Interpreter:
    """The installation behind `python`, which must be a trusted one."""
    executable = python.resolve()
    if executable == _own():
        return Interpreter(executable, sys.version_info[:3], Path(sys.base_prefix))
    try:
        release, prefix = json.loads(installer.run([executable, "-I", "-S", "-c", _QUERY]).stdout)
    except (ValueError, ServiceError) as error:
        raise _Broken(f"{python} is not a working Python.", "Install it again.") from error
    return Interpreter(executable, tuple(release), Path(prefix))


class _Broken(ServiceError):
    pass


def _rank(version: tuple[int, int], preferred: object, own: tuple[int, int]) -> tuple[bool, bool, int]:
    return version != preferred, version < own, abs(version[1] - own[1])


def _none_fits(requires_python: str, versions: set[tuple[int, int]]) -> ServiceError:
    found = ", ".join(f"{major}.{minor}" for major, minor in sorted(versions))
    return ServiceError(
        f"No installed Python fits the project's code and requires-python ({requires_python or 'any'}); found {found}.",
        "Install one, for example with `uv python install VERSION`, or put it on PATH.",
    )


def _own() -> Path:
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def _installed() -> Iterator[tuple[Path, tuple[int, int]]]:
    yield _own(), sys.version_info[:2]
    for folder in _folders():
        for path in sorted(folder.glob("python3.*")):
            if (match := _NAME.fullmatch(path.name)) and (version := (3, int(match[1]))) >= OLDEST:
                yield path.resolve(), version


def _folders() -> Iterator[Path]:
    for folder in map(Path, os.get_exec_path()):
        # A version manager's shim picks its Python by files in the working folder.
        if folder.is_absolute() and folder.name != "shims" and not os.access(folder.parent / "pyvenv.cfg", os.F_OK):
            yield folder
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    for versions in (
        os.environ.get("UV_PYTHON_INSTALL_DIR") or f"{data}/uv/python",
        f"{os.environ.get('PYENV_ROOT') or '~/.pyenv'}/versions",
        f"{data}/mise/installs/python",
        "~/.asdf/installs/python",
    ):
        yield from sorted(Path(versions).expanduser().absolute().glob("*/bin"), reverse=True)
    yield from sorted(ready.with_name("bin") for ready in folders.cache().glob("programs/python-3.*/ready"))
