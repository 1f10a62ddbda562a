"""Making and pushing a commit in the user's clone without touching its files, index or branches."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ...core.errors import ServiceError, UsageError
from ...core.secrets import redacted
from ...core.text import tail
from ...project.discovery.git import top_level

PLAIN, EXECUTABLE = "100644", "100755"

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Forge"), ("EMAIL", "forge@invalid"))
}
_TIMEOUT = 600
_WAY_OUT = "Check the remote, and that git may use it without asking."


class Entry(NamedTuple):
    """A file, a link or a submodule in a commit."""

    mode: str
    id: str


Entries = Mapping[str, Entry | None]
"""By path from the repository's top: the new entry, or None for one that goes."""


class Clone:
    def __init__(self, folder: Path, remote: str) -> None:
        root = top_level(folder)
        if root is None:
            raise UsageError(f"{folder} is not in a git repository.", "Run this in a clone of the repository.")
        self.root = root
        self._remote = remote
        if remote not in self._git("remote").splitlines():
            raise UsageError(f"This clone has no remote `{remote}`.", "Name one with --remote.")
        self.url = self._git("remote", "get-url", "--", remote)

    def tip(self, branch: str) -> str | None:
        """The remote branch's commit, which is then here to be read."""
        ref = f"refs/heads/{branch}"
        listed = (line.split("\t") for line in self._git("ls-remote", "--", self._remote, ref).splitlines())
        commit = next((commit for commit, name in listed if name == ref), None)
        if commit:
            self._git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--", self._remote, ref)
        return commit

    def entries(self, commit: str) -> dict[str, Entry]:
        rows = (row.split("\t", 1) for row in self._git("ls-tree", "-r", "-z", commit).split("\0")[:-1])
        return {path: Entry(*details.split()[::2]) for details, path in rows}

    def store(self, content: bytes, *, as_path: str = "") -> str:
        """A blob's id. With `as_path`, the content is converted as `git add` would convert that file."""
        return self._git("hash-object", "-w", "--stdin", *[f"--path={as_path}"] if as_path else [], stdin=content)

    def read(self, blob: str) -> bytes:
        return self._output("cat-file", "blob", blob)

    def merge(self, present: str, old: str, new: str) -> str | None:
        """The blob `present` with the change from `old` to `new`, or None if they conflict."""
        with tempfile.TemporaryDirectory() as scratch:
            files = [Path(scratch, name) for name in ("present", "old", "new")]
            for file, blob in zip(files, (present, old, new), strict=True):
                file.write_bytes(self.read(blob))
            merged = self._run("merge-file", "--stdout", *map(str, files))
        return None if merged.returncode else self.store(merged.stdout)

    def tree_with(self, commit: str, changes: Entries) -> str:
        gone = Entry("0", "0" * len(commit))
        rows = "".join(f"{' '.join(entry or gone)}\t{path}\0" for path, entry in changes.items())
        with tempfile.TemporaryDirectory() as scratch:
            index = str(Path(scratch, "index"))
            self._git("read-tree", commit, GIT_INDEX_FILE=index)
            self._git("update-index", "-z", "--index-info", stdin=os.fsencode(rows), GIT_INDEX_FILE=index)
            return self._git("write-tree", GIT_INDEX_FILE=index)

    def tree_of(self, commit: str) -> str:
        return self._git("rev-parse", f"{commit}^{{tree}}")

    def fork_point(self, commit: str, base: str) -> str | None:
        """None if this clone holds no history that the two share."""
        return os.fsdecode(self._run("merge-base", commit, base).stdout).strip() or None

    def count_commits(self, since: str, until: str) -> int:
        return int(self._git("rev-list", "--count", f"{since}..{until}"))

    def check_out(self, commit: str, destination: Path) -> None:
        """A second working tree, which borrows this clone's objects and knows nothing of its uncommitted work."""
        options = ("--origin=origin", "--config", f"core.hooksPath={os.devnull}", "--config", "core.autocrlf=false")
        self._git("clone", "--quiet", "--shared", "--no-checkout", *options, "--", ".", str(destination))
        second = Clone(destination, "origin")
        second._git("fetch", "--quiet", "--update-shallow", "origin", commit)  # A shallow clone lends no objects.
        second._git("checkout", "--quiet", "--force", "--detach", commit, GIT_LFS_SKIP_SMUDGE="1")

    def push_new(self, branch: str, parent: str, tree: str, message: str) -> None:
        """The empty lease lets the push create the branch, and never move one."""
        commit = self._git("commit-tree", "-p", parent, tree, stdin=message.encode(), **_IDENTITY)
        ref = f"refs/heads/{branch}"
        self._git("push", "--no-follow-tags", f"--force-with-lease={ref}:", "--", self._remote, f"{commit}:{ref}")

    def _git(self, *arguments: str, stdin: bytes = b"", **variables: str) -> str:
        return os.fsdecode(self._output(*arguments, stdin=stdin, **variables)).removesuffix("\n")

    def _output(self, *arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
        done = self._run(*arguments, stdin=stdin, **variables)
        if done.returncode:
            raise ServiceError(redacted(f"git {arguments[0]} failed: {tail(os.fsdecode(done.stderr))}"), _WAY_OUT)
        return done.stdout

    def _run(self, *arguments: str, stdin: bytes = b"", **variables: str) -> subprocess.CompletedProcess[bytes]:
        env = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"} | variables
        try:
            return subprocess.run(
                ["git", *arguments], cwd=self.root, env=env, input=stdin, capture_output=True, timeout=_TIMEOUT
            )
        except subprocess.TimeoutExpired as error:
            raise ServiceError(f"git {arguments[0]} took more than {_TIMEOUT} s.", _WAY_OUT) from error
