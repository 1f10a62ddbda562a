"""Inputs that trying values does not find: the solver's for a function that lifts, and otherwise CrossHair's."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from ....project.differential.proofs import solve
from ....project.guest.differential import records
from ....project.model import Project
from ...protocol import Context
from ..equivalence import compare
from ..guest.records import Case, Function, Mutant
from ..tree import MutatedTree

SAME = "equivalent"
_SHARE = 0.25
"""Of the time that the gate gives CrossHair for survivors that block."""


@dataclass(frozen=True, kw_only=True)
class _Mutated(Project):
    """A project that reads as if it had one mutant."""

    path: str
    mutant: Mutant

    def source(self, path: str) -> str:
        text = super().source(path)
        return "\n".join(self.mutant.applied(text.split("\n"))) if path == self.path else text


def suggest_inputs(mutants: Sequence[Mutant], head: MutatedTree, context: Context) -> dict[str, str]:
    """By mutant: keyword arguments on which it differs, or `SAME` if it was shown to differ on none."""
    typed = [each for each in mutants if head.functions[each.function].typed and not each.error_text]
    found = {each.name: _solve(head.project, head.functions[each.function], each) for each in typed}
    found |= _explore([each for each in typed if not found[each.name]], head, context)
    return {name: answer for name, answer in found.items() if answer}


def _explore(mutants: Sequence[Mutant], head: MutatedTree, context: Context) -> dict[str, str]:
    results = compare([Case(each.name, each.function) for each in mutants], mutants, head, context, share=_SHARE)
    return {
        case.mutant: SAME if result.same else next((each.shown for each in result.differences), "")
        for case, result in results.items()
    }


def _solve(project: Project, function: Function, mutant: Mutant) -> str:
    same = {each.name: getattr(project, each.name) for each in fields(project)}
    mutated = _Mutated(**same, path=function.path, mutant=mutant)
    solution = solve(project, mutated, records.Function(function.path, function.module, function.symbol))
    if solution.is_proved:
        return SAME
    return ", ".join(f"{name}={source}" for row in solution.rows[:1] for name, source in row.items())
