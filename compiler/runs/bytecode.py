"""Hold cached bytecode to its source. Python loads it in the source's place, and compares at most a date and a size."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...core.errors import ForgeError
from ...core.findings import Finding
from .tree import CACHED

_Maker = tuple[str, str]
"""The tag of a Python, such as `cpython-312`, and the version of pytest if that wrote the file."""
_Job = tuple[str, str, int]
"""A cached file, its source and its level of optimisation."""


def unapproved_bytecode(root: Path, folder: Path, paths: Iterable[str]) -> Iterator[Finding]:
    """`paths` are the files in `folder`, which is `root` or lies within it."""
    root, folder = root.absolute(), folder.absolute()
    jobs: dict[_Maker, list[_Job]] = defaultdict(list)
    for source in (folder / path for path in paths if path.endswith(".py")):
        for cached, name in _in_use(source):
            jobs[name["python"], name["pytest"] or ""].append((str(cached), str(source), int(name["level"] or 0)))
    for maker, some in jobs.items():
        left, is_judged = _unmatched(maker, some)
        cause = "is not what its source compiles to" if is_judged else f"cannot be checked without {_named(maker)}"
        for cached, *_ in left:
            path = Path(cached).relative_to(root).as_posix()
            yield Finding(
                code="bytecode-unapproved",
                message=f"{path} would be loaded, and {cause}",
                help="Delete the `__pycache__` folders. Python makes them again.",
                path=path,
            )


def _in_use(source: Path) -> Iterator[tuple[Path, re.Match[str]]]:
    folder = source.parent / "__pycache__"
    for cached in sorted(folder.iterdir()) if folder.is_dir() and source.is_file() else ():
        name = CACHED.fullmatch(cached.name)
        if name and name["stem"] == source.stem and cached.is_file() and not _is_stale(cached, source):
            yield cached, name


def _is_stale(cached: Path, source: Path) -> bool:
    """By the header, as PEP 552 has it: a magic number, flags, and with no flags the source's date and size."""
    with cached.open("rb") as file:
        header = file.read(16)
    status = source.stat()
    stamp = b"".join((int(each) & 0xFFFFFFFF).to_bytes(4, "little") for each in (status.st_mtime, status.st_size))
    return len(header) < 16 or (header[4:8] == bytes(4) and header[8:] != stamp)


def _named(maker: _Maker) -> str:
    return f"{maker[0]} and pytest {maker[1]}" if maker[1] else maker[0]


def _unmatched(maker: _Maker, jobs: list[_Job]) -> tuple[list[_Job], bool]:
    """Those that no installed Python of that version would have written, and whether there was one to ask."""
    from ...sandbox import installer

    is_judged = False
    with suppress(ForgeError, ValueError):
        for python in _pythons(*maker):
            argv = [python, "-I", "-B", Path(__file__).with_name("recompile.py"), json.dumps([bool(maker[1]), jobs])]
            same = json.loads(installer.run(argv).stdout)
            jobs, is_judged = [job for job, is_same in zip(jobs, same, strict=True) if not is_same], True
            if not jobs:
                break
    return jobs, is_judged


def _pythons(tag: str, pytest: str) -> Iterator[Path]:
    """Two releases of one version may compile differently. It ends with a ForgeError."""
    from ...sandbox.environments import build_environment
    from ...sandbox.interpreters import describe, find_python
    from ..dependencies import REQUIREMENTS

    minor, pin = re.fullmatch(r"cpython-3(\d+)", tag), f"pytest=={pytest}"
    if not minor or not re.fullmatch(r"[\d.]*", pytest):
        return
    wanted = f"==3.{minor[1]}.*"
    while python := find_python(wanted):
        yield build_environment(python, REQUIREMENTS if pin in REQUIREMENTS else [pin]).python if pytest else python
        wanted += f",!={'.'.join(map(str, describe(python).release))}"
