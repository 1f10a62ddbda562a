"""`forge rules extract`: rules that are proved against the code, or the line that stops them."""

import pytest

from forge.rules.evaluate import Evaluator
from forge.rules.load import load
from support.command import forge_json, write

LEGACY = """\
from .limits import TOP

def age_stock(kind: str, days: int, grade: int) -> tuple[int, int]:
    if kind != "wine":
        if grade > 0:
            if kind != "salt":
                grade = grade - 1
    else:
        if grade < TOP:
            grade = grade + 1
            if days < 5:
                if grade < TOP:
                    grade = grade + 1
    if kind != "salt":
        days = days - 1
    if days < 0:
        if kind == "milk":
            grade = grade - grade
    return days, grade
"""
FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "shop/__init__.py": "",
    "shop/limits.py": "TOP = 9\n",
}


def test_tangled_code_becomes_one_proved_rule_for_each_outcome(tmp_path):
    write(tmp_path, FILES | {"shop/stock.py": LEGACY})
    code, report = forge_json("rules", "extract", "age_stock", "--output", "rules/stock.rules", cwd=tmp_path)
    assert code == 0, report
    text = (tmp_path / "rules/stock.rules").read_text()
    assert 'IF kind == "wine" and days < 5 and grade < 8 THEN result == (days - 1, grade + 2)' in text
    assert {(rule["evidence"], rule["source"]) for rule in report["rules"]} == {("proved", "shop/stock.py:19")}
    module, names = load(text), {"TOP": 9}
    exec(LEGACY.partition("\n")[2], names)
    evaluator = Evaluator(module)
    for kind in ("wine", "salt", "milk", "rice"):
        for days, grade in ((days, grade) for days in range(-1, 7) for grade in range(-1, 11)):
            given = {"kind": kind, "days": days, "grade": grade}
            assert evaluator.result(module.operations[0], given) == names["age_stock"](**given)
    again = forge_json("rules", "extract", "age_stock", "--output", "rules/stock.rules", cwd=tmp_path)
    assert (again[0], (tmp_path / "rules/stock.rules").read_text()) == (2, text)


@pytest.mark.parametrize(
    ("files", "status", "message"),
    [
        ({"shop/a.py": "def f(n: int):\n    while n:\n        n -= 1\n"}, 1, "shop/a.py:2: Rules cannot express"),
        ({"shop/a.py": "def f(n: int):\n\n    return 1 // n\n"}, 1, "shop/a.py:3: The code fails for some input"),
        (
            {"shop/a.py": "T = 1\ndef f(n: int):\n    return n + T\n", "shop/b.py": "from . import a\na.T = 2\n"},
            1,
            "shop/b.py:2: `f` uses `T`",
        ),
        ({"shop/a.py": "def f(): ...\n", "shop/b.py": "def f(): ...\n"}, 2, "Several functions"),
        ({"shop/a.py": "class A:\n    def f(self): ...\n"}, 2, "no function `f`"),
    ],
)
def test_what_stops_it_is_named_and_nothing_is_written(tmp_path, files, status, message):
    code, report = forge_json("rules", "extract", "f", "--output", "f.rules", cwd=write(tmp_path, FILES | files))
    assert (code, (tmp_path / "f.rules").exists()) == (status, False)
    assert message in report["message"]
