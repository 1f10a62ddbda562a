"""The mutation check on rules, held to what the compiled tests really catch."""

from forge.rules import emit, solver
from forge.rules.emit import mutation
from forge.rules.emit.mutants import mutants
from forge.rules.load import load
from support.emitted import imported, run_tests

CLAMP = """MODULE limits
LET top = 100
OPERATION clamp(value: int, doubled: bool) -> int
  R1: IF value < 0 THEN RAISES ValueError
  R2: IF value > top THEN result == top
  R3: OTHERWISE result == (min(2 * value, top) if doubled else value)
"""


def test_each_mutant_counted_as_killed_fails_a_real_test(tmp_path):
    module = load(CLAMP)
    check = emit.mutation_check(module)
    tests, caught = emit.tests(module, check.extra), []
    for number, mutant in enumerate(mutants(module, module.operations[0])):
        # A mutant that says `result != top` has no code, and a stub stands in for it.
        code = emit.lower(mutant, mutant.operations[0])
        with imported(tmp_path / str(number), mutant, emit.package(mutant, {"clamp": code} if code else {})):
            caught.append(any(run_tests(tests).values()))
    assert check.killed == check.total == sum(caught) > 8
    assert not all(caught), "`value >= top` means the same, and is not counted"


def test_the_solver_adds_inputs_where_the_boundaries_do_not_suffice(monkeypatch):
    poor = {"R1": [], "R2": [], "R3": [{"value": 0, "doubled": False}]}
    monkeypatch.setattr(mutation, "all_inputs", lambda *_: poor)
    check = emit.mutation_check(load(CLAMP))
    assert (check.scores, set(check.extra)) == ({"clamp": 100}, {"R1", "R2", "R3"})

    monkeypatch.setattr(solver, "distinguish", lambda *_: "unknown")
    undecided = emit.mutation_check(load(CLAMP))
    assert undecided.scores["clamp"] < 50
    assert undecided.extra == {}
