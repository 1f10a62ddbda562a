"""A change of one value, where the project's rules are a decision table."""

from forge.compiler.results import CheckedRules
from forge.compiler.stages.own_rules import OwnRules
from forge.compiler.stages.request.matching import ValueChange
from forge.rules.load import load
from support.tables import result

RULES = """\
MODULE post
OPERATION postage(grams: int, zone: Literal["home", "abroad"]) -> Decimal
  TABLE UNIQUE
  | rule | grams     | zone     | result | BECAUSE      |
  | R1   | [0..2000] | "home"   | 12.50  | "Was 12.50." |
  | R2   | [0..2000] | "abroad" | 12.50  | "By air."    |
  | R3   | OTHERWISE | -        | 19     |              |
  X1: EXAMPLE postage(1, "abroad") == Decimal("12.50")
"""


def test_the_row_that_the_request_names_changes_with_its_reason_and_its_example():
    request, module = "change the abroad price from 12.50 to 13.75", load(RULES)
    own = OwnRules(None, "post.rules", RULES, module, CheckedRules(module, RULES), attested=False)
    change = ValueChange.read(request)
    home, abroad = own.spots(change)
    assert abroad.score(change.about) > home.score(change.about)
    text = own.with_value(change, [abroad], request)
    assert [str(result(text, "postage", grams=1, zone=zone)) for zone in ("home", "abroad")] == ["12.50", "13.75"]
    assert [rule.because for rule in load(text).operations[0].rules[:2]] == ["Was 12.50.", request]
    assert 'EXAMPLE postage(1, "abroad") == Decimal("13.75")' in text.replace("'", '"')
