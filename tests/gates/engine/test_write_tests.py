"""`forge check --write-tests`: what may be written where, and one whole run with the real tools."""

import subprocess
import sys
from pathlib import Path

import pytest

from forge.core.errors import UsageError
from forge.gates import GateResult, Report, check
from forge.gates.engine.workspace import CheckRequest
from forge.gates.engine.write_tests import check_and_write
from forge.gates.protocol import Draft
from support.command import forge_json, write
from support.gates import commit
from support.mutation import project

TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"
CODE = f"""\
import shutil
from datetime import date
from decimal import Decimal

TOKEN = "{TOKEN}"
SEEN = []


class Account:
    def __init__(self):
        self._cents = 0

    def pay(self, cents):
        if cents < 5:
            raise ValueError("too little")
        self._cents += cents

    def balance(self):
        return self._cents


async def tax(net: Decimal):
    return net / 4


def pad(items):
    items.append(7)


def rare(a: int) -> bool:
    return a * 3 == 90210


def signed(n):
    return TOKEN[::-1] * n


def late(day):
    return date.today().year > day


def wipe(name):
    shutil.rmtree(name, ignore_errors=True)
    return 1


def note(n):
    SEEN.append(n)
    return -n


def unique(word):
    return ",".join({{word, "x", "y"}})
"""


def test_survivors_get_tests_that_pass_or_a_reason_and_a_second_run_writes_nothing(tmp_path):
    old = "from shop import code\n\n\ndef test_a():\n    assert code\n"
    root = project(tmp_path, {"src/shop/__init__.py": "", "src/shop/code.py": CODE, "tests/test_a.py": old})
    code, report = forge_json("check", "--only", "mutmut", "--write-tests", cwd=root)
    gate = next(each for each in report["gates"] if each["name"] == "mutmut")
    text = (root / "tests/test_code_pinned.py").read_text()

    assert (code, gate["status"]) == (1, "failed")
    reasons = {each["symbol"]: each["reason"] for each in gate["facts"]["without_test"]}
    words = {"signed": "secret", "late": "clock", "wipe": "files", "note": "variable", "unique": "order of sets"}
    assert reasons.keys() == words.keys() == {each["symbol"] for each in gate["findings"] if each["blocking"]}
    assert all(word in reasons[symbol] and f"{symbol}(" not in text for symbol, word in words.items())
    assert [each["killed"] for each in gate["facts"]["written_tests"]] == [gate["facts"]["killed"]]
    assert "pin what the code does now" in " ".join(report["notes"])
    assert all(each in text for each in ("account.balance()", "asyncio.run(", "pytest.raises(ValueError)", "30070"))
    assert "too little" not in text and "._cents" not in text

    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", "pythonpath=src"]
    assert subprocess.run(tests, cwd=root, capture_output=True).returncode == 0
    _, again = forge_json("check", "--only", "mutmut", "--write-tests", cwd=root)
    assert "No test was written." in again["notes"]
    assert {each.name: each.read_text() for each in root.glob("tests/*.py")} == {
        "test_a.py": old,
        "test_code_pinned.py": text,
    }


def run(root: Path, gate) -> Report:
    """`gate` stands for the mutation gate, and gets what takes its drafts."""

    def checked(request: CheckRequest) -> Report:
        gate(request.drafts(root))
        return Report(verdict="passed", gates=(GateResult(name="mutmut", status="passed", reason=""),))

    return check_and_write(CheckRequest(folder=root), checked)


def test_no_place_is_offered_behind_a_link_or_hidden_from_git_or_held_by_an_unseen_file(tmp_path):
    root = commit(write(tmp_path / "project", {".gitignore": "hidden/\nmine.py\n", "tests/mine.py": "", "a.py": ""}))
    (root / "linked").symlink_to(tmp_path)
    (root / "dangling.py").symlink_to(tmp_path / "elsewhere.py")
    places = {"tests/new.py": False, "a.py": True, "linked/new.py": False, "dangling.py": False}
    places |= {"hidden/new.py": False, "tests/mine.py": False}
    accepted = set()
    run(root, lambda drafts: accepted.update(path for path, exists in places.items() if drafts.accepts(path, exists)))
    assert accepted == {"tests/new.py", "a.py"}


@pytest.mark.parametrize("before", [None, b"as it was"])
def test_a_file_that_the_user_saves_meanwhile_is_left_alone(tmp_path, before):
    write(tmp_path, {"test_a.py": "the user's"})
    with pytest.raises(UsageError, match="changed during the check"):
        run(tmp_path, lambda drafts: drafts.add(Draft("test_a.py", before, b"new")))
    assert (tmp_path / "test_a.py").read_text() == "the user's"


def test_the_flag_is_refused_without_the_mutation_gate(tmp_path):
    with pytest.raises(UsageError, match="needs the gate mutmut, which is left out by --only"):
        check(project(tmp_path, {"shop.py": ""}), only=["radon"], write_tests=True)
