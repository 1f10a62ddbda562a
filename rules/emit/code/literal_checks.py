"""The checks by which built code refuses a value that its Literal does not list.

Forge puts them before the function's own code, so they hold whoever wrote that.
"""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...model import Module, Operation
from ...names import unused
from ...solver.concrete import collect, simplest
from ...type_relations import required
from ...types import Choice, DictOf, Field, ListOf, Maybe, Record, SetOf, TupleOf, Type
from ..files import declared_names, file_source
from ..ir.result_equations import parts, path_to
from .split_functions import DECISIONS

_SLICES = "A loop takes a slice or a copy, which refuses an iterator that it would use up."

Records = Mapping[str, Any]


@dataclass(frozen=True)
class Position:
    """A value within a parameter."""

    parameter: Field
    type: Type
    subject: str
    words: str
    """What an error calls it."""
    headers: tuple[str, ...] = ()
    """The loops and the tests for None that lead to it."""
    holding: Callable[[Any, Records], Any] = lambda value, _: value
    """An argument that has the given value here."""

    def inner(
        self, type: Type, subject: str, words: str, wrap: Callable[[Any, Records], Any], *header: str
    ) -> "Position":
        def holding(value: Any, records: Records) -> Any:
            return self.holding(wrap(value, records), records)

        return Position(self.parameter, type, subject, words, (*self.headers, *header), holding)

    @property
    def allowed(self) -> tuple[Any, ...]:
        """Nothing unless this is a Literal, or an optional one."""
        match self.type:
            case Choice(values):
                return values
            case Maybe(Choice(values)):
                return (*values, None)
        return ()

    @property
    def lookalikes(self) -> list[bool]:
        """Python holds True equal to 1, and a Literal does not."""
        kinds = set(map(type, self.allowed))
        return [flag for flag in (True, False) if flag in self.allowed and bool not in kinds]

    @property
    def cost(self) -> int:
        return len(self.headers) + (2 if self.lookalikes else 1)


def literal_positions(operation: Operation) -> list[Position]:
    taken = {each.name for each in operation.parameters}
    roots = (Position(each, each.type, each.name, each.name) for each in operation.parameters)
    return [spot for root in roots for spot in _within(root, taken)]


def _within(spot: Position, taken: set[str]) -> Iterator[Position]:
    if spot.allowed:
        yield spot
        return
    variable = unused("item", taken)
    for inner in _inner(spot, variable):
        yield from _within(inner, taken | {variable} if inner.subject == variable else taken)


def _inner(spot: Position, variable: str) -> Iterator[Position]:
    whole, subject, words = spot.type, spot.subject, spot.words
    match whole:
        case Maybe(item):
            yield spot.inner(item, subject, words, lambda value, _: value, f"if {subject} is not None:")
        case Record() | TupleOf(_, False):
            yield from (_part(spot, key, part) for key, part in parts(whole).items())
        case DictOf(key, item):
            loop = f"for {variable} in {subject}"
            yield spot.inner(
                key, variable, f"a key of {words}", lambda bad, made: {bad: simplest(item, made)}, f"{loop}:"
            )
            yield spot.inner(
                item, variable, f"a value of {words}", lambda bad, made: {simplest(key, made): bad}, f"{loop}.values():"
            )
        case ListOf(item) | SetOf(item) | TupleOf((item,)):
            loop = f"for {variable} in {subject}{'.copy()' if isinstance(whole, SetOf) else '[:]'}:"
            yield spot.inner(
                item,
                variable,
                f"an item of {words}",
                lambda bad, made: collect(whole, [simplest(item, made), bad]),
                loop,
            )


def _part(spot: Position, key: str | int, part: Type) -> Position:
    def wrap(value: Any, records: Records) -> Any:
        plain = simplest(spot.type, records)
        return (*plain[:key], value, *plain[key + 1 :]) if isinstance(key, int) else replace(plain, **{key: value})

    words = path_to(spot.words, key) if " " not in spot.words else f"{path_to('', key).lstrip('.')} of {spot.words}"
    return spot.inner(part, path_to(spot.subject, key), words, wrap)


class LiteralChecks:
    """The functions of `_literals.py`."""

    def __init__(self, module: Module) -> None:
        self._taken = declared_names(module) | {each.name for owner in module.operations for each in owner.parameters}
        self._constants: dict[str, str] = {}
        """The name of each, by its source."""
        self.functions: dict[str, str] = {}
        self._calls = {
            each.name: [self._define(each, run) for run in _runs(literal_positions(each))] for each in module.operations
        }

    def _claim(self, wanted: str) -> str:
        name = unused(wanted, self._taken)
        self._taken.add(name)
        return name

    def _define(self, operation: Operation, spots: list[Position]) -> str:
        """Adds a function that checks the positions, and returns the call to it."""
        name = self._claim(f"check_literals_of_{operation.name}")
        parameters = {spot.parameter.name: spot.parameter.type for spot in spots}
        lines = [f"def {name}({', '.join(f'{key}: {found}' for key, found in parameters.items())}) -> None:"]
        entered: tuple[str, ...] = ()
        for spot in spots:
            block = [*spot.headers, *self._refusal(spot)]
            shared = max(depth for depth in range(len(block)) if tuple(block[:depth]) == entered[:depth])
            lines += ["    " * (depth + 1) + block[depth] for depth in range(shared, len(block))]
            entered = spot.headers
        self.functions[name] = "\n".join(lines)
        return f"{name}({', '.join(parameters)})"

    def _refusal(self, spot: Position) -> list[str]:
        listed, subject = repr(spot.allowed), spot.subject
        if listed not in self._constants:
            stem = required(spot.type).alias or re.findall(r"\w+", subject if "." in subject else spot.words)[-1]
            self._constants[listed] = self._claim(f"_{stem.upper()}_VALUES")
        name = self._constants[listed]
        lookalike = f"isinstance({subject}, bool) or " if spot.lookalikes else ""
        message = f"{spot.words} must be one of {{{name}}}, not {{{subject}!r}}"
        return [f"if {lookalike}{subject} not in {name}:", f'raise ValueError(f"{message}")']

    def file(self, imports: Mapping[str, str]) -> str:
        constants = [f"{name} = {listed}" for listed, name in self._constants.items()]
        blocks = list(self.functions.values())
        doc = ["Refuses a value that its Literal does not list.", _SLICES if _has_loop(blocks) else ""]
        return file_source(doc, [*constants, *blocks], imports) if blocks else ""

    def guarded(self, definition: str) -> str:
        """The function's source, with its checks after the docstring."""
        function = next(node for node in ast.parse(definition).body if isinstance(node, ast.FunctionDef))
        first, lines = function.body[0], definition.split("\n")
        place = first.lineno - 1 if ast.get_docstring(function) is None else first.end_lineno
        calls = [" " * first.col_offset + call for call in self._calls.get(function.name, ())]
        return "\n".join([*lines[:place], *calls, *lines[place:]])


def _has_loop(blocks: list[str]) -> bool:
    return any("[:]:" in block or ".copy():" in block for block in blocks)


def _runs(spots: list[Position]) -> list[list[Position]]:
    """Splits the positions into runs, each as long as the limit on complexity allows."""
    runs: list[list[Position]] = []
    for spot in spots:
        if not runs or sum(each.cost for each in (*runs[-1], spot)) > DECISIONS:
            runs.append([])
        runs[-1].append(spot)
    return runs
