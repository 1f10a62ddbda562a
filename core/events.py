"""Progress, as values. The lower folders emit events and only `interfaces` draws them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["stage", "gate", "task", "model"]


@dataclass(frozen=True)
class Started:
    kind: Kind
    name: str


@dataclass(frozen=True)
class Finished:
    kind: Kind
    name: str
    status: str
    seconds: float
    summary: str = ""


@dataclass(frozen=True)
class Advanced:
    """How far the started gate or task `name` has come."""

    name: str
    done: int
    total: int
    unit: Literal["bytes", "items"] = "items"


@dataclass(frozen=True)
class Streamed:
    """One piece of a model's reply."""

    role: str
    text: str


@dataclass(frozen=True)
class Notice:
    text: str


Event = Started | Finished | Advanced | Streamed | Notice
Listener = Callable[[Event], None]
"""May be called from any thread."""


def without_repeats(listener: Listener) -> Listener:
    """`listener`, which gets each notice only once."""
    seen: set[Notice] = set()

    def listen(event: Event) -> None:
        if isinstance(event, Notice):
            if event in seen:
                return
            seen.add(event)
        listener(event)

    return listen


def ignore(_event: Event) -> None:
    """The listener for callers that show no progress."""
