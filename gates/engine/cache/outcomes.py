"""Not running a gate again on what it has already seen."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeVar

from ....core.errors import ForgeError
from ....core.findings import Finding
from ....core.model_settings import ModelSettings
from ...protocol import Context, Outcome
from ...registry import REGISTRY
from .keys import day_stamp, environment_stamp, export_stamp, interpreter_stamp

T = TypeVar("T")
Observation = Outcome | str
"""What a gate saw, or why there was nothing to see."""

_FINDINGS = ("findings", "suppressed", "unchecked")
_UNREAD_SETTINGS = {*ModelSettings.model_fields, "waivers", "skip", "coder", "attempts", "advisories"}
"""No gate's outcome depends on these. The advisories count by their content."""


def run_cached(name: str, context: Context, run: Callable[[Context], Observation]) -> tuple[Observation, bool]:
    """What `run` gives, and whether it came from the cache."""
    key = _key(name, context) if context.cache.folder else None
    if key is None:
        return run(context), False
    if (entry := context.cache.get(key)) and _still_holds(entry["tools"], context):
        return _restore(entry["seen"]), True
    # Whether a gate needs the project's Python or its packages shows only when it runs, and building them is slow.
    asked: set[str] = set()
    interpreter, environment = (
        _record_use(context.interpreter, "python", asked),
        _record_use(context.environment, "all", asked),
    )
    earlier = context.base_environment and _record_use(context.base_environment, "base", asked)
    seen = run(replace(context, interpreter=interpreter, environment=environment, base_environment=earlier))
    tools = _tool_stamps(asked, context)
    if tools is not None and _is_reusable(seen):
        context.cache.put(key, {"tools": tools, "seen": seen if isinstance(seen, str) else asdict(seen)})
    return seen, False


def _is_reusable(seen: Observation) -> bool:
    return isinstance(seen, str) or (seen.reusable and not seen.unchecked)


def _key(name: str, context: Context) -> list[object] | None:
    key: list[object] = [
        "outcome",
        [project and project.digest for project in (context.project, context.base, context.policy)],
        bool(context.base) and context.policy is context.project,
        context.settings.model_dump(mode="json", exclude=_UNREAD_SETTINGS),
        None if context.functions is None else sorted(context.functions),
        context.model_written,
        day_stamp() if REGISTRY[name].expires else None,
    ]
    if not REGISTRY[name].reads_advisories:
        return key
    if not context.settings.advisories:
        return None  # The service may know more at any moment.
    try:
        return [*key, export_stamp(context.settings.advisories.expanduser())]
    except OSError:
        return None


def _record_use(get: Callable[[], T], name: str, asked: set[str]) -> Callable[[], T]:
    def ask() -> T:
        asked.add(name)
        return get()

    return ask


def _tool_stamps(asked: set[str], context: Context) -> dict[str, str] | None:
    stamps = {
        "python": lambda: interpreter_stamp(context.interpreter()),
        "all": lambda: environment_stamp(context.environment()),
        "base": lambda: environment_stamp(context.environment_of(context.base)),
    }
    try:
        return {name: stamps[name]() for name in asked}
    except (ForgeError, OSError):
        return None


def _still_holds(tools: dict[str, str], context: Context) -> bool:
    return _tool_stamps(set(tools), context) == tools


def _restore(stored: str | dict[str, Any]) -> Observation:
    if isinstance(stored, str):
        return stored
    stored |= {kind: tuple(Finding(**fields) for fields in stored[kind]) for kind in _FINDINGS}
    return Outcome(**stored)
