"""The interview with a small model, whose drafts are scripted here."""

from contextlib import closing

import pytest

from forge.compiler.dialogue import Answer, Exchange
from forge.compiler.interview import interview, interview_page, revise, unused_sentences
from forge.compiler.interview.pages import read_page
from forge.core.errors import BlockedError, ServiceError
from forge.core.events import ignore
from forge.core.model_settings import ModelSettings
from forge.models import open_model
from forge.models.protocol import Reply
from support.interview import Scripted, Waits, results, small

FEE = "fee(total: int, rush: bool) -> int: it costs 5 and is free from a total of 50. Rush orders cost 15."
RUSH_FIRST = "if rush: return 15\nif total >= 50: return 0\nreturn 5"
FREE_FIRST = "if total >= 50: return 0\nreturn 15 if rush else 5"
CALLS = ((49, False), (50, False), (49, True), (50, True))
RULES = """\
MODULE fee

OPERATION fee(total: int, rush: bool) -> int
  R1: IF rush THEN result == 15 BECAUSE "Rush orders cost 15."
  R2: IF total >= 50 UNLESS R1 THEN result == 0 BECAUSE "it costs 5 and is free from a total of 50."
  R3: OTHERWISE result == 5 BECAUSE "it costs 5 and is free from a total of 50."
"""


def meant(total, rush):
    return 15 if rush else 0 if total >= 50 else 5


def question(intent, model, answers=()):
    with pytest.raises(Waits) as waiting:
        interview(intent, Scripted(model, list(answers)))
    return waiting.value.args[0]


def test_drafts_that_behave_alike_become_rules_beside_their_sentences():
    dialogue = Scripted(small(RUSH_FIRST, "fee = 5 if total <= 49 else 0\nreturn 15 if rush else fee"))
    assert (interview(FEE, dialogue), dialogue.questions) == (RULES, [])


def test_a_rule_that_can_never_apply_leaves_no_gap_in_the_labels():
    assert interview(FEE, Scripted(small(RUSH_FIRST.replace("\n", "\nif rush and total > 0: return 5\n", 1)))) == RULES


def test_drafts_that_differ_give_a_question_about_one_input():
    asked = question(FEE, small(RUSH_FIRST, FREE_FIRST))
    assert asked.text.startswith("What should fee(total=50, rush=True) give? The drafts say 15 or 0.\n")
    assert 'You wrote: "Rush orders cost 15."' in asked.text
    assert (asked.call, asked.choices, asked.suggested) == ("fee(50, True)", ("15", "0"), None)


@pytest.mark.parametrize(("answer", "expected"), [("15", 15), ("It is $15.", 15), ("fifteen", 15), ("0", 0)])
def test_the_answer_picks_a_draft_and_becomes_an_example(answer, expected):
    rules = interview(FEE, Scripted(small(RUSH_FIRST, FREE_FIRST, RUSH_FIRST if expected else FREE_FIRST), [answer]))
    assert results(rules, *CALLS) == [5, 0, 15, expected]
    assert f'EXAMPLE fee(total=50, rush=True) == {expected} BECAUSE "Answer: ' in rules


def test_an_answer_in_words_joins_the_request():
    dialogue = Scripted(small(RUSH_FIRST, FREE_FIRST, RUSH_FIRST), ["huh", "Rush orders are never free."])
    assert results(interview(FEE, dialogue), *CALLS) == [5, 0, 15, 15]
    assert "never free" in dialogue.requests[-1].prompt and "Give a value of type int" in dialogue.notices[0]


def test_drafts_that_differ_on_one_far_input_are_told_apart_by_the_solver():
    odd = f"if total * 15 == 50 * 50 * 15 + 15 * 5: return 5\n{RUSH_FIRST}"
    assert question(FEE, small(RUSH_FIRST, odd)).call.startswith("fee(2505, ")


def test_a_draft_with_no_second_needs_answers():
    model = small(RUSH_FIRST, "return 5")
    assert question(FEE, model).call
    assert results(interview(FEE, Scripted(small(RUSH_FIRST, "return 5"), [meant] * 3)), *CALLS) == [5, 0, 15, 15]


def test_drafts_that_were_compared_on_no_input_are_not_taken_unasked(monkeypatch):
    monkeypatch.setattr("forge.rules.solver.witnesses", lambda *_: {})
    intent = "size(stock: dict[str, int]) -> int is 3 for each entry of the stock."
    assert "No input was found" in question(intent, small("return 3 * len(stock)")).text


def test_a_tiny_models_agreement_settles_nothing():
    dialogue = Scripted(small(RUSH_FIRST, name="smollm2-1.7b"), [meant] * 5)
    assert results(interview(FEE, dialogue), *CALLS) == [5, 0, 15, 15]
    assert [each.suggested for each in dialogue.questions] == [None] * 3


def test_a_mended_draft_is_never_taken_unasked():
    wrong_side = RUSH_FIRST.replace(">=", ">")
    assert question(FEE, small(wrong_side)).call == "fee(50, False)"
    assert results(interview(FEE, Scripted(small(wrong_side), [meant] * 3)), *CALLS) == [5, 0, 15, 15]


def test_an_answer_about_one_rule_does_not_vouch_for_another():
    first, second = "if rush: return 15 + 5\nreturn 5 if total < 50 else 0", "if total < 50 and not rush: return 15\n"
    dialogue = Scripted(small(first, second + RUSH_FIRST, RUSH_FIRST), [meant] * 6)
    assert results(interview(FEE, dialogue), *CALLS) == [5, 0, 15, 15]


def test_a_number_that_the_words_put_on_neither_side_is_asked_about():
    intent, body = "price(age: int) -> int: under 12 pay 6, over 12 pay 11.", "return 6 if age < 12 else 11"
    assert question(intent, small(body)).call == "price(12)"
    assert results(interview(intent, Scripted(small(body), ["11"])), (11,), (12,)) == [6, 11]


@pytest.mark.parametrize(
    ("intent", "body", "doubt"),
    [
        (
            "fee(total: int) -> int: large orders pay a bit less.",
            "return 3 if total > 99 else 5",
            "use 99, which is not",
        ),
        ("fee(n: int) -> int: over 5 is 3, else 2. Over 5 is 4.", "return 3 if n > 5 else 2", 'wrote: "Over 5 is 4."'),
        ("fee(kg: int) -> int: over 5 lb is 3, else 2.", "return 3 if kg > 5 else 2", "The units differ"),
        ("fee(minutes: int) -> int: over 2 hours is 7, else 3.", "return 7 if minutes > 2 else 3", "The units differ"),
        ("fee(n: int) -> int: over 5 is 3, else 2. Veterans are exempt.", "return 3 if n > 5 else 2", "Veterans"),
        ("fee(n: int) -> int: Veterans are exempt. It is 3 each.", "return 3 * n", "Veterans"),
        (
            "fee(n: int) -> int: 3 each. Counts outside 0-9 are errors.",
            "if n > 9: raise ValueError\nreturn 3 * n",
            "fee(n=-1)",
        ),
        ("fee(n: int) -> int: over roughly 5 is 3, else 2.", "return 3 if n > 5 else 2", "leaves the rule open"),
        ("fee(n: int) -> int. fee(1) == 2. fee(2) == 4.", "return n + n", "only examples"),
        ("fee(n: int, m: bool) -> int: 3 each, m or not.", "if m: return 3 * n\nreturn n * 3", "m=True"),
        ("fee(n: int, m: int) -> int: over 5 is 3, else 2.", "return 3 if n > 5 else 2", "its input `m`"),
        ("fee(n: int) -> str: over 5 is 'a', else 'b'.", "return 'a' if n > 5 else 'c'", "the text 'b'"),
        ("fee(n: int) -> int: 3 each. An odd count is an error.", "return 3 * n", "No rule raises"),
        ("fee(n: int) -> int: 3 each. Over 9 is a KeyError.", "assert n <= 9\nreturn 3 * n", "No rule raises"),
    ],
)
def test_drafts_that_agree_are_still_held_to_the_words(intent, body, doubt):
    asked = question(intent, small(body))
    assert doubt in asked.text and asked.suggested is None


@pytest.mark.parametrize(
    ("intent", "wrong", "right", "call", "expected"),
    [
        (
            "fee(n: int) -> int: over 9 is 3, else 2.",
            "return 3 + 2 if n > 9 else 2 + 3",
            "return 3 if n > 9 else 2",
            (9,),
            2,
        ),
        (
            "fee(seats: int) -> int: 4 per seat, but at most 90.",
            "return 90 if seats > 90 else 4",
            "return min(4 * seats, 90)",
            (2,),
            8,
        ),
        (f"{FEE} Rush orders always cost 15.", FREE_FIRST, RUSH_FIRST, (50, True), 15),
    ],
)
def test_a_draft_is_held_to_what_its_numbers_do(intent, wrong, right, call, expected):
    assert question(intent, small(wrong)).suggested is None
    assert results(interview(intent, Scripted(small(wrong, right))), call) == [expected]


@pytest.mark.parametrize(
    ("intent", "body", "call", "expected"),
    [
        ("fee(text: str) -> int: up to 160 characters is 3, else 7.", "return 3 if len(text) <= 160 else 7", ("",), 3),
        ("fee(n: int) -> int: 4 per order, or 9 if n is over 20.", "return 9 if n > 20 else 4", (2,), 4),
        ("fee(n: int, rush: bool) -> int: 3 each. Rush always adds 7.", "return 3 * n + 7 * rush", (2, True), 13),
    ],
)
def test_numbers_that_do_what_the_words_say_raise_no_question(intent, body, call, expected):
    assert results(interview(intent, Scripted(small(body))), call) == [expected]


def test_a_draft_that_only_misplaces_a_bound_seconds_the_one_that_does_not():
    wrong_side = RUSH_FIRST.replace(">=", ">")
    assert interview(FEE, Scripted(small(wrong_side, RUSH_FIRST, wrong_side))) == RULES
    assert question(FEE, small(RUSH_FIRST, FREE_FIRST.replace(">=", ">"))).call


@pytest.mark.parametrize(
    ("words", "body", "call", "expected"),
    [
        ("Over two hours of minutes is 7, else 3.", "return 7 if minutes > 120 else 3", 121, 7),
        ("It is 7% of the minutes, rounded down.", "return int(minutes * 0.07)", 10**18 + 100, 7 * 10**16 + 7),
        ("Each started hour of minutes is 3.", "return math.ceil(minutes / 60) * 3", 60 * 10**17 + 1, 3 * 10**17 + 3),
        ("3 each, with at most 45 in all.", "return 45 if 3 * minutes >= 45 else 3 * minutes", 15, 45),
        ("From 5 through 17 it is 8, else 2.", "return 8 if 4 < minutes < 18 else 2", 17, 8),
        ("3 each. For example, 25 give 75.", "return 3 * minutes", 2, 6),
        ("3 each. Sales asked for it on 14 May.", "if minutes < 0: raise ValueError\nreturn 3 * minutes", -1, -3),
    ],
)
def test_right_drafts_raise_no_question(words, body, call, expected):
    model = small(body, remarks=["Sales asked for it on 14 May."])
    assert results(interview(f"fee(minutes: int) -> int. {words}", Scripted(model)), (call,)) == [expected]


def test_decimals_literals_and_the_users_own_errors():
    intent = "fee(kind: Literal['a', 'b'], n: int) -> Decimal: 'a' is 4.50 and 'b' is 6. An n over 9 is a LimitError."
    guard = "if n > 9: raise LimitError('no')\n"
    right, swapped = (f"{guard}return Decimal('4.5') if kind == {each!r} else Decimal('6.0')" for each in "ab")
    rules = interview(intent, Scripted(small(right, swapped), [lambda kind, _n: 4.5 if kind == "a" else 6] * 3))
    assert "ERROR LimitError" in rules and results(rules, ("a", 9), ("a", 10)) == [4.5, "error"]


def test_a_difference_on_negative_inputs_alone_is_an_assumption():
    dialogue = Scripted(small("return 3 * days", "return 3 * max(days, 0)"))
    rules = interview("fine(days: int) -> int is 3 a day.", dialogue)
    assert 'EXAMPLE fine(days=-1) == -3 BECAUSE "Assumption: ' in rules


def test_a_draft_that_does_not_lift_is_neither_run_nor_shown(tmp_path):
    with pytest.raises(BlockedError, match="None of the model's 4 drafts") as refusal:
        interview(FEE, Scripted(small(f"open({str(tmp_path / 'ran')!r}, 'w')\n{RUSH_FIRST}")))
    assert not (tmp_path / "ran").exists() and "result ==" not in refusal.value.message


def test_the_stepwise_draft_gets_one_sentence_at_a_time():
    steps = iter([" if total >= 50:\n        return 0\n    return 5\n", " if rush:\n        result = 15\n"])
    whole = small(RUSH_FIRST)

    def model(request):
        is_step = request.prompt.startswith("def ")
        return Reply(text=request.prefill + next(steps), model="small-3b") if is_step else whole(request)

    dialogue = Scripted(model)
    assert interview(FEE, dialogue) == RULES
    assert ["Rush" in each.prefill for each in dialogue.requests[2:]] == [False, True]


def test_drafts_from_the_whole_text_do_not_second_each_other_where_the_model_can_go_stepwise():
    whole = small(FREE_FIRST)

    def model(request):
        is_step = request.prompt.startswith("def ")
        return Reply(text=f"{request.prefill} result = 5\n", model="small-3b") if is_step else whole(request)

    assert question(FEE, model).call


def test_an_error_that_the_last_sentence_names_comes_first_in_the_stepwise_draft():
    steps = iter([" if rush:\n        return 15\n    result = 5\n", " if total < 0:\n        raise ValueError\n"])
    whole = small("if total < 0: raise ValueError\nreturn 15 if rush else 5")

    def model(request):
        is_step = request.prompt.startswith("def ")
        return Reply(text=request.prefill + next(steps), model="small-3b") if is_step else whole(request)

    intent = "fee(total: int, rush: bool) -> int: 5, or 15 in a rush. A negative total is an error."
    assert results(interview(intent, Scripted(model)), (-1, True), (0, True)) == ["error", 15]


def test_drafts_are_written_side_by_side_where_the_model_can():
    dialogue = Scripted(small(RUSH_FIRST), side_by_side=4)
    assert (interview(FEE, dialogue), dialogue.batches) == (RULES, [4])


def test_the_model_supplies_only_the_types_that_are_missing():
    model = small(RUSH_FIRST, signatures=["price(rush: bool, total: float) -> float"])
    assert interview(FEE.replace("total: int, rush: bool) -> int", "total, rush)"), Scripted(model)) == RULES


def test_several_functions_make_one_file():
    intent = f"{FEE}\nfine(days: int) -> int is 3 a day."
    rules = interview(intent, Scripted(small(*[RUSH_FIRST] * 3, "return 3 * days")))
    assert rules.startswith(RULES) and "R4: ALWAYS result == 3 * days" in rules


def test_the_users_signature_and_example_are_kept_and_typography_changes_nothing():
    clean = 'size(n: int, wide: bool = False) -> str: over 9 is "big" if wide, else "small". size(10, True) == "big".'
    typed = "\ufeff" + clean.replace('"big"', "\u201cbig\u201d").replace(": over", ":\r\n- over").replace(
        ". s", ".\r\n- s"
    )
    model = small("return 'big' if n > 9 and wide else 'small'")
    rules = interview(clean, Scripted(model))
    assert "size(n: int, wide: bool = False) -> str" in rules and 'EXAMPLE size(10, True) == "big"' in rules
    assert interview(typed, Scripted(model)) == rules


def test_an_example_that_contradicts_the_words_is_asked_about():
    asked = question("fee(n: int) -> int is 5 over 9, otherwise 0. fee(3) == 7.", small("return 5 if n > 9 else 0"))
    assert "It is not so that fee(n=3) returns 7." in asked.text


@pytest.mark.parametrize("answer", ["R1", "0"])
def test_answers_to_questions_of_another_form_are_kept(answer):
    earlier = Exchange(question="total=50, rush=True: R1 says 0, R2 says 15. Which wins?", answer=Answer(text=answer))
    rules = interview(FEE, Scripted(small(RUSH_FIRST, FREE_FIRST)), [earlier])
    assert results(rules, *CALLS) == [5, 0, 15, 0] and "EXAMPLE fee(total=50, rush=True) == 0" in rules


@pytest.mark.parametrize(
    ("intent", "message"),
    [
        ("f(n: int): " + "over 5 costs 3 and " * 1000, "of 600 characters"),
        ("f(n: int): " + "Exactly 1 costs 2. " * 50, "at most 40 sentences"),
        ("f(class: int): over 5 is 1, else 2.", "cannot be read as a signature"),
        ("f(n: Money) -> int: over 5 is 1, else 2.", "Money"),
        ("f(n: int) -> int: over 5 is 1, else 2. f('a') == 2", "example does not suit"),
    ],
    ids=["long sentence", "many sentences", "keyword", "unknown type", "example"],
)
def test_an_intent_that_cannot_be_read_is_refused_before_the_model_works(intent, message):
    dialogue = Scripted(small())
    with pytest.raises(BlockedError, match=message):
        interview(intent, dialogue)
    assert all(request.needs_large_model for request in dialogue.requests)


def test_garbage_from_a_small_model_is_its_fault():
    with pytest.raises(ServiceError, match="no usable reply in 3 tries") as caught:
        interview("Write fee(total): over 5 is 1, else 2.", Scripted(small()))
    assert "\x1b" not in caught.value.message


@pytest.mark.parametrize(
    ("feedback", "body", "expected", "kept"),
    [
        ("R1 should be 12", RUSH_FIRST.replace("15", "12"), [5, 0, 12, 12], 2),
        ("Otherwise it costs 4.", RUSH_FIRST.replace("return 5", "return 4"), [4, 0, 15, 15], 2),
        ("A total over 49 is an error.", f"if total > 49 and total < 51: raise ValueError\n{RUSH_FIRST}", None, 3),
        ("Rush is free from a total of 50 too.", FREE_FIRST, [5, 0, 15, 0], 1),
        ("R1: IF rush THEN result == 12", "", [5, 0, 12, 12], 2),
        ("drop R1", "", [5, 0, 5, 0], 1),
    ],
)
def test_feedback_changes_what_it_is_about(feedback, body, expected, kept):
    rules = revise(RULES, FEE, feedback, Scripted(small(body)))
    assert results(rules, *CALLS) == (expected or [5, "error", 15, "error"])
    assert len(set(rules.splitlines()[3:]) & set(RULES.splitlines())) == kept


def test_feedback_that_the_model_does_not_follow_is_not_passed_over():
    with pytest.raises(Waits, match="changed nothing"):
        revise(RULES, FEE, "Make it cheaper.", Scripted(small(RUSH_FIRST)))


PAGE = read_page("""\
# Shop rules

## Delivery
It costs 5 and is free from a total of 50. Rush orders cost 15. We love our drivers.

## Late returns
The fine is 3 a day.

## Contact
Call 555 0100.
""")
ASIDES = ["We love our drivers.", "Call 555 0100."]
SIGNATURES = ["fee(total: int, rush: bool) -> int", "fine(days: int) -> int"]


def test_a_page_gets_an_operation_for_each_section_with_rules():
    dialogue = Scripted(small(*[RUSH_FIRST] * 3, "return 3 * days", signatures=SIGNATURES, remarks=ASIDES))
    rules = interview_page(PAGE, dialogue)
    assert "2. fine(days: int) -> int, from: Late returns" in dialogue.questions[0].text
    assert (results(rules, *CALLS), results(rules, (2,), name="fine")) == ([5, 0, 15, 15], [6])
    assert rules.startswith("MODULE shop_rules") and unused_sentences(PAGE, rules) == ASIDES


def test_the_proposed_operations_can_be_corrected():
    model = small("return 3 * late", signatures=SIGNATURES, remarks=ASIDES)
    rules = interview_page(PAGE, Scripted(model, ["2. penalty(late: int) -> int\ndrop 1"]))
    assert "OPERATION penalty(late: int)" in rules and "Rush orders cost 15." in unused_sentences(PAGE, rules)


@pytest.mark.model
def test_the_real_model_drafts_a_signature_and_its_rules():
    intent = "A function museum_entry takes an age. Kids under 6 get in free, from 70 it is 5, and all others pay 12."
    with closing(open_model(ModelSettings(), ignore)) as model:
        assert results(interview(intent, Scripted(model.complete)), (5,), (6,), (69,), (70,)) == [0, 12, 12, 5]
