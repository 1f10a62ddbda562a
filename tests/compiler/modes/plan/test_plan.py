"""`forge plan`, and carrying a plan out. The replies are model-written; most have a planted fault."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge.compiler import Run
from forge.compiler.modes.plan.document import markdown, read_plan
from forge.compiler.modes.plan.plan import Plan
from support.command import forge, forge_json, write
from support.edits import SHOP, contents, only
from support.replay import replay

RATES = "async def fetch_rate(tier):\n    return {'beta': 2}.get(tier, 1)\n\n\ndef base_rate():\n    return 1\n"
CODE = """\
from shop.pricing import discounted


def saving(prices: list[int], tier: str) -> int:
    return sum(prices) - total(prices, tier)
"""
TEST = "from shop.cart import saving\n\n\ndef test_saving():\n    assert saving([600, 400], 'beta') == 200\n"
PLAN = {
    "exists": {"verdict": "no", "why": "Only the total is given.", "evidence": ["shop.cart.total"]},
    "decisions": [{"choice": "Build on total.", "why": "It applies the tier.", "evidence": ["shop/cart.py:4-6"]}],
    "changes": [{"path": "shop/cart.py", "code": CODE}, {"path": "tests/test_saving.py", "is_new": True, "code": TEST}],
    "risks": ["Rounding follows `discounted`."],
    "phases": [{"title": "Add it", "paths": ["shop/cart.py"], "verify": ["pytest tests/test_saving.py::test_saving"]}],
}
PLANTED = {
    "from shop.coupons import best\n\ndef a():\n    return best()": "shop.coupons",
    "from shop.pricing import rebate\n\ndef b():\n    return rebate()": "rebate",
    "def c():\n    return subtotal([1])": "subtotal",
    "from shop import pricing\n\ndef d():\n    return pricing.tax(1)": '"tax"',
    "def e():\n    return total([1], 'beta', currency='EUR')": "currency",
    "def f():\n    return discounted(1)": '"tier"',
    "from shop.rates import fetch_rate\n\ndef g():\n    return fetch_rate('beta')": "`g` calls the async `fetch_rate`",
    "from shop.rates import base_rate\n\nasync def h():\n    return await base_rate()": "`h` awaits `base_rate`",
    "def i(prices: list[int]):\n    return prices.total_up()": "total_up",
}


@pytest.fixture
def shop(tmp_path):
    return write(
        tmp_path / "shop", SHOP | {"shop/rates.py": RATES, "pyrightconfig.json": '{"typeCheckingMode": "off"}'}
    )


def planning(shop, **options):
    return Run.start_plan("show the saving of a cart's total", workdir=shop, provider="client", **options)


def test_planted_inventions_are_all_caught(shop, tmp_path):
    (shop / "linked").symlink_to(tmp_path)
    plan = copy.deepcopy(PLAN)
    plan["changes"] += [{"path": "shop/cart.py", "code": code} for code in PLANTED]
    plan["changes"] += [
        {"path": "shop/orders.py", "code": "def j(): ..."},
        {"path": "shop/pricing.py", "code": "def discounted(price: int, tier: str, day: int) -> int:\n    return day"},
        {"path": "tests/test_more.py", "is_new": True, "code": "from shop.cart import savings\n"},
        *({"path": path, "is_new": True, "code": "x = 1"} for path in ("../x.py", "/tmp/x.py", "linked/x.py")),
    ]
    plan["decisions"][0]["evidence"] += ["shop.cart.Basket", "shop/cart.py:400"]
    plan["phases"][0]["verify"] += ["pytest tests/test_orders.py", "pytest tests/test_shop.py::test_saving"]
    report = replay(planning(shop), *[{"plan": plan}] * 3)
    found = "\n".join(each.message for each in report.findings)
    others = [
        "shop/orders.py: the project has no such file",
        "shop/cart.py:",
        '"day"',
        "tests/test_more.py:1",
        "../x.py",
    ]
    others += ["/tmp/x.py", "through a link", "Basket", "cart.py:400", "test_orders.py", "test_shop.py::test_saving"]
    assert [each for each in (*PLANTED.values(), *others) if each not in found] == []
    assert (report.status, report.plan) == ("blocked", "")


def test_a_plan_changes_nothing_and_an_edit_carries_it_out(shop, tmp_path):
    before, run = contents(shop), planning(shop, output=tmp_path / "plan.md")
    assert "shop.cart.total, at shop/cart.py:4" in replay(run).request.prompt
    assert "def base_rate" in replay(run, {"read": ["base_rate", "/etc/passwd"]}).request.prompt
    review = {"risks": ["A negative price raises."], "decisions": [PLAN["decisions"][0] | {"evidence": ["nowhere"]}]}
    report = replay(run, {"plan": PLAN}, review)
    assert (report.status, contents(shop)) == ("done", before)
    text = (tmp_path / "plan.md").read_text(encoding="utf-8")
    assert "A negative price raises." in text and "Build on total." in text and "decisions were not taken" in text

    write(tmp_path, {"plan.md": "\ufeff" + text.replace("\n", "\r\n")})
    skip = ",".join(only("mutmut")["skip"])
    code, done = forge_json("compile", "--edit", "--plan", "../plan.md", "--auto-approve", cwd=shop, FORGE_SKIP=skip)
    assert (code, done["edit"]["files"]) == (0, ["shop/cart.py", "tests/test_saving.py"]), done["message"]
    assert (shop / "shop/cart.py").read_text(
        encoding="utf-8"
    ) == f"{SHOP['shop/cart.py']}\n\n{CODE.split(chr(10) * 3)[1]}"
    assert "does not fit the project" in forge("compile", "--plan", "../plan.md", cwd=shop).stdout


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("sum(prices) - total", "sum(prices) + total", "would fail after the edit"),
        (TEST, "def test_saving():\n    assert 1\n", "pass without its code"),
        ("pytest tests/test_saving.py::test_saving", "python -c 'raise SystemExit(3)'", "fails after the change"),
    ],
)
def test_a_plan_that_does_not_hold_is_not_applied(shop, tmp_path, old, new, reason):
    before = contents(shop)
    write(tmp_path, {"plan.md": markdown(Plan.model_validate(PLAN), "", [], []).replace(old, new)})
    report = Run.start(plan=tmp_path / "plan.md", workdir=shop, auto_approve=True).advance()
    assert (report.status, reason in report.message, contents(shop)) == ("blocked", True, before)


def test_a_review_that_fails_leaves_the_plan(shop):
    report = replay(planning(shop), {"plan": PLAN}, "Looks good to me!")
    assert report.status == "done" and "Rounding follows" in report.plan and "review pass failed" in report.plan


def test_a_property_and_its_setter_are_replaced_together(shop):
    box = "class Box:\n    @property\n    def size(self):\n        return 1\n"
    setter = "\n    @size.setter\n    def size(self, value):\n        pass\n"
    write(shop, {"shop/box.py": f"{box}{setter}\n    def rest(self): ...\n"})

    def planned(code):
        text = markdown(
            Plan.model_validate(PLAN | {"changes": [{"path": "shop/box.py", "code": code}], "phases": []}), "", [], []
        )
        return Run.start(plan=write(shop.parent, {"plan.md": text}) / "plan.md", workdir=shop).advance()

    assert "must give all" in planned(box.replace("1", "2")).message
    diff = planned((box + setter).replace("1", "2")).edit.diff.splitlines()[2:]
    assert [line for line in diff if line[0] in "+-"] == ["-        return 1", "+        return 2"]


PROSE = st.lists(st.sampled_from(["## Phases", "### `x.py`", "```", "````", "\n", "a", " ", "<!--", "~~~"])).map(
    "".join
)


@given(PROSE, PROSE)
def test_no_text_in_a_plan_changes_what_is_carried_out(prose, code):
    plan = Plan.model_validate(PLAN | {"risks": [f"r{prose}"[:600]]})
    plan.changes[0].code = f"a{code}z\n"
    changes, phases = read_plan(markdown(plan, prose, [], [prose]))
    assert (changes, [each.verify for each in phases]) == (plan.changes, [plan.phases[0].verify])
