"""Who may call a function that is passed around as a value. Blind to order and to branches, so it errs towards more."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from ...sandbox.guest.source import (
    DISPLAYS,
    FUNCTIONS,
    argument_keys,
    decorator_names,
    decorators,
    defaults,
    last_name,
    receivers,
)
from .index import Index
from .names import ANYTHING, UNKNOWN, Symbol, Use
from .resolution import Resolver, union

_CARRIERS = (*DISPLAYS, ast.GeneratorExp, ast.Tuple, ast.Starred, ast.IfExp, ast.BoolOp, ast.BinOp, ast.Await)
_COPIERS = ("loads", "load", "copy", "deepcopy")
_INSPECTORS = {"isinstance", "issubclass", "callable", "hasattr", "repr", "str", "id", "len", "type", "print", "wraps"}


class ValueFlow:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._index = resolver, resolver.index
        self._seen: set[object] = set()
        self._waiting: list[tuple[ast.AST, Use]] = []

    def callers(self, uses: Iterable[Use]) -> Iterator[Use]:
        """The uses at which the value of one of `uses` may be called."""
        for use in uses:
            for decorator in decorators(use.node):
                self._decorate(decorator, use)
            self._waiting.append((use.node, use))
        while self._waiting:
            node, use = self._waiting.pop()
            if node not in self._seen:
                self._seen.add(node)
                if self._step(node, self._index.parents.get(node), use):
                    yield use

    def _step(self, node: ast.AST, parent: ast.AST | None, use: Use) -> bool:
        match parent:
            case ast.Call(func) if func is node:
                if isinstance(node, ast.Attribute) and node is not use.node:
                    self._waiting.append((parent, use))
                return True
            case ast.Call():
                return self._pass(parent, node, use)
            case ast.keyword() if isinstance(call := self._index.parents[parent], ast.Call):
                return self._pass(call, parent, use)
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                self._follow_result(use.scope.symbol)
            case _ if parent:
                self._keep(node, parent, use)
        return False

    def _keep(self, node: ast.AST, parent: ast.AST, use: Use) -> None:
        if isinstance(parent, FUNCTIONS):
            self._store(parameter for parameter, default in defaults(parent.args).items() if default is node)
        elif node in getattr(parent, "bases", ()):
            self._store([parent])
        elif isinstance(parent, _CARRIERS) or (
            isinstance(parent, ast.Subscript | ast.Attribute) and parent.value is node
        ):
            self._waiting.append((parent, use))
        elif node in (getattr(parent, "value", None), getattr(parent, "iter", None)):
            self._store(getattr(parent, "targets", [getattr(parent, "target", None)]))

    def _store(self, targets: Iterable[ast.AST | None]) -> None:
        for target in targets:
            if use := target and self._index.use_at.get(target):
                self._hold(self._resolver.denotes(use), use.name)
            else:
                self._store(
                    getattr(target, "elts", [target.value] if isinstance(target, ast.Subscript | ast.Starred) else [])
                )

    def _hold(self, holders: Iterable[Symbol], name: str) -> None:
        for holder in holders:
            if (holder, name) not in self._seen:
                self._seen.add((holder, name))
                self._waiting += [(use.node, use) for use in self._reads(holder, name)]

    def _reads(self, holder: Symbol, name: str) -> Iterator[Use]:
        """A base class reads what its subclass holds, so overrides count as one."""
        roles = ("attribute", "load") if holder.name else ("attribute",)
        yield from (use for use in self._resolver.uses_of(name, self._resolver.family(holder)) if use.role in roles)
        if self._index.is_class(holder.parent):
            yield from (use for use in self._resolver.uses_of(name, [UNKNOWN, ANYTHING]) if use.role == "attribute")

    def _follow_result(self, function: Symbol) -> None:
        if ("returned", function) not in self._seen:
            self._seen.add(("returned", function))
            for use in self._reads(function, function.last):
                parent = self._index.parents[use.node]
                self._waiting.append((parent if isinstance(parent, ast.Call) else use.node, use))
            self._waiting += [(use.node, use) for use, _ in fixture_uses(self._index, function)]
            if function.last.startswith("__reduce"):
                self._waiting += [(use.node, use) for use in self._copiers()]

    def _copiers(self) -> Iterator[Use]:
        """pickle and copy call what `__reduce__` returns."""
        for use in (use for name in _COPIERS for use in self._index.uses.get(name, ())):
            if use.role == "load" or last_name(getattr(use.node, "value", None)) in ("pickle", "copy"):
                yield use

    def _decorate(self, decorator: ast.expr, use: Use) -> None:
        """A decorator with arguments takes the function in a function of its own."""
        for callee in self._callees(getattr(decorator, "func", decorator), use):
            inner = [
                each
                for each in self._index.scopes
                if each.module == callee.module and each.name.startswith(f"{callee.name}.")
            ]
            for function in [callee, *inner] if isinstance(decorator, ast.Call) else [callee]:
                self._receive(function, 0)

    def _pass(self, call: ast.Call, argument: Any, use: Use) -> bool:
        """True if code outside the project gets it, and may call it on the spot."""
        if last_name(call) in _INSPECTORS:
            return False
        self._waiting.append((call, use))
        callees = self._callees(call.func, use)
        for callee in callees:
            self._receive(callee, argument_keys(call)[argument])
        if not callees and isinstance(call.func, ast.Attribute):
            self._store([call.func.value])
        return not callees

    def _callees(self, node: ast.expr, use: Use) -> list[Symbol]:
        found = self._resolver.values(node, use.scope)
        if isinstance(node, ast.Attribute) and found & {UNKNOWN, ANYTHING}:
            found |= union(self._resolver.denotes(each) for each in self._index.uses[node.attr] if each.role == "bind")
        classes = set(filter(self._index.is_class, found))
        found |= union(self._resolver.members(classes, name) for name in ("__init__", "__new__"))
        return [each for each in found - classes if each.name]

    def _receive(self, function: Symbol, key: int | str) -> None:
        for scope in self._index.scopes.get(function, ()):
            if isinstance(scope.node, FUNCTIONS):
                is_bound = any(map(scope.class_of, ("self", "cls"))) and scope.is_method
                self._store(receivers(scope.node.args, key, is_bound=is_bound))


def fixture_uses(index: Index, function: Symbol) -> Iterator[tuple[Use, bool]]:
    """Where a parameter is read that pytest may hand this fixture's value to, and whether it surely does."""
    for binding in index.bindings.get(function, ()):
        if "fixture" in decorator_names(binding.node):
            for use in index.uses[function.last]:
                if use.role == "load" and use.source.is_test and use.scope.home(use.name).kind == "function":
                    yield use, use.source is binding.source or binding.source.path.endswith("conftest.py")
