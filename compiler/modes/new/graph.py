"""The steps of a free-form build, each of which ends as done, blocked or failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ....core.errors import BlockedError, ForgeError
from ...results import Node
from ...runs.session import Session, Waiting


@dataclass
class Graph:
    session: Session
    _nodes: dict[str, Node] = field(default_factory=dict)

    def add(self, name: str, kind: Any, *after: str) -> str:
        self._nodes.setdefault(name, Node(name=name, kind=kind, after=list(after)))
        return name

    @contextmanager
    def doing(self, name: str) -> Iterator[Node]:
        """`blocked` is a judgement against the work; `failed` is a tool or a model that broke."""
        node = self._nodes[name]
        node.status = "running"
        self._record()
        try:
            yield node
            node.status = "done"
        except Waiting:
            node.status = "waiting"
            raise
        except ForgeError as error:
            node.status, node.detail = "blocked" if isinstance(error, BlockedError) else "failed", error.message
            raise
        finally:
            node.status = "failed" if node.status == "running" else node.status
            self._record()

    def _record(self) -> None:
        self.session.journal.append("graph", [node.model_dump() for node in self._nodes.values()])
