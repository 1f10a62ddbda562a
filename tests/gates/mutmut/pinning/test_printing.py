"""From examples to a file in the project's style, with no sandbox."""

import ast
from pathlib import Path

import pytest

from forge.gates.mutmut.guest.pinning.records import EQUAL, NEAR, Check, Example
from forge.gates.mutmut.pinning.printing import print_file
from forge.gates.mutmut.pinning.style import list_paths, read_style
from forge.project.discovery import discover
from forge.project.guest import records
from support.mutation import project

CODE = """\
class Cart:
    def add(self, price):
        if price >= 100:
            raise ValueError("too dear")
        return price / 3
"""
SETUP = ['cart = _["shop.cart:Cart"]()']
RETURNS = Example("", "Cart.add", {"price": "1"}, SETUP, "cart.add(1)", "", [Check("result", NEAR, "0.3")], [3, 5], [])
RAISES = RETURNS._replace(
    call="cart.add(*(100,), **{})", error="ValueError", checks=[Check("str(error)", EQUAL, "'too dear'")], lines=[3, 4]
)


def write(root: Path, tests: dict[str, str], *, code="shop/cart.py", runner="pytest", place=0) -> tuple[str, bytes]:
    files = {code: CODE, code.replace("cart", "__init__"): "", **{path: text.encode() for path, text in tests.items()}}
    found = discover(project(root / "project", files), root / "snapshot")
    collected = [records.Test(f"{path}::{name}", path) for path, text in tests.items() for name in names_in(text)]
    style = read_style(found, code, collected, [], runner)
    path, examples = list_paths(found, code, style)[place], [each._replace(path=code) for each in (RETURNS, RAISES)]
    printed = print_file(found, path, "shop.cart", examples, style, {})
    assert set(printed.tests) <= set(names_in(printed.content.decode())) and len(printed.tests) == 2
    return path, printed.content


def names_in(text: str) -> list[str]:
    body = ast.parse(text.removeprefix("\ufeff")).body
    methods = [f"{node.name}::{each.name}" for node in body if isinstance(node, ast.ClassDef) for each in node.body]
    return [*(node.name for node in body if isinstance(node, ast.FunctionDef)), *methods]


def test_pytest_functions_are_named_after_their_branch(tmp_path):
    path, content = write(tmp_path, {"tests/test_shop.py": "def test_shop() -> None:\n    assert 1\n"})
    assert path == "tests/test_cart_pinned.py"
    assert content.decode().startswith('"""Characterization tests: they pin what `shop.cart` does now')
    assert content.decode().endswith(
        """
import pytest

from shop.cart import Cart


def test_cart_add_raises_value_error_when_price_at_least_100() -> None:
    cart = Cart()
    with pytest.raises(ValueError) as caught:
        cart.add(100)
    assert str(caught.value) == "too dear"


def test_cart_add_otherwise() -> None:
    cart = Cart()
    assert cart.add(1) == pytest.approx(0.3)
"""
    )


def test_a_unittest_project_keeps_its_names_quotes_tabs_and_line_ends(tmp_path):
    old = "import unittest\nfrom shop import cart\nclass ShopTests(unittest.TestCase):\n\tdef test_a(self): 'a'\n"
    path, content = write(tmp_path, {"test/shop_test.py": old.replace("\n", "\r\n")}, runner="unittest")
    assert path == "test/cart_pinned_test.py"
    assert content.count(b"\n") == content.count(b"\r\n")
    assert b"import unittest\r\n\r\nfrom shop import cart\r\n" in content
    assert b"class PinnedCartTests(unittest.TestCase):\r\n\tdef test_" in content
    assert b"\t\tthe_cart = cart.Cart()\r\n\t\tself.assertAlmostEqual(the_cart.add(1), 0.3)" in content
    assert b"self.assertEqual(str(caught.exception), 'too dear')" in content


@pytest.mark.parametrize(
    ("file", "head", "code", "expected"),
    [
        ("tests/test_a.py", "import shop.cart", "shop/cart.py", "shop.cart.Cart()"),
        ("tests/test_a.py", "import shop.cart as c", "shop/cart.py", "c.Cart()"),
        ("tests/test_a.py", "from shop.cart import x", "src/shop/cart.py", "from shop.cart import Cart"),
        ("shop/tests/test_a.py", "from ..cart import x", "shop/cart.py", "from ..cart import Cart"),
    ],
)
def test_imports_are_spelt_as_the_tests_spell_them(tmp_path, file, head, code, expected):
    assert expected in write(tmp_path, {file: f"{head}\ndef test_a(): ...\n"}, code=code)[1].decode()


def test_django_gets_its_own_base_class_beside_the_apps_tests(tmp_path):
    old = "from django.test import TestCase\nclass ShopTest(TestCase):\n    def test_a(self): ...\n"
    path, content = write(tmp_path, {"shop/tests.py": old}, runner="django")
    assert path == "shop/test_cart_pinned.py"
    assert b"from django.test import TestCase" in content and b"class PinnedCartTest(TestCase):" in content


@pytest.mark.parametrize(("runner", "expected"), [("pytest", b"\ndef test_"), ("unittest", b"(unittest.TestCase)")])
def test_a_project_with_no_tests_gets_them_for_its_runner(tmp_path, runner, expected):
    path, content = write(tmp_path, {}, runner=runner)
    assert path == "tests/test_cart_pinned.py" and expected in content


def test_a_file_that_exists_keeps_every_line_and_every_name(tmp_path):
    lines = ["\ufeffimport  os", "Cart = 'mine'  # é", "def test_cart_add_otherwise( ): ...", "if __name__ == 'm': os"]
    path, content = write(tmp_path, {"tests/test_a.py": "\r\n".join(lines)}, place=-1)
    now = content.decode().split("\r\n")
    assert path == "tests/test_a.py"
    assert [line for line in now if line in lines] == lines and now[-2] == lines[-1]
    assert "    cart = shop.cart.Cart()" in now
    assert "def test_cart_add_with_price_1():" in now
