"""The solver's check of a delta on observed rules, where they fit the rule language."""

import ast
import builtins
from collections.abc import Sequence
from dataclasses import dataclass, field

from ....core.errors import ForgeError
from ....project.differential import Claim, Probe
from ....rules import solver
from ....rules.load import load
from ....sandbox.guest.source import Function as Definition

_GRADES = {"proved": "proved", "proved_bounded": "proved for small collections", "searched": "searched, not proved"}


@dataclass
class Solved:
    account: str
    conflict: str = ""
    dead: set[str] = field(default_factory=set)


def solve(function: Definition, probe: Probe, claims: Sequence[Claim]) -> Solved:
    """A gap is no fault here: where no rule speaks, the old code is the rule."""
    name = probe.function.name
    try:
        analysis = solver.analyse(load(_as_rules(function, probe, claims)))
    except ForgeError:
        return Solved(f"The solver did not check the rules of {name}: they are examples, or outside its language.")
    if conflict := next((problem.message for problem in analysis.problems if problem.kind == "conflict"), ""):
        return Solved(f"The solver finds a conflict in the rules of {name}: {conflict}", conflict)
    dead = {label for problem in analysis.problems if problem.kind == "dead" for label in problem.rules[:1]}
    return Solved(
        f"The solver finds no conflict in the rules of {name}: {_GRADES[analysis.grades['subject']]}.", "", dead
    )


def _as_rules(function: Definition, probe: Probe, claims: Sequence[Claim]) -> str:
    returns = ast.unparse(function.returns) if function.returns else _returned(probe)
    errors = sorted({claim.raises for claim in claims if claim.raises} - set(vars(builtins)))
    head = ["MODULE edited", *(f"ERROR {name}" for name in errors), f"OPERATION subject{probe.types} -> {returns}"]
    return "\n".join([*head, *(f"{claim.id}: IF {claim.when} THEN {claim.outcome}" for claim in claims)])


def _returned(probe: Probe) -> str:
    kinds = {trial.outcomes["old"].kind for trial in probe.trials if not trial.outcomes["old"].error}
    return "float" if kinds == {"int", "float"} else " | ".join(sorted(kinds))
