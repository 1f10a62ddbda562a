"""The lifter on a service's functions: held to Python itself, and its refusals."""

import os
from contextlib import suppress

import pytest

from forge.rules.evaluate import Evaluator
from forge.rules.lift import Refused, lift_operation, link
from forge.rules.load import load
from support.cases import each_case
from support.table_programs import OPERATION, SERVICE, TYPES, by_python, by_rules, program, states

SEEDS = range(30 * int(os.environ.get("LIFTER_ROUNDS", "1")))
SHOP = load(SERVICE + OPERATION)


def as_built(source):
    linked = link({"shop.py": "shop"}, lambda _: TYPES + source, "shop", ["f", "Box", "Item", "Missing"])
    return lift_operation(linked, SHOP, SHOP.operation("f")).text


def test_the_rules_do_what_python_does_and_many_programs_lift():
    writing = 0
    for seed in SEEDS:
        source = program(seed)
        with suppress(Refused):
            text = as_built(source)
            evaluator, writing = Evaluator(load(text)), writing + (" DO " in text)
            names = {}
            exec(TYPES + source, names)
            for rows, arguments in states(seed, 12):
                expected = by_python(names, rows, arguments)
                assert by_rules(evaluator, rows, arguments) == expected, f"{source}\n{text}\n{rows} {arguments}"
    assert writing >= 0.25 * len(SEEDS)


@each_case(__file__, "service_refusals")
def test_what_rules_cannot_say_of_tables_is_refused(case):
    """Each line of a case is a function's body, with `\\n` for a line break."""

    def lines():
        for line in case.given.splitlines():
            with pytest.raises(Refused) as refusal:
                as_built("def f(boxes, items, a, b):\n    " + line.replace("\\n", "\n    "))
            yield from (line, f"    {refusal.value.reason}")

    case.check(lines())
