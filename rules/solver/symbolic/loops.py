"""Comprehensions, and `any` and `all` over them."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ...evaluate import TooCostly, Undefined
from ...names import Comprehension, free_names
from . import containers, text
from .basics import at, choose, required
from .logic import Term, both, either, negate
from .regex import ASCII
from .scope import Scope, Translates
from .values import NOTHING, Collection, Inexpressible, Many, Stream, Unknown, Value, as_atom, is_a, listing, pair


def _assign(translator: Translates, target: ast.expr, item: Value, scope: Scope) -> Scope:
    if isinstance(target, ast.Name):
        return scope.binding({target.id: item})
    if not isinstance(target, ast.Tuple | ast.List):
        raise Inexpressible
    pieces = containers.sequence(translator.theory, item)
    translator.theory.raises_if(pieces.length != len(target.elts))
    for index, inner in enumerate(target.elts):
        scope = _assign(translator, inner, at(translator.theory, pieces, index), scope)
    return scope


def _enter(translator: Translates, loop: ast.comprehension, item: Value, scope: Scope) -> tuple[Scope, Term]:
    """The scope of one turn of the loop, and whether its filters let the item through."""
    inner, passes = _assign(translator, loop.target, item, scope), True
    for condition in loop.ifs:
        with translator.theory.under(passes):
            passes = both(passes, translator.holds(condition, inner))
    return inner, passes


def quantify(translator: Translates, node: ast.GeneratorExp, scope: Scope, *, universal: bool) -> Term:
    def decides(inner: Scope) -> Term:
        holds = translator.holds(node.elt, inner)
        return negate(holds) if universal else holds

    def search(arrange: Callable[..., Collection]) -> Term:
        return some_turn(translator, node.generators, scope, decides, arrange)

    found = _some_character(translator, node, scope, universal)
    if found is None:
        # Putting a set in order is costly, and matters only for which item raises first.
        found, fault = translator.theory.attempt(lambda: search(containers.members))
        if fault is not False:
            found = search(containers.sequence)
    return negate(found) if universal else found


def some_turn(
    translator: Translates, loops: Sequence[ast.comprehension], scope: Scope, decides: Any, arrange: Any
) -> Term:
    if not loops:
        return decides(scope)
    theory = translator.theory

    def turn(item: Value) -> Term:
        inner, passes = _enter(translator, loops[0], item, scope)
        with theory.under(passes):
            return both(passes, some_turn(translator, loops[1:], inner, decides, arrange))

    source = arrange(theory, translator.value(loops[0].iter, scope))
    if isinstance(source, Stream):
        return theory.exists(source.length, lambda index: turn(source.at(index)))
    found = False
    for guard, item in source.entries:
        with theory.under(both(guard, negate(found))):
            found = either(found, both(guard, turn(item)))
    return found


def first(translator: Translates, node: ast.GeneratorExp, defaults: Sequence[ast.expr], scope: Scope) -> Value:
    """`next`, which takes no turn after the first that passes."""
    theory, (loop, *others) = translator.theory, node.generators
    source = containers.sequence(theory, translator.value(loop.iter, scope))
    if others or not isinstance(source, Many):
        raise Inexpressible
    value = translator.value(defaults[0], scope) if defaults else NOTHING
    found, hits = False, []
    for guard, item in source.entries:
        with theory.under(both(guard, negate(found))):
            inner, passes = _enter(translator, loop, item, scope)
            with theory.under(passes):
                hits.append((both(guard, passes), translator.value(node.elt, inner)))
        found = either(found, hits[-1][0])
    if not defaults:
        theory.raises_if(negate(found))
    for is_hit, element in reversed(hits):
        value = choose(theory, is_hit, element, value)
    return value


def _some_character(translator: Translates, node: ast.GeneratorExp, scope: Scope, universal: bool) -> Term | None:
    """`any(c.isdigit() for c in text)` as a regular expression, found by trying the test on each character."""
    loop, *others = node.generators
    used = frozenset().union(*map(free_names, (node.elt, *loop.ifs)))
    if others or not isinstance(loop.target, ast.Name) or (used - {loop.target.id}) & scope.varying:
        return None
    source = required(translator.theory, translator.value(loop.iter, scope))
    if not is_a(source, "str"):
        return None
    test = ast.UnaryOp(ast.Not(), node.elt) if universal else node.elt
    over_ascii = ast.comprehension(loop.target, ast.Constant(ASCII), [*loop.ifs, test], 0)
    probe = ast.fix_missing_locations(ast.ListComp(ast.Name(loop.target.id, ast.Load()), [over_ascii]))
    with suppress(Undefined, TooCostly):
        wanted = "".join(translator.evaluator.value(scope.operation, probe, scope.concrete))
        return _has_character(translator, node, scope, source, wanted, probe)
    return None


def _has_character(
    translator: Translates, node: ast.GeneratorExp, scope: Scope, source: Value, wanted: str, probe: ast.expr
) -> Term:
    theory, term = translator.theory, as_atom(source).term
    # The test did not raise on ASCII. Whether it can at all shows on an arbitrary character.
    characters = text.characters(theory, term)

    def turn(index: Term) -> Term:
        inner, passes = _enter(translator, node.generators[0], characters.at(index), scope)
        with theory.under(passes):
            return translator.holds(node.elt, inner)

    with theory.under(negate(text.is_ascii(theory, term))):
        theory.exists(characters.length, turn)
    return text.has_character(theory, term, theory.name(f"{id(scope.operation)} {ast.dump(probe)}"), wanted)


def comprehension(translator: Translates, node: Comprehension, scope: Scope) -> Value:
    def element(inner: Scope) -> Value:
        if isinstance(node, ast.DictComp):
            return pair(translator.value(node.key, inner), translator.value(node.value, inner))
        return translator.value(node.elt, inner)

    arrange = containers.members if isinstance(node, ast.SetComp) else containers.sequence
    turns, complete = _collect(translator, node.generators, scope, element, arrange)
    if not complete:
        one_each = len(node.generators) == 1
        kind = ast.ListComp if isinstance(node, ast.GeneratorExp) else type(node)
        return translator.apply(node, scope, f"{kind.__name__} {one_each}", _FILTERED[one_each], turns)
    finish = {ast.SetComp: containers.to_set, ast.DictComp: containers.to_dict}.get(type(node))
    return translator.apply(node, scope, type(node).__name__, finish, turns) if finish else turns


def _at_most_as_long(_: object, turns: Collection) -> Value:
    raise Unknown(lambda kept: kept.length <= turns.length)


def _of_any_length(_: object, turns: Collection) -> Value:
    raise Unknown


_FILTERED = {True: _at_most_as_long, False: _of_any_length}


def _collect(
    translator: Translates, loops: Sequence[ast.comprehension], scope: Scope, element: Any, arrange: Any
) -> tuple[Collection, bool]:
    """The elements and True, or where they cannot be laid out in a row, what each turn yields and False."""
    if not loops:
        return listing("list", [element(scope)]), True
    theory = translator.theory

    def turn(item: Value) -> tuple[Collection, bool]:
        inner, passes = _enter(translator, loops[0], item, scope)
        with theory.under(passes):
            found, complete = _collect(translator, loops[1:], inner, element, arrange)
        if complete and isinstance(found, Many):
            return Many("list", [(both(passes, guard), value) for guard, value in found.entries]), True
        return Many("list", [(passes, found)]), False

    source = arrange(theory, translator.value(loops[0].iter, scope))
    plain = len(loops) == 1 and not loops[0].ifs
    if isinstance(source, Stream):
        return _over_stream(translator, source, turn, plain), plain
    return _over_many(translator, source, turn, plain)


def _over_stream(translator: Translates, source: Stream, turn: Callable[[Value], Any], plain: bool) -> Stream:
    theory = translator.theory
    theory.exists(source.length, lambda index: turn(source.at(index))[1])  # For whether a turn raises.

    def item(index: Term) -> Value:
        found = theory.quietly(lambda: turn(source.at(index))[0])
        return found.items[0] if plain else found

    return Stream("list", source.length, item)


def _over_many(translator: Translates, source: Many, turn: Callable[[Value], Any], plain: bool) -> tuple[Many, bool]:
    turns = []
    for guard, item in source.entries:
        with translator.theory.under(guard):
            turns.append((guard, *turn(item)))
    if not all(complete for *_, complete in turns):
        return Many("list", [(guard, found) for guard, found, _ in turns]), False
    entries = [(both(guard, inner), value) for guard, found, _ in turns for inner, value in found.entries]
    return Many("list", entries, dense=plain and source.dense), True
