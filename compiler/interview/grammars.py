"""GBNF grammars that leave a small model nothing to write but the user's own names and values."""

import json
from collections.abc import Iterable, Sequence

from .wording.clauses import Clause
from .wording.cues import kind_of

ANY_RETURN = r'root ::= "return " [^\n]{1,160}'
_COMPARATORS = ("==", "!=", "<", ">", "<=", ">=")


def one_of(options: Iterable[str]) -> str:
    return "(" + " | ".join(json.dumps(option, ensure_ascii=False) for option in dict.fromkeys(options)) + ")"


def signature_grammar(name: str, inputs: Sequence[str]) -> str:
    """`name` and `inputs` are GBNF themselves."""
    return f'root ::= "def " {name} "(" ' + ' ", " '.join(inputs) + ' ")"'


def clause_grammar(clause: Clause, *, is_read: bool) -> str:
    """Where the clause `is_read`, its words show whether it has a condition. A small model tends to drop it."""
    tests = clause.all("test")
    joined = f'"if " test ((" and " | " or ") test){{0,{len(tests) + 1}}} ": "'
    condition = joined if tests else "" if is_read else f"({joined})?"
    error = ' | "raise ValueError"' if clause.all("error", "must", "forbid") else ""
    return "\n".join(
        [
            f"root ::= {condition} outcome",
            f"test ::= {_test(clause)}",
            f'outcome ::= "return " sum{error}',
            'sum ::= term (" " [-+*/%] " " term){0,3}',
            f"term ::= {one_of(_terms(clause))}",
        ]
    )


def _test(clause: Clause) -> str:
    flags = [each.name for each in clause.signature.parameters if kind_of(each) == "flag"]
    operators = [operator for test in clause.all("test") for operator, _ in test.bounds] or _COMPARATORS
    return " | ".join(
        [
            f'{one_of(_inputs(clause) or ["0"])} " " {one_of(operators)} " " sum',
            *(f'"not "? "{flag}"' for flag in flags),
        ]
    )


def _inputs(clause: Clause) -> list[str]:
    inputs = [each for each in clause.signature.parameters if kind_of(each) != "flag"]
    lengths = [f"len({each.name})" for each in inputs if kind_of(each) in {"text", "collection"}]
    return [each.name for each in inputs] + lengths


def _terms(clause: Clause) -> list[str]:
    operands = [operand for test in clause.all("test") for _, operand in test.bounds]
    return [cue.code for cue in clause.all("value")] + _inputs(clause) + operands or ["0"]
