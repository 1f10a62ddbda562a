"""The solver's check of a delta on observed rules, where they fit the rule language."""

import ast
import builtins
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core.errors import ForgeError
from ...rules import solver
from ...rules.load import load
from .bench import Claim, Probe
from .outline import Definition

_GRADES = {"proved": "proved", "proved_bounded": "proved for small collections", "searched": "searched, not proved"}


@dataclass
class Solved:
    account: str
    conflicts: list[str] = field(default_factory=list)
    dead: set[str] = field(default_factory=set)


def solve(function: Definition, probe: Probe, claims: Sequence[Claim]) -> Solved:
    """A gap is no fault here: where no rule speaks, the old code is the rule."""
    returns = ast.unparse(function.returns) if function.returns else _returned(probe)
    parameters = probe.types.replace("(*, ", "(").replace("typing.", "").replace("List[", "list[")
    errors = {claim.raises for claim in claims if claim.raises and not hasattr(builtins, claim.raises)}
    rules = [f"{claim.id}: IF {claim.when} THEN {claim.outcome}" for claim in claims]
    lines = [
        "MODULE edited",
        *(f"ERROR {name}" for name in sorted(errors)),
        f"OPERATION subject{parameters} -> {returns}",
    ]
    try:
        analysis = solver.analyse(load("\n".join([*lines, *rules])))
    except ForgeError:
        tried = f"they were compared on {len(probe.trials):,} inputs instead"
        return Solved(f"The rules of {probe.function.name} are outside what the solver reads; {tried}.")
    conflicts = [problem.message for problem in analysis.problems if problem.kind == "conflict"]
    dead = {label for problem in analysis.problems if problem.kind == "dead" for label in problem.rules[:1]}
    grade = _GRADES[analysis.grades["subject"]]
    return Solved(f"The solver finds no conflict among the rules of {probe.function.name}: {grade}.", conflicts, dead)


def _returned(probe: Probe) -> str:
    kinds = {trial.outcomes["old"].kind for trial in probe.trials if not trial.outcomes["old"].error}
    return "float" if kinds == {"int", "float"} else " | ".join(sorted(kinds))
