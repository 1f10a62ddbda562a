"""What is mutated. Each kind of function is there twice: in `checked`, with tests, and in `loose`, only called."""

import pytest

from support.mutation import blocking_symbols, findings_about, mutate, project, verdicts

KINDS = """\
import functools
import sys
from typing import Protocol, overload

ROUTES = {}

def route(function):
    ROUTES[function.__name__] = function

@route
def handler(a):
    return a + 1

@functools.cache
def cached(a):
    return a + 1

async def waits(a):
    return a + 1

def defaulted(a=1, *, b=2):
    return a + b

def outer(a):
    @functools.wraps(abs)
    def inner():
        return a + 1
    return inner

def on_import(a):
    return a + 1

TABLE = on_import(2)

if sys.version_info >= (3,):
    def conditional(a):
        return a + 1

class Sized(Protocol):
    def declared(self, a=1): ...
    def provided(self, a):
        return a + 1

class Box(Sized):
    def __new__(cls):
        cls.made = 1
        return super().__new__(cls)

    def __setattr__(self, name, value):
        super().__setattr__(name, value + 1)

    @property
    def area(self):
        return self._side + 1

    @area.setter
    def area(self, value):
        self._side = value + 1

    @staticmethod
    def static(a):
        return a + 1

    class Lid:
        def nested(self, a):
            return a + 1
"""
CALLS = """\
import asyncio
from shop import {module} as m

def seen():
    box = m.Box()
    box.area = 2
    return [
        m.ROUTES["handler"](2), m.cached(2), asyncio.run(m.waits(2)), m.defaulted(), m.outer(2)(), m.TABLE,
        m.conditional(2), box.provided(2), box.made, box.area, box.static(2), m.Box.Lid().nested(2),
    ]

def test_all():
    {check}
"""
SYMBOLS = [
    *("handler", "cached", "waits", "defaulted", "outer", "on_import", "conditional", "Sized.provided"),
    *("Box.__new__", "Box.__setattr__", "Box.area", "Box.static", "Box.Lid.nested"),
]
SAVED = {
    "bom": b"\xef\xbb\xbfdef bom(a):\n    return a + 1\n",
    "crlf": b"def crlf(a):\r\n    return (a +\r\n        1)\r\n",
    "latin": "# coding: latin-1\ndef latin(a):\n    return len('\xe9') + a\n".encode("latin-1"),
    "tabs": b"def tabs(a):\n\tif a:\n\t\treturn a + 1",
    "accent": "def accent(\xe9):\n    \xe8 = '\xe9'; return \xe9 + len(\xe8)\n".encode(),
}
OTHERS = """\
def never_called(a):
    return a + 1

def half_reached(a):
    if a:
        return a + 1
    return a - 1

def excused(a):
    return a + 1  # pragma: no mutate

def bare(a):
    return a
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    files = {
        "src/shop/__init__.py": "",
        "src/shop/checked.py": KINDS,
        "src/shop/loose.py": KINDS,
        "src/shop/others.py": OTHERS,
        "tests/test_checked.py": CALLS.format(module="checked", check="assert seen() == [3] * 8 + [1, 6, 3, 3]"),
        "tests/test_loose.py": CALLS.format(module="loose", check="seen()"),
        "tests/test_others.py": "from shop.others import *\ndef test_half():\n    assert half_reached(2) == 3\n",
        # Settings of mutmut's own could hide mutants.
        "setup.cfg": "[mutmut]\ndo_not_mutate = *others.py\nmutate_only_covered_lines = true\n",
    }
    for name, content in SAVED.items():
        files[f"src/shop/{name}.py"] = content
        files[f"tests/test_{name}.py"] = f"from shop.{name} import {name}\ndef test_it():\n    assert {name}(2) == 3\n"
    return mutate(project(tmp_path_factory.mktemp("kinds") / "caf\xe9 shop", files), min_mutation_score=100)


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_every_kind_of_function_is_mutated_and_its_tests_decide(result, symbol):
    assert {(finding.path, finding.code, finding.blocking) for finding in findings_about(result, symbol)} == {
        ("src/shop/loose.py", "survived", True)
    }


@pytest.mark.parametrize("name", SAVED)
def test_a_file_is_mutated_however_it_was_saved(result, name):
    assert "killed" in verdicts(result, name)
    assert not [
        finding
        for finding in findings_about(result, name)
        if "XX" not in finding.detail and "\xc9" not in finding.detail
    ]


def test_untested_code_counts_against_the_score(result):
    assert verdicts(result, "never_called") == {"untested"}
    assert verdicts(result, "half_reached") == {"killed", "unreached"}
    assert {"never_called", "half_reached"} <= blocking_symbols(result)
    assert result.facts["total"] == len(result.facts["mutants"])
    assert result.facts["raw_score"] == 1000 * result.facts["killed"] // result.facts["total"] / 10
    assert result.status == "failed"


def test_a_survivor_shows_where_it_is_and_its_diff(result):
    finding = findings_about(result, "never_called")[0]
    assert (finding.path, finding.line) == ("src/shop/others.py", 2)
    assert finding.detail == "@@ shop.others.x_never_called__mutmut_1 @@\n-    return a + 1\n+    return a - 1"


def test_what_has_no_mutants_is_counted(result):
    assert [(finding.code, finding.blocking) for finding in findings_about(result, "excused")] == [("no-mutate", False)]
    assert not verdicts(result, "Sized.declared")
    assert "1 function without mutants" in result.reason


def test_a_model_cannot_use_the_pragma_and_its_kills_are_listed(tmp_path):
    code = "def excused(a):\n    return a + 1  # pragma: no mutate\ndef negative(a):\n    return -a\n"
    tests = "import shop\ndef test_sign():\n    assert shop.negative(1) == -1\n"
    result = mutate(project(tmp_path, {"shop.py": code, "test_shop.py": tests}), model_written=True)
    assert blocking_symbols(result) == {"excused"}
    change = {"symbol": "negative", "line": 4, "before": "    return -a", "after": "    return +a"}
    assert result.facts["kills"] == [{"test": "test_shop.py::test_sign", **change}]


def test_a_project_without_tests_blocks(tmp_path):
    result = mutate(project(tmp_path, {"shop.py": "def add(a):\n    return a + 1\n"}))
    assert blocking_symbols(result) == {"add"}
    assert "no tests were found" in result.reason


def test_a_mutant_that_was_not_tried_says_so_and_is_not_counted_as_caught(tmp_path):
    files = {
        "shop.py": "def add(a):\n    return a + 1\nTHREE = add(2)\n",
        "test_shop.py": "import shop\ndef test_it(): ...",
    }
    result = mutate(project(tmp_path, files), min_mutation_score=0)
    assert ({finding.code for finding in result.findings}, result.facts["score"]) == ({"untried"}, 0)
    assert "2 not tried" in result.reason


def test_no_mutants_at_all_is_not_a_pass(tmp_path):
    assert mutate(project(tmp_path, {"shop.py": "RATE = 5\n"})).status == "not_applicable"
