"""Existing tests that pin the old behaviour: their expected values are updated, and each update is listed."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from ...core.errors import BlockedError
from . import stages
from .bench import Pin, Suite, run_tests
from .impact.names import FUNCTIONS, Source, last_name
from .report import Difference
from .workspace import Changes, Workspace

_ROUNDS = 12
"""A test stops at its first failed assertion, so each further one takes another run."""


def updated(work: Workspace, changes: Changes, failed: list[str], suite: Suite) -> tuple[Changes, list[Difference]]:
    """`changes` must already be known to do what the delta says."""
    tests: Changes = {}
    updates: list[Difference] = []
    for _ in range(_ROUNDS):
        edits = {
            edit: test
            for test in failed
            if test in suite.pins and (edit := _edit(work, changes | tests, test, suite.pins[test]))
        }
        if not edits:
            break
        for (path, start, end, new), test in sorted(
            {key[:3]: (key, test) for key, test in edits.items()}.values(), reverse=True
        ):
            text = work.text(path, tests)
            updates.append(Difference(call=test, old=text[start:end], new=new))
            tests |= work.written({path: text[:start] + new + text[end:]})
        files = sorted({test.partition("::")[0] for test in failed})
        earlier, suite = set(suite.failed) - set(failed), run_tests(work, changes | tests, tests=files)
        if not (failed := sorted(set(suite.failed) - earlier)):
            return tests, sorted(updates, key=lambda update: update.call)
    work.session.report.findings = stages.failures({test: suite.failed[test] for test in failed})
    raise BlockedError(
        f"{failed[0]} pins the old behaviour, in a way that Forge cannot update.",
        "Nothing was changed. Rewrite it for the new behaviour, then start the edit again with --accept-failing.",
    )


def _edit(work: Workspace, changes: Changes, test: str, pin: Pin) -> tuple[str, int, int, str] | None:
    path = test.partition("::")[0]
    if path not in work.project.tests:
        return None
    source = Source(path, work.text(path, changes))
    around = [
        node
        for node in ast.walk(ast.parse(source.text))
        if isinstance(node, ast.stmt) and node.lineno <= pin.line <= (node.end_lineno or 0)
    ]
    for side, actual in zip(_sides(around[-1])[::-1], pin.sides, strict=False):
        expected = side.args[0] if isinstance(side, ast.Call) and last_name(side) == "approx" else side
        found = list(_in_table(around, expected.id, pin)) if isinstance(expected, ast.Name) else [expected]
        if len(found) == 1 and _is_value(found[0]) and _is_value_text(actual):
            start, end = source.span(found[0])
            double = '"' in source.text[start:end] and '"' not in actual and "\\" not in actual
            return path, start, end, actual.replace("'", '"') if double else actual
    return None


def _sides(statement: ast.stmt) -> list[ast.expr]:
    match statement:
        case ast.Assert(ast.Compare(left, [_], [right])) | ast.Expr(ast.Call(args=[left, right, *_])):
            return [left, right]
    return []


def _in_table(around: list[ast.stmt], name: str, pin: Pin) -> Iterator[ast.expr]:
    """The cell of `parametrize` that the failing test was given."""
    decorators = [each for node in around if isinstance(node, FUNCTIONS) for each in node.decorator_list]
    for table in (each for each in decorators if isinstance(each, ast.Call) and last_name(each) == "parametrize"):
        with suppress(ValueError, IndexError, AttributeError):
            given = ast.literal_eval(table.args[0])
            names = given.replace(",", " ").split() if isinstance(given, str) else list(given)
            for row in getattr(table.args[1], "elts", ()):
                cells = getattr(row, "elts", None) or getattr(row, "args", [row])
                if all(
                    ast.unparse(cell) == pin.row.get(key) or not _is_value(cell)
                    for key, cell in zip(names, cells, strict=True)
                ):
                    yield cells[names.index(name)]


def _is_value(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) == "Decimal" and all(map(_is_value, node.args))
    return not isinstance(node, ast.Name) and all(map(_is_value, ast.iter_child_nodes(node)))


def _is_value_text(text: str) -> bool:
    try:
        return _is_value(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError):
        return False
