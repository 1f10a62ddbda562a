"""A pytest plugin that narrows a session to some of its tests."""

from __future__ import annotations

from typing import Any, Sequence

from ...sandbox.guest.pytest_plugin import hook

_DISABLING = ("skip", "skipif", "xfail")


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
