"""The compiled test that built code refuses a value which its Literal does not list."""

import re
from collections.abc import Iterable
from typing import Any

from ..evaluate import Evaluator
from ..model import Module, Operation
from ..names import unused
from ..solver.concrete import simplest
from ..values import describe
from .checks.common import CheckFile
from .checks.suite import is_compiled, test_name
from .code.literal_checks import Position, literal_positions
from .service.domain import as_built

_CLAIM = "a value that is not listed raises ValueError."


def is_guarded(module: Module, tests: Iterable[str], *, is_built: bool) -> bool:
    """Whether a project that exists has these checks, or is to get them with its first Literal."""
    if not any(map(literal_positions, module.operations)):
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
    for spot in literal_positions(operation):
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


def _outsiders(spot: Position) -> list[Any]:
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
    return [near, *([] if None in spot.allowed else [None]), *spot.lookalikes[:1]]
