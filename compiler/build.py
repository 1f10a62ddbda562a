"""The project as it stands between the two approvals."""

from dataclasses import dataclass, field

from ..rules.model import Arguments, Module


@dataclass
class Build:
    module: Module
    rules_text: str
    tests: dict[str, str] = field(default_factory=dict)
    """The files under `tests/`."""
    inputs: dict[str, list[Arguments]] = field(default_factory=dict)
    """By rule: inputs that joined its test because they tell a surviving mutant from the code."""
    functions: dict[str, str] = field(default_factory=dict)
    """Each operation's source, with its own imports and helpers."""
    feedback: dict[str, list[str]] = field(default_factory=dict)
    """By operation: all that the reviewer has asked for so far."""
    guarded: bool = True
    """Whether the code refuses values outside a Literal, and is tested for it. An edit leaves that as it finds it."""
