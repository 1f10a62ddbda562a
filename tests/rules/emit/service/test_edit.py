"""Editing a service that already holds data."""

import shutil

import pytest
import sqlalchemy as sa

from forge.compiler import Run, verify
from forge.compiler.stages import gate
from support.command import forge, write
from support.edits import contents, edit, go_on, only
from support.replay import only_gates
from support.services import python

RULES = """\
MODULE notes
ENTITY notes: Note(id: int AUTO, text: str, colour: str)
ERROR Unknown 404

OPERATION add(body: str) -> int
  ROUTE POST /notes 201
  LET id = NEW notes
  R1: IF len(body) > 20 THEN RAISES ValueError
  R2: OTHERWISE result == id DO notes[id] = Note(id=id, text=body, colour="red")

OPERATION read(id: int) -> Note
  ROUTE GET /notes/{id}
  R3: IF id not in notes THEN RAISES Unknown
  R4: OTHERWISE result == notes[id]
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("built"), {"notes.rules": RULES})
    with pytest.MonkeyPatch.context() as patch:
        only_gates(patch, "crosshair")
        assert Run.start(rules=folder / "notes.rules", workdir=folder / "notes", auto_approve=True).advance().exit == 0
    return folder / "notes"


@pytest.fixture
def notes(built, tmp_path):
    return shutil.copytree(built, tmp_path / "notes")


def given(folder, text):
    return write(folder.parent, {"new.rules": text}) / "new.rules"


def rows_after_migrating(project, url):
    engine = sa.create_engine(url)
    python(project, "-m", "alembic", "upgrade", "0001", DATABASE_URL=url)
    with engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO notes (text, colour) VALUES ('milk', 'blue')")
    engine.dispose()
    python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    script = "from notes.app import database as d; from notes.schema import NOTES as N\n"
    return python(project, "-c", f"{script}print(d.write(lambda db: [*db.table(N).rows()]))", DATABASE_URL=url).strip()


def test_new_rules_bring_a_migration_that_keeps_the_rows(notes, new_database):
    rules = given(
        notes,
        RULES.replace("text: str, colour: str", "body: str, colour: str, pinned: bool = False")
        .replace("text=", "body=")
        .replace("> 20", "> 30"),
    )
    report = edit("rename text to body", notes, rules=rules, **only("griffe"))
    assert (report.status, report.edit.losses) == ("done", [])
    assert {rule.id: rule.mark for rule in report.edit.delta}["R1"] == "CHANGE"
    assert verify(notes).verified
    assert rows_after_migrating(notes, new_database()) == "[Note(id=1, body='milk', colour='blue', pinned=False)]"


def test_a_migration_that_destroys_data_is_never_approved_automatically(notes, tmp_path):
    before = contents(notes)
    rules = given(notes, RULES.replace(", colour: str", "").replace(', colour="red"', ""))
    report = edit("drop the colour", notes, rules=rules, allow=["."], **only("griffe"))
    assert (report.waiting_for, contents(notes)) == ("scope", before)
    assert "Every value of `notes.colour` is deleted." in forge("status", report.run, cwd=notes).stdout
    done = go_on(report)
    assert [(each.of, each.automatic) for each in done.approvals] == [
        ("rules", True),
        ("scope", False),
        ("release", True),
    ]
    assert rows_after_migrating(notes, f"sqlite:///{tmp_path}/x.db") == "[Note(id=1, text='milk')]"


def test_a_changed_value_needs_no_model_and_keeps_what_was_added_by_hand(notes, monkeypatch):
    asked, check = [], gate.check
    monkeypatch.setattr(gate, "check", lambda *root, **how: asked.append(how["settings"]) or check(*root, **how))
    code = notes / "src/notes/operations.py"
    code.write_text(code.read_text(encoding="utf-8") + "\n\nOWNER = 'me'  # by hand\n", encoding="utf-8")
    report = edit("change the longest body from 20 to 30", notes, **only("griffe"))
    assert (report.status, report.model_calls) == ("done", 0)
    assert next(rule.id for rule in report.edit.delta if rule.mark == "CHANGE") == "R1"
    assert any("raises ValueError" in each.old and "returns" in each.new for each in report.edit.differences)
    assert not any(path.startswith("migrations") or path == "tests/test_read.py" for path in report.edit.files)
    assert "> 30" in code.read_text(encoding="utf-8") and "# by hand" in code.read_text(encoding="utf-8")
    mutated, tests = asked[-1].mutate, " ".join(asked[-1].mutation_tests)
    assert ("--ignore=tests/test_service_routes.py" in tests, "test_read.py" in tests) == (True, False)
    assert [name for name in ("app", "operations", "storage") if f"/src/notes/{name}.py" in mutated] == ["operations"]


def test_rules_that_were_changed_in_place_are_refused(notes):
    report = edit("anything", notes, rules=notes / "rules/notes.rules")
    assert (report.exit, "cannot tell what is to change" in report.message) == (2, True)
