"""The values that code holds, as source. A fault is likeliest at one of them, or just beside it."""

import ast
from collections.abc import Iterator

from ...rules.names import free_names
from ...sandbox.guest.source import Function, is_prose
from .program import Program, TopLevel

_MAKERS = frozenset({"Decimal", "date", "datetime", "timedelta"})
_LONGEST = 200


def constants_in(program: Program, unit: ast.AST) -> Iterator[str]:
    """Expressions that its module can evaluate."""
    pending = [unit.node if isinstance(unit, TopLevel) else unit]
    while pending:
        node = pending.pop()
        if _is_closed(program, node) and len(source := ast.unparse(node)) <= _LONGEST:
            yield source
        pending += (child for child in reversed([*ast.iter_child_nodes(node)]) if _counts(program, child, unit))


def _counts(program: Program, node: ast.AST, unit: ast.AST) -> bool:
    """Whether a node may hold constants of the unit. A docstring and an error's text do not."""
    place = program.places.get(node)
    return not (is_prose(node) or isinstance(node, ast.Raise | Function)) and place is not None and place.unit is unit


def _is_closed(program: Program, node: ast.AST) -> bool:
    if not isinstance(node, ast.Constant | ast.Name | ast.BinOp | ast.UnaryOp | ast.Call):
        return False
    calls = (part.func for part in ast.walk(node) if isinstance(part, ast.Call))
    if not all(ast.unparse(function).rpartition(".")[2] in _MAKERS for function in calls):
        return False
    file = program.places[node].file
    return all(name in file.binders and program.scope_of(name, node) is file.tree for name in free_names(node))
