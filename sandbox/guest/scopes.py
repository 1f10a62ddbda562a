"""Python's rules for names: the scope that each node is in, what it binds, and where a name is looked up."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from .source import COMPREHENSIONS, DEFINITIONS, FUNCTIONS, bound_name, decorator_names, positional

if TYPE_CHECKING:
    from typing import Self

SCOPES = (*DEFINITIONS, ast.Lambda, *COMPREHENSIONS)
"""The nodes that open a scope within a module."""


@dataclass(eq=False)
class Scope:
    node: ast.AST
    parent: Self | None = None
    names: dict[str, int] = field(default_factory=dict)
    """Each name that is bound here, and the line that was noted with its first binding."""
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)

    def inner(self, node: Any) -> Self:
        """The scope that a node in this one opens."""
        return type(self)(node, self)

    def note(self, node: ast.AST, line: int = 0) -> None:
        """Record what a node binds or declares. Nodes must come in the order of the text."""
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            (self.globals if isinstance(node, ast.Global) else self.nonlocals).update(node.names)
        elif (name := bound_name(node)) and name != "*" and name not in self.nonlocals:
            (self.top if name in self.globals else self).names.setdefault(name, line)

    @property
    def top(self) -> Self:
        return self.parent.top if self.parent else self

    @property
    def host(self) -> Self:
        """The nearest scope that is not a comprehension's."""
        return self.parent.host if self.parent and isinstance(self.node, COMPREHENSIONS) else self

    @property
    def is_method(self) -> bool:
        """Whether its function is given an instance or a class as its first argument."""
        is_member = self.parent is not None and isinstance(self.parent.node, ast.ClassDef)
        return is_member and isinstance(self.node, FUNCTIONS) and "staticmethod" not in decorator_names(self.node)

    def home(self, name: str, *, enclosing: bool = False) -> Self:
        """Where Python looks `name` up from here, at last in the module. `enclosing` passes over a class body."""
        if self.parent is None or name in self.globals:
            return self.top
        if name in self.names and not (enclosing and isinstance(self.node, ast.ClassDef)):
            return self
        return self.parent.home(name, enclosing=True)

    def class_of(self, name: str) -> Self | None:
        """The class, if `name` is the `self` or `cls` of a method."""
        home = self.home(name)
        first = positional(home.node.args)[:1] if isinstance(home.node, FUNCTIONS) and home.is_method else []
        return home.parent if first and first[0].arg == name else None


S = TypeVar("S", bound=Scope)


def children(node: Any, scope: S) -> list[tuple[ast.AST, S]]:
    """The parts of a node that is in `scope`, each with the scope that it is in. What is in a new scope comes last.

    Parameters and their defaults are parts of their function, with no `ast.arguments` between.
    """
    parts = [each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.expr_context)]
    if isinstance(node, SCOPES):
        (outside, inside), inner = _split(node, parts), scope.inner(node)
        return [*((each, scope) for each in outside), *((each, inner) for each in inside)]
    if isinstance(node, ast.NamedExpr):  # It binds outside any comprehensions.
        return [(node.value, scope), (node.target, scope.host)]
    if isinstance(node, (ast.arg, ast.comprehension)):
        return [(each, _scope_in_header(each, scope)) for each in parts]
    return [(each, scope) for each in parts]


def _split(node: Any, parts: list[ast.AST]) -> tuple[list[ast.AST], list[ast.AST]]:
    """The parts that are evaluated around a new scope, such as decorators, bases and defaults, and those in it."""
    if isinstance(node, COMPREHENSIONS):
        return [], sorted(parts, key=lambda each: not isinstance(each, ast.comprehension))
    if not isinstance(node, ast.ClassDef):
        parts = [*ast.iter_child_nodes(node.args), *parts[1:]]
    inside = [each for each in parts if isinstance(each, (ast.arg, ast.stmt)) or each is node.body]
    own = set(inside)
    return [each for each in parts if each not in own], inside


def _scope_in_header(part: ast.AST, scope: S) -> S:
    """A parameter's annotation, and what a comprehension loops over first, are evaluated in the scope around."""
    is_own = isinstance(scope.node, COMPREHENSIONS) and part is not scope.node.generators[0].iter
    return scope if is_own else scope.parent or scope


@dataclass(eq=False)
class Parents:
    """What lies around each node, for any number of files."""

    parents: dict[ast.AST, ast.AST] = field(default_factory=dict)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes around `node`, from the inside out."""
        while node in self.parents:
            yield (node := self.parents[node])

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(each for each in (node, *self.ancestors(node)) if isinstance(each, ast.stmt))

    def call_of(self, node: ast.AST) -> ast.Call | None:
        """The call whose callee is `node`."""
        parent = self.parents.get(node)
        return parent if isinstance(parent, ast.Call) and parent.func is node else None


@dataclass(eq=False)
class ScopeTable(Parents):
    scope_at: dict[ast.AST, Scope] = field(default_factory=dict)
    """Where each node is evaluated or bound."""

    def add(self, tree: ast.Module) -> Iterator[ast.AST]:
        """Enter a module's nodes, and yield each after its parent. Names can be looked up once all are in."""
        self.scope_at[tree] = Scope(tree)
        pending: list[ast.AST] = [tree]
        while pending:
            yield (node := pending.pop())
            self.scope_at[node].note(node)
            for child, scope in reversed(children(node, self.scope_at[node])):
                self.parents[child], self.scope_at[child] = node, scope
                pending.append(child)

    def inside(self, definition: Any) -> Scope:
        """The scope of a function or a class."""
        return self.scope_at[definition.body[0]]
