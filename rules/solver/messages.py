"""The problems that the analysis reports, in words."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..diagnostics import Kind, Problem
from ..evaluate import Undefined
from ..format import expression_text
from ..model import Arguments, Invariant, Module, Operation, Rule, State
from ..types import Choice
from ..values import source
from .footprint import effects_of, tables_of
from .results import Results

_LONGEST_VALUE = 200
_MOST_ROWS = 3
_REPAIRS = {
    "key": "Store the row under its own key.",
    "unique": "Raise an error where another row has that value.",
    "references": "Raise an error where the row that it names is missing.",
    "choices": "Give the parameter the Literal type, or raise an error for any other value.",
    "scale": "Say how the value is rounded, as in `round_half_up(amount, 2)`, or give the parameter the field's type.",
    "deletion": "Raise an error while other rows refer to it, delete those too, or add CASCADE.",
    "written": "Raise an error for this call, or correct the DO lines. If the state before it cannot arise, say so "
    "in an INVARIANT.",
}


def _shown(value: Any) -> str:
    text = source(value)
    if len(text) <= _LONGEST_VALUE:
        return text
    size = f" (length {len(value)})" if isinstance(value, str | list | tuple | set | dict) else ""
    return f"{text[: _LONGEST_VALUE // 4]}...{text[-5:]}{size}"


def _input(operation: Operation, arguments: Arguments) -> str:
    parameters = {"result", *(each.name for each in operation.parameters)}
    state = {name: rows for name, rows in arguments.items() if name not in parameters and isinstance(rows, dict)}
    call = ", ".join(f"{name}={_shown(value)}" for name, value in arguments.items() if name not in state)
    return (call or f"{operation.name}()") + _with_rows(state)


def _with_rows(state: State) -> str:
    filled = _tables({name: rows for name, rows in state.items() if rows})
    return f", with {filled or 'empty tables'}" if state else ""


def _tables(state: State) -> str:
    def listed(rows: list[Any]) -> str:
        more = len(rows) - _MOST_ROWS
        return ", ".join(map(_shown, rows[:_MOST_ROWS])) + (f" and {more} more" if more > 0 else "")

    return ", ".join(f"{name}=[{listed(list(rows.values()))}]" for name, rows in state.items())


def labels(rules: Sequence[Rule]) -> str:
    *earlier, last = (rule.label for rule in rules)
    return f"{', '.join(earlier)} and {last}" if earlier else last


def _problem(
    kind: Kind, operation: Operation, rules: Sequence[Rule], witness: Arguments | None, message: str, help: str
) -> Problem:
    """A gap or an open result is placed at the operation, anything else at the last rule involved."""
    last = max(rules, key=lambda rule: rule.line) if rules and kind not in ("gap", "open") else None
    return Problem(
        kind=kind,
        message=message if witness is None else f"{_input(operation, witness)}: {message}",
        help=help,
        line=last.line if last else operation.line,
        column=last.column if last else 0,
        width=len(last.label) if last else 0,
        operation=operation.name,
        rules=tuple(rule.label for rule in rules),
        witness=witness,
    )


def gap(operation: Operation, witness: Arguments, nearest_rows: Sequence[Rule]) -> Problem:
    if nearest_rows:
        rows = "rows are" if nearest_rows[1:] else "row is"
        message = f"no row of {operation.name} applies; the nearest {rows} {labels(nearest_rows)}"
        help = "Widen a row, add one, end with an OTHERWISE row, or exclude the input with ASSUME."
        return _problem("gap", operation, nearest_rows, witness, message, help)
    help = "Add a rule for this input, end with OTHERWISE, or exclude it with ASSUME."
    return _problem("gap", operation, (), witness, f"no rule of {operation.name} applies", help)


def overlap(operation: Operation, witness: Arguments, rows: Sequence[Rule]) -> Problem:
    help = "Narrow a row. Or say what overlapping rows mean, with a hit policy such as FIRST, ANY or COLLECT SUM."
    return _problem("conflict", operation, rows, witness, f"rows {labels(rows)} overlap in a UNIQUE table", help)


def _could_be(results: Sequence[Any]) -> str:
    return f"the result could be {' or '.join(map(_shown, results))}"


def hidden_gap(operation: Operation, witness: Arguments, rules: Sequence[Rule], results: Sequence[Any]) -> Problem:
    message = f"no IF rule applies, and under {labels(rules)} alone {_could_be(results)}"
    return _problem("gap", operation, rules, witness, message, "Add a rule for this input, or end with OTHERWISE.")


def loose_field(operation: Operation, witness: Arguments, rules: Sequence[Rule], field: str) -> Problem:
    help = f"Constrain result.{field} in {rules[0].label}, or in an ALWAYS rule."
    return _problem("gap", operation, rules, witness, f"no rule says what result.{field} is", help)


def open_result(operation: Operation, witness: Arguments, rules: Sequence[Rule], results: Sequence[Any]) -> Problem:
    help = "If any of these will do, change nothing. Otherwise add a rule that chooses."
    return _problem("open", operation, rules, witness, _could_be(results), help)


def only_described(operation: Operation) -> Problem:
    help = "Add examples for the cases that matter, or replace DESCRIBED by rules."
    return _problem("open", operation, (), None, f"Only the examples of `{operation.name}` can be checked.", help)


def undefined(operation: Operation, witness: Arguments | None, fault: Undefined) -> Problem:
    rules = [fault.rule] if fault.rule else []
    message = f"{labels(rules) if rules else 'an ASSUME'} cannot be evaluated: {fault}"
    help = "Guard the expression, raise an error for this input in an earlier rule, or exclude it with ASSUME."
    return _problem(
        "undefined", operation, rules, witness, message, help if witness is not None else "Correct the value."
    )


def _claim(results: Results, rule: Rule) -> str:
    if rule.raises:
        return f"{rule.label} raises {rule.raises.error}"
    pinned = results.pinned([rule]) if isinstance(rule.outcome, ast.Compare) else []
    if pinned:
        return f"{rule.label} says {_shown(pinned[0])}"
    return f"{rule.label} needs `{expression_text(rule.outcome or ast.Constant(True))}`"


def conflict(results: Results, rules: Sequence[Rule]) -> Problem:
    operation = results.operation
    message = ", ".join(_claim(results, rule) for rule in rules)
    if len(rules) == 1:
        message += f", which no {operation.returns} satisfies"
    return _problem("conflict", operation, rules, results.arguments, message, _way_out(operation, rules))


def _way_out(operation: Operation, rules: Sequence[Rule]) -> str:
    kinds = [rule.kind for rule in rules]
    if "example" in kinds:
        return "Correct the example or the rule."
    if operation.table and "if" in kinds and any(rule.label in operation.table.rows for rule in rules):
        return "Narrow one of them, or make both rows of a FIRST table."
    if kinds == ["if", "if"]:
        first, second = (rule.label for rule in rules)
        return (
            f"Say which wins: add `UNLESS {first}` to {second} or `UNLESS {second}` to {first}, or narrow a condition."
        )
    return f"Correct {labels(rules).replace(' and ', ' or ')}, or raise an error for this input."


def example_not_assumed(operation: Operation, witness: Arguments, example: Rule) -> Problem:
    message = f"{example.label} is an example of an input that an ASSUME excludes"
    return _problem("conflict", operation, [example], witness, message, "Correct the example, or widen the ASSUME.")


def broken_invariant(
    module: Module, operation: Operation, witness: Arguments, rules: Sequence[Rule], invariant: Invariant, after: State
) -> Problem:
    read = tables_of(module, invariant)
    changed = {name: rows for name, rows in after.items() if name in read and rows != witness[name]}
    broken = invariant.label if invariant.kind == "written" else f"`{invariant.label}`"
    message = f"{labels(rules)} would break {broken}, leaving {_tables(changed)}"
    deletes = invariant.kind == "references" and any(effect.action == "del" for effect in effects_of(rules))
    problem = _problem(
        "invariant", operation, rules, witness, message, _REPAIRS["deletion" if deletes else invariant.kind]
    )
    return replace(problem, rules=(*problem.rules, invariant.label))


def order_matters(operation: Operation, witness: Arguments, rules: Sequence[Rule]) -> Problem:
    message = f"{labels(rules)} apply together, and the order of their DO lines matters"
    help = "Put the lines under one rule, or say with UNLESS which rule wins."
    return _problem("conflict", operation, rules, witness, message, help)


def unscaled_event(operation: Operation, rule: Rule, event: str) -> Problem:
    message = f"{rule.label} may give an amount of `{event}` more places than its scale"
    help = "Round it there, as in `round_half_up(amount, 2)`, or declare the field as a plain Decimal."
    return _problem("conflict", operation, [rule], None, message, help)


def dead(operation: Operation, rule: Rule, reason: str, others: Sequence[Rule] = ()) -> Problem:
    help = "Correct it, or remove it."
    if rule.kind == "otherwise" and any(isinstance(each.type, Choice) for each in operation.parameters):
        help = "Remove it. If it is meant for values that an input's Literal does not list, make that input a `str`."
    problem = _problem("dead", operation, [rule], None, f"{rule.label} can never apply: {reason}", help)
    return replace(problem, rules=(rule.label, *(other.label for other in others)))
