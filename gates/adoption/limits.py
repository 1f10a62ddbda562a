"""The limits that `forge init` proposes: new code is held to the project's own standard, and small fixes pass."""

from ...core.check_settings import CheckSettings
from ...core.errors import ForgeError
from ...project.model import Project
from ..engine.runner import check
from .proposals import Proposal

_GROWTH = 3
"""A guard with two conditions, and one more branch."""
_FOR_SMALL_FIXES = (
    Proposal("max-complexity-growth", _GROWTH, "A fix may add this much to an old function, even past the limit."),
    # As many as one assignment of a number has.
    Proposal("max-new-survivors", 2, "An edit that the tests run may add this many survivors, whatever its score."),
)


def propose(project: Project) -> list[Proposal]:
    return [*_usual_complexity(project), *_FOR_SMALL_FIXES]


def _usual_complexity(project: Project) -> list[Proposal]:
    """The lowest limit that nine in ten functions keep, and room for the rest, where the defaults are lower.

    The most complex function is always left out, so that a small project's one outlier does not set the limit.
    """
    default = CheckSettings().max_complexity
    try:
        report = check(project.root, only=["radon"], settings={"max_complexity": default})
    except ForgeError:
        return []  # There is nothing to measure, so the default holds.
    facts = next(gate.facts for gate in report.gates if gate.name == "radon")
    above = sorted(facts.get("above_limit", ()))
    limit = max(above[: -max(1, facts.get("functions", 0) // 10)], default=default)
    proposals = []
    if limit > default:
        proposals.append(Proposal("max-complexity", limit, "All but the most complex functions keep this."))
    if (ceiling := max(above, default=0) + _GROWTH) > CheckSettings(max_complexity=limit).complexity_ceiling:
        why = "No series of fixes may take a function past this. The most complex has room for one."
        proposals.append(Proposal("max-complexity-ceiling", ceiling, why))
    return proposals
