"""Telling an old fault from a new one.

A fault is known by the statement that it is in, so moving, reformatting or commenting the code changes nothing.
Each old fault excuses one finding, so a second copy is new.
"""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...core.findings import Finding
from ...core.hashing import digest
from ...project.model import Project
from ...sandbox.guest.source import BLOCKS, DEFINITIONS, PARSE_ERRORS, definitions, line_range, parse


@dataclass(frozen=True, order=True)
class Fingerprint:
    """Holds digests and never source text, so that it can be stored."""

    path: str
    symbol: str
    code: str
    exact: str
    shape: str
    """The same for two statements that differ only in names which their files choose."""


class _File:
    def __init__(self, project: Project, path: str) -> None:
        place = project.root / path
        self._data = place.read_bytes() if path in project.files else b""

    @cached_property
    def _tree(self) -> ast.Module:
        try:
            return parse(self._data)
        except PARSE_ERRORS:
            return ast.Module([], [])

    @cached_property
    def _own_names(self) -> set[str]:
        return {name for node in ast.walk(self._tree) if (name := _bound(node))}

    @cached_property
    def symbols(self) -> set[str]:
        return {name for name, _ in definitions(self._tree)}

    def _around(self, line: int) -> list[ast.stmt]:
        """The statements that hold `line`, outermost first."""
        found: list[ast.stmt] = []
        while inner := [each for each in _statements(found[-1] if found else self._tree) if line in line_range(each)]:
            found.append(inner[0])
        return found

    def symbol(self, line: int) -> str:
        return ".".join(node.name for node in self._around(line) if isinstance(node, DEFINITIONS))

    def texts(self, line: int) -> tuple[str, str]:
        """The statement at `line` without its blocks, as it is and with the file's own names blanked."""
        try:
            statement = _without_blocks(self._around(line)[-1])
            return ast.unparse(statement), ast.unparse(self._blanked(statement))
        except (IndexError, RecursionError):
            text = " ".join(b"".join(self._data.splitlines()[line - 1 : line]).decode(errors="replace").split())
            return text, text

    def _blanked(self, statement: ast.stmt) -> ast.stmt:
        statement = copy.deepcopy(statement)
        for node in ast.walk(statement):
            field = {ast.Name: "id", ast.arg: "arg"}.get(type(node), "name")
            if isinstance(node, (ast.Name, ast.arg, *DEFINITIONS)) and getattr(node, field) in self._own_names:
                setattr(node, field, "_")
        return statement


def _bound(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
    return node.name if isinstance(node, DEFINITIONS) else ""


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, (ast.ExceptHandler, ast.match_case)):
            yield from _statements(child)


def _without_blocks(statement: ast.stmt) -> ast.stmt:
    header = copy.copy(statement)
    for block in BLOCKS:
        if hasattr(header, block):
            setattr(header, block, [])
    return header


class Fingerprinter:
    """Fingerprints for the findings in one project. They do not tell the `renamed` words from each other."""

    def __init__(self, project: Project, renamed: Collection[str] = ()) -> None:
        self._project, self._renamed = project, renamed
        self._files: dict[str, _File] = {}

    def _file(self, path: str) -> _File:
        if path not in self._files:
            self._files[path] = _File(self._project, path)
        return self._files[path]

    def _digest(self, *texts: str) -> str:
        blanked = [re.sub(r"\w+", lambda word: "_" if word[0] in self._renamed else word[0], text) for text in texts]
        return digest(blanked)[:16]

    def with_symbol(self, finding: Finding) -> Finding:
        if finding.symbol or not finding.line:
            return finding
        return replace(finding, symbol=self._file(finding.path).symbol(finding.line))

    def fingerprint(self, finding: Finding) -> Fingerprint:
        if finding.identity or not finding.line:
            exact = shape = self._digest(finding.identity or finding.message)
        else:
            text, blanked = self._file(finding.path).texts(finding.line)
            exact, shape = self._digest(text, finding.message), self._digest(blanked)
        return Fingerprint(finding.path, self.with_symbol(finding).symbol, finding.code, exact, shape)

    def match(self, findings: Sequence[Finding], old: Sequence[Fingerprint]) -> dict[int, int]:
        """For each of `findings` that is among `old`, its position and that of the old fault. Closest first."""
        new = [self.fingerprint(finding) for finding in findings]
        pairs: dict[int, int] = {}
        everything = range(len(old))
        for key in _KEYS:
            _pair(new, old, everything, key, pairs)
        # Only a function that is gone can have been renamed. Otherwise one fault was fixed and another made.
        gone = [at for at in everything if old[at].symbol not in self._file(old[at].path).symbols]
        _pair(new, old, gone, lambda mark: mark.shape, pairs)
        return pairs


_Key = Callable[[Fingerprint], Hashable]
_KEYS: tuple[_Key, ...] = (
    lambda mark: (mark.exact, mark.path, mark.symbol),
    lambda mark: (mark.shape, mark.path, mark.symbol),
    lambda mark: (mark.exact, mark.symbol),
    lambda mark: (mark.exact, mark.path),
    lambda mark: mark.exact,
)


def _pair(
    new: Sequence[Fingerprint], old: Sequence[Fingerprint], among: Sequence[int], key: _Key, pairs: dict[int, int]
) -> None:
    free = defaultdict(list)
    for at in sorted(set(among) - set(pairs.values()), reverse=True):
        free[old[at].code, key(old[at])].append(at)
    for at, mark in enumerate(new):
        if at not in pairs and (candidates := free[mark.code, key(mark)]):
            pairs[at] = candidates.pop()
