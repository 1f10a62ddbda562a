"""Steering Z3 to states that read like real ones."""

from collections.abc import Callable, Iterator
from datetime import date
from itertools import combinations

from ..model import Entity
from .encoding import Encoding
from .query import SoftConstraint, plain_values
from .symbolic.basics import equal, optional
from .symbolic.dates import DAY
from .symbolic.logic import Term, both, implies, negate
from .symbolic.regex import only
from .symbolic.tables import field_of, may_differ
from .symbolic.values import Atom, Many, Row, Value, is_a, part

_FIRST_DAY = date(2024, 1, 1).toordinal()

_Cell = tuple[Term, str, Value]
"""Where a value is there, a text that would suit it, and the value."""


def preferences(encoding: Encoding) -> list[SoftConstraint]:
    """Soft constraints for plain values, and as few rows as will do."""
    tables = _tables(encoding)
    if not tables:
        return plain_values(encoding.theory, encoding.values.values())
    few = [rows.length <= most for most in (2, 1, 0) for _, rows in tables]
    return [*few, encoding.theory.hints, *_plain(encoding, list(_cells(encoding, tables)))]


def crowd(encoding: Encoding) -> list[SoftConstraint]:
    """Soft constraints for a call that changes all it can, among rows it must leave alone, with no values alike."""
    theory, tables = encoding.theory, _tables(encoding)
    cells = list(_cells(encoding, tables))
    changed = [may_differ(theory, entity, rows, encoding.outcome[0][entity.table]) for entity, rows in tables]
    full = [rows.length == (3 if entity.references else 2) for entity, rows in tables]
    apart = [*_unlike(encoding, tables), *_numbers_apart(cells)]
    return [full, changed, theory.hints, apart, *_plain(encoding, cells)]


def _tables(encoding: Encoding) -> list[tuple[Entity, Many]]:
    tables = ((encoding.translator.module.entity(name), rows) for name, rows in encoding.state.items())
    return [(entity, rows) for entity, rows in tables if isinstance(rows, Many) and rows.entries]


def _cells(encoding: Encoding, tables: list[tuple[Entity, Many]]) -> Iterator[_Cell]:
    """The values of the state and of the call, without those that only name a row."""
    for entity, rows in tables:
        names = _own_fields(entity)
        for number, (guard, entry) in enumerate(rows.entries, 1):
            for name in names:
                yield from _within(guard, f"{name}{number}", field_of(part(entry, 1), name))
    key = encoding.translator.module.caller and "caller"
    for name, value in encoding.values.items():
        if name not in encoding.state and name != key:
            yield from _within(True, name, value)


def _own_fields(entity: Entity) -> list[str]:
    return [field.name for field in entity.record.fields if all(to.field != field.name for to in entity.references)]


def _within(there: Term, text: str, value: Value) -> Iterator[_Cell]:
    there, value = both(there, optional(value).present), optional(value).value
    if isinstance(value, Row):
        for name, field in value.fields.items():
            yield from _within(there, text if name.startswith("_") else name, field)
    elif isinstance(value, Many):
        for number, (guard, item) in enumerate(value.entries, 1):
            yield from _within(both(there, guard), f"{text}{number}", item)
    else:
        yield there, text, value


def _plain(encoding: Encoding, cells: list[_Cell]) -> list[SoftConstraint]:
    theory = encoding.theory

    def prefer(kind: str, want: Callable[[Term, str], Term]) -> list[Term]:
        atoms = ((there, text, value) for there, text, value in cells if isinstance(value, Atom) and value.kind == kind)
        return [implies(there, want(atom.term, text)) for there, text, atom in atoms]

    return [
        prefer("int", lambda term, _: term >= 1),
        prefer("str", lambda term, text: term == theory.text(text)),
        prefer("str", lambda term, _: term != theory.text("")),
        prefer("date", lambda term, _: both(term >= _FIRST_DAY, term <= _FIRST_DAY + 45)),
        prefer("datetime", lambda term, _: both(term >= _FIRST_DAY * DAY, term <= (_FIRST_DAY + 45) * DAY)),
        prefer("int", lambda term, _: term <= 20),
        prefer("str", lambda term, _: only(theory, term, [(ord("0"), ord("z"))])),
        plain_values(theory, encoding.values.values()),
    ]


def _unlike(encoding: Encoding, tables: list[tuple[Entity, Many]]) -> Iterator[Term]:
    """The first two rows have nothing in common, and the third has the first one's parents."""
    theory = encoding.theory
    for entity, rows in tables:
        first, second, third, *_ = (part(entry, 1) for _, entry in rows.entries)
        for field in entity.record.fields:
            yield negate(equal(theory, field_of(first, field.name), field_of(second, field.name)))
        for to in entity.references[-1:]:
            yield equal(theory, field_of(first, to.field), field_of(third, to.field))


def _numbers_apart(cells: list[_Cell]) -> Iterator[Term]:
    numbers = [(there, value) for there, _, value in cells if is_a(value, "int", "float", "Decimal")]
    terms = [(there, value.term) for there, value in numbers if isinstance(value, Atom)]
    yield from (implies(there, term >= 2) for there, term in terms)
    yield from (implies(both(a[0], b[0]), a[1] != b[1]) for a, b in combinations(terms, 2))
