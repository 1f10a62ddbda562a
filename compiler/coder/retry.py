"""The one loop that asks a model, checks its reply, and asks again."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


class Unusable(Exception):
    """A reply that cannot be taken. Each argument gives a reason, in words for both the model and the user."""


def retry(
    budget: int, attempt: Callable[[Sequence[Unusable]], T], give_up: Callable[[Sequence[Unusable]], Exception]
) -> T:
    """The result of the first `attempt` that does not raise Unusable. Both functions get the failures so far."""
    failures: list[Unusable] = []
    while len(failures) < budget:
        try:
            return attempt(failures)
        except Unusable as failure:
            failures.append(failure)
    raise give_up(failures)
