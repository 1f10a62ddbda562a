"""A later build solves only the operations that have changed."""

from forge.compiler import solving
from forge.rules import solver
from forge.rules.emit.checks.inputs import boundary_inputs
from forge.rules.load import load
from forge.rules.solver import analysis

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
        solving.find_inputs(module := load(RULES))
        return repr([list(some) for each in module.operations for some in boundary_inputs(module, each).values()])

    found = inputs()
    monkeypatch.delattr(solver, "witnesses")
    assert inputs() == found and "Jar(" in found
