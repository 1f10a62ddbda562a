"""Rules that pass their check give code and tests that pass the gates."""

import ast
import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from radon.complexity import cc_visit

from forge.rules import emit
from forge.rules.emit.checks import suite
from forge.rules.evaluate import Evaluator
from forge.rules.load import load
from forge.rules.solver import witnesses
from support.command import write
from support.emitted import imported, lowered_package

AWKWARD = load((Path(__file__).parent / "rules" / "awkward.rules").read_text(encoding="utf-8"))


def test_the_code_is_simple_and_well_typed_and_uses_every_parameter(tmp_path):
    files = lowered_package(AWKWARD)
    code = files["src/awkward/operations.py"]
    assert max(block.complexity for block in cc_visit(code)) <= 10
    for function in (node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)):
        named = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
        assert {each.arg for each in function.args.args} <= named
    argv = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable, "src"]
    report = json.loads(subprocess.run(argv, cwd=write(tmp_path, files), capture_output=True, check=False).stdout)
    assert report["summary"]["filesAnalyzed"] == 4
    assert [each["message"] for each in report["generalDiagnostics"] if each["severity"] == "error"] == []


def test_a_result_has_the_declared_type(tmp_path):
    with imported(tmp_path, AWKWARD, lowered_package(AWKWARD)) as package:
        _, amounts, _, _ = package.tagged(3, 0)
        assert list(map(type, [package.nearest(Decimal("2.5")), *amounts])) == [Decimal] * 3


@pytest.mark.parametrize("name", ["testimonial", "setup_function"])
def test_pytest_finds_no_operation_to_take_for_its_own(name):
    tree = ast.parse(suite.test_file(AWKWARD, AWKWARD.operation(name), {}))
    bound = [node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)]
    assert f"run_{name}" in bound and name not in bound


def test_a_test_that_draws_more_boldly_has_not_drifted():
    bold = {each.name: suite.test_file(AWKWARD, each, {}, cautious=False) for each in AWKWARD.operations[:2]}
    assert all(text != suite.test_file(AWKWARD, AWKWARD.operation(name), {}) for name, text in bold.items())
    with_examples = {name: text.replace("\ndef test_", "\n@example()\ndef test_") for name, text in bold.items()}
    assert [each for each in emit.test_drift(AWKWARD, with_examples) if each.blocking] == []
    lax = suite.test_file(AWKWARD, AWKWARD.operations[0], {}).replace("\ndef test_", "\n@example()\ndef test_")
    findings = emit.test_drift(AWKWARD, {"interest": lax.replace("return too_long or", "return True or")})
    assert [each.identity for each in findings if each.blocking] == ["awkward.R1"]


@pytest.mark.parametrize(
    ("returns", "value"),
    [
        ("list[int]", "table[key]"),
        ("list[int]", "given"),
        ("list[int]", "row(key) if key == 'x' else []"),
        ("list[int] | None", "table.get(key)"),
        ("dict[str, list[int]]", "table"),
        ("list[list[int]]", "[each for each in table.values()]"),
        ("Box", "Box(row(key))"),
    ],
)
def test_a_caller_who_changes_a_result_changes_no_later_one(returns, value, tmp_path):
    module = load(f"""MODULE lending
    RECORD Box(items: list[int])
    LET table = {{"x": [1], "y": [2]}}
    LET row(key: str) = table[key]
    OPERATION f(key: str, given: list[int] = [1]) -> {returns}
      R1: ALWAYS result == ({value})""")
    with imported(tmp_path, module, lowered_package(module)) as package:
        result = package.f("x")
        before = repr(result)
        inner = result["x"] if isinstance(result, dict) else getattr(result, "items", result)
        (inner[0] if isinstance(inner[0], list) else inner).append(9)
        assert repr(package.f("x")) == before != repr(result)


@pytest.mark.parametrize(
    "rules",
    [
        """f(ip: str) -> bool
        R1: IF len(ip.split(".")) != 4 THEN RAISES ValueError
        R2: IF not all(part.isascii() and part.isdigit() for part in ip.split(".")) THEN RAISES ValueError
        R3: IF any(int(part) > 255 for part in ip.split(".")) THEN RAISES ValueError
        R4: IF ip.startswith("10.") THEN result
        R5: OTHERWISE not result""",
        """f(code: str) -> bool
        R1: IF not matches(code, "[0-9]{13}") THEN RAISES ValueError
        R2: IF sum(int(c) * (3 if i % 2 else 1) for i, c in enumerate(code)) % 10 != 0 THEN RAISES ValueError
        R3: IF code.startswith("978") THEN result
        R4: OTHERWISE not result""",
    ],
    ids=["address", "check digit"],
)
def test_an_input_is_found_behind_guards_that_z3_cannot_read(rules):
    module = load(f"MODULE codes\nOPERATION {rules}")
    operation = module.operations[0]
    for label, inputs in witnesses(module, operation).items():
        assert Evaluator(module).decide(operation, inputs[0]).rules == (operation.rule(label),)


def test_a_weaker_bound_on_a_named_result_is_no_survivor():
    module = load("""MODULE words
    OPERATION count(text: str) -> int
      R1: ALWAYS result == len(text.split())
      R2: ALWAYS 0 <= result <= len(text) + 1""")
    assert emit.mutation_check(module).scores == {"count": 100}
