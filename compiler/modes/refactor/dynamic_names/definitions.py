"""Python itself reads the names of functions, classes and variables."""

import ast
import re
from collections.abc import Iterator

from .....project.index.names import Site
from .....sandbox.guest.source import is_dunder, last_name
from ..members import outside_bases
from ..proposal import doubt
from ..substitution import is_echoed
from .search import NameSearch, at

_WRITERS = ("dump", "print", "writer", "DictWriter", "redirect_stdout", "redirect_stderr", "StreamHandler")
_READERS = ("load", "safe_load", "parse", "TextIOWrapper")
_PROTOCOLS = {
    **dict.fromkeys(("write", "flush"), (*_WRITERS, "copyfileobj")),
    **dict.fromkeys(("read", "readline", "readinto", "seek", "tell"), (*_READERS, "copyfileobj")),
    "close": ("closing",),
    "aclose": ("aclosing",),
    "keys": ("dict",),
    "fileno": ("select", "Popen"),
}
"""Methods that the standard library calls on whatever it is given, and the functions that are known to."""


def dunder_name(search: NameSearch) -> Iterator[Site]:
    if is_dunder(search.name):
        yield from (at(use, "Python or a library looks for a name of this form") for use in search.definitions)


def echoed_name(search: NameSearch) -> Iterator[Site]:
    return (at(use, "`{…=}` prints its name") for use in search.uses if is_echoed(search.index, use.source, use.node))


def frame_reads(search: NameSearch) -> Iterator[Site]:
    owner = search.symbol.parent
    for use, call in search.calls("locals", "vars", "dir", "eval", "exec") if owner.name else ():
        if (use.name in ("eval", "exec") or not call.args) and use.scope.home(search.name).symbol == owner:
            yield at(use, f"`{use.name}` reads the variables by name")


def mangled_name(search: NameSearch) -> Iterator[Site]:
    """`_Class__member` holds two names."""
    if search.kind == "class":
        spelling = re.compile(rf"_{search.name.lstrip('_')}__\w+")
    elif search.name.startswith("__"):
        spelling = re.compile(rf"_\w+{search.name}")
    else:
        return
    for use in (*search.named(*filter(spelling.fullmatch, search.index.uses)), *search.index.strings):
        if spelling.fullmatch(use.name):
            yield at(use, "it spells out a private name")


def name_reads(search: NameSearch) -> Iterator[Site]:
    """The text of an error may follow the new name."""
    resolver, is_class = search.resolver, search.kind == "class"
    holders = resolver.ancestors(search.symbol) if is_class else resolver.family(search.symbol)
    for use in search.named("__name__", "__qualname__", roles=["attribute"]):
        if isinstance(search.index.statement(use.node), ast.Raise):
            continue
        of_instance = last_name(use.node.value) in ("type", "__class__")
        is_abroad = is_class if of_instance else search.escapes(search.symbol)
        if search.may_be(use.node.value, use.scope, filter(lambda each: each.name, holders), sure=not is_abroad):
            yield at(use, f"`{use.name}` may read its name")


def module_reads(search: NameSearch) -> Iterator[Site]:
    holders = [each for each in search.resolver.ancestors(search.symbol) if each.name]
    for use in search.named("__module__", roles=["attribute"]) if search.kind != "variable" else ():
        if search.may_be(use.node.value, use.scope, holders):
            yield at(use, "`__module__` may read where it is defined")


def inherited_name(search: NameSearch) -> Iterator[Site]:
    """A subclass can bring in a base from outside too."""
    for base, scope in outside_bases(search.codebase, search.symbol.parent) if search.is_member else ():
        if search.name in search.codebase.inference.members(base, scope.source):
            yield doubt(scope.source, base, f"`{ast.unparse(base)}` has an attribute of this name, and may use it")


def protocol_method(search: NameSearch, method: str) -> Iterator[Site]:
    if search.kind != "method" or method not in _PROTOCOLS:
        return
    relatives = search.relatives(search.symbol.parent)
    for use, call in search.all_calls:
        is_known = last_name(call) in _PROTOCOLS[method]
        given = _handed_out(search.referents.outside_name(call.func), call, is_known=is_known)
        if any(search.may_be(each, use.scope, relatives, sure=not is_known) for each in given):
            yield at(use, f"`{last_name(call)}` may call `{method}` on what it is given")


def _handed_out(callee: str, call: ast.Call, *, is_known: bool) -> list[ast.expr]:
    if not callee or (callee.startswith("builtins.") and not is_known):
        return []
    return [*([] if callee == "builtins.print" else call.args), *(each.value for each in call.keywords)]
