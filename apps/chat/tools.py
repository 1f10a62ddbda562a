"""The model's tools. They see the files that a check would see, so not what git ignores, and no link."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ...compiler.coder.retry import Unusable
from ...compiler.coder.secrets import require_no_placeholder
from ...compiler.shell import run_line
from ...compiler.stages.diff import diff_lines
from ...core.errors import UsageError
from ...core.events import Listener
from ...core.masking import Mask
from ...core.secrets import redacted
from ...core.settings import Settings
from ...gates import check
from ...project.discovery import discover, snapshot
from ...project.encoding import decode, encode
from ...project.index import impact
from ...project.model import Project
from ...project.secrets import learn_folder, learn_project
from ...project.toolchain import Toolchain
from ...sandbox.choose import open_sandbox
from . import actions
from .transcript import Turn

_LINES = 150
_HITS = 40
_LONGEST = 6_000
"""Characters of a result."""
_LARGEST = 1 << 20
"""Bytes of a file."""


def result(text: str, **facts: Any) -> Turn:
    return Turn(kind="result", text=redacted(text[:_LONGEST]) or "Nothing.", **facts)


@dataclass
class Tools:
    """Each tool raises ForgeError, whose message the model is given."""

    folder: Path
    settings: Settings
    listener: Listener
    mask: Mask

    def read(self, action: actions.Read) -> Turn:
        self.mask.learn(text := self._read_listed(action.path), action.path)
        lines = self.mask.hide(text).splitlines()
        shown = list(enumerate(lines, 1))[action.line - 1 :][:_LINES]
        return result("\n".join([f"{action.path}, {len(lines)} lines", *(f"{at}: {line}" for at, line in shown)]))

    def search(self, action: actions.Search) -> Turn:
        hits = []
        learn_folder(self.mask, self.folder)
        for path in self.files():
            with suppress(UsageError):
                lines = enumerate([path, *self.mask.hide(self._read_text(path)).splitlines()])
                hits += [
                    f"{path}:{at}: {line.strip()[:160]}" for at, line in lines if action.text.lower() in line.lower()
                ]
        return result("\n".join(hits if len(hits) <= _HITS else [*hits[:_HITS], f"{len(hits) - _HITS} more"]))

    def run(self, action: actions.Shell) -> Turn:
        with self._copy_project() as project:
            sandbox = open_sandbox(self.settings)
            environment = Toolchain(
                project, self.listener, settings=self.settings, sandbox=lambda: sandbox
            ).environment()
            passed, output = run_line(action.command, project, environment, sandbox, self.settings)
            output = learn_project(self.mask, project).hide(output)
        return result(f"`{' '.join(action.command.split())[:200]}`\n{output[-_LONGEST // 2 :]}", passed=passed)

    def gate(self, action: actions.Gate) -> Turn:
        report = check(self.folder, settings=self.settings, only=[] if action.name == "all" else [action.name])
        gates = [gate for gate in report.results if gate.status != "skipped"]
        lines = [f"{gate.name} {gate.status}: {gate.reason}" for gate in gates]
        lines += [f"{each.place}: {each.message} {each.help}" for gate in gates for each in gate.blocking[:10]]
        passed = report.verdict == "passed" and any(gate.status == "passed" for gate in gates)
        return result("\n".join([f"the gate `{action.name}`", *lines]), passed=passed)

    def impact(self, action: actions.Impact) -> Turn:
        found = self.mask.hide(impact(action.symbol, self.folder))
        lines = [f"{each.path}:{each.line} {each.kind}: {each.text}" for each in found.references]
        lines += [f"{each.path}:{each.line} uncertain: {each.why}" for each in found.uncertain]
        return result("\n".join([*lines, f"Tests: {', '.join(found.tests[:20]) or 'none'}"]))

    def diff(self, action: actions.Patch) -> str:
        old, new = self._preview_patch(action)
        lines = diff_lines(old, new, action.path, action.path)
        return self.mask.hide("\n".join(lines))

    def patch(self, action: actions.Patch) -> Turn:
        file, (old, new) = self.folder / action.path, self._preview_patch(action)
        try:
            data = encode(new, file.read_bytes() if old else b"")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        except (OSError, ValueError) as error:
            raise UsageError(f"{action.path} cannot be written: {error}.") from error
        return result(f"Wrote {action.path}.", wrote=action.path)

    def files(self) -> list[str]:
        return sorted(filter(self._is_inside, snapshot.list_files(self.folder)))

    def _preview_patch(self, action: actions.Patch) -> tuple[str, str]:
        if not self._is_inside(action.path):
            raise UsageError(f"`{action.path[:200]}` is not a plain path inside the project.")
        if not (action.old or os.path.lexists(self.folder / action.path)):
            return "", self._unmask(action.new, "")
        text = self._read_listed(action.path)
        self.mask.learn(text, action.path)
        old, new = self.mask.reveal(action.old), self._unmask(action.new, text)
        if (found := text.count(old) if old else 0) != 1 or old == new:
            raise UsageError(
                f"`old` must occur exactly once in {action.path}, and differ from `new`. It occurs {found} times."
            )
        return text, text.replace(old, new)

    def _unmask(self, new: str, text: str) -> str:
        try:
            require_no_placeholder(text, revealed := self.mask.reveal(new))
        except Unusable as error:
            raise UsageError(f"{error}.", "Leave that line out of the patch.") from error
        return revealed

    def _is_inside(self, path: str) -> bool:
        parts = PurePosixPath(path).parts
        is_plain = (
            path.isprintable() and "/".join(parts) == path and {"..", ".git", "/"}.isdisjoint(map(str.lower, parts))
        )
        return is_plain and len(path) < 250 and (self.folder / path).resolve() == self.folder / path

    def _read_listed(self, path: str) -> str:
        if path not in self.files():
            raise UsageError(f"`{path[:200]}` is not among the project's files.")
        return self._read_text(path)

    def _read_text(self, path: str) -> str:
        file = self.folder / path
        if not file.is_file() or file.stat().st_size > _LARGEST:
            raise UsageError(f"{path} is not a file of at most {_LARGEST:,} bytes.")
        try:
            return decode(file.read_bytes())
        except (OSError, SyntaxError, ValueError) as error:
            raise UsageError(f"{path} cannot be read as text.") from error

    @contextmanager
    def _copy_project(self) -> Iterator[Project]:
        with tempfile.TemporaryDirectory(prefix="forge-chat-") as name:
            yield discover(self.folder, Path(name).resolve())
