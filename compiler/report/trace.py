"""From a rule to the test, the code and the mutants that belong to it."""

import ast
from collections import defaultdict
from collections.abc import Iterable

from .model import RunReport


def definition(name: str, sources: Iterable[str]) -> str:
    """The first function called `name`, with its decorators. Empty if there is none."""
    for source in sources:
        for node in ast.parse(source).body if f"def {name}(" in source else ():
            if isinstance(node, ast.FunctionDef) and node.name == name:
                start = min(each.lineno for each in (node, *node.decorator_list))
                return "\n".join(source.split("\n")[start - 1 : node.end_lineno])
    return ""


def kills(report: RunReport) -> dict[str, list[str]]:
    """By test, a diff of each mutant on which it was the first to fail."""
    diffs: dict[str, list[str]] = defaultdict(list)
    for kill in (kill for gate in report.gates for kill in gate.facts.get("kills", ())):
        lines = [sign + line for sign, key in (("-", "before"), ("+", "after")) for line in kill[key].split("\n")]
        diffs[kill["test"]].append("\n".join(lines))
    return dict(diffs)
