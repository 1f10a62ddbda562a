"""The exact rules that the lifter writes, each held to Python itself, and its exact refusals."""

from itertools import islice

import pytest

from forge.rules.lift import Refused, lift
from forge.rules.solver.samples import Sampler
from forge.rules.solver.session import Session
from forge.rules.values import describe
from support.cases import each_case
from support.programs import disagreement


def shown(lifted, head):
    for line in lifted.text.splitlines()[2:]:
        source_lines = lifted.lines.get(line.strip().partition(":")[0], ())
        if line:
            yield f"{line}  # {[each - head for each in source_lines]}" if source_lines else line


@each_case(__file__, "rules")
def test_a_function_becomes_rules_that_do_what_it_does(case):
    """After each rule stand its lines in the case. A title that ends in `, whole` asks for whole conditions."""
    lifted = lift(case.text, ["f"], whole_conditions=case.title.endswith(", whole"))
    case.check(shown(lifted, case.head.count("\n")))
    operation = lifted.module.operation("f")
    types = {each.name: each.type for each in operation.parameters}
    inputs = islice(Sampler(Session(lifted.module), operation, ()).candidates(types, ()), 200)
    assert disagreement(case.text, lifted, islice((each for each in inputs if len(describe(each)) < 150), 30)) is None


@each_case(__file__, "refusals")
def test_a_refusal_is_worded_and_placed(case):
    """Each line of a case is a file, with `\\n` for a line break."""

    def lines():
        for line in case.given.splitlines():
            with pytest.raises(Refused) as refusal:
                lift(case.head + line.replace("\\n", "\n"), ["f"])
            place = refusal.value.line and refusal.value.line - case.head.count("\n")
            yield from (line, f"    {place}: {refusal.value.reason}")

    case.check(lines())
