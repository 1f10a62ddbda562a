import os

import pytest

from forge.core.errors import UsageError
from forge.project.discovery import discover, discover_commit
from forge.project.discovery.git import merge_base
from support.command import write
from support.gates import commit, git

SHOP = {"src/shop/__init__.py": "", ".gitignore": "*.log\nout/\n!keep.log\n"}


@pytest.fixture
def repo(tmp_path):
    return commit(write(tmp_path / "a repö", SHOP))


@pytest.fixture
def both(tmp_path_factory):
    """The working tree and the commit `ref`."""

    def read(folder, ref="HEAD"):
        base = discover_commit(folder, merge_base(folder, ref), tmp_path_factory.mktemp("base"))
        return discover(folder, tmp_path_factory.mktemp("head"), ignores_from=base), base

    return read


def venv(name):
    return {f"{name}/pyvenv.cfg": "", f"{name}/bin/python": "", f"{name}/lib/a.py": ""}


@pytest.mark.parametrize("has_git", [True, False])
def test_untracked_files_count_and_by_products_do_not(tmp_path, has_git):
    folder = write(tmp_path / "project", SHOP)
    if has_git:
        commit(folder)
    litter = {"a.log": "", "out/a.py": "", "build/lib/shop/a.py": "", "node_modules/a.py": "", "src/a.egg-info/x": ""}
    write(folder, litter | venv("venv") | {"new.txt": "", "keep.log": "", "docs/.gitignore": "x", "docs/x": ""})
    os.mkfifo(folder / "pipe.py")
    project = discover(folder, tmp_path / "snapshot")
    assert set(project.files) == {*SHOP, "new.txt", "keep.log", "docs/.gitignore"}
    assert project.venv == folder / "venv"


def test_a_committed_environment_is_not_used(repo, both):
    assert both(commit(write(repo, venv(".venv"))))[0].venv is None


def test_a_folder_that_its_repository_ignores_is_read_as_it_is(repo, tmp_path):
    assert discover(write(repo / "out", {"a.py": ""}), tmp_path / "snapshot").files == ("a.py",)


def test_a_change_cannot_hide_files(repo, both, tmp_path):
    shipped = {"src/shop/out/a.py": "", "src/shop/b.py": ""} | venv("src/shop/env")
    write(repo, shipped | {".gitignore": "out/\nb.py\nkeys.txt\n*.log", "keys.txt": "", "old.log": ""})
    alone, (head, _) = discover(repo, tmp_path / "alone"), both(repo)
    assert {"src/shop/out/a.py", "src/shop/b.py", "src/shop/env/lib/a.py"} <= set(alone.modules)
    assert set(head.files) - set(alone.files) == {"keys.txt"}


def test_a_generated_module_is_lent_to_the_base(repo, both):
    commit(write(repo, {".gitignore": "_*n.py", "src/shop/__init__.py": "from ._version import V"}))
    _, base = both(write(repo, {"src/shop/_version.py": "V = 1", "src/shop/_hidden.py": ""}))
    assert set(base.modules.values()) == {"shop", "shop._version"}


def test_links_are_followed_inside_the_repository_only(repo, both, tmp_path):
    write(repo, {"common/lib/a.py": "A = 1", "app/main.py": ""})
    write(tmp_path, {"private.txt": "", "private.py": ""})
    links = {"lib": "../common/lib", "b.py": "../common/lib/a.py", "up": "..", "loop": "loop", "gone.py": "nowhere"}
    for name, target in (links | {"notes.txt": tmp_path / "private.txt"}).items():
        (repo / "app" / name).symlink_to(target)
    head, base = both(commit(repo) / "app")
    assert head.files == base.files == ("b.py", "lib/a.py", "main.py")
    assert head.source("b.py") == base.source("b.py") == "A = 1"

    (repo / "app/c.py").symlink_to(tmp_path / "private.py")
    with pytest.raises(UsageError, match=r"c\.py is a link to code outside"):
        both(repo / "app")


def test_submodules_are_read_at_their_recorded_commit(repo, both, tmp_path):
    library = commit(write(tmp_path / "library", {"a.py": "A = 1"}))
    git(repo, "submodule", "add", library, "src/shop/inner")
    head, base = both(write(commit(repo), {"src/shop/inner/a.py": "A = 2"}))
    assert (head.source("src/shop/inner/a.py"), base.source("src/shop/inner/a.py")) == ("A = 2", "A = 1")


def test_a_worktree_is_measured_from_the_merge_base(repo, both, tmp_path):
    git(repo, "worktree", "add", "-q", "-b", "change", tmp_path / "tree")
    commit(write(repo, {"later.py": ""}))
    head, base = both(commit(write(tmp_path / "tree", {"mine.py": ""})), "main")
    assert (set(head.files), set(base.files)) == ({*SHOP, "mine.py"}, set(SHOP))


def test_before_the_first_commit_everything_is_new(tmp_path, both):
    git(write(tmp_path / "new", SHOP), "init", "-q")
    head, base = both(tmp_path / "new")
    assert (set(head.files), base.files) == (set(SHOP), ())


def test_a_shallow_clone_works_as_far_as_it_reaches(repo, both, tmp_path):
    git(repo, "switch", "-qc", "change")
    commit(write(repo, {"a.py": ""}))
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", repo.as_uri(), "shallow")
    assert "a.py" in both(tmp_path / "shallow")[1].files
    with pytest.raises(UsageError, match="too shallow"):
        both(tmp_path / "shallow", "origin/main")


@pytest.mark.parametrize("ref", ["mian", "", "--output=x", "HEAD:src"])
def test_an_unknown_ref_is_refused(repo, ref):
    with pytest.raises(UsageError, match="is not a commit"):
        merge_base(repo, ref)


def test_the_repository_runs_nothing_and_is_left_alone(repo, both, tmp_path, monkeypatch):
    commit(write(repo, {".gitattributes": "*.py filter=mark export-ignore"}))
    script = write(tmp_path, {"mark": f"#!/bin/sh\ntouch '{tmp_path}/ran'\ncat"}) / "mark"
    script.chmod(0o755)
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        (repo / ".git/hooks" / hook).symlink_to(script)
    for key in ("filter.mark.clean", "filter.mark.smudge", "core.fsmonitor"):
        git(repo, "config", key, script)
    write(repo, {"src/shop/__init__.py": "CHANGED = 1"})
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))

    before = {path: path.stat().st_mtime_ns for path in repo.rglob("*")}
    assert "src/shop/__init__.py" in both(repo)[1].files
    assert {path: path.stat().st_mtime_ns for path in repo.rglob("*")} == before
    assert not (tmp_path / "ran").exists()
