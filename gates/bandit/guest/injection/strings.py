"""Expressions that build a string out of parts."""

import ast
import re
from collections.abc import Mapping

from .....sandbox.guest.source import base_name

_METHODS = {"format", "format_map", "join", "replace", "substitute", "safe_substitute"}
_NUMBER_FORMAT = re.compile(r"[\d.,_+ <>-]*[bdeEfFgGnoxX%]")
_CONVERSION = re.compile(r"%(\(\w+\))?[-+ #0\d.]*([a-zA-Z%])")


def parts(node: ast.AST) -> list[ast.expr] | None:
    """The operands whose text ends up in the string that `node` builds, if it builds one."""
    match node:
        case ast.JoinedStr(values):
            return [
                getattr(each, "value", each) if isinstance(each, ast.FormattedValue) else each
                for each in values
                if not _is_number(each)
            ]
        case ast.BinOp(left, ast.Add(), right) | ast.AugAssign(left, ast.Add(), right):
            return _terms(left) + _terms(right)
        case ast.BinOp(left, ast.Mod(), right) | ast.AugAssign(left, ast.Mod(), right):
            return [left, *_formatted(left, right)]
        case ast.Call(ast.Attribute(template, method)) if method in _METHODS:
            return _arguments(node, template, method)
    return None


def _is_number(piece: ast.expr) -> bool:
    match piece:
        case ast.FormattedValue(format_spec=ast.JoinedStr([ast.Constant(str(spec))])):
            return bool(_NUMBER_FORMAT.fullmatch(spec))
    return False


def _terms(node: ast.expr) -> list[ast.expr]:
    terms = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        terms.append(node.right)
        node = node.left
    return [node, *reversed(terms)]


def _formatted(template: ast.expr, values: ast.expr) -> list[ast.expr]:
    """`%d` and its like refuse anything but a number."""
    items = values.elts if isinstance(values, ast.Tuple) else [values]
    kinds = [kind for _, kind in _CONVERSION.findall(literal(template)) if kind != "%"]
    if len(kinds) != len(items):
        return items
    return [item for item, kind in zip(items, kinds, strict=True) if kind in "srac" or isinstance(item, ast.Starred)]


def _arguments(call: ast.Call, template: ast.expr, method: str) -> list[ast.expr]:
    if method == "format" and base_name(template) == "SQL":
        return [template]  # psycopg quotes whatever is not itself SQL.
    return [template, *call.args[method == "replace" :], *(keyword.value for keyword in call.keywords)]


def literal(node: ast.AST | None) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Constant(bytes(data)):
            return data.decode("latin-1")
    return ""


def outline(node: ast.AST, constants: Mapping[str, str]) -> str:
    """The text that `node` builds, with `{}` for whatever is not written out in it or in `constants`."""
    match node:
        case ast.Call(ast.Attribute(separator, "join"), [ast.List(items) | ast.Tuple(items)]):
            return literal(separator).join(outline(item, constants) for item in items)
        case ast.Call(ast.Attribute(template, method)) if method in _METHODS - {"join"}:
            return outline(template, constants)
        case ast.Call(args=[template]) if base_name(node) in ("Template", "dedent"):
            return outline(template, constants)
        case ast.BinOp(template, ast.Mod()) | ast.FormattedValue(template):
            return outline(template, constants)
        case ast.JoinedStr() | ast.BinOp(op=ast.Add()):
            pieces = node.values if isinstance(node, ast.JoinedStr) else _terms(node)
            return "".join(outline(piece, constants) for piece in pieces)
    return literal(node) or constants.get(base_name(node), "{}")
