"""DO lines and EMITs as statements."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...model import Effect
from ..ast_utils import same
from ..ir.translation import Translation
from ..ir.typed import typed
from .context import ServiceLibrary


@dataclass(frozen=True)
class Write:
    """A DO line in plain Python."""

    effect: Effect
    key: ast.expr
    value: ast.expr | None
    target: ast.expr | None = None
    items: ast.expr | None = None
    """With `target`: the loop. It is worked out on the state before the call."""

    def with_parts(self, change: Callable[[ast.expr], ast.expr]) -> "Write":
        """Changes the key and the value, which see the DO lines before them."""
        return Write(self.effect, change(self.key), self.value and change(self.value), self.target, self.items)


def translate_effect(library: ServiceLibrary, translation: Translation, effect: Effect) -> Write:
    def python(node: ast.expr) -> Any:
        return library.python(translation.operation, node)

    if effect.loop is None:
        return Write(effect, translation.plain(effect.key), effect.value and translation.plain(effect.value))
    # As one comprehension, so that the loop's variables keep their scope.
    loop, parts = python(effect.loop), [python(node) for node in (effect.key, effect.value) if node]
    whole = translation.resolved(ast.ListComp(ast.Tuple([loop.elt, *parts]), loop.generators))
    target, key, *value = whole.elt.elts
    (first, *others) = whole.generators
    # A LET's list is already apart from the table.
    is_plain = not others and not first.ifs and ast.unparse(first.iter).startswith("_") and same(first.target, target)
    items = first.iter if is_plain else typed(ast.ListComp(target, whole.generators), vars(loop).get("found_type"))
    return Write(effect, key, value[0] if value else None, target, items)


def statement(change: Write, table: ast.expr, replace: str) -> ast.stmt:
    """`replace` is the local name of `dataclasses.replace`. For an EMIT, `table` is the function to call."""
    row, value = ast.Subscript(table, change.key), change.value
    if value is None and change.target:
        done: ast.stmt = ast.Expr(ast.Call(ast.Attribute(table, "pop"), [change.key, ast.Constant(None)], []))
    elif value is None:
        done = ast.Delete([row])
    elif change.effect.event:
        done = ast.Expr(ast.Call(table, [value], []))
    else:
        field = change.effect.field
        done = ast.Assign([row], ast.Call(ast.Name(replace), [row], [ast.keyword(field, value)]) if field else value)
    return ast.For(change.target, change.items, [done], []) if change.target and change.items else done
