"""Seeded values for the search, drawn towards the constants that the rules mention."""

import ast
import dataclasses
import math
import re
import string
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from random import Random
from typing import Any

from ..evaluate import TooCostly, Undefined
from ..model import Arguments, Module, Operation
from ..names import free_names
from ..regex_syntax import Branch, Character, Group, Node, Nodes, Repeat, parse
from ..typecheck.literals import whole_number
from ..types import Choice, Maybe, Record, Scalar, TupleOf, Type
from .concrete import collect, fitting, simplest
from .footprint import effects_of
from .places import numbers_in, replaced
from .session import Session
from .symbolic.regex import class_ranges
from .symbolic.unknowns import item_type

_ALPHABETS = (
    string.ascii_lowercase,
    string.ascii_letters + string.digits,
    string.digits,
    string.ascii_uppercase,
    "aA1!",
    "ab ",
    "aZ09 .,-_@/:!#\t\n",
    "aéÉß²٣ ",
)
_LONGEST = 5000
_DAY = date(2024, 1, 1)
_AWKWARD_DAYS = (date(2024, 2, 29), date(2023, 2, 28), date(2023, 12, 31), date(2024, 1, 31), date(2000, 2, 29))
_AWKWARD_FLOATS = (0.1, 0.2, 0.3, 0.7, 1 / 3, 2.5, 1e-9, 1e16, -1e16, 1e17)
_CONSTRUCTORS = frozenset({"date", "datetime", "timedelta", "Decimal"})


def _own_expressions(module: Module, operation: Operation) -> Iterator[ast.expr | None]:
    yield from operation.assumptions
    yield from (let.value for let in (*operation.lets, *module.lets))
    yield from (node for rule in operation.rules for node in rule.clauses)
    for effect in effects_of(operation.rules):
        yield from (effect.key, effect.value, effect.loop)
    yield from (invariant.condition for invariant in module.invariants)


def expressions(module: Module, operation: Operation) -> list[ast.expr]:
    """Everything that the operation's rules can evaluate."""
    found = list(filter(None, _own_expressions(module, operation)))
    called = frozenset().union(*map(free_names, found)) - {operation.name}
    rest = dataclasses.replace(module, operations=tuple(op for op in module.operations if op is not operation), lets=())
    return found + [node for other in rest.operations if other.name in called for node in expressions(rest, other)]


def _rounded_to(node: ast.AST) -> Iterator[int]:
    match node:
        case ast.Call(ast.Name("round" | "round_half_up"), [_, *given], keywords):
            places = [*given, *(keyword.value for keyword in keywords), ast.Constant(0)][0]
            yield from (each for each in [whole_number(places)] if each is not None)
        case ast.Call(ast.Attribute(_, "quantize"), [ast.Call(_, [ast.Constant(str(unit))]), *_]):
            yield len(unit.partition(".")[2])
        case ast.Call(ast.Name("ceil" | "floor") | ast.Attribute(_, "to_integral_value")):
            yield 0


class Sampler:
    def __init__(self, session: Session, operation: Operation, seeds: Iterable[Any]) -> None:
        self._session = session
        self._operation = operation
        self._given = seeds
        self._random = Random(0)
        self._fitting: dict[Type, list[Any]] = {}
        self._recent: dict[Type, list[Any]] = {}

    @cached_property
    def _offered(self) -> list[Any]:
        return list(self._given)

    @cached_property
    def _seeds(self) -> list[Any]:
        seeds = list(self._offered)
        for root in expressions(self._session.module, self._operation):
            for node in ast.walk(root):
                if isinstance(node, ast.Constant):
                    seeds.append(node.value)
                elif (
                    isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp | ast.List)
                    and free_names(node) <= _CONSTRUCTORS
                ):
                    with suppress(Undefined, TooCostly):
                        seeds.append(self._session.evaluator.value(self._operation, node, {}))
        return seeds

    def _like(self, *classes: type) -> list[Any]:
        return [seed for seed in self._seeds if type(seed) in classes]

    @cached_property
    def _numbers(self) -> list[Any]:
        spans = [span.days for span in self._like(timedelta)]
        return [0, 1, 2, *spans, *(n for n in self._like(int, float, Decimal) if abs(n) < 10**30)]

    @cached_property
    def _sizes(self) -> list[int]:
        return [number for number in self._numbers if isinstance(number, int) and 0 <= number <= _LONGEST]

    @cached_property
    def texts(self) -> list[str]:
        return ["", *self._like(str)]

    @cached_property
    def _patterns(self) -> frozenset[str]:
        roots = expressions(self._session.module, self._operation)
        return frozenset(self.texts if any("matches" in free_names(root) for root in roots) else ())

    @cached_property
    def _days(self) -> list[date]:
        return [_DAY, *_AWKWARD_DAYS, *self._like(date), *(moment.date() for moment in self._like(datetime))]

    def candidates(self, types: Mapping[str, Type], near: Sequence[Arguments]) -> Iterator[Arguments]:
        """An endless stream, the same on every call. Some values are small changes to those in `near`."""
        self._random.seed(0)
        plainest = {name: simplest(type, self._session.evaluator.records) for name, type in types.items()}
        yield plainest
        for name, type in types.items():
            yield from ({**plainest, name: value} for value in fitting(type, self._offered))
        while True:
            self._recent = {}
            if near and types and self._chance(0.4):
                yield self.neighbour(types, self._random.choice(near))
            else:
                yield {name: self.value(type) for name, type in types.items()}

    def neighbour(self, types: Mapping[str, Type], start: Arguments) -> Arguments:
        name = self._random.choice(list(types))
        return {**start, name: self._changed(types[name], start[name])}

    def with_halves(self, inputs: Iterable[Arguments]) -> Iterator[Arguments]:
        """Each input with half a cent, or half of what the rules round to, for one of its amounts and for all."""
        random = Random(0)
        for values in inputs:
            amounts = {place: number for place, number in numbers_in(values) if not isinstance(number, int)}
            for chosen in ([random.choice(list(amounts))], list(amounts)) if amounts else ():
                half, whole = Decimal(5).scaleb(-1 - random.choice(self._places)), random.random() < 0.5
                changed = values
                for place in chosen:
                    changed = replaced(
                        changed, place, type(amounts[place])(int(amounts[place]) + half if whole else half)
                    )
                yield changed

    @cached_property
    def _places(self) -> list[int]:
        nodes = (node for root in expressions(self._session.module, self._operation) for node in ast.walk(root))
        return sorted({2, *(places for node in nodes for places in _rounded_to(node))})

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def value(self, type: Type, nested: bool = False) -> Any:
        """Often a value that was just used, because equal values are where rules meet."""
        if type not in self._fitting:
            self._fitting[type] = fitting(type, self._seeds)
        recent = self._recent.setdefault(type, [])
        for pool in (recent, self._fitting[type]):
            if pool and self._chance(0.15):
                return self._random.choice(pool)
        recent.append(self._fresh(type, nested))
        return recent[-1]

    def _fresh(self, type: Type, nested: bool) -> Any:
        match type:
            case Scalar():
                return _SCALARS[type.name](self)
            case Choice():
                return self._random.choice(type.values)
            case Maybe():
                return None if self._chance(0.25) else self.value(type.item, nested)
            case Record():
                fields = {field.name: self.value(field.type, nested) for field in type.fields}
                return self._session.evaluator.records[type.name](**fields)
            case TupleOf(variadic=False):
                return tuple(self.value(item, nested) for item in type.items)
        return self._collection(type, self._random.randrange(4) if nested else self._size(0.1))

    def _size(self, long: float) -> int:
        if self._chance(long):
            return max(0, self._random.choice(self._sizes) + self._random.choice((-1, 0, 1, 1)))
        return self._random.randrange(7)

    def _collection(self, type: Type, size: int) -> Any:
        item = item_type(type) or type
        if size > 6 or self._chance(0.2):
            # Many independent items almost never all pass a filter, and copies of one do as often as it does.
            first = self.value(item, nested=True)
            items = [first] * size if self._chance(0.5) else [nth(first, item, index) for index in range(size)]
        else:
            items = [self.value(item, nested=True) for _ in range(size)]
        return collect(type, items)

    def _changed(self, type: Type, value: Any) -> Any:
        if isinstance(type, Record):
            field = self._random.choice(type.fields)
            return dataclasses.replace(value, **{field.name: self._changed(field.type, getattr(value, field.name))})
        if type == Scalar("str"):
            place = self._random.randint(0, len(value))
            return value[:place] + self._piece() + value[place + self._random.randrange(3) :]
        if type == Scalar("float") and self._chance(0.5):
            return math.nextafter(value, self._random.choice((-sys.float_info.max, sys.float_info.max)))
        if isinstance(value, list) and self._chance(0.7):
            return [*value[self._random.randrange(2) :], self.value(item_type(type) or type, nested=True)]
        return self.value(type)

    def _integer(self) -> int:
        if self._chance(0.5):
            near = int(self._random.choice(self._numbers)) + self._random.choice((-1, 0, 0, 1))
            return -near if self._chance(0.1) else near
        reach = self._random.choice((3, 10, 10, 100, 2000))
        return self._random.randint(-reach // 4, reach)

    def _decimal(self) -> Decimal:
        if self._chance(0.5):
            return Decimal(str(self._random.choice(self._numbers))) + Decimal(
                self._random.choice(("0", "0.01", "-0.01"))
            )
        return Decimal(self._integer()) / self._random.choice((1, 2, 10, 100, 1000))

    def _float(self) -> float:
        return self._random.choice(_AWKWARD_FLOATS) if self._chance(0.2) else float(self._decimal())

    def _piece(self) -> str:
        if self._chance(0.5):
            text = self._random.choice(self.texts)
            return self._random.choice((text, text, text.upper(), f" {text}", self._matching(text)))
        return "".join(self._random.choices(self._random.choice(_ALPHABETS), k=self._random.randint(1, 3)))

    def _text(self) -> str:
        text = "".join(self._piece() for _ in range(self._random.choice((0, 1, 1, 1, 2, 3, 4, 5))))
        if self._chance(0.6):
            return text
        size = self._size(0.8)
        if self._chance(0.2):  # For boundaries on a count of words or lines.
            return self._random.choice((" ", "\n", self._random.choice(self.texts))).join([text[:3] or "a"] * size)
        return (text + "".join(self._random.choices(self._random.choice(_ALPHABETS), k=size)))[:size]

    def _matching(self, pattern: str) -> str:
        """Text that the pattern probably matches, if it is one."""
        try:
            return self._spell(parse(pattern)[0])[:_LONGEST] if pattern in self._patterns else pattern
        except re.error:
            return pattern

    def _spell(self, nodes: Nodes) -> str:
        return "".join(map(self._spell_one, nodes))

    def _spell_one(self, node: Node) -> str:
        match node:
            case Character():
                return self._character(node)
            case Branch(options):
                return self._spell(self._random.choice(options))
            case Group(body, atomic=False):
                return self._spell(body)
            case Repeat(body, least, most):
                times = min(least + self._random.choice((0, 0, 1, 2, 5)), _LONGEST, _LONGEST if most is None else most)
                return self._spell(body) * times if times > 40 else "".join(self._spell(body) for _ in range(times))
        return ""

    def _character(self, node: Character) -> str:
        match node:
            case Character("literal", [(code, _)]):
                return chr(code)
            case Character("all but one", [(code, _)]):
                return "b" if code == ord("a") else "a"
            case Character("dot"):
                return self._random.choice("aA1!")
        return self._random.choice(_plainest(class_ranges(node, wide=False)))

    def _date(self) -> date:
        start = self._random.choice(self._recent.get(Scalar("date")) or self._days)
        days = abs(self._integer()) % 40_000 * self._random.choice((0, 1, 1, 1, -1, 365))
        return _shifted(start, timedelta(days=days))

    def _timedelta(self) -> timedelta:
        return timedelta(seconds=self._integer() % 10**6 * self._random.choice((1, 60, 3600, 86_400, -3600)))

    def _datetime(self) -> datetime:
        return _shifted(datetime.combine(self._random.choice(self._days), time()), self._timedelta())


def _plainest(ranges: Sequence[tuple[int, int]]) -> list[str]:
    printable = [chr(code) for low, high in ranges for code in range(max(low, 32), min(high, 126) + 1)]
    return printable or [chr(low) for low, _ in ranges] or [""]


def _shifted(start: Any, shift: timedelta) -> Any:
    try:
        return start + shift
    except OverflowError:
        return start


def nth(first: Any, type: Type, index: int) -> Any:
    """A value much like `first`, and a different one for each index where the type has enough."""
    match type:
        case Scalar(name="int" | "float" | "Decimal"):
            return first + index
        case Scalar(name="str"):
            return f"{first}{index}"
        case Scalar(name="date" | "datetime"):
            return _shifted(first, timedelta(days=index))
        case TupleOf(variadic=False, items=[key, *_]):
            return (nth(first[0], key, index), *first[1:])
        case Record(fields=[key, *_]):
            return dataclasses.replace(first, **{key.name: nth(getattr(first, key.name), key.type, index)})
    return first


_SCALARS: dict[str, Callable[[Sampler], Any]] = {
    "None": lambda _: None,
    "bool": lambda self: self._chance(0.5),
    "int": Sampler._integer,
    "float": Sampler._float,
    "Decimal": Sampler._decimal,
    "str": Sampler._text,
    "date": Sampler._date,
    "datetime": Sampler._datetime,
    "timedelta": Sampler._timedelta,
}
