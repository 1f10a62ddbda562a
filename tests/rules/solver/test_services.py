from functools import cache
from pathlib import Path

import pytest

from forge.rules.effects import step
from forge.rules.evaluate import Evaluator
from forge.rules.load import load
from forge.rules.solver import analyse, distinguish, some_result, witnesses

HEADER = """MODULE club
ENTITY users: User(name: str, email: str UNIQUE, password: Password)
ENTITY accounts: Account(id: int AUTO, owner: str REFERENCES users, balance: int, note: str)
ENTITY posts: Post(id: int, parent: int | None REFERENCES posts CASCADE)
ENTITY links: Link(code: str)
CALLER users
LET owned(name: str) = len([a for a in accounts.values() if a.owner == name])
I1: INVARIANT all(a.balance >= 0 for a in accounts.values())
"""
TRANSFER = """f(source: int, target: int, amount: int) -> None
    R1: IF source not in accounts or target not in accounts THEN RAISES KeyError
    R2: IF amount <= 0 or accounts[source].balance < amount THEN RAISES ValueError
    R3: OTHERWISE DO accounts[source].balance -= amount
        DO accounts[target].balance += amount"""
OPEN = """f() -> int
    LET id = NEW accounts
    R1: IF caller is None THEN RAISES PermissionError
    R2: IF owned(caller) >= 20 THEN RAISES ValueError
    R3: OTHERWISE result == id
        DO accounts[id] = Account(id, caller, 0, "")
    I2: INVARIANT all(owned(name) <= 20 for name in users)"""
SHORTEN = """f() -> str
    R1: ALWAYS result not in links and matches(result, "[a-z]{7}")
        DO links[result] = Link(result)"""
EDIT = """f(id: int, a: bool, b: bool) -> None
    R1: IF id not in accounts THEN RAISES KeyError
    R2: IF a THEN DO accounts[id].balance += 1
    R3: IF b THEN DO accounts[id].note = "b"
    R4: OTHERWISE RAISES ValueError"""


@cache
def service(text):
    return load(f"{HEADER}OPERATION {text}")


def only_problem(text):
    (problem,) = (problem for problem in analyse(service(text)).problems if problem.blocking)
    return problem


def test_a_broken_invariant_comes_with_a_state_and_a_call():
    problem = only_problem(TRANSFER.replace("amount <= 0 or ", ""))
    assert (problem.kind, problem.rules, problem.line) == ("invariant", ("R3", "I1"), 12)
    assert "R3 would break I1, leaving accounts=[Account(" in problem.message
    call = problem.witness
    assert call["accounts"][call["target"]].balance + call["amount"] < 0
    assert [len(call[table]) for table in ("users", "accounts", "posts", "links")] == [1, 2, 0, 0]


@pytest.mark.parametrize(
    ("message", "text"),
    {
        "R2 would break `users.email UNIQUE`": """f(name: str, email: str, password: Password) -> str
            R1: IF name in users THEN RAISES ValueError
            R2: OTHERWISE result == token(name)
                DO users[name] = User(name, email, password)""",
        "R2 would break `accounts.owner REFERENCES users`, leaving users=[]": """f(password: Password) -> None
            R1: IF caller is None or not users[caller].password.accepts(password) THEN RAISES PermissionError
            R2: OTHERWISE DO del users[caller]""",
        "R1 would break `links KEY`": SHORTEN.replace("Link(result)", "Link('x')"),
        "id=1, with empty tables: R1 cannot be evaluated: KeyError": "f(id: int) -> None\nR1: ALWAYS DO del posts[id]",
        "R2 and R3 apply together, and the order": EDIT.replace('note = "b"', "balance = 0"),
        "which no str satisfies": SHORTEN.replace("[a-z]{7}", "[ab]"),
        "R1 can never apply: its condition is never true in a valid state": """f(id: int) -> bool
            R1: IF id in accounts and accounts[id].owner not in users THEN result
            R2: OTHERWISE not result""",
        "R1 would break `tasks.state Literal`": """f(state: str) -> None
            R1: ALWAYS DO tasks[state] = Task(state)
            ENTITY tasks: Task(state: Literal["new", "done"])""",
        "no rule of f applies": "f() -> int\nR1: IF len(posts) != 2 THEN result == 1",
        "and 17 more]: R3 would break I2": OPEN.replace(">= 20", "> 20"),
        "and 97 more]: R1 would break I2": SHORTEN + "\nI2: INVARIANT len(links) <= 100",
    }.items(),
)
def test_problems_of_a_service(message, text):
    assert message in only_problem(text).message


@pytest.mark.parametrize(
    ("text", "bounded_for"),
    [
        (TRANSFER, None),
        (EDIT, None),
        (OPEN, "I2"),
        (SHORTEN, "conflicts"),
        ("f(id: int) -> None\nR1: ALWAYS DO del posts[k] FOR k IN [id]", "undefined expressions"),
    ],
)
def test_a_proof_for_short_tables_says_so(text, bounded_for):
    analysis = analyse(service(text))
    assert [problem for problem in analysis.problems if problem.blocking] == []
    assert analysis.grades["f"] == ("proved_bounded" if bounded_for else "proved")
    assert not bounded_for or bounded_for in analysis.limits["f"][0].partition("up to 3 items, for")[2]


def test_some_witness_has_rows_that_the_call_must_leave_alone():
    module = service(TRANSFER)
    (operation,) = module.operations
    crowded = max(witnesses(module, operation)["R3"], key=lambda call: len(call["accounts"]))
    before, after = crowded["accounts"], step(Evaluator(module), operation, crowded).state["accounts"]
    assert sorted(before[key] == after[key] for key in before) == [False, False, True]
    assert len({row.balance for row in before.values()}) == 3


def test_an_open_result_avoids_the_keys_in_use():
    module = service(SHORTEN.replace("[a-z]{7}", "[ab]"))
    link = Evaluator(module).records["Link"]
    state = {"users": {}, "accounts": {}, "posts": {}, "links": {"a": link("a")}}
    assert some_result(module, *module.operations, state) == "b"


def test_a_shifted_limit_on_rows_is_told_apart():
    assert len(distinguish(service(OPEN), service(OPEN.replace(">= 20", "> 20")), "f")["accounts"]) == 20


@pytest.mark.parametrize("name", ["booking", "shortener"])
def test_the_examples_have_no_problem_and_need_no_search(name):
    analysis = analyse(load((Path(__file__).parents[3] / "examples" / f"{name}.rules").read_text()))
    assert [problem.message for problem in analysis.problems if problem.blocking] == []
    assert "searched" not in analysis.grades.values()


def test_a_rule_behind_many_tests_of_rows_is_reached():
    module = load("""MODULE desk
    ENTITY staff: Person(name: str, rank: Literal["intern", "clerk", "chief", "auditor"])
    ENTITY forms: Form(id: int AUTO, author: str REFERENCES staff, stage: Literal["new", "seen", "signed", "void"])
    CALLER staff
    OPERATION sign(id: int) -> None
      ROUTE POST /forms/{id}
      R1: IF caller is None THEN RAISES PermissionError
      R2: IF id not in forms THEN RAISES KeyError
      R3: IF staff[caller].rank != "chief" or forms[id].author == caller THEN RAISES PermissionError
      R4: IF forms[id].stage != "new" THEN RAISES ValueError
      R5: OTHERWISE DO forms[id].stage = "signed"
    """)
    analysis = analyse(module)
    assert (analysis.problems, analysis.doubts, analysis.grades) == ((), (), {"sign": "proved"})
