"""Two unrelated classes with a member of one name can stand in for each other, whatever their types seem to say."""

import ast
from collections.abc import Iterator

from .....project.index.names import ANYTHING, UNKNOWN, Site, Symbol, Use
from .....project.index.resolution import Symbols, union
from .....sandbox.guest.source import FUNCTIONS, positional
from .search import NameSearch, at

_Flow = tuple[Use, ast.expr, Symbols]
"""A value, and what the place that gets it is taken to hold."""


def mixed_classes(search: NameSearch) -> Iterator[Site]:
    ours = frozenset(search.relatives(search.symbol.parent))
    theirs = union(map(search.relatives, _other_owners(search))) - ours
    is_loose = False
    for use, value, slot in (*_arguments(search), *_stores(search)):
        given = search.resolver.values(value, use.scope)
        if _is_mixed(given, slot, ours, theirs) or (slot & ours and _is_made_up(value, given, search.name)):
            yield at(use, f"another class with a `{search.name}` is used in the place of its own")
        is_loose |= ANYTHING in slot and bool(given & (ours | theirs))
    yield from _inferred(search) if is_loose and theirs else ()


def _is_mixed(given: Symbols, slot: Symbols, ours: Symbols, theirs: Symbols) -> bool:
    return any(given & one and slot & other and not slot & one for one, other in ((ours, theirs), (theirs, ours)))


def _is_made_up(value: ast.expr, given: Symbols, name: str) -> bool:
    """As in `SimpleNamespace(name=…)`."""
    return not any(each.name for each in given) and any(each.arg == name for each in getattr(value, "keywords", ()))


def _other_owners(search: NameSearch) -> set[Symbol]:
    symbols = (each for each in search.index.bindings if each.last == search.name and search.index.bindings[each])
    return {each.parent for each in symbols if search.index.is_class(each.parent)}


def _inferred(search: NameSearch) -> Iterator[Site]:
    """jedi does not follow an object through a parameter that has no annotation."""
    for use in search.named(search.name, roles=["attribute"]):
        if UNKNOWN in search.resolver.denotes(use):
            yield at(use, "its receiver may be of another class than the one that was inferred")


def _stores(search: NameSearch) -> Iterator[_Flow]:
    for node, use in search.index.use_at.items():
        parent = search.index.parents.get(node)
        if use.role == "attribute" and isinstance(parent, ast.Assign) and node in parent.targets:
            yield use, parent.value, search.resolver.values(node, use.scope)


def _arguments(search: NameSearch) -> Iterator[_Flow]:
    resolver = search.resolver
    for use, call in search.all_calls:
        callees = resolver.values(call.func, use.scope) if call.args or call.keywords else frozenset()
        classes = set(filter(search.index.is_class, callees))
        for callee in union([callees - classes, resolver.members(classes, "__init__")]):
            for scope in search.index.scopes.get(callee, ()):
                for name, value in _passed(call, scope.node):
                    yield use, value, resolver.values(ast.Name(name, lineno=0), scope)


def _passed(call: ast.Call, function: ast.AST) -> list[tuple[str, ast.expr]]:
    if not isinstance(function, FUNCTIONS):
        return []
    names = [each.arg for each in positional(function.args) if each.arg not in ("self", "cls")]
    return [*zip(names, call.args, strict=False), *((each.arg, each.value) for each in call.keywords if each.arg)]
