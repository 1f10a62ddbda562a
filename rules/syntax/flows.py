"""The grammar of a STEP."""

import ast

from ..model import FlowStep, Raises
from .cursor import Cursor
from .hints import syntax_error
from .rule import parse_because
from .statements import StepSyntax
from .tokens import Token

_STEP = 'Write `STEP name = operation(arguments) AS "ann" == value`. Only the call is needed.'


def parse_step(cursor: Cursor, label: Token | None) -> StepSyntax:
    """The cursor is past the word STEP."""
    first = label or cursor.peek(-1)
    after = cursor.name("a step's label", _STEP) if cursor.peek(1).kind == "name" and cursor.accept("AFTER") else None
    name, call = _named_call(cursor)
    caller = _part(cursor, "the caller's key") if cursor.accept("AS") else None
    time = _part(cursor, "a datetime") if cursor.accept("AT") else None
    error = cursor.name("an error's name", _STEP) if cursor.accept("RAISES") else None
    step = FlowStep(
        call=call,
        name=name.text if name else "",
        caller=caller,
        time=time,
        outcome=None if error else _outcome(cursor),
        raises=error and Raises(error.text),
        because=parse_because(cursor),
        line=first.line,
        column=first.column,
    )
    return StepSyntax(step, label, after, name, error)


def _named_call(cursor: Cursor) -> tuple[Token | None, ast.Call]:
    name = None
    if cursor.peek(1).text == "=":
        name = cursor.name("a name", _STEP)
        cursor.take()
    call = _part(cursor, "a call")
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise syntax_error(call, "A step is one call to an operation.", "Say what holds of it with `THEN result...`.")
    return name, call


def _part(cursor: Cursor, what: str) -> ast.expr:
    return cursor.expression(what, _STEP, until=("==", "as"))


def _outcome(cursor: Cursor) -> ast.expr | None:
    if cursor.accept("=="):
        value = cursor.expression("a value", _STEP)
        outcome = ast.Compare(ast.Name("result", ast.Load()), [ast.Eq()], [value])
        return ast.fix_missing_locations(ast.copy_location(outcome, value))
    return cursor.expression("a fact about `result`", _STEP) if cursor.accept("THEN") else None
