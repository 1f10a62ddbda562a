"""Lists, tuples, sets and dicts, and the functions over them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

import z3

from . import numbers, text
from .basics import at, choose, equal, every, first_of, holds_item, less, required, some, subset, truth, whole
from .logic import Term, any_of, both, clamp, count, either, extent, floor_divide, implies, known, negate, pick, total
from .theory import Theory
from .values import (
    EMPTY,
    NULL,
    Atom,
    Collection,
    Inexpressible,
    Many,
    Row,
    Stream,
    Unknown,
    Value,
    as_atom,
    as_many,
    boolean,
    integer,
    is_a,
    listing,
    pair,
    part,
    string,
)

_LONGEST_RANGE = 400


def collection(theory: Theory, value: Value) -> Collection:
    value = required(theory, value)
    if not isinstance(value, Collection):
        raise Inexpressible
    return value


def mapped(source: Collection, kind: str, change: Callable[[Value], Value]) -> Collection:
    if isinstance(source, Stream):
        return Stream(kind, source.length, lambda index: change(source.at(index)))
    return Many(kind, [(guard, change(item)) for guard, item in source.entries], source.dense, source.ordered)


def members(theory: Theory, value: Value) -> Collection:
    """What a loop over the value meets, in no particular order."""
    value = required(theory, value)
    if isinstance(value, Atom):
        term = as_atom(value, "str").term
        if z3.is_string_value(term):
            return listing("list", (string(theory.text(character)) for character in text.python_text(term)))
        return text.characters(theory, term)
    source = collection(theory, value)
    return mapped(source, "view", lambda entry: part(entry, 0)) if source.kind == "dict" else source


def sequence(theory: Theory, value: Value, kind: str = "list") -> Collection:
    """What a loop over the value meets, in order."""
    source = members(theory, value)
    if isinstance(source, Many) and not source.ordered:
        source = _ascending(theory, source, lambda item: item, reverse=False)
    return replace(source, kind=kind)


def _ascending(theory: Theory, source: Many, key: Callable[[Value], Value], *, reverse: bool) -> Many:
    """A stable sort: each item goes to the place that the number of items before it gives."""
    keys = [(guard, key(item)) for guard, item in source.entries]

    def before(other: int, one: int) -> Term:
        low, high = (keys[one], keys[other]) if reverse else (keys[other], keys[one])
        with theory.under(both(low[0], high[0])):
            return both(keys[other][0], less(theory, low[1], high[1], or_equal=other < one))

    indices = range(len(keys))
    places = [count(before(other, one) for other in indices if other != one) for one in indices]
    ranked = list(zip(source.entries, places, strict=True))
    items = [first_of(theory, [(both(guard, place == i), item) for (guard, item), place in ranked]) for i in indices]
    return Many("list", [(source.length > i, item) for i, item in enumerate(items)], dense=True)


def sort(theory: Theory, value: Value, *, by: Value = NULL, reverse: Value = NULL) -> Value:
    source, backwards = members(theory, value), truth(reverse)
    if isinstance(source, Stream) or (by is not NULL and not source.ordered) or not known(backwards):
        raise Unknown(lambda ordered: ordered.length == source.length)
    return _ascending(theory, source, partial(_key, theory, by), reverse=backwards)


def _key(theory: Theory, by: Value, item: Value) -> Value:
    if by is NULL or not isinstance(item, Row):
        return item
    if isinstance(by, Many):
        return listing("tuple", (_key(theory, field, item) for field in by.items))
    return item.fields[text.constant(theory, by)]


def distinct(theory: Theory, entries: Sequence[tuple[Term, Value]]) -> Many:
    kept = []
    for index, (guard, item) in enumerate(entries):
        kept.append((both(guard, negate(holds_item(theory, Many("list", entries[:index]), item))), item))
    return Many("set", kept, ordered=len(kept) < 2)


def to_set(theory: Theory, value: Value = EMPTY) -> Value:
    source = members(theory, value)
    if source.kind == "set":
        return source
    if isinstance(source, Stream):
        raise Unknown(lambda kept: both(kept.length <= source.length, (kept.length > 0) == (source.length > 0)))
    return distinct(theory, source.entries)


def to_dict(theory: Theory, pairs: Value) -> Value:
    """A repeated key keeps its first place and takes its last value."""
    source = collection(theory, pairs)
    if source.kind == "dict":
        return source
    if isinstance(source, Stream):
        raise Unknown(lambda table: both(table.length <= source.length, (table.length > 0) == (source.length > 0)))
    entries = as_many(sequence(theory, source)).entries
    keys = distinct(theory, [(guard, part(entry, 0)) for guard, entry in entries])
    latest = Many("dict", entries[::-1])
    return Many("dict", [(guard, pair(key, stored(theory, latest, key))) for guard, key in keys.entries])


def stored(theory: Theory, table: Collection, key: Value) -> Value:
    if isinstance(table, Stream) and table.find:
        return table.find(key).value
    if isinstance(table, Stream):
        index = theory.unknown(theory.name("place", table, key), "int", *theory.bound)
        found = both(index >= 0, index < table.length, equal(theory, part(table.at(index), 0), key))
        theory.fact(implies(contains(theory, table, key), found))
        return part(table.at(index), 1)
    cases = [(both(guard, equal(theory, part(entry, 0), key)), part(entry, 1)) for guard, entry in table.entries]
    return first_of(theory, cases)


def contains(theory: Theory, container: Value, item: Value) -> Term:
    container = required(theory, container)
    if is_a(container, "str"):
        return z3.Contains(text.text_of(theory, container), text.text_of(theory, item))
    if isinstance(container, Stream) and container.kind == "dict" and container.find:
        return container.find(item).present
    return holds_item(theory, members(theory, container), item)


def length(theory: Theory, value: Value) -> Atom:
    return integer(members(theory, value).length)


def subscript(theory: Theory, container: Value, key: Value) -> Value:
    container = required(theory, container)
    if is_a(container, "dict"):
        theory.raises_if(negate(contains(theory, container, key)))
        return stored(theory, collection(theory, container), key)
    source, index = members(theory, container), whole(theory, key)
    theory.raises_if(either(index >= source.length, index < -source.length))
    return at(theory, source, pick(index < 0, index + source.length, index))


def sliced(theory: Theory, container: Value, lower: Value, upper: Value, step: Value) -> Value:
    container = required(theory, container)
    if step is not NULL:
        return _stepped(theory, container, lower is NULL and upper is NULL, whole(theory, step))
    source = members(theory, container)
    start, stop = _place(theory, lower, source.length, 0), _place(theory, upper, source.length, source.length)
    size = pick(stop > start, stop - start, 0)
    if isinstance(container, Atom):
        return string(text.substring(theory, container.term, start, size))
    if isinstance(source, Stream):
        return Stream(source.kind, size, lambda index: source.at(index + start))
    places = zip(source.entries, source.positions, strict=True)
    return Many(source.kind, [(both(guard, start <= place, place < stop), item) for (guard, item), place in places])


def _place(theory: Theory, bound: Value, size: Term, default: Term) -> Term:
    if bound is NULL:
        return default
    index = as_atom(bound, "int").term
    return clamp(pick(index < 0, index + size, index), 0, size)


def _stepped(theory: Theory, container: Value, entire: bool, step: Term) -> Value:
    theory.raises_if(step == 0)
    size = members(theory, container).length
    if not entire or not known(step) or step != -1:
        raise Unknown(lambda piece: members(theory, piece).length <= size)
    if isinstance(container, Collection):
        return replace(backwards(theory, container), kind=container.kind)
    raise Unknown(lambda piece: members(theory, piece).length == size)


def backwards(theory: Theory, value: Value) -> Collection:
    source = sequence(theory, value)
    if isinstance(source, Stream):
        return Stream("list", source.length, lambda index: source.at(source.length - 1 - index))
    return Many("list", source.entries[::-1])


def concatenate(theory: Theory, left: Collection, right: Collection) -> Collection:
    if isinstance(left, Many) and isinstance(right, Many):
        return Many(left.kind, [*left.entries, *right.entries])

    def item(index: Term) -> Value:
        return choose(theory, index < left.length, at(theory, left, index), at(theory, right, index - left.length))

    return Stream(left.kind, left.length + right.length, item)


def zipped(theory: Theory, *values: Value) -> Value:
    if not values:
        raise Inexpressible
    sources = [sequence(theory, value) for value in values]
    shortest = reduce(lambda least, each: pick(each < least, each, least), (source.length for source in sources))

    def row(index: Term) -> Value:
        return listing("tuple", (at(theory, source, index) for source in sources))

    sizes = [len(source.entries) for source in sources if isinstance(source, Many)]
    if not sizes:
        return Stream("list", shortest, row)
    return Many("list", [(shortest > index, row(index)) for index in range(min(sizes))], dense=True)


def enumerated(theory: Theory, value: Value, start: Value = NULL) -> Value:
    source, first = sequence(theory, value), 0 if start is NULL else whole(theory, start)
    if isinstance(source, Stream):
        return Stream("list", source.length, lambda index: pair(integer(index + first), source.at(index)))
    places = zip(source.entries, source.positions, strict=True)
    return Many("list", [(guard, pair(integer(place + first), item)) for (guard, item), place in places], source.dense)


def span(theory: Theory, *bounds: Value) -> Value:
    given = [whole(theory, bound) for bound in bounds]
    start, stop, step = [0, *given, 1] if len(given) == 1 else [*given, 1][:3]
    theory.raises_if(step == 0)
    steps = -floor_divide(start - stop, step)
    size = pick(steps > 0, steps, 0)
    most = extent(size)[1]
    if most > _LONGEST_RANGE:
        return Stream("list", size, lambda index: integer(start + index * step))
    return Many("list", [(size > index, integer(start + index * step)) for index in range(int(most))], dense=True)


def add_up(theory: Theory, value: Value, start: Value = NULL) -> Value:
    source, first = members(theory, value), integer(0) if start is NULL else numbers.numeric(theory, start)
    if isinstance(source, Stream):
        raise Unknown(partial(_describe_sum, theory, source, first))
    addends = []
    for guard, item in source.entries:
        with theory.under(guard):
            addends.append((guard, numbers.numeric(theory, item)))
    if any(atom.kind != "int" for atom in (first, *(atom for _, atom in addends))):
        return _fold(theory, "+", as_many(sequence(theory, source)), first)
    return integer(total([first.term, *(pick(guard, atom.term, 0) for guard, atom in addends)]))


def multiply(theory: Theory, value: Value) -> Value:
    return _fold(theory, "*", as_many(sequence(theory, members(theory, value))), integer(1))


def _fold(theory: Theory, symbol: str, source: Many, first: Atom) -> Value:
    so_far: Value = first
    for guard, item in source.entries:
        with theory.under(guard):
            more = numbers.arithmetic(theory, symbol, as_atom(so_far), numbers.numeric(theory, item))
        so_far = choose(theory, guard, more, so_far)
    return so_far


def _describe_sum(theory: Theory, source: Stream, first: Atom, result: Value) -> Term:
    zero = integer(0)
    rises = some(theory, source, lambda item: less(theory, zero, item))
    falls = some(theory, source, lambda item: less(theory, item, zero))
    return both(implies(less(theory, first, result), rises), implies(less(theory, result, first), falls))


def extreme(largest: bool, theory: Theory, *values: Value, default: Value | None = None, by: Value = NULL) -> Value:
    source = (members if by is NULL else sequence)(theory, values[0]) if len(values) == 1 else listing("list", values)
    if default is None:
        theory.raises_if(source.length == 0)

    def beats(one: Value, other: Value) -> Term:
        low, high = (other, one) if largest else (one, other)
        return less(theory, _key(theory, by, low), _key(theory, by, high))

    if isinstance(source, Stream):
        best = _best_of_stream(theory, source, beats, theory.name(f"extreme {largest}", source, by))
    else:
        best = _best(theory, source, beats)
    return best if default is None else choose(theory, source.length > 0, best, default)


def _best(theory: Theory, source: Many, beats: Callable[[Value, Value], Term]) -> Value:
    best, seen = first_of(theory, list(source.entries[:1])), any_of(guard for guard, _ in source.entries[:1])
    for guard, item in source.entries[1:]:
        with theory.under(both(guard, seen)):
            better = beats(item, best)
            theory.test(better)
        best, seen = choose(theory, both(guard, either(negate(seen), better)), item, best), either(seen, guard)
    return best


def _best_of_stream(theory: Theory, source: Stream, beats: Callable[[Value, Value], Term], name: str) -> Value:
    index = theory.unknown(name, "int", *theory.bound)
    best = source.at(index)
    with theory.under(source.length > 1):
        unbeaten = every(theory, source, lambda item: negate(beats(item, best)))
    theory.fact(implies(source.length > 0, both(index >= 0, index < source.length, unbeaten)))
    return best


def _index_of(theory: Theory, source: Collection, wanted: Value) -> Value:
    present = holds_item(theory, source, wanted)
    theory.raises_if(negate(present))
    if isinstance(source, Stream):
        raise Unknown(lambda index: implies(present, both(index.term >= 0, index.term < source.length)))
    places = zip(source.entries, source.positions, strict=True)
    cases = [(both(guard, equal(theory, item, wanted)), integer(place)) for (guard, item), place in places]
    return first_of(theory, list(cases), integer(0))


def _count_of(theory: Theory, source: Collection, wanted: Value) -> Value:
    if isinstance(source, Stream):
        raise Unknown(lambda times: both(times.term >= 0, times.term <= source.length))
    return integer(count(both(guard, equal(theory, item, wanted)) for guard, item in source.entries))


def _get(theory: Theory, table: Collection, key: Value, default: Value = NULL) -> Value:
    return choose(theory, contains(theory, table, key), stored(theory, table, key), default)


def combine(symbol: str, theory: Theory, left: Collection, right: Value) -> Value:
    """`|`, `&`, `-` or `^` of sets."""
    other = members(theory, right)
    if isinstance(left, Stream) or isinstance(other, Stream):
        raise Unknown(lambda both_sets: both_sets.length <= left.length + (other.length if symbol in "|^" else 0))

    def kept(source: Many, rival: Collection, shared: bool) -> list[tuple[Term, Value]]:
        found = [(guard, item, holds_item(theory, rival, item)) for guard, item in source.entries]
        return [(both(guard, there if shared else negate(there)), item) for guard, item, there in found]

    if symbol in "&-":
        return Many("set", kept(left, other, symbol == "&"), ordered=left.kind == "set" and left.ordered)
    own = left.entries if symbol == "|" else kept(left, other, False)
    return distinct(theory, [*own, *kept(other, left, False)])


def _disjoint(theory: Theory, left: Collection, right: Value) -> Value:
    return boolean(every(theory, left, lambda item: negate(holds_item(theory, members(theory, right), item))))


def quantify(universal: bool, theory: Theory, value: Value) -> Value:
    return boolean((every if universal else some)(theory, members(theory, value), truth))


METHODS: dict[str, Callable[..., Value]] = {
    "index": _index_of,
    "count": _count_of,
    "get": _get,
    "keys": members,
    "values": lambda _, table: mapped(table, "list", lambda entry: part(entry, 1)),
    "items": lambda _, table: replace(table, kind="view"),
    "union": partial(combine, "|"),
    "intersection": partial(combine, "&"),
    "difference": partial(combine, "-"),
    "symmetric_difference": partial(combine, "^"),
    "issubset": lambda theory, left, right: boolean(subset(theory, left, members(theory, right))),
    "issuperset": lambda theory, left, right: boolean(subset(theory, members(theory, right), left)),
    "isdisjoint": _disjoint,
}
