"""Running Z3 within a budget, and steering it to models that read well."""

from collections.abc import Iterable, Iterator
from datetime import date

import z3

from .symbolic.dates import DAY, SECOND
from .symbolic.logic import Term, all_of, both, implies, known, magnitude
from .symbolic.regex import only
from .symbolic.theory import EFFORT, Theory
from .symbolic.values import Atom, Many, Option, Row, Stream, Value

LEAST_EFFORT = EFFORT // 8
_BACKSTOP_MILLISECONDS = 10_000
"""Some of Z3's procedures forget to count."""
_RECENT = (date(2024, 1, 1).toordinal(), date(2030, 12, 31).toordinal())
_MOST_STEERED_ITEMS = 8

SoftConstraint = Term | list[Term]
"""A condition that a model meets if it can. A list saves time where nearly all of its conditions can be met."""


class Query:
    """One formula, with the facts of its theory."""

    def __init__(self, theory: Theory, formula: Term, effort: int = 0, *, eliminate: bool = False) -> None:
        self._theory = theory
        # The plain solver starts far sooner. The full one has the procedures that eliminate quantifiers.
        self._solver = z3.Solver(ctx=theory.context) if eliminate else z3.SimpleSolver(ctx=theory.context)
        self._solver.set(rlimit=effort or theory.effort, timeout=_BACKSTOP_MILLISECONDS, ctrl_c=False)
        self.require(all_of([*theory.facts, formula]))

    def require(self, condition: Term) -> None:
        term = self._theory.term(condition)
        z3.Z3_solver_assert(term.ctx_ref(), self._solver.solver, term.ast)

    def satisfiable(self, *assumed: Term) -> bool | None:
        """None where Z3 gives up."""
        try:
            verdict = self._solver.check(*map(self._theory.term, assumed))
        except z3.Z3Exception:
            return None
        return None if verdict == z3.unknown else verdict == z3.sat

    def decide(self, *assumed: Term) -> bool | None:
        """As `satisfiable`. What defeats Z3 once tends to defeat it again, so later queries then get less effort."""
        satisfiable = self.satisfiable(*assumed)
        if satisfiable is None:
            self._theory.effort = max(self._theory.effort // 2, LEAST_EFFORT)
        return satisfiable

    def model(self) -> z3.ModelRef:
        return self._solver.model()

    def preferred_model(self, preferences: Iterable[SoftConstraint], *assumed: Term) -> z3.ModelRef:
        """After `satisfiable(*assumed)`: a model that meets each constraint that the earlier ones leave room for."""
        model, met = self.model(), list(assumed)
        pending = [wanted if isinstance(wanted, list) else [wanted] for wanted in preferences][::-1]
        while pending:
            batch = [wanted for wanted in pending.pop() if not known(wanted)]
            wanted = self._theory.term(all_of(batch))
            if not z3.is_true(model.eval(wanted, model_completion=True)):
                possible = self.satisfiable(all_of([*met, wanted]))
                if possible is None:
                    break
                if not possible:
                    pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]] if batch[1:] else []
                    continue
                model = self.model()
            met.append(wanted)
        return model


def plain_values(theory: Theory, values: Iterable[Value]) -> list[Term]:
    """What makes values real, short and round, most important first."""
    ranked = [wanted for value in values for wanted in _soft_constraints(theory, value)]
    return [*theory.hints, *(wanted for _, wanted in sorted(ranked, key=lambda wanted: wanted[0]))]


def _soft_constraints(theory: Theory, value: Value) -> Iterator[tuple[int, Term]]:
    match value:
        case Atom() if not known(value.term):
            yield from enumerate(_atom_soft_constraints(theory, value.kind, value.term))
        case Option():
            yield from _soft_constraints(theory, value.value)
        case Row():
            yield from (wanted for field in value.fields.values() for wanted in _soft_constraints(theory, field))
        case Many():
            yield from ((0, value.length <= most) for most in (2, 1))
            yield from _item_soft_constraints(theory, value)
        case Stream():
            yield from ((0, value.length <= 2**power) for power in range(14, 1, -1))


def _item_soft_constraints(theory: Theory, collection: Many) -> Iterator[tuple[int, Term]]:
    for guard, item in collection.entries[:_MOST_STEERED_ITEMS]:
        yield from ((rank, implies(guard, wanted)) for rank, wanted in _soft_constraints(theory, item))


def _plain_integer(term: Term) -> list[Term]:
    size = magnitude(term)
    return [size <= 10**6, term >= 0, size <= 10**4, size <= 100]


def _atom_soft_constraints(theory: Theory, kind: str, term: Term) -> list[Term]:
    match kind:
        case "int":
            return theory.once(("plain", term.get_id()), lambda: _plain_integer(term))
        case "float" | "Decimal":
            return [magnitude(term) <= 10**6, z3.IsInt(term * 100), term >= 0, z3.IsInt(term), magnitude(term) <= 100]
        case "str":
            return [] if term.num_args() else [only(theory, term, [(ord(" "), ord("~"))])]
        case "date":
            return [both(term >= _RECENT[0], term <= _RECENT[1])]
        case "datetime":
            return [both(term >= _RECENT[0] * DAY, term <= _RECENT[1] * DAY), term % SECOND == 0]
    return []
