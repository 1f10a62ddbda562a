"""Docstring contracts, on the real CrossHair: one project full of planted cases, checked once."""

from textwrap import dedent, indent

import pytest

from forge.gates.crosshair.guest.scan import may_have_contracts
from support.command import write
from support.gates import commit, run_gate

PYPROJECT = '[project]\nname = "shop"\nversion = "1"\n'
QUICK = {"proof_seconds": 1}


def function(head, *conditions, body="return x"):
    lines = "".join(f"    {line}\n" for line in conditions)
    return f'{head}:\n    """\n{lines}    """\n{indent(dedent(body).strip(), "    ")}\n\n\n'


WRONG = function("def wrong(x: int) -> int", "post: __return__ != 4242")
RIGHT = function("def right(x: int) -> int", "post: __return__ == x")

CASES = "import asyncio, functools, typing\n\n\n" + "".join(
    [
        RIGHT,
        WRONG,
        function("def many_paths(x: list[int]) -> int", "post: __return__ >= 0", body="return sum(abs(n) for n in x)"),
        function("def impossible(x: int) -> int", "pre: x > 0 > x", "post: False"),
        function("def only_raises(x: int) -> int", "raises: KeyError", "post: False", body="raise KeyError(x)"),
        function("def capital(x: int) -> int", "Post: __return__ != 7"),
        function("def mistyped(x: int) -> int", "post: __return__ >"),
        function("def prose(x: int) -> int", "pre: the cache is warm", "post: the row is saved.", "post: _ == x"),
        function("def switched_off(x: int) -> int", "post: __return__ != 3", body="# crosshair: off\nreturn x"),
        function("async def awaited(x: int) -> int", "post: _ != 9", body="await asyncio.sleep(0)\nreturn x"),
        function("def same(x: float) -> float", "post: __return__ == x"),
        function("def nan_hides(x: float) -> float", "post: __return__ == x", body="return 0.0 if x == 2.5 else x"),
        function("def refuses(x: int) -> int", "post: _ >= 0", body="if x < 0:\n    raise ValueError(x)\nreturn x"),
        function("def undeclared(x: int) -> int", "raises: KeyError", "post: True", body="if x:\n    raise ValueError"),
        function("def divides(x: int) -> int", "post: True", body="return 1 // x"),
        function("def logs(x: int) -> int", "post: _ == x", body="open('log.txt', 'w').write('called')\nreturn x"),
        function("def loops(x: int) -> int", "post: _ == x", body="while True:\n    pass"),
        function("def waits(x: int) -> int", "post: _ == x", body="import select\nselect.select([], [], [])"),
        function("def quits(x: int) -> int", "post: _ == x", body="import os\nos._exit(0)"),
        function("def chosen(x: typing.Literal['a', 'b', 'c']) -> str", "post: __return__ != 'b'"),
        "@functools.lru_cache\n" + function("def cached(x: int) -> int", "post: __return__ != 5"),
        "def outer():\n" + indent(function("def nested(x: int) -> int", "post: __return__ == x"), "    "),
    ]
)
CLASSES = '''
class Stock:
    """
    inv: self.count >= 0
    """

    def __init__(self, count: int) -> None:
        self.count = abs(count)

    def take(self) -> None:
        self.count -= 1

    @property
    def spare(self) -> int:
        """post: __return__ >= 0"""
        return self.count - 1

    @spare.setter
    def spare(self, value: int) -> None:
        self.count = value + 1


class Price:
    def cents(self, x: int) -> int:
        """post: __return__ >= 0"""
        return abs(x)
'''
FILES = {
    "pyproject.toml": PYPROJECT,
    "src/shop/__init__.py": "",
    "src/shop/cases.py": CASES,
    "src/shop/classes.py": CLASSES,
    "src/shop/heir.py": "from .classes import Price\nclass Sale(Price):\n"
    "    def cents(self, x: int) -> int:\n        return x\n",
    "src/shop/exits.py": f"import sys\n{RIGHT}sys.exit(0)\n",
    "src/shop/needs.py": f"import not_installed\n{RIGHT}",
    "src/shop/garbled.py": f"{RIGHT}def (\n",
    "src/shop/latin.py": f"# coding: latin-1\n# é\n{WRONG}".replace("\n", "\r\n").encode("latin-1"),
    "a/util.py": RIGHT,
    "b/util.py": WRONG,
    "tools/json.py": WRONG,
    "tools/run-me": f"#!/usr/bin/env python3\n{WRONG}",
    "tests/test_shop.py": WRONG,
}


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    return tmp_path_factory.mktemp("outside")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, outside):
    writes = f"open('made.txt', 'w')\ntry:\n    open({str(outside / 'made.txt')!r}, 'w')\nexcept OSError:\n    pass\n"
    return write(tmp_path_factory.mktemp("my shöp"), FILES | {"src/shop/writes.py": writes + RIGHT})


@pytest.fixture(scope="module")
def result(folder):
    return run_gate("crosshair", folder, settings=QUICK)


def about(result, symbol, path="src/shop/cases.py"):
    return [finding for finding in result.findings if (finding.path, finding.symbol) == (path, symbol)]


def grade(result, symbol):
    return next(condition["grade"] for condition in result.facts["conditions"] if condition["symbol"] == symbol)


def test_a_counterexample_names_the_call_and_the_condition(result):
    (finding,) = about(result, "wrong")
    assert (result.status, finding.code, finding.blocking) == ("failed", "counterexample", True)
    assert "wrong(4242)" in finding.message
    assert CASES.splitlines()[finding.line - 1].strip() == "post: __return__ != 4242"


def test_only_a_confirmation_counts_as_proof(result):
    assert (grade(result, "right"), grade(result, "many_paths"), grade(result, "wrong")) == ("proved", "tested", None)
    assert about(result, "right") == about(result, "many_paths") == []


@pytest.mark.parametrize(
    ("symbol", "code"),
    [
        ("impossible", "contract-unexercised"),
        ("only_raises", "contract-unexercised"),
        ("outer.nested", "contract-unexercised"),
        ("mistyped", "contract-syntax"),
        *((name, "counterexample") for name in ("capital", "awaited", "nan_hides", "undeclared")),
        *((name, "counterexample") for name in ("divides", "cached", "chosen")),
        *((name, "proof-unfinished") for name in ("loops", "waits", "quits")),
    ],
)
def test_blocks(result, symbol, code):
    assert [(finding.code, finding.blocking) for finding in about(result, symbol)] == [(code, True)]


@pytest.mark.parametrize(
    ("symbol", "notes"),
    [("prose", []), ("logs", []), ("same", ["contract-not-finite"]), ("refuses", ["contract-raises"])],
)
def test_good_code_does_not_block(result, symbol, notes):
    assert [(finding.code, finding.blocking) for finding in about(result, symbol)] == [(code, False) for code in notes]
    assert grade(result, symbol)


def test_a_hang_points_at_the_line_that_ran(result):
    (finding,) = about(result, "waits")
    assert finding in result.unchecked
    assert "select.select" in CASES.splitlines()[finding.line - 1]


def test_switching_crosshair_off_is_a_counted_suppression(result):
    (finding,) = about(result, "switched_off")
    assert (finding.code, finding.blocking, finding.note) == ("counterexample", False, "suppressed by a comment")


def test_invariants_properties_and_inherited_contracts_are_checked(result):
    broken = {finding.symbol for finding in result.findings if finding.path.endswith(("classes.py", "heir.py"))}
    assert broken == {"Stock.take", "Stock.spare", "Sale.cents"}


def test_each_file_is_checked_as_itself_and_tests_are_not(result):
    paths = {finding.path for finding in result.findings if finding.symbol == "wrong"}
    assert paths == {"src/shop/cases.py", "src/shop/latin.py", "b/util.py", "tools/json.py", "tools/run-me"}


def test_a_file_that_does_not_import_is_unchecked(result):
    causes = {finding.path: finding.message for finding in result.unchecked if finding.code == "import-failed"}
    assert set(causes) == {"src/shop/exits.py", "src/shop/needs.py", "src/shop/garbled.py"}
    assert "SystemExit" in causes["src/shop/exits.py"]
    assert "not_installed" in causes["src/shop/needs.py"]


def test_the_code_writes_only_to_a_copy(result, folder, outside):
    assert "src/shop/writes.py" in {condition["path"] for condition in result.facts["conditions"]}
    assert [*outside.iterdir(), *folder.rglob("*.txt")] == []


def test_functions_limits_the_proofs(tmp_path):
    write(tmp_path, {"pyproject.toml": PYPROJECT, "src/shop.py": RIGHT + WRONG})
    result = run_gate("crosshair", tmp_path, functions=["right"])
    assert (result.status, result.reason) == ("passed", "1 condition: 1 proved")


def test_the_default_budget_finds_a_rounding_fault(tmp_path):
    code = function("def above(x: float) -> float", "pre: 0 < x < 1e300", "post: _ > x", body="return x + 1.0")
    result = run_gate("crosshair", write(tmp_path, {"pyproject.toml": PYPROJECT, "src/shop.py": code}))
    assert [finding.code for finding in result.findings] == ["counterexample"]


def test_with_a_base_only_a_new_counterexample_blocks(tmp_path):
    commit(write(tmp_path, {"pyproject.toml": PYPROJECT, "src/shop.py": WRONG + RIGHT}))
    write(tmp_path, {"src/shop.py": RIGHT.replace("return x\n", "return abs(x)\n") + WRONG})
    findings = run_gate("crosshair", tmp_path, base="main").findings
    assert {finding.symbol: finding.blocking for finding in findings} == {"right": True, "wrong": False}


def test_with_a_base_a_change_to_a_helper_is_proved_and_the_rest_is_not(tmp_path):
    caller = function("def caller(x: int) -> int", "post: __return__ == x", body="return helper(x)")
    files = {"pyproject.toml": PYPROJECT, "src/shop/__init__.py": f"from .aid import helper\n{WRONG}{caller}"}
    commit(write(tmp_path, files | {"src/shop/aid.py": "def helper(x):\n    return x\n"}))
    write(tmp_path, {"src/shop/aid.py": "def helper(x):\n    return abs(x)\n"})
    result = run_gate("crosshair", tmp_path, base="main")
    assert [(finding.symbol, finding.blocking) for finding in result.findings] == [("caller", True)]
    assert result.reason == "2 conditions: 1 not shown to hold, 1 beyond the change's reach"


def test_without_contracts_no_environment_is_built(tmp_path):
    needs = PYPROJECT + 'dependencies = ["nothing @ file:///nowhere"]\n'
    code = function("def save(x: int) -> int", "post: the row is saved", body="assert x > 0\nreturn x")
    result = run_gate("crosshair", write(tmp_path, {"pyproject.toml": needs, "src/shop.py": code}))
    assert result.status == "not_applicable"


@pytest.mark.parametrize(
    "line",
    [
        "post: The post to publish.",
        "post: Post",
        "pre: str",
        "pre: list[str]",
        "pre: str | None",
        "pre: str (optional)",
        "pre: cache is warm",
        "pre: x is sorted",
        "pre: x in database",
        "pre: x must be > 0",
        "post: `x` is saved, and 2 < 3 of them are sent",
        "post: see https://example.com/?x=1",
        "post:\n        sends the mail",
        "inv: x > 0",
        "post: posts",
        "pre: none",
        "post: x is posted",
        "returns: __return__ is not used here",
    ],
)
def test_prose_is_no_contract(line):
    assert not may_have_contracts(function("def f(x, post)", line))


@pytest.mark.parametrize(
    "line",
    [
        "pre: x",
        "pre: x is not None",
        "pre: x in ALLOWED",
        "pre: x.is_open",
        "pre: x >=",
        "pre: x = 1",
        "pre: ready()",
        "post: _ > 0",
        "post: result > 0",
        "post: result is not None",
        "post: __return__ is the sum",
        ":post: len(x) > 0",
        "pre: y is not None",
        "pre: itme",
        "pre: x in ALOWED",
        "pre: x in items or x in itmes",
        "post: len(itmes)",
        "post: reslt",
        "post: return > 0",
        "psot: __return__ > 0",
        "Postcondition: __return__ > 0",
        "post[x]: x",
        "post:\n        x > 0",
        "post: all(\n        n > 0 for n in x)",
    ],
)
def test_code_is_a_contract_even_if_mistyped(line):
    assert may_have_contracts("ALLOWED = ()\n" + function("def f(x, items)", line))


def test_a_project_may_pin_a_typing_extensions_that_is_too_old_for_crosshair(tmp_path):
    manifest = f'{PYPROJECT}dependencies = ["typing_extensions==4.1.1"]\n'
    result = run_gate("crosshair", write(tmp_path, {"pyproject.toml": manifest, "shop.py": WRONG}), settings=QUICK)
    assert (result.status, "4242" in result.blocking[0].message) == ("failed", True)
