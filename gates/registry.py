"""The gates and the checks beside them, in the order of reports. A module is imported when it is first needed."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from threading import Lock
from typing import cast

from ..core.errors import UsageError
from ..core.text import suggest
from .protocol import Gate


@dataclass(frozen=True)
class Registration:
    module: str
    guards: str
    """What it blocks, as `forge explain` says it."""
    effort: int = 0
    """How long it usually takes, as a rank. The longest start first."""
    judges_dependencies: bool = False
    reads_advisories: bool = False
    expires: bool = False
    """Its outcome holds for a day, since a test may read the clock and unlocked dependencies resolve to the newest."""
    needs_environment: bool = False
    """A cluster is told which packages the project has here."""
    runs_base: bool = False
    """Its jobs run the base's code, so a cluster is told the base's packages too."""
    distributable: bool = True
    """Runs as a whole on a cluster's worker. Otherwise only the jobs that it spreads do."""


GATES = {
    "bandit": Registration("bandit", "unsafe calls", effort=1),
    "semgrep": Registration("semgrep", "hard-coded secrets", effort=1),
    "radon": Registration("radon", "complex functions"),
    "vulture": Registration("vulture", "dead code"),
    "griffe": Registration("griffe", "breaking changes", effort=1),
    "deptry": Registration("deptry", "undeclared imports", judges_dependencies=True, needs_environment=True),
    "pyright": Registration("pyright", "type errors", effort=3, needs_environment=True),
    "mutmut": Registration(
        "mutmut", "weak tests", effort=5, needs_environment=True, runs_base=True, distributable=False
    ),
    "pip-audit": Registration(
        "pip_audit",
        "vulnerable dependencies",
        effort=2,
        judges_dependencies=True,
        reads_advisories=True,
        expires=True,
        distributable=False,
    ),
    "crosshair": Registration("crosshair", "broken contracts", effort=4, needs_environment=True, distributable=False),
}
CHECKS = {
    "tests": Registration(
        "regression", "broken and disabled tests", effort=2, expires=True, needs_environment=True, distributable=False
    ),
    "behaviour": Registration(
        "behaviour",
        "changed behaviour, with --same-behaviour",
        effort=3,
        expires=True,
        needs_environment=True,
        runs_base=True,
        distributable=False,
    ),
}
"""They run as gates do. Each has a field of its own in a report."""
REGISTRY = CHECKS | GATES

# Threads that import overlapping packages at once can be handed a half-initialised module.
_importing = Lock()


def load(name: str) -> Gate:
    with _importing:
        return cast(Gate, import_module(f".{REGISTRY[name].module}", __package__))


def require_known(names: Iterable[str], where: str) -> None:
    for name in names:
        if name not in REGISTRY:
            raise UsageError(f"There is no gate `{name}` ({where}).", suggest(name, REGISTRY))
