"""Holds a LET in a local variable, where working it out early can change nothing."""

import ast
from collections.abc import Iterator
from copy import copy
from typing import Any

from ...names import unused
from ...types import DECIMAL, FLOAT, INT, Maybe
from ..ast_utils import COMPREHENSIONS, callee, rewrite
from ..ir.translation import Library
from ..ir.typed import declared_at, is_narrowed, type_at, typed

_SAFE_CALLS = {"abs", "all", "any", "bool", "len", "matches", "round_half_up", "set", "sorted", "sum", "sum_floats"}
_NUMBERS = (INT, FLOAT, DECIMAL)
_SAFE_METHODS = {"casefold", "count", "endswith", "items", "keys", "lower", "startswith", "strip", "upper", "values"}

Assignment = tuple[str, ast.expr]


class Variables:
    """The variables that are set at one point of a function."""

    def __init__(self, library: Library, candidates: dict[str, str], taken: set[str]) -> None:
        """`candidates` gives the functions that a variable may stand for, each with a name for it."""
        self._library, self._candidates, self._taken = library, candidates, taken
        self._held: dict[str, str] = {}

    def branch(self) -> "Variables":
        inner = copy(self)
        inner._held = dict(self._held)
        return inner

    def needed(self, node: ast.AST) -> list[Assignment]:
        """Sets the variables that can be set just before `node` is evaluated."""
        certain = {callee(part) for part in _always_evaluated(node)}
        return self._set([name for name in self.used(node) if name in certain or self._is_safe(name)])

    def hold(self, variable: str, use: ast.expr) -> list[Assignment]:
        """Sets `variable` to the LET that `use` calls. Nothing if it calls none, or another variable has it."""
        name = callee(use)
        if name in self._held or name not in self.used(use) or not (value := self._value(name)):
            return []
        assignments = [*self.needed(value), (variable, self.read(value))]
        self._held[name] = variable
        return assignments

    def shared(self, node: ast.AST, later: list[ast.AST]) -> list[Assignment]:
        """Sets the variables that `node` has in common with later steps, although it may never be evaluated."""
        wanted = {name for each in later for name in self._reached(each)}
        return self._set([name for name in self._reached(node) if name in wanted and self._is_safe(name)])

    def used(self, node: ast.AST) -> list[str]:
        names = [callee(part) for part in ast.walk(node)]
        return [name for name in dict.fromkeys(names) if name in self._candidates and self._value(name)]

    def read(self, node: Any) -> Any:
        """`node` with a variable in place of each call that one holds."""

        def variable(part: ast.AST) -> ast.expr | None:
            name = self._held.get(callee(part))
            return typed(ast.Name(name), type_at(part), narrowed=is_narrowed(part)) if name else None

        return rewrite(node, variable)

    def _reached(self, node: ast.AST) -> list[str]:
        return [each for name in self.used(node) for each in (*self._reached(self._value(name) or node), name)]

    def _value(self, name: str) -> ast.expr | None:
        return self._library.functions[name].value

    def _set(self, names: list[str]) -> list[Assignment]:
        assignments = []
        for name in names:
            if name not in self._held and (value := self._value(name)):
                assignments += self.needed(value)
                variable = unused(self._candidates[name], self._taken | set(self._held.values()))
                assignments.append((variable, self.read(value)))
                self._held[name] = variable
        return assignments

    def _is_safe(self, name: str) -> bool:
        value = self._value(name)
        return name in self._held or (value is not None and all(map(self._cannot_fail, ast.walk(value))))

    def _cannot_fail(self, node: ast.AST) -> bool:
        match node:
            case ast.BinOp(_, ast.Div() | ast.FloorDiv() | ast.Mod(), divisor):
                return any(self._library.constant(divisor))
            case ast.BinOp(_, op):
                return isinstance(op, ast.Add | ast.Sub | ast.Mult) and type_at(node) in _NUMBERS
            case ast.Call():
                return self._is_safe_call(node)
        return not isinstance(node, ast.Subscript) and not isinstance(declared_at(node), Maybe)

    def _is_safe_call(self, node: ast.Call) -> bool:
        name = callee(node)
        if isinstance(node.func, ast.Attribute):
            return node.func.attr in _SAFE_METHODS
        if name in self._candidates:
            return self._is_safe(name) and not is_narrowed(node)
        return (
            name in _SAFE_CALLS or (name in ("min", "max") and len(node.args) > 1) or bool(self._library.constant(node))
        )


def _always_evaluated(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    match node:
        case ast.BoolOp(_, [first, *_]) | ast.IfExp(first) | ast.If(first) | ast.For(_, first):
            children = [first]
        case ast.Compare(left, _, [right, *_]):
            children = [left, right]
        case _:
            children = [node.generators[0].iter] if isinstance(node, COMPREHENSIONS) else ast.iter_child_nodes(node)
    for child in children:
        yield from _always_evaluated(child)
