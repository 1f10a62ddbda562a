"""docs/reference/rules.md says what the checker does."""

import re
from pathlib import Path

import pytest

from forge.rules.format import format_rules
from forge.rules.load import load
from forge.rules.syntax.parser import FORMAT
from forge.rules.typecheck.functions import FUNCTIONS
from forge.rules.typecheck.members import ATTRIBUTES, CLASS_METHODS, METHODS, methods_of
from forge.rules.types import INT, DictOf, ListOf, SetOf

MANUAL = (Path(__file__).parents[2] / "docs/reference/rules.md").read_text()
TABLES = (Path(__file__).parents[2] / "docs/reference/decision-tables.md").read_text()
EXAMPLES = re.findall(r"```rules\n(.*?)```", MANUAL + TABLES, re.DOTALL)


@pytest.mark.parametrize("text", EXAMPLES, ids=range(len(EXAMPLES)))
def test_its_examples_load_and_are_formatted(text):
    assert load(text).operations
    assert format_rules(text) == text


def test_it_lists_everything_that_rules_can_call():
    collections = map(methods_of, (ListOf(INT), SetOf(INT), DictOf(INT, INT)))
    allowed = set().union(FUNCTIONS, *METHODS.values(), *CLASS_METHODS.values(), *ATTRIBUTES.values(), *collections)
    assert allowed - set(re.findall(r"`\.?(\w+)", MANUAL)) == set()
    assert f"**format {FORMAT}**" in MANUAL
