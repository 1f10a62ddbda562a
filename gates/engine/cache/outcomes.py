"""Not running a gate again on what it has already seen."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from typing import Any

from ....core.errors import ForgeError
from ....core.findings import Finding
from ....core.hashing import day_stamp
from ....core.model_settings import ModelSettings
from ....sandbox.stamps import environment_stamp, interpreter_stamp
from ...protocol import Context, Outcome
from ...registry import REGISTRY
from .keys import export_stamp

Observation = Outcome | str
"""What a gate saw, or why there was nothing to see."""

_FINDINGS = ("findings", "suppressed", "unchecked")
_UNREAD_SETTINGS = {*ModelSettings.model_fields, "waivers", "skip", "coder", "attempts", "advisories"}
"""No gate's outcome depends on these. The advisories count by their content."""
_TOOL_STAMPS: dict[str, Callable[[Context], str]] = {
    "interpreter": lambda context: interpreter_stamp(context.interpreter()),
    "environment": lambda context: environment_stamp(context.environment()),
    "base_environment": lambda context: environment_stamp(context.environment_of(context.base)),
}
"""By the field of the context through which a gate gets the tool."""


def run_cached(context: Context, run: Callable[[Context], Observation]) -> tuple[Observation, bool]:
    """What `run` gives, and whether it came from the cache."""
    key = _key(context) if context.cache.folder else None
    if key is None:
        return run(context), False
    if (entry := context.cache.get(key)) and _tool_stamps(entry["tools"], context) == entry["tools"]:
        return _restore(entry["seen"]), True
    # Whether a gate needs the project's Python or its packages shows only when it runs, and building them is slow.
    used: set[str] = set()
    spies = {name: _record_use(get, name, used) for name in _TOOL_STAMPS if (get := getattr(context, name))}
    seen = run(replace(context, **spies))
    if (stored := _storable(seen)) and (tools := _tool_stamps(used, context)) is not None:
        context.cache.put(key, {"tools": tools, "seen": stored})
    return seen, False


def _storable(seen: Observation) -> str | dict[str, Any] | None:
    if isinstance(seen, str):
        return seen
    return asdict(seen) if seen.reusable and not seen.unchecked else None


def _key(context: Context) -> list[object] | None:
    key: list[object] = [
        "outcome",
        [project and project.digest for project in (context.project, context.base, context.policy)],
        bool(context.base) and context.policy is context.project,
        context.settings.model_dump(mode="json", exclude=_UNREAD_SETTINGS),
        None if context.functions is None else sorted(context.functions),
        context.model_written,
        context.derived_package,
        bool(context.drafts),
        day_stamp() if REGISTRY[context.gate].expires else None,
    ]
    if not REGISTRY[context.gate].reads_advisories:
        return key
    if not context.settings.advisories:
        return None  # The service may know more at any moment.
    try:
        return [*key, export_stamp(context.settings.advisories.expanduser())]
    except OSError:
        return None


def _record_use(get: Callable[[], object], name: str, used: set[str]) -> Callable[[], object]:
    def ask() -> object:
        used.add(name)
        return get()

    return ask


def _tool_stamps(names: Iterable[str], context: Context) -> dict[str, str] | None:
    try:
        return {name: _TOOL_STAMPS[name](context) for name in names}
    except (ForgeError, OSError):
        return None


def _restore(stored: str | dict[str, Any]) -> Observation:
    if isinstance(stored, str):
        return stored
    stored |= {kind: tuple(Finding(**fields) for fields in stored[kind]) for kind in _FINDINGS}
    return Outcome(**stored)
