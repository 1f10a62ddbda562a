"""Telling a rule that raises from a value that is merely too large."""

from decimal import Overflow

from ..evaluate import Undefined


def overflows(undefined: Undefined) -> bool:
    """Every sum of dates overflows somewhere. A verdict states that as a limit, and no rule is blamed for it."""
    return isinstance(undefined.cause, OverflowError | Overflow)
