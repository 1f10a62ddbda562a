"""A later build solves only the operations that have changed."""

from collections import deque

from forge.compiler import solving
from forge.rules import solver
from forge.rules.emit.checks.inputs import boundary_inputs
from forge.rules.load import load
from forge.rules.solver import analysis
from forge.rules.solver_workers import workers
from forge.rules.values import to_json

RULES = """MODULE kept
ENTITY jars: Jar(id: int, sugar: Decimal, made: date)
LET most = 9
OPERATION taste(id: int) -> bool
  A: IF id not in jars THEN RAISES KeyError
  B: OTHERWISE result == (jars[id].sugar > most)
OPERATION half(n: int) -> int
  C: IF n < 0 THEN result == 0
  D: OTHERWISE result == n // 2
OPERATION quarter(n: int) -> int
  E: ALWAYS result == half(half(n))
"""


def test_an_operation_is_analysed_again_only_if_something_that_it_rests_on_changes(monkeypatch):
    seen, analyse = [], analysis._OperationAnalysis
    monkeypatch.setattr(analysis, "_OperationAnalysis", lambda *given: seen.append(given[1].name) or analyse(*given))

    def analysed(text):
        seen.clear()
        return solving.analyse(load(text)), list(seen)

    first, _ = analysed(RULES)
    assert analysed(RULES) == (first, [])
    assert analysed(RULES.replace("n < 0", "n < 1"))[1] == ["half", "quarter"]
    assert "taste" in analysed(RULES.replace("most = 9", "most = 8"))[1]
    gapped = RULES.replace("D: OTHERWISE", "D: IF n > 0 THEN")
    assert all(any(each.kind == "gap" for each in analysed(gapped)[0].problems) for _ in range(2))


def test_stored_inputs_come_back_as_they_were_found(monkeypatch):
    def inputs():
        boundary_inputs._slot.cache_clear()
        module, _ = solving.solve.__wrapped__(RULES)
        return repr([list(some) for each in module.operations for some in boundary_inputs(module, each).values()])

    found = inputs()
    monkeypatch.delattr(solver, "witnesses")
    assert inputs() == found and "Jar(" in found


def test_the_rules_of_an_operation_are_mutated_again_only_if_they_change(monkeypatch):
    seen, check = [], solving.mutation_check
    monkeypatch.setattr(solving, "mutation_check", lambda *given: seen.append(given[1][0].name) or check(*given))
    modules = [load(text) for text in (RULES, RULES.replace("half(half(n))", "half(half(n)) + 1"))]
    first, second = ([solving.mutate_rules(module, each) for each in module.operations] for module in modules)
    assert seen == ["taste", "half", "quarter", "quarter"]
    assert first[:2] == second[:2] and first[0]["killed"]


def test_a_worker_finds_the_same_inputs_and_one_that_fails_leaves_its_operation_undone():
    module, found, due = load(RULES), {}, deque(["taste", "half", "unknown", "quarter"])
    with workers(1, RULES, due, found.__setitem__):
        pass
    assert found == {each.name: to_json(solver.witnesses(module, each)) for each in module.operations[:2]}
    assert list(due) == ["quarter"]
