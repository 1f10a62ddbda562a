"""The grammar of one labelled rule."""

import ast
from collections.abc import Callable
from dataclasses import replace

from ..diagnostics import did_you_mean
from ..model import Raises, Rule
from .cursor import Cursor
from .effects import at_effect, parse_effects
from .hints import syntax_error, unexpected
from .statements import RuleSyntax
from .tokens import Token

_IF = "Write `IF condition THEN result == value`, or `IF condition THEN RAISES ValueError`."
_OUTCOME = "Write `result == value`, another fact about `result`, or `RAISES ValueError`."
_EXAMPLE = "Write `EXAMPLE name(arguments) == value`, or `EXAMPLE name(arguments) RAISES ValueError`."


def parse_rule(cursor: Cursor) -> RuleSyntax:
    label = cursor.name("a label", "A label is a name, such as `R1`.")
    cursor.take()
    word = cursor.peek().word
    if word not in FORMS:
        raise unexpected(cursor.peek(), "IF, OTHERWISE, ALWAYS or EXAMPLE", _help_for(word))
    cursor.accept(word)
    blank = Rule(label=label.text, kind="always", line=label.line, column=label.column)
    parsed = FORMS[word](cursor, RuleSyntax(blank, label, (), None))
    because = parse_because(cursor)
    if (word := cursor.peek().word) in ("DO", "EMIT") and parsed.rule.raises:
        help = f"Move the {word} to a rule that returns."
        raise syntax_error(cursor.peek(), "A call that raises changes nothing.", help)
    if word in ("DO", "EMIT") and parsed.rule.call:
        raise syntax_error(cursor.peek(), f"An example takes no {word}.", "Move it to the rule that the example shows.")
    effects = parse_effects(cursor)
    return _with(parsed, effects=effects, because=because or parse_because(cursor))


def parse_because(cursor: Cursor) -> str:
    if not cursor.accept("BECAUSE"):
        return ""
    if cursor.peek().kind != "string":
        raise unexpected(cursor.peek(), "quoted text", 'Write `BECAUSE "the reason"`.')
    return cursor.text()


def _help_for(word: str) -> str:
    if word in ("ASSUME", "LET"):
        return f"{word} takes no label."
    return "Write `OTHERWISE`." if word in ("ELSE", "DEFAULT") else did_you_mean(word, FORMS, _IF)


def _with(parsed: RuleSyntax, **changes: object) -> RuleSyntax:
    return replace(parsed, rule=replace(parsed.rule, **changes))


def _if(cursor: Cursor, parsed: RuleSyntax) -> RuleSyntax:
    condition = cursor.expression("a condition", _IF)
    unless: list[Token] = []
    while cursor.accept("," if unless else "UNLESS"):
        unless.append(cursor.name("a rule's label", "Write `UNLESS R2, R3`."))
    cursor.expect("THEN", "UNLESS takes labels alone: `UNLESS R2, R3 THEN`." if unless else _IF)
    labels = tuple(token.text for token in unless)
    parsed = _outcome(
        cursor, _with(replace(parsed, unless=tuple(unless)), kind="if", condition=condition, unless=labels)
    )
    if cursor.peek().word == "UNLESS":
        raise syntax_error(cursor.peek(), "UNLESS comes before THEN.", "Write `IF condition UNLESS R2 THEN ...`.")
    return parsed


def _otherwise(cursor: Cursor, parsed: RuleSyntax) -> RuleSyntax:
    if cursor.peek().word == "THEN" and cursor.peek(1).is_atom:
        raise syntax_error(cursor.peek(), "OTHERWISE takes no THEN.", "Remove it.")
    return _outcome(cursor, _with(parsed, kind="otherwise"))


def _always(cursor: Cursor, parsed: RuleSyntax) -> RuleSyntax:
    if _at_raises(cursor):
        raise syntax_error(
            cursor.peek(), "ALWAYS speaks of a result.", "Write `OTHERWISE RAISES`, or `IF ... THEN RAISES`."
        )
    return _outcome(cursor, parsed)


def _example(cursor: Cursor, parsed: RuleSyntax) -> RuleSyntax:
    first = cursor.peek()
    call = cursor.expression("a call", _EXAMPLE, until=("==",))
    if isinstance(call, ast.Compare) and isinstance(call.ops[0], ast.Is) and len(call.ops) == 1:
        call, value = call.left, call.comparators[0]
    else:
        value = cursor.expression("a value", _EXAMPLE) if cursor.accept("==") else None
    if isinstance(call, ast.Attribute | ast.Subscript) and isinstance(call.value, ast.Call):
        help = "Compare the call with a whole value, or write `IF input THEN result.field == value`."
        raise syntax_error(first, "An example states the whole result, and not a part of it.", help)
    if not isinstance(call, ast.Call):
        raise syntax_error(first, "An example starts with a call to its operation.", _EXAMPLE)
    parsed = _with(parsed, kind="example", call=call)
    if value:
        result = ast.copy_location(ast.Name("result", ast.Load()), call)
        return _with(parsed, outcome=ast.copy_location(ast.Compare(result, [ast.Eq()], [value]), value))
    if cursor.peek().word != "RAISES":
        raise unexpected(cursor.peek(), "`==` or `RAISES`", _EXAMPLE)
    return _raises(cursor, parsed)


def _outcome(cursor: Cursor, parsed: RuleSyntax) -> RuleSyntax:
    if _at_raises(cursor):
        return _raises(cursor, parsed)
    if at_effect(cursor):
        return _with(parsed, outcome=_nothing(cursor.peek()), only_effects=True)
    if cursor.peek().word in ("RAISE", "RETURN", "RETURNS", "THROW", "THROWS") and cursor.peek(1).is_atom:
        raise syntax_error(cursor.peek(), f"`{cursor.peek().text}` is not a keyword.", _OUTCOME)
    return _with(parsed, outcome=cursor.expression("an outcome", _OUTCOME))


def _nothing(at: Token) -> ast.expr:
    """`result is None`."""
    place = ast.Pass(lineno=at.line, col_offset=at.column - 1, end_lineno=at.line, end_col_offset=at.column + 1)
    outcome = ast.Compare(ast.Name("result", ast.Load()), [ast.Is()], [ast.Constant(None)])
    return ast.fix_missing_locations(ast.copy_location(outcome, place))


def _at_raises(cursor: Cursor) -> bool:
    """`raises == result` speaks of a parameter."""
    return cursor.peek().word == "RAISES" and (cursor.peek(1).is_atom or cursor.peek(1).kind == "end")


def _raises(cursor: Cursor, parsed: RuleSyntax) -> RuleSyntax:
    cursor.accept("RAISES")
    error = cursor.name("an error's name", 'Write `RAISES ValueError "an optional message"`.')
    if cursor.peek().text == "(":
        raise syntax_error(cursor.peek(), "A message takes no brackets.", f'Write `RAISES {error.text} "message"`.')
    return _with(replace(parsed, error=error), raises=Raises(error.text, cursor.text()))


FORMS: dict[str, Callable[[Cursor, RuleSyntax], RuleSyntax]] = {
    "IF": _if,
    "OTHERWISE": _otherwise,
    "ALWAYS": _always,
    "EXAMPLE": _example,
}
