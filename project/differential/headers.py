"""What a `def` or a `class` says beside its body, and how two versions of that differ."""

import ast
from collections.abc import Iterable

from ...sandbox.guest.source import base_name, defaults, last_name
from .targets import Side

_SEEN_IN_CALLS = {"cache", "lru_cache", "contextmanager", "asynccontextmanager", "wraps"}
"""Decorators that do nothing but what calls show."""


def find_caveat(old: Side, new: Side) -> str:
    """What differs between two functions, and that no call can tell."""
    if _decorators(old) != _decorators(new):
        return "its decorators changed, and what they do outside a call cannot be compared"
    if _annotations(old) != _annotations(new):
        return "its annotations changed, and its decorator may act on them"
    return ""


def changed_defaults(old: Side, new: Side) -> set[str]:
    return {name for name, _ in _defaults(old) ^ _defaults(new)}


def takes_the_same(old: Side, new: Side) -> bool:
    """Whether every call of the old function means the same to the new one."""
    before, after = ([each.arg for each in _parameters(side)] for side in (old, new))
    return after[: len(before)] == before and set(after[len(before) :]) <= {name for name, _ in _defaults(new)}


def fields_of(nodes: Iterable[ast.stmt]) -> list[str]:
    """In the order of a class's fields or members, where that order may matter."""
    return [name for each in nodes if isinstance(each, ast.ClassDef) for name in _fields(each)]


def _fields(node: ast.ClassDef) -> list[str]:
    if any(base_name(each).endswith(("Enum", "Flag")) for each in node.bases):
        return [ast.unparse(each.targets[0]) for each in node.body if isinstance(each, ast.Assign)]
    return [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]


def _decorators(side: Side) -> list[str]:
    written = (each for node in side.functions for each in node.decorator_list)
    return [ast.dump(each) for each in written if last_name(each) not in _SEEN_IN_CALLS]


def _parameters(side: Side) -> list[ast.arg]:
    return [each for node in side.functions for each in ast.walk(node.args) if isinstance(each, ast.arg)]


def _annotations(side: Side) -> list[str]:
    """Only those are left that a decorator may read."""
    found = [*(each.annotation for each in _parameters(side)), *(each.returns for each in side.functions)]
    return [ast.dump(each) for each in found if each]


def _defaults(side: Side) -> set[tuple[str, str]]:
    return {(name.arg, ast.dump(value)) for node in side.functions for name, value in defaults(node.args).items()}
