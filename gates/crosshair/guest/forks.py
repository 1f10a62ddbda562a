"""Gather the facts of each piece of work from a fork of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ....sandbox.guest.fork import Child, run_forks
from .records import Facts, Request

Report = Callable[..., None]
"""Sets the fields of `Facts` that its keyword arguments name. They outlive the fork's death."""


def gather_facts(works: Sequence[Callable[[Report], None]], request: Request) -> list[Facts]:
    patience = max(5, 2 * request.seconds)
    endings = run_forks([partial(_gather, work) for work in works], patience, width=request.width, monitored=True)
    return [(each.result or Facts())._replace(died=each.cause, stack=each.stack) for each in endings]


def _gather(work: Callable[[Report], None], child: Child[Facts]) -> Facts:
    facts = Facts()

    def report(**found: Any) -> None:
        nonlocal facts
        facts = facts._replace(**found)
        child.report(facts)

    work(report)
    return facts
