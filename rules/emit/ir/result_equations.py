"""Finds what an outcome says the result is: the whole of it, or some of its fields."""

import ast
from collections.abc import Iterator

from ...solver import forms
from ...type_relations import plain, required
from ...types import BOOL, DECIMAL, FLOAT, INT, Choice, Record, Type
from ..ast_utils import FALSE, TRUE, call, callee, free_names, operands
from .typed import type_at, typed

Path = tuple[str | int, ...]
"""The fields and tuple indexes that lead from `result` to a part of it."""


def path_of(node: ast.AST) -> Path | None:
    match node:
        case ast.Name("result"):
            return ()
        case ast.Attribute(inner, key) | ast.Subscript(inner, ast.Constant(int(key))):
            start = path_of(inner)
            whole = type_at(inner)
            return (*start, key) if start is not None and whole and key in parts(whole) else None
    return None


def parts(whole: Type) -> dict[str | int, Type]:
    return forms.parts(required(whole))


def path_to(whole: str, key: str | int) -> str:
    return f"{whole}[{key}]" if isinstance(key, int) else f"{whole}.{key}"


def built(whole: Type, values: list[ast.expr]) -> ast.expr:
    whole = required(whole)
    if not isinstance(whole, Record):
        return typed(ast.Tuple(values), whole)
    keywords = [ast.keyword(field.name, value) for field, value in zip(whole.fields, values, strict=True)]
    return typed(ast.Call(ast.Name(whole.name), [], keywords), whole)


def fixed_at(outcome: ast.expr, path: Path) -> ast.expr | None:
    """The value that `outcome` gives to that part of the result. It may use the result's other parts."""
    for where, value in _equalities(outcome):
        if where == path[: len(where)] and not _uses(value, where):
            for key in path[len(where) :]:
                value = _part(value, key)
            return value
    choices = [part for part in operands(outcome, ast.And) if isinstance(part, ast.IfExp)]
    return next(filter(None, (_chosen(each, path) for each in choices)), None)


def _chosen(node: ast.IfExp, path: Path) -> ast.expr | None:
    first, second = fixed_at(node.body, path), fixed_at(node.orelse, path)
    return ast.IfExp(node.test, first, second) if first and second and "result" not in free_names(node.test) else None


def _equalities(outcome: ast.expr) -> Iterator[tuple[Path, ast.expr]]:
    for part in operands(outcome, ast.And):
        for side, value in _sides(part):
            if (path := path_of(side)) is not None:
                yield path, value


def _sides(claim: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    match claim:
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            return [(left, right), (right, left)]
        case ast.UnaryOp(ast.Not(), operand):
            return [(operand, FALSE)] if type_at(operand) == BOOL else []
    return [(claim, TRUE)] if type_at(claim) == BOOL else []


def used_paths(node: ast.AST) -> Iterator[Path]:
    if (path := path_of(node)) is not None:
        yield path
        return
    for child in ast.iter_child_nodes(node):
        yield from used_paths(child)


def _uses(value: ast.expr, path: Path) -> bool:
    return any(used[: len(path)] == path[: len(used)] for used in used_paths(value))


def _part(value: ast.expr, key: str | int) -> ast.expr:
    whole = type_at(value)
    known = parts(whole) if whole else {}
    if isinstance(key, int):
        items = value.elts if isinstance(value, ast.Tuple) and len(value.elts) == len(known) else None
        return items[key] if items else typed(ast.Subscript(value, ast.Constant(key)), known.get(key))
    return _given(value, whole).get(key) or typed(ast.Attribute(value, key), known.get(key))


def _given(value: ast.expr, whole: Type | None) -> dict[str | int | None, ast.expr]:
    """The fields, if `value` builds a record."""
    if not isinstance(value, ast.Call) or not whole or callee(value) != required(whole).spelt_out():
        return {}
    return dict(zip(parts(whole), value.args, strict=False)) | {each.arg: each.value for each in value.keywords}


def as_declared(value: ast.expr, wanted: Type) -> ast.expr:
    """`result == value` holds across number types, but the function must return the type that it declares."""
    if isinstance(value, ast.IfExp):
        return typed(ast.IfExp(value.test, as_declared(value.body, wanted), as_declared(value.orelse, wanted)), wanted)
    found, target = INT if callee(value) == "int" else type_at(value), required(wanted)
    if isinstance(value, ast.Constant):
        return _constant(value, target)
    if found is None:
        return value
    converted = _converted(value, required(found), target)
    # The solver, not the type checker, has shown that an optional value is present here.
    present = wanted == target and found != required(found)
    return typed(value, required(found), narrowed=True) if present and converted is value else converted


def _converted(value: ast.expr, found: Type, target: Type) -> ast.expr:
    if isinstance(target, Choice) and not (isinstance(found, Choice) and set(found.values) <= set(target.values)):
        return typed(call("cast", ast.Constant(str(target)), value), target)
    if (plain(found), target) in ((INT, DECIMAL), (FLOAT, INT), (DECIMAL, INT), (BOOL, INT)):
        return typed(call(target.spelt_out(), value), target)
    return value


def _constant(node: ast.Constant, target: Type) -> ast.expr:
    if not isinstance(node.value, int | float):
        return node
    if target == DECIMAL:
        return call("Decimal", node)
    convert = float if target == FLOAT else int if target == INT else None
    return typed(ast.Constant(convert(node.value)), target) if convert and convert(node.value) == node.value else node
