"""A loop that sums, counts, filters or searches, as comprehensions."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..model import Raises
from ..names import Comprehension
from ..type_relations import NUMBERS
from ..types import INT, STR, ListOf
from . import terms
from .expressions import Reader
from .increments import NoIncrement, increment
from .namespace import bound_names
from .paths import Exit, Variable, Variables, first_match
from .refusal import Refused, refuse
from .regions import Region

_ADVICE = "a loop may only add to a total, append to a list, or stop at the first item that passes a test."


def changed_names(loop: ast.For) -> set[str]:
    appended = (_receiver(node) for node in ast.walk(loop))
    return {name for statement in loop.body for name in bound_names(statement)} | set(filter(None, appended))


def _receiver(node: ast.AST) -> str:
    match node:
        case ast.Attribute(ast.Name(name), "append"):
            return name
    return ""


class LoopSummary:
    """Follows the body once, for an unknown item and unknown totals."""

    def __init__(self, loop: ast.For, reader: Reader, items: ast.expr) -> None:
        self._loop, self._reader, self._items = loop, reader, items
        self._path = reader.path
        self._target, self._inner = reader.declare(loop.target, items)
        self._own = set(bound_names(loop.target))
        self._changed = changed_names(loop)
        self._carried = {
            name: self._path.symbols.declare(name, self._path.symbols.type_of(variable.value))
            for name, variable in reader.variables.items()
            if name in self._changed - self._own and not variable.unset
        }
        self._built: list[Comprehension] = []

    def run(self, follow: Callable[[Reader], Variables | None]) -> Variables:
        """The variables after the loop. A return or a raise in it becomes one exit."""
        self._check_reads()
        with self._path.for_each_item() as (exits, crashes):
            after = follow(self._start())
        changed = self._search(exits, after) if any(each.kind == "break" for each in exits) else self._totals(after)
        leaving = self._leaving(exits)
        self._check_failures(exits, crashes)
        if leaving:
            with self._path.under(*leaving.guard):
                self._path.leave(replace(leaving, guard=self._path.guard, reach=self._path.reach))
        held = {name: Variable(self._hold(name, value)) for name, value in changed.items()}
        return self._without(self._reader.variables, self._changed | self._own) | held

    def _hold(self, name: str, value: ast.expr) -> ast.expr:
        return self._path.hold(name, self._path.check(ast.copy_location(value, self._loop), self._loop.lineno))

    def _start(self) -> Reader:
        variables = self._without(self._inner.variables, self._changed - self._own)
        return replace(
            self._inner, variables=variables | {name: Variable(each) for name, each in self._carried.items()}
        )

    @staticmethod
    def _without(variables: Variables, names: set[str]) -> dict[str, Variable]:
        return {name: variable for name, variable in variables.items() if name not in names}

    def _check_reads(self) -> None:
        nodes = [node for statement in self._loop.body for node in ast.walk(statement)]
        adding = set(_additions(nodes))
        for node in nodes:
            is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node not in adding
            if is_read and ast.unparse(node) in self._carried:
                raise refuse(node, f"`{ast.unparse(node)}` is read while the loop changes it; {_ADVICE}")

    def _check_failures(self, exits: Sequence[Exit], crashes: list[Region]) -> None:
        """With several comprehensions, or a way out, a failure could come at another time than in Python."""
        is_alone = len(self._built) == 1 and not exits
        if not is_alone and self._path.logic.possible(self._path.logic.any_of(crashes)):
            raise refuse(self._loop, "A step of this loop can fail, as by dividing by zero; test for that first.")
        for term in self._built:
            self._reader.check_passes(term, crashes, self._loop)
            self._path.note(term)

    def _each(self, element: ast.expr, tests: Sequence[ast.expr], kind: type = ast.GeneratorExp) -> ast.expr:
        self._built.append(kind(element, [ast.comprehension(self._target, self._items, list(tests), 0)]))
        return self._built[-1]

    def _varies(self, term: ast.expr) -> bool:
        return not set(terms.mentions([self._target])).isdisjoint(terms.mentions([term]))

    def _any(self, exits: Sequence[Exit]) -> ast.expr:
        return terms.call("any", self._each(_stops(exits), []))

    def _leaving(self, exits: Sequence[Exit]) -> Exit | None:
        if len({(each.kind, each.raises and each.raises.error) for each in exits}) > 1:
            raise refuse(self._loop, "This loop can end in several ways; write one loop for each.")
        if not exits or exits[0].kind == "break":
            return None
        return replace(exits[0], guard=(self._any(exits),), value=self._returned(exits), raises=_shared_error(exits))

    def _returned(self, exits: Sequence[Exit]) -> ast.expr:
        value = first_match([(each.guard, each.value) for each in exits])
        if self._varies(value):
            value = terms.call("next", self._each(value, [_stops(exits)]))
            self._path.faults.trust(value)  # It is only evaluated where there is such an item.
        return value

    def _search(self, exits: Sequence[Exit], after: Variables | None) -> dict[str, ast.expr]:
        if self._loop.orelse or (after and any(after[name].value is not old for name, old in self._carried.items())):
            raise refuse(self._loop, f"This loop does more than search before its `break`; {_ADVICE}")
        return {name: self._found(name, exits) for name in self._carried}

    def _found(self, name: str, exits: Sequence[Exit]) -> ast.expr:
        start = self._reader.variables[name].value
        if any(each.variables[name].unset for each in exits if each.kind == "break"):
            raise self._unfit(name)
        value = first_match([(each.guard, each.variables[name].value) for each in exits if each.kind == "break"])
        value = terms.substitute(value, {self._carried[name].id: start})
        if self._varies(value):
            return terms.call("next", self._each(value, [_stops(exits)]), start)
        return _flag(self._any(exits), value, start)

    def _totals(self, after: Variables | None) -> dict[str, ast.expr]:
        if after is None:
            return {name: self._reader.variables[name].value for name in self._carried}
        return {name: self._total(name, after.get(name)) for name in self._carried}

    def _total(self, name: str, after: Variable | None) -> ast.expr:
        start, old = self._reader.variables[name].value, self._carried[name]
        if after is None or after.unset:
            raise self._unfit(name)
        tests, value = _filtered(after.value, old)
        if value is old:
            return start
        if old.id not in terms.mentions([value]) and not self._varies(value):
            return _flag(terms.call("any", self._each(terms.conjunction(tests), [])), value, start)
        zero = ast.Constant(0)
        try:
            more, added = _filtered(increment(value, old, zero, self._path.symbols), zero)
        except NoIncrement:
            raise self._unfit(name) from None
        return self._accumulated(name, start, added, [*tests, *more])

    def _accumulated(self, name: str, start: ast.expr, added: ast.expr, tests: list[ast.expr]) -> ast.expr:
        symbols = self._path.symbols
        kind = symbols.kind_of(start)
        if kind in NUMBERS:
            return self._sum(start, added, tests)
        if kind == STR:
            joined = ast.Call(ast.Attribute(ast.Constant(""), "join", ast.Load()), [self._each(added, tests)], [])
            return joined if symbols.literal(start) == "" else ast.BinOp(start, ast.Add(), joined)
        if not isinstance(kind, ListOf) or not (item := _only_item(added)):
            raise self._unfit(name)
        items = self._each(item, tests, ast.ListComp)
        return items if ast.unparse(symbols.resolve(start)) == "[]" else ast.BinOp(start, ast.Add(), items)

    def _sum(self, start: ast.expr, added: ast.expr, tests: list[ast.expr]) -> ast.expr:
        symbols, items = self._path.symbols, self._each(added, tests)
        if symbols.kind_of(start) == INT and symbols.literal(start) == 0:
            return terms.call("sum", items)
        if symbols.is_whole(start) and symbols.is_whole(added):
            return ast.BinOp(start, ast.Add(), terms.call("sum", items))
        return terms.call("sum", items, start)

    def _unfit(self, name: str) -> Refused:
        return refuse(self._loop, f"Rules cannot say what this loop does to `{name}`; {_ADVICE}")


def _additions(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """The reads of a variable that only serve to add to it."""
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name() as read, ast.Add() | ast.Sub())) if read.id == name:
                yield read
            case ast.Expr(ast.Call(ast.Attribute(read, "append"))):
                yield read


def _stops(exits: Sequence[Exit]) -> ast.expr:
    return terms.disjunction([terms.conjunction(each.guard) for each in exits])


def _shared_error(exits: Sequence[Exit]) -> Raises | None:
    first = exits[0].raises
    return first if first is None or all(each.raises == first for each in exits) else Raises(first.error)


def _filtered(term: ast.expr, nothing: ast.expr) -> tuple[list[ast.expr], ast.expr]:
    """The tests under which the expression is not `nothing`, and what it is then."""
    if not isinstance(term, ast.IfExp) or nothing not in (term.body, term.orelse):
        return [], term
    test, rest = (term.test, term.body) if term.orelse is nothing else (terms.negation(term.test), term.orelse)
    tests, value = _filtered(rest, nothing)
    return [test, *tests], value


def _flag(found: ast.expr, value: ast.expr, start: ast.expr) -> ast.expr:
    if terms.is_constant(value, True) and terms.is_constant(start, False):
        return found
    if terms.is_constant(value, False) and terms.is_constant(start, True):
        return terms.negation(found)
    return ast.IfExp(found, value, start)


def _only_item(added: ast.expr) -> ast.expr | None:
    match added:
        case ast.List([item]):
            return item
        case ast.IfExp(test, body, orelse) if (one := _only_item(body)) and (other := _only_item(orelse)):
            return ast.IfExp(test, one, other)
    return None
