"""The conditions that CrossHair can check in an imported module."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from types import ModuleType
from typing import Any

from crosshair import codeconfig, condition_parser, core
from crosshair.core import Checkable, ConditionCheckable, SyntaxErrorCheckable
from crosshair.fnutil import FunctionInfo

from ....sandbox.guest.crosshair_adapter import read_contracts_with
from .scan import Contract


def teach(contracts: Mapping[str, Sequence[Contract]], *, with_async: bool) -> None:
    """Make CrossHair read `contracts`, by file, in place of docstrings, and obey no `# crosshair:` comment.

    While code runs, async contracts are hidden: CrossHair would hold a coroutine to the contract of its result.
    """

    def doc_lines(thing: object) -> list[tuple[int, str]]:
        contract = _contract_of(thing, contracts)
        if contract is None or (contract.is_async and not with_async):
            return []
        return [(item.line, f"{item.kind}{item.changes}: {item.source}") for item in contract.conditions]

    read_contracts_with(doc_lines)


def _contract_of(thing: Any, contracts: Mapping[str, Sequence[Contract]]) -> Contract | None:
    if isinstance(thing, type):
        path = getattr(sys.modules.get(thing.__module__), "__file__", "")
        return next((found for found in contracts.get(path, ()) if found.symbol == thing.__qualname__), None)
    code = getattr(inspect.unwrap(thing), "__code__", None)
    if code is None:
        return None
    return next(
        (found for found in contracts.get(code.co_filename, ()) if found.first_line == code.co_firstlineno), None
    )


def is_switched_off(target: FunctionInfo) -> bool:
    with suppress(Exception):
        return codeconfig.collect_options(target.callable()[0]).enabled is False
    return False


def checkables(module: ModuleType) -> list[tuple[str, ConditionCheckable | SyntaxErrorCheckable]]:
    """A module's conditions, each with its function's dotted name, in an order that every fork agrees on."""
    found = []
    for prefix, checkable in _members(module, module.__name__, ""):
        inner = getattr(checkable, "checkable", checkable)
        if isinstance(inner, (ConditionCheckable, SyntaxErrorCheckable)):
            found.append((prefix + inner.ctxfn.name, inner))
    return sorted(found, key=lambda named: named[0])


def _members(owner: ModuleType | type, module: str, prefix: str) -> Iterator[tuple[str, Checkable]]:
    for name, member in list(vars(owner).items()):
        # An import or an alias is checked where it is defined.
        if not callable(member) or _origin(member) != (module, prefix + name):
            continue
        if isinstance(member, type):
            yield from ((f"{prefix}{name}.", item) for item in (*core.analyze_class(member), *_accessors(member)))
            yield from _members(member, module, f"{prefix}{name}.")
        elif isinstance(owner, ModuleType):
            yield from (("", item) for item in core.analyze_function(FunctionInfo.from_module(owner, name)))


def _origin(member: object) -> tuple[object, object]:
    # Statically: a lazy proxy, such as a web framework's `request`, raises when it is asked anything.
    wrapped = inspect.getattr_static(member, "__wrapped__", None)
    if wrapped is None and not issubclass(type(member), (type, type(_origin))):
        return None, None
    return getattr(member, "__module__", None), getattr(member, "__qualname__", None)


def _accessors(cls: type) -> Iterator[Checkable]:
    """CrossHair passes over cached properties, cached methods and properties that can be set."""
    for name, member in vars(cls).items():
        for function in _hidden_functions(member):
            for item in core.analyze_function(FunctionInfo.from_fn(function)):
                yield _as_method(item, FunctionInfo(cls, name, function))


def _hidden_functions(member: Any) -> list[Any]:
    if isinstance(member, property):
        return [part for part in (member.fget, member.fset) if part] if member.fset or member.fdel else []
    if isinstance(member, cached_property):
        return [member.func]
    return [member.__wrapped__] if hasattr(type(member), "cache_info") else []


def _as_method(item: Checkable, method: FunctionInfo) -> Checkable:
    if isinstance(item, SyntaxErrorCheckable):
        return replace(item, ctxfn=method)
    if not isinstance(item, ConditionCheckable) or not isinstance(method.context, type):
        return item
    invariants = condition_parser.Pep316Parser().get_class_invariants(method.context)
    conditions = replace(item.conditions, sig=method.callable()[1], pre=[*item.conditions.pre, *invariants])
    return replace(item, ctxfn=method, conditions=conditions)
