"""This machine's runs for an issue, so that a repeated call asks no model and builds nothing again."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...compiler import Run
from ...core.errors import UsageError
from ...core.folders import home
from ...core.hashing import digest
from .clone import Clone
from .target import Target


@dataclass(frozen=True)
class Order:
    """All that a run is started from."""

    target: Target
    intent: str
    rules: str | None
    commit: str
    """Of the base branch. A new project rests on none."""


@dataclass(frozen=True)
class IssueRuns:
    clone: Clone
    address: str
    number: int
    settings: Mapping[str, Any]

    def latest(self) -> Run | None:
        return _run_in(self._own)

    def find(self, order: Order) -> Run | None:
        run = _run_in(self._folder(order))
        if run is None or (order.commit and not self._checkout(order).is_dir()):
            return None
        run.configure(**self.settings)
        return run

    def start(self, order: Order, replies: Mapping[str, Any]) -> Run:
        """An edit takes over `replies`, and those of its run on an earlier commit."""
        folder = self._folder(order)
        earlier = _run_in(folder)
        for each in (folder, self._own):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "run").unlink(missing_ok=True)
        run = self._record(order, folder)
        if order.target.kind == "edit":
            run.import_replies({**(earlier.export_replies() if earlier else {}), **replies})
        for each in (folder, self._own):
            (each / "run").write_text(run.name)
        return run

    def remove_checkouts(self) -> None:
        shutil.rmtree(self._own / "checkouts", ignore_errors=True)

    def _record(self, order: Order, folder: Path) -> Run:
        rules = folder / f"issue-{self.number}.rules" if order.rules else None
        if rules and order.rules:
            rules.write_bytes(order.rules.encode())
        intent = None if rules else order.intent
        if order.target.kind == "new":
            run = Run.start(intent, rules=rules, **self.settings)
            run.configure(workdir=folder / run.name)
            return run
        self.remove_checkouts()
        self.clone.check_out(order.commit, self._checkout(order))
        project = self._checkout(order) / order.target.folder
        if order.target.kind == "into":
            return Run.start(intent, rules=rules, into=project, **self.settings)
        return Run.start(edit=order.intent, rules=rules, workdir=project, **self.settings)

    @property
    def _own(self) -> Path:
        return home() / "issues" / digest([self.address, self.number])[:16]

    def _folder(self, order: Order) -> Path:
        place = [] if order.target.kind == "new" else [asdict(order.target)]
        key = [self.address, self.number, order.rules or order.intent, bool(order.rules), *place]
        return home() / "issues" / digest(key)[:16]

    def _checkout(self, order: Order) -> Path:
        return self._own / "checkouts" / f"{self._folder(order).name}-{order.commit[:12]}" / "project"


def _run_in(folder: Path) -> Run | None:
    with suppress(FileNotFoundError, UsageError):
        return Run((folder / "run").read_text())
    return None
