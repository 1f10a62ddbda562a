"""Step: hold a module's function to a task, or with no module give the reference's results."""

import ast
import importlib
import inspect
import math
import runpy
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

from ...sandbox.guest.protocol import Guest, Job

_ERROR = object()


class Grade(NamedTuple):
    word: str
    results: list[str]


@dataclass(frozen=True)
class GradeJob(Job[Grade]):
    """The fields of a `Task` that say what is right, and what to judge."""

    function: str
    reference: str
    calls: Sequence[str]
    test: str
    given: str
    module: str
    word: str
    """A secret to give back at the end, so that code which writes a record of its own has not passed."""


def _load(source: str, **names: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "task.py")
        path.write_text(source, encoding="utf-8")
        return runpy.run_path(str(path), names)


def _arguments(call: str) -> tuple[list[Any], dict[str, Any]]:
    node: Any = ast.parse(call, mode="eval").body
    return list(map(ast.literal_eval, node.args)), {each.arg: ast.literal_eval(each.value) for each in node.keywords}


def _result(function: Callable[..., object], call: str) -> object:
    arguments, keywords = _arguments(call)
    try:
        return function(*arguments, **keywords)
    except Exception:
        return _ERROR


def _shown(result: object) -> str:
    return "error" if result is _ERROR else repr(result)


def _same(got: Any, wanted: Any) -> bool:
    pair = (got, wanted)
    if float in map(type, pair) and all(isinstance(each, Number) for each in pair):
        return math.isclose(got, wanted, rel_tol=1e-12, abs_tol=1e-9) or all(map(math.isnan, pair))
    if type(got) is type(wanted) and isinstance(got, list | tuple):
        return len(got) == len(wanted) and all(map(_same, got, wanted))
    return _same_items(got, wanted) if type(got) is type(wanted) is dict else got == wanted


def _same_items(got: dict[Any, Any], wanted: dict[Any, Any]) -> bool:
    return got.keys() == wanted.keys() and all(_same(got[key], wanted[key]) for key in got)


def _reference_results(job: GradeJob) -> list[object]:
    reference = _load(job.reference).get(job.function)
    if not callable(reference):
        sys.exit(f"it defines no function `{job.function}`")
    for call in job.calls:
        arguments, keywords = _arguments(call)
        try:
            inspect.signature(reference).bind(*arguments, **keywords)
        except TypeError as error:
            sys.exit(f"{call} does not fit it: {error}")
    return [_result(reference, call) for call in job.calls]


def _judge(job: GradeJob, results: list[object]) -> None:
    candidate = getattr(importlib.import_module(job.module), job.function)
    for call, wanted in zip(job.calls, results, strict=True):
        if not _same(got := _result(candidate, call), wanted):
            sys.exit(f"{call} gives {_shown(got)}, not {_shown(wanted)}")
    if job.test:
        _load(job.test, **_load(job.given) | {job.function: candidate})["check"](candidate)


def run(job: GradeJob, guest: Guest[Grade]) -> None:
    results = _reference_results(job) if job.reference else []
    if job.module:
        _judge(job, results)
    guest.emit(Grade(job.word, list(map(_shown, results))))
