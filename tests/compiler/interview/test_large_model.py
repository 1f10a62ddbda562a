"""A whole file in one reply, from a scripted model."""

import pytest

from forge.compiler.interview import interview, revise
from forge.core.errors import BlockedError, ServiceError
from support.interview import Scripted, Waits, capable

INTENT = 'tier(points: int, staff: bool) -> str. At least 90 is "gold". Staff are "crew". The rest are "basic".'
RULES = """MODULE tiers

OPERATION tier(points: int, staff: bool) -> str
  R1: IF points >= 90 and not staff THEN result == "gold" BECAUSE "At least 90 is gold."
  R2: IF staff THEN result == "crew" BECAUSE "Staff are crew."
  R3: OTHERWISE result == "basic" BECAUSE "The rest are basic."
"""
OTHER = (
    RULES.replace(" and not staff", "")
    .replace("IF staff", "IF staff and points < 90")
    .replace("Staff are crew.", "Staff are")
)


def question(dialogue, intent=INTENT):
    with pytest.raises(Waits) as waiting:
        interview(intent, dialogue)
    return waiting.value.args[0]


def test_a_grounded_draft_is_taken_once_an_unseen_second_one_agrees():
    dialogue = Scripted(capable(f"Here it is:\n```rules\n{RULES}```"))
    assert interview(INTENT, dialogue) == RULES and not (dialogue.questions or dialogue.notices)
    second = dialogue.requests[1].prompt
    assert "OPERATION tier(" in second and "points >= 90" not in second


def test_a_client_is_asked_once():
    dialogue = Scripted(capable(RULES, name="client"))
    assert interview(INTENT, dialogue) == RULES and len(dialogue.requests) == 1


def test_an_input_on_which_the_drafts_differ_is_the_question():
    asked = question(Scripted(capable(RULES, OTHER)))
    assert asked.text.startswith("tier(points=90, staff=True): one draft says")
    assert [choice[1:-1] for choice in asked.choices] == ["crew", "gold"]
    assert asked.suggested is None


@pytest.mark.parametrize(("answer", "kept"), [("crew", RULES), ("gold", OTHER)])
def test_the_answer_to_a_difference_becomes_an_example(answer, kept):
    rules = interview(INTENT, Scripted(capable(RULES, OTHER), [answer]))
    assert rules.startswith(kept) and f'EXAMPLE tier(points=90, staff=True) == "{answer}"' in rules


def test_a_model_that_ignores_that_answer_is_caught_by_the_solver():
    assert "Which wins?" in question(Scripted(capable(RULES, OTHER, RULES), ["gold"])).text


def test_an_unusable_second_draft_is_reported():
    dialogue = Scripted(capable(RULES, "Sorry."))
    assert interview(INTENT, dialogue) == RULES and "not compared" in dialogue.notices[0]


@pytest.mark.parametrize(
    ("right", "wrong", "doubt"),
    [
        (">= 90", "> 90", "reads as `>= 90`"),
        (">= 90", ">= 80", "uses 80, which is not in the request"),
        (">= 90", ">= 80", "No rule uses the number 90"),
        ('== "gold"', '== "golden"', "uses 'golden'"),
        ("Staff are crew.", "Staff get perks.", "quotes nothing from the request"),
        ('  R2: IF staff THEN result == "crew" BECAUSE "Staff are crew."\n', "", 'No rule comes from "Staff are'),
        ("  R1:", "  ASSUME points > 0\n  R1:", "does not promise"),
    ],
)
def test_an_ungrounded_draft_goes_back_to_the_model_and_then_to_the_user(right, wrong, doubt):
    ungrounded = RULES.replace(right, wrong)
    corrected = Scripted(capable(ungrounded, RULES))
    assert interview(INTENT, corrected) == RULES and doubt in corrected.requests[1].prompt
    asked = question(Scripted(capable(ungrounded)))
    assert doubt in asked.text and asked.suggested is None


def test_the_users_signature_binds_and_their_example_is_added():
    dialogue = Scripted(capable(RULES.replace("points: int", "points: float"), RULES))
    rules = interview(f'{INTENT} tier(0, False) == "basic".', dialogue)
    assert "as the user wrote it" in dialogue.requests[1].prompt and 'EXAMPLE tier(0, False) == "basic"' in rules


def test_the_model_may_ask_or_refuse():
    dialogue = Scripted(capable("QUESTION: Which tiers are there?", RULES), [INTENT])
    assert 'result == "crew" BECAUSE "Answer: Staff are crew."' in interview("Write tier for customers.", dialogue)
    assert question(Scripted(capable("QUESTION: Which tiers?"))).text == "Which tiers?"
    with pytest.raises(BlockedError, match="It needs a screen"):
        interview("Draw a cat.", Scripted(capable("REFUSE: It needs a screen.")))
    with pytest.raises(BlockedError, match="After 12 answers"):
        interview("Do it.", Scripted(capable("QUESTION: What?"), ["That."] * 13))


@pytest.mark.parametrize("intent", [INTENT, "Build a shop."])
def test_garbage_is_the_models_fault(intent):
    with pytest.raises(ServiceError, match="no usable reply"):
        interview(intent, Scripted(capable("Sure, I can help!")))


def test_feedback_is_redrafted_and_grounded():
    changed = RULES.replace("90", "80")
    assert revise(RULES, INTENT, "At least 80 is gold.", Scripted(capable(changed))) == changed
    with pytest.raises(Waits, match="uses 70"):
        revise(RULES, INTENT, "At least 80 is gold.", Scripted(capable(RULES.replace("90", "70"))))


STOCK = "Keep stock by name. Stock is never negative. take removes one. An unknown name is 404."
SERVICE = """MODULE depot "Keep stock by name."

ENTITY items: Item(name: str, stock: int)
ERROR Unknown 404
I1: INVARIANT all(item.stock >= 0 for item in items.values()) BECAUSE "Stock is never negative."

OPERATION take(name: str) -> None
  ROUTE POST /items/{name}/takes
  R1: IF name not in items THEN RAISES Unknown BECAUSE "An unknown name is 404."
  R2: OTHERWISE DO items[name].stock -= 1 BECAUSE "take removes one."

FLOW "Ask for something unknown"
  STEP take("pen") RAISES Unknown
"""


def test_a_services_broken_invariant_is_a_question_whose_answer_becomes_a_rule():
    dialogue = Scripted(capable(SERVICE), ["IF items[name].stock == 0 THEN RAISES Unknown"])
    rules = interview(STOCK, dialogue)
    assert "I1" in dialogue.questions[0].text and "R3: IF items[name].stock == 0 THEN RAISES Unknown" in rules
