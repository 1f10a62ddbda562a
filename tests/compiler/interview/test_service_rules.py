"""The rules of random designs, sensible or not: they are sound, and keep each user's things from the others."""

from datetime import date, datetime
from decimal import Decimal
from itertools import count
from random import Random

import pytest

from forge.compiler.interview.service.blueprint import NUMBERS, TIMES, Action, Blueprint, Field, Thing, View
from forge.compiler.interview.service.rules_text import rules_text
from forge.rules.effects import step, violated
from forge.rules.evaluate import NO_RESULT, Evaluator
from forge.rules.lift import lift
from forge.rules.load import load
from forge.rules.solver import analyse
from forge.rules.state import context
from forge.rules.type_relations import required

KINDS = ("str", "url", "int", "Decimal", "bool", "date", "datetime", "list[str]")
HALVE = (
    "def halve(size: int) -> int:\n    if size < 2:\n        raise ValueError\n    return 1 if size > 3 else size // 2"
)
USERS = ("ann", "bo", "cy")


def random_field(random, name):
    kind = random.choice(KINDS)
    field = Field(
        name, kind, filter=random.choice([None, None, "within" if kind not in (*NUMBERS, "bool") else "exact"])
    )
    if kind in NUMBERS:
        field.low, field.high, field.is_counter = random.choice([(None, None, False), (0, None, True), (1, 5, False)])
    elif kind == "str" and random.random() < 0.4:
        field.choices, field.is_stepwise, field.filter = ("new", "old", "gone"), random.random() < 0.5, None
    elif kind == "str":
        field.is_unique = random.random() < 0.5
    return field


def random_thing(random, name, earlier):
    thing = Thing(name, [random_field(random, f"{name}_{each}") for each in "ab"[: random.randint(0, 2)]])
    thing.parents = random.sample(earlier, random.randint(min(len(earlier), 1), min(len(earlier), 2)))
    thing.readers = random.choice(["owner", "parent's owner", "anyone", "anyone"])
    thing.is_open = random.random() < 0.8
    kinds = [(kind, each) for each in thing.fields_of(*NUMBERS) for kind in ("total", "average", "ranking")]
    kinds += [(kind, each) for each in thing.fields_of(*TIMES) for kind in ("overdue", "upcoming")]
    thing.views = [View(kind, "", field) for kind, field in random.sample([("count", None), *kinds], 1)]
    if thing.parents:
        restrict(random, thing, random.choice(thing.parents))
    if random.random() < 0.2:
        thing.fields.append(size := Field("size", "int"))
        thing.actions.append(Action(lift(HALVE, ["halve"]).module.operations[0], random.choice([size, None])))
    return thing


def restrict(random, thing, parent):
    match random.randrange(5):
        case 0:
            thing.once_for = parent
        case 1:
            parent.fields.append(room := Field(f"{thing.name}_room", "int"))
            thing.capacity = parent, room
        case 2:
            thing.fields += (times := [Field("start", "date"), Field("end", "date")])
            thing.period = (parent, *times)
        case 3:
            thing.views.append(View("count", "", parent=parent))


def random_design(seed):
    random, things = Random(seed), []
    for name in ("box", "pin", "dot")[: random.randint(2, 3)]:
        things.append(random_thing(random, name, things))
    if random.random() < 0.3:
        things[0].has_code, things[0].redirect = True, next(iter(things[0].fields_of("url")), None)
        things.append(Thing("visit", [Field("source", "str")], things[:1], is_log=True))
    return Blueprint("sample", 'Any "words"\n  R?: # at all', things, admits_guests=seed % 2 == 0)


class World:
    """Three users who call at random, mostly with the keys of rows that exist."""

    def __init__(self, design, random):
        self.design, self.random, self.keys = design, random, count(1)
        self.evaluator = Evaluator(load(rules_text(design)))
        self.module = self.evaluator.module
        self.state = {each.table: {} for each in self.module.entities}
        for name in USERS:
            given = {"name": name, "password": "tulips in may"}
            self.state = self.call(self.module.operation("register"), given, self.state).state

    def arguments(self, operation):
        given = {each.name: self.value(each) for each in operation.parameters if not each.default or self.coin()}
        given = {
            each.name: each.default and self.evaluator.constant(None, each.default) for each in operation.parameters
        } | given
        fresh = {each.name: next(self.keys) for each in operation.fresh}
        return given | fresh | {"caller": self.random.choice([*USERS, *USERS, None])}

    def coin(self):
        return self.random.random() < 0.3

    def value(self, parameter):
        type, day = required(parameter.type), self.random.randint(1, 20) + 5 * (parameter.name == "end")
        if parameter.name.endswith(("id", "code")):
            tables = [each.table for each in self.design.entered if each.key_type == str(type)]
            keys = [
                key for table in tables if parameter.name[:3] in (table[:3], "id", "cod") for key in self.state[table]
            ]
            return self.random.choice(keys or [{"int": 0, "str": ""}[str(type)]])
        values = {"int": day % 5 + 1, "Decimal": Decimal(day % 5 + 1), "bool": day < 9, "str": f"http://{day}"}
        values |= {"date": date(2030, 1, day), "datetime": datetime(2030, 1, day), "list[str]": [f"http://{day}"]}
        return values.get(str(type), self.random.choice(["new", "old"]))

    def call(self, operation, arguments, state):
        known = {**state, "now": datetime(2030, 1, 9), **arguments}
        names = [each.name for each in (*operation.parameters, *context(self.module, operation))]
        is_open = operation.name.startswith("add_") and not operation.fresh
        result = f"{next(self.keys):016}" if is_open else NO_RESULT
        return step(self.evaluator, operation, {name: known[name] for name in names}, result)

    def may_read(self, thing, row, user):
        """Said afresh, with none of the design's own reasoning."""
        parents = [(each, self.state[each.table][getattr(row, each.reference)]) for each in thing.parents]
        if thing.is_log:
            return self.may_read(*parents[0], user)
        is_public = thing.readers == "anyone" and all(self.may_read(*each, "nobody") for each in parents)
        is_shown = thing.readers == "parent's owner" and any(parent.owner == user for _, parent in parents)
        return row.owner == user or is_public or is_shown

    def readable(self, user):
        kept = {
            thing.table: {key: row for key, row in self.state[thing.table].items() if self.may_read(thing, row, user)}
            for thing in self.design.things
        }
        return self.state | kept

    def owned_by_others(self, state, user):
        rows = ((each.table, row) for each in self.design.entered for row in state[each.table].values())
        return [(table, row) for table, row in rows if row.owner != user]


@pytest.mark.parametrize("seed", range(6))
def test_nobody_changes_anothers_things_or_reads_their_private_ones(seed):
    random = Random(seed)
    world = World(random_design(seed), random)
    operations, owners = world.module.operations[2:], set()
    adding = [each for each in operations if each.name.startswith("add_")]
    removing = [each for each in operations if each.name.startswith("remove_")]
    for operation in [*(each for each in adding for _ in range(16)), *random.choices(operations, k=80), *removing * 6]:
        arguments = world.arguments(operation)
        user, done = arguments["caller"], world.call(operation, arguments, world.state)
        assert world.owned_by_others(done.state, user) == world.owned_by_others(world.state, user), operation.name
        # A code opens what it is the key of, and a count of all that belongs to a parent is asked for as such.
        if operation.route.method == "GET" and not operation.name.startswith(("open_", "count_")):
            alone = world.call(operation, arguments, world.readable(user))
            assert (done.result, done.raises) == (alone.result, alone.raises), operation.name
        world.state = done.state
        owners |= {row.owner for _, row in world.owned_by_others(world.state, None)}
    assert len(owners) > 1 and not violated(world.evaluator, world.state)


def test_the_solver_finds_no_problem():
    """It is slow, so it gets one small design. The other designs' rules are loaded, which walks their flows."""
    assert [each.message for each in analyse(load(rules_text(random_design(2)))).problems if each.blocking] == []
