"""The bandit gate's steps in the sandbox, and their jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...guest.reply import StaticJob


@dataclass(frozen=True, kw_only=True)
class BanditJob(StaticJob[bool]):
    """Its data says of each file whether outside data could do harm there."""

    step, tool = ".scan", "bandit"
    strict: bool


class TracedFault(NamedTuple):
    code: str
    first: int
    last: int


@dataclass(frozen=True, kw_only=True)
class InjectionJob(StaticJob[list[TracedFault]]):
    step, tool = ".injection", "bandit"
    modules: Mapping[str, str]
    project_files: Sequence[str]
