"""Python itself reads the names of functions, classes and variables."""

import ast
import re
from collections.abc import Iterator

from .....project.index.sites import Site
from .....sandbox.guest.source import is_dunder, last_name
from ..members import outside_bases
from ..proposal import doubt
from ..substitution import is_echoed
from .subject import Subject, at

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


def special(subject: Subject) -> Iterator[Site]:
    if is_dunder(subject.name):
        yield from (at(use, "Python or a library looks for a name of this form") for use in subject.definitions)


def echoed(subject: Subject) -> Iterator[Site]:
    return (at(use, "`{…=}` prints its name") for use in subject.uses if is_echoed(subject.index, use.source, use.node))


def read_from_frames(subject: Subject) -> Iterator[Site]:
    owner = subject.symbol.parent
    for use, call in subject.calls("locals", "vars", "dir", "eval", "exec") if owner.name else ():
        if (use.name in ("eval", "exec") or not call.args) and use.scope.home(subject.name).symbol == owner:
            yield at(use, f"`{use.name}` reads the variables by name")


def mangled(subject: Subject) -> Iterator[Site]:
    """`_Class__member` holds two names."""
    if subject.kind == "class":
        spelling = re.compile(rf"_{subject.name.lstrip('_')}__\w+")
    elif subject.name.startswith("__"):
        spelling = re.compile(rf"_\w+{subject.name}")
    else:
        return
    for use in (*subject.named(*filter(spelling.fullmatch, subject.index.uses)), *subject.index.strings):
        if spelling.fullmatch(use.name):
            yield at(use, "it spells out a private name")


def asked_for_name(subject: Subject) -> Iterator[Site]:
    """The text of an error may follow the new name."""
    resolver, is_class = subject.resolver, subject.kind == "class"
    holders = resolver.ancestors(subject.symbol) if is_class else resolver.family(subject.symbol)
    for use in subject.named("__name__", "__qualname__", roles=["attribute"]):
        if isinstance(subject.index.statement(use.node), ast.Raise):
            continue
        of_instance = last_name(use.node.value) in ("type", "__class__")
        is_abroad = is_class if of_instance else subject.escapes(subject.symbol)
        if subject.may_be(use.node.value, use.scope, filter(lambda each: each.name, holders), sure=not is_abroad):
            yield at(use, f"`{use.name}` may read its name")


def asked_for_module(subject: Subject) -> Iterator[Site]:
    holders = [each for each in subject.resolver.ancestors(subject.symbol) if each.name]
    for use in subject.named("__module__", roles=["attribute"]) if subject.kind != "variable" else ():
        if subject.may_be(use.node.value, use.scope, holders):
            yield at(use, "`__module__` may read where it is defined")


def inherited(subject: Subject) -> Iterator[Site]:
    """A subclass can bring in a base from outside too."""
    for base, scope in outside_bases(subject.survey, subject.symbol.parent) if subject.is_member else ():
        if subject.name in subject.survey.inference.members(base, scope.source):
            yield doubt(scope.source, base, f"`{ast.unparse(base)}` has an attribute of this name, and may use it")


def duck_typed(subject: Subject, method: str) -> Iterator[Site]:
    if subject.kind != "method" or method not in _PROTOCOLS:
        return
    relatives = subject.relatives(subject.symbol.parent)
    for use, call in subject.all_calls:
        is_known = last_name(call) in _PROTOCOLS[method]
        given = _handed_out(subject.meanings.outside_name(call.func), call, is_known=is_known)
        if any(subject.may_be(each, use.scope, relatives, sure=not is_known) for each in given):
            yield at(use, f"`{last_name(call)}` may call `{method}` on what it is given")


def _handed_out(callee: str, call: ast.Call, *, is_known: bool) -> list[ast.expr]:
    if not callee or (callee.startswith("builtins.") and not is_known):
        return []
    return [*([] if callee == "builtins.print" else call.args), *(each.value for each in call.keywords)]
