"""Which commit an edit becomes, with real git. The edit itself is given, so that no sandbox is needed."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from forge.apps.hosting.clone import Clone
from forge.apps.hosting.commits import EditCommit
from forge.compiler.stages.deliver import AppliedEdit
from forge.core.errors import BlockedError
from forge.core.events import ignore
from forge.core.findings import Finding
from forge.core.hashing import sha256
from forge.gates import GateResult
from forge.project.discovery.snapshot import list_files
from support.command import write

FEES = "RATE = 5\n" + "\n" * 8 + "LIMIT = 50\n"
RAISED = FEES.replace("= 5\n", "= 6\n")


@pytest.fixture
def tested(monkeypatch):
    """The results of running the tests again, of which the first is the next."""
    results = [GateResult(name="tests", status="passed", reason="3 tests passed")]
    monkeypatch.setattr(EditCommit, "_run_tests", lambda *_: results.pop(0))
    return results


@pytest.fixture
def project(git, push, tested):
    push({"lib/fees.py": FEES, "lib/old.py": "", "lib/other.py": ""})
    git("pull", "origin", "main")
    return Path("lib").resolve()


def commit(project, after):
    """The commit of an edit of the working tree as it is now, and the files in which it differs from its parent."""
    found = {name: (project / name).read_bytes() for name in list_files(project)}
    encoded = {name: text and text.encode() for name, text in after.items()}
    checked = {name: sha256(data) for name, data in found.items()}
    edit = AppliedEdit(project, {name: found.get(name) for name in after}, encoded, checked)
    clone = Clone(project, "origin")
    made = EditCommit(clone, SimpleNamespace(read_edit=lambda: edit), ignore).make(clone.tip("main"), None)
    old, new = clone.entries(made.parent), clone.entries(clone.tree_with(made.parent, made.changes))
    changed = {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}
    return made, {path: entry and clone.read(entry.id).decode() for path, entry in changed.items()}


def test_files_are_changed_added_and_deleted_and_keep_their_modes(project, git, push, tested):
    (project / "fees.py").chmod(0o755)
    git("commit", "-am", "Make it a script")
    git("push", "origin", "HEAD:main")
    made, files = commit(project, {"fees.py": RAISED, "old.py": None, "new/é.py": "A = 1\n"})
    assert files == {"lib/fees.py": RAISED, "lib/old.py": None, "lib/new/é.py": "A = 1\n"}
    assert (made.changes["lib/fees.py"].mode, made.warnings, len(tested)) == ("100755", (), 1)


def test_other_work_stays_out_even_in_the_same_file(project, git, tested):
    write(project, {"other.py": "COMMITTED = 1\n"})
    git("commit", "-am", "Not pushed")
    write(project, {"fees.py": FEES + "PRIVATE = 1\n", "notes.py": ""})
    made, files = commit(project, {"fees.py": RAISED + "PRIVATE = 1\n"})
    assert (files, made.parent) == ({"lib/fees.py": RAISED}, git("rev-parse", "origin/main"))
    assert "differs from this branch in 3 files" in made.warnings[0]
    assert "they pass: 3 tests passed" in made.warnings[0]

    tested.append(GateResult(name="tests", status="failed", reason="", findings=(Finding(code="a", message="No."),)))
    with pytest.raises(BlockedError, match="fails its tests on the base branch"):
        commit(project, {"fees.py": RAISED + "PRIVATE = 1\n"})


def test_an_edit_of_work_that_is_not_pushed_is_refused(project):
    write(project, {"fees.py": RAISED, "notes.py": "A = 1\n"})
    with pytest.raises(BlockedError, match=r"lib/fees\.py has other changes"):
        commit(project, {"fees.py": FEES.replace("= 5\n", "= 7\n")})
    with pytest.raises(BlockedError, match=r"lib/notes\.py is not on it"):
        commit(project, {"notes.py": "A = 2\n"})


def test_a_base_that_has_moved_is_named(project, git, push, tested):
    push({"docs/more.md": ""})
    push({"lib/fees.py": FEES.replace("50", "60")})
    made, files = commit(project, {"fees.py": RAISED})
    assert (made.parent, files, len(tested)) == (git("rev-parse", "HEAD"), {"lib/fees.py": RAISED}, 1)
    assert made.warnings[0].startswith("The base branch has gained 2 commits")
    assert made.warnings[0].endswith("Both change lib/fees.py.")


def test_line_ends_are_committed_as_git_would(project, git):
    git("config", "core.autocrlf", "true")
    (project / "fees.py").write_bytes(FEES.replace("\n", "\r\n").encode())
    made, files = commit(project, {"fees.py": RAISED.replace("\n", "\r\n")})
    assert (files, made.warnings) == ({"lib/fees.py": RAISED}, ())


def test_a_link_is_not_replaced(project, git):
    (project / "alias.py").symlink_to("fees.py")
    git("add", "--all")
    git("commit", "-m", "Link")
    git("push", "origin", "HEAD:main")
    with pytest.raises(BlockedError, match="is a link"):
        commit(project, {"alias.py": RAISED})


def test_a_shallow_clone_gives_a_checkout_of_a_newer_commit(git, push, tmp_path):
    push({"a.py": ""})
    git("clone", "--depth=1", (tmp_path / "remote.git").as_uri(), tmp_path / "shallow")
    push({"b.py": ""})
    clone = Clone(tmp_path / "shallow", "origin")
    clone.check_out(clone.tip("main"), tmp_path / "checkout")
    assert list_files(tmp_path / "checkout") == {"a.py", "b.py", "docs/index.md"}
