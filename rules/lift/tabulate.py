"""One rule for each outcome, for code that adjusts its variables step by step and so lifts to a few tangled LETs.

The rewriting is not known to be exact, since it drops and reorders tests. The caller must have the solver check it.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..format import expression_text, format_rules, quoted
from ..infer import type_of
from ..load import load
from ..model import Module, Operation, Rule
from ..names import Comprehension, free_names
from ..outcomes import fixed_value
from ..types import Field
from . import terms
from .conditions import Conditions
from .lifter import Lifted
from .linear import simplified
from .logic import Logic
from .refusal import Refused
from .regions import Region
from .symbols import Symbols
from .terms import Guard

_TANGLED = 3
"""Choices nested within one another, through LETs too."""
_MOST_STEPS = 50_000
_MOST_RULES = 40


@dataclass(frozen=True)
class _Way:
    guard: Guard
    region: Region


def is_tangled(operation: Operation) -> bool:
    depths: dict[str, int] = {}

    def depth(node: ast.AST) -> int:
        below = max(map(depth, ast.iter_child_nodes(node)), default=0)
        return depths.get(node.id, 0) if isinstance(node, ast.Name) else below + isinstance(node, ast.IfExp)

    for let in operation.lets:
        depths[let.name] = depth(let.value)
    return any(depth(each) > _TANGLED for rule in operation.rules for each in rule.clauses)


def tabulate(lifted: Lifted) -> Lifted:
    """Its one operation must have whole conditions. Raises Refused, or RulesError."""
    (operation,) = lifted.module.operations
    table = _Table(lifted.module, operation)
    rows = sorted(table.rows(), key=lambda row: not row[2].raises)
    if len(rows) > _MOST_RULES:
        raise Refused(f"The function has more than {_MOST_RULES} outcomes.")
    rules = [f"R{at}: IF {condition} THEN {outcome}" for at, (condition, outcome, _) in enumerate(rows, 1)]
    head = lifted.text.split("\n")[: operation.line]
    kept = [line for line in head if not (line.startswith("LET ") and table.is_written_out(line.split()[1]))]
    text = format_rules("\n".join([*kept, *rules, ""]))
    return Lifted(text, load(text), {f"R{at}": lifted.lines[row[2].label] for at, row in enumerate(rows, 1)})


class _Table:
    def __init__(self, module: Module, operation: Operation) -> None:
        self._operation = operation
        constants = [Field(let.name, type_of(module, None, let.value)) for let in module.lets]
        self._symbols = symbols = Symbols([*operation.parameters, *constants])
        for record in module.records:
            symbols.declare_record(record)
        self._logic, self._conditions = Logic(symbols), Conditions(symbols)
        # A bound must be a number for two tests of one variable to be compared.
        needed = set().union(*(free_names(let.value) for let in module.lets))
        numbers = (let for let in module.lets if let.name not in needed and type(symbols.literal(let.value)) is int)
        self._lets = {let.name: let.value for let in (*numbers, *operation.lets)}
        self._steps = 0

    def is_written_out(self, name: str) -> bool:
        return name in self._lets

    def rows(self) -> Iterator[tuple[str, str, Rule]]:
        """Each condition and outcome, with the rule that it comes from."""
        for rule in self._operation.rules:
            outcomes: dict[str, list[_Way]] = {}
            for way, holds in self._tested(
                rule.condition or ast.Constant(True), _Way((), self._logic.space.everywhere)
            ):
                for end, outcome in self._outcomes(rule, way) if holds else ():
                    outcomes.setdefault(outcome, []).append(end)
            for outcome, ways in outcomes.items():
                yield from ((self._condition(group), outcome, rule) for group in self._overlapping(self._widened(ways)))

    def _outcomes(self, rule: Rule, way: _Way) -> Iterator[tuple[_Way, str]]:
        if rule.raises:
            yield way, f"RAISES {rule.raises.error} {quoted(rule.raises.message) if rule.raises.message else ''}"
        elif value := fixed_value(rule.outcome):
            for end, each in self._values(value, way):
                yield end, expression_text(terms.compare(terms.name("result"), ast.Eq(), each))

    def _values(self, term: ast.expr, way: _Way) -> Iterator[tuple[_Way, ast.expr]]:
        """The expression without its choices, on each way through them."""
        self._steps += 1
        if self._steps > _MOST_STEPS or isinstance(term, Comprehension):
            raise Refused("The function does not make a short table.")
        match term:
            case ast.Name(name) if name in self._lets:
                yield from self._values(self._lets[name], way)
            case ast.IfExp(test, body, orelse):
                for further, holds in self._tested(test, way):
                    yield from self._values(body if holds else orelse, further)
            case _:
                parts: list[ast.expr] = []
                terms.rebuild(term, lambda part: parts.append(part) or part)
                for end, values in self._each(parts, way):
                    yield end, simplified(_with_parts(term, values), self._symbols)

    def _each(self, parts: Sequence[ast.expr], way: _Way) -> Iterator[tuple[_Way, list[ast.expr]]]:
        if not parts:
            yield way, []
            return
        for further, first in self._values(parts[0], way):
            yield from ((end, [first, *rest]) for end, rest in self._each(parts[1:], further))

    def _tested(self, test: ast.expr, way: _Way) -> Iterator[tuple[_Way, bool]]:
        match _without_in(test):
            case ast.UnaryOp(ast.Not(), operand):
                yield from ((end, not holds) for end, holds in self._tested(operand, way))
            case ast.BoolOp(op, [first, *rest]):
                for further, holds in self._tested(first, way):
                    goes_on = rest and holds == isinstance(op, ast.And)
                    yield from self._tested(ast.BoolOp(op, rest), further) if goes_on else [(further, holds)]
            case _:
                for further, value in self._values(test, way):
                    yield from self._sides(value, further)

    def _sides(self, test: ast.expr, way: _Way) -> Iterator[tuple[_Way, bool]]:
        where = self._logic.where(test)
        for holds, region in ((True, way.region & where), (False, way.region - where)):
            if self._logic.possible(region):
                yield _Way((*way.guard, *self._conditions.conjuncts(test, holds)), region), holds

    def _widened(self, ways: list[_Way]) -> list[_Way]:
        """The same inputs in few ways, each without the tests that make no difference."""
        logic, whole = self._logic, self._logic.any_of(each.region for each in ways)
        widened = [self._widest(way, whole) for way in ways]
        for way in sorted(widened, key=lambda each: -len(each.guard)):
            others = [each for each in widened if each is not way]
            widened = widened if logic.possible(way.region - logic.any_of(each.region for each in others)) else others
        return widened

    def _widest(self, way: _Way, within: Region) -> _Way:
        guard = way.guard
        for test in reversed(way.guard):
            others = tuple(each for each in guard if each is not test)
            guard = guard if self._logic.possible(self._logic.all_of(others) - within) else others
        return _Way(guard, self._logic.all_of(guard))

    def _overlapping(self, ways: list[_Way]) -> list[list[_Way]]:
        """Ways that share an input make one rule, so that any rule can be changed alone."""
        groups: list[list[_Way]] = []
        for way in ways:
            met = [group for group in groups if any(self._logic.possible(way.region & each.region) for each in group)]
            groups = [*(group for group in groups if group not in met), [*(each for g in met for each in g), way]]
        return groups

    def _condition(self, ways: list[_Way]) -> str:
        names = [each.name for each in self._operation.parameters]

        def place(test: ast.expr) -> int:
            return max((names.index(name) for name in free_names(test) if name in names), default=0)

        guards = (self._conditions.join(sorted(way.guard, key=place)) for way in ways)
        texts = [" and ".join(map(self._operand, getattr(each, "values", [each]))) for each in guards]
        return texts[0] if len(texts) == 1 else " or ".join(f"({text})" for text in texts)

    def _operand(self, test: ast.expr) -> str:
        match test:
            case ast.Compare(ast.Constant(int(low)), [first, second], [subject, ast.Constant(int(high))]):
                inside = range(low + isinstance(first, ast.Lt), high + isinstance(second, ast.LtE))[:2]
                is_range = {type(first), type(second)} <= {ast.Lt, ast.LtE} and self._symbols.is_whole(subject)
                if is_range and len(inside) == 1:
                    test = terms.compare(subject, ast.Eq(), ast.Constant(inside[0]))
        return f"({expression_text(test)})" if isinstance(test, ast.BoolOp) else expression_text(test)


def _without_in(test: ast.expr) -> ast.expr:
    match test:
        case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.Tuple([_, *_] as members)]):
            either = ast.BoolOp(ast.Or(), [terms.compare(left, ast.Eq(), each) for each in members])
            return either if isinstance(op, ast.In) else terms.negation(either)
    return test


def _with_parts(term: ast.expr, parts: list[ast.expr]) -> ast.expr:
    remaining = iter(parts)
    return terms.rebuild(term, lambda _: next(remaining))
