"""Telling an edit from new code by an issue's words."""

import pytest

from forge.apps.hosting.request import IssueRequest
from forge.apps.hosting.target import Code, Target, find_target
from forge.project.outline import Outline
from support.edits import SHOP

SHOP_CODE = Code({path: Outline(text) for path, text in SHOP.items() if path.startswith("shop/")})
FEES_CODE = Code({"fees/src/fees/fee.py": Outline("def fee(total):\n    return 5\n")}, {"fees"})
EDIT = Target("edit")


def block(module):
    return f"```rules\nMODULE {module}\n```"


@pytest.mark.parametrize(
    ("title", "body", "target"),
    [
        ("The beta discount goes from 20% to 30%", "", EDIT),
        ("Negative prices", "`discounted` should give 0 for them.", EDIT),
        ("Rounding", "discounted(999, 'gold') is 900, and we expect 899.", EDIT),
        ("Crash", 'File "/srv/shop/pricing.py", line 7', EDIT),
        ("search should ignore case", "", EDIT),
        ("Add a limit parameter to search", "", EDIT),
        ("Add `limit` to `search`", "", EDIT),
        ("Bug: the total is wrong for gold", "", EDIT),
        ("[refactor] Rename discounted to net_price", "The name confuses.", Target("edit", part=0)),
        ("A better name", "Rename `search` to `find`. It reads better.\n\nThanks", Target("edit", part=1)),
        ("Free delivery", "Orders with a total of 50 or more ship free, and others cost 5.", None),
        ("Delivery", "Orders from 70 to 90 cost 5.", None),
        ("Add a function for delivery", "It uses `total`.", None),
        ("Add `delivery_fee`", "It uses `total`.", None),
        ("Move hosting to Europe", "", None),
        ("Fees", block("shop.fees"), Target("into")),
        ("Fees", block("fees"), Target()),
    ],
)
def test_one_project(title, body, target):
    assert find_target(IssueRequest((title, body)), {".": SHOP_CODE}, None) == target


@pytest.mark.parametrize(
    ("text", "choice", "flag", "target"),
    [
        ("`fee` should be 6", "", None, Target("edit", "fees")),
        (block("fees"), "", None, Target("edit", "fees")),
        ("`fee` should follow `discounted`", "", None, None),
        ("`fee` should follow `discounted`", "edit fees", None, Target("edit", "fees")),
        ("Free delivery", "into", None, None),
        ("Free delivery", "into .", None, Target("into")),
        ("Free delivery", "into ../..", None, None),
        ("`fee` should be 6", "new", None, Target()),
        ("`fee` should be 6", "new", "into", Target("into", "fees")),
    ],
)
def test_two_projects(text, choice, flag, target):
    assert find_target(IssueRequest(("Title", text), choice), {".": SHOP_CODE, "fees": FEES_CODE}, flag) == target


def test_without_python_there_is_nothing_to_ask():
    assert find_target(IssueRequest(("Fix `total`", "")), {}, None) == Target()
