"""`forge rules import` against the DMN TCK: python benchmarks/dmn_tck.py FOLDER

FOLDER is one level of a checkout of https://github.com/dmn-tck/tck, such as TestCases/compliance-level-2.
Each model in it is imported, and the rules' evaluator is asked for every result that the model's test files expect.
The rules must also come back the same from a workbook and a CSV file. It exits 1 if a result is wrong, if a round
trip loses something, or if under 90% of the models with a decision table give every result.
"""

import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import parse

from forge.core.errors import UsageError
from forge.rules.evaluate import Evaluator, NotFixed, TooCostly, Undefined
from forge.rules.exchange import export_rules, import_rules
from forge.rules.load import load
from forge.rules.model import Operation
from forge.rules.type_relations import required
from forge.rules.types import INT, ListOf, Record, Type
from forge.rules.values import from_json, to_json

XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
TOLERANCE = Decimal("1e-8")
"""That of the TCK's own runners, since its expected numbers are cut short."""


class Refused(Exception):
    """The rules give no result for this case, and say why."""


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def value_in(node: Element) -> Any:
    if (items := node.find("{*}list")) is not None:
        return [value_in(item) for item in items]
    if components := node.findall("{*}component"):
        return {key(each.get("name", "")): value_in(each) for each in components}
    value = node.find("{*}value")
    if value is None or value.get(f"{XSI}nil") == "true":
        return None
    kind, text = value.get(f"{XSI}type", "").rpartition(":")[2], value.text or ""
    if kind == "boolean":
        return text.strip() == "true"
    return Decimal(text) if kind in ("decimal", "double") else text


def as_json(type: Type, value: Any) -> Any:
    type = required(type)
    if isinstance(type, Record) and isinstance(value, dict):
        return {each.name: as_json(each.type, value.get(key(each.name))) for each in type.fields}
    if isinstance(type, ListOf) and isinstance(value, list):
        return [as_json(type.item, item) for item in value]
    return int(value) if type == INT and isinstance(value, Decimal) and value == int(value) else value


def result_of(evaluator: Evaluator, operation: Operation, inputs: dict[str, Any]) -> Any:
    arguments = {}
    for each in operation.parameters:
        try:
            arguments[each.name] = from_json(evaluator, each.type, as_json(each.type, inputs.get(key(each.name))))
        except ValueError as error:
            raise Refused(f"{operation.name}: `{each.name}` is {inputs.get(key(each.name))}, {error}") from None
    try:
        result = evaluator.result(operation, arguments)
        if broken := evaluator.broken(operation, arguments, result):
            raise Refused(f"{operation.name}: {broken[0].label} conflicts with another rule")
    except (NotFixed, TooCostly, Undefined) as error:
        raise Refused(f"{operation.name}: {error}") from None
    return result


def agrees(result: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        fields = {key(name): value for name, value in getattr(result, "__dict__", {}).items()}
        return fields.keys() == expected.keys() and agrees([*map(fields.get, expected)], [*expected.values()])
    if isinstance(expected, list):
        return isinstance(result, list) and len(result) == len(expected) and all(map(agrees, result, expected))
    if isinstance(expected, Decimal):
        return type(result) in (int, Decimal) and abs(result - expected) < TOLERANCE
    return json.dumps(to_json(result)) == json.dumps(expected)


def verdicts(model: Path, text: str) -> Iterator[tuple[str, str]]:
    """For each expected result: `right`, `wrong` or `refused`, and why."""
    evaluator = Evaluator(load(text))
    for file in sorted(model.parent.glob("*-test-*.xml")):
        for case in parse(file).iterfind("{*}testCase"):
            inputs = {key(each.get("name", "")): value_in(each) for each in case.iterfind("{*}inputNode")}
            yield from (verdict_on(evaluator, node, inputs) for node in case.iterfind("{*}resultNode"))


def verdict_on(evaluator: Evaluator, node: Element, inputs: dict[str, Any]) -> tuple[str, str]:
    name, expected = node.get("name", ""), value_in(next(node.iterfind("{*}expected"), node))
    operations = {key(each.name): each for each in evaluator.module.operations}
    if not (operation := operations.get(key(name)) or operations.get(key(f"decision {name}"))):
        return "refused", f"no operation stands for {name}"
    try:
        result = result_of(evaluator, operation, inputs)
    except Refused as reason:
        return "refused", str(reason)
    return "right" if agrees(result, expected) else "wrong", f"{name} is {result!r}, not {expected!r}"


def survives_sheets(text: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("model.xlsx", "model.csv")]
        for path in paths:
            path.write_bytes(export_rules(text, path))
        return all(import_rules(path).text == text for path in paths)


def judge(model: Path) -> str:
    try:
        text = import_rules(model).text
    except UsageError as error:
        print(f"refused  {error.message.splitlines()[0]}")
        return "refused"
    found = list(verdicts(model, text)) or [("refused", "it has no test")]
    tally = Counter(verdict for verdict, _ in found)
    worst = next(verdict for verdict in ("wrong", "refused", "right") if tally[verdict])
    reason = "" if worst == "right" else next(f"; {why}" for verdict, why in found if verdict == worst)
    worst = worst if survives_sheets(text) else "lost"
    print(f"{worst:8} {model.name}: {tally['right']} of {len(found)} results{reason}"[:240])
    return worst


def main(folder: Path) -> int:
    tables: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for model in sorted(folder.rglob("*.dmn")):
        (tables if re.search(rb"<(\w+:)?decisionTable\b", model.read_bytes()) else others)[judge(model)] += 1
    for title, tally in (("With a decision table", tables), ("Other models", others)):
        counts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in ("right", "refused", "wrong", "lost"))
        print(f"{title}: {tally.total()}; {counts}")
    faults = sum((tables + others)[verdict] for verdict in ("wrong", "lost"))
    return int(bool(faults) or not tables or tables["right"] < 0.9 * tables.total())


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if sys.argv[1:] else __doc__)
