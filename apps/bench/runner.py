"""Working through a suite, with each result kept in a journal."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from ...compiler.runs.journal import Journal
from ...core.errors import UsageError
from ...core.events import Finished, Listener, Started, ignore
from ...core.folders import home
from ...core.hashing import digest
from ...core.settings import Settings, load_settings
from ...core.text import count
from ...models import open_model
from ...models.protocol import CLIENT, Model, Request
from ...models.providers import HOSTED
from ...models.routing import route_for, routes
from ...sandbox.choose import open_sandbox
from ...skills import load_skill
from .arms import Arms
from .grader import require_sound
from .results import Arm, Result, Results, summarise
from .suites import SUITES, load_tasks
from .tasks import Task

_DECISIVE = {"provider", "model", "base_url", "model_routing", "preset", "coder", "attempts"}
"""Results are resumed only under the same values of these settings."""


def run_bench(
    suite: str | Path,
    *,
    arms: Sequence[Arm] = ("bare", "forge"),
    limit: int | None = None,
    answers: int = 3,
    fresh: bool = False,
    listener: Listener = ignore,
    **flags: object,
) -> Results:
    """`suite` is a name or a TOML file, and `limit` takes its first tasks. `flags` are settings.

    A task's reference gives up to `answers` answers. `fresh` discards what was measured before.
    """
    settings, tasks = load_settings(None, **flags), load_tasks(str(suite))[:limit]
    _refuse_client(settings)
    sandbox = open_sandbox(settings, listener)
    for task in tasks:
        require_sound(task, sandbox)
    journal = _journal(str(suite), settings, fresh)
    work: dict[str, tuple[Arm, Task]] = {_key(arm, task, answers): (arm, task) for task in tasks for arm in arms}
    if missing := {key: each for key, each in work.items() if not journal.find("result", key)}:
        with closing(open_model(settings, listener)) as model:
            _warm_up(model, settings, arms)
            ways = Arms(model, sandbox, answers, flags)
            for key, (arm, task) in missing.items():
                journal.append("result", _measure(ways, arm, task, listener).model_dump(), key)
    kept = {entry.key: entry.value for entry in journal.entries("result")}
    return summarise(str(suite), [Result.model_validate(kept[key]) for key in work], answers)


def _refuse_client(settings: Settings) -> None:
    if any(route.provider == CLIENT for route in routes(settings).values()):
        raise UsageError("A bench cannot wait for the provider `client`.", "Name another --provider.")


def _journal(suite: str, settings: Settings, fresh: bool) -> Journal:
    name, file = (suite, []) if suite in SUITES else ("file", [str(Path(suite).resolve())])
    key = digest([version("forge-compiler"), settings.model_dump(mode="json", include=_DECISIVE), *file])
    path = home() / "bench" / f"{name}-{key[:12]}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    if fresh:
        path.unlink(missing_ok=True)
    return Journal(path)


def _key(arm: Arm, task: Task, answers: int) -> str:
    """A task that was edited is measured again, and so is Forge under another limit on answers."""
    return digest([arm, asdict(task), answers if arm == "forge" and task.reference else 0])


def _warm_up(model: Model, settings: Settings, arms: Sequence[Arm]) -> None:
    """A local model is loaded by its first request, and that is no part of any task's time."""
    coder = Request(role="coder", system=load_skill("bench").render("system"), prompt="Write `pass`.", max_tokens=32)
    requests = [coder, coder.model_copy(update={"role": "interviewer"})] if "forge" in arms else [coder]
    for route, request in {route_for(settings, request): request for request in requests}.items():
        if route.provider not in HOSTED:
            model.complete(request)


def _measure(ways: Arms, arm: Arm, task: Task, listener: Listener) -> Result:
    name = f"{task.id}, {arm}"
    listener(Started("stage", name))
    started = time.monotonic()
    result = (ways.bare if arm == "bare" else ways.forge)(task)
    result.seconds = round(time.monotonic() - started, 1)
    after = f"after {count(result.answers, 'answer')}" if result.answers else ""
    summary = ": ".join(filter(None, (after, result.why_with_answers[:120])))
    listener(Finished("stage", name, result.outcome_with_answers, result.seconds, summary))
    return result
