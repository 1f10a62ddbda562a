"""The one driver for gate tests, and git as a user's repository has it."""

import os
import subprocess
from pathlib import Path

from forge.gates import GateResult, check


def run_gate(name: str, folder: Path, **options) -> GateResult:
    """`options` are those of `check`; `settings` may be a dict, such as `{"strict": True}`."""
    return next(gate for gate in check(folder, only=[name], **options).gates if gate.name == name)


def git(folder: Path, *args) -> str:
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *identity, *map(str, args)], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder: Path) -> Path:
    """Commit everything in `folder`, which becomes a repository on the branch `main` if it is none yet."""
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "A step")
    return folder
