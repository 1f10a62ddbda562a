"""What a call does to the state."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest

from forge.rules.effects import after, step, violated
from forge.rules.evaluate import Evaluator, NotFixed, Undefined
from forge.rules.load import load
from support.rules import EXAMPLES

NOW = datetime(2030, 5, 1, 12)


class Service:
    def __init__(self, text):
        self.module = load(text)
        self.evaluator = Evaluator(self.module)
        self.state = {entity.table: {} for entity in self.module.entities}
        self.calls = 0

    def __call__(self, operation_name, /, *result, **given):
        """The result, or the name of the error."""
        operation = self.module.operation(operation_name)
        self.calls += 1
        fresh = {each.name: self.calls for each in operation.fresh}
        before = {table: dict(rows) for table, rows in self.state.items()}
        done = step(self.evaluator, operation, {"now": NOW, "caller": None, **self.state, **fresh, **given}, *result)
        assert self.state == before
        assert not done.raises or done.state == before
        self.state = {table: done.state[table] for table in before}
        return done.raises.error if done.raises else done.result

    def broken(self):
        return [invariant.label for invariant in violated(self.evaluator, self.state)]


def test_the_shortener():
    call = Service(EXAMPLES["shortener"])
    assert call("shorten", url="ftp://a", days=None) == "InvalidUrl"
    with pytest.raises(NotFixed):
        call("shorten", url="http://a", days=None)
    call("shorten", "bbbbbbb", url="http://b", days=None)
    call("shorten", "aaaaaaa", url="http://a", days=2)
    tomorrow, later = NOW + timedelta(days=1), NOW + timedelta(days=2)
    assert [call("follow", code="aaaaaaa", referrer="x", now=now) for now in (NOW, tomorrow, later)] == [
        "http://a",
        "http://a",
        "Expired",
    ]
    assert vars(call("stats", code="aaaaaaa", now=tomorrow)) == {"url": "http://a", "clicks": 2, "today": 1}
    assert call("purge", now=later) == 1
    assert (list(call.state["links"]), call.state["visits"], call.broken()) == (["bbbbbbb"], {}, [])


def test_the_blog():
    call = Service(EXAMPLES["blog"])
    token = call("register", name="ann", email="a@example.org", password="long enough")
    assert call("register", name="bo", email="a@example.org", password="long enough") == "Taken"
    assert call("register", name="bo", email="b@example.org", password="long enough") != token
    assert call("sign_in", name="ann", password="long enough") == token
    assert call("sign_in", name="ann", password="not the one") == "WrongPassword"
    assert call("publish", title="A", body="") == "SignInFirst"
    id = call("publish", title="A", body="", caller="ann")
    for caller in ("bo", "bo", "ann"):
        assert call("like", article=id, caller=caller) is None
    call("comment", article=id, body="Yes", caller="bo")
    assert call("read", id=id).likes == 2
    assert call("withdraw", id=id, caller="bo") == "NotYours"
    call("withdraw", id=id, caller="ann")
    assert [len(rows) for rows in call.state.values()] == [2, 0, 0, 0]


def test_no_sequence_of_bookings_breaks_an_invariant_unless_the_guard_is_gone():
    def worst(text):
        call, random = Service(text), Random(1)
        call("add_room", number=1, beds=2, price=50)
        for _ in range(15):
            arrival = date(2030, 5, random.randint(1, 20))
            call("book", room=1, guest="", arrival=arrival, departure=arrival + timedelta(random.randint(0, 4)))
        assert len(call.state["bookings"]) > 2
        return call.broken()

    assert worst(EXAMPLES["booking"]) == []
    assert worst(EXAMPLES["booking"].partition("FLOW")[0].replace("R11: IF not", "R11: IF room < 0 and not")) == ["I2"]


TREE = """MODULE tree
ENTITY nodes: Node(id: int, up: int | None REFERENCES nodes CASCADE, tag: str | None UNIQUE, size: Decimal)
OPERATION put(key: int, id: int, up: int | None, tag: str | None) -> None
  P: ALWAYS DO nodes[key] = Node(id, up, tag, 10 * id)
OPERATION change() -> None
  LET first = nodes[1].size
"""


def tree(rules):
    call = Service(TREE + rules)
    for id in (3, 1, 2):
        call("put", key=id, id=id, up=id - 1 or None, tag=None)
    return call


@pytest.mark.parametrize(
    ("lines", "sizes"),
    [
        ("DO nodes[1].size += 1 DO nodes[2].size = nodes[1].size", [11, 11, 30]),
        ("DO nodes[1].size = 0 DO nodes[2].size = first", [0, 10, 30]),
        ("DO nodes[1].size = 99 DO nodes[n.id].size -= n.size FOR n IN nodes.values() IF n.size < 25", [89, 0, 30]),
        ("DO nodes[1].size = nodes[1].size * 10 + k FOR k, n IN nodes.items()", [10123, 20, 30]),
        ("DO nodes[k + 3] = Node(k + 3, None, None, len(nodes)) FOR k IN nodes", [10, 20, 30, 3, 4, 5]),
        ("DO nodes[1].size = nodes[1].size * 10 + k FOR k IN {8, 1, 7}", [10178, 20, 30]),
        ("DO del nodes[2]", [10]),
        ("DO del nodes[k] FOR k IN nodes", []),
        ("DO nodes[1].up = 3 DO del nodes[2]", []),
        ("DO nodes[1] = Node(1, None, None, 7)", [7, 20, 30]),
    ],
)
def test_do_lines(lines, sizes):
    call = tree(f"R1: ALWAYS {lines}")
    call("change")
    assert [row.size for row in call.state["nodes"].values()] == sizes
    assert all(isinstance(row.size, Decimal) for row in call.state["nodes"].values())
    assert call.broken() == []


@pytest.mark.parametrize("lines", ["DO del nodes[9]", "DO del nodes[1] DO nodes[3].size = 1"])
def test_a_missing_row_is_undefined(lines):
    with pytest.raises(Undefined, match="KeyError") as undefined:
        tree(f"R1: ALWAYS {lines}")("change")
    assert undefined.value.rule.label == "R1"


def test_rules_run_in_the_order_given():
    call = tree("R1: ALWAYS DO nodes[1].size = 1\nR2: ALWAYS DO nodes[1].size += 1")
    change = call.module.operation("change")
    states = [after(call.evaluator, change, call.state, None, rules) for rules in (change.rules, change.rules[::-1])]
    assert [state["nodes"][1].size for state in states] == [2, 1]


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ({"key": 4, "id": 5, "up": None, "tag": None}, "nodes KEY"),
        ({"key": 4, "id": 4, "up": 9, "tag": None}, "nodes.up REFERENCES nodes"),
        ({"key": 4, "id": 4, "up": None, "tag": "a"}, "nodes.tag UNIQUE"),
    ],
)
def test_an_entity_implies_invariants(row, label):
    call = tree("")
    call("put", key=1, id=1, up=None, tag="a")
    assert call.broken() == []
    call("put", **row)
    assert call.broken() == [label]


@pytest.mark.parametrize(
    ("type", "value"),
    [
        ("AB", "s"),
        ("AB | None", "s"),
        ("list[AB]", "[s]"),
        ("dict[AB, int]", "{s: 1}"),
        ("tuple[int, Box]", "(1, Box(s))"),
    ],
)
def test_text_stored_as_a_literal_must_be_one_of_its_values(type, value):
    call = Service(f"""MODULE m
    TYPE AB = Literal["a", "b"]
    RECORD Box(inside: AB)
    ENTITY rows: Row(id: int, value: {type})
    OPERATION put(s: str) -> None
      R1: ALWAYS DO rows[1] = Row(1, {value})""")
    call("put", s="b")
    assert call.broken() == []
    call("put", s="c")
    assert call.broken() == ["rows.value Literal"]


def test_an_operation_may_be_named_after_the_table_that_it_lists():
    assert tree("OPERATION nodes() -> list[int]\nR1: ALWAYS result == list(nodes)")("nodes") == [1, 2, 3]


def test_an_example_is_the_first_call_to_a_new_service():
    module = load(EXAMPLES["blog"].partition("FLOW")[0] + "X1: EXAMPLE like(1) RAISES SignInFirst")
    evaluator, like = Evaluator(module), module.operation("like")
    given = evaluator.example(like, like.rule("X1"))
    assert (given["articles"], given["caller"]) == ({}, None)
    assert evaluator.decide(like, given).raises.error == "SignInFirst"
