"""The gates, in the order in which reports list them. A gate's module is imported when it is first needed."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from threading import Lock
from typing import cast

from ..core.errors import UsageError
from ..core.text import suggest
from .protocol import Gate


@dataclass(frozen=True)
class Entry:
    module: str
    guards: str
    judges_dependencies: bool = False


GATES = {
    "bandit": Entry("bandit", "unsafe calls"),
    "semgrep": Entry("semgrep", "hard-coded secrets"),
    "radon": Entry("radon", "complex functions"),
    "vulture": Entry("vulture", "dead code"),
    "griffe": Entry("griffe", "breaking changes"),
    "deptry": Entry("deptry", "undeclared imports", judges_dependencies=True),
    "pyright": Entry("pyright", "type errors"),
    "mutmut": Entry("mutmut", "weak tests"),
    "pip-audit": Entry("pip_audit", "vulnerable dependencies", judges_dependencies=True),
    "crosshair": Entry("crosshair", "broken contracts"),
}

# Threads that import overlapping packages at once can be handed a half-initialised module.
_importing = Lock()


def load(name: str) -> Gate:
    with _importing:
        return cast(Gate, import_module(f".{GATES[name].module}", __package__))


def require_known(names: Iterable[str], where: str) -> None:
    for name in names:
        if name not in GATES:
            raise UsageError(f"There is no gate `{name}` ({where}).", suggest(name, GATES))
