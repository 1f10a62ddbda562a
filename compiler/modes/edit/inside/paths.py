"""One input for each path through all the versions and rules together, found by CrossHair.

Whether the versions agree and the rules hold is branched on, so it is the same for every input on a path. Once the
paths are exhausted, their inputs stand for all inputs.
"""

from __future__ import annotations

import dataclasses
import inspect
from importlib import import_module
from itertools import islice
from typing import Any

from .subject import Subject

core: Any = import_module("crosshair.core")
states: Any = import_module("crosshair.statespace")
tracers: Any = import_module("crosshair.tracers")
import_module("crosshair.core_and_libs")  # Registers its models of the standard library.
_OPTIONS: Any = import_module("crosshair.options").DEFAULT_OPTIONS
_MOST = 120


def explore(subject: Subject, signature: inspect.Signature, seconds: float) -> dict[str, Any]:
    def note(space: Any, call: Any, _after: Any, verdict: Any, error: object, _stack: Any) -> Any:
        if error:
            raise states.UnexploredPath
        space.detach_path()
        arguments = core.deep_realize(dict(call.arguments))
        with tracers.NoTracing():
            return subject.dump(arguments).hex(), verdict

    options = dataclasses.replace(
        _OPTIONS, analysis_kind=(), per_condition_timeout=seconds, per_path_timeout=seconds / 2
    )
    root = states.RootNode()
    search = core.explore_paths(lambda call: _verdict(subject, dict(call.arguments)), signature, options, root, note)
    paths = list(islice(search, _MOST))
    confirmed = search.exhausted and root.child.get_result().verification_status == states.VerificationStatus.CONFIRMED
    return {"paths": paths, "exhausted": bool(confirmed)}


def _verdict(subject: Subject, arguments: dict[str, Any]) -> dict[str, Any]:
    """Which pairs of versions differ, and which rules each version breaks."""
    outcomes, broken = {}, {}
    for key, version in subject.versions.items():
        with tracers.NoTracing():
            version.__enter__()
        try:
            outcomes[key] = version.call(version.port(arguments))
        finally:
            with tracers.NoTracing():
                version.__exit__()
        rules, before = subject.applying(arguments, outcomes["old"]), outcomes["old"].result
        broken[key] = [rule["id"] for rule in rules if subject.breaks(rule, version, arguments, outcomes[key], before)]
    plain = {key: outcome.plain() for key, outcome in outcomes.items()}
    differ = [[one, other] for one in plain for other in plain if one < other and plain[one] != plain[other]]
    return {"broken": broken, "differ": differ}
