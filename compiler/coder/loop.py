"""Ask for a function, check it, and ask again, until it passes or the budget is spent."""

from dataclasses import asdict

from ...core.errors import BlockedError
from ...core.findings import Finding
from ...core.text import count
from ..build import Build
from ..session import Progress, Session
from .attempt import Attempt, Task, judge
from .extract import Unusable, function_from
from .prompt import request_for


def write_function(session: Session, build: Build, task: Task) -> None:
    """Put a function that passes its checks into `build`, or raise BlockedError."""
    name, budget = task.operation.name, session.settings.attempts
    entry = session.report.operation(name)
    attempts: list[Attempt] = []
    while len(attempts) < budget:
        attempt = _next_attempt(session, build, task, attempts, entry.attempts)
        attempts.append(attempt)
        entry.attempts += 1
        if not attempt.faults:
            if not _same(attempt.source, task.previous):
                build.functions[name], entry.written_by = attempt.source, "model"
            return
    best = max(attempts, key=lambda attempt: attempt.score)
    entry.best_attempt, session.report.findings = best.source or None, list(best.faults)
    raise BlockedError(
        f"The model did not write `{name}` correctly in {count(budget, 'attempt')}. At best, {best.faults[0].message}.",
        f"Nothing was written. `forge continue {session.report.run}` takes --attempts, or a stronger model.",
    )


def _next_attempt(session: Session, build: Build, task: Task, earlier: list[Attempt], number: int) -> Attempt:
    request = request_for(build, task, earlier, seed=number)

    def compute(progress: Progress) -> dict[str, object]:
        reply = session.ask_model(request)
        try:
            attempt = _checked(session, build, task, function_from(reply, build, task.operation), earlier)
        except Unusable as error:
            attempt = Attempt("", (Finding(code="unusable-reply", message=str(error)),))
        if attempt.faults:
            progress.status, progress.summary = "failed", attempt.faults[0].message
        return asdict(attempt)

    inputs = [request.model_dump(), build.rules_text, build.tests, build.functions]
    result = session.stage(f"code {task.operation.name}, attempt {number + 1}", inputs, compute)
    return Attempt.restored(result)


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
