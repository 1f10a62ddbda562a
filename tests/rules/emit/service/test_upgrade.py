"""A service that the first release built gets today's support code, and keeps its rows and its owner's code.

The archive is what the code of commit 33dc411 built from the `accounts.rules` inside it, with `--coder rules`.
"""

import tarfile
import tomllib
from pathlib import Path

import pytest

from forge.compiler import verify
from forge.compiler.formatters import formatted
from forge.compiler.modes.service import upgrade
from forge.compiler.modes.service.requirements import PATCHES, renewed_pyproject, renewed_requirements
from forge.rules.load import load
from support.edits import edit, only
from support.emitted import lowered_package
from support.services import python

OWN = '\n\ndef motto() -> str:\n    return os.environ.get("MOTTO", "")  # by hand\n'
CLIENT = """
from fastapi.testclient import TestClient
from accounts.app import app
client, ann = TestClient(app), {"name": "ann", "password": "right"}
"""
BEFORE = """
client.post("/users", json=ann), client.post("/claims", json={"amount": "19.90"})
print(client.post("/sessions", json=ann).json())
"""
AFTER = """
client.headers["Authorization"] = "Bearer {}"
print(client.get("/claims").json(), client.post("/sessions", json=ann).status_code)
print([client.put("/me/password", json=dict(old=old, new="new")).status_code for old in ("right", "new")])
client.headers = {{"Idempotency-Key": "a"}}
print([client.post("/claims", json=dict(amount=1)).status_code for _ in range(2)], len(client.get("/claims").json()))
"""


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("accounts-33dc411.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "accounts"


class Folder:
    """As much of a workspace as an upgrade reads."""

    def __init__(self, root):
        self.root = root

    def read(self, path):
        return (self.root / path).read_bytes() if (self.root / path).exists() else None

    def text(self, path):
        return (self.read(path) or b"").decode()


def renewed(project, name, change):
    path, module = f"src/accounts/{name}.py", load((project / "rules/accounts.rules").read_text(encoding="utf-8"))
    (project / path).write_text(change((project / path).read_text(encoding="utf-8")), encoding="utf-8")
    texts, doubts = upgrade.renewed(Folder(project), module, formatted(lowered_package(module), "accounts", project))
    return texts[path], doubts


def test_an_upgrade_keeps_the_rows_and_the_tokens(old, tmp_path):
    url = f"sqlite:///{tmp_path}/x.db"
    migrate = "from alembic import command, config\ncommand.upgrade(config.Config('alembic.ini'), 'head')"
    token = python(old, "-Bc", migrate + CLIENT + BEFORE, DATABASE_URL=url).strip()
    report = edit("upgrade", old, **only("griffe"))
    assert (report.status, report.model_calls, report.edit.losses) == ("done", 0, [])
    assert upgrade.NOTE in report.edit.notes and verify(old).verified
    assert "otlp" in (old / "requirements.txt").read_text(encoding="utf-8") and (old / "compose.yaml").exists()
    assert "return claims.rows()" in (old / "src/accounts/operations.py").read_text(encoding="utf-8")
    assert python(old, "-Bc", migrate + CLIENT + AFTER.format(token), DATABASE_URL=url).splitlines() == [
        "[{'id': 1, 'amount': '19.90'}] 200",
        "[200, 401]",
        "[201, 201] 2",
    ]
    assert "support code already" in edit("upgrade", old).message


def test_a_definition_that_was_added_by_hand_stays(old):
    text, doubts = renewed(old, "app", lambda text: text + OWN)
    assert (OWN in text, "route_class" in text, doubts) == (True, True, [])


def test_a_statement_that_was_added_by_hand_stays(old):
    own = "app.add_middleware(GZipMiddleware)\n"
    text, _ = renewed(old, "app", lambda text: f"{text}\nfrom fastapi.middleware.gzip import GZipMiddleware\n{own}")
    assert (text.count(own), text.count("import GZipMiddleware"), text.count("app.add_exception_handler(")) == (1, 1, 3)


def test_a_change_by_hand_is_named_before_it_is_overwritten(old):
    _, doubts = renewed(old, "security", lambda text: text.replace("days=30", "days=1"))
    assert ("src/accounts/security.py", "LIFETIME, perhaps changed by hand") in doubts
    assert {path for path, _ in doubts} == {"src/accounts/security.py"}


def test_requirements_that_were_added_by_hand_stay():
    today, own = "# Pins\na-b==2\nnew==1\n", "# Mail\nmailer==3\n"
    assert renewed_requirements(f"# Pins\nA_B==1\n{own}", today) == today + own
    text = '[project]\nversion = "7"\ndependencies = ["fastapi==1", "mailer"]\n'
    today = '[project]\ndependencies = ["fastapi[more]==2"]\n[dependency-groups]\ndev = ["pytest"]\n'
    assert tomllib.loads(renewed_pyproject(text, today)) == {
        "project": {"version": "7", "dependencies": ["fastapi[more]==2", "mailer"]},
        "dependency-groups": {"dev": ["pytest"]},
    }


def test_an_edit_that_needs_other_packages_keeps_those_of_the_owner():
    assert (
        PATCHES["requirements.txt"]("a==2\ngone==1\nmine\n", "a==1\ngone==1\n", "a==1\nnew==1\n")
        == "a==2\nmine\nnew==1\n"
    )
    text = '[project]\ndescription = "{}"\ndependencies = [{}]\n[dependency-groups]\ndev = []\n'
    versions = [text.format(*each) for each in (("old", '"gone", "mine"'), ("old", '"gone"'), ("new", '"new"'))]
    found = tomllib.loads(PATCHES["pyproject.toml"](*versions))
    assert found["project"] == {"description": "new", "dependencies": ["mine", "new"]}
