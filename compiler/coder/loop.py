"""Ask for a function, check it, and ask again, until it passes or the budget is spent."""

from collections.abc import Callable
from dataclasses import asdict
from difflib import unified_diff
from functools import partial
from typing import Any

from ...core.errors import BlockedError
from ...core.findings import Finding
from ...core.text import count
from ...models.protocol import Reply, Request
from ..build import Build
from ..results import OperationReport
from ..runs.session import Progress, Session
from .attempt import Attempt, Task, judge
from .extract import Unusable, function_from
from .prompt import request_for

_STUCK = 3
"""Failed attempts after which the `escalation` model is asked, if the user named one."""
_FIX_LINES = 12
_SPARE_TEMPERATURE = 0.8

Ask = Callable[[list[Attempt], int], Request]
"""Given the earlier attempts and a seed."""
Check = Callable[[Reply, list[Attempt]], Attempt]
"""Given the earlier attempts. It raises Unusable for a reply that holds no code worth checking."""


def write_function(session: Session, build: Build, task: Task) -> None:
    """Put a function that passes its checks into `build`, or raise BlockedError."""
    entry = session.report.operation(task.operation.name)
    attempt = keep_trying(
        session,
        entry,
        lambda earlier, seed: request_for(build, task, earlier, seed),
        lambda reply, earlier: _checked(session, build, task, function_from(reply, build, task.operation), earlier),
        [build.rules_text, build.tests, build.functions],
    )
    if not _same(attempt.source, task.previous):
        build.functions[entry.name], entry.written_by = attempt.source, "model"


class Exhausted(BlockedError):
    """Every attempt had a fault."""


def keep_trying(
    session: Session, entry: OperationReport, ask: Ask, check: Check, inputs: object, budget: int | None = None
) -> Attempt:
    """The first attempt with no fault. `inputs` is all that `check` depends on, beside the reply.

    A model with free slots writes spare samples of a request beside it, and those are the next attempts. How many is
    recorded with the attempt, so a replay asks the same things on any machine.
    """
    budget = budget or session.settings.attempts
    attempts: list[Attempt] = []
    spares: list[Request] = []
    while len(attempts) < budget:
        if spares:
            request, most = spares.pop(0), 1
        else:
            request, most = _fresh(ask, attempts, entry.attempts, budget)
        entry.attempts += 1
        compute = partial(_attempt, session, request, most, check, attempts)
        result = session.stage(f"code {entry.name}, attempt {entry.attempts}", [request.model_dump(), inputs], compute)
        spares += _spares(request, result.get("spares", 0))
        attempts.append(Attempt.restored(result))
        if not attempts[-1].faults:
            session.lessons.extend(("fix", each) for each in _fixes(entry.name, attempts))
            return attempts[-1]
    best = max(attempts, key=lambda attempt: attempt.score)
    entry.best_attempt, session.report.findings = best.source or None, list(best.faults)
    raise Exhausted(
        f"The model did not write `{entry.name}` correctly in {count(budget, 'attempt')}. "
        f"At best, {best.faults[0].message}.",
        f"Nothing was written. `forge continue {session.report.run}` takes --attempts, or a stronger model.",
    )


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


def _checked(session: Session, build: Build, task: Task, source: str, earlier: list[Attempt]) -> Attempt:
    if _same(source, task.previous):
        if task.may_stay:
            return Attempt(source, ())
        raise Unusable("the reply leaves the code as it was")
    if any(_same(source, attempt.source) for attempt in earlier):
        raise Unusable("the reply repeats code that has already failed")
    return judge(session, build, task.operation, source)


def _same(source: str, other: str) -> bool:
    return "".join(source.split()) == "".join(other.split())
