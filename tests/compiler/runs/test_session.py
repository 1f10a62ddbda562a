"""Who answers a question, and what a replay does."""

import pytest

from forge.compiler.dialogue import Question
from forge.compiler.report.assemble import tally
from forge.compiler.report.model import RunReport
from forge.compiler.runs.journal import Journal
from forge.compiler.runs.session import Job, Session, Waiting, record_answer
from forge.core.events import ignore
from forge.core.settings import Settings

GAP = Question(text="What for 0?", suggested="error")
DOUBT = Question(text="Is 50 included?")


@pytest.fixture
def new_pass(tmp_path):
    def make(**job) -> Session:
        return Session(
            run="run",
            job=Job(folder=tmp_path, **job),
            settings=Settings(),
            workdir=None,
            journal=Journal(tmp_path / "journal.sqlite"),
            sandbox=None,
            model=None,
            listener=ignore,
            scratch=tmp_path,
        )

    return make


def test_given_answers_are_used_in_order_and_once_each(new_pass):
    assert new_pass(answers=("a", "b")).ask_user(GAP).text == "a"
    replay = new_pass(answers=("a", "b"))
    assert [replay.ask_user(GAP).text, replay.ask_user(GAP).text] == ["a", "b"]
    with pytest.raises(Waiting):
        replay.ask_user(DOUBT)


def test_auto_approve_takes_a_suggestion_as_an_assumption_but_never_settles_a_doubt(new_pass):
    session = new_pass(auto_approve=True)
    assert session.ask_user(GAP).assumed
    with pytest.raises(Waiting):
        session.ask_user(DOUBT)
    report = tally(session.journal, RunReport(run="run", started=""))
    assert [(each.question, each.answer) for each in report.assumptions] == [("What for 0?", "error")]


def test_an_answer_given_later_reaches_the_step_that_asked(new_pass):
    def interview(session):
        first = session.remember("first", 1, lambda: session.ask_user(DOUBT).text)
        return first, session.ask_user(DOUBT).text

    for text in ("yes", "no"):
        session = new_pass()
        with pytest.raises(Waiting) as waiting:
            interview(session)
        record_answer(session.journal, waiting.value.ticket, waiting.value.question, text, "person")
    assert interview(new_pass()) == ("yes", "no")


def test_an_approval_holds_for_its_hash_alone(new_pass):
    new_pass(auto_approve=True).ask_approval("rules", "a" * 64)
    assert new_pass().ask_approval("rules", "a" * 64).approved
    with pytest.raises(Waiting):
        new_pass().ask_approval("rules", "b" * 64)
