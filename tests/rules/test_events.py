"""EVENT and EMIT in the language: what they mean, and what may not leave in one."""

import pytest

from forge.compiler.rule_text import example
from forge.compiler.stages.design import design_of
from forge.rules import emit, solver
from forge.rules.diagnostics import RulesError
from forge.rules.effects import step
from forge.rules.evaluate import Evaluator
from forge.rules.format import format_rules, rule_text
from forge.rules.load import load
from forge.rules.model import EVENTS

SHOP = """\
MODULE shop
ENTITY stock: Item(id: int, left: int)
EVENT Sold(id: int, left: int) "One was sold."
EVENT Low(id: int)

OPERATION sell(id: int) -> None
  ROUTE POST /sales
  R1: IF id not in stock THEN RAISES KeyError
  R2: OTHERWISE DO stock[id].left -= 1
    EMIT Sold(id, stock[id].left)
    EMIT Low(item.id) FOR item IN stock.values() IF item.left < 2
"""
CLUB = """\
MODULE club
ENTITY users: User(name: str, password: Password, note: str)
CALLER users
EVENT Seen(text: str, number: int = 0)
LET fits(name: str, text: str) = name in users and users[name].password.accepts(text)
OPERATION f(name: str, secret: Password, plain: str) -> str
  ROUTE POST /f
"""


def refusal(text):
    with pytest.raises(RulesError) as caught:
        load(text)
    return " ".join(problem.message for problem in caught.value.problems)


def test_an_event_sees_the_earlier_lines_and_its_loop_the_state_before():
    module = load(SHOP)
    evaluator, sell = Evaluator(module), module.operation("sell")
    item, sold, low = (evaluator.records[name] for name in ("Item", "Sold", "Low"))
    given = {"id": 1, "stock": {1: item(1, 2), 2: item(2, 0)}}
    assert [*step(evaluator, sell, given).state[EVENTS].values()] == [low(2), sold(1, 1)]
    assert EVENTS not in step(evaluator, sell, given | {"id": 3}).state
    assert example(evaluator, module, sell, given).outcome == "returns None, emitting Low(id=2), Sold(id=1, left=1)"


def test_the_formatter_prints_events():
    assert format_rules(SHOP.replace("EMIT ", "emit  ").replace("EVENT", "event")) == SHOP
    assert rule_text(load(SHOP).operation("sell").rule("R2")) == " ".join(SHOP.partition("R2: ")[2].split())


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("EMIT Sold(id, stock[id].left)", "", False),
        ("EMIT Sold(id, stock[id].left)", "EMIT Sold(id, stock[id].left) EMIT Sold(id, stock[id].left)", False),
        ("Sold(id, stock[id].left)", "Sold(id, 0 if id == 7391 else stock[id].left)", False),
        ("item.left < 2", "item.left < 2 and item.left != -512", False),
        (
            "DO stock[id].left -= 1\n    EMIT Sold(id, stock[id].left)",
            "EMIT Sold(id, stock[id].left - 1) DO stock[id].left -= 1",
            True,
        ),
    ],
)
def test_the_solver_tells_versions_apart_by_their_events(old, new, is_same):
    found = solver.distinguish(load(SHOP), load(SHOP.replace(old, new)), "sell")
    assert found == "equivalent_bounded" if is_same else isinstance(found, dict)


def test_the_keywords_are_still_names():
    module = load("""MODULE old
        ENTITY event: Event(emit: int)
        OPERATION emit(EMIT: int) -> int
          ROUTE POST /emit
          event: IF EMIT in event THEN EMIT == result
          EMIT: OTHERWISE result == 0 DO event[EMIT] = Event(EMIT)""")
    assert (module.events, [rule.label for rule in module.operations[0].rules]) == ((), ["event", "EMIT"])


def test_the_function_that_emits_gives_way_to_the_names_in_the_rules():
    module = load(SHOP.replace("item", "emit"))
    assert "emit_(Low(emit.id))" in emit.lower(module, module.operation("sell"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SHOP.replace("EMIT Sold(", "EMIT Item("), "`Item` is not an EVENT"),
        (SHOP.replace("EMIT Sold(id, stock[id].left)", "EMIT id"), "does not name an event"),
        (SHOP.replace("EMIT Sold(id,", 'EMIT Sold("a",'), "is str, but int is needed"),
        (SHOP.replace("KeyError", "KeyError EMIT Low(id)"), "A call that raises changes nothing"),
        (SHOP.replace("sell", "outbox"), "the package that delivers events"),
        ("FORMAT 1\n" + SHOP, "EVENT is not part of format 1"),
        ("MODULE m\nEVENT E(a: int)\nOPERATION f() -> None\nR1: ALWAYS EMIT E(1)", "Only a service has events"),
        (CLUB + 'R1: ALWAYS result == ""\nEVENT Joined(users: list[User])', "`users` holds a password"),
    ],
)
def test_a_mistake_is_named(text, words):
    assert words in refusal(text)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ('R1: ALWAYS result == "" EMIT Seen(f"is {secret}")', "password"),
        ('R1: ALWAYS result == "" EMIT Seen(name, int(secret))', "`secret` holds a password"),
        ('LET pin = int(secret)\nR1: ALWAYS result == "" EMIT Seen(name, pin)', "`pin` holds a password"),
        ('R1: ALWAYS result == "" EMIT Seen(name, n) FOR n IN [int(secret)]', "`secret` holds a password"),
        ("R1: ALWAYS result == str(int(secret)) EMIT Seen(result)", "`result` holds a password"),
        ('R1: ALWAYS result == "" DO users[name] = User(name, plain, "") EMIT Seen(plain)', "`plain` holds a password"),
        ('R1: IF fits(name, plain) THEN result == "" EMIT Seen(plain)', "`plain` holds a password"),
        ('R1: ALWAYS result == "" DO users[name].note = str(int(secret))', "a later call could emit"),
        ('R1: IF fits(name, plain) THEN result == "" DO users[name].note = plain', "a later call could emit"),
        ('R1: IF name in users THEN result == "" EMIT Seen(str(users[name]))', "has no fixed text"),
        ('R1: ALWAYS result == "" EMIT Seen(token(name))', "`token` is a token"),
        ("R1: ALWAYS result == token(name) EMIT Seen(result)", "`result` holds a token"),
        ('R1: ALWAYS result == token(name)\nR2: ALWAYS result != "" EMIT Seen(result)', "`result` holds a token"),
        ("R1: ALWAYS result == token(name) DO users[name].note = result", "`result` holds a token"),
    ],
)
def test_no_password_or_token_leaves_in_an_event(rules, words):
    assert words in refusal(CLUB + rules)


def test_the_rest_of_a_sign_in_may_leave():
    rules = (
        'LET user = User(name, secret, "")\nR1: IF fits(name, plain) THEN result == token(name) EMIT Seen(user.name)'
    )
    assert load(CLUB + rules).operation("f").rule("R1").effects[0].event == "Seen"


def test_the_design_lists_each_event_with_its_rules():
    assert [each.model_dump() for each in design_of(load(SHOP.replace("EMIT Low", "# EMIT Low"))).events] == [
        {"name": "Sold", "fields": ["id: int", "left: int"], "rules": ["R2"]},
        {"name": "Low", "fields": ["id: int"], "rules": []},
    ]
