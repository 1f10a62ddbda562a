"""Whether a call depends on its arguments alone. CrossHair proves the first call in one process, and no other.

This is a points-to analysis of the project's text, which ignores the order of statements. It runs nothing.
"""

from .entry import Entry
from .program import Program
from .reach import Reach, State, reach_of

__all__ = ["Entry", "Program", "Reach", "State", "reach_of"]
