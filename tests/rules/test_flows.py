"""A flow is walked against the rules."""

import pytest

from forge.rules.format import step_text
from forge.rules.load import load
from support.rules import EXAMPLES, marked, meaning, problems

BLOG = (
    EXAMPLES["blog"].partition("FLOW")[0] + 'FLOW "Try"\nfirst: STEP register("ann", "a@example.org", "long enough")\n'
)
POSTED = 'STEP id = publish("A", "") AS "ann"\n'

MISTAKES = [
    ("conflict", 'STEP publish("A", "")', 'publish("A", "")', "By R7 this call raises SignInFirst"),
    ("conflict", 'STEP publish("", "") AS "ann" RAISES NotYours', 'publish("", "")', "raises EmptyText"),
    ("conflict", POSTED + "STEP read(id) RAISES UnknownArticle", "read(id)", "succeeds"),
    ("conflict", POSTED + "STEP read(id) THEN result.likes == 1", "result.likes == 1", "likes=0"),
    ("conflict", POSTED + "STEP read(1)", "read(1)", "UnknownArticle"),
    ("conflict", POSTED + "STEP AFTER first browse() THEN len(result) == 1", "len(result) == 1", "`[]`"),
    ("conflict", 'STEP like(1) AS "bo"', '"bo"', "cannot sign in"),
    ("undefined", "STEP all_ = browse()\nSTEP read(all_[0].id)", "read(all_[0].id)", "IndexError"),
    ("type", POSTED + "STEP AFTER first read(id)", "id", "`id`"),
    ("type", POSTED + POSTED, 'publish("A", "")', "already has a meaning"),
    ("type", "STEP AFTER frist browse()", "frist", "`first`"),
    ("type", "STEP brwose()", "brwose", "`browse`"),
    ("type", 'STEP read("1")', '"1"', "int is needed"),
    ("type", "STEP read(len(users))", "users", "only what calls return"),
    ("type", "STEP browse() AS 1", "1", "str is needed"),
    ("type", "STEP browse() AT date(2030, 1, 1)", "date(2030, 1, 1)", "datetime is needed"),
    ("type", "STEP x = read(1) RAISES UnknownArticle", "x", "no result to name"),
    ("type", 'FLOW "Empty"', "FLOW", "1 to 100 steps"),
    ("type", "STEP browse()\n" * 100, "FLOW", "1 to 100 steps"),
    ("syntax", "STEP read(1).likes == 0", "read(1).likes", "THEN"),
    ("syntax", "FLOW\nSTEP browse()", "FLOW", "title"),
    ("dead", "ERROR Unused 418", "", "No rule raises `Unused`"),
]


@pytest.mark.parametrize(("kind", "lines", "cause", "words"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_wrong_step_is_pointed_at(kind, lines, cause, words):
    (problem,) = problems(BLOG + lines)
    assert (problem.kind, marked(BLOG + lines, problem)) == (kind, cause)
    assert words in f"{problem.message} {problem.help}"


def test_a_branch_shares_the_steps_before_it():
    (flow,) = load(EXAMPLES["booking"]).flows
    assert [[step.operation for step in path] for path in flow.paths] == [
        ["add_room", "book", "book", "cancel", "book"],
        ["add_room", "book", "cancel"],
    ]


def test_an_open_result_can_be_named_but_not_known():
    text = EXAMPLES["shortener"].replace("days=7)", 'days=7) == "0000000"')
    assert "open" in problems(text)[0].message


def test_the_clock_moves_only_when_told():
    (problem,) = problems(EXAMPLES["shortener"].replace("datetime(2030, 1, 8)", "datetime(2030, 1, 7, 23)"))
    assert "this call succeeds" in problem.message


@pytest.mark.parametrize("name", ["shortener", "blog", "booking"])
def test_a_printed_step_reads_back_the_same(name):
    def said(path):
        return [meaning(step) | {"children": ()} for step in path]

    for path in load(EXAMPLES[name]).flows[0].paths:
        steps = "".join(f"STEP {step_text(step)}\n" for step in path)
        (flow,) = load(f'{EXAMPLES[name].partition("FLOW")[0]}FLOW "Again"\n{steps}').flows
        assert said(flow.paths[0]) == said(path)
