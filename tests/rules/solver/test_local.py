"""Asking about only the tables that a call touches gives the answers of asking about them all."""

import pytest

from forge.rules import solver
from forge.rules.load import load
from forge.rules.solver import analysis, effect_checks
from forge.rules.solver.finder import Finder
from forge.rules.solver.footprint import endangers, may_break, touched_tables

SCHEMA = """\
MODULE shop
ENTITY shops: Shop(id: int, open: bool)
ENTITY shelves: Shelf(id: int, shop: int REFERENCES shops CASCADE)
ENTITY items: Item(id: int, stock: int, shelf: int REFERENCES shelves {cascade})
I1: INVARIANT {invariant}
OPERATION f(id: int) -> None
  R1: IF id not in {table} THEN RAISES KeyError
  R2: {rule}
"""
EACH_ROW = "all(item.stock >= 0 for item in items.values())"
NONE_OR_TWO = "len(items) != 1"
SERVED = "all(shops[shelves[item.shelf].shop].open for item in items.values() if item.shelf in shelves)"
DELETE = "OTHERWISE DO del shops[id]"


def module(table="shops", rule=DELETE, invariant=EACH_ROW, cascade="CASCADE"):
    return load(SCHEMA.format(table=table, rule=rule, invariant=invariant, cascade=cascade))


def problems(rules):
    return [problem.kind for problem in solver.analyse(rules).problems if problem.blocking]


@pytest.mark.parametrize(
    ("options", "at_risk", "touched"),
    [
        ({}, [], {"shops"}),
        ({"cascade": ""}, ["items.shelf REFERENCES shelves"], {"shops", "shelves", "items"}),
        ({"invariant": NONE_OR_TWO}, ["I1"], {"shops", "shelves", "items"}),
        ({"invariant": SERVED}, ["I1"], {"shops", "shelves", "items"}),
        (
            {"invariant": "all(item.stock < len(items) for item in items.values())"},
            ["I1"],
            {"shops", "shelves", "items"},
        ),
    ],
)
def test_a_deletion_is_excused_only_by_the_form_of_an_invariant(options, at_risk, touched):
    rules = module(**options)
    (operation,) = rules.operations
    assert [each.label for each in rules.invariants if may_break(rules, operation.rules, each)] == at_risk
    assert touched_tables(rules, operation) == touched


@pytest.mark.parametrize(
    ("options", "blocks"),
    [
        ({"table": "items", "rule": "OTHERWISE DO items[id].stock += 1"}, False),
        ({"table": "items", "rule": "OTHERWISE DO items[id].stock -= 1"}, True),
        # Only a table that the call does not touch makes R2 dead.
        ({"table": "items", "rule": "IF id in items THEN RAISES ValueError", "invariant": "len(shops) == 0"}, True),
    ],
)
def test_the_problems_are_the_same(options, blocks, monkeypatch):
    rules = module(**options)
    found = problems(rules)
    monkeypatch.setattr(analysis, "LocalFinder", Finder)
    monkeypatch.setattr(effect_checks, "may_break", endangers)
    assert (found, bool(found)) == (problems(rules), blocks)
