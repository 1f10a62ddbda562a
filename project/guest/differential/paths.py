"""One input for each path through all the versions and rules together, found by CrossHair.

Whether the versions agree and the rules hold is branched on, so it is the same for every input on a path. Once the
paths are exhausted, their inputs stand for all inputs.
"""

from __future__ import annotations

import inspect
from typing import Any, NamedTuple

from ....sandbox.guest.crosshair_adapter import NoTracing, explore
from .records import OLD, Trial
from .versioned_function import VersionedFunction

_MOST = 120


class PathVerdict(NamedTuple):
    broken: dict[str, list[str]]
    """The rules that each version breaks."""
    differ: list[tuple[str, str]]
    """The pairs of versions that differ."""

    def agrees_with(self, trial: Trial) -> bool:
        """CrossHair's model of a type can differ from the type."""
        differ = all(trial.outcomes[one].key != trial.outcomes[other].key for one, other in self.differ)
        return differ and all(trial.outcomes[key].broken == broken for key, broken in self.broken.items())


def find_paths(
    subject: VersionedFunction, signature: inspect.Signature, seconds: float
) -> tuple[list[tuple[bytes, PathVerdict]], bool]:
    """Returns each path's pickled input and verdict, and whether there are no other paths."""
    search = explore(
        lambda call: _verdict(subject, dict(call.arguments)),
        signature,
        wanted=lambda _: True,
        most=_MOST,
        seconds=seconds,
        path_seconds=seconds / 2,
    )
    return [(subject.dump(dict(call.arguments)), verdict) for call, verdict in search.found], search.exhausted


def _verdict(subject: VersionedFunction, arguments: dict[str, Any]) -> PathVerdict:
    outcomes, broken = {}, {}
    for key, version in subject.versions.items():
        with NoTracing():
            version.__enter__()
        try:
            outcomes[key] = version.call(version.port(arguments))
        finally:
            with NoTracing():
                version.__exit__()
        rules, before = subject.applying(arguments, outcomes[OLD]), outcomes[OLD].result
        broken[key] = [rule.id for rule in rules if subject.breaks(rule, version, arguments, outcomes[key], before)]
    plain = {key: outcome.plain() for key, outcome in outcomes.items()}
    differ = [(one, other) for one in plain for other in plain if one < other and plain[one] != plain[other]]
    return PathVerdict(broken, differ)
