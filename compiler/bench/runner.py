"""Working through a suite, with each result kept in a journal."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version

from ...core.errors import UsageError
from ...core.events import Finished, Listener, Started, ignore
from ...core.folders import home
from ...core.hashing import digest
from ...core.settings import Settings, load_settings
from ...models import open_model
from ...models.protocol import CLIENT
from ...models.routing import routes
from ...sandbox.choose import open_sandbox
from ..runs.journal import Journal
from .arms import Arms
from .results import Arm, Result, Results, summed
from .suites import Task, tasks_of

_DECISIVE = {"provider", "model", "base_url", "model_routing", "preset", "coder", "attempts"}
"""Results are resumed only under the same values of these settings."""


def run_bench(
    suite: str,
    *,
    arms: Sequence[Arm] = ("bare", "forge"),
    limit: int | None = None,
    fresh: bool = False,
    listener: Listener = ignore,
    **flags: object,
) -> Results:
    """`limit` takes the suite's first tasks. `fresh` discards what was measured before. `flags` are settings."""
    settings, tasks = load_settings(None, **flags), tasks_of(suite)[:limit]
    if any(route.provider == CLIENT for route in routes(settings).values()):
        raise UsageError("A bench cannot wait for the provider `client`.", "Name another --provider.")
    journal, results = _journal(suite, settings, fresh), []
    with closing(open_model(settings, listener)) as model:
        ways = Arms(model, open_sandbox(settings, listener), flags)
        for task in tasks:
            results += [_result(journal, ways, arm, task, listener) for arm in arms]
    return summed(suite, results)


def _journal(suite: str, settings: Settings, fresh: bool) -> Journal:
    key = digest([version("forge-compiler"), settings.model_dump(mode="json", include=_DECISIVE)])
    path = home() / "bench" / f"{suite}-{key[:12]}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    if fresh:
        path.unlink(missing_ok=True)
    return Journal(path)


def _result(journal: Journal, ways: Arms, arm: Arm, task: Task, listener: Listener) -> Result:
    key, name = digest([arm, asdict(task)]), f"{task.id}, {arm}"
    if entry := journal.find("result", key):
        return Result.model_validate(entry.value)
    listener(Started("stage", name))
    started = time.monotonic()
    result = (ways.bare if arm == "bare" else ways.forge)(task)
    result.seconds = round(time.monotonic() - started, 1)
    journal.append("result", result.model_dump(), key)
    listener(Finished("stage", name, result.outcome, result.seconds, result.why[:120]))
    return result
