"""What a finished run puts in a commit, and on which commit of the base branch."""

import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from ...compiler import Run, RunReport, verify
from ...compiler.runs import tree
from ...core.errors import BlockedError, UsageError
from ...core.events import Listener
from ...core.hashing import sha256
from ...core.text import count
from ...gates import GateResult, check
from ...project.discovery import discover_commit, git
from .clone import EXECUTABLE, PLAIN, Clone, Entries, Entry


@dataclass(frozen=True)
class Commit:
    parent: str
    changes: Entries
    warnings: tuple[str, ...] = ()
    """Where the run's evidence is not of what a merge would give."""
    unshared: frozenset[str] = frozenset()
    """The project's files that the run saw and that differ in the parent. They may be private."""


def commit_project(clone: Clone, report: RunReport, folder: str, parent: str) -> Commit:
    """The folder then holds exactly the new project."""
    files = _read_approved_files(report)
    present = [path for path in clone.entries(parent) if PurePosixPath(path).is_relative_to(folder)]
    if present and f"{folder}/{tree.ATTESTATION}" not in present:
        raise UsageError(f"{folder} on the base branch was not written by Forge.", "Name another place with --folder.")
    added = {f"{folder}/{name}": Entry(PLAIN, clone.store(content)) for name, content in files.items()}
    return Commit(parent, dict.fromkeys(present) | added)


def _read_approved_files(report: RunReport) -> dict[str, bytes]:
    """Read once and then checked, so that what is pushed is what was approved."""
    root = Path(str(report.workdir))
    verification = verify(root)
    if not verification.verified:
        raise BlockedError(f"In {root}, {verification.findings[0].message}.", verification.findings[0].help)
    files = {name: (root / name).read_bytes() for name in tree.hashes_on_disk(root)}
    if tree.tree_hash({name: sha256(content) for name, content in files.items()}) != report.approvals[-1].sha256:
        raise BlockedError(f"{root} does not hold what run {report.run} built.", "Name the run that wrote it.")
    return files | {
        name: (root / name).read_bytes() for name in (tree.ATTESTATION, tree.SIGNATURE) if (root / name).exists()
    }


class EditCommit:
    """An edit as its journal has it. What the working tree holds now is never read into the commit."""

    def __init__(self, clone: Clone, run: Run, listener: Listener) -> None:
        self._clone, self._run, self._listener = clone, run, listener
        self._edit = run.read_edit()
        self._prefix = git.prefix(self._edit.folder)
        self._differing = cache(self._find_differing)

    def make(self, tip: str, parent: str | None) -> Commit:
        """Without a `parent`, on the commit of the base branch that is most like the tree that was checked."""
        fork = self._clone.fork_point(git.merge_base(self._edit.folder, "HEAD"), tip)
        parent = parent or min([fork or tip, tip], key=lambda commit: len(self._differing(commit)))
        present, differing = self._clone.entries(parent), self._differing(parent)
        changes = {self._prefix + path: self._entry(path, present) for path in sorted(self._edit.after)}
        warnings = [*self._test_again(parent, changes, differing), *self._describe_move(parent, tip, changes)]
        return Commit(parent, changes, tuple(warnings), differing)

    def _find_differing(self, commit: str) -> frozenset[str]:
        """Line ends that git converts on checkout are no difference."""
        checked = self._edit.checked
        with tempfile.TemporaryDirectory(prefix="forge-base-") as scratch:
            project = discover_commit(self._edit.folder, commit, Path(scratch))
            contents = ((path, (project.root / path).read_bytes()) for path in project.files)
            same = {
                path
                for path, data in contents
                if checked.get(path) in (sha256(data), sha256(data.replace(b"\n", b"\r\n")))
            }
        return frozenset({*checked, *project.files} - same)

    def _entry(self, name: str, entries: dict[str, Entry]) -> Entry | None:
        path, before, after = self._prefix + name, self._edit.before[name], self._edit.after[name]
        _require_plain(path, entries)
        mode, present = entries.get(path, (PLAIN, None))
        is_verbatim = before is not None and self._clone.store(before) == present
        old, new = (
            None if each is None else self._clone.store(each, as_path="" if is_verbatim else path)
            for each in (before, after)
        )
        if present not in (old, new):
            new = self._merge(path, present, old, new)
        return None if new is None else Entry(mode, new)

    def _merge(self, path: str, present: str | None, old: str | None, new: str | None) -> str:
        """Only the edit's own lines are taken from a file that had other changes."""
        if present and old and new and (merged := self._clone.merge(present, old, new)):
            return merged
        state = "is not on" if present is None else "has other changes on"
        raise BlockedError(
            f"The edit does not apply to the base branch: {path} {state} it.",
            "Push the work that the edit builds on, and name its branch with --base. "
            "Or make the edit again, on a clean checkout of the base.",
        )

    def _test_again(self, parent: str, changes: Entries, differing: frozenset[str]) -> Iterator[str]:
        if not differing:
            return
        tests = self._run_tests(parent, changes)
        if tests.status == "failed":
            raise BlockedError(
                f"The edit fails its tests on the base branch, which differs in {', '.join(sorted(differing)[:5])}. "
                f"{tests.blocking[0].message}",
                "Push the work that the edit needs, or make the edit again on a clean checkout of the base.",
            )
        outcome = "pass" if tests.status == "passed" else "show nothing"
        yield (
            f"The evidence below is of a working tree that differs from this branch in "
            f"{count(len(differing), 'file')}. On this branch only the project's tests were run, "
            f"and they {outcome}: {tests.reason}"
        )

    def _run_tests(self, parent: str, changes: Entries) -> GateResult:
        origin = self._edit.folder
        with tempfile.TemporaryDirectory(prefix="forge-branch-") as scratch:
            base = discover_commit(origin, parent, Path(scratch, "base").resolve()).root
            head = shutil.copytree(base, base.with_name("head"))
            for path, entry in changes.items():
                name = posixpath.relpath(path, self._prefix or ".")
                (head / name).unlink(missing_ok=True)
                tree.write(head, {name: self._clone.read(entry.id)} if entry else {})
            for environment in tree.environments(origin):
                (head / environment.name).symlink_to(environment)
            report = check(
                head,
                settings={"isolation": "e2b"} if self._run.report().sandbox == "e2b" else {},
                base=base,
                origin=origin,
                only=["tests"],
                trust_change=True,
                listener=self._listener,
            )
        assert report.tests, "it was asked for"
        return report.tests

    def _describe_move(self, parent: str, tip: str, changes: Entries) -> Iterator[str]:
        if parent != tip:
            old, new = map(self._clone.entries, (parent, tip))
            shared = [path for path in changes if old.get(path) != new.get(path)]
            gained = count(self._clone.count_commits(parent, tip), "commit")
            yield (
                f"The base branch has gained {gained} since {parent[:12]}, and this change was not checked with that."
                + (f" Both change {', '.join(shared)}." if shared else "")
            )


def _require_plain(path: str, entries: dict[str, Entry]) -> None:
    """An edit reads through links and submodules, and a commit cannot write through them."""
    places = (str(each) for each in (PurePosixPath(path), *PurePosixPath(path).parents))
    for place in (each for each in places if each in entries):
        if place != path or entries[place].mode not in (PLAIN, EXECUTABLE):
            raise BlockedError(
                f"The edit changes {path}, but {place} is a link or a submodule on the base branch.",
                "Commit this edit by hand.",
            )
