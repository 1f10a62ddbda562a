"""GBNF grammars that leave a small model nothing to write but the user's own names and values."""

import json
from collections.abc import Iterable, Sequence

from .wording.clauses import Clause
from .wording.cues import kind_of

ANY_RETURN = r'root ::= "return " [^\n]{1,160}'


def one_of(options: Iterable[str]) -> str:
    return "(" + " | ".join(json.dumps(option, ensure_ascii=False) for option in dict.fromkeys(options)) + ")"


def signature_grammar(name: str, inputs: Sequence[str]) -> str:
    """`name` and `inputs` are GBNF themselves."""
    return f'root ::= "def " {name} "(" ' + ' ", " '.join(inputs) + ' ")"'


def clause_grammar(clause: Clause) -> str:
    parameters = clause.signature.parameters
    flags = [form.format(each.name) for each in parameters if kind_of(each) == "flag" for form in ("{}", "not {}")]
    tests = clause.all("test")
    operators = [operator for test in tests for operator, _ in test.bounds] or ["==", "!=", "<", ">", "<=", ">="]
    return "\n".join(
        [
            'root ::= ("if " test ((" and " | " or ") test){0,2} ": ")? outcome',
            f'test ::= sum " " {one_of(operators)} " " sum' + (f" | {one_of(flags)}" if flags else ""),
            'outcome ::= "return " sum' + (' | "raise ValueError"' if clause.all("error", "must", "forbid") else ""),
            'sum ::= term (" " [-+*/%] " " term){0,3}',
            f"term ::= {one_of(_terms(clause))}",
        ]
    )


def _terms(clause: Clause) -> list[str]:
    inputs = [each for each in clause.signature.parameters if kind_of(each) != "flag"]
    lengths = [f"len({each.name})" for each in inputs if kind_of(each) in {"text", "collection"}]
    operands = [operand for test in clause.all("test") for _, operand in test.bounds]
    return [each.name for each in inputs] + lengths + operands + [cue.code for cue in clause.all("value")] or ["0"]
