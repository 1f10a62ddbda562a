"""Hypothesis strategies that aim at the inputs where a rule applies."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...evaluate import TooCostly, Undefined
from ...model import Arguments
from ...types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    Choice,
    DictOf,
    Field,
    ListOf,
    Maybe,
    Record,
    Scalar,
    SetOf,
    TupleOf,
    Type,
)
from ...values import as_declared, conforms, source
from ..ast_utils import all_of, callee, free_names, operands, parse, rewrite, substitute
from ..ir.conditions import negate
from ..ir.result_equations import parts, path_to
from ..ir.translation import Translation
from ..ir.typed import variables
from . import ranges
from .common import CheckFile
from .constraints import Constraints, alternatives, text_pattern

_LETTERS = "abzAZ019 -_.\té"
_EMPTY: dict[type, type] = {Scalar: str, ListOf: list, SetOf: set, DictOf: dict, TupleOf: tuple}
_FEW = 12
"""Up to this many values are listed."""
_SHORT = 20
"""A known input with a longer text than this is not repeated in a strategy."""
_ITEMS, _CHARACTERS = 8, 20
"""How far past its least size a collection or a string may grow, if no rule says."""
_LONGEST, _LONGEST_TEXT = 100, 1000
"""Hypothesis cannot be relied on to draw more. Beyond, a test has the inputs that the solver found."""
_COARSE = 10**12
"""From here on, a float may not tell a bound from the nearest value that is drawn."""


@dataclass(frozen=True)
class Aim:
    strategies: dict[str, str]
    """By parameter."""
    unmet: list[ast.expr]
    """The conditions that a drawn input may still break."""


@dataclass(frozen=True)
class _Drawn:
    source: str
    exact: bool = True
    """Every value meets the conditions."""


class Strategies:
    def __init__(self, file: CheckFile, translation: Translation, *, cautious: bool, sees_lets: bool) -> None:
        self._cautious, self._sees_lets = cautious, sees_lets
        self._translation, self._library = translation, translation.library
        self._st = file.imported("strategies", "hypothesis", "st")
        self._printable = file.imported("printable", "string")
        nodes = list(evaluated_nodes(translation))
        self._span = ranges.integer_span(nodes)
        self._magnitude = _magnitude(nodes)
        self._reach: int | None = None
        texts = (getattr(part, "value", None) for node in nodes for part in ast.walk(node))
        marks = {
            char for text in texts if isinstance(text, str) for char in text if len(text) < 3 or not char.isalpha()
        }
        file.definitions["_LETTERS"] = f"_LETTERS = {''.join(sorted(marks.union(_LETTERS)))!r}"

    def aimed_at(self, conditions: list[ast.expr], known: Sequence[Arguments]) -> Aim:
        """Where conditions stay unmet, the `known` inputs are mixed in.

        Hypothesis starts with the first choice of every strategy, so it then always finds an input that applies.
        """
        strategies, unmet = {}, list(conditions)
        for parameter in self._translation.operation.parameters:
            own = _about(parameter.name, conditions)
            # A fraction that a condition ties to another parameter seldom meets it far from the rules' own numbers.
            tied = parameter.name in free_names(all_of(set(conditions).difference(own)))
            self._reach = self._magnitude if tied else None
            drawn = self._any(parameter.type, parameter.name, own)
            strategies[parameter.name] = self._through_lets(parameter, own, drawn)
            unmet = [condition for condition in unmet if not (drawn.exact and condition in own)]
        for name in (variable.id for variable in variables(*unmet) if known):
            strategies[name] = self._starting_with([each[name] for each in known], strategies[name])
        return Aim(strategies, unmet)

    def _through_lets(self, parameter: Field, conditions: list[ast.expr], plain: _Drawn) -> str:
        """A strategy that is blind to what a LET asks has nearly all of its draws thrown away."""
        if plain.exact or not self._sees_lets or not any(map(self._definition, ast.walk(all_of(conditions)))):
            return plain.source
        demands = operands(all_of(map(self._inlined, conditions)), ast.And)
        ways = _sides(demands) if parts(parameter.type) else [demands]
        return " | ".join(dict.fromkeys(self._any(parameter.type, parameter.name, way).source for way in ways))

    def _definition(self, node: ast.AST) -> ast.expr | None:
        """What a call of a LET that is a condition stands for."""
        function = self._library.functions.get(callee(node))
        if not (isinstance(node, ast.Call) and function and function.returns == BOOL and function.value):
            return None
        names = [each.name for each in function.parameters]
        is_plain = len(names) == len(node.args) and all(isinstance(each, ast.Name) for each in node.args)
        return substitute(function.value, dict(zip(names, node.args, strict=True))) if is_plain else None

    def _inlined(self, condition: ast.expr) -> ast.expr:
        match condition:
            case ast.UnaryOp(ast.Not(), operand):
                return negate(self._inlined(operand))
            case ast.BoolOp(op, values):
                return ast.BoolOp(op, [*map(self._inlined, values)])
        return self._inlined(found) if (found := self._definition(condition)) else condition

    def _starting_with(self, values: list[Any], strategy: str) -> str:
        first = self._listed([values[0], *(each for each in values[1:4] if len(source(each)) < _SHORT)])
        return first if first == strategy else f"{first} | {strategy}"

    def _any(self, wanted: Type, subject: str = "", conditions: Sequence[ast.expr] = ()) -> _Drawn:
        options = self._options(wanted, subject, list(conditions))
        if not options:
            return replace(self._any(wanted), exact=False)
        return _Drawn(" | ".join(dict.fromkeys(each.source for each in options)), all(each.exact for each in options))

    def _options(self, wanted: Type, subject: str, conditions: list[ast.expr]) -> list[_Drawn]:
        match wanted:
            case Maybe(item):
                rest = [each for each in conditions if ast.unparse(each) != f"{subject} is not None"]
                return [*self._among([None], subject, conditions), *self._options(item, subject, rest)]
            case Choice(values):
                return self._among(list(values), subject, conditions)
            case Scalar() if wanted in (BOOL, NONE):
                return self._among([False, True] if wanted == BOOL else [None], subject, conditions)
        return self._ranged(wanted, subject, conditions)

    def _ranged(self, wanted: Type, subject: str, conditions: list[ast.expr]) -> list[_Drawn]:
        sized = wanted == STR or not isinstance(wanted, Scalar | Record)
        ways = [way for way in alternatives(self._translation, subject, conditions, sized=sized) if not way.absent]
        if ways and parts(wanted):
            return [self._composite(wanted, subject, conditions)]
        return [drawn for way in ways for drawn in self._within(wanted, way, subject, conditions)]

    def _within(self, wanted: Type, limits: Constraints, subject: str, conditions: list[ast.expr]) -> list[_Drawn]:
        if (few := _few(wanted, limits)) is not None:
            return self._among(few, subject, conditions)
        if self._cautious and limits.min_size > (_LONGEST_TEXT if wanted == STR else _LONGEST):
            limits = replace(limits, min_size=0, unread=True)
        drawn = self._scalar(wanted, limits) if isinstance(wanted, Scalar) else self._collection(wanted, limits)
        if drawn is None:
            return []
        test = ast.unparse(_named(all_of(limits.avoided), subject, "value"))
        filtered = f"{drawn.source}.filter(lambda value: {test})" if limits.avoided else drawn.source
        return [_Drawn(filtered, drawn.exact and not limits.unread)]

    def _among(self, values: list[Any], subject: str, conditions: list[ast.expr]) -> list[_Drawn]:
        verdicts = [self._meets(value, subject, conditions) for value in values]
        kept = [value for value, verdict in zip(values, verdicts, strict=True) if verdict is not False]
        return [_Drawn(self._listed(kept), None not in verdicts)] if kept else []

    def _meets(self, value: Any, subject: str, conditions: list[ast.expr]) -> bool | None:
        """None if that takes more than the value to tell."""
        names, verdict = {**self._library.values, "_value": value}, True
        for condition in conditions:
            try:
                if not self._library.evaluator.value(None, _named(condition, subject, "_value"), names):
                    return False
            except (Undefined, TooCostly):
                verdict = None
        return verdict

    def _listed(self, values: list[Any]) -> str:
        texts = list(dict.fromkeys(map(source, values)))
        if len(texts) == 1:
            return f"{self._st}.none()" if texts == ["None"] else f"{self._st}.just({texts[0]})"
        return (
            f"{self._st}.booleans()" if texts == ["False", "True"] else f"{self._st}.sampled_from([{', '.join(texts)}])"
        )

    def _scalar(self, wanted: Scalar, limits: Constraints) -> _Drawn | None:
        if wanted == STR:
            return self._text(limits)
        if wanted == INT:
            found = ranges.integers(self._st, limits, self._span, cautious=self._cautious)
        elif wanted.name in ("float", "Decimal"):
            found = ranges.decimals(self._st, limits, self._reach)
            found = f"{found}.map(float)" if found and wanted == FLOAT else found
        else:
            found = ranges.times(self._st, limits, wanted.name)
        return (
            _Drawn(found, len(limits.steps) <= (1 if wanted == INT else 0) and self._is_fine(wanted, limits))
            if found
            else None
        )

    def _is_fine(self, wanted: Scalar, limits: Constraints) -> bool:
        bounds = (*limits.low, *limits.high) if self._cautious and wanted == FLOAT else ()
        return all(abs(bound.value) < _COARSE for bound in bounds)

    def _text(self, limits: Constraints) -> _Drawn | None:
        if (sizes := _sizes(limits, _CHARACTERS)) is None:
            return None
        if pattern := text_pattern(limits):
            # With no alphabet, Hypothesis first spends a second on its table of Unicode.
            alphabet = "" if re.search(r"[^ -~]|\\[xuUN0-9a]|\[\^", pattern) else f", alphabet={self._printable}"
            return _Drawn(f"{self._st}.from_regex({pattern!r}, fullmatch=True{alphabet})", exact=False)
        return _Drawn(
            f"{self._st}.text(_LETTERS, {sizes})", not (limits.low or limits.high or limits.every or limits.some)
        )

    def _collection(self, wanted: Type, limits: Constraints) -> _Drawn | None:
        if (sizes := _sizes(limits, _ITEMS)) is None:
            return None
        exact = not (limits.low or limits.high or limits.members or limits.some)
        match wanted:
            case DictOf(key, value):
                item = self._item(key, limits)
                made = f"dictionaries({item.source}, {self._any(value).source}, {sizes})"
            case ListOf(inner) | SetOf(inner) | TupleOf((inner,)):
                item = self._item(inner, limits)
                made = f"{'sets' if isinstance(wanted, SetOf) else 'lists'}({item.source}, {sizes})"
                made += ".map(tuple)" if isinstance(wanted, TupleOf) else ""
            case _:
                raise AssertionError(f"{wanted} is no collection")
        return _Drawn(f"{self._st}.{made}", exact and item.exact)

    def _item(self, wanted: Type, limits: Constraints) -> _Drawn:
        own = [each for each in limits.every if _about(each.variable, [each.condition])]
        renamed = (_named(each.condition, each.variable, "_item", keep=True) for each in own)
        conditions = [part for condition in renamed for part in operands(condition, ast.And)]
        drawn = self._any(wanted, "_item", conditions)
        return replace(drawn, exact=drawn.exact and len(own) == len(limits.every))

    def _composite(self, wanted: Type, subject: str, conditions: list[ast.expr]) -> _Drawn:
        given, unmet, exact = [], set(conditions), True
        for key, part in parts(wanted).items():
            own = _about(path := path_to(subject, key), conditions)
            drawn = self._any(part, path, own)
            given.append(drawn.source if isinstance(key, int) else f"{key}={drawn.source}")
            unmet, exact = unmet.difference(own), exact and drawn.exact
        start = f"builds({wanted.name}, " if isinstance(wanted, Record) else "tuples("
        return _Drawn(f"{self._st}.{start}{', '.join(given)})", exact and not unmet)


def _sides(conditions: list[ast.expr]) -> list[list[ast.expr]]:
    """With each side of the first `or` in its place. A record's fields are drawn apart, and could not meet it."""
    choice = next((each for each in conditions if isinstance(each, ast.BoolOp)), None)
    rest = [each for each in conditions if each is not choice]
    return [[*rest, *operands(side, ast.And)] for side in choice.values] if choice else [rest]


def _magnitude(nodes: list[ast.AST]) -> int:
    """A power of ten above every number in the rules."""
    values = (getattr(part, "value", None) for node in nodes for part in ast.walk(node))
    return 10 ** len(str(int(max([10, *(value for value in values if isinstance(value, int | float))]))))


def _few(wanted: Type, limits: Constraints) -> list[Any] | None:
    """Every value within the limits, and perhaps others, if they are few enough to list."""
    if limits.values is not None:
        return [value for value in (as_declared(wanted, each) for each in limits.values) if conforms(wanted, value)]
    if limits.max_size == 0:
        return [_EMPTY[type(wanted)]()]
    return _few_integers(limits) if wanted == INT and (limits.avoided or limits.unread) else None


def _few_integers(limits: Constraints) -> list[int] | None:
    low, high = ranges.whole_range(limits)
    return None if low is None or high is None or high - low >= _FEW else list(range(low, high + 1))


def _sizes(limits: Constraints, room: int) -> str | None:
    most = limits.min_size + room if limits.max_size is None else limits.max_size
    least = f"min_size={limits.min_size}, " if limits.min_size else ""
    return f"{least}max_size={most}" if limits.min_size <= most else None


def _named(node: ast.expr, subject: str, name: str, *, keep: bool = False) -> ast.expr:
    """`node` with a variable in place of the subject; as a fresh tree, unless it is to `keep` its types."""

    def variable(part: ast.AST) -> ast.expr | None:
        if not isinstance(part, ast.Name | ast.Attribute | ast.Subscript) or ast.unparse(part) != subject:
            return None
        return ast.Name(name)

    renamed = rewrite(node, variable)
    return renamed if keep else parse(ast.unparse(renamed))


def _about(subject: str, conditions: Sequence[ast.expr]) -> list[ast.expr]:
    """The conditions that speak of the subject and of no other variable."""
    renamed = ((condition, _named(condition, subject, "_subject", keep=True)) for condition in conditions)
    return [
        condition
        for condition, node in renamed
        if "_subject" in free_names(node) and "_item" not in free_names(node) and not variables(node)
    ]


def evaluated_nodes(translation: Translation) -> Iterator[ast.AST]:
    """All that the operation's rules evaluate, through LETs and other operations."""
    library, operation = translation.library, translation.operation
    clauses = (node for rule in operation.rules if not rule.call for node in rule.clauses)
    pending: list[ast.AST] = [*map(translation.plain, (*operation.assumptions, *clauses))]
    originals, seen = {copy: name for name, copy in library.copies.items()}, set()
    for node in pending:
        yield node
        for name in set(free_names(node)) - seen:
            seen.add(name)
            if name in library.functions:
                pending += [step.action for step in library.functions[name].steps]
            elif name in originals:
                yield from evaluated_nodes(library.translations[originals[name]])
