"""The compiled tests of code that has Enums and methods."""

import pytest

from forge.rules import emit
from forge.rules.diagnostics import RulesError
from forge.rules.format import format_rules
from forge.rules.load import load
from support.emitted import imported, run_tests
from support.orders import CODE, RULES


def failures(folder, code):
    module = load(RULES)
    with imported(folder, module, {"src/orders.py": code}):
        return {name.partition("::")[2] for name, error in run_tests(emit.tests(module)).items() if error}


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ("", "", set()),
        ("is Zone.ABROAD", "is Zone.HOME", {"test_r1", "test_r2", "test_r3"}),
        (">= 50", "> 50", {"test_r2"}),
        ("else Zone.HOME", 'else "HOME"', {"test_r5"}),
        (
            "    return Zone.ABROAD if",
            "    zones.reverse()\n    zones += zones[:1]\n    return Zone.ABROAD if",
            {"test_r4", "test_r5"},
        ),
    ],
    ids=["right", "other-member", "bound", "name-for-member", "changed-argument"],
)
def test_they_pass_on_right_code_alone(tmp_path, old, new, failing):
    assert failures(tmp_path, CODE.replace(old, new)) == failing


def test_the_layout_is_kept():
    assert format_rules(RULES) == RULES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULES.replace("Order.fee", "Zone.fee"), "not a RECORD"),
        (RULES.replace("(HOME, ABROAD)", "(HOME, HOME)"), "listed twice"),
        (RULES.replace('== "ABROAD" THEN', '== "abroad" THEN'), "abroad"),
        (f"FORMAT 1\n{RULES}", "ENUM is not part of format 1"),
        (f"{RULES}ROUTE POST /zones", "A service has no ENUM"),
    ],
    ids=range(5),
)
def test_mistakes_are_named(text, message):
    with pytest.raises(RulesError, match=message):
        load(text)
