"""Reading tasks from a suite that comes with Forge, or from a TOML file. Nothing in them is run here."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from ...compiler.runs.jobs import require_text
from ...core.errors import UsageError
from ...core.extras import require_extra
from ...core.files import read_text
from ...core.text import suggest
from .results import ALL
from .tasks import Task, function_in

MAX_BYTES = 2_000_000
_HUMANEVAL_STEP = 4
_MOST_CALLS = 100_000
_FORM = "Write each task as a [[group]] table with `text`, `reference` and `calls`."
_INPUT = r"[^\W\d]\w*:(?:int|nat|float|bool|str)"
_MEANS = """\
def {function}({names}):
    error = ValueError()
    if (_result := ({means})) is error:
        raise error
    return _result
"""


def _humaneval() -> list[Task]:
    """Chen et al., 2021, under the MIT licence. Only its data is read."""
    require_extra("humaneval", "human_eval", "The HumanEval suite")
    return [
        Task(name, "humaneval", each["prompt"].strip(), each["entry_point"], test=each["test"], given=each["prompt"])
        for name, each in import_module("human_eval.data").read_problems().items()
    ]


SUITES: dict[str, Callable[[], list[Task]]] = {
    "intents": lambda: _read_tasks(Path(__file__).with_name("intents.toml")),
    "policies": lambda: _read_tasks(Path(__file__).with_name("policies.toml")),
    "humaneval": lambda: _humaneval()[::_HUMANEVAL_STEP],
    "humaneval-all": _humaneval,
}


def load_tasks(suite: str) -> list[Task]:
    """`suite` is the name of one, or else a file."""
    if suite in SUITES:
        return SUITES[suite]()
    path = Path(suite)
    if not (path.suffix or path.name != suite or path.exists()):
        raise UsageError(f"There is no suite or file `{suite}`.", suggest(suite, SUITES))
    return _read_tasks(path)


def _read_tasks(path: Path) -> list[Task]:
    try:
        groups = tomllib.loads(read_text(path, MAX_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.", _FORM) from error
    tasks = [task for group, tables in groups.items() for task in _group(path, group, tables)]
    if not tasks:
        raise UsageError(f"{path} has no tasks.", _FORM)
    seen: Counter[str] = Counter()
    for at, task in enumerate(tasks):
        seen[task.id] += 1
        if seen[task.id] > 1:
            tasks[at] = replace(task, id=f"{task.id} ({seen[task.id]})")
    return tasks


def _group(path: Path, group: str, tables: object) -> list[Task]:
    if not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
        raise UsageError(f"`{group}` in {path} is not a group of tasks.", _FORM)
    if group == ALL:
        raise UsageError(f"{path} has a group `{ALL}`, which is the name of the groups' sum.", "Rename it.")
    tasks = []
    for number, table in enumerate(tables, 1):
        try:
            tasks.append(_task(group, table))
        except UsageError as error:
            raise UsageError(f"{path}, task {number} of `{group}`: {error.message}", error.help) from error
    return tasks


def _task(group: str, table: dict[str, Any]) -> Task:
    text = require_text("text", _string(table, "text"))
    reference, calls = _from_means(table) if "means" in table else (_string(table, "reference"), _calls(table))
    if wrong := [call for call in calls if function_in(call) is None]:
        raise UsageError(f"`{wrong[0]}` is not a call with literal arguments.", "Write it like `fee(5, True)`.")
    function, *others = sorted({str(function_in(call)) for call in calls})
    if others:
        raise UsageError(f"The calls are of both `{function}` and `{others[0]}`.", "Give each function a task.")
    return Task(function, group, text, function, reference, tuple(call.strip() for call in calls))


def _string(table: Mapping[str, object], key: str) -> str:
    if not isinstance(value := table.get(key), str):
        raise UsageError(f"`{key}` is missing, or is not a string.", _FORM)
    return value


def _calls(table: Mapping[str, object]) -> list[str]:
    calls = table.get("calls")
    if not (calls and isinstance(calls, list) and all(isinstance(call, str) for call in calls)):
        raise UsageError("`calls` is missing, or is not a list of strings.", 'Write it like ["fee(5, True)"].')
    return calls


def _from_means(table: dict[str, Any]) -> tuple[str, list[str]]:
    if not re.fullmatch(rf"\w+\({_INPUT}(, *{_INPUT})*\)", _string(table, "inputs")):
        kinds = "The kinds are int, nat, float, bool and str."
        raise UsageError("`inputs` is not of the form `fee(total:nat, express:bool)`.", kinds)
    function, names, cases = inputs_of(table)
    reference = _MEANS.format(function=function, names=", ".join(names), means=_string(table, "means"))
    return reference, [f"{function}({', '.join(map(repr, case))})" for case in cases]


def inputs_of(intent: Mapping[str, str]) -> tuple[str, tuple[str, ...], list[tuple[object, ...]]]:
    """The function, its inputs' names in `means`, and values on each side of every number in the text."""
    function, *inputs = re.split(r"[(), ]+", intent["inputs"].rstrip(")"))
    names, kinds = zip(*(each.split(":") for each in inputs), strict=True)
    values = [_values(kind, intent["text"]) for kind in kinds]
    if prod(map(len, values)) > _MOST_CALLS:
        raise UsageError(f"`inputs` makes more than {_MOST_CALLS:,} calls.", "Give `reference` and `calls` instead.")
    return function, names, list(product(*values))


def _values(kind: str, text: str) -> list[object]:
    numbers = {0, 2, 7, *(float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*(?:\.\d+)?", text))}
    whole = sorted({int(number) + step for number in numbers for step in (-1, 0, 1)} | {3 * int(max(numbers))})
    natural = [number for number in whole if number >= 0]
    quoted = re.findall(r'"(.*?)"', text) if kind == "str" else []
    return [*_of_kind(kind, whole, natural, sorted(numbers)), *quoted]


def _of_kind(kind: str, whole: list[int], natural: list[int], numbers: list[float]) -> list[object]:
    if kind == "float":
        return [number + step for number in (*numbers, *natural) for step in (0.0, 0.25)]
    texts = ["x" * size for size in natural if size < 50]
    return list({"int": whole, "nat": natural, "bool": [False, True], "str": texts}[kind])
