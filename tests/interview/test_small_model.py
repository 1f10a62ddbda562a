"""Clause by clause. The model here is scripted, or fills in its grammar without understanding a word."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forge.compiler.interview import interview, revise
from forge.compiler.interview.wording.clauses import clauses_of
from forge.compiler.interview.prose import parse_expression, parse_signature, sentences
from forge.compiler.interview.wording.readings import readings
from forge.core.errors import BlockedError, ServiceError
from forge.core.events import ignore
from forge.core.model_settings import ModelSettings
from forge.models import open_model
from forge.models.protocol import Reply
from forge.rules.evaluate import Evaluator
from forge.rules.load import load
from support.interview import INTENTS, Scripted, Waits, outcome, small

FEE = "fee(total: int, rush: bool): it costs 5 and is free from a total of 50. Rush orders cost 15."


def results(rules, *calls):
    module = load(rules)
    evaluator, operation = Evaluator(module), module.operations[0]
    inputs = [dict(zip((each.name for each in operation.parameters), call, strict=True)) for call in calls]
    return [
        "error" if evaluator.decide(operation, each).raises else evaluator.result(operation, each) for each in inputs
    ]


def question(intent, model=None, answers=()):
    with pytest.raises(Waits) as waiting:
        interview(intent, Scripted(model or small(), list(answers)))
    return waiting.value.args[0]


def short(intent):
    return intent["text"][:40]


@pytest.mark.parametrize("intent", INTENTS["plain"], ids=short)
def test_plain_wording_becomes_the_right_rules(intent):
    assert outcome(intent, Scripted(small())) == ("right", "")


@pytest.mark.parametrize("intent", INTENTS["hard"] + INTENTS["plain"][::12], ids=short)
def test_a_model_that_answers_at_random_gets_no_wrong_rule_through(intent):
    result, why = outcome(intent, Scripted(small(seed=1)))
    assert result != "wrong", why


WORDS = (
    'total rush 5 -2 1.5 "a" "{0}" , . ( ) is costs per times plus and or not if unless otherwise must error over '
    "under or_more up_to free each more that except who capped_at negative between to no even_if half % -> first_class"
)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=12))
def test_any_reading_of_any_words_is_python(words):
    text = " ".join(words).replace("_", " ")
    signature = parse_signature("fee(total: int, rush: bool, code: str)")
    for clause in (clause for group in clauses_of(sentences(text), signature, text) for clause in group):
        for reading in readings(clause):
            assert parse_expression(reading.condition or "True") and parse_expression(reading.outcome.split(" ", 1)[1])


def test_a_conflict_is_a_question_about_one_input():
    asked = question(FEE)
    assert asked.text.startswith("total=50, rush=True: R1 says 0, R2 says 15. Which wins?")
    assert (asked.choices, asked.suggested) == (("R1", "R2"), None)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("R2", 15), ("r1 wins.", 0), ("15", 15), ("free", 0), ("rush", 15), ("7", 7), ("error", "error")],
)
def test_the_answer_to_a_conflict_becomes_a_rule(answer, expected):
    rules = interview(FEE, Scripted(small(), [answer]))
    assert results(rules, (50, True), (50, False), (0, True), (0, False)) == [expected, 0, 15, 5]
    assert "Answer: " in rules and "Assumption" not in rules


def test_a_suggestion_is_recorded_as_an_assumption():
    rules = interview(FEE.replace("orders cost", "orders always cost"), Scripted(small()))
    assert "[Assumption: R2 wins for total=50, rush=True.]" in rules


GAPPED = "price(age: int) -> int: under 12 pay 6, over 12 pay 11."


@pytest.mark.parametrize("answer", ["9", "It costs 9.", "IF age == 12 THEN result == 9", "exactly 12 costs 9"])
def test_the_answer_to_a_gap_becomes_a_rule(answer):
    assert question(GAPPED).text.startswith("age=12: no rule gives the result.")
    assert results(interview(GAPPED, Scripted(small(), [answer])), (11,), (12,), (13,)) == [6, 9, 11]


def test_only_a_gap_below_all_cases_is_assumed_to_be_an_error():
    rules = interview("price(age: int) -> int: 0 to 11 pay 6, 12 or more pay 11.", Scripted(small()))
    assert results(rules, (-1,), (0,)) == ["error", 6] and "Assumption" in rules


def test_a_division_by_zero_is_asked_about():
    dialogue = Scripted(small(), ["0"])
    rules = interview("share(total: int, people: int) is total divided by people.", dialogue)
    assert "when people == 0?" in dialogue.questions[0].text
    assert results(rules, (6, 0), (6, 4)) == [0, 1.5]


def test_an_answer_that_makes_no_rule_is_asked_again_with_the_reason():
    assert question(GAPPED, answers=["IF agee == 12 THEN result == 9"]).text.startswith("That could not be made")
    with pytest.raises(BlockedError, match="6 answers in a row"):
        interview(GAPPED, Scripted(small(), ["yes"] * 6))


@pytest.mark.parametrize("intent", ["Build a URL shortener", "Make it nice.", "A web app with 3 pages, over 2 days."])
def test_a_vague_intent_is_refused(intent):
    with pytest.raises(BlockedError, match="invent"):
        interview(intent, Scripted(small()))


@pytest.mark.parametrize(
    ("intent", "message"),
    [
        ("f(n: int): " + "over 5 costs 3 and " * 1000, "up to 600 characters"),
        ("f(n: int): " + "Exactly 1 costs 2. " * 50, "up to 40 sentences"),
        ("f(class: int): over 5 is 1, else 2.", "cannot be read as a signature"),
        ("f(n: Money) -> int: over 5 is 1, else 2.", "Money"),
    ],
    ids=["long sentence", "many sentences", "keyword", "unknown type"],
)
def test_an_intent_that_cannot_be_read_is_refused_before_the_model_works(intent, message):
    dialogue = Scripted(small())
    with pytest.raises(BlockedError, match=message):
        interview(intent, dialogue)
    assert all(request.demanding for request in dialogue.requests)


def test_a_guess_is_shown_as_one_and_needs_a_yes():
    intent = "total(prices: list[int]) -> int adds up the prices."
    model = small({"adds up the prices.": "return sum(prices)"})
    asked = question(intent, model)
    assert "unchecked guess:\n  OTHERWISE result == sum(prices)" in asked.text and asked.suggested is None
    assert results(interview(intent, Scripted(model, ["yes"])), ([1, 2],)) == [3]


def test_a_number_after_an_unfamiliar_verb_is_asked_about_whatever_the_model_says():
    intent = "fee(member: bool) -> int: it costs 5. Members knock down 2."
    assert "knock down" in question(intent, small({"Members knock down 2.": "if member: return 2"})).text


def test_two_drafts_of_a_clause_that_differ_give_a_question_about_one_input():
    intent = "fee(member: bool) -> int: ousted members pay 9, the others pay 5."
    model = small({"ousted members pay 9": "if not member: return 9"})
    assert "differ for member=" in question(intent, model).text
    assert results(interview(intent, Scripted(model, ["2"])), (False,), (True,)) == [9, 5]


def test_a_bound_that_names_no_input_needs_two_agreeing_drafts():
    intent = "fee(kilos: int, km: int) -> int: parcels heavier than 9 cost 2 times km, otherwise 3."
    model = small({"parcels heavier than 9 cost 2 times km": "if kilos > 9: return 2 * km"})
    assert results(interview(intent, Scripted(model)), (10, 1), (1, 10)) == [2, 3]
    assert "read in two ways" in question(intent).text


def test_the_users_signature_and_example_are_kept_and_typography_changes_nothing():
    clean = (
        'size(n: int, wide: bool = False) -> str: over 9 is "big" if wide, otherwise "small". size(10, True) == "big".'
    )
    typed = "\ufeff" + clean.replace('"big"', "\u201cbig\u201d").replace(": over", ":\r\n- over").replace(
        ". s", ".\r\n- s"
    )
    rules = interview(clean, Scripted(small()))
    assert "size(n: int, wide: bool = False) -> str" in rules and 'EXAMPLE size(10, True) == "big"' in rules
    assert interview(typed, Scripted(small())) == rules


def test_an_example_that_contradicts_the_words_is_asked_about():
    assert "Which wins?" in question("fee(n: int) -> int is 5 over 9, otherwise 0. fee(9) == 5.").text


@pytest.mark.parametrize(
    ("feedback", "expected"),
    [
        ("R2 should be 12", [12, 0, 5]),
        ("R2: IF rush THEN result == 12", [12, 0, 5]),
        ("Rush orders cost 12.", [12, 0, 5]),
        ("Otherwise it costs 4.", [15, 0, 4]),
        ("drop R2", [5, 0, 5]),
        ("A total under 10 is an error.", ["error", 0, "error"]),
    ],
)
def test_feedback_changes_what_it_is_about(feedback, expected):
    rules = revise(interview(FEE, Scripted(small(), ["R2"])), FEE, feedback, Scripted(small()))
    assert results(rules, (0, True), (50, False), (0, False)) == expected


def test_garbage_from_a_small_model_is_its_fault():
    def model(request):
        return Reply(text="Sure! \x1b[2J", model="small", declined=request.demanding)

    with pytest.raises(ServiceError, match="no usable reply in 3 tries") as caught:
        interview(FEE, Scripted(model))
    assert "\x1b" not in caught.value.message


@pytest.mark.model
def test_the_real_model_drafts_a_signature_and_its_rules():
    intent = next(each for each in INTENTS["plain"] if each["inputs"].startswith("museum_entry"))
    with closing(open_model(ModelSettings(model="smollm2-1.7b"), ignore)) as model:
        assert outcome(intent, Scripted(model.complete)) == ("right", "")
