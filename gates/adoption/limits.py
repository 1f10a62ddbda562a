"""The limits that `forge init` proposes: new code is held to the project's own standard, and small fixes pass."""

from ...core.check_settings import CheckSettings
from ...core.errors import ForgeError
from ...project.model import Project
from ..engine.runner import check
from .proposals import Proposal

_FOR_SMALL_FIXES = (
    # A guard with two conditions, and one more branch.
    Proposal("max-complexity-growth", 3, "A fix may add this much complexity to an old function, even past the limit."),
    # As many as one assignment of a number has.
    Proposal("max-new-survivors", 2, "An edit that the tests run may add this many survivors, whatever its score."),
)


def propose(project: Project) -> list[Proposal]:
    return [*_usual_complexity(project), *_FOR_SMALL_FIXES]


def _usual_complexity(project: Project) -> list[Proposal]:
    """The lowest limit that nine in ten functions keep, if that is above the default.

    The most complex function is always left out, so that a small project's one outlier does not set the limit.
    """
    try:
        report = check(project.root, only=["radon"], settings={"max_complexity": CheckSettings().max_complexity})
    except ForgeError:
        return []  # There is nothing to measure, so the default holds.
    facts = next(gate.facts for gate in report.gates if gate.name == "radon")
    usual = sorted(facts.get("above_limit", ()))[: -max(1, facts.get("functions", 0) // 10)]
    return [Proposal("max-complexity", usual[-1], "All but the most complex functions keep this.")] if usual else []
