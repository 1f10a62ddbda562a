"""What an expression can see, and the ways to ask for the type of a part of it."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from .. import limits
from ..diagnostics import Ignored, Mistake, Mistakes, quote
from ..model import Module
from ..names import free_names
from ..type_relations import UNKNOWN, fits, join_all, ordered, parts, plain, required, too_large, walk
from ..types import (
    BOOL,
    DECIMAL,
    FLOAT,
    INT,
    NONE,
    PASSWORD,
    STR,
    TIMEDELTA,
    DictOf,
    Field,
    ListOf,
    Maybe,
    SetOf,
    TupleOf,
    Type,
)
from . import narrowing
from .literals import check_choices, components
from .narrowing import Atom, Fact


@dataclass(frozen=True)
class Need:
    """An optional value that a LET relies on. It is checked where the LET is used, and so evaluated."""

    node: ast.expr
    claim: Atom
    known: tuple[Fact, ...]


@dataclass(frozen=True, eq=False)
class Value:
    type: Type
    definition: ast.expr | None = None
    meaning: Mapping[bool, Fact] = field(default_factory=dict)
    """For a LET: what follows from its being true, and false."""
    needs: tuple[Need, ...] = ()
    serial: int = field(default_factory=count().__next__)


@dataclass(frozen=True, eq=False)
class Function:
    """A helper, an operation or a record's constructor."""

    parameters: tuple[Field, ...]
    returns: Type
    needs: tuple[Need, ...] = ()


@dataclass(frozen=True, eq=False)
class Unusable:
    """A name that exists, but not for this place."""

    message: str
    help: str


Binding = Value | Function | Unusable
_LOOKUP = ast.Name | ast.Constant | ast.Attribute | ast.Subscript | ast.Load


@dataclass
class Notes:
    """What the checker learns about each node."""

    types: dict[ast.AST, Type] = field(default_factory=dict)
    narrowed: set[ast.AST] = field(default_factory=set)
    conversions: dict[ast.AST, str] = field(default_factory=dict)
    """What plain Python must wrap the node in to give it the language's meaning."""
    builtins: set[ast.AST] = field(default_factory=set)
    """The calls to the language's own functions, as against names that shadow them."""
    truths: set[ast.AST] = field(default_factory=set)
    """The arguments of `all` and `any`, whose items need only be true or false."""


@dataclass(frozen=True)
class Scope:
    infer: Callable[[Scope, ast.expr], Type]
    module: Module
    mistakes: Mistakes
    notes: Notes
    names: ChainMap[str, Binding]
    known: tuple[Fact, ...] = ()
    needs: list[Need] | None = None
    """Set within an operation's LET, to collect what cannot be shown there."""

    def bind(self, names: dict[str, Binding]) -> Scope:
        return replace(self, names=self.names.new_child(names))

    def given(self, condition: ast.expr, holds: bool = True) -> Scope:
        return replace(self, known=(*self.known, self.fact(condition, holds)))

    def fact(self, condition: ast.expr, holds: bool) -> Fact:
        return narrowing.read(condition, holds, self)

    def knows(self, condition: ast.expr) -> bool:
        denial = self.fact(condition, False)
        return isinstance(denial, Atom) and narrowing.rules_out(self.known, denial)

    def declared(self, node: ast.expr) -> Type:
        """The type before narrowing. A mistake is recorded here, so that the rest is still checked."""
        try:
            found = self.infer(self, node)
            if too_large(found):
                raise Mistake(node, f"This value's type has more than {limits.TYPE_PARTS:,} parts, or too many levels.")
        except Mistake as mistake:
            self.mistakes.add(mistake)
            found = UNKNOWN
        self.notes.types[node] = found
        return found

    def type_of(self, node: ast.expr) -> Type:
        found = self.declared(node)
        if isinstance(found, Maybe) and narrowing.rules_out(self.known, narrowing.is_none(self.key(node))):
            return self._narrow(node, found)
        return found

    def present(self, node: ast.expr) -> Type:
        """The type of a value that must not be None."""
        found = self.type_of(node)
        if not isinstance(found, Maybe):
            return found
        self.require(Need(node, narrowing.is_none(self.key(node)), ()), node)
        return self._narrow(node, found)

    def value(self, node: ast.expr) -> Type:
        """The type of an operand: present, and a Literal as the type of its values."""
        return plain(self.present(node))

    def require(self, need: Need, at: ast.expr) -> None:
        known = self.known + need.known
        if narrowing.rules_out(known, need.claim):
            return
        if self.needs is not None and len(self.needs) < limits.PROBLEMS:
            self.needs.append(replace(need, known=known))
            return
        subject = quote(need.node)
        used = "" if at is need.node else f", and {quote(at)} needs its value"
        help = f"Put {subject[:-1]} is not None and` before it, or rule None out with ASSUME or an earlier error rule."
        self.mistakes.add(Mistake(at, f"{subject} may be None here{used}.", help))

    def item(self, node: ast.expr, *, in_order: bool = True) -> Type:
        """The type of what iterating over `node` gives."""
        found = self.value(node)
        if self.notes.conversions.pop(node, None) in ("list", "set") or is_view(node):
            found = self.notes.types[node] = ListOf(found.item) if isinstance(found, SetOf) else found
        if isinstance(found, SetOf) and in_order:
            self.notes.conversions[node] = (
                "sorted" if ordered(found.item) and "sorted" not in self.names else "in_order"
            )
        return item_type(node, found)

    def expect(self, node: ast.expr, wanted: Type) -> None:
        found = self.type_of(node) if isinstance(wanted, Maybe) or wanted == UNKNOWN else self.present(node)
        if fits(found, wanted):
            self.settle(node, wanted)
        elif required(wanted) == PASSWORD and plain(found) == STR:
            self.notes.conversions[node] = PASSWORD.name
        else:
            self.mistakes.add(
                Mistake(node, f"{quote(node)} is {found}, but {wanted} is needed.", advice(found, wanted))
            )

    def settle(self, node: ast.expr, wanted: Type, *, widen: bool = True) -> None:
        """Passes what the surroundings need down to literals: their choices, Decimal for int, the items of `[]`."""
        wanted = required(wanted)
        found = self.notes.types.get(node, UNKNOWN)
        with self.mistakes.collect():
            check_choices(self._defined(node), wanted, node)
        if UNKNOWN in walk(found) and type(found) is type(wanted):
            self.notes.types[node] = join_all((found, wanted)) or found
        if widen and wanted == DECIMAL and plain(found) == INT:
            self.notes.conversions[node] = "Decimal"
            return
        for part, part_type in components(node, wanted):
            self.settle(part, part_type, widen=widen)

    def common(self, nodes: list[ast.expr], types: list[Type], what: str) -> Type:
        """The one type of several values."""
        joined: Type = UNKNOWN
        for node, type in zip(nodes, types, strict=True):
            if not (both := join_all((joined, type))):
                raise Mistake(node, f"{what} must have one type, but are {joined} and {type}.", advice(type, joined))
            joined = both
        for node in nodes:
            self.settle(node, joined)
        return joined

    def give_up(self, node: ast.expr) -> Type:
        """For a node whose operand has no type. Its other parts go unchecked, so the file must not pass."""
        if not self.mistakes:
            raise Mistake(node, f"{quote(node)} works on the items of a collection that is always empty.", "Remove it.")
        return UNKNOWN

    def _narrow(self, node: ast.expr, found: Maybe) -> Type:
        self.notes.narrowed.add(node)
        self.notes.types[node] = found.item
        return found.item

    def _defined(self, node: ast.expr) -> ast.expr:
        binding = self.names.get(node.id) if isinstance(node, ast.Name) else None
        return binding.definition if isinstance(binding, Value) and binding.definition else node

    def key(self, node: ast.expr) -> str:
        """The text, and what its names are bound to: a comprehension's `x` is not the parameter `x`."""
        bindings = map(self.names.get, sorted(free_names(node)))
        return f"{ast.unparse(node)}{[binding.serial for binding in bindings if isinstance(binding, Value)]}"

    def meaning(self, name: str, holds: bool) -> Fact | None:
        binding = self.names.get(name)
        return binding.meaning.get(holds) if isinstance(binding, Value) else None

    def holds_no_none(self, node: ast.expr) -> bool:
        """Whether neither the value nor any of its items can be None. Only lookups and literals are looked into."""
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return all(map(self.holds_no_none, node.elts))
        if not all(isinstance(part, _LOOKUP) for part in ast.walk(node)):
            return False
        found = replace(self, mistakes=Ignored(), notes=Notes(), needs=[]).declared(node)
        return not any(part == NONE or isinstance(part, Maybe) for part in (found, *parts(found)))


def is_view(node: ast.expr) -> bool:
    """`keys()` and `items()` compare as sets, but iterate in the order of their dict."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in ("keys", "items")


def item_type(node: ast.expr, collection: Type) -> Type:
    match collection:
        case ListOf(item) | SetOf(item) | DictOf(item):
            return item
        case TupleOf(items) if joined := join_all(items):
            return joined
        case _ if collection in (STR, UNKNOWN):
            return collection
        case _:
            help = f"Did you mean {quote(f'range({ast.unparse(node)})')}?" if collection == INT else ""
            raise Mistake(node, f"{quote(node)} is {collection}, which has no items of one type.", help)


def advice(found: Type, wanted: Type) -> str:
    """The usual way from one type to the other."""
    kinds = {plain(required(found)), plain(required(wanted))}
    if any(PASSWORD in walk(kind) for kind in kinds):
        return "A Password is stored as a hash: test it with `.accepts(text)`. Compare rows by their keys."
    if kinds == {FLOAT, DECIMAL}:
        return 'Decimal and float do not mix. Write a Decimal as `Decimal("0.1")`.'
    if NONE in kinds:
        return "Only a type that ends in `| None` can be None."
    return _conversion(plain(required(found)), plain(required(wanted)))


def _conversion(found: Type, wanted: Type) -> str:
    if wanted == INT:
        return _TO_INTEGER.get(found, "")
    have, need = (each.spelt_out().partition("[")[0] for each in (found, wanted))
    return "" if have == need else _CONVERSIONS.get(need, "")


_ROUND_IT = "Say how it is rounded: `floor(...)`, `ceil(...)` or `round_half_up(...)`."
_TO_INTEGER: dict[Type, str] = {
    FLOAT: f"{_ROUND_IT} Two ints divide to an int with `//`.",
    DECIMAL: _ROUND_IT,
    STR: "Convert it with `int(...)`.",
    BOOL: "Convert it with `int(...)`.",
    TIMEDELTA: "Take its `.days`, or divide it by a unit, as in `span // timedelta(hours=1)`.",
}
_CONVERSIONS = {
    "float": "Convert it with `float(...)`.",
    "bool": "Write `True`, `False` or a comparison. In `result == (a < b)` the brackets are needed.",
    "str": "Put text in quotes, or convert it with `str(...)`.",
    "Decimal": 'Write a Decimal as `Decimal("0.1")`.',
    "date": "Write a date as `date(2030, 1, 31)`. A datetime has `.date()`.",
    "datetime": "Write a datetime as `datetime(2030, 1, 31, 12, 0)`.",
    "timedelta": "Write a duration as `timedelta(days=30)`.",
    "list": "Write a list as `[a, b]`, or convert it with `list(...)`.",
    "set": "Write a set as `{a, b}`, or convert it with `set(...)`.",
    "tuple": "Write a tuple as `(a, b)`.",
}
