"""Record which statements run, in any thread or child process, while the source files stay as they are.

Each statement is preceded by a store into a shared memory map. The changed code is planted as the file's cached
bytecode, so every process that imports the file picks it up, whatever its environment.
"""

from __future__ import annotations

import ast
import marshal
import mmap
import re
import struct
from contextlib import suppress
from importlib.util import MAGIC_NUMBER, cache_from_source
from itertools import takewhile
from pathlib import Path
from types import CodeType
from typing import Any

from ...sandbox.guest.source import is_prose
from .syntax import outermost

_OPEN = """\
if not hasattr(__import__("sys"), "_forge_reached"):
    __reached__ = __import__("posix").open({file!r}, __import__("posix").O_RDWR)
    __import__("sys")._forge_reached = __import__("mmap").mmap(__reached__, 0)
    __import__("posix").close(__reached__)
__reached__ = __import__("sys")._forge_reached
"""
"""One map for the process, since each holds a file descriptor."""


class Probes:
    def __init__(self, file: Path, places: dict[str, str]) -> None:
        """`places` says where each of the project's files to watch is."""
        self.sites: list[tuple[str, int]] = []
        """The path and line of each probe. A function's own line stands for its start, and 0 for the module's."""
        for path, place in places.items():
            # A file that is not Python fails the tests that import it, as it should.
            with suppress(SyntaxError, ValueError, RecursionError):
                self._plant(path, Path(place).absolute(), file)
        file.write_bytes(bytes(len(self.sites) + 1))
        with file.open("r+b") as opened:
            self._map = mmap.mmap(opened.fileno(), 0)

    def take(self) -> list[int]:
        """The probes passed since the last call."""
        passed = [match.start() for match in re.finditer(b"\1", self._map[:])]
        self._map[:] = bytes(len(self._map))
        return passed

    def _plant(self, path: str, source: Path, file: Path) -> None:
        tree = ast.parse(source.read_bytes(), str(source))
        for function, _ in list(outermost(tree)):
            self._watch(path, function)
        start = len(_preamble(tree.body))
        tree.body[start:start] = [*ast.parse(_OPEN.format(file=str(file))).body, self._probe(path, 0)]
        plant_bytecode(source, compile(tree, str(source), "exec", dont_inherit=True))

    def _watch(self, path: str, function: Any) -> None:
        for node in list(ast.walk(function)):
            for name, block in ast.iter_fields(node):
                if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                    setattr(node, name, [each for statement in block for each in self._probed(path, statement)])
        function.body.insert(int(is_prose(function.body[0])), self._probe(path, function.lineno))

    def _probed(self, path: str, statement: ast.stmt) -> list[ast.stmt]:
        return [statement] if is_prose(statement) else [self._probe(path, statement.lineno), statement]

    def _probe(self, path: str, line: int) -> ast.stmt:
        self.sites.append((path, line))
        return ast.increment_lineno(ast.parse(f"__reached__[{len(self.sites) - 1}] = 1"), max(line - 1, 0)).body[0]


def plant_bytecode(source: Path, code: CodeType) -> None:
    """Whatever imports `source` gets `code`, and whatever reads it gets the text as it is."""
    status, cached = source.stat(), Path(cache_from_source(str(source)))
    header = MAGIC_NUMBER + struct.pack("<3I", 0, int(status.st_mtime) & 0xFFFFFFFF, status.st_size)
    cached.parent.mkdir(exist_ok=True)
    cached.unlink(missing_ok=True)  # ext4 writes a file that is overwritten to the disk at once.
    cached.write_bytes(header + marshal.dumps(code))


def _preamble(body: list[ast.stmt]) -> list[ast.stmt]:
    """What must stay at the top of a module."""
    return list(takewhile(lambda node: is_prose(node) or getattr(node, "module", "") == "__future__", body))
