"""A parameter or a field is also passed by name where `**` unpacks a mapping, and through an unknown callable."""

import ast
from collections.abc import Collection, Iterator

from .....project.index.names import Site, Symbol
from .....sandbox.guest.source import is_dunder, last_name
from ..members import outside_bases
from ..proposal import doubt
from .search import UNSETTLED, NameSearch, at

_INSPECTORS = ("signature", "getfullargspec", "getcallargs", "get_type_hints")


def of_parameter(search: NameSearch) -> Iterator[Site]:
    function = search.symbol.parent
    yield from keyword_passes(search, function)
    yield from search.decorated(function)
    for use, call in search.calls(*_INSPECTORS):
        if call.args and search.may_be(call.args[0], use.scope, [function], sure=not search.escapes(function)):
            yield at(use, f"`{use.name}` gives the names of the parameters")
    for base, scope in () if is_dunder(function.last) else outside_bases(search.codebase, function.parent):
        if function.last in search.codebase.inference.members(base, scope.source):
            yield doubt(scope.source, base, f"`{ast.unparse(base)}` may call `{function.last}` with this keyword")


def keyword_passes(search: NameSearch, callee: Symbol) -> Iterator[Site]:
    """`callee` is the function, or the class, that takes it."""
    callees = _callees(search, callee)
    yield from _unpacked(search, callees)
    if callee.last == "__call__" or any(map(search.escapes, callees)):
        yield from _loose(search)
        yield from _unpacked_from_outside(search)


def _loose(search: NameSearch) -> Iterator[Site]:
    for use in search.index.strings:
        if use.name == search.name:
            yield at(use, "a string holds its name, which may be passed as a keyword")
    for use in search.named(search.name, roles=["keyword"]):
        if search.resolver.denotes(use) & UNSETTLED and use not in search.uses:
            yield at(use, "it is not known what takes this keyword")


def _callees(search: NameSearch, callee: Symbol) -> set[Symbol]:
    """A special method is called through its class, and through those that inherit it."""
    owner = callee.parent if is_dunder(callee.last) and search.index.is_class(callee.parent) else callee
    if not search.index.is_class(owner):
        return {callee, *search.resolver.family(callee)}
    return {callee, *(each for each in search.relatives(owner) if owner in search.resolver.ancestors(each))}


def _unpacked(search: NameSearch, callees: Collection[Symbol]) -> Iterator[Site]:
    names = {each.last for each in callees}
    for use, call in search.all_calls:
        if _may_unpack(call, search.name):
            target = search.resolver.forwarded_to(call, use.scope)
            if search.may_be(target or call.func, use.scope, callees, sure=not (target or last_name(call) in names)):
                yield at(use, "`**` may pass it by name")


def _unpacked_from_outside(search: NameSearch) -> Iterator[Site]:
    """A wrapper's own `**kwargs` are written somewhere in the project. The keys of any other mapping may not be."""
    for use, call in search.all_calls:
        own = getattr(getattr(getattr(use.scope.node, "args", None), "kwarg", None), "arg", None)
        is_foreign = any(each.arg is None and last_name(each.value) != own for each in call.keywords)
        if is_foreign and _may_unpack(call, search.name) and search.may_be(call.func, use.scope, ()):
            yield at(use, "`**` may pass it by name")


def _may_unpack(call: ast.Call, key: str) -> bool:
    mappings = (each.value for each in call.keywords if each.arg is None)
    keys = (each for mapping in mappings for each in getattr(mapping, "keys", [None]))
    return any(not isinstance(each, ast.Constant) or each.value == key for each in keys)
