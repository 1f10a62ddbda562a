"""The name of a field becomes a key, a column or a piece of text."""

import ast
from collections.abc import Iterator

from .....project.index.names import Symbol, Use
from .....project.index.sites import Site
from .....sandbox.guest.source import last_name
from ..import_effects import has_metaclass
from ..members import outside_bases
from ..proposal import doubt
from . import keywords
from .subject import Subject, at, may_spell

_LISTING = ("asdict", "fields", "fields_dict", "vars", "dir", "getmembers", "get_type_hints", "signature")
_LISTS = ("_asdict", "_fields", "_field_defaults", "__dict__", "__annotations__", "__dataclass_fields__", "__members__")
_STORES = ("pickle", "shelve", "dill", "joblib")
_ENUMS = ("Enum", "Flag")


def named(subject: Subject) -> Iterator[Site]:
    owner = subject.symbol.parent
    yield from _listed(subject, _holders(subject, owner))
    yield from stored(subject)
    yield from _handed_on(subject)
    if any(use.role == "bind" for use in subject.definitions):
        yield from _of_bases(subject, owner)
        yield from _of_hooks(subject, owner)
        if _is_record(subject, owner):
            yield from keywords.passed(subject, owner)
            yield from printed(subject, owner)


def stored(subject: Subject) -> Iterator[Site]:
    for use, _ in subject.calls("load", "loads", "open"):
        if subject.meanings.outside_name(use.node).partition(".")[0] in _STORES and not use.source.is_test:
            yield at(use, "stored objects hold the names of their modules, classes and fields")


def printed(subject: Subject, owner: Symbol) -> Iterator[Site]:
    """A generated `repr` shows the names of the class and of its fields."""
    if not _is_record(subject, owner) or any(each.name for each in subject.resolver.members([owner], "__repr__")):
        return
    holders, members = _holders(subject, owner), subject.uses if _is_enum(subject, owner) else ()
    for use in subject.index.use_at.values():
        if (shown := _shown(subject, use)) and (use in members or subject.may_be(shown, use.scope, holders, sure=True)):
            yield at(use, "it is turned into text, which shows the name")


def shown_itself(subject: Subject) -> Iterator[Site]:
    """The `repr` of a class or a function holds its module and its name."""
    for use in subject.uses:
        if use.role in ("load", "attribute") and _shown(subject, use) is use.node:
            yield at(use, "it is turned into text, which shows the name")


def _shown(subject: Subject, use: Use) -> ast.expr | None:
    """What `use` names or calls, if that is turned into text. Tests and errors may follow the new name."""
    node, parent = use.node, subject.index.parents.get(use.node)
    if isinstance(parent, ast.Call) and parent.func is node:
        node, parent = parent, subject.index.parents.get(parent)
    is_argument = last_name(parent) in ("repr", "str", "print", "format") and node in getattr(parent, "args", ())
    if not (is_argument or isinstance(parent, ast.FormattedValue)) or use.source.is_test:
        return None
    return None if isinstance(subject.index.statement(node), ast.Raise) else node


def _listed(subject: Subject, holders: set[Symbol]) -> Iterator[Site]:
    calls = [(use, call) for use, call in subject.calls(*_LISTING) if subject.meanings.outside_name(use.node)]
    asked = [(use, argument) for use, call in calls for argument in call.args[:1]]
    for use, node in (*asked, *((use, use.node.value) for use in subject.named(*_LISTS, roles=["attribute"]))):
        if subject.may_be(node, use.scope, holders):
            yield at(use, f"`{use.name}` gives the names of the fields")


def _handed_on(subject: Subject) -> Iterator[Site]:
    """As in `json.dumps(thing, default=vars)`."""
    for use in subject.named("vars", "asdict"):
        is_called = getattr(subject.index.parents.get(use.node), "func", None) is use.node
        if subject.meanings.outside_name(use.node) and not is_called:
            yield at(use, f"`{use.name}` gives the names of the fields")


def _holders(subject: Subject, owner: Symbol) -> set[Symbol]:
    """The class, its relatives, and the classes that declare a field of one of those."""
    found, size = set(subject.relatives(owner)), 0
    while size != len(found):
        size, uses = len(found), [use for each in found for use in subject.references(each)]
        found |= {use.scope.symbol for use in uses if _declares_field(subject, use)}
    return found


def _declares_field(subject: Subject, use: Use) -> bool:
    statement = subject.index.statement(use.node)
    return use.scope.kind == "class" and use.role != "bind" and isinstance(statement, ast.AnnAssign | ast.Expr)


def _of_bases(subject: Subject, owner: Symbol) -> Iterator[Site]:
    """A base from outside can make anything of what a class body declares."""
    for base, scope in outside_bases(subject.survey, owner):
        name = subject.meanings.outside_name(base)
        if name.startswith("enum."):
            yield from _of_enum(subject, owner)
            yield from _generated(subject, name)
        elif name != "typing.NamedTuple" and not name.startswith(("builtins.", "collections.")):
            yield doubt(scope.source, base, f"`{ast.unparse(base)}` may use the names of the fields")


def _of_hooks(subject: Subject, owner: Symbol) -> Iterator[Site]:
    for relative in subject.relatives(owner):
        yield from subject.decorated(relative)
        for use in subject.meanings.own_bindings(relative):
            if has_metaclass(use.node):
                yield at(use, "a metaclass may use the names of the fields")
    for use in subject.definitions:
        kinds = subject.resolver.values(use.node, use.scope)
        if any(each.name for each in subject.resolver.members(kinds, "__set_name__")):
            yield at(use, "`__set_name__` is told its name")


def _of_enum(subject: Subject, owner: Symbol) -> Iterator[Site]:
    for use in subject.named("name", "_name_", roles=["attribute"]):
        if (
            subject.may_be(use.node.value, use.scope, {owner})
            or subject.index.use_at.get(use.node.value) in subject.uses
        ):
            yield at(use, f"`.{use.name}` may read its name")
    for use in (*subject.references(owner), *(each for each in subject.named("cls") if each.owner.parent == owner)):
        parent = subject.index.parents.get(use.node)
        if isinstance(parent, ast.Subscript) and parent.value is use.node and may_spell(parent.slice, subject.name):
            yield at(use, "a member is looked up by its name")


def _generated(subject: Subject, base: str) -> Iterator[Site]:
    if base == "enum.StrEnum" or subject.index.uses.get("_generate_next_value_"):
        for use in subject.definitions:
            if last_name(getattr(subject.index.parents[use.node], "value", None)) == "auto":
                yield at(use, "its value is made from its name")


def _is_record(subject: Subject, owner: Symbol) -> bool:
    """Whether its constructor or its `repr` is made from the names of its fields."""
    nodes = [use.node for each in subject.relatives(owner) for use in subject.meanings.own_bindings(each)]
    marks = (each for node in nodes for each in (*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())))
    return any(last_name(mark).endswith(("dataclass", "NamedTuple", *_ENUMS)) for mark in marks)


def _is_enum(subject: Subject, owner: Symbol) -> bool:
    return any(last_name(base).endswith(_ENUMS) for base, _ in subject.resolver.base_nodes(owner))
