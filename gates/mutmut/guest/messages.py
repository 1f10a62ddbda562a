"""Tell whether a mutant changes nothing but the text of an error."""

from __future__ import annotations

import ast
from typing import Any, Iterator

_TEXT_KEYWORDS = ("msg", "message", "detail", "description", "reason")


def only_text_differs(function: ast.AST, mutant: ast.AST, texts: set[ast.AST]) -> bool:
    """`texts` are the `error_texts` of `function`."""
    return bool(texts) and _alike(function, mutant, texts)


def _alike(old: Any, new: Any, texts: set[ast.AST]) -> bool:
    if isinstance(old, list):
        return _lists_alike(old, new, texts)
    if not isinstance(old, ast.AST):
        return old == new
    return old in texts or (
        type(old) is type(new) and all(_alike(value, getattr(new, name), texts) for name, value in ast.iter_fields(old))
    )


def _lists_alike(old: list[Any], new: list[Any], texts: set[ast.AST]) -> bool:
    # Only the last argument can be dropped without another taking its place.
    if len(new) == len(old) - 1 and old[-1] in texts:
        old = old[:-1]
    return len(old) == len(new) and all(_alike(item, new[index], texts) for index, item in enumerate(old))


def error_texts(function: ast.AST) -> Iterator[ast.AST]:
    """The expressions whose only use is to word an error."""
    variables = _text_variables(function)
    worded = [text for node in ast.walk(function) for text in _worded_by(node, set(variables))]
    yield from worded
    inside = {part for text in worded for part in ast.walk(text)}
    for name, values in variables.items():
        reads = [node for node in ast.walk(function) if _reads(node, name)]
        if reads and inside.issuperset(reads):
            yield from values


def _text_variables(function: ast.AST) -> dict[str, list[ast.expr]]:
    variables: dict[str, list[ast.expr]] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and len(node.targets) == 1 and _is_text(node.value, set()):
            variables.setdefault(getattr(node.targets[0], "id", ""), []).append(node.value)
    return variables


def _reads(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)


def _worded_by(node: ast.AST, variables: set[str]) -> list[ast.AST]:
    if isinstance(node, ast.Assert) and node.msg:
        return [node.msg]
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        return _text_arguments(node.exc, variables)
    return []


def _text_arguments(call: ast.Call, variables: set[str]) -> list[ast.AST]:
    alone = len(call.args) + len(call.keywords) == 1
    positional = [each for each in call.args if _is_text(each, variables) and (alone or not _is_one_word(each))]
    return [*positional, *(each for each in call.keywords if each.arg in _TEXT_KEYWORDS)]


def _is_one_word(node: ast.expr) -> bool:
    """Beside other arguments, "not_found" is more likely a code that callers read."""
    return isinstance(node, ast.Constant) and " " not in str(node.value)


def _is_text(node: ast.expr, variables: set[str]) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left, variables) or _is_text(node.right, variables)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return _is_text(node.func.value, variables)
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str)
    return isinstance(node, ast.JoinedStr) or getattr(node, "id", None) in variables
