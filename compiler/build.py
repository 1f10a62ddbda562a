"""What has been derived from a module's rules so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..rules.model import Arguments, Module
from .results import Authorship

_OVER_HTTP = ("*::test_sequences_of_calls_*", "tests/test_service_flows*", "tests/test_service_routes*")
"""The tests that call a service's own routes, the slowest first."""


@dataclass(frozen=True)
class Build:
    module: Module
    rules_text: str
    tests: Mapping[str, str] = field(default_factory=dict)
    """The files under `tests/`."""
    inputs: Mapping[str, Sequence[Arguments]] = field(default_factory=dict)
    """By rule: inputs that joined its test because they tell a surviving mutant from the code."""
    functions: Mapping[str, str] = field(default_factory=dict)
    """Each operation's source, with its own imports and helpers."""
    authors: Mapping[str, Authorship] = field(default_factory=dict)
    feedback: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By operation: all that the reviewer has asked for so far."""
    guarded: bool = True
    """Whether the code refuses values outside a Literal, and is tested for it. An edit leaves that as it finds it."""

    @property
    def author(self) -> Literal["rules", "model"]:
        return "model" if any(each.written_by == "model" for each in self.authors.values()) else "rules"

    @property
    def slow_tests(self) -> tuple[str, ...]:
        """As the setting `mutation_slow_tests`."""
        return _OVER_HTTP if self.module.is_service else ()
