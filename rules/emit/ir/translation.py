"""The rules' expressions as plain Python, with each LET turned into a private constant or function.

No name in a rules file starts with `_`, so the private names made here cannot clash with the user's.
"""

import ast
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

from ...evaluate import Evaluator, TooCostly, Undefined
from ...model import Let, Module, Operation
from ...names import unused
from ...types import Field
from ..ast_utils import COMPREHENSIONS, bound_names, free_names, map_children, parse
from .functions import Function, helper, returning
from .typed import is_narrowed, type_at, typed, typed_python, variables

Meaning = Callable[[Any], ast.expr]
"""Rewrites one use of a name: the Name, or the Call of it."""


class Library:
    """The private definitions that one generated file may need."""

    def __init__(self, module: Module, *, independent: bool = False) -> None:
        """With `independent`, a rule that calls another operation calls a copy, and not the code under test."""
        self.module, self.independent = module, independent
        self.evaluator = Evaluator(module)
        self.constants: dict[str, str] = {}
        """The statement that defines each."""
        self.functions: dict[str, Function] = {}
        self.locals: dict[str, str] = {}
        """The functions that stand for one value, each with the name of a variable that could hold it."""
        self.stems: dict[str, str] = {}
        """For a helper split off a function: that function's name, after which its own helpers are named."""
        self.values: dict[str, Any] = {}
        self._taken = {"_call", "_error_of", "_keeps", "_overflows", "_SETTINGS", "_LETTERS"}
        self._let_names = Counter(let.name for owner in (module, *module.operations) for let in owner.lets)
        self.copies = {each.name: self.claim(f"_{each.name}") for each in module.operations if independent}
        self.meanings: dict[str, Meaning] = {name: partial(_renamed, new) for name, new in self.copies.items()}
        for let in module.lets:
            self.meanings[let.name] = self.define(let, None, self.meanings)
        self.translations = {each.name: Translation(self, each) for each in module.operations}

    def python(self, operation: Operation | None, node: ast.expr) -> ast.expr:
        """The expression as Python, with its types, and with the names of its LETs still in it."""
        return typed_python(self.module, operation, node)

    def plain(self, node: ast.expr) -> ast.expr:
        """An expression that stands outside every operation."""
        return _resolve(self.python(None, node), self.meanings, self.parameters(None))

    def parameters(self, operation: Operation | None) -> tuple[Field, ...]:
        """The variables that an expression can take from outside."""
        return operation.parameters if operation else ()

    def claim(self, name: str) -> str:
        numbered = (f"{name}_{number}" for number in count(2))
        name = next(each for each in chain([name], numbered) if each not in self._taken)
        self._taken.add(name)
        return name

    def add(self, name: str, function: Function, *, local: str = "") -> None:
        self.functions[name] = function
        if local:
            self.locals[name] = local

    def define(self, let: Let, operation: Operation | None, meanings: Mapping[str, Meaning]) -> Meaning:
        outer = self.parameters(operation)
        own = {each.name: unused(each.name, [field.name for field in outer]) for each in let.parameters or ()}
        inner = {**meanings, **{old: partial(_renamed, new) for old, new in own.items()}}
        value = _resolve(self.python(operation, let.value), inner, outer)
        name = f"_{operation.name}_{let.name}" if operation and self._let_names[let.name] > 1 else f"_{let.name}"
        if let.parameters is not None:
            return self._define_function(self.claim(name), let.parameters, own, value, outer)
        for constant in self.constant(value):
            name = self.claim(name.upper())
            self.constants[name], self.values[name] = f"{name} = {ast.unparse(value)}", constant
            return partial(_renamed, name)
        function, use = helper(self.claim(name.lower()), [returning(value)], type_at(value), outer)
        self.add(function.name, function, local=let.name)
        return lambda node: typed(use, type_at(node), narrowed=is_narrowed(node))

    def _define_function(
        self, name: str, parameters: tuple[Field, ...], own: dict[str, str], value: ast.expr, outer: tuple[Field, ...]
    ) -> Meaning:
        """The function takes the operation's parameters that it uses before its own."""
        function, use = helper(name, [returning(value)], type_at(value), outer)
        captured = [each for each in function.parameters if each.name not in own.values()]
        renamed = [replace(each, name=own[each.name]) for each in parameters]
        self.add(name, replace(function, parameters=(*captured, *renamed)))

        def meaning(node: ast.Call) -> ast.expr:
            result = _renamed(name, node)
            result.args = [*use.args[: len(captured)], *node.args]
            result.keywords = [ast.keyword(own[str(each.arg)], each.value) for each in node.keywords]
            return result

        return meaning

    def constant(self, node: ast.expr) -> tuple[Any, ...]:
        """The expression's value, if it has just one; else nothing."""
        if isinstance(node, ast.Constant):
            return (node.value,)
        if not variables(node) and not self.functions.keys() & free_names(node):
            with suppress(Undefined, TooCostly):
                return (self.evaluator.value(None, parse(ast.unparse(node)), self.values),)
        return ()


class Translation:
    """The expressions of one operation."""

    def __init__(self, library: Library, operation: Operation) -> None:
        self.library = library
        self.operation = operation
        self.constant = library.constant
        hidden = {parameter.name for parameter in operation.parameters}
        self._meanings = {name: meaning for name, meaning in library.meanings.items() if name not in hidden}
        self._plain: dict[ast.expr, ast.expr] = {}
        for let in operation.lets:
            self._meanings[let.name] = library.define(let, operation, self._meanings)

    def plain(self, node: ast.expr | None) -> ast.expr:
        assert node, "the rule has no such part"
        if node not in self._plain:
            self._plain[node] = self.resolved(self.library.python(self.operation, node))
        return self._plain[node]

    def resolved(self, python: ast.expr) -> Any:
        return _resolve(python, self._meanings, self.library.parameters(self.operation))


def _renamed(name: str, node: Any) -> Any:
    result = copy(node)
    if isinstance(node, ast.Call):
        result.func = ast.Name(name)
    else:
        result.id = name
    return result


def _resolve(node: Any, meanings: Mapping[str, Meaning], parameters: tuple[Field, ...]) -> Any:
    if isinstance(node, ast.Name):
        return meanings[node.id](node) if node.id in meanings else node
    inner = {**meanings, **_loop_variables(node, parameters)} if bound_names(node) else meanings
    function = node.func if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None
    result = map_children(node, lambda child: child if child is function else _resolve(child, inner, parameters))
    if isinstance(node, COMPREHENSIONS):
        result.generators[0].iter = _resolve(node.generators[0].iter, meanings, parameters)
    return meanings[function.id](result) if function and function.id in meanings else result


def _loop_variables(node: ast.AST, parameters: tuple[Field, ...]) -> dict[str, Meaning]:
    """Renames one that hides a parameter, because a LET inside the loop may need that parameter."""
    outer = {parameter.name for parameter in parameters}
    taken = outer | {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    return {old: partial(_renamed, unused(old, taken) if old in outer else old) for old in bound_names(node)}
