"""The name of a field becomes a key, a column or a piece of text."""

import ast
from collections.abc import Iterator

from .....project.index.names import Site, Symbol, Use
from .....sandbox.guest.graphs import closure
from .....sandbox.guest.source import decorators, last_name
from ..import_effects import has_metaclass
from ..members import outside_bases
from ..proposal import doubt
from . import keywords
from .search import NameSearch, at, may_spell

_LISTING = ("asdict", "fields", "fields_dict", "vars", "dir", "getmembers", "get_type_hints", "signature")
_LISTS = ("_asdict", "_fields", "_field_defaults", "__dict__", "__annotations__", "__dataclass_fields__", "__members__")
_STORES = ("pickle", "shelve", "dill", "joblib")
_ENUMS = ("Enum", "Flag")


def field_name_uses(search: NameSearch) -> Iterator[Site]:
    owner = search.symbol.parent
    yield from _listed(search, _holders(search, owner))
    yield from pickle_loads(search)
    yield from _handed_on(search)
    if any(use.role == "bind" for use in search.definitions):
        yield from _of_bases(search, owner)
        yield from _of_hooks(search, owner)
        if _is_record(search, owner):
            yield from keywords.keyword_passes(search, owner)
            yield from printed_instances(search, owner)


def pickle_loads(search: NameSearch) -> Iterator[Site]:
    for use, _ in search.calls("load", "loads", "open"):
        if search.referents.outside_name(use.node).partition(".")[0] in _STORES and not use.source.is_test:
            yield at(use, "stored objects hold the names of their modules, classes and fields")


def printed_instances(search: NameSearch, owner: Symbol) -> Iterator[Site]:
    """A generated `repr` shows the names of the class and of its fields."""
    if not _is_record(search, owner) or any(each.name for each in search.resolver.members([owner], "__repr__")):
        return
    holders, members = _holders(search, owner), search.uses if _is_enum(search, owner) else ()
    for use in search.index.use_at.values():
        if (shown := _shown(search, use)) and (use in members or search.may_be(shown, use.scope, holders, sure=True)):
            yield at(use, "it is turned into text, which shows the name")


def printed_class(search: NameSearch) -> Iterator[Site]:
    """The `repr` of a class or a function holds its module and its name."""
    for use in search.uses:
        if use.role in ("load", "attribute") and _shown(search, use) is use.node:
            yield at(use, "it is turned into text, which shows the name")


def _shown(search: NameSearch, use: Use) -> ast.expr | None:
    """What `use` names or calls, if that is turned into text. Tests and errors may follow the new name."""
    node = search.index.call_of(use.node) or use.node
    parent = search.index.parents.get(node)
    is_argument = last_name(parent) in ("repr", "str", "print", "format") and node in getattr(parent, "args", ())
    if not (is_argument or isinstance(parent, ast.FormattedValue)) or use.source.is_test:
        return None
    return None if isinstance(search.index.statement(node), ast.Raise) else node


def _listed(search: NameSearch, holders: set[Symbol]) -> Iterator[Site]:
    calls = [(use, call) for use, call in search.calls(*_LISTING) if search.referents.outside_name(use.node)]
    asked = [(use, argument) for use, call in calls for argument in call.args[:1]]
    for use, node in (*asked, *((use, use.node.value) for use in search.named(*_LISTS, roles=["attribute"]))):
        if search.may_be(node, use.scope, holders):
            yield at(use, f"`{use.name}` gives the names of the fields")


def _handed_on(search: NameSearch) -> Iterator[Site]:
    """As in `json.dumps(thing, default=vars)`."""
    for use in search.named("vars", "asdict"):
        if search.referents.outside_name(use.node) and not search.index.call_of(use.node):
            yield at(use, f"`{use.name}` gives the names of the fields")


def _holders(search: NameSearch, owner: Symbol) -> set[Symbol]:
    """The class, its relatives, and the classes that declare a field of one of those."""
    return closure(
        search.relatives(owner),
        lambda held: (use.scope.symbol for use in search.references(held) if _declares_field(search, use)),
    )


def _declares_field(search: NameSearch, use: Use) -> bool:
    statement = search.index.statement(use.node)
    return use.scope.kind == "class" and use.role != "bind" and isinstance(statement, ast.AnnAssign | ast.Expr)


def _of_bases(search: NameSearch, owner: Symbol) -> Iterator[Site]:
    """A base from outside can make anything of what a class body declares."""
    for base, scope in outside_bases(search.codebase, owner):
        name = search.referents.outside_name(base)
        if name.startswith("enum."):
            yield from _of_enum(search, owner)
            yield from _generated(search, name)
        elif name != "typing.NamedTuple" and not name.startswith(("builtins.", "collections.")):
            yield doubt(scope.source, base, f"`{ast.unparse(base)}` may use the names of the fields")


def _of_hooks(search: NameSearch, owner: Symbol) -> Iterator[Site]:
    for relative in search.relatives(owner):
        yield from search.decorated(relative)
        for use in search.referents.own_bindings(relative):
            if has_metaclass(use.node):
                yield at(use, "a metaclass may use the names of the fields")
    for use in search.definitions:
        kinds = search.resolver.values(use.node, use.scope)
        if any(each.name for each in search.resolver.members(kinds, "__set_name__")):
            yield at(use, "`__set_name__` is told its name")


def _of_enum(search: NameSearch, owner: Symbol) -> Iterator[Site]:
    for use in search.named("name", "_name_", roles=["attribute"]):
        member = use.node.value
        if search.may_be(member, use.scope, {owner}) or search.index.use_at.get(member) in search.uses:
            yield at(use, f"`.{use.name}` may read its name")
    for use in (*search.references(owner), *(each for each in search.named("cls") if each.owner.parent == owner)):
        parent = search.index.parents.get(use.node)
        if isinstance(parent, ast.Subscript) and parent.value is use.node and may_spell(parent.slice, search.name):
            yield at(use, "a member is looked up by its name")


def _generated(search: NameSearch, base: str) -> Iterator[Site]:
    if base == "enum.StrEnum" or search.index.uses.get("_generate_next_value_"):
        for use in search.definitions:
            if last_name(getattr(search.index.parents[use.node], "value", None)) == "auto":
                yield at(use, "its value is made from its name")


def _is_record(search: NameSearch, owner: Symbol) -> bool:
    """Whether its constructor or its `repr` is made from the names of its fields."""
    nodes = [use.node for each in search.relatives(owner) for use in search.referents.own_bindings(each)]
    marks = (each for node in nodes for each in (*decorators(node), *getattr(node, "bases", ())))
    return any(last_name(mark).endswith(("dataclass", "NamedTuple", *_ENUMS)) for mark in marks)


def _is_enum(search: NameSearch, owner: Symbol) -> bool:
    return any(last_name(base).endswith(_ENUMS) for base, _ in search.resolver.base_nodes(owner))
