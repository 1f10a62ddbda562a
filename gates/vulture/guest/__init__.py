"""The vulture gate's step in the sandbox, and its job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...guest.reply import StaticJob


@dataclass(frozen=True, kw_only=True)
class VultureJob(StaticJob[None]):
    step, tool = ".scan", "vulture"
    tests: Sequence[str]
    """Files that are not judged, but whose uses count."""
    modules: Mapping[str, str]
    strict: bool
    migrations: Sequence[str]
    settings: Sequence[str]
