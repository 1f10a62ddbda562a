"""`forge compile --into`: where the files go, what is never overwritten, and the way back."""

import pytest

from support.command import forge_json, write

RULES = (
    "MODULE {}\nOPERATION fee(total: int) -> int\n  R1: IF total >= 50 THEN result == 0\n  R2: OTHERWISE result == 5\n"
)
SHOP = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n',
    "shop/__init__.py": "def double(n: int) -> int:\r\n    return n * 2\r\n",
    "shop/prices.py": "LIMIT = 1\r\n",
    "test/test_fee.py": "from shop import double\n\n\ndef test_double():\n    assert double(5) == 10\n",
}


def contents(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def compile_into(tmp_path, module, *options, files=SHOP):
    root = write(tmp_path / "shop", files)
    write(tmp_path, {"fees.rules": RULES.format(module)})
    before = contents(root)
    return root, before, *forge_json("compile", "--rules", "fees.rules", "--into", "shop", *options, cwd=tmp_path)


def test_the_module_joins_the_projects_layout_and_undo_takes_it_back(tmp_path):
    root, before, code, report = compile_into(tmp_path, "shop.fees", "--auto-approve")
    assert code == 0, report["message"]
    after = contents(root)
    added = {
        "shop/fees/__init__.py",
        "shop/fees/operations.py",
        "rules/shop.fees.rules",
        "test/test_shop_fees_fee_rules.py",
    }
    assert after.keys() - before.keys() == added
    assert before.items() <= after.items()
    assert b"\r\n" in after["shop/fees/operations.py"]
    assert [(rule["test"], rule["evidence"]) for rule in report["rules"]] == [
        (f"test/test_shop_fees_fee_rules.py::test_{label}", "proved") for label in ("r1", "r2")
    ]
    assert any("hypothesis" in note for note in report["edit"]["notes"])
    assert forge_json("undo", report["run"], cwd=tmp_path)[0] == 0
    assert contents(root) == before
    assert not (root / "shop/fees").exists()


@pytest.mark.parametrize(
    ("module", "more", "cause"),
    [
        ("shop.prices", {}, "shop/prices.py exists"),
        ("shop.prices.fees", {}, "shop/prices.py is no package"),
        ("shop.fees", {"rules/shop.fees.rules": RULES.format("shop.fees").replace("50", "60")}, "is taken"),
    ],
)
def test_a_place_that_is_taken_stops_the_run_before_any_approval(tmp_path, module, more, cause):
    root, before, code, report = compile_into(tmp_path, module, files=SHOP | more)
    assert (code, contents(root)) == (1, before)
    assert cause in report["message"]


def test_the_first_approval_says_that_a_build_may_not_ship_a_new_package(tmp_path):
    *_, code, report = compile_into(tmp_path, "fees")
    assert (code, report["waiting_for"]) == (4, "rules")
    assert any("`shop.fees`" in note for note in report["edit"]["notes"])


def test_into_names_the_one_project(tmp_path):
    *_, code, report = compile_into(tmp_path, "shop.fees", "--workdir", "other")
    assert code == 2
    assert "--into does not go with" in report["message"]
