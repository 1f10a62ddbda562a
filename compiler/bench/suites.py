"""The tasks. No model is shown a task's test."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from itertools import product
from pathlib import Path

from ...core.errors import UsageError
from ...core.extras import require_extra
from ...core.text import suggest

_HUMANEVAL_STEP = 4

_CHECK = """\
def check(candidate):
    for values in {cases!r}:
        wanted = (lambda {names}, error=Exception: {means})(*values)
        try:
            got = candidate(*values)
        except Exception:
            got = Exception
        is_close = isinstance(got, float) and isinstance(wanted, (int, float)) and abs(got - wanted) < 1e-9
        assert got == wanted or is_close, f"{{values}} gives {{got!r}}, not {{wanted!r}}"
"""


@dataclass(frozen=True)
class Task:
    id: str
    group: str
    text: str
    function: str
    test: str
    """Python that defines `check(candidate)`."""
    given: str = ""
    """Code that the task itself supplies."""


def tasks_of(suite: str) -> list[Task]:
    readers = {"intents": _intents, "humaneval": lambda: _humaneval()[::_HUMANEVAL_STEP], "humaneval-all": _humaneval}
    if suite not in readers:
        raise UsageError(f"There is no suite `{suite}`.", suggest(suite, readers))
    return readers[suite]()


def inputs_of(intent: Mapping[str, str]) -> tuple[str, tuple[str, ...], list[tuple[object, ...]]]:
    """The function, its inputs' names in `means`, and values on each side of every number in the text."""
    function, *inputs = re.split(r"[(), ]+", intent["inputs"].rstrip(")"))
    names, kinds = zip(*(each.split(":") for each in inputs), strict=True)
    return function, names, list(product(*(_values(kind, intent["text"]) for kind in kinds)))


def _values(kind: str, text: str) -> list[object]:
    numbers = {0, 2, 7, *(float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*(?:\.\d+)?", text))}
    whole = sorted({int(number) + step for number in numbers for step in (-1, 0, 1)} | {3 * int(max(numbers))})
    natural = [number for number in whole if number >= 0]
    return [*_of_kind(kind, whole, natural, sorted(numbers)), *re.findall(r'"(.*?)"', text) * (kind == "str")]


def _of_kind(kind: str, whole: list[int], natural: list[int], numbers: list[float]) -> list[object]:
    if kind == "float":
        return [number + step for number in (*numbers, *natural) for step in (0.0, 0.25)]
    texts = ["x" * size for size in natural if size < 50]
    return list({"int": whole, "nat": natural, "bool": [False, True], "str": texts}[kind])


def _intents() -> list[Task]:
    groups = tomllib.loads(Path(__file__).with_name("intents.toml").read_text(encoding="utf-8"))
    tasks = []
    for group, intents in groups.items():
        for intent in intents:
            function, names, cases = inputs_of(intent)
            test = _CHECK.format(cases=cases, names=", ".join(names), means=intent["means"])
            tasks.append(Task(function, group, intent["text"], function, test))
    return tasks


def _humaneval() -> list[Task]:
    """Chen et al., 2021, under the MIT licence. Only its data is read."""
    require_extra("humaneval", "human_eval", "The HumanEval suite")
    problems = import_module("human_eval.data").read_problems().values()
    return [
        Task(each["task_id"], "humaneval", each["prompt"].strip(), each["entry_point"], each["test"], each["prompt"])
        for each in problems
    ]
