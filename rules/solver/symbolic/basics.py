"""What every value supports: truth, choice, equality and order."""

from collections.abc import Callable
from itertools import chain, product

import z3

from .logic import Case, Term, all_of, any_of, both, branches, either, implies, known, negate, pick
from .theory import Theory
from .values import NOTHING, Atom, Collection, Inexpressible, Many, Nothing, Option, Row, Stream, Value, as_atom

NUMBERS = ("bool", "int", "float", "Decimal")
"""In the order in which arithmetic widens them."""
FRACTIONS = ("float", "Decimal")
UNORDERED = ("set", "dict")


def truth(value: Value) -> Term:
    match value:
        case Atom():
            return _atom_truth(value)
        case Option():
            return both(value.present, truth(value.value))
        case Many():
            return any_of(guard for guard, _ in value.entries)
        case Stream():
            return value.length > 0
    return True


def _atom_truth(atom: Atom) -> Term:
    if atom.kind == "str":
        return z3.Length(atom.term) > 0
    if atom.kind in ("date", "datetime"):
        return True
    return atom.term if atom.kind == "bool" else atom.term != 0


def required(theory: Theory, value: Value) -> Value:
    """The value, for a step that raises on None."""
    if isinstance(value, Option):
        theory.raises_if(negate(value.present))
        return value.value
    return value


def optional(value: Value) -> Option:
    return value if isinstance(value, Option) else Option(True, value)


def number(atom: Atom) -> Term:
    return pick(atom.term, 1, 0) if atom.kind == "bool" else atom.term


def whole(theory: Theory, value: Value) -> Term:
    return number(as_atom(required(theory, value), "int", "bool"))


def align(theory: Theory, left: Atom, right: Atom) -> tuple[str, Term, Term]:
    """The kind that holds both, and their exact terms in its sort."""
    if left.kind == right.kind:
        return left.kind, left.term, right.term
    if left.kind not in NUMBERS or right.kind not in NUMBERS:
        raise Inexpressible
    kind = max(left.kind, right.kind, key=NUMBERS.index)
    if kind == "int":
        return kind, number(left), number(right)
    return kind, theory.real(number(left)), theory.real(number(right))


def choose(theory: Theory, condition: Term, then: Value, otherwise: Value) -> Value:
    if isinstance(then, Nothing):
        return otherwise
    if isinstance(otherwise, Nothing) or then is otherwise:
        return then
    if known(condition):
        return then if condition else otherwise
    theory.step()
    return _merge(theory, condition, then, otherwise)


def _merge(theory: Theory, condition: Term, then: Value, otherwise: Value) -> Value:
    match then, otherwise:
        case (Option(), _) | (_, Option()):
            left, right = optional(then), optional(otherwise)
            inner = choose(theory, condition, left.value, right.value)
            return Option(pick(condition, left.present, right.present), inner)
        case Atom(), Atom():
            kind, left_term, right_term = align(theory, then, otherwise)
            return Atom(kind, pick(condition, left_term, right_term))
        case Row(), Row() if then.name == otherwise.name:
            merged = {
                name: choose(theory, condition, then.fields[name], otherwise.fields[name]) for name in then.fields
            }
            return Row(then.name, merged)
        case (Many() | Stream(), Many() | Stream()) if then.kind == otherwise.kind:
            return _merge_collections(theory, condition, then, otherwise)
    raise Inexpressible


def _merge_collections(theory: Theory, condition: Term, then: Collection, otherwise: Collection) -> Value:
    if isinstance(then, Stream) or isinstance(otherwise, Stream):
        if not all(isinstance(side, Stream) or side.ordered for side in (then, otherwise)):
            raise Inexpressible
        return Stream(
            then.kind,
            pick(condition, then.length, otherwise.length),
            lambda index: choose(theory, condition, at(theory, then, index), at(theory, otherwise, index)),
        )
    size = max(len(then.entries), len(otherwise.entries))
    left, right = ([*side.entries, *[(False, NOTHING)] * size][:size] for side in (then, otherwise))
    entries = [
        (pick(condition, a[0], b[0]), choose(theory, condition, a[1], b[1])) for a, b in zip(left, right, strict=True)
    ]
    return Many(then.kind, entries, then.dense and otherwise.dense, then.ordered and otherwise.ordered)


def first_of(theory: Theory, cases: list[tuple[Term, Value]], default: Value = NOTHING) -> Value:
    """The value of the first case whose condition holds."""
    value = default
    for condition, case in reversed(cases):
        if condition is not False:
            value = choose(theory, condition, case, value)
    return value


def at(theory: Theory, collection: Collection, index: Term) -> Value:
    """The item at an index that is in range."""
    if isinstance(collection, Stream):
        return collection.at(index)
    places = zip(collection.entries, collection.positions, strict=True)
    return first_of(theory, [(both(guard, index == position), item) for (guard, item), position in places])


def some(theory: Theory, collection: Collection, holds: Callable[[Value], Term]) -> Term:
    if isinstance(collection, Stream):
        return theory.exists(collection.length, lambda index: holds(collection.at(index)))
    return any_of(both(guard, holds(item)) for guard, item in collection.entries)


def every(theory: Theory, collection: Collection, holds: Callable[[Value], Term]) -> Term:
    return negate(some(theory, collection, lambda item: negate(holds(item))))


def holds_item(theory: Theory, collection: Collection, wanted: Value) -> Term:
    return some(theory, collection, lambda item: equal(theory, item, wanted))


def subset(theory: Theory, small: Collection, large: Collection) -> Term:
    return every(theory, small, lambda item: holds_item(theory, large, item))


def equal(theory: Theory, left: Value, right: Value) -> Term:
    if left is right:
        return True
    theory.step()
    match left, right:
        case (Option(), _) | (_, Option()):
            a, b = optional(left), optional(right)
            neither = both(negate(a.present), negate(b.present))
            return either(neither, both(a.present, b.present, equal(theory, a.value, b.value)))
        case Atom(), Atom():
            return _atoms_equal(theory, left, right)
        case Row(), Row() if left.name == right.name:
            return all_of(equal(theory, left.fields[name], right.fields[name]) for name in left.fields)
        case (Many() | Stream(), Many() | Stream()):
            return _collections_equal(theory, left, right)
    return False


def _atoms_equal(theory: Theory, left: Atom, right: Atom) -> Term:
    if left.kind != right.kind and not (left.kind in NUMBERS and right.kind in NUMBERS):
        return False
    _, a, b = align(theory, left, right)
    if not known(a) and not known(b) and a.eq(b):
        return True
    return _texts_equal(theory, a, b) if left.kind == "str" else a == b


def _texts_equal(theory: Theory, left: Term, right: Term) -> Term:
    """Case by case. Z3 can spend its whole budget on one equation between nested choices of text."""
    (constants, others), (known_texts, unknown_texts) = (_cases(theory, side) for side in (left, right))
    pairs = chain(product(others, [*known_texts.values(), *unknown_texts]), product(constants.values(), unknown_texts))
    ways = [both(constants[key][0], known_texts[key][0]) for key in constants if key in known_texts]
    ways += [both(here, there, one.eq(other) or one == other) for (here, one), (there, other) in pairs]
    # A term of its own, so that the search for boundaries can flip this comparison and no other.
    return z3.Or(*map(theory.term, ways), theory.term(False))


def _cases(theory: Theory, text: Term) -> tuple[dict[int, Case], list[Case]]:
    """The constants that the text can be, by their ids, and the other terms."""

    def split() -> tuple[dict[int, Case], list[Case]]:
        found = branches(text)
        constants = {term.get_id(): (where, term) for where, term in found if z3.is_string_value(term)}
        return constants, [(where, term) for where, term in found if term.get_id() not in constants]

    return theory.once(("cases", theory.fingerprint(Atom("str", text))), split)


def _collections_equal(theory: Theory, left: Collection, right: Collection) -> Term:
    if "view" in (left.kind, right.kind):
        raise Inexpressible
    if left.kind != right.kind:
        return False
    if theory.fingerprint(left) == theory.fingerprint(right):
        return True
    if left.kind in UNORDERED:
        return both(left.length == right.length, subset(theory, left, right), subset(theory, right, left))

    def agree(index: Term) -> Term:
        return equal(theory, at(theory, left, index), at(theory, right, index))

    sizes = [len(side.entries) for side in (left, right) if isinstance(side, Many)]
    if not sizes:
        return both(left.length == right.length, theory.forall(left.length, agree))
    return both(left.length == right.length, *(implies(left.length > i, agree(i)) for i in range(min(sizes))))


def less(theory: Theory, left: Value, right: Value, *, or_equal: bool = False) -> Term:
    theory.step()
    match required(theory, left), required(theory, right):
        case (Nothing(), _) | (_, Nothing()):
            return False
        case Atom() as a, Atom() as b:
            _, low, high = align(theory, _countable(a), _countable(b))
            return low <= high if or_equal else low < high
        case (Many(kind="set") | Stream(kind="set") as a, Many(kind="set") | Stream(kind="set") as b):
            return both(subset(theory, a, b), or_equal or negate(subset(theory, b, a)))
        case Many(kind="list" | "tuple") as a, Many() as b if a.kind == b.kind:
            return _precedes(theory, a, b, or_equal)
    raise Inexpressible


def _countable(atom: Atom) -> Atom:
    return Atom("int", number(atom)) if atom.kind == "bool" else atom


def _precedes(theory: Theory, left: Many, right: Many, or_equal: bool) -> Term:
    """The first items that differ decide, and failing that the lengths."""
    cases, tied = [], True
    for index in range(min(len(left.entries), len(right.entries))):
        a, b = at(theory, left, index), at(theory, right, index)
        same = either(left.length <= index, right.length <= index, equal(theory, a, b))
        with theory.under(both(tied, negate(same))):
            cases.append(both(tied, negate(same), less(theory, a, b)))
        tied = both(tied, same)
    return either(*cases, both(tied, left.length <= right.length if or_equal else left.length < right.length))
