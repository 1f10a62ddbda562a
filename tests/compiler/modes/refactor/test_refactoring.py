"""Refactorings from the request to the user's folder, and back."""

import os
import subprocess
import sys

import pytest

from forge.compiler import Run
from forge.core.errors import BlockedError, UsageError
from support.command import forge, forge_json, write
from support.edits import SHOP, contents, edit, go_on, only

USERS = {
    "app/__init__.py": b'\xef\xbb\xbffrom .users import get_user\r\n\r\n__all__ = ["get_user"]\n',
    "app/users.py": b"# coding: latin-1\ndef get_user(key):  # caf\xe9\n\treturn f'user{key}'\n\n\nOLD: int = 'get'\n",
    "app/views.py": """\
from app import get_user as load, users


def show(key):
    return users.get_user(key) + 1 * ''
""",
    "app/plugins.py": """\
def run(module):
    return module.get_user(1)


def other(client):
    return client.get_user(2)
""",
    "app/ldap.py": "def get_user(name):\n    return name\n",
    "tests/test_app.py": """\
from unittest import mock

from app import plugins, users, views


def test_patched():
    with mock.patch("app.users.get_user", return_value="x"):
        assert views.show(1) == "x"


def test_plugin():
    assert plugins.run(users) == "user1"
""",
}

NOISY_OPERATOR = """\
class Money:
    def __mul__(self, times):
        print("multiplied")
        return times


def f(n: int, unit=Money()):
    money = unit * n
    return money + money
"""


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "my shop", SHOP)


def test_a_rename_waits_on_doubts_changes_only_the_name_and_can_be_undone(tmp_path):
    app = write(tmp_path / "app", USERS)
    (app / "app/users.py").chmod(0o755)
    before = contents(app)
    waiting = edit("Rename `app.users.get_user` to “fetch_user”.", app, **only("griffe", "pyright", "mutmut"))
    assert (waiting.waiting_for, waiting.exit, contents(app)) == ("scope", 4, before)
    assert [(each.line, each.likely) for each in waiting.edit.impact.uncertain] == [(2, True), (6, False)]
    assert "it will be left as it is" in " ".join(forge("status", waiting.run, cwd=app).stdout.split())

    code, done = forge_json("continue", "--accept-uncertain", cwd=app)
    expected = {path: data.replace(b"get_user", b"fetch_user") for path, data in before.items()}
    expected["app/ldap.py"] = before["app/ldap.py"]
    expected["app/plugins.py"] = before["app/plugins.py"].replace(b"get_user", b"fetch_user", 1)
    assert (code, done["model_calls"], contents(app)) == (0, 0, expected)
    assert [each["grade"] for each in done["edit"]["evidence"]] == ["unchecked"]
    assert os.access(app / "app/users.py", os.X_OK)
    statuses = {gate["name"]: gate["status"] for gate in done["gates"] if gate["status"] != "skipped"}
    assert statuses == {"griffe": "passed", "pyright": "passed", "mutmut": "not_applicable"}

    write(app, {"app/views.py": "mine = 1\n"})
    with pytest.raises(BlockedError, match=r"app/views\.py has other changes"):
        Run(waiting.run).undo()
    write(app, {"app/views.py": expected["app/views.py"]})
    assert forge("undo", waiting.run, cwd=app).returncode == 0
    assert contents(app) == before
    with pytest.raises(UsageError, match="already undone"):
        Run(waiting.run).undo()


def test_an_ambiguous_name_is_a_question_that_is_never_assumed(tmp_path):
    asked = edit("rename get_user to find", write(tmp_path, USERS))
    assert asked.question.choices == ("1. app.ldap.get_user", "2. app.users.get_user")
    assert go_on(asked, lambda run: run.answer("get_user")).question.text.startswith("`get_user` does not pick one")
    assert go_on(asked, lambda run: run.answer("ldap")).edit.files == ["app/ldap.py"]


@pytest.mark.parametrize(
    ("change", "files", "code", "message"),
    [
        ("rename discountd to x", {}, 2, "Did you mean `shop.pricing.discounted`?"),
        ("rename discounted to class", {}, 2, "cannot be a name"),
        ("rename discounted to search", {}, 1, "already bound at shop/pricing.py:17"),
        ("rename discounted to amount", {}, 1, "at shop/cart.py:6 it would mean something else"),
        ("rename total to sum", {}, 1, "shop/cart.py:5 already uses it"),
        ("rename total to sum and search to find", {}, 2, "one at a time"),
        (
            "rename total to t",
            {"shop/old.py": "print total\n"},
            1,
            "shop/old.py:1 mentions `total`, but it does not parse",
        ),
        ("rename total to t", {"tests/test_red.py": "def test_red():\n    assert 0\n"}, 1, "already failed"),
        (
            "inline money",
            {"shop/m.py": NOISY_OPERATOR},
            1,
            "would change",
        ),
        ("extract lines 90-95 of shop/cart.py into f", {}, 2, "has no lines 90 to 95"),
    ],
)
def test_bad_input_is_reported_before_anything_changes(shop, change, files, code, message):
    before = contents(write(shop, files))
    report = edit(change, shop)
    assert (report.exit, contents(shop)) == (code, before)
    assert message in f"{report.message} {report.help}"


@pytest.mark.parametrize(
    ("change", "path", "text"),
    [
        ("move discounted to shop/rates.py", "shop/rates.py", b"  # agreed with sales\r\n"),
        ("extract lines 5-5 of shop/cart.py into _amount", "shop/cart.py", b"amount = _amount(prices)"),
        ("inline amount in total", "shop/cart.py", b"return discounted(sum(prices), tier)"),
        ("rename the module shop.pricing to rates", "shop/cart.py", b"from shop.rates import discounted"),
    ],
)
def test_the_other_refactorings(shop, change, path, text):
    before = contents(shop)
    report = edit(change, shop, **only("griffe"))
    assert (report.status, report.edit.tests_after) == ("done", 5), report.message
    assert text in (shop / path).read_bytes()
    assert report.edit.evidence[0].grade == "resolved"
    Run(report.run).undo()
    assert contents(shop) == before


def test_nothing_is_applied_over_the_users_own_edit(shop):
    waiting = edit("rename search to find", shop, auto_approve=False)
    mine = contents(write(shop, {"shop/cart.py": SHOP["shop/cart.py"] + "# mine\n"}))
    assert "shop/cart.py changed after this run began" in go_on(waiting).message
    assert contents(shop) == mine


KILLED_WHILE_WRITING = """
import os, signal, subprocess, sys
from forge.compiler import Run

def communicate(child, text=None, **options):
    if "swap.py" not in str(child.args):
        return original(child, text, **options)
    child.stdin.write(text[: int(len(text) * float(sys.argv[2]))])
    child.stdin.close()
    os.killpg(0, signal.SIGKILL)

original, subprocess.Popen.communicate = subprocess.Popen.communicate, communicate
Run(sys.argv[1]).advance()
"""


def test_a_kill_while_writing_leaves_all_or_nothing(shop):
    before, waiting = contents(shop), edit("rename discounted to reduced", shop, auto_approve=False)
    Run(waiting.run).approve()

    def killed(share):
        argv = [sys.executable, "-c", KILLED_WHILE_WRITING, waiting.run, share]
        # The writer holds stdout, so this returns only once it has ended too.
        assert subprocess.run(argv, stdout=subprocess.PIPE, start_new_session=True, check=False).returncode == -9
        return contents(shop)

    assert killed("0.5") == before
    assert killed("1") == {path: data.replace(b"discounted", b"reduced") for path, data in before.items()}
    assert Run(waiting.run).advance().status == "done"
    Run(waiting.run).undo()
    assert contents(shop) == before


def test_a_class_is_renamed_in_casts_and_behind_aliases(tmp_path):
    code = """\
import typing

class Box: ...

_Kind = typing.Type[Box]

def make(kind: _Kind) -> object:
    return typing.cast("list[Box]", [kind()])
"""
    folder = write(tmp_path, {"pyproject.toml": SHOP["pyproject.toml"], "shop/__init__.py": code})
    assert edit("rename Box to Crate", folder, **only("griffe")).status == "done"
    assert (folder / "shop/__init__.py").read_text(encoding="utf-8") == code.replace("Box", "Crate")


def test_a_required_field_is_renamed_once_the_doubt_about_its_name_is_accepted(tmp_path):
    code = """\
from dataclasses import asdict, dataclass

@dataclass
class Guest:
    surname: str

def card(guest: Guest) -> dict:
    return asdict(guest)
"""
    folder = write(tmp_path, {"pyproject.toml": SHOP["pyproject.toml"], "shop/__init__.py": code})
    waiting = edit("rename Guest.surname to family", folder, **only("griffe"))
    assert (waiting.waiting_for, [each.line for each in waiting.edit.impact.uncertain]) == ("scope", [8])
    assert go_on(waiting).status == "done"
    assert (folder / "shop/__init__.py").read_text(encoding="utf-8") == code.replace("surname", "family")


def test_an_old_finding_that_mentions_the_renamed_function_stays_old(tmp_path):
    files = {
        "app/__init__.py": "",
        "app/names.py": "def command():\n    return 'ls'\n",
        "app/shell.py": "import os\n\nfrom app import names\n\n\ndef run():\n    return os.system(names.command())\n",
    }
    report = edit("rename command to line", write(tmp_path, files), **only("bandit"))
    assert report.status == "done", report.message
    assert [each.excuse for gate in report.gates for each in gate.findings] == ["base"]
