"""Recognising the copies of the language's own functions, which built projects hold."""

import ast
import inspect
from collections.abc import Sequence
from functools import cache

from .. import runtime
from ..desugar import RUNTIME
from ..names import free_names
from ..typecheck.functions import FUNCTIONS
from ..types import Type
from .declarations import is_filler
from .namespace import Namespace, local_names

_CALLED = {"round_float_half_up": "round_half_up"}


def language_function(function: ast.FunctionDef, given: Sequence[Type], namespace: Namespace) -> str:
    """What rules call it, if it is such a copy, word for word, and is given just the types that it declares."""
    name = _CALLED.get(function.name, function.name)
    if function.name not in RUNTIME or name not in FUNCTIONS:
        return ""
    original = _runtime().look_up(function.name, function)
    assert isinstance(original, ast.FunctionDef)
    declared = [each.annotation and ast.unparse(each.annotation) for each in original.args.args]
    return name if declared == [each.spelt_out() for each in given] and _is_copy(function, original, namespace) else ""


@cache
def _runtime() -> Namespace:
    return Namespace(inspect.getsource(runtime))


def _is_copy(function: ast.FunctionDef, original: ast.FunctionDef, namespace: Namespace) -> bool:
    if _code(function) != _code(original):
        return False
    for name in set().union(*map(free_names, original.body)) - local_names(original):
        ours, theirs = namespace.look_up(name, function), _runtime().look_up(name, original)
        if isinstance(ours, ast.FunctionDef) and isinstance(theirs, ast.FunctionDef):
            if not _is_copy(ours, theirs, namespace):
                return False
        elif ours != theirs:
            return False
    return True


def _code(function: ast.FunctionDef) -> list[str]:
    body = (each for each in function.body if not is_filler(each))
    return list(map(ast.dump, [*function.decorator_list, function.args, *body]))
