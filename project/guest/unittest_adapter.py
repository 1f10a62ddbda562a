"""Makes pytest find the tests that `python -m unittest` finds."""

from __future__ import annotations

import re
import sys
import unittest
from pathlib import Path
from typing import Any, Callable, Iterator

from ...sandbox.guest.pytest_plugin import hook

_HOLDS_TESTS = re.compile(rb"TestCase\b|def (test|load_tests)|^class \w*Test", re.M)


class UnittestRunner:
    def pytest_configure(self, config: Any) -> None:
        for path in Path.cwd().rglob("test*.py"):
            if path.is_file() and _HOLDS_TESTS.search(path.read_bytes()):
                config.addinivalue_line("python_files", path.name)

    @hook(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        """pytest does not know `load_tests`, by which a module adds doctests and cases that it makes itself."""
        pytest = sys.modules["pytest"]
        if name != "load_tests" or not isinstance(collector, pytest.Module):
            return None
        return [
            pytest.Function.from_parent(collector, name=f"load_tests[{label}]", callobj=_as_function(case))
            for label, case in _added_cases(collector.obj).items()
        ]

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if not _is_helper(item)]


def _is_helper(item: Any) -> bool:
    """A function whose name starts with `test`, which takes arguments that no fixture gives, beside TestCases."""
    info = getattr(item, "_fixtureinfo", None)
    if not (info and hasattr(item, "module")) or {*info.argnames} <= {*info.name2fixturedefs, "request"}:
        return False
    return any(isinstance(each, type) and issubclass(each, unittest.TestCase) for each in vars(item.module).values())


def _added_cases(module: Any) -> dict[str, unittest.TestCase]:
    own = {each for each in vars(module).values() if isinstance(each, type)}
    loader, added = unittest.TestLoader(), {}
    standard = {(kind, name) for kind in own for name in loader.getTestCaseNames(kind)}
    for number, case in enumerate(_cases(loader.loadTestsFromModule(module))):
        key = (type(case), case.id().rpartition(".")[2])
        if key in standard:
            standard.remove(key)
        else:
            added[f"{case.id()}-{number}" if case.id() in added else case.id()] = case
    return added


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    if isinstance(suite, unittest.TestCase):
        yield suite
    else:
        for each in suite:
            yield from _cases(each)


def _as_function(case: unittest.TestCase) -> Callable[[], None]:
    def run_case() -> None:
        result = unittest.TestSuite([case]).run(unittest.TestResult())
        if not result.wasSuccessful():
            raise AssertionError("\n".join(text for _, text in result.failures + result.errors))
        if result.skipped:
            sys.modules["pytest"].skip(result.skipped[0][1])

    return run_case
