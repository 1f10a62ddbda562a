"""Which tests to run for a function: a few for each changed statement, some more that call it, and new ones."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from ...sandbox.guest.source import FUNCTIONS
from ..guest.records import members
from ..model import Project
from ..outline import Outline
from ..results import SuiteRun
from .targets import Side

Reaching = Callable[[str, Collection[int]], Sequence[str]]
"""From a path and lines of the new version, the tests that run a statement or function that starts on one of them."""

_EACH_STATEMENT, _CHANGED, _CALLING, _ALTERED, _LENDING = 2, 12, 12, 24, 8
_QUICK = 0.5
"""Seconds. A slower test is taken only where there is no other."""


def reaching_in(run: SuiteRun) -> Reaching:
    def reaching(path: str, lines: Collection[int]) -> list[str]:
        mask = 0
        for line in lines:
            mask |= run.reach.get((path, line), 0)
        tests = [run.tests[at] for at in members(mask)]
        quickest = sorted(tests, key=lambda each: each.seconds)[:1]
        return [each.id for each in [each for each in tests if each.seconds < _QUICK] or quickest]

    return reaching


class AlteredTests:
    """The ids of the tests whose own text a change adds or alters."""

    def __init__(self, old: Project, new: Project) -> None:
        self._parts: set[tuple[str, str]] = set()
        for path in new.differing_files(old).intersection(new.tests):
            with suppress(SyntaxError, ValueError):
                before = Outline(old.source(path) if path in old.digests else "")
                self._parts.update((path, name) for name in Outline(new.source(path)).changed_from(before))

    def __contains__(self, test: str) -> bool:
        path, *names = test.partition("[")[0].split("::")
        return (path, ".".join(names)) in self._parts


def calling_tests(side: Side, reaching: Reaching, altered: AlteredTests) -> list[str]:
    places = [(span.path, range(span.first, span.last + 1)) for span in (*side.spans, *side.reached) if span.first > 0]
    groups = [reaching(*each) for each in places]
    chosen = [test for each in groups for test in _sample(each, _EACH_STATEMENT)]
    chosen += _sample(list(dict.fromkeys(test for each in groups for test in each)), _CHANGED)
    calling = reaching(side.path, [each.lineno for each in side.version.functions(side.part)])
    chosen += [*_sample(calling, _CALLING), *_sample(list(filter(altered.__contains__, calling)), _ALTERED)]
    return list(dict.fromkeys(chosen))


def lending_tests(side: Side, reaching: Reaching) -> list[str]:
    """Those that use a method's class."""
    owner = side.version.class_of(side.part.owner)
    lines = [each.lineno for each in owner.body if isinstance(each, FUNCTIONS)] if owner else []
    return _sample(reaching(side.path, lines), _LENDING)


def _sample(tests: Sequence[str], most: int) -> list[str]:
    """Evenly spread, since neighbours are often cases of one test."""
    return [tests[at * len(tests) // most] for at in range(most)] if len(tests) > most else list(tests)
