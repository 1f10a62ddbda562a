"""What one check works on: the trees, whose policy holds, and where the cache may be."""

import pytest

from forge.core.cache import results_folder
from forge.core.errors import ServiceError
from forge.core.events import Notice
from forge.core.settings import Settings
from forge.gates.engine.workspace import CheckRequest, open_workspace
from forge.project import toolchain
from support.command import write
from support.engine import environment_of, raising, refusal
from support.gates import commit, git


def opened(folder, **options):
    with open_workspace(CheckRequest(folder=folder, **options)) as workspace:
        return workspace


def test_the_check_works_on_a_snapshot_that_is_removed(project):
    with open_workspace(CheckRequest(folder=project)) as workspace:
        write(project, {"a.py": "changed"})
        assert workspace.head.project.source("a.py") == "A = 1\n"
        assert workspace.head.project.root.is_relative_to(workspace.scratch)
    assert (workspace.scratch.exists(), workspace.base, workspace.commit) == (False, None, "")


def test_a_git_base_is_the_commit_where_the_branches_parted(project):
    parted = git(commit(project), "rev-parse", "HEAD")
    git(project, "branch", "earlier")
    commit(write(project, {"b.py": ""}))
    workspace = opened(project, base="earlier")
    assert (workspace.commit, workspace.base.project.files) == (parted, ("a.py",))
    assert workspace.head.project.files == ("a.py", "b.py")


@pytest.mark.parametrize(
    ("options", "limit", "proposed", "trusts_head"),
    [
        ({}, 3, 9, False),
        ({"trust_change": True}, 9, 9, True),
        ({"trust_change": True, "model_written": True}, 9, 9, False),
        ({"settings": {"max_complexity": 5}}, 5, 5, False),
        ({"settings": Settings(max_complexity=7)}, 7, 7, False),
    ],
)
def test_the_base_s_policy_holds_unless_the_change_is_trusted(project, base, options, limit, proposed, trusts_head):
    write(base, {"pyproject.toml": "[tool.forge]\nmax-complexity = 3"})
    write(project, {"pyproject.toml": "[tool.forge]\nmax-complexity = 9"})
    workspace = opened(project, base=base, **options)
    assert (workspace.settings.max_complexity, workspace.proposed.max_complexity) == (limit, proposed)
    assert workspace.trusts_head == trusts_head
    assert workspace.policy.root == (workspace.head if "trust_change" in options else workspace.base).project.root


def test_a_change_cannot_hide_a_file_by_ignoring_it(project, base):
    write(project, {"hidden.py": "", ".gitignore": "hidden.py\n"})
    assert "hidden.py" in opened(project, base=base).head.project.files
    assert "hidden.py" not in opened(project, base=base, trust_change=True).head.project.files


def test_a_model_s_code_is_judged_strictly_and_in_full(project, base):
    loose = {"skip": ("radon",), "tests": ("tests/few",), "waivers": ({"code": "X1", "reason": "Fine"},)}
    assert (
        opened(project, settings=loose, model_written=True).settings
        == opened(project, settings={"strict": True}).settings
    )
    edit = opened(project, base=base, settings=Settings(**loose), model_written=True)
    assert edit.settings == Settings(**loose, strict=True)


def test_an_earlier_report_is_not_a_file_of_the_project(project):
    write(project, {"report.txt": "old"})
    assert opened(project, output=project / "report.txt").head.project.files == ("a.py",)


def test_the_base_shares_the_project_s_virtual_environment(project, base):
    write(project, {".venv/pyvenv.cfg": "", ".venv/bin/python": ""})
    assert opened(project, base=base).base.project.venv == project / ".venv"


def test_a_copy_and_its_base_find_their_path_dependencies_from_the_original(project, base, tmp_path):
    manifest = '[project]\nname = "a"\ndependencies = ["lib"]\n[tool.uv.sources]\nlib = { path = "../lib" }\n'
    library = {"lib/pyproject.toml": '[project]\nname = "lib"\nversion = "7"\n', "lib/lib.py": ""}
    home = commit(write(tmp_path / "home", library | {"app/pyproject.toml": manifest}))
    for folder in (project, base):
        write(folder, {"pyproject.toml": manifest})
    workspace = opened(project, base=base, origin=home / "app")
    assert [tree.project.manifest.sources["lib"].version for tree in (workspace.head, workspace.base)] == ["7", "7"]


def test_the_caller_hears_why_a_virtual_environment_is_not_used(project, base, monkeypatch):
    monkeypatch.setattr(toolchain, "existing_environment", raising(ServiceError("it is broken")))
    monkeypatch.setattr(toolchain.Builder, "install", lambda *_arguments, **_options: environment_of(base, {}))
    heard = []
    write(project, {".venv/pyvenv.cfg": "", ".venv/bin/python": ""})
    with open_workspace(CheckRequest(folder=project, base=base, listener=heard.append)) as workspace:
        for tree in (workspace.head, workspace.base):
            tree.toolchain.environment()
    assert heard == [Notice(".venv is not used: it is broken")] * 2


def test_a_folder_without_python_is_refused(tmp_path):
    folder = write(tmp_path / "empty", {"README.md": ""})
    assert refusal(opened, folder) == (
        f"There is no Python in {folder}.",
        "Name the project's folder, and look at its .gitignore.",
    )
    assert refusal(opened, folder / "README.md") == (
        f"{folder}/README.md is not a folder.",
        "Name the project's folder.",
    )
    assert opened(write(folder, {"tests/test_a.py": "def test_a(): ...\n"})).head.project.tests


@pytest.mark.parametrize(
    ("manifest", "way_out"),
    [("[tool.forge]\nstrikt = true", "Use the change's with --trust-change."), ("[", " Or check without --base.")],
)
def test_a_fault_in_the_base_is_named_as_the_base_s(project, base, manifest, way_out):
    message, help = refusal(opened, project, base=write(base, {"pyproject.toml": manifest}))
    assert message.startswith("In the base commit: ") and "pyproject.toml" in message
    assert help.endswith(way_out)


def test_results_from_another_sandbox_or_a_cluster_are_kept_apart(project):
    opened(project).cache.put("key", 1)
    assert opened(project).cache.folder == results_folder()
    others = [{}, {"cache": False}, {"settings": {"isolation": "none"}}, {"scheduler": "tcp://127.0.0.1:9"}]
    assert [opened(project, **options).cache.get("key") for options in others] == [1, None, None, None]


@pytest.mark.parametrize("variable", ["FORGE_CACHE", "FORGE_RESULTS"])
def test_a_cache_inside_the_project_is_refused(project, monkeypatch, variable):
    monkeypatch.setenv(variable, str(project / "cache"))
    message, help = refusal(opened, project)
    assert f"{project}/cache" in message
    assert help == f"Set {variable} to a folder outside the repository."


def test_a_cache_elsewhere_in_the_repository_is_refused_only_if_git_tracks_it(project, monkeypatch):
    top = commit(write(project.parent, {"tracked/entry": ""}))
    monkeypatch.setenv("FORGE_CACHE", str(top / "untracked"))
    assert opened(project).head.project.files == ("a.py",)
    for place in ("tracked", "tracked/entry/deeper"):
        monkeypatch.setenv("FORGE_CACHE", str(top / place))
        assert "among the project's files" in refusal(opened, project)[0]
