import json
import os
import subprocess

import pytest
from typer.testing import CliRunner

from forge.interfaces.cli.main import app
from support.command import write
from support.hosts import World, hosting


@pytest.fixture(params=["github", "gitlab"])
def kind(request):
    return request.param


@pytest.fixture
def world(monkeypatch):
    with hosting(World()) as world:
        for name, value in world.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("GITHUB_TOKEN", raising=False)
        yield world


@pytest.fixture
def git(tmp_path, monkeypatch):
    """Runs git in a clone, which is the current folder, of a bare repository with one commit."""

    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@invalid"]
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()

    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    remote, clone = tmp_path / "remote.git", tmp_path / "my clöne"
    git("init", "--bare", "--initial-branch=main", remote)
    git("clone", remote, clone)
    monkeypatch.chdir(clone)
    (clone / "docs").mkdir()
    (clone / "docs/index.md").write_text("Shop\n")
    git("add", "docs")
    git("commit", "-m", "Start")
    git("push", "origin", "HEAD:main")
    return git


@pytest.fixture
def push(git, tmp_path):
    """Commits files to the remote's main from another clone. The user's clone hears of it only by fetching."""
    other = tmp_path / "other"
    git("clone", tmp_path / "remote.git", other)

    def push(files):
        write(other, files)
        git("-C", other, "add", "--all")
        git("-C", other, "commit", "-m", "Other work")
        git("-C", other, "push", "origin", "HEAD:main")
        return git("-C", other, "rev-parse", "HEAD")

    return push


@pytest.fixture
def command(kind, world, git):
    def command(*arguments):
        line = [*arguments, "--host", kind, "--repo", "team/shop", "--json"]
        return json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)

    return command
