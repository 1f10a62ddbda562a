"""Existing tests that pin the old behaviour: their expected values are updated, and each update is listed."""

import ast
import re
from collections.abc import Iterator
from itertools import islice

from ....project.differential import Pin, Suite
from ....project.index.names import File
from ....project.outline import defined_name
from ....sandbox.guest.source import FUNCTIONS, last_name, try_expression
from ...results import Difference
from ...stages.run_tests import failures, refuse
from ...workspace import Changes, Workspace

_ROUNDS = 12
"""A test stops at its first failed assertion, so each further one takes another run."""


def update_expectations(
    work: Workspace, changes: Changes, failed: list[str], suite: Suite
) -> tuple[Changes, list[Difference]]:
    """`changes` must already be known to do what the delta says."""
    tests: Changes = {}
    updates: list[Difference] = []
    earlier, files = set(suite.failed) - set(failed), sorted({test.partition("::")[0] for test in failed})
    for _ in range(_ROUNDS):
        if not (edits := _edits(work, changes | tests, failed, suite)):
            break
        for (path, start, end), (test, new) in sorted(edits.items(), reverse=True):
            text = work.text(path, tests)
            updates.append(Difference(call=test, old=text[start:end], new=new))
            tests |= work.written({path: text[:start] + new + text[end:]})
        suite = work.run_tests(changes | tests, tests=files)
        if not (failed := sorted(set(suite.failed) - earlier)):
            return tests, sorted(updates, key=lambda update: update.call)
    refuse(
        work,
        failures({test: suite.failed[test] for test in failed}),
        f"{failed[0]} pins the old behaviour, in a way that Forge cannot update.",
        "Rewrite it for the new behaviour, then start the edit again with --accept-failing.",
    )


def _edits(
    work: Workspace, changes: Changes, failed: list[str], suite: Suite
) -> dict[tuple[str, int, int], tuple[str, str]]:
    """By place: the test, and its new expected value."""
    edits = {}
    for test in filter(suite.pins.__contains__, failed):
        if (path := test.partition("::")[0]) in work.project.tests:
            source = File(path, work.text(path, changes))
            for node, actual in islice(_expectations(source, suite.pins[test]), 1):
                start, end = source.span(node)
                double = '"' in source.text[start:end] and not set('"\\') & set(actual)
                edits[path, start, end] = test, actual.replace("'", '"') if double else actual
    return edits


def _expectations(source: File, pin: Pin) -> Iterator[tuple[ast.expr, str]]:
    """A side of the failed comparison that is a plain value, with the value of the other side."""
    statements = (node for node in ast.walk(ast.parse(source.text)) if isinstance(node, ast.stmt))
    around = [node for node in statements if node.lineno <= pin.line <= (node.end_lineno or 0)]
    for side, actual in zip(_sides(around[-1])[::-1], pin.sides, strict=False):
        found = list(_written(side, around, pin))
        if len(found) == 1 and _is_value(found[0]) and _is_value_text(actual):
            yield found[0], actual


def _written(side: ast.expr, around: list[ast.stmt], pin: Pin) -> Iterator[ast.expr]:
    """Where the value of `side` is written: there, inside `approx`, in a variable or in `parametrize`."""
    if isinstance(side, ast.Call) and last_name(side) == "approx":
        yield from _written(side.args[0], around, pin)
    elif not isinstance(side, ast.Name):
        yield side
    else:
        yield from _bound(side, around, pin)


def _bound(side: ast.Name, around: list[ast.stmt], pin: Pin) -> Iterator[ast.expr]:
    for function in (node for node in around if isinstance(node, FUNCTIONS)):
        yield from (
            each.value for each in function.body if isinstance(each, ast.Assign) and defined_name(each) == side.id
        )
        for decorator in function.decorator_list:
            yield from _in_table(decorator, side.id, pin)


def _sides(statement: ast.stmt) -> list[ast.expr]:
    match statement:
        case ast.Assert(ast.Compare(left, [_], [right])) | ast.Expr(ast.Call(args=[left, right, *_])):
            return [left, right]
    return []


def _in_table(table: ast.expr, name: str, pin: Pin) -> Iterator[ast.expr]:
    """The cell that the failing test was given."""
    match table:
        case ast.Call(ast.Attribute(attr="parametrize"), [heading, ast.List(rows) | ast.Tuple(rows), *_]):
            names = re.findall(r"\w+", ast.unparse(heading))
            for row in rows:
                cells = dict(zip(names, getattr(row, "elts", getattr(row, "args", [row])), strict=False))
                if name in cells and all(
                    ast.unparse(cell) == pin.row.get(key) for key, cell in cells.items() if _is_value(cell)
                ):
                    yield cells[name]


def _is_value(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) == "Decimal" and all(map(_is_value, node.args))
    return not isinstance(node, ast.Name) and all(map(_is_value, ast.iter_child_nodes(node)))


def _is_value_text(text: str) -> bool:
    return bool((node := try_expression(text)) and _is_value(node))
