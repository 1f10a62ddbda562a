"""The adapter to Hypothesis, in whichever release the project has, if it has one."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from typing import Any, Iterator

SETTINGS = "_hypothesis_internal_use_settings"
"""The attribute in which a test keeps its settings. Nothing public can change those that `@settings` gave."""


def is_property_test(item: Any) -> bool:
    return getattr(getattr(item, "function", None), "is_hypothesis_test", False)


def make_deterministic(test: object) -> None:
    """The same examples every time, no failure for a busy machine, and no time spent on shrinking."""
    if own := getattr(test, SETTINGS, None):
        from hypothesis import HealthCheck, settings

        fixed = settings(
            own,
            derandomize=True,
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=[*own.suppress_health_check, HealthCheck.too_slow],
            phases=[phase for phase in own.phases if phase.name in ("explicit", "generate")],
        )
        setattr(test, SETTINGS, fixed)


@contextmanager
def only_examples(test: object) -> Iterator[None]:
    """Meanwhile, a test that has written-out examples ends after those."""
    own = getattr(test, SETTINGS, None) if getattr(test, "hypothesis_explicit_examples", None) else None
    if own:
        from hypothesis import Phase, settings

        setattr(
            test, SETTINGS, settings(own, phases=[Phase.explicit], derandomize=False)
        )  # A fixed seed is slow to make.
    yield
    if own:
        setattr(test, SETTINGS, own)


def hide_constants_of(package: str) -> None:
    """Hypothesis draws some values from the source of each module that is not installed, and reads it first."""
    seen = getattr(sys.modules.get("hypothesis.internal.conjecture.providers"), "_seen_modules", None)
    if isinstance(seen, set):
        modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package]
        seen.update(modules, map(id, modules))  # Older releases keep the modules themselves.


def warm_up() -> None:
    """Hypothesis loads much on its first run. Better once here than in every fork."""
    if "hypothesis" in sys.modules:
        from hypothesis import HealthCheck, given, settings, strategies

        checks: Any = list(HealthCheck)
        quick = settings(database=None, deadline=None, suppress_health_check=checks, max_examples=5)
        quick(given(strategies.integers())(lambda _: None))()
