"""The tables of a service, and changes to them.

A table of a few rows is a dict like any other. A table of any size is a function from keys to rows, with an unknown
enumeration of its keys. The formulas allow the rows to stand in key order, and for text keys in any other.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import z3

from ...model import Entity
from ...type_relations import plain
from ...types import ListOf, TupleOf, Type
from .basics import choose, equal, less, optional
from .containers import contains, stored
from .logic import Term, all_of, both, count, implies, magnitude, negate
from .theory import Theory
from .unknowns import Unknowns
from .values import (
    NOTHING,
    NULL,
    Atom,
    Collection,
    Inexpressible,
    Many,
    Option,
    Row,
    Stream,
    Value,
    listing,
    pair,
    part,
)

Find = Callable[[Value], Option]
Doomed = Callable[[Value, Value], Term]
"""From a key and its row."""


def field_of(row: Value, name: str) -> Value:
    return row.fields[name] if isinstance(row, Row) else NOTHING


def _pieces(key: Value) -> list[Value]:
    return key.items if isinstance(key, Many) else [key]


def _terms(key: Value) -> list[Term]:
    return [piece.term for piece in _pieces(key) if isinstance(piece, Atom)]


def _kinds(key: Value) -> list[str]:
    return [piece.kind if isinstance(piece, Atom) else "" for piece in _pieces(key)]


def _joined(pieces: list[Value]) -> Value:
    return listing("tuple", pieces) if pieces[1:] else pieces[0]


def _ascends(theory: Theory, one: Value, other: Value) -> Term | None:
    """None for text, whose order costs Z3 far more than it is worth."""
    return None if "str" in _kinds(one) else theory.quietly(lambda: less(theory, one, other))


def unknown_table(unknowns: Unknowns, entity: Entity) -> Collection:
    theory = unknowns.theory

    def find(key: Value) -> Option:
        row = unknowns.make(entity.record, f"{entity.table}[]", *_terms(key))
        fields = {each.name: field_of(row, each.name) for each in entity.record.fields}
        present = both(length > 0, theory.symbol(f"{entity.table}?", "bool", *_terms(key)))
        return Option(present, Row(entity.record.name, fields | dict(zip(entity.key, _pieces(key), strict=True))))

    rows = unknowns.make(ListOf(entity.record), entity.table)
    if isinstance(rows, Many):
        return _few(theory, entity, rows)
    length = magnitude(theory.symbol(f"{entity.table}#", "int"))
    return _any_size(theory, entity.type.key, length, find)


def _few(theory: Theory, entity: Entity, rows: Many) -> Many:
    keys = [(guard, _joined([field_of(row, name) for name in entity.key])) for guard, row in rows.entries]
    for (_, one), (guard, other) in combinations(keys, 2):
        ascends = _ascends(theory, one, other)
        theory.fact(implies(guard, negate(equal(theory, one, other)) if ascends is None else ascends))
    entries = [(guard, pair(key, row)) for (guard, key), (_, row) in zip(keys, rows.entries, strict=True)]
    return Many("dict", entries, dense=True)


def _any_size(theory: Theory, key_type: Type, length: Term, find: Find) -> Stream:
    name, unknowns = theory.new_name(), Unknowns(theory, None)
    any_key = unknowns.make(key_type, f"{name}!any")
    variables = list(unknowns.symbols)

    def key_at(index: Term) -> Value:
        return unknowns.make(key_type, f"{name}!key", index)

    def place(key: Value) -> Term:
        return theory.symbol(f"{name}!place", "int", *_terms(key))

    def enumerate_keys() -> None:
        where = place(any_key)
        listed = both(where >= 0, where < length, equal(theory, key_at(where), any_key))
        theory.fact(z3.ForAll(variables, theory.term(implies(find(any_key).present, listed))))
        theory.fact(theory.forall(length, lambda i: both(find(key_at(i)).present, place(key_at(i)) == i)))

    def at(index: Term) -> Value:
        theory.once(name, enumerate_keys)  # Quantifiers slow every later question, and most tables are only looked up.
        return pair(key_at(index), find(key_at(index)).value)

    return Stream("dict", length, at, lambda key: _find_as(any_key, key, find))


def _any_key(entity: Entity) -> Type:
    """A DO line can store a key that its Literal type does not list. An invariant is there to catch that."""
    pieces = tuple(plain(entity.field_type(name)) for name in entity.key)
    return TupleOf(pieces) if pieces[1:] else pieces[0]


def _find_as(model: Value, key: Value, find: Find) -> Option:
    """For a key as the rules wrote it, in which there may be None."""
    whole = optional(key)
    pieces = [optional(piece) for piece in _pieces(whole.value)]
    if any(piece.value is NOTHING for piece in pieces):
        return NULL
    bare = _joined([piece.value for piece in pieces])
    if _kinds(bare) != _kinds(model):
        raise Inexpressible
    found = find(bare)
    return Option(all_of(each.present for each in (whole, *pieces, found)), found.value)


def lookup(theory: Theory, table: Collection, key: Value) -> Option:
    if isinstance(table, Stream) and table.find:
        return table.find(key)
    return Option(contains(theory, table, key), stored(theory, table, key))


def update(theory: Theory, table: Collection, guard: Term, key: Value, change: Callable[[Value], Value]) -> Collection:
    """Where the guard holds, the row with this key, if there is one, is changed."""

    def changed(own: Value, row: Value) -> Value:
        return choose(theory, both(guard, equal(theory, own, key)), change(row), row)

    def entry(old: Value) -> Value:
        return pair(part(old, 0), changed(part(old, 0), part(old, 1)))

    def find(wanted: Value) -> Option:
        found = lookup(theory, table, wanted)
        return Option(found.present, changed(wanted, found.value))

    if isinstance(table, Many):
        return Many("dict", [(there, entry(old)) for there, old in table.entries], table.dense)
    return replace(table, at=lambda index: entry(table.at(index)), find=find)


def put(theory: Theory, entity: Entity, table: Collection, guard: Term, key: Value, row: Value) -> Collection:
    new = both(guard, negate(lookup(theory, table, key).present))
    updated = update(theory, table, guard, key, lambda _: row)

    def find(wanted: Value) -> Option:
        found = lookup(theory, updated, wanted)
        return Option(implies(negate(found.present), both(guard, equal(theory, wanted, key))), found.value)

    if isinstance(updated, Many):
        return _insert(theory, updated, new, pair(key, row))
    return _any_size(theory, _any_key(entity), table.length + count([new]), find)


def _insert(theory: Theory, table: Many, guard: Term, entry: Value) -> Many:
    place = theory.unknown(theory.new_name(), "int")
    theory.fact(place >= 0, place <= len(table.entries))
    for index, (there, old) in enumerate(table.entries):
        if (ascends := _ascends(theory, part(old, 0), part(entry, 0))) is not None:
            theory.fact(implies(both(guard, there), (place > index) == theory.term(ascends)))
    slots = [Option(there, old) for there, old in table.entries]
    entries = []
    for index, (unmoved, moved) in enumerate(zip([*slots, NOTHING], [NOTHING, *slots], strict=True)):
        old = choose(theory, place > index, unmoved, moved)
        slot = optional(choose(theory, place == index, Option(guard, entry), old))
        entries.append((slot.present, slot.value))
    return Many("dict", entries)


def remove(theory: Theory, entity: Entity, table: Collection, doomed: Doomed, number: Term = None) -> Collection:
    """`number` is how many rows go, where that is known."""

    def find(key: Value) -> Option:
        found = lookup(theory, table, key)
        return Option(both(found.present, negate(doomed(key, found.value))), found.value)

    if isinstance(table, Many):
        return Many("dict", [(both(g, negate(doomed(part(e, 0), part(e, 1)))), e) for g, e in table.entries])
    if number is None:
        number = magnitude(theory.unknown(theory.new_name(), "int"))
        theory.fact(table.length >= number)
    return _any_size(theory, _any_key(entity), table.length - number, find)


def may_differ(theory: Theory, entity: Entity, one: Collection, other: Collection) -> Term:
    """Can be made true exactly where the tables differ. Its negation means nothing."""
    if one is other:
        return False
    key = Unknowns(theory, None).make(_any_key(entity), theory.new_name())
    return negate(equal(theory, lookup(theory, one, key), lookup(theory, other, key)))
