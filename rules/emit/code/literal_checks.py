"""The checks by which built code refuses a value that its Literal does not list, and the test of them.

Forge puts them before the function's own code, so they hold whoever wrote that.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...evaluate import Evaluator
from ...model import Module, Operation
from ...solver.concrete import collect, simplest
from ...typecheck.relations import required
from ...types import Choice, DictOf, Field, ListOf, Maybe, Record, SetOf, TupleOf, Type
from ...values import describe
from ..checks.common import CheckFile
from ..checks.suite import is_compiled, test_name
from ..files import declared_names, file_source
from ..ir.result_equations import parts, path_to
from ..ir.translation import unused
from ..service.domain import as_built
from .split_functions import DECISIONS

_CLAIM = "a value that is not listed raises ValueError."
_SLICES = "A loop takes a slice or a copy, which refuses an iterator that it would use up."

Records = Mapping[str, Any]


@dataclass(frozen=True)
class _Spot:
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

    def inner(self, type: Type, subject: str, words: str, wrap: Callable[[Any, Records], Any], *header: str) -> "_Spot":
        def holding(value: Any, records: Records) -> Any:
            return self.holding(wrap(value, records), records)

        return _Spot(self.parameter, type, subject, words, (*self.headers, *header), holding)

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
        return len(self.headers) + 1 + bool(self.lookalikes)


def _literals(operation: Operation) -> list[_Spot]:
    taken = {each.name for each in operation.parameters}
    roots = (_Spot(each, each.type, each.name, each.name) for each in operation.parameters)
    return [spot for root in roots for spot in _within(root, taken)]


def _within(spot: _Spot, taken: set[str]) -> Iterator[_Spot]:
    if spot.allowed:
        yield spot
        return
    variable = unused("item", taken)
    for inner in _inner(spot, variable):
        yield from _within(inner, taken | {variable} if inner.subject == variable else taken)


def _inner(spot: _Spot, variable: str) -> Iterator[_Spot]:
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


def _part(spot: _Spot, key: str | int, part: Type) -> _Spot:
    def wrap(value: Any, records: Records) -> Any:
        plain = simplest(spot.type, records)
        return (*plain[:key], value, *plain[key + 1 :]) if isinstance(key, int) else replace(plain, **{key: value})

    words = path_to(spot.words, key) if " " not in spot.words else f"{path_to('', key).lstrip('.')} of {spot.words}"
    return spot.inner(part, path_to(spot.subject, key), words, wrap)


class Checks:
    """The functions of `_literals.py`."""

    def __init__(self, module: Module) -> None:
        self._taken = declared_names(module) | {each.name for owner in module.operations for each in owner.parameters}
        self._constants: dict[str, str] = {}
        """The name of each, by its source."""
        self.functions: dict[str, str] = {}
        self._calls = {
            each.name: [self._define(each, run) for run in _runs(_literals(each))] for each in module.operations
        }

    def _claim(self, wanted: str) -> str:
        name = unused(wanted, self._taken)
        self._taken.add(name)
        return name

    def _define(self, operation: Operation, spots: list[_Spot]) -> str:
        """Returns the call."""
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

    def _refusal(self, spot: _Spot) -> list[str]:
        listed, subject = repr(spot.allowed), spot.subject
        if listed not in self._constants:
            stem = required(spot.type).alias or re.findall(r"\w+", subject if "." in subject else spot.words)[-1]
            self._constants[listed] = self._claim(f"_{stem.upper()}_VALUES")
        name = self._constants[listed]
        lookalike = f"isinstance({subject}, bool) or " * bool(spot.lookalikes)
        message = f"{spot.words} must be one of {{{name}}}, not {{{subject}!r}}"
        return [f"if {lookalike}{subject} not in {name}:", f'raise ValueError(f"{message}")']

    def file(self, imports: Mapping[str, str]) -> str:
        constants = [f"{name} = {listed}" for listed, name in self._constants.items()]
        blocks = list(self.functions.values())
        doc = ["Refuses a value that its Literal does not list.", _SLICES * _has_loop(blocks)]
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


def _runs(spots: list[_Spot]) -> list[list[_Spot]]:
    """As many in each as the limit on complexity allows."""
    runs: list[list[_Spot]] = []
    for spot in spots:
        if not runs or sum(each.cost for each in (*runs[-1], spot)) > DECISIONS:
            runs.append([])
        runs[-1].append(spot)
    return runs


def is_guarded(module: Module, tests: Iterable[str], *, is_built: bool) -> bool:
    """Whether a project that exists has these checks, or is to get them with its first Literal."""
    if not any(map(_literals, module.operations)):
        return is_built
    return any(
        tests_literals(text) and any(is_compiled(module, each, text) for each in module.operations) for text in tests
    )


def tests_literals(text: str) -> bool:
    """Whether a compiled file has the test. Hand-written code is not held to it."""
    return _CLAIM in text


def literal_test_name(operation: Operation) -> str:
    return unused("test_literals", set(map(test_name, operation.rules)))


def literal_test(module: Module, operation: Operation) -> str:
    """A file with just that test, or nothing. The checks come first, so a service's function needs no tables."""
    file, records = CheckFile(module), Evaluator(module).records
    context = dict.fromkeys(each.name for each in as_built(module, operation).parameters)
    lines = []
    for spot in _literals(operation):
        for value in _outsiders(spot):
            given = {each.name: simplest(each.type, records) for each in operation.parameters}
            given[spot.parameter.name] = spot.holding(value, records)
            pattern = "^" + re.sub(r"[.\[\]]", r"\\\g<0>", spot.words) + " must be one of"
            lines += [
                f'    with {file.imported("pytest", "")}.raises(ValueError, match=r"{pattern}"):',
                f"        {file.under_test(operation)}({describe(context | given)})",
            ]
    name = literal_test_name(operation)
    head = [f"def {name}() -> None:", f'    """{name.removeprefix("test_").capitalize()}: {_CLAIM}"""']
    return file.source([], ["\n".join([*head, *lines])]) if lines else ""


def _outsiders(spot: _Spot) -> list[Any]:
    """The likely slips: another case or a neighbouring number, None, and True for 1."""
    first = spot.allowed[0]
    if isinstance(first, str):
        near = next(
            each
            for each in (first.capitalize(), first.lower(), unused(first, spot.allowed))
            if each not in spot.allowed
        )
    else:
        near = max(each for each in spot.allowed if isinstance(each, int)) + 1
    return [near, *[None] * (None not in spot.allowed), *spot.lookalikes[:1]]
