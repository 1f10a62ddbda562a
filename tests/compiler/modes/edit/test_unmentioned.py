"""An edit keeps what its request does not mention, whatever the scripted model replies."""

import ast

import pytest

from forge.compiler.modes.edit.lift import PROVED, UNKNOWN, compare_rules
from forge.compiler.modes.edit.mentions import Vocabulary, unknown_limit
from forge.compiler.modes.edit.reach import UNSAID, doubt_of_rules
from forge.compiler.stages.request.matching import ValueChange
from forge.rules.lift import lift
from support.command import write
from support.edits import contents, edit, go_on
from support.scripted import scripted_model

LADDER = """\
def postage(grams: int) -> int:
    if grams > 30000:
        raise ValueError("too heavy")
    if grams <= 500:
        return 5
    if grams <= 2000:
        return 9
    return 14
"""
MATCH = """\
def postage(grams: int) -> int:
    match grams:
        case light if light <= 500:
            return 5
        case middle if middle <= 2000:
            return 9
        case _:
            return 14
"""
TABLE = """\
BANDS = [(500, 5), (2000, 9)]
TOP = 14


def postage(grams: int) -> int:
    for limit, euros in BANDS:
        if grams <= limit:
            return euros
    return TOP
"""
UNLIFTABLE = """\
def postage(grams):
    bands = [(2000, 9), (500, 5)]
    while bands:
        limit, euros = bands.pop()
        if grams <= limit:
            return euros
    return 14
"""
TESTS = """\
from postage import postage


def test_bands():
    assert postage(100) == 5
    assert postage(900) == 9
    assert postage(2500) == 14
"""
REQUEST = "postage above 2000 grams goes from 14 to 17"
HEADER = "def postage(grams: int) -> int\n"


def project(folder, code):
    return write(folder, {"postage.py": code, "test_postage.py": TESTS})


def scripted_edit(request, folder, *replies, **options):
    with scripted_model(*replies) as script:
        return edit(request, folder, base_url=script.url, model="scripted", proof_seconds=0.5, **options), script


def marked(report, *marks):
    return [rule.text for rule in report.edit.delta if rule.mark in marks]


def test_one_band_changes_and_the_solver_shows_it(tmp_path):
    replies = [LADDER.replace("14", "17").replace("return 9", "return 17"), LADDER.replace("14", "17")]
    report, script = scripted_edit(REQUEST, project(tmp_path, LADDER), *(f"```python\n{each}```" for each in replies))
    assert report.status == "done", report.message
    assert "must be preserved" in script.prompts[1]
    assert marked(report, "CHANGE", "NEW", "REMOVE") == ["IF 2000 < grams <= 30000 THEN result == 17"]
    assert len(marked(report, "PRESERVE")) == 3
    assert (tmp_path / "postage.py").read_text() == LADDER.replace("14", "17")
    assert report.edit.evidence[-1].grade == "proved"
    assert report.edit.evidence[-1].detail.endswith("unless grams > 2000")


def test_an_edit_is_not_proved_on_a_table_that_another_file_changes(tmp_path):
    write(project(tmp_path, TABLE), {"admin.py": "import postage\n\n\ndef reset():\n    postage.BANDS.clear()\n"})
    report, _ = scripted_edit(REQUEST, tmp_path, f"```python\n{TABLE.replace('14', '17')}```")
    assert report.status == "done", report.message
    assert {each.grade for each in report.edit.evidence} == {"tested"}


@pytest.mark.parametrize(
    ("code", "request_text", "changed"),
    [
        (MATCH, "parcels over 2,000 g cost 17 instead of 14", "IF grams > 2000 THEN result == 17"),
        (TABLE, "from 500 to 2000 grams the price goes from 9 to 11", "IF 500 < grams <= 2000 THEN result == 11"),
        (UNLIFTABLE, REQUEST, "returns 17"),
    ],
    ids=["match", "table", "unliftable"],
)
def test_a_value_with_its_band_needs_no_model_for_the_delta(tmp_path, code, request_text, changed):
    report, script = scripted_edit(request_text, project(tmp_path, code), auto_approve=False)
    assert (report.waiting_for, script.prompts) == ("rules", [])
    assert {rule[-len(changed) :] for rule in marked(report, "CHANGE", "NEW", "REMOVE")} == {changed}
    assert marked(report, "PRESERVE")


def test_a_proposal_that_reaches_further_is_sent_back_and_the_error_stays(tmp_path):
    rules = ["IF grams <= 2000 THEN result == 17", "IF grams > 2000 THEN result == 17"]
    folder, replies = project(tmp_path, LADDER), [HEADER + rule for rule in rules]
    report, script = scripted_edit("postage above 2000 grams is now 17", folder, *replies, auto_approve=False)
    assert "the request is only about `grams > 2000`" in script.prompts[1]
    assert marked(report, "CHANGE", "NEW", "REMOVE") == ["IF grams <= 30000 and grams > 2000 THEN result == 17"]
    assert len(marked(report, "PRESERVE")) == 3


def test_a_model_that_insists_changes_nothing_also_in_code_that_does_not_lift(tmp_path):
    before = contents(project(tmp_path, UNLIFTABLE))
    reply = "def postage(grams)\nIF grams > 2000 or grams > 0 THEN result == 17"
    report, _ = scripted_edit("postage above 2000 grams is now 17", tmp_path, *[reply] * 4)
    assert (report.status, contents(tmp_path)) == ("blocked", before)
    assert "must stay" in report.message


def test_auto_approve_asks_where_the_words_name_no_inputs(tmp_path):
    before = contents(project(tmp_path, LADDER))
    reply = HEADER + "IF grams <= 500 THEN result == 17"
    with scripted_model(reply) as script:
        asked = edit(
            "postage for heavy parcels is 17", tmp_path, base_url=script.url, model="scripted", proof_seconds=0.5
        )
        assert asked.question.text.startswith(UNSAID)
        assert "IF grams <= 500 THEN result == 17" in asked.question.text
        assert go_on(asked, lambda run: run.answer("no")).status == "blocked"
    assert contents(tmp_path) == before


def test_auto_approve_asks_about_a_limit_that_the_code_and_the_delta_leave_out(tmp_path):
    before = contents(project(tmp_path, LADDER))
    asked, _ = scripted_edit(
        "seniors above 2000 grams pay 7 postage", tmp_path, HEADER + "IF grams > 2000 THEN result == 7"
    )
    assert asked.question.text.startswith("The request speaks of `seniors`")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("request_text", "word"),
    [
        ("on Sundays postage goes from 14 to 17", "Sundays"),
        ("for the non-members it is 17", "members"),
        ("parcels over 2,000 g cost 17 instead of 14", ""),
        ("raise an error for negative grams", ""),
        ("over 500 and up to 2000 costs 3 for all parcels", ""),
        ("postage no more than 500 costs 6", ""),
    ],
)
def test_a_word_that_limits_a_request(request_text, word):
    assert unknown_limit(request_text, LADDER) == word


FEES = """\
def fee(grams: int, zone: int, tier: str, is_member: bool):
    if grams < 0 or 500 < grams <= 2000 or zone in (1, 3) or tier == "gold":
        return {"beta": 1, "first class": 2}[tier]
"""


@pytest.mark.parametrize(
    ("request_text", "where"),
    [
        ("above 2000 grams it is 17", "grams > 2000"),
        ("parcels heavier than 2,000 g cost 17", "grams > 2000"),
        ("no more than 500 costs 6", "grams <= 500"),
        ("2000 grams or more: 17", "grams >= 2000"),
        ("over 500 and up to 2000 costs 3", "grams > 500 and grams <= 2000"),
        ("between 500 and 2000 grams it is 11", "grams >= 500 and grams <= 2000"),
        ("under 500 is 4 and over 2000 is 17", "grams < 500 or grams > 2000"),
        ("above 3000 grams it is 20", "grams > 3000"),
        ("zone 3 costs 1", "zone == 3"),
        ("negative grams give 0", "grams < 0"),
        ("gold and first class pay 7", "tier in ['gold', 'first class']"),
        ("everyone except beta pays 7", "tier not in ['beta']"),
        ("non-members above 2000 pay 19", "grams > 2000 and not is_member"),
        ("the fee goes from 14 to 17", "True"),
    ],
)
def test_the_inputs_that_a_request_speaks_of(request_text, where):
    vocabulary = Vocabulary("fee", ["grams", "zone", "tier", "is_member"], [ast.parse(FEES)])
    assert vocabulary.mentions(request_text).where == where


def test_other_numbers_are_not_taken_for_bounds():
    vocabulary = Vocabulary("fee", ["grams"], [ast.parse(FEES)])
    assert vocabulary.mentions("above 2 kg it is 17").unplaced == ("2",)
    change = next(ValueChange.readings("from 14 to 17, and from 9 to 5"))
    assert vocabulary.mentions(change.rest).loose == ("9", "5")


def rules(code):
    return lift(code, ["postage"]).module


def test_the_solver_finds_a_change_outside_the_condition():
    old, new = rules(LADDER), rules(LADDER.replace("return 9", "return 10 if grams == 1234 else 9"))
    assert compare_rules(old, new, "postage", "grams > 2000") == "postage(grams=1234)"
    assert compare_rules(old, new, "postage", "grams > 1000") == PROVED
    assert compare_rules(old, new, "postage", "1 // (grams - 1234) > 5") == UNKNOWN


def test_a_projects_own_rules_are_held_to_the_request_too():
    old, right = rules(LADDER), LADDER.replace("14", "17")
    assert doubt_of_rules(old, rules(right), "postage", REQUEST) == ""
    assert "changes too" in doubt_of_rules(old, rules(right.replace("return 5", "return 17")), "postage", REQUEST)
    assert "`seniors`" in doubt_of_rules(old, rules(right), "postage", f"for seniors, {REQUEST}")
    assert doubt_of_rules(old, rules(right), "postage", "heavy parcels cost 17") == UNSAID


@pytest.mark.parametrize(
    ("words", "condition"),
    [
        ("no fewer than 500 grams", "grams >= 500"),
        ("not lighter than 500 grams", "grams >= 500"),
        ("no heavier than 500 grams", "grams <= 500"),
        ("greater than or equal to 500 grams", "grams >= 500"),
        ("500+ grams", "grams >= 500"),
        ("in excess of 500 grams", "grams > 500"),
    ],
)
def test_a_bound_is_read_as_the_interview_reads_it(words, condition):
    vocabulary = Vocabulary("postage", ["grams"], [ast.parse(LADDER)])
    assert vocabulary.mentions(f"postage for {words} goes from 14 to 17").conditions == (condition,)
