"""The steps of a free-form build. They are kept in the journal, where a view can watch them."""

from dataclasses import dataclass, field
from typing import Any

from ...results import Node
from ...runs.session import Session


@dataclass
class Graph:
    session: Session
    _nodes: dict[str, Node] = field(default_factory=dict)

    def add(self, name: str, kind: Any, *after: str) -> str:
        self._nodes[name] = Node(name=name, kind=kind, after=list(after))
        return name

    def describe(self, name: str, detail: str) -> None:
        self._update(name, detail=detail)

    def begin(self, name: str) -> str:
        """The step before it is done. The last to begin ends as the pass does."""
        for running in [each.name for each in self._nodes.values() if each.status == "running"]:
            self._update(running, status="done")
        self._update(name, status="running")
        self.session.journal.append("graph", [node.model_dump() for node in self._nodes.values()])
        return name

    def _update(self, name: str, **fields: str) -> None:
        self._nodes[name] = self._nodes[name].model_copy(update=fields)
