"""pyright looks again at every file that an edit can give another error, and at no other."""

import pytest

from forge.gates.pyright import tool
from forge.gates.pyright.incremental import _read
from support.command import write
from support.gates import run_gate
from support.static import project

FEES = "def fee(total: int) -> int:\n    return total\n"
CART = 'from shop.fees import fee\n\ndue: int = fee(1)\nold: int = ""\n'


@pytest.mark.parametrize(
    ("text", "is_seen"),
    [
        ("def f(a) -> int:\n    b = a\n    return {}\n", False),
        ("class A:\n    def f(self) -> int:\n        return self.a + {}\n", False),
        ("def f(a):\n    return {}\n", True),
        ("def f(a={}) -> int:\n    return a\n", True),
        ("def f(a={}) -> int: return a\n", True),
        ("def f(a) -> int:\n    # type: {}\n    return a\n", True),
        ("def f() -> int:\n    return 1\nx = {}\n", True),
        ("def f() -> None:\n    global x\n    x = {}\n", True),
        ("async def f() -> int:\n    yield {}\n    return\n", True),
        ("def f() -> int:\n    import a.b\n    return {}\n", True),
        ("class A:\n    def f(self) -> None:\n        self.a = {}\n", True),
        ("class A:\n    def f(self) -> None:\n        for self.a in [{}]:\n            pass\n", True),
        ("class A:\n    def f(self) -> int:\n        {}\n", True),
        ("def f() -> int:\n    return {} +\n", True),
    ],
)
def test_what_of_a_module_others_can_see(text, is_seen):
    assert (_read(text.format(1))[0] != _read(text.format("''"))[0]) == is_seen


def test_an_edit_has_the_errors_of_a_whole_run(tmp_path, monkeypatch):
    asked, errors = [], tool.errors
    monkeypatch.setattr(tool, "errors", lambda *given: asked.extend(each.stem for each in given[3]) or errors(*given))

    def after(files):
        asked.clear()
        found = run_gate("pyright", write(tmp_path, files)).findings
        return sorted(asked), [(each.path.removeprefix("src/shop/"), each.line) for each in found]

    project(tmp_path, {"src/shop/fees.py": FEES, "src/shop/cart.py": CART, "tests/test_it.py": ""})
    every, old = ["__init__", "cart", "fees"], ("cart.py", 4)
    assert after({}) == (every, [old])
    assert after({"README.md": "A shop.", "tests/test_it.py": "import shop"}) == ([], [old])
    assert after({"src/shop/fees.py": FEES.replace("n total", 'n ""')}) == (["fees"], [old, ("fees.py", 2)])
    assert after({"src/shop/fees.py": FEES.replace("int", "str")}) == (every, [("cart.py", 3), ("cart.py", 3), old])
    assert after({"src/shop/fees.py": "from tests.test_it import fee\n"})[1] == [("cart.py", 1), old, ("fees.py", 1)]
    assert after({"tests/test_it.py": FEES})[1] == [old]
