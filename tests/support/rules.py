"""Looking at what the rule language makes of a text."""

import ast
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

from forge.rules.diagnostics import Problem, RulesError
from forge.rules.load import load

EXAMPLES = {
    name: (Path(__file__).parents[2] / "examples" / f"{name}.rules").read_text()
    for name in ("shipping", "shortener", "blog", "booking")
}


def problems(text: str) -> tuple[Problem, ...]:
    with pytest.raises(RulesError) as refusal:
        load(text)
    return refusal.value.problems


def marked(text: str, problem: Problem) -> str:
    """What the carets point at."""
    return text.split("\n")[problem.line - 1][problem.column - 1 :][: problem.width]


def meaning(value):
    """A loaded module, or any part of it, without its positions."""
    if isinstance(value, ast.AST):
        return ast.dump(value)
    if is_dataclass(value):
        return {
            each.name: meaning(getattr(value, each.name))
            for each in fields(value)
            if each.name not in ("line", "column")
        }
    return [meaning(item) for item in value] if isinstance(value, tuple) else value
