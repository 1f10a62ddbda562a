"""The coder loop: ask for code, check it, and ask again. Each attempt is a stage of its own in the journal."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from difflib import unified_diff
from functools import partial
from typing import Any

from ...core.errors import BlockedError
from ...core.findings import Finding
from ...core.text import count
from ...models.protocol import Reply, Request
from ..results import Authorship, Findings
from ..runs.session import Progress, Session
from .attempt import Attempt
from .retry import Unusable, retry

_STUCK = 3
"""Failed attempts after which the `escalation` model is asked, if the user named one."""
_FIX_LINES = 12
_SPARE_TEMPERATURE = 0.8

Ask = Callable[[list[Attempt], int], Request]
"""Given the earlier attempts and a seed."""
Check = Callable[[Reply, list[Attempt]], Attempt]
"""Given the earlier attempts. It raises Unusable for a reply that holds no code worth checking."""


class Exhausted(BlockedError):
    """Every attempt had a fault."""


def keep_trying(
    session: Session, author: Authorship, ask: Ask, check: Check, inputs: object, budget: int | None = None
) -> tuple[Attempt, Authorship]:
    """The first attempt with no fault, and `author` with its attempts counted on.

    `inputs` is all that `check` depends on, beside the reply. A model with free slots writes spare samples of a
    request beside it, and those are the next attempts. How many is recorded with the attempt, so a replay asks the
    same things on any machine.
    """
    budget = budget or session.settings.attempts
    attempts: list[Attempt] = []
    spares: list[Request] = []

    def try_next(failures: Sequence[Unusable]) -> tuple[Attempt, Authorship]:
        made = author.attempts + len(failures)
        request, most = (spares.pop(0), 1) if spares else _fresh(ask, attempts, made, budget)
        counted = session.publish(replace(author, attempts=made + 1))
        compute = partial(_attempt, session, request, most, check, attempts)
        result = session.stage(f"code {author.name}, attempt {made + 1}", [request.model_dump(), inputs], compute)
        spares.extend(_spares(request, result.get("spares", 0)))
        attempts.append(attempt := Attempt.from_journal(result))
        if attempt.faults:
            raise Unusable(attempt.faults[0].message)
        session.lessons.extend(("fix", each) for each in _fixes(author.name, attempts))
        return attempt, counted

    def give_up(failures: Sequence[Unusable]) -> Exhausted:
        best = max(attempts, key=lambda attempt: attempt.score)
        session.publish(replace(author, attempts=author.attempts + len(failures), best_attempt=best.source or None))
        session.publish(Findings(best.faults))
        return Exhausted(
            f"The model did not write `{author.name}` correctly in {count(budget, 'attempt')}. "
            f"At best, {best.faults[0].message}.",
            f"Nothing was written. `forge continue {session.run}` takes --attempts, or a stronger model.",
        )

    return retry(budget, try_next, give_up)


def _fresh(ask: Ask, earlier: list[Attempt], seed: int, budget: int) -> tuple[Request, int]:
    """A request that knows of the earlier faults, and the most attempts that may go to it."""
    is_stuck = len(earlier) >= _STUCK
    last = budget if is_stuck else min(budget, _STUCK)
    return ask(earlier, seed).model_copy(update={"stuck": is_stuck}), last - len(earlier)


def _spares(request: Request, number: int) -> list[Request]:
    temperature = request.temperature or _SPARE_TEMPERATURE
    seeds = range(request.seed + 1, request.seed + 1 + number)
    return [request.model_copy(update={"seed": seed, "temperature": temperature}) for seed in seeds]


def _fixes(name: str, attempts: list[Attempt]) -> list[str]:
    """What the last attempt did otherwise than the closest one that failed."""
    *failed, good = attempts
    near = max((each for each in failed if each.source), key=lambda each: each.score, default=None)
    if near is None:
        return []
    lines = list(unified_diff(near.source.splitlines(), good.source.splitlines(), n=0, lineterm=""))[2:]
    changed = [line for line in lines if not line.startswith("@@")][:_FIX_LINES]
    return ["\n".join([f"In {name}, {near.faults[0].message}. This mended it:", *changed])]


def _attempt(
    session: Session, request: Request, most: int, check: Check, earlier: list[Attempt], progress: Progress
) -> dict[str, Any]:
    spares = _spares(request, min(session.slots(request), most) - 1)
    reply, *_ = session.ask_models([request, *spares])
    try:
        attempt = check(reply, earlier)
    except Unusable as error:
        attempt = Attempt("", (Finding(code="unusable-reply", message=str(error)),))
    if attempt.faults:
        progress.status, progress.summary = "failed", attempt.faults[0].message
    return asdict(attempt) | {"spares": len(spares)}
