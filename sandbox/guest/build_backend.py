"""Step: build a wheel with a project's own backend, through the hooks of PEP 517."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from . import read_log
from .protocol import Guest, Job

_CALL_HOOK = """\
import functools, importlib, json, sys
backend, path, hook, arguments, answer = json.loads(sys.argv.pop())
sys.path[:1] = path
module, _, attribute = backend.partition(":")
backend = functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))
result = getattr(backend, hook)(*arguments) if hook == "build_wheel" or hasattr(backend, hook) else []
with open(answer, "w") as file:
    json.dump(result, file)
"""
_EPOCH = 1_577_836_800
"""The time of every build and commit, so that neither depends on the day."""


class BuildRecord(NamedTuple):
    requirements: Sequence[str] = ()
    """What the backend needs beyond `build-system.requires`. If there is any, nothing was built."""
    read: Sequence[str] = ()
    """The files that the build's Python code opened, and not just to copy them."""


@dataclass(frozen=True)
class BuildJob(Job[BuildRecord]):
    backend: str
    backend_path: Sequence[str]
    prefix: str
    """Where the tree lies in its repository."""
    folder: str
    """Where the project lies in the tree."""
    tags: Sequence[str] | None
    """The tree is built in a new repository of one commit with these tags, oldest first. With None, in none."""
    output: str
    """The folder for the wheel."""
    has_requirements: bool = False


def run(job: BuildJob, guest: Guest[BuildRecord]) -> None:
    # The home folder is removed even if Forge is killed.
    top = Path.home().resolve() / "source"
    shutil.copytree(guest.tree.root, top / job.prefix)
    if job.tags is not None and shutil.which("git"):
        _make_repository(top, job.tags)
    os.chdir(top / job.prefix / job.folder)
    log = guest.private / "read"
    log.touch()
    shutil.copy(read_log.__file__, guest.private / "sitecustomize.py")
    os.environ.update(
        {"PYTHONPATH": str(guest.private), read_log.LOG_VARIABLE: str(log), "SOURCE_DATE_EPOCH": str(_EPOCH)}
    )
    requirements = [] if job.has_requirements else _call(job, guest, "get_requires_for_build_wheel")
    if not requirements:
        _call(job, guest, "build_wheel", job.output)
    opened = {os.fsdecode(path) for path in log.read_bytes().split(b"\0")}
    guest.emit(BuildRecord(requirements, sorted(path for path in opened if path.startswith(str(top.parent)))))


def _call(job: BuildJob, guest: Guest[BuildRecord], hook: str, *arguments: str) -> Any:
    """In a process of its own, since backends keep state."""
    answer, path = guest.private / "answer", [str(Path(each).resolve()) for each in job.backend_path]
    order = json.dumps([job.backend, path, hook, arguments, str(answer)])
    if subprocess.call([sys.executable, "-u", "-c", _CALL_HOOK, order], stderr=subprocess.STDOUT):
        raise SystemExit(1)
    return json.loads(answer.read_text())


def _make_repository(top: Path, tags: Sequence[str]) -> None:
    """The real one stays outside the sandbox: its settings may hold credentials, and its history deleted secrets."""

    def git(*arguments: str, later: int = 0) -> None:
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{_EPOCH + later} +0000")
        author = ["-c", "user.name=Forge", "-c", "user.email=forge@localhost"]
        subprocess.run(["git", *author, *arguments], cwd=top, env={**os.environ, **dates}, capture_output=True)

    git("init")
    git("add", "--all", "--force")
    git("commit", "--message=Snapshot")
    for later, tag in enumerate(tags):
        git("tag", "--annotate", "--message=Snapshot", "--", tag, later=later)
