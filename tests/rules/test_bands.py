"""BANDS."""

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.format import format_rules
from forge.rules.load import load

TAX = """MODULE tax
RECORD Band(low: int, high: int | None, rate: int)
LET bands = [
  Band(12570, 50270, 20),
  Band(0, 12570, 0),
  Band(50270, None, 40),
]
BANDS bands FROM low TO high

OPERATION count() -> int
  R1: ALWAYS result == len(bands)
"""
DATED = """MODULE vat
RECORD Rate(land: str, first: date, last: date | None)
LET rates = [
  Rate("de", date(2007, 1, 1), date(2020, 6, 30)),
  Rate("de", date(2020, 7, 1), None),
  Rate("fr", date(2014, 1, 1), None),
]
BANDS rates FROM first THROUGH last BY land

OPERATION count() -> int
  R1: ALWAYS result == len(rates)
"""


@pytest.mark.parametrize("text", [TAX, DATED], ids=["numbers", "dates"])
def test_bands_that_meet_load_and_keep_their_layout(text):
    assert (len(load(text).lets), format_rules(text)) == (1, text)


@pytest.mark.parametrize(
    ("text", "kind", "line", "message"),
    [
        (TAX.replace("(50270", "(50720"), "gap", 6, "No band covers 50270"),
        (TAX.replace("(50270", "(50000"), "conflict", 6, "overlaps the band from 12570, which ends at 50270"),
        (TAX.replace("12570, 0)", "None, 0)"), "conflict", 4, "which has no end"),
        (TAX.replace("None, 40", "50270, 40"), "dead", 6, "Nothing lies in"),
        (TAX.replace(" TO ", " THROUGH "), "conflict", 4, "overlaps"),
        (DATED.replace("7, 1", "7, 2"), "gap", 5, "No band covers date(2020, 7, 1)"),
        (DATED.replace(" BY land", ""), "conflict", 5, "overlaps"),
        (TAX.replace("TO high", "TO top"), "type", 8, "no field `top`"),
        (TAX.replace("BANDS bands", "BANDS band"), "type", 8, "no LET `band`"),
        (TAX.replace("low: int", "low: Decimal").replace(" TO ", " THROUGH "), "type", 8, "leaves a hole"),
    ],
    ids=range(10),
)
def test_a_fault_is_shown_at_its_band(text, kind, line, message):
    with pytest.raises(RulesError) as caught:
        load(text)
    problem = caught.value.problems[0]
    assert (problem.kind, problem.line) == (kind, line)
    assert message in problem.message
