"""From a sentence to a service's rules, with a small model whose answers are scripted here."""

import re

import pytest

from forge.compiler.interview import interview, revise, service
from forge.compiler.interview.service.wording import read_parts
from forge.compiler.stages.design import design_of
from forge.core.errors import BlockedError, ServiceError
from forge.models.protocol import Reply
from forge.rules.load import load
from support.interview import Scripted, Waits, capable, small

NOTES = {"Things": "user, note", "note fields": "id: int, user_id: int, title: str, body: str, created_at: datetime"}
LINKS = {
    "Things": "url_shortener, short_url, analytics",
    "short_url fields": "code: str, url_id: int",
    "url fields": "original_url: str, short_url: str, clicks: int",
}
OWN = "Signed-in users\nR12 depends on who calls"
SEATS = {"Things": "show, seat", "show fields": "name: str", "seat fields": "show_id: int", "Who adds": "other people"}


def designer(replies, *drafts, is_embedded=True):
    """Answers by how the question starts. What is not listed gets the first answer that the grammar allows."""

    def reply(request):
        if not request.system.startswith("Design"):
            return small(*drafts)(request)
        asked = (request.prefill or request.prompt.rpartition("\n")[0]).rpartition("\n")[2]
        listed = (text for start, text in replies.items() if asked.startswith(start))
        answer = next(listed, None) or re.search(r'\("(.*?)"', request.grammar)[1]
        return Reply(text=f"{request.prefill if is_embedded else ''} {answer}", model="small-3b")

    return reply


def designed(sentence, replies, *answers):
    return service.design(sentence, Scripted(designer(replies), list(answers))).draft


def question(sentence, replies):
    with pytest.raises(Waits) as waiting:
        designed(sentence, replies)
    return waiting.value.args[0]


def callers(draft):
    return {each.route: each.callers for each in design_of(draft.module).contracts}


def columns(draft):
    return {each.table: " ".join(field.name for field in each.record.fields) for each in draft.module.entities}


def test_what_is_reached_by_a_code_needs_no_account_and_its_openings_are_counted():
    dialogue = Scripted(designer(LINKS))
    text = interview("Build a URL shortener with analytics", dialogue)
    design = design_of(load(text), text)
    assert [each.route for each in design.contracts] == [
        "POST /urls",
        "GET /{code}",
        "GET /urls/{code}/visits",
        "GET /urls/{code}/visits/count",
    ]
    assert "ENTITY urls: Url(code: str, original_url: str)" in text and "count_url_visits(new_url) == 1" in text
    assert design.assumptions[0].startswith("There are no accounts.") and not dialogue.questions
    assert len({each.system for each in dialogue.requests[1:]}) == 1


def test_things_are_private_and_the_view_says_so():
    draft = designed("A notebook where users keep notes.", NOTES | {"Who sees": "everyone"})
    assert columns(draft) == {"users": "name password", "notes": "id owner title body"}
    assert callers(draft)["POST /users"] == "Anyone"
    assert callers(draft)["PUT /notes/{id}"] == "Signed-in users\nnot if notes[id].owner != caller"
    assert callers(draft)["GET /notes"] == "Signed-in users\nR12 depends on who calls"


@pytest.mark.parametrize(
    ("sentence", "readers"),
    [
        ("A notebook where users publish notes.", "Anyone"),
        ("A notebook where users keep notes, and everyone signed in can read them.", "Signed-in users"),
        ("A notebook where users keep notes that nobody else can see.", OWN),
        ("A notebook where users keep notes, and cannot see other users' notes.", OWN),
        ("A notebook where users keep notes, no peeking at other users stuff", OWN),
        ("We're moving house! Users keep notes, and only whoever wrote one can see it.", OWN),
        ("A notebook, each user sees only theirs", OWN),
        ("A notebook where ppl keep thier own notes, cant touch other peoples", OWN),
    ],
)
def test_a_model_opens_a_thing_only_on_grounds_in_the_request(sentence, readers):
    assert callers(designed(sentence, NOTES | {"Who sees": "everyone"}))["GET /notes"] == readers


def test_without_grounds_the_user_is_asked_and_the_safe_answer_is_assumed():
    sentence = "A service that keeps shows and seats."
    assert "depends on who calls" in callers(designed(sentence, SEATS))["GET /shows"]
    opened = designed(sentence, SEATS, "yes")
    assert callers(opened)["GET /shows"] == "Signed-in users" and callers(opened)["GET /seats"].startswith(
        "Signed-in users"
    )
    assert "CASCADE" not in opened.text and "RAISES InUse" in opened.text


@pytest.mark.parametrize(
    ("words", "rule"),
    [
        ("reserve seats once per show", "row.show_id == show_id and row.owner == caller"),
        ("reserve seats until a show is full", ">= shows[show_id].capacity THEN RAISES Full"),
        ("reserve seats that cannot overlap", "row.start < end and row.end > start"),
        ("give shows a price from 1 to 5", "IF not 1 <= price <= 5 THEN RAISES OutOfRange"),
        ("keep a name of at most 80 characters", "IF not len(name) <= 80 THEN RAISES OutOfRange"),
        ("keep shows whose price never goes below zero", "IF not 0 <= shows[id].price + change"),
        ("keep shows, and the stock never goes below zero", "IF not 0 <= shows[id].stock + change"),
        ("keep shows with a unique name", "row.name == name and row.id != id"),
        ("move shows from planned to played", '(shows[id].status, status) not in [("planned", "played")]'),
        ("see how many seats a show has", "ROUTE GET /shows/{id}/seats/count"),
        ("see the monthly total", "since is None or row.day >= since"),
        ("check them off each day", "REFERENCES shows CASCADE, day: date)"),
        ("search shows by name", "name is None or name in row.name"),
    ],
)
def test_words_ask_for_a_standard_feature(words, rule):
    fields = {"show fields": "name: str, price: int" if "move" not in words else "status: str"}
    replies = SEATS | fields | {"status values": "planned, played"}
    assert rule in designed(f"A service where users {words}.", replies).text


@pytest.mark.parametrize(
    "part",
    [
        "emails them a digest",
        "summarises them",
        "alphabetises them",
        "share notes with friends",
        "managers approve notes",
        "may not keep more than 3 notes",
        "notes are never empty",
        "see the average",
    ],
)
def test_a_model_cannot_explain_away_a_part_that_no_rule_covers(part):
    asked = question(f"A notebook where users keep notes, and {part}.", NOTES | {'"': "note.body"})
    assert (asked.text.partition("\n")[0], asked.suggested) == (
        f'No rule covers "{part}". Leave it out, or say it in other words?',
        None,
    )


def test_unexplained_words_after_a_stored_thing_are_asked_about():
    assert "in triplicate" in question("A notebook where users keep notes in triplicate.", NOTES).text


def test_a_part_is_left_out_or_put_in_other_words():
    sentence = "A notebook where users keep notes, and share notes with friends."
    left = designed(sentence, NOTES | {"Who sees": "everyone"}, "yes", "Leave it out.")
    assert '# Assumption: You left out "share notes with friends".' in left.text
    assert callers(left)["GET /notes"].startswith("Signed-in users")
    changed = designed(sentence, NOTES | {"Who sees": "everyone"}, "anyone may read them")
    assert callers(changed)["GET /notes"] == "Anyone"
    again = service.redesign(left, "Search notes by title.", Scripted(designer(NOTES))).draft
    assert "title in row.title" in again.text and "You left out" in again.text


def test_a_word_that_the_model_explains_is_shown_as_an_assumption():
    sentence = "A notebook where users keep notes with a colour."
    assert "colour" in question(sentence, NOTES).text
    draft = designed(sentence, NOTES | {'"colour"': "new note field"})
    assert columns(draft)["notes"].endswith("colour") and '# Assumption: "colour" means `colour`' in draft.text


def test_a_second_kind_of_user_adds_to_the_firsts_things_or_the_run_stops():
    replies = {"Things": "job, application", "job fields": "title: str"}
    replies |= {"Who signs": "firms, candidates", "application fields": "job_id: int"}
    draft = designed("A board where firms post jobs and candidates apply to them.", replies)
    assert (callers(draft)["GET /jobs"], callers(draft)["GET /applications"][:16]) == (
        "Signed-in users",
        "Signed-in users\n",
    )
    assert "No rule covers" in question("A board where firms post jobs and candidates close jobs.", replies).text


def test_a_relation_that_the_model_left_out_gets_a_table_and_a_later_verb_adds_nothing():
    replies = {
        "Things": "book, member",
        "book fields": "title: str",
        "member fields": "name: str",
        "Who signs": "users",
    }
    draft = designed("A library that keeps books, members and who has borrowed which book.", replies)
    assert columns(draft)["borrowings"] == "id owner book_id member_id day"
    with pytest.raises(ServiceError, match="it said: add book"):
        designed("A library where users keep books and members, and lend books.", replies | {'"lend"': "add book"})


def test_feedback_joins_the_description(monkeypatch):
    monkeypatch.setattr("forge.compiler.interview.conversation.Conversation._problems", lambda *_: [])
    sentence = "Build a URL shortener with analytics"
    text = revise(designed(sentence, LINKS).text, sentence, "Links expire.", Scripted(designer(LINKS)))
    assert "IF urls[code].expires <= now THEN RAISES Expired" in text


def test_a_calculation_is_drafted_in_python_and_runs_behind_the_owners_guard():
    replies = {"Things": "loan", "loan fields": "days: int", '"the fee': "works out fee"}
    dialogue = Scripted(designer(replies, "return 3 * days"))
    draft = service.design("A service that keeps loans, and the fee is 3 times the days.", dialogue).draft
    assert "result == 3 * days" in draft.text
    assert callers(draft)["GET /loans/{id}/fee"] == "Signed-in users\nnot if loans[id].owner != caller"


@pytest.mark.parametrize("name", ["list", "class", "session", "series"])
def test_any_name_that_a_model_gives_makes_rules_that_load(name):
    fields = f"{name}: str, len: int, lambda: date, zip_code: str, owner_: bool, rows: int, caller: str"
    words = f"Build a json service that keeps {name}, len, lambda, zip code, rows and caller."
    assert len(designed(words, {"Things": name, f"{name} fields": fields}).module.entities) == 2


@pytest.mark.parametrize(
    ("sentence", "model"),
    [
        ("Build a video editor", designer(NOTES)),
        ("Something that draws fractals.", designer({"Kind": "program"})),
        ("Make it nice.", designer({"Kind": "unclear"})),
        ("Build a video editor", capable("REFUSE: It needs a screen.")),
    ],
)
def test_what_rules_cannot_say_is_refused(sentence, model):
    with pytest.raises(BlockedError) as refusal:
        interview(sentence, Scripted(model))
    assert "`forge new`" in refusal.value.help


def test_a_server_that_cannot_go_on_from_a_begun_reply_is_asked_in_words():
    dialogue = Scripted(designer(LINKS, is_embedded=False))
    assert "ROUTE GET /{code} 302" in service.design("Build a URL shortener", dialogue).draft.text
    assert sum(bool(each.prefill) for each in dialogue.requests) == 1 and "yes; no" in dialogue.requests[-1].prompt


def test_garbage_is_the_models_fault():
    with pytest.raises(ServiceError, match="no usable reply") as caught:
        interview("Build a notebook.", Scripted(designer({"Things": "Sure! \x1b[2J"})))
    assert "\x1b" not in caught.value.message


@pytest.mark.parametrize(
    ("sentence", "parts"),
    [
        ("Build a to-do list for my team with due dates", ["to-do list", "my team", "due dates"]),
        ("Users rate films between 1 and 5, and see them.", ["Users rate films between 1 and 5", "see them"]),
        ("A user can keep notes.\r\n- Search them", ["A user can keep notes", "Search them"]),
    ],
)
def test_a_request_is_read_as_parts(sentence, parts):
    assert [each.text for each in read_parts(sentence)] == parts


@pytest.mark.parametrize(
    ("sentence", "parts"),
    [
        (
            "Hi! Could you put together a little API where people keep notes? Thanks!",
            ["little API", "people keep notes?"],
        ),
        ("As a cook, I want to keep notes, nothing fancy", ["keep notes"]),
        ("I need a forum for my private club", ["forum", "my private club"]),
        ("We never need to delete notes", ["We never need", "to delete notes"]),
    ],
)
def test_words_that_only_ask_for_it_to_be_built_are_no_part(sentence, parts):
    assert [each.text for each in read_parts(sentence)] == parts


@pytest.mark.parametrize(
    "words",
    [
        "everyone gets their own shows full of seats",
        "everyone can see their own shows and seats",
        "I keep my shows, their seats and other things",
        "users keep shows and seats, hidden from other users",
        "users keep shows and seats, and must not be able to access one another's data",
        "users keep shows and seats, and others can't see them",
        "I keep my shows, and join seats to them",
    ],
)
def test_words_that_only_resemble_sharing_open_nothing(words):
    replies = SEATS | {"Who sees": "everyone", "Who signs": "users", '"': "new show field"}
    found = callers(designed(f"A backend where {words}.", replies))
    assert "depends on who calls" in found["GET /shows"] and "depends on who calls" in found["GET /seats"]


def test_privacy_that_names_one_thing_leaves_the_others_open():
    found = callers(designed("A backend where users keep shows, reserve seats and see only their own seats.", SEATS))
    assert (found["GET /shows"], found["GET /seats"][:16]) == ("Signed-in users", "Signed-in users\n")


@pytest.mark.parametrize(
    ("words", "rule"),
    [
        ("upvote them once each", "row.note_id == note_id and row.owner == caller"),
        ("tick them off once bought", "bought: bool"),
        ("tell me how many notes each title has", "notes_count(title: str | None = None)"),
        ("mark them archived", "archived: bool"),
        ("see them newest first", 'sorted(rows, by="id", reverse=True)'),
        ("sort them by title", 'sorted(rows, by="title")'),
        ("count them per title", "notes_count(title: str | None = None)"),
        ("look them up between two dates", "since is None or row.day >= since"),
        ("see them in our Sunday club", '"sunday club" is background'),
    ],
)
def test_more_words_ask_for_a_standard_feature(words, rule):
    assert rule in designed(f"Implement a REST service where users keep notes and {words}.", NOTES).text


def test_a_model_cannot_refuse_what_plainly_stores_things():
    assert "notes" in columns(designed("Implement a REST service that records notes.", NOTES | {"Kind": "program"}))


def test_a_question_is_not_asked_again_when_the_design_is_made_anew():
    dialogue = Scripted(designer(SEATS), ["yes", "leave it out"])
    service.design("A service that keeps shows and seats, and sends alerts.", dialogue)
    assert len(dialogue.questions) == 2


def test_a_noun_that_is_left_over_is_stored_or_asked_about():
    dialogue = Scripted(designer(NOTES | {'"': "new note field"}))
    service.design("A backend where users keep notes with a title and a tasting date.", dialogue)
    (offered,) = [each.grammar for each in dialogue.requests if each.prefill.endswith("means?")]
    assert re.findall('"([a-z][a-z. ]+)"', offered) == ["something else", "new note field"]
    assert columns(designed("A backend where users keep notes, and log moods.", NOTES))["notes"].endswith("moods")


def test_odd_plurals_roles_and_tables_of_one_word():
    replies = {"Things": "dives, remark", "dive fields": "seen: bool, author: str", "remark fields": "remark: str"}
    draft = designed("Scuba divers log their dives with a remark, seen yes/no.", replies)
    assert "Dive(id: int AUTO, owner: str REFERENCES users, seen: bool, remark: str)" in draft.text
    assert "also for divers" in draft.text


@pytest.mark.parametrize(
    ("words", "fields", "rule"),
    [
        ("a kind (hard/soft)", "kind: str", 'kind: Literal["hard", "soft"]'),
        ("a size that can't be negative", "size: int", "IF not 0 <= size THEN"),
        (
            "a start date and an end date, and the end must not be before the start",
            "start: date, end: date",
            "end < start",
        ),
        ("a serial number and blockers", "serial: str, blockers: str", "users, serial: str, blockers: str)"),
    ],
)
def test_what_is_said_of_a_field(words, fields, rule):
    assert (
        rule
        in designed(
            f"A backend where users keep notes with {words}.", NOTES | {"note fields": fields, "Who signs": "users"}
        ).text
    )


def test_twice_in_the_same_pair_is_not_once_for_each_user():
    replies = {"Things": "cafe, cook, shift", "shift fields": "cafe_id: int, cook_id: int", "Who signs": "users"}
    replies |= {"cafe fields": "name: str", "cook fields": "name: str"}
    draft = designed(
        "A backend that stores cafes, cooks and shifts, and never has a cook in the same cafe twice.", replies
    )
    assert "row.cafe_id == cafe_id and row.cook_id == cook_id for row" in draft.text and "ENTITY cafes" in draft.text


def test_a_field_that_the_model_also_lists_as_a_thing_keeps_its_value():
    replies = {"Things": "round, score", "round fields": "day: date, score: int", "score fields": "round_id: int"}
    draft = designed("A backend where users keep rounds with a score, best score first.", replies)
    assert columns(draft)["rounds"] == "id owner day score" and 'by="score", reverse=True' in draft.text
