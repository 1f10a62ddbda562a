"""Running `forge` as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

FORGE = [sys.executable, "-c", "from forge.interfaces.cli.main import main; main()"]


def forge(*args, cwd: Path, **env) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [*FORGE, *map(str, args)],
        cwd=cwd,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def forge_json(*args, cwd: Path, **env) -> tuple[int, dict]:
    done = forge(*args, "--json", cwd=cwd, **env)
    return done.returncode, json.loads(done.stdout)


def write(root: Path, files: dict[str, str | bytes]) -> Path:
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root
