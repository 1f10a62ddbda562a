"""Making and pushing a commit in the user's clone without touching its files, index or branches."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ...core.errors import ServiceError, UsageError
from ...core.secrets import redacted
from ...core.text import tail
from ...project.discovery.git import top_level

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Forge"), ("EMAIL", "forge@invalid"))
}
_TIMEOUT = 600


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

    def names(self, commit: str, path: str) -> list[str]:
        """The files at or under the path."""
        return self._git("ls-tree", "-r", "-z", "--name-only", commit, "--", path).split("\0")[:-1]

    def tree_with(self, commit: str, folder: str, files: Mapping[str, bytes]) -> str:
        """The commit's tree, with the folder holding exactly these files."""
        entries = [f"0 {'0' * len(commit)}\t{name}\0" for name in self.names(commit, folder)]
        for name, content in files.items():
            entries.append(f"100644 {self._git('hash-object', '-w', '--stdin', stdin=content)}\t{folder}/{name}\0")
        with tempfile.TemporaryDirectory() as scratch:
            index = str(Path(scratch, "index"))
            self._git("read-tree", commit, GIT_INDEX_FILE=index)
            self._git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(entries)), GIT_INDEX_FILE=index)
            return self._git("write-tree", GIT_INDEX_FILE=index)

    def tree_of(self, commit: str) -> str:
        return self._git("rev-parse", f"{commit}^{{tree}}")

    def fork_point(self, commit: str, base: str) -> str:
        return self._git("merge-base", commit, base)

    def push_new(self, branch: str, parent: str, tree: str, message: str) -> None:
        """The empty lease lets the push create the branch, and never move one."""
        commit = self._git("commit-tree", "-p", parent, tree, stdin=message.encode(), **_IDENTITY)
        ref = f"refs/heads/{branch}"
        self._git("push", "--no-follow-tags", f"--force-with-lease={ref}:", "--", self._remote, f"{commit}:{ref}")

    def _git(self, *arguments: str, stdin: bytes = b"", **variables: str) -> str:
        env = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"} | variables
        way_out = "Check the remote, and that git may use it without asking."
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.root, env=env, input=stdin, capture_output=True, timeout=_TIMEOUT
            )
        except subprocess.TimeoutExpired as error:
            raise ServiceError(f"git {arguments[0]} took more than {_TIMEOUT} s.", way_out) from error
        if done.returncode:
            raise ServiceError(redacted(f"git {arguments[0]} failed: {tail(os.fsdecode(done.stderr))}"), way_out)
        return os.fsdecode(done.stdout).removesuffix("\n")
