"""The gates on hand-written code whose rules have an ENUM, a method and an import."""

import pytest

from support.command import write
from support.gates import run_gate
from support.orders import CODE, RULES

PYPROJECT = '[project]\nname = "orders"\nversion = "1"\nrequires-python = ">=3.11"\n'
SHARED = "MODULE limits\nLET free_from = 50\n"
IMPORTING = RULES.replace("ENUM", 'FROM "shared/limits.rules" IMPORT free_from\nENUM').replace(">= 50", ">= free_from")


def project(folder, code=CODE):
    rules = {"rules/orders.rules": IMPORTING, "rules/shared/limits.rules": SHARED}
    return write(folder, {"pyproject.toml": PYPROJECT, "src/orders/__init__.py": code, **rules})


def test_a_method_is_proved_and_a_fault_in_it_is_found(tmp_path):
    faulty = CODE.replace("return base + 10", "return base + (11 if self.total == 7321 else 10)")
    result = run_gate("crosshair", project(tmp_path, faulty))
    (finding,) = (each for each in result.findings if each.blocking)
    assert "breaks rule R1" in finding.message
    assert "7321" in finding.message
    grades = {label: evidence["grade"] for label, evidence in result.facts["evidence"].items()}
    assert (grades["R2"], grades["R3"], grades.keys()) == ("proved", "proved", {"R2", "R3", "R4", "R5"})


@pytest.mark.parametrize(
    ("code", "faults"),
    [
        (CODE, []),
        (
            CODE.replace("    ABROAD = ", "    MOON = auto()\n    ABROAD = ").replace("base: int", "base: float"),
            ["`Order.fee` has `base: float`", "`Zone` has the members (HOME, MOON, ABROAD)"],
        ),
    ],
    ids=["as declared", "another member and another type"],
)
def test_enums_and_methods_are_held_to_their_declarations(tmp_path, code, faults):
    findings = run_gate("griffe", project(tmp_path, code)).findings
    assert sorted(each.message.partition(", but")[0] for each in findings) == faults
