"""Rules against hand-written code, on the real CrossHair: evidence, counterexamples and drift."""

import subprocess
import sys

import pytest

from forge.gates.crosshair import client
from forge.rules import emit
from forge.rules.load import load
from support.command import forge, forge_json, write
from support.gates import commit, run_gate

FEES = """\
MODULE shop
OPERATION fee(total: int) -> int
  R1: IF total < 0 THEN RAISES ValueError
  R2: IF total >= 50 THEN result == 0
  R3: OTHERWISE result == 5
"""
FEE = """\
def fee(total: int) -> int:
    if total < 0:
        raise ValueError
    return 0 if total >= 50 else 5
"""
MANY = f"""{FEES}\
  R4: EXAMPLE fee(50) == 0
OPERATION size(items: list[int]) -> int
  SIZE: ALWAYS result == sum(1 for item in items)
OPERATION needle(x: int) -> int
  NEEDLE: ALWAYS result == x
OPERATION first(items: list[int]) -> int
  ASSUME len(items) > 0
  KEEPS: ALWAYS result == min(items)
OPERATION excused(x: int) -> int
  EXCUSED: ALWAYS result == x
OPERATION opaque(x: int) -> int
  OPAQUE: ALWAYS result == x
OPERATION hidden(x: int) -> int
  HIDDEN: ALWAYS result == x
OPERATION spins(x: int) -> int
  SPINS: ALWAYS result == x
"""
CODE = f'''\
import sys

{FEE}

def size(items: list[int]) -> int:
    return len(items)

def needle(x: int) -> int:
    return 1 if x == 73519 else x

def first(items: list[int]) -> int:
    items.sort()
    return items[0]

def excused(x: int) -> int:
    """post: __return__ == x"""
    # crosshair: specs_complete=True
    return 1 if x == 4242 else x

def opaque(x: int) -> int:
    # Stands in for code that CrossHair gives up on.
    if util := sys.modules.get('crosshair.util'):
        raise util.CrosshairUnsupported
    return x

def hidden(x: int) -> int:
    return opaque(x) + 1

def spins(x: int) -> int:
    if x == 999:
        while True:
            pass
    return x
'''


def project(folder, rules=FEES, code=FEE):
    files = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n', "src/shop/__init__.py": code}
    return write(folder, files | {"rules/shop.rules": rules} | emit.tests(load(rules)))


def codes(result):
    return sorted(finding.code for finding in result.findings if finding.blocking)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return run_gate("crosshair", project(tmp_path_factory.mktemp("shop"), MANY, CODE), settings={"proof_seconds": 1})


def broken(result, symbol):
    (finding,) = (each for each in result.findings if (each.code, each.symbol) == ("rule-broken", symbol))
    return finding


def test_each_rule_that_holds_is_graded_and_no_other(many):
    grades = {label: evidence["grade"] for label, evidence in many.facts["evidence"].items()}
    assert grades == dict.fromkeys(["R1", "R2", "R3", "R4"], "proved") | {"SIZE": "proved_bounded", "OPAQUE": "tested"}
    assert "up to 3 items" in many.facts["evidence"]["SIZE"]["detail"]
    assert "1 s of CPU time" in many.facts["evidence"]["OPAQUE"]["detail"]


def test_a_counterexample_names_the_rule_and_the_call_at_the_function(many):
    finding = broken(many, "needle")
    assert finding.message == "`needle` breaks rule NEEDLE: needle(73519) returns 1."
    assert (finding.path, CODE.splitlines()[finding.line - 1]) == ("src/shop/__init__.py", "def needle(x: int) -> int:")


def test_changing_an_argument_breaks_a_rule(many):
    assert "changes its argument `items`" in broken(many, "first").message


def test_the_codes_own_contract_cannot_excuse_it(many):
    assert "excused(4242)" in broken(many, "excused").message


def test_the_rules_test_catches_what_crosshair_gives_up_on(many):
    assert "its test fails" in broken(many, "hidden").message


def test_a_hang_on_one_input_is_unchecked(many):
    assert [(finding.code, finding.symbol) for finding in many.unchecked] == [("proof-unfinished", "spins")]


def test_functions_limits_the_rules(tmp_path):
    rules = f"{FEES}OPERATION later(x: int) -> int\n  L: ALWAYS result == x\n"
    project(tmp_path, rules, f"{FEE}def later(x):\n    raise NotImplementedError\n")
    result = run_gate("crosshair", tmp_path, functions=["fee"])
    assert (result.status, result.reason) == ("passed", "3 rules: 3 proved")


def test_the_copies_on_disk_are_not_trusted(tmp_path):
    project(tmp_path, code=FEE.replace(">= 50", "> 50"))
    write(tmp_path, emit.tests(load(FEES.replace(">= 50", "> 50"))))
    result = run_gate("crosshair", tmp_path)
    assert "fee(50) returns 5" in broken(result, "fee").message
    assert any(finding.blocking and finding.path.startswith("tests/") for finding in result.findings)


@pytest.mark.parametrize(
    ("code", "status", "found"),
    [(f"{FEE}raise SystemExit(0)\n", "error", "import-failed"), ("def price(): ...\n", "failed", "operation-missing")],
)
def test_code_that_cannot_be_reached_never_passes(tmp_path, code, status, found):
    result = run_gate("crosshair", project(tmp_path, code=code))
    assert (result.status, codes(result), result.facts["evidence"]) == (status, [found], {})


@pytest.mark.parametrize(
    ("rules", "found"),
    [(FEES.replace("THEN result", "result"), "rule-syntax"), (FEES.partition("  R3")[0], "rule-gap")],
)
def test_unsound_rules_block(tmp_path, rules, found):
    result = run_gate("crosshair", write(project(tmp_path), {"rules/shop.rules": rules}))
    assert result.status == "failed"
    assert found in codes(result)


def test_a_change_cannot_bend_the_rules_to_its_code(tmp_path):
    commit(project(tmp_path))
    project(tmp_path, FEES.replace(">= 50", "> 50"), FEE.replace(">= 50", "> 50"))
    assert codes(run_gate("crosshair", tmp_path, base="main")) == ["rule-broken", "rules-changed"]
    assert run_gate("crosshair", tmp_path, base="main", trust_change=True).status == "passed"


def test_a_trusted_rule_that_the_old_code_breaks_is_new(tmp_path):
    commit(project(tmp_path))
    project(tmp_path, FEES.replace("== 5", "== 6"))
    assert codes(run_gate("crosshair", tmp_path, base="main", trust_change=True)) == ["rule-broken"]


def test_rules_may_move_and_gain_comments_but_not_vanish(tmp_path):
    commit(project(tmp_path))
    (tmp_path / "rules/shop.rules").unlink()
    assert codes(run_gate("crosshair", tmp_path, base="main")) == ["rules-changed"]
    write(tmp_path, {"rules/fees.rules": f"\ufeff# Cents.\n\n{FEES}".replace("\n", "\r\n").replace(">= 50", ">=50")})
    assert run_gate("crosshair", tmp_path, base="main").status == "passed"


def test_dropping_the_compiled_tests_blocks_and_never_having_them_does_not(tmp_path):
    commit(project(tmp_path))
    (tmp_path / "tests/test_fee.py").unlink()
    assert codes(run_gate("crosshair", tmp_path, base="main")) == ["rule-tests-missing"]
    assert run_gate("crosshair", tmp_path).status == "passed"


PAIR = f"{FEES}OPERATION double(x: int) -> int\n  D: ALWAYS result == 2 * x\n"
HELPED = f"{FEE}def _factor():\n    return 2\ndef double(x: int) -> int:\n    return _factor() * x\n"


def test_with_a_base_only_what_the_change_can_reach_is_proved(tmp_path):
    commit(project(tmp_path, PAIR, HELPED))
    project(tmp_path, PAIR, f"# A comment.\n{HELPED}")
    assert run_gate("crosshair", tmp_path, base="main").reason == "4 rules: 4 beyond the change's reach"
    project(tmp_path, PAIR, HELPED.replace("return 2", "return 3"))
    result = run_gate("crosshair", tmp_path, base="main")
    assert broken(result, "double").blocking
    assert result.reason == "4 rules: 1 not shown to hold, 3 beyond the change's reach"


def test_a_proof_is_kept_until_code_that_it_reaches_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_RESULTS", str(tmp_path / "results"))
    root, asked, ask = tmp_path / "shop", [], client.Client.ask
    monkeypatch.setattr(client.Client, "ask", lambda *args: asked.extend(args[2]) or ask(*args))
    first = run_gate("crosshair", project(root, PAIR, HELPED), cache=True)
    asked.clear()
    second = run_gate("crosshair", project(root, PAIR, HELPED.replace("return 2", "return 1 + 1")), cache=True)
    assert [item.rule.operation for item in asked] == ["double"]
    assert (second.reason, second.facts) == ("4 rules: 4 proved", first.facts)


def test_one_command_gives_hand_written_code_its_tests(tmp_path):
    own = "def test_mine():\n    assert True\n"
    write(project(tmp_path), {"tests/test_fee.py": own})
    compiled = tmp_path / "tests/test_shop_fee_rules.py"
    assert "tests/test_shop_fee_rules.py: 3 tests, written." in forge("rules", "tests", cwd=tmp_path).stdout
    assert (tmp_path / "tests/test_fee.py").read_text() == own
    argv = [sys.executable, "-m", "pytest", "-q", "-o", "pythonpath=src"]
    assert "4 passed" in subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True).stdout
    _, report = forge_json("rules", "tests", "rules/shop.rules", cwd=tmp_path)
    assert [file["written"] for file in report["files"]] == [False]

    write(tmp_path, {"rules/shop.rules": FEES.replace("== 5", "== 6")})
    compiled.write_text(before := compiled.read_text() + own)
    refused = forge("rules", "tests", cwd=tmp_path)
    assert (refused.returncode, compiled.read_text()) == (2, before)
    assert "`test_mine`" in refused.stderr
    compiled.write_text(before.removesuffix(own))
    assert forge("rules", "tests", cwd=tmp_path).returncode == 0
    assert "result == 6" in compiled.read_text()


def test_no_tests_are_written_from_rules_with_a_gap(tmp_path):
    refused = forge("rules", "tests", cwd=write(tmp_path, {"rules/shop.rules": FEES.partition("  R3")[0]}))
    assert (refused.returncode, (tmp_path / "tests").exists()) == (1, False)
    assert "forge rules check" in refused.stderr


STOCK = """\
MODULE shop
ENTITY items: Item(id: int, stock: int, made: datetime, sold: datetime | None)
ENTITY tags: Tag(name: str, group: str, note: str)
OPERATION restock(id: int) -> None
  S1: IF id not in items THEN RAISES KeyError
  S2: OTHERWISE DO items[id].stock += 7
OPERATION tag(name: str, group: str) -> int
  T1: ALWAYS result == len([tag for tag in tags.values() if tag.group == group or tag.note == name])
      DO tags[name] = Tag(name=name, group=group, note="")
OPERATION count() -> int
  C1: ALWAYS result == len(tags)
"""


def test_a_rule_about_tables_is_proved_by_the_lifter_or_else_within_a_bound(tmp_path):
    module = load(STOCK)
    code = emit.lower(module, module.operation("restock"))
    assert "7" in code
    needle = code.replace("stock + 7", "stock + (8 if id == 7321 * items[id].stock > 0 else 7)")
    unliftable = emit.lower(module, module.operation("count")).replace("return len(tags)", "return tags.__len__()")
    functions = {"restock": needle, "tag": emit.lower(module, module.operation("tag")), "count": unliftable}
    files = emit.package(module, functions) | {"rules/shop.rules": STOCK}
    result = run_gate("crosshair", write(tmp_path, files | {"pyproject.toml": '[project]\nname = "shop"\n'}))
    assert "breaks rule S2" in broken(result, "restock").message
    evidence = result.facts["evidence"]
    assert {label: each["grade"] for label, each in evidence.items()} == {
        "S1": "proved",
        "T1": "proved",
        "C1": "proved_bounded",
    }
    assert evidence["S1"]["detail"].startswith("Z3 proved it of the lifted code for all inputs and tables of any size")
    assert evidence["C1"]["detail"].startswith("CrossHair confirmed it for tables of up to 2 rows")


def test_a_list_of_literals_is_explored_beyond_its_first_item(tmp_path):
    rules = (
        'MODULE shop\nOPERATION far(stops: list[Literal["in", "out"]]) -> int\nR1: ALWAYS result == stops.count("out")'
    )
    code = "def far(stops):\n    return int('out' in stops)\n"
    result = run_gate("crosshair", write(tmp_path, {"rules/shop.rules": rules, "shop.py": code}))
    assert "['out', 'out']" in broken(result, "far").message
