"""Run pytest with the project's own settings and plugins, less what would make a verdict slow or random."""

from __future__ import annotations

import random
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# For each plugin: the option that switches it off, and its options, which pytest refuses if it is not installed.
_SWITCHED_OFF = {
    "pytest_cov": ("--no-cov", r"--(no-)?cov\b"),
    "xdist": ("-n0", r"-n|--(numprocesses|dist|maxprocesses)\b"),
}
_ARGUMENTS = [
    *("--rootdir=.", "--tb=native", "--maxfail=0", "--continue-on-collection-errors", "--color=no"),
    *("-p", "no:randomly", "-p", "no:random_order"),
]


def run_pytest(arguments: list[str], *plugins: object, seed: int = 0) -> int:
    pytest = import_module("pytest")
    # As `python -m pytest` would, so that tests can import `src.shop` or `tests.helpers`.
    sys.path.insert(0, str(Path.cwd()))
    random.seed(seed)
    switches = [switch for name, (switch, _) in _SWITCHED_OFF.items() if find_spec(name)]
    return int(pytest.main([*_ARGUMENTS, *switches, *arguments], plugins=[_Steady(), *plugins]))


def hook(**options: bool) -> Any:
    """`pytest.hookimpl`, without importing pytest before the project's files are ready: it may import them."""

    def mark(method: Any) -> Any:
        method.pytest_impl = options
        return method

    return mark


class _Steady:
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

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            function = getattr(item, "function", None)
            if hasattr(function, "_hypothesis_internal_use_settings"):
                _settle_hypothesis(function)


def _without(pattern: str, arguments: list[str]) -> list[str]:
    kept, takes_value = [], False
    for argument in arguments:
        dropped = re.match(pattern, argument)
        if not dropped and not (takes_value and not argument.startswith("-")):
            kept.append(argument)
        takes_value = bool(dropped) and not re.search(r"=|^-n.|-branch$|-append$|^--no-cov", argument)
    return kept


def _settle_hypothesis(test: Any) -> None:
    """The same examples every time, no failure for a busy machine, and no time spent on shrinking."""
    hypothesis = import_module("hypothesis")
    own = test._hypothesis_internal_use_settings
    test._hypothesis_internal_use_settings = hypothesis.settings(
        own,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=[*own.suppress_health_check, hypothesis.HealthCheck.too_slow],
        phases=[phase for phase in own.phases if phase.name in ("explicit", "generate")],
    )
