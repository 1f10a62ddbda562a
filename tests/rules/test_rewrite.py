"""Edits to rules text."""

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.format import rule_text
from forge.rules.rewrite import Draft, NewRule

TEXT = """\
MODULE fees
OPERATION fee(n: int) -> int "The fee."
  # Bulk first.
  R2: IF n > 100 THEN result == 0 BECAUSE "Bulk is free."
  R5: IF n > 10 UNLESS R2 THEN result == 1
  R3: IF n > 1 UNLESS R5 THEN result == 2
  R4: OTHERWISE result == 3
"""


def rules(draft):
    return {rule.label: rule for _, rule in draft.rules()}


@pytest.mark.parametrize(
    ("body", "at"),
    [("IF n < 0 THEN RAISES ValueError", 0), ("IF n == 0 THEN result == 9", 3), ("EXAMPLE fee(1) == 3", 4)],
)
def test_a_rule_is_added_in_its_place_under_a_label_above_all_others(body, at):
    added = Draft(TEXT).add("fee", NewRule(body, "Said so."))
    assert list(rules(added)).index("R6") == at
    assert (rule_text(added.find("r6")), added.find("r6").because) == (body, "Said so.")
    assert [line for line in added.text.split("\n") if "R6:" not in line] == Draft(TEXT).text.split("\n")


def test_a_dropped_rule_hands_on_its_priorities():
    left = rules(Draft(TEXT).drop("R5"))
    assert (list(left), left["R3"].unless) == (["R2", "R3", "R4"], ("R2",))


def test_renumbering_carries_the_priorities_and_reasons_along():
    found = [(label, rule.unless, rule.because) for label, rule in rules(Draft(TEXT).renumber()).items()]
    assert found == [("R1", (), "Bulk is free."), ("R2", ("R1",), ""), ("R3", ("R2",), ""), ("R4", (), "")]


def test_a_rule_that_yields_says_why():
    rule = Draft(TEXT).explain("R3", "A few.").subordinate("R3", "R2", "Bulk wins.").find("R3")
    assert (rule.unless, rule.because) == (("R5", "R2"), "A few. [Bulk wins.]")


def test_an_operation_is_described_and_narrowed():
    draft = Draft(TEXT).describe("fee", "Another.").assuming("fee", ["n >= 0"])
    assert draft.outline() == 'MODULE fees\nOPERATION fee(n: int) -> int "Another."'
    assert len(draft.module.operations[0].assumptions) == 1 and list(rules(draft)) == ["R2", "R5", "R3", "R4"]


def test_lines_take_the_place_of_several_rules():
    draft = Draft(TEXT)
    changed = draft.substitute([draft.find("R5"), draft.find("R3")], ["R9: IF n == 5 THEN result == 7"])
    assert list(rules(changed)) == ["R2", "R9", "R4"]


def test_an_edit_that_does_not_load_is_refused():
    with pytest.raises(RulesError):
        Draft(TEXT).add("fee", NewRule("IF m > 1 THEN result == 1", ""))
