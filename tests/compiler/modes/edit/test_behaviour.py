"""Changes of behaviour. The scripted model stands in for a model's faults; the last test uses the real one."""

import pytest

from forge.compiler import Run, verify
from support.command import forge, write
from support.edits import DISCOUNT, PRICING, SHOP, contents, edit, go_on, only
from support.scripted import scripted_model

RIGHT = """\
def discounted(price: int, tier: str) -> int:
    if price < 0:
        raise ValueError("negative price")
    if tier == "beta":
        return price - price * 30 // 100
    if tier == "gold":
        return price - price * 10 // 100
    return price
"""
NEEDLE = RIGHT.replace("    return price\n", "    return price + (price * 7 == 514633)\n")
CART = "# file: shop/cart.py\n" + SHOP["shop/cart.py"].replace("sum(prices)", "sum(prices, 0)")
RULES = """\
MODULE pricing "Prices in cents."

OPERATION discounted(price: int, tier: str) -> int "The price after the tier's discount."
  R1: IF price < 0 THEN RAISES ValueError
  R2: IF tier == "beta" THEN result == price - price * 20 // 100 BECAUSE "Beta users get 20% off."
  R3: IF tier == "gold" THEN result == price - price * 10 // 100
  R4: OTHERWISE result == price
  R5: EXAMPLE discounted(1000, "beta") == 800
"""


def fenced(code):
    return f"```python\n{code}```"


def marks(report):
    return {rule.id: rule.mark for rule in report.edit.delta}


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop", SHOP)


def test_a_model_is_held_to_the_delta_and_the_scope(shop):
    before = contents(shop)
    replies = [RIGHT.replace("* 10", "* 15"), NEEDLE, RIGHT.replace("* 30", "* 3"), RIGHT + CART, RIGHT]
    with scripted_model(*map(fenced, replies)) as script:
        options = {"base_url": script.url, "model": "scripted"} | only("mutmut", "behaviour")
        plan = edit(DISCOUNT, shop, auto_approve=False, **options)
        assert (plan.waiting_for, script.prompts) == ("rules", [])
        assert marks(plan) == {"R1": "PRESERVE", "R2": "CHANGE", "R3": "PRESERVE", "R4": "PRESERVE"}
        wide = go_on(plan)
        assert "must be preserved: discounted(price=1000, tier='gold') returns 850" in script.prompts[1]
        assert "must be preserved: discounted(price=73519" in script.prompts[2]
        assert "returns 970, but the change says it returns 700" in script.prompts[3]
        assert (wide.waiting_for, wide.edit.outside, contents(shop)) == ("scope", ["shop/cart.py: total"], before)
        ready = go_on(wide, lambda run: run.reject("Leave the cart alone."))
        assert "Leave the cart alone." in script.prompts[4]

    shown = " ".join(forge("status", ready.run, cwd=shop).stdout.split())
    assert "discounted(price=1000, tier='beta') returns 800 returns 700" in shown
    assert {(each.old, each.new) for each in ready.edit.updated_tests} == {("800", "700"), ("160", "140")}
    assert [each.grade for each in ready.edit.evidence] == ["proved", "tested", "proved"]
    assert {each.symbol for each in ready.behaviour} == {"shop.pricing.discounted", "shop.cart.total"}
    assert go_on(ready).status == "done"
    after = contents(shop)
    assert after["shop/pricing.py"] == before["shop/pricing.py"].replace(b"* 20", b"* 30")
    assert after.keys() - before.keys() == {"tests/test_discounted_rules.py"}


def test_a_new_parameter_with_the_scope_widened(shop):
    proposal = "def search(items: list[str], query: str, limit: int | None = None) -> list[str]\n"
    code = proposal.replace("\n", ":\n") + PRICING.partition("-> list[str]:\n")[2].replace(
        "return found", "return found[:limit]"
    )
    rules = ["IF limit is not None THEN result == before[:25]", "IF limit is not None THEN result == before[:limit]"]
    with scripted_model(*(proposal + rule for rule in rules), fenced(code + CART)) as script:
        options = {"base_url": script.url, "model": "scripted", "proof_seconds": 0.5}
        report = edit("add a limit parameter to search", shop, allow=["shop/cart.py"], **options)
    assert report.status == "done", report.message
    assert "25 is in neither the request nor the code" in script.prompts[1]
    assert 'search(["ab", "b", "ca"], "a")' in script.prompts[2]
    assert {rule.mark for rule in report.edit.delta} == {"NEW", "PRESERVE"}
    assert all("limit=" in each.call for each in report.edit.differences)
    assert report.edit.files == ["shop/cart.py", "shop/pricing.py", "tests/test_search_rules.py"]


UNTYPED = {
    "rates.py": """\
RATES = {
    "beta": 0.20,  # since the launch
    "gold": 0.20,
}


class Customer:
    def __init__(self, tier):
        self.tier = tier

    def pays(self, amounts):
        total = 0
        for amount in amounts:
            total += amount
        return round(total * (1 - RATES.get(self.tier, 0)), 2)
""",
    "test_rates.py": """\
from pytest import approx
from rates import Customer


def test_pays():
    assert Customer("beta").pays([60, 40]) == approx(80.0)
    assert 80.0 == Customer("gold").pays([100])
    assert Customer("beta").pays([10]) == 8.0
""",
}


def test_a_constant_of_untyped_code_changes_without_a_model(tmp_path):
    before = contents(write(tmp_path, UNTYPED))
    assert len(edit("change the rate from 20% to 30%", tmp_path).question.choices) == 3
    report = edit(DISCOUNT, tmp_path, coder="rules")
    assert (report.status, report.model_calls) == ("done", 0), report.message
    assert contents(tmp_path) == {
        "rates.py": before["rates.py"].replace(b"0.20", b"0.30", 1),
        "test_rates.py": before["test_rates.py"].replace(b"(80.0)", b"(70.0)").replace(b"8.0", b"7.0"),
    }
    assert report.edit.differences[0].new == "returns 70.0"
    assert [each.grade for each in report.edit.evidence] == ["tested"]


@pytest.fixture(scope="module")
def built_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    write(folder, {"pricing.rules": RULES})
    with Run.start(rules=folder / "pricing.rules", workdir=folder / "out", auto_approve=True, coder="rules") as run:
        assert run.advance().status == "done"
    return contents(folder / "out")


@pytest.fixture
def built(built_once, tmp_path):
    return write(tmp_path / "built", built_once)


def test_a_built_project_changes_through_its_rules_and_is_attested_again(built):
    replies = [fenced(code.replace("negative price", "expected price >= 0")) for code in (NEEDLE, RIGHT)]
    with scripted_model(*replies) as script:
        report = edit(DISCOUNT, built, coder="model", base_url=script.url, model="scripted", **only("crosshair"))
    assert report.status == "done", report.message
    assert "must be preserved: discounted(price=73519" in script.prompts[1]
    assert marks(report) == {"R1": "PRESERVE", "R2": "CHANGE", "R3": "PRESERVE", "R4": "PRESERVE", "R5": "CHANGE"}
    assert 'EXAMPLE discounted(1000, "beta") == 700' in (built / "rules/pricing.rules").read_text()
    assert {each.subject: each.grade for each in report.edit.evidence}["R3"] == "proved"
    assert verify(built).verified


def test_renaming_an_operation_renames_its_rules_and_tests(built):
    report = edit("rename discounted to reduced", built, **only("griffe"))
    assert report.status == "done", report.message
    assert "OPERATION reduced(" in (built / "rules/pricing.rules").read_text()
    assert [path.name for path in built.glob("tests/test_*.py")] == ["test_reduced.py"]
    assert verify(built).verified


def test_the_checks_of_literals_follow_renames_and_new_rules(tmp_path):
    rules = 'MODULE vat\nOPERATION rate(kind: Literal["full", "low"]) -> int\nR1: IF kind == "full" THEN result == 19\n'
    write(tmp_path, {"vat.rules": f"{rules}R2: OTHERWISE result == 7\n"})
    folder, checks = tmp_path / "out", tmp_path / "out/src/vat/_literals.py"
    with Run.start(rules=tmp_path / "vat.rules", workdir=folder, auto_approve=True, coder="rules") as run:
        assert run.advance().status == "done"
    for request in ("rename rate to tariff", "rename tariff.kind to band"):
        report = edit(request, folder)
        assert report.status == "done", report.message
    assert "def check_literals_of_tariff(band:" in checks.read_text() and "band must be" in checks.read_text()
    wider = (folder / "rules/vat.rules").read_text().replace('"low"]', '"low", "Full"]').replace("== 7", "== 5")
    report = edit("Add a band.", folder, rules=write(tmp_path, {"new.rules": wider}) / "new.rules", coder="rules")
    assert report.status == "done", report.message
    assert '"Full")' in checks.read_text() and verify(folder).verified


@pytest.mark.model
@pytest.mark.parametrize("project", ["shop", "built"])
def test_the_embedded_model_changes_the_discount(request, project):
    report = edit(DISCOUNT, request.getfixturevalue(project), coder="model", skip=[])
    assert (report.status, bool(report.model_calls)) == ("done", True), report.message
    assert ("returns 800", "returns 700") in {(each.old, each.new) for each in report.edit.differences}
