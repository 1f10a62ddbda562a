"""Runs in the sandbox, with the standard library alone.

Given a module, it holds that module's function to the task. Without one, it prints the reference's results.
"""

import ast
import importlib
import inspect
import json
import math
import runpy
import sys
import tempfile
from collections.abc import Callable
from numbers import Number
from pathlib import Path
from typing import Any

_ERROR = object()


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


def _reference_results(task: dict[str, Any]) -> list[object]:
    reference = _load(task["reference"]).get(task["function"])
    if not callable(reference):
        sys.exit(f"it defines no function `{task['function']}`")
    for call in task["calls"]:
        arguments, keywords = _arguments(call)
        try:
            inspect.signature(reference).bind(*arguments, **keywords)
        except TypeError as error:
            sys.exit(f"{call} does not fit it: {error}")
    return [_result(reference, call) for call in task["calls"]]


def _judge(task: dict[str, Any], module: str) -> None:
    results = _reference_results(task) if task["reference"] else []
    candidate = getattr(importlib.import_module(module), task["function"])
    for call, wanted in zip(task["calls"], results, strict=True):
        if not _same(got := _result(candidate, call), wanted):
            sys.exit(f"{call} gives {_shown(got)}, not {_shown(wanted)}")
    if task["test"]:
        _load(task["test"], **_load(task["given"]) | {task["function"]: candidate})["check"](candidate)


def main() -> None:
    order, results = json.load(sys.stdin), []
    if order["module"]:
        _judge(order["task"], order["module"])
    else:
        results = list(map(_shown, _reference_results(order["task"])))
    print(f"\n{json.dumps(results)}\n{order['word']}")


if __name__ == "__main__":
    main()
