from forge.rules import solver
from forge.rules.emit.checks.inputs import boundary_inputs
from forge.rules.load import load

RULES = (
    "MODULE shop\nOPERATION fee(total: int) -> int\nR1: IF total >= 50 THEN result == 0\nR2: OTHERWISE result == 5\n"
)


def inputs(text):
    module = load(text)
    return boundary_inputs(module, module.operation("fee"))


def test_rules_are_solved_once_whatever_their_layout_and_anew_when_they_change():
    assert inputs(RULES.replace("\nR2", ' BECAUSE "Large orders."\n\n\n  R2')) is inputs(RULES)
    assert {"total": 70} in inputs(RULES.replace("50", "70"))["R1"]
    assert {"total": 50} in inputs(RULES)["R1"]


def test_only_rules_that_were_found_sound_are_spared_the_solver():
    gap = load(RULES.partition("R2")[0])
    assert solver.blocking_problems(load(RULES)) == []
    assert [[each.kind for each in solver.blocking_problems(gap)] for _ in range(2)] == [["gap"], ["gap"]]
