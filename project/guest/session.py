"""Run pytest with the project's own settings and plugins, less what would make a verdict slow or random."""

from __future__ import annotations

import random
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Sequence

from ...sandbox.guest.pytest_plugin import hook, run_pytest
from .django_adapter import DjangoRunner
from .hypothesis_adapter import hide_constants_of, make_deterministic
from .preparation import current
from .unittest_adapter import UnittestRunner

# For each plugin: the option that switches it off, and its options, which pytest refuses if it is not installed.
_SWITCHED_OFF = {
    "pytest_cov": ("--no-cov", r"--(no-)?cov\b"),
    "xdist": ("-n0", r"-n|--(numprocesses|dist|maxprocesses)\b"),
    # It would repeat each benchmark for a second. Disabling it would take away the `stats` that a test may read.
    "pytest_benchmark": ("--benchmark-max-time=0", r"--benchmark-max-time\b"),
}
_ARGUMENTS = [
    *("--rootdir=.", "--tb=native", "--maxfail=0", "--continue-on-collection-errors", "--color=no"),
    *("-p", "no:randomly", "-p", "no:random_order"),
]
_DISABLING = ("skip", "skipif", "xfail")


def run_session(arguments: Sequence[str], *plugins: object, seed: int = 0) -> int:
    import_module("pytest")  # Before the project is on the path, since it may have a pytest.py.
    # As `python -m pytest` would, so that tests can import `src.shop` or `tests.helpers`.
    sys.path.insert(0, str(Path.cwd()))
    random.seed(seed)
    switches = [switch for name, (switch, _) in _SWITCHED_OFF.items() if find_spec(name)]
    if current().runner == "django":
        switches += ["-p", "no:django"]
        plugins = (*plugins, DjangoRunner(current().manage))
    if current().runner != "pytest":
        plugins = (*plugins, UnittestRunner())
    return run_pytest([*_ARGUMENTS, *switches, *arguments], _Determinism(), *plugins)


class Selection:
    def __init__(self, names: Sequence[str] | None, *, enabled: Sequence[str]) -> None:
        """`names` are files or tests, or None for all. The tests in `enabled` run in spite of their marks."""
        self._names = None if names is None else set(names)
        self._enabled = set(enabled)

    @hook(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._wants(item.nodeid)]
        for item in items:
            for node in item.listchain() if item.nodeid in self._enabled else ():
                node.own_markers[:] = [mark for mark in node.own_markers if mark.name not in _DISABLING]

    def _wants(self, test: str) -> bool:
        return self._names is None or test in self._names or test.partition("::")[0] in self._names


class _Determinism:
    @hook(tryfirst=True)
    def pytest_load_initial_conftests(self, args: list[str]) -> None:
        for name, (_, pattern) in _SWITCHED_OFF.items():
            if not find_spec(name):
                args[:] = _without(pattern, args)

    def pytest_configure(self, config: Any) -> None:
        """A suite that is run with unittest or Django often has a name that pytest does not look for."""
        patterns = config.getini("python_files")
        if not any(path.match(pattern) for path in Path.cwd().rglob("*.py") for pattern in patterns):
            config.addinivalue_line("python_files", "test*.py")

    @hook(tryfirst=True)
    def pytest_collection_modifyitems(self) -> None:
        """Each step has other modules of Forge's, and must still draw the same examples."""
        hide_constants_of(__name__.partition(".")[0])

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            make_deterministic(getattr(item, "function", None))


def _without(pattern: str, arguments: list[str]) -> list[str]:
    kept, takes_value = [], False
    for argument in arguments:
        dropped = re.match(pattern, argument)
        if not dropped and not (takes_value and not argument.startswith("-")):
            kept.append(argument)
        takes_value = bool(dropped) and not re.search(r"=|^-n.|-branch$|-append$|^--no-cov", argument)
    return kept
