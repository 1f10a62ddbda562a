"""What the edit must do, in a form that the later stages can hold it to."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ....core.errors import BlockedError
from ....project.differential import Function, Question, Trial
from ...results import MarkedDelta
from ...stages.own_rules import OwnRules
from ...workspace import Changes


class Inexpressible(BlockedError):
    """Rules cannot say the change, or cannot be given tests. A capable model specifies it by tests instead."""

    def __init__(self, message: str, way_on: str = "") -> None:
        stronger = "A model of 3.5 billion parameters or more can specify it as tests: `forge retry` takes --model."
        super().__init__(message, " ".join(filter(None, ["Nothing was changed.", stronger, way_on])))


@dataclass(frozen=True)
class Delta:
    marked: MarkedDelta
    """Its rules, as the user sees them."""
    parts: list[tuple[str, str]]
    """What the coder may rewrite: a file, and a name in it."""
    questions: list[Question]
    """The functions whose behaviour changes, each with its new rules if they are in Python."""
    derived: Changes
    """Tests and whatever else follows from the rules. The coder cannot touch these."""
    examples: list[str]
    draft: Changes = field(default_factory=dict)
    """Code that does exactly what is wanted, where that needs no model."""
    own: OwnRules | None = None
    where: str = ""
    """A condition outside which the first function must do just what it did."""
    doubt: str = ""
    """Why the delta may go beyond what the request says."""
    covers: Callable[[Function, Trial], bool] = lambda _function, trial: bool(trial.rules)
    """Whether a CHANGE or NEW rule speaks of an input."""
