"""What follows from a module's rules. Every function may be called from any thread."""

from .analysis import Analysis, Doubt, analyse, blocking_problems
from .boundaries import witnesses
from .bounds import telling_bounds
from .compare import differs_at, distinguish
from .finder import Grade
from .halves import halves
from .precision import long_numbers
from .results import some_result

__all__ = [
    "Analysis",
    "Doubt",
    "Grade",
    "analyse",
    "blocking_problems",
    "differs_at",
    "distinguish",
    "halves",
    "long_numbers",
    "some_result",
    "telling_bounds",
    "witnesses",
]
