"""pytest hands a fixture's value to each parameter of its name."""

from collections.abc import Iterator

from ...sandbox.guest.source import decorator_names
from .index import Index
from .names import Symbol, Use


def fixture_uses(index: Index, function: Symbol) -> Iterator[tuple[Use, bool]]:
    """Where such a parameter is read, and whether it is surely this fixture. Nothing if `function` is none."""
    for binding in index.bindings.get(function, ()):
        if "fixture" in decorator_names(binding.node):
            for use in index.uses[function.last]:
                if use.role == "load" and use.source.is_test and use.scope.home(use.name).kind == "function":
                    yield use, use.source is binding.source or binding.source.path.endswith("conftest.py")
