"""The things that an index is made of."""

import ast
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ...sandbox.guest import scopes
from ...sandbox.guest.source import COMPREHENSIONS, Source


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
class File(Source):
    """A file of the project. For one that is not Python, `module` is its path."""

    module: str = ""
    is_test: bool = False


@dataclass(eq=False, kw_only=True)
class Scope(scopes.Scope):
    """The line in `names` is the last of the statement that first binds the name."""

    kind: Literal["module", "class", "function", "comprehension", "doctest"]
    symbol: Symbol
    source: File

    def inner(self, node: Any) -> "Scope":
        is_loop = isinstance(node, COMPREHENSIONS)
        kind = "comprehension" if is_loop else "class" if isinstance(node, ast.ClassDef) else "function"
        name = getattr(node, "name", f"<{'for' if is_loop else 'lambda'} {node.lineno}:{node.col_offset}>")
        return Scope(node, self, kind=kind, symbol=self.symbol.child(name), source=self.source)

    def home_at(self, name: str, line: int | None) -> "Scope":
        """As `home`, for a read on `line`. A class body reads the enclosing name until it has bound its own."""
        home = self.home(name)
        return self.home(name, enclosing=True) if home.kind == "class" and line and line <= home.names[name] else home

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
    def source(self) -> File:
        return self.scope.source

    @property
    def offset(self) -> int | None:
        return self.source.find(self.node, self.name, self.which)

    @property
    def line(self) -> int:
        offset = self.offset
        return self.node.lineno if offset is None else self.source.position(offset)[0]


@dataclass(frozen=True)
class Site:
    """A place that refers, or may refer, to a symbol."""

    source: File
    line: int
    offset: int | None
    """Where the symbol's own name is written, if it is."""
    kind: str = ""
    why: str = ""
    """Why it is uncertain. Empty if it is not."""
    likely: bool = False
    use: Use | None = None
    rivals: frozenset[Symbol] = frozenset()
    """What else the same place may stand for, as when its receiver is one of two classes."""

    @staticmethod
    def at(use: Use, name: str, *, kind: str = "", why: str = "", likely: bool = False, which: int = 0) -> "Site":
        if use.role == "string":
            offset = use.source.find(use.node, name, which)
        else:
            offset = use.offset if use.name == name else None
        line = use.line if offset is None else use.source.position(offset)[0]
        return Site(use.source, line, offset, kind, why, likely and offset is not None, use)
