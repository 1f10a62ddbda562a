"""Rules that import from other files."""

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.evaluate import Evaluator
from forge.rules.format import format_rules
from forge.rules.load import load, read
from support.command import write

VAT = """MODULE vat
TYPE Rate = Literal["standard", "zero"]
ERROR Negative
LET standard = 20
LET spare = 1
OPERATION vat(net: int, rate: Rate = "standard") -> int
  LET share = net * standard // 100
  R1: IF net < 0 THEN RAISES Negative
  R2: IF rate == "zero" THEN result == 0
  R3: IF True UNLESS R2 THEN result == share
LET label(net: int) = f"{net}"
"""
SHOP = """MODULE shop
FROM "shared/vat.rules" IMPORT vat
OPERATION gross(net: int) -> int
  ASSUME net >= 0
  R1: ALWAYS result == net + vat(net)
"""


def gross(text):
    module = load(text)
    return Evaluator(module).result(module.operation("gross"), {"net": 100})


def linked(folder, files=()):
    return read(write(folder, {"shop.rules": SHOP, "shared/vat.rules": VAT, **dict(files)}) / "shop.rules")


def test_an_operation_comes_with_what_it_uses_and_no_more(tmp_path):
    text = linked(tmp_path)
    module = load(text)
    assert (gross(text), [let.name for let in module.lets]) == (120, ["standard"])
    assert [(rule.label, rule.unless) for rule in module.operation("vat").rules][2] == ("vat_R3", ("vat_R2",))
    assert text.startswith(SHOP)


def test_the_copy_stands_alone_and_the_shared_file_counts_where_it_is(tmp_path):
    text = format_rules(linked(tmp_path / "a"))
    assert gross(read(write(tmp_path / "built", {"shop.rules": text}) / "shop.rules")) == 120
    assert gross(linked(tmp_path / "b", {"shop.rules": text, "shared/vat.rules": VAT.replace("20", "25")})) == 125


def test_what_is_imported_by_two_ways_is_there_once(tmp_path):
    tips = 'MODULE tips\nFROM "vat.rules" IMPORT vat\nOPERATION tip(n: int) -> int\nR1: ALWAYS result == vat(abs(n))\n'
    files = {"shared/tips.rules": tips, "shop.rules": SHOP + 'FROM "shared/tips.rules" IMPORT tip\n'}
    assert [each.name for each in load(linked(tmp_path, files)).operations] == ["gross", "vat", "tip"]


def test_files_saved_on_windows_link_the_same(tmp_path):
    saved = {
        name: "\ufeff" + text.replace("\n", "\r\n") for name, text in (("shop.rules", SHOP), ("shared/vat.rules", VAT))
    }
    assert linked(tmp_path / "a", saved) == linked(tmp_path / "b")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"shop.rules": SHOP.replace("IMPORT vat", "IMPORT vats")}, "declares no `vats`"),
        ({"shop.rules": SHOP.replace("shared/", "")}, "There is no file vat.rules"),
        ({"shop.rules": SHOP.replace("shared/", "../")}, "not a .rules file within"),
        ({"shop.rules": f"FORMAT 1\n{SHOP}"}, "FROM is not part of format 1"),
        ({"shop.rules": f"{SHOP}ERROR standard\n"}, "`standard` is already used"),
        ({"shared/vat.rules": VAT + 'FROM "../shop.rules" IMPORT gross'}, "imports this file in turn"),
        ({"shared/vat.rules": VAT + "R4 OTHERWISE"}, "shared/vat.rules, line 12"),
        ({"shared/vat.rules": VAT.replace("== 0", '== ""')}, "In what is imported from shared/vat.rules"),
    ],
)
def test_an_import_that_fails_says_why(tmp_path, files, message):
    with pytest.raises(RulesError, match=message):
        load(linked(tmp_path, files))


def test_text_with_no_file_cannot_import():
    with pytest.raises(RulesError, match="Only a file on disk"):
        load(SHOP)
