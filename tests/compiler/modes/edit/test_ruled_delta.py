"""What the first approval says of an edit to code that has rules."""

from forge.rules import emit
from forge.rules.load import load
from support.command import write
from support.edits import edit

RULES = (
    "MODULE fees\nOPERATION fee(total: int) -> int\nR1: IF total >= 50 THEN result == 0\nR2: OTHERWISE result == 5\n"
)
PROJECT = {
    "pyproject.toml": '[project]\nname = "fees"\nversion = "1"\n[dependency-groups]\ndev = ["pytest", "hypothesis"]\n',
    "src/fees/__init__.py": "def fee(total: int) -> int:\n    return 0 if total >= 50 else 5\n",
    "rules/fees.rules": RULES,
}


def test_it_shows_the_range_of_inputs_that_changes(tmp_path):
    folder = write(tmp_path / "fees", PROJECT | emit.tests(load(RULES)))
    new = write(tmp_path, {"new.rules": RULES.replace("50", "60")}) / "new.rules"
    report = edit("Raise the bound.", folder, rules=new, auto_approve=False)
    assert report.waiting_for == "rules", report.message
    assert report.edit.delta_checks[1:] == [
        "Wherever 50 <= total <= 59, the outcome changes: fee(total=50) was 0 by R1, and is now 5 by R2.",
        "Every other input is proved the same.",
    ]
