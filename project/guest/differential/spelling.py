"""A live value as an expression that makes it again. This runs the project's code, so it is for a fork."""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import Callable, Iterable, Iterator

from .callee import Callee
from .description import Description, World
from .variation import interleave, source_of

_LONGEST = 2000


def spell(value: object, callee: Callee, world: World) -> str:
    """Empty unless it is plain data, or its `repr` calls its constructor."""
    with suppress(Exception):
        if isinstance(value, type):
            return value.__name__ if callee.evaluate(value.__name__) is value else ""
        source = source_of(value) or (repr(value) if world.owns(type(value)) else "")
        if 0 < len(source) <= _LONGEST and source[0] != "<":
            wanted, made = (Description(world, libraries="all").text(each) for each in (value, callee.evaluate(source)))
            return source if made == wanted else ""
    return ""


def respell(source: str, change: Callable[[object], Iterable[object]]) -> Iterator[str]:
    """A constructor's call, each time with one of its constant arguments changed."""
    call = ast.parse(source, mode="eval").body
    if not isinstance(call, ast.Call) or "\n" in source:
        return iter(())
    return interleave(
        _replacing(source, each, change) for each in (*call.args, *(each.value for each in call.keywords))
    )


def _replacing(source: str, node: ast.expr, change: Callable[[object], Iterable[object]]) -> Iterator[str]:
    try:
        value = ast.literal_eval(node)
    except ValueError:
        return
    start, end = source.encode()[: node.col_offset].decode(), source.encode()[node.end_col_offset :].decode()
    yield from (start + source_of(each) + end for each in change(value))
