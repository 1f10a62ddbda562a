"""The grammar of a DO line and of an EMIT."""

import ast
from typing import Literal

from ..diagnostics import quote
from ..model import EVENTS, Effect
from .cursor import Cursor
from .hints import syntax_error, unexpected

_DO = "Write `DO table[key] = Row(...)`, `DO table[key].field = value` or `DO del table[key]`."
_EMIT = "Write `EMIT ClaimApproved(id=id)`, and declare that with EVENT."
_FOR = "Write `FOR row IN table.values() IF condition`."
_ASSIGNMENTS: dict[Literal["=", "+=", "-="], ast.operator | None] = {"=": None, "+=": ast.Add(), "-=": ast.Sub()}


def at_effect(cursor: Cursor) -> bool:
    """`do == result` speaks of a parameter."""
    after = cursor.peek(1)
    return cursor.peek().word in ("DO", "EMIT") and (after.is_atom or after.word == "DEL" or after.kind == "end")


def parse_effects(cursor: Cursor) -> tuple[Effect, ...]:
    effects = []
    while (is_event := cursor.accept("EMIT")) or cursor.accept("DO"):
        effects.append(_emit(cursor) if is_event else _effect(cursor))
    return tuple(effects)


def _emit(cursor: Cursor) -> Effect:
    event = cursor.expression("an event", _EMIT, until=("for",))
    if not (isinstance(event, ast.Call) and isinstance(event.func, ast.Name)):
        raise syntax_error(event, f"{quote(event)} does not name an event and its fields.", _EMIT)
    key, target = (ast.copy_location(each, event) for each in (ast.Constant(None), ast.Name(EVENTS, ast.Load())))
    loop = _loop(cursor) if cursor.accept("FOR") else None
    return Effect(table=EVENTS, key=key, action="emit", target=target, value=event, loop=loop)


def _effect(cursor: Cursor) -> Effect:
    deletes = cursor.accept("DEL")
    target = cursor.expression("a row or a field", _DO, until=("+=", "-=", "==", "for"))
    table, key, field = _place(target)
    if deletes and field:
        raise syntax_error(target, "`del` removes a whole row.", "To clear an optional field, set it to None.")
    action, value = ("del", None) if deletes else _assignment(cursor, target)
    if action not in ("=", "del") and not field:
        raise syntax_error(target, f"`{action}` changes a field, not a whole row.", _DO)
    loop = _loop(cursor) if cursor.accept("FOR") else None
    return Effect(table=table, key=key, field=field, action=action, target=target, value=value, loop=loop)


def _place(target: ast.expr) -> tuple[str, ast.expr, str]:
    row, field = (target.value, target.attr) if isinstance(target, ast.Attribute) else (target, "")
    match row:
        case ast.Subscript(ast.Name(table), key) if not isinstance(key, ast.Slice):
            return table, key, field
        case _:
            raise syntax_error(target, f"{quote(target)} is neither a table's row nor a field of one.", _DO)


def _assignment(cursor: Cursor, target: ast.expr) -> tuple[Literal["=", "+=", "-="], ast.expr]:
    for action, operator in _ASSIGNMENTS.items():
        if cursor.accept(action):
            value = cursor.expression("a value", _DO, until=("for",))
            return action, ast.copy_location(ast.BinOp(target, operator, value), value) if operator else value
    raise unexpected(cursor.peek(), "`=`, `+=` or `-=`", _DO)


def _loop(cursor: Cursor) -> ast.ListComp:
    names: list[ast.expr] = []
    while not names or cursor.accept(","):
        names.append(cursor.expression("a name", _FOR, until=("in",)))
        if not isinstance(names[-1], ast.Name):
            raise syntax_error(names[-1], f"{quote(names[-1])} cannot be a variable.", _FOR)
    cursor.expect("IN", _FOR)
    items = cursor.expression("the rows", _FOR, until=("if", "for"))
    tests = [cursor.expression("a condition", _FOR, until=("for",))] if cursor.accept("IF") else []
    if cursor.peek().word == "FOR":
        raise syntax_error(cursor.peek(), "A DO line takes one FOR.", "Loop over a comprehension of pairs.")
    clause = ast.comprehension(_pattern(names, ast.Store()), items, tests, 0)
    return ast.copy_location(ast.ListComp(_pattern(names, ast.Load()), [clause]), items)


def _pattern(names: list[ast.expr], context: ast.expr_context) -> ast.expr:
    parts: list[ast.expr] = [ast.copy_location(ast.Name(ast.unparse(name), context), name) for name in names]
    return ast.copy_location(ast.Tuple(parts, context), names[0]) if parts[1:] else parts[0]
