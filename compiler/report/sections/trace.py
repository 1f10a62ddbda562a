"""From a rule to the test, the code and the mutants that belong to it."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from ..model import RunReport


def definition(name: str, sources: Iterable[str]) -> str:
    """The first function called `name`, with its decorators. Empty if there is none."""
    found = (_definitions(source).get(name) for source in sources if f"def {name}(" in source)
    return next(filter(None, found), "")


@lru_cache(maxsize=8)
def _definitions(source: str) -> dict[str, str]:
    lines, found = source.split("\n"), {}
    with suppress(SyntaxError, ValueError):  # A placeholder for a secret need not be Python.
        for node in reversed(ast.parse(source).body):
            if isinstance(node, ast.FunctionDef):
                start = min(each.lineno for each in (node, *node.decorator_list))
                found[node.name] = "\n".join(lines[start - 1 : node.end_lineno])
    return found


def kills(report: RunReport) -> dict[str, list[str]]:
    """By test, a diff of each mutant on which it was the first to fail."""
    diffs: dict[str, list[str]] = defaultdict(list)
    for kill in (kill for gate in report.gates for kill in gate.facts.get("kills", ())):
        lines = [sign + line for sign, key in (("-", "before"), ("+", "after")) for line in kill[key].split("\n")]
        diffs[kill["test"]].append("\n".join(lines))
    return dict(diffs)
