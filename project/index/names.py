"""The things that an index is made of."""

import ast
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Symbol(NamedTuple):
    """A module, or a name that is bound in one. A stub and its module have the same symbols."""

    module: str
    name: str = ""
    """Dotted, from the module down."""

    def __str__(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    def child(self, name: str) -> "Symbol":
        return Symbol(self.module, f"{self.name}.{name}" if self.name else name)

    @property
    def parent(self) -> "Symbol":
        return Symbol(self.module, self.name.rpartition(".")[0])

    @property
    def last(self) -> str:
        return str(self).rpartition(".")[2]


OUTSIDE = Symbol("<outside>")
"""Something that the project does not define."""
UNKNOWN = Symbol("<unknown>")
"""Not settled by scopes and imports, though inference may settle it."""
ANYTHING = Symbol("<anything>")
"""Whatever a caller passes."""


@dataclass(eq=False)
class Source:
    path: str
    text: str
    module: str = ""
    is_test: bool = False

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def span(self, node: Any) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def place(self, offset: int) -> tuple[int, int]:
        """The line from 1 and the column from 0."""
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def find(self, node: ast.AST, word: str, which: int = 0) -> int | None:
        """The offset of one of the occurrences of `word` in `node`."""
        found = list(word_pattern(word).finditer(self.text, *self.span(node)))
        return found[which].start() if -len(found) <= which < len(found) else None

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts columns in UTF-8 bytes."""
        line = min(line, len(self.lines))
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode(errors="ignore"))


def word_pattern(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")


@dataclass(eq=False)
class Scope:
    kind: Literal["module", "class", "function", "comprehension", "doctest"]
    symbol: Symbol
    source: Source
    node: ast.AST
    parent: "Scope | None" = None
    names: dict[str, int] = field(default_factory=dict)
    """Each name that is bound here, and the last line of the statement that first binds it."""
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)

    @property
    def top(self) -> "Scope":
        return self.parent.top if self.parent else self

    def home(self, name: str, *, enclosing: bool = False) -> "Scope":
        """Where Python looks `name` up from here. The module is the last resort."""
        if self.parent is None or name in self.globals:
            return self.top
        if name in self.names and not (enclosing and self.kind == "class"):
            return self
        return self.parent.home(name, enclosing=True)

    def within(self, kind: str) -> "Scope | None":
        return self if self.kind == kind else self.parent and self.parent.within(kind)


@dataclass(eq=False, slots=True)
class Use:
    """One place where a name or a string is written."""

    role: Literal["load", "bind", "attribute", "keyword", "import", "string"]
    name: str
    node: Any
    scope: Scope
    owner: Symbol
    """The outermost function that holds it, or else the variable, the class or the module."""
    which: int = 0
    """Which occurrence of the name in `node` it is."""
    origin: tuple[str, str] | None = None
    """For an import: the module, and the name taken from it if any."""

    @property
    def source(self) -> Source:
        return self.scope.source

    @property
    def offset(self) -> int | None:
        return self.source.find(self.node, self.name, self.which)

    @property
    def line(self) -> int:
        offset = self.offset
        return self.node.lineno if offset is None else self.source.place(offset)[0]


def last_name(node: ast.AST | None) -> str:
    """`patch` for `mock.patch` and for `mock.patch(...)`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func):
            return last_name(func)
    return ""


def is_special(name: str) -> bool:
    return bool(re.fullmatch(r"__\w+__", name))
