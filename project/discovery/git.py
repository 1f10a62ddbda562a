"""Reading a repository that is not trusted.

Only plumbing is used, which applies no filter and fires no hook, and git may neither write nor fetch.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...core.errors import UsageError
from ...core.text import tail

_SAFE = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "--no-replace-objects")
_INERT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
# A hook that calls Forge passes these on, and they would point every call at that hook's repository.
_REDIRECTING = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"
_BATCH = 500
"""Files read from git in one call, which bounds the memory that an export takes."""


class _Entry(NamedTuple):
    mode: str
    id: str
    path: str


def _run(folder: Path, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTING} | _INERT
    return subprocess.run(["git", *_SAFE, *args], cwd=folder, env=env, input=stdin, capture_output=True)


def _output(folder: Path, *args: str, stdin: bytes = b"") -> bytes:
    return _checked_output(folder, _run(folder, *args, stdin=stdin))


def _checked_output(folder: Path, done: subprocess.CompletedProcess[bytes]) -> bytes:
    if done.returncode:
        raise UsageError(
            f"git cannot read {folder}: {tail(os.fsdecode(done.stderr))}",
            "Repair the repository. A partial clone must hold the files of the base commit.",
        )
    return done.stdout


def _line(folder: Path, *args: str) -> str:
    """Git's one-line answer, or nothing if it has none."""
    done = _run(folder, *args)
    return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def _split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def top_level(folder: Path) -> Path | None:
    """The root of the working tree that holds `folder`."""
    if not shutil.which("git"):
        return None
    done = _run(folder, "rev-parse", "--show-toplevel")
    if b"not a git repository" in done.stderr:
        return None
    return Path(os.fsdecode(_checked_output(folder, done)).removesuffix("\n"))


def prefix(folder: Path) -> str:
    return _line(folder, "rev-parse", "--show-prefix") if top_level(folder) else ""


def origin(folder: Path) -> str:
    return _line(folder, "config", "--get", "remote.origin.url") if top_level(folder) else ""


def default_branch(folder: Path) -> str:
    """The origin's, if the clone knows it."""
    branches = "refs/remotes/origin/"
    return _line(folder, "symbolic-ref", "--quiet", f"{branches}HEAD").removeprefix(branches) if origin(folder) else ""


def pushed_head(folder: Path) -> str:
    """The commit that is checked out, if a branch of the origin has it."""
    is_pushed = _line(folder, "for-each-ref", "--count=1", "--contains=HEAD", "refs/remotes/origin")
    return _line(folder, "rev-parse", "HEAD") if is_pushed else ""


def tracked(folder: Path) -> list[str]:
    return _split(_output(folder, "ls-files", "-z", "--cached"))


def untracked(folder: Path) -> list[str]:
    return [path.rstrip("/") for path in _split(_output(folder, "ls-files", "-z", "--others", "--exclude-standard"))]


def is_ignored(folder: Path, path: str) -> bool:
    return bool(top_level(folder)) and _run(folder, "check-ignore", "-q", "--", path).returncode == 0


def latest_tags(folder: Path, commit: str) -> list[str]:
    """Of the tags in the history of `commit` that hold a number: the newest with each prefix, and the newest last."""
    order = ("--sort=version:refname", "--sort=creatordate")
    tags = _line(
        folder, "for-each-ref", f"--merged={commit}", *order, "--format=%(refname:strip=2)", "refs/tags"
    ).split()
    latest = {match[1]: tag for tag in tags if (match := re.match(r"(\D*)\d", tag))}
    return sorted(latest.values(), key=tags.index)


def merge_base(folder: Path, ref: str) -> str:
    if not top_level(folder):
        raise UsageError(f"--base needs git and a repository, and {folder} is in none.", "Check without --base.")
    commit = _line(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not commit and ref == "HEAD":
        # Before the first commit, everything is new: the base is the empty tree.
        return _line(folder, "hash-object", "-t", "tree", "--stdin")
    if not commit:
        raise UsageError(
            f"`{ref}` is not a commit in this repository.",
            "Check the spelling, or fetch it. In CI a branch is usually called `origin/NAME`.",
        )
    if base := _line(folder, "merge-base", commit, "HEAD"):
        return base
    if _line(folder, "rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(
            f"This clone is too shallow to find where HEAD left `{ref}`.",
            "Run `git fetch --unshallow`. In CI, set `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab).",
        )
    raise UsageError(f"HEAD and `{ref}` have no history in common.", "Name the branch that the change is for.")


def export(
    folder: Path, commit: str, destination: Path, *, inner: str = ".", only: re.Pattern[str] | None = None
) -> list[str]:
    """Write what `commit` holds under `folder` to `destination`, links followed, and list it.

    `inner` narrows that to a subfolder, which need not exist today, and `only` to the paths that match.
    `git archive` would obey the commit's own export-ignore attributes and run its filters.
    """
    start = prefix(folder) + ("" if inner == "." else f"{inner}/")
    tree = _line(folder, "rev-parse", "--verify", "--quiet", f"{commit}:{start}")
    entries = list(_entries(folder, commit, tree, start, "", (tree,))) if tree else []
    blobs = [entry for entry in entries if entry.mode != _SUBMODULE and (not only or only.fullmatch(entry.path))]
    for at in range(0, len(blobs), _BATCH):
        _write(folder, blobs[at : at + _BATCH], destination)
    return [*(entry.path for entry in blobs), *_export_submodules(folder / inner, entries, destination, only)]


def _export_submodules(
    folder: Path, entries: list[_Entry], destination: Path, only: re.Pattern[str] | None
) -> Iterator[str]:
    for entry in entries:
        if entry.mode == _SUBMODULE and (folder / entry.path / ".git").exists():
            paths = export(folder / entry.path, entry.id, destination / entry.path, only=only)
            yield from (f"{entry.path}/{path}" for path in paths)


def _entries(folder: Path, commit: str, tree: str, start: str, under: str, above: tuple[str, ...]) -> Iterator[_Entry]:
    """`above` holds the trees that links have led through, so that a loop of links ends."""
    for row in _split(_output(folder, "ls-tree", "-r", "-z", "--full-tree", tree)):
        details, name = row.split("\t", 1)
        mode, _, object_id = details.split()
        path = under + name
        if {"", "..", ".git"} & set(name.split("/")):
            raise UsageError(f"Commit {commit[:12]} holds the unsafe path `{name}`.", "Choose another base.")
        if mode != _LINK:
            yield _Entry(mode, object_id, path)
            continue
        query = os.fsencode(f"{commit}:{start}{path}\n")
        target, kind, *_ = os.fsdecode(
            _output(folder, "cat-file", "--batch-check", "--follow-symlinks", stdin=query)
        ).split()
        if kind == "blob":
            yield _Entry(mode, target, path)
        elif kind == "tree" and target not in (*above, *_enclosing(folder, commit, start + path)):
            yield from _entries(folder, commit, target, start, f"{path}/", (*above, target))


def _enclosing(folder: Path, commit: str, path: str) -> list[str]:
    parents = ("/".join(parent.parts) for parent in PurePosixPath(path).parents)
    return [_line(folder, "rev-parse", "--verify", "--quiet", f"{commit}:{parent}") for parent in parents]


def _write(folder: Path, blobs: list[_Entry], destination: Path) -> None:
    output = _output(folder, "cat-file", "--batch", stdin="".join(f"{blob.id}\n" for blob in blobs).encode())
    at = 0
    for blob in blobs:
        start = output.index(b"\n", at) + 1
        size = output[at:start].split()[-1]
        if not size.isdigit():
            raise UsageError(f"The base's {blob.path} is not in this clone.", "Fetch the base without a --filter.")
        target = destination / blob.path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(output[start : start + int(size)])
        if blob.mode == _EXECUTABLE:
            target.chmod(0o755)
        at = start + int(size) + 1
