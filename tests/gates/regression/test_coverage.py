"""Changed code that only a skipped test would reach, beside changes that need no such test."""

import pytest

from support.regression import check_tests, codes, commit_and_change

CODE = '''\
import pathlib

_HERE = pathlib.Path(__file__).parent
QUERY = "select 1"
LIMIT = 1
UNUSED = 1
_SCHEMA = (_HERE / "schema.sql").read_text()

class Store:
    timeout = 1
    size = 1

    def wait(self):
        return self.timeout

    def count(self):
        return self.size

def remote():
    return _helper(), QUERY, _SCHEMA, (_HERE / "seed.csv").read_text()

def _helper():
    return 1 + 0

def both(is_remote):
    if is_remote:
        return 1 + 1
    return LIMIT

def shared():
    return (_HERE / "words.txt").read_text(), 1 + 2

def untested():
    return 1 + 3

def documented(a):
    """Old words."""
    return a
'''
TESTS = """\
import pytest
from shop import Store, both, documented, remote, shared

def test_local():
    assert both(False) and shared() and Store().count()

@pytest.mark.skip(reason="no database")
def test_remote():
    assert remote() and both(True) and shared() and documented(1) and Store().wait() and Store().count()
"""
C = "/* One. */\nint one(void) { return 1; }\n"


def test_each_change_is_held_against_the_tests_that_would_reach_it(tmp_path):
    data = {f"shop/{name}": "1" for name in ("schema.sql", "seed.csv", "words.txt", "logo.svg")}
    data |= {"README.md": "1", "shop/_fast.c": C, "shop/_same.c": C, "docs/example.c": C}
    base = {
        **data,
        "shop/__init__.py": CODE,
        "shop/extra.py": "def plot():\n    return 1\n",
        "tests/test_shop.py": TESTS,
        "tests/test_extra.py": "import pytest\npytest.importorskip('nowhere')\nfrom shop.extra import plot\n",
    }
    change = {name: base[name].replace("1", "2") for name in (*data, "shop/__init__.py", "shop/extra.py")}
    change["shop/_same.c"] = C.replace("One.", "The first.").replace("{ ", "{\n  ")
    change["shop/__init__.py"] = change["shop/__init__.py"].replace("Old", "New").replace("(a):", "(a: int):")
    overload = "from typing import overload\n@overload\ndef shared() -> tuple: ...\ndef shared("
    change["shop/__init__.py"] = change["shop/__init__.py"].replace("def shared(", overload)
    result = check_tests(commit_and_change(tmp_path, base, change))
    unjudged = ("QUERY", "_helper", "both", "plot", "Store.timeout", "shop/schema.sql", "shop/seed.csv", "shop/_fast.c")
    assert codes(result) == dict.fromkeys(unjudged, "only-skipped-tests") | {"shop/logo.svg": "not-exercised"}
    assert result.status == "error"
    assert (
        "`tests/test_shop.py::test_remote`" in next(each for each in result.findings if each.symbol == "both").message
    )


@pytest.mark.parametrize("is_waived", [False, True])
def test_a_test_that_catches_a_regression_has_judged_it_unless_it_is_waived(tmp_path, is_waived):
    code = (
        "import pathlib\n\ndef fee():\n    return 1 + int(pathlib.Path(__file__).with_name('rate.txt').read_text())\n"
    )
    tests = "import shop\n\ndef test_fee():\n    assert shop.fee() == 2\n\ndef test_name():\n    assert shop.__name__\n"
    base = {"shop/__init__.py": code, "shop/rate.txt": "1", "tests/test_shop.py": tests}
    root = commit_and_change(tmp_path, base, {"shop/__init__.py": code.replace("1 +", "2 +"), "shop/rate.txt": "2"})
    waivers = [{"gate": "tests", "code": "test-broken", "reason": "It is being rewritten."}] if is_waived else []
    result = check_tests(root, settings={"waivers": waivers})
    gaps = dict.fromkeys(["fee", "shop/rate.txt"], "only-skipped-tests") if is_waived else {}
    assert (result.status, codes(result)) == ("error" if is_waived else "failed", {"test_fee": "test-broken", **gaps})
