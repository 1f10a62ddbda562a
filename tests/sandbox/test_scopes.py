import ast
import symtable

import pytest

from forge.sandbox.guest.scopes import ScopeTable
from forge.sandbox.guest.source import argument_keys, imported_from, receivers

PROGRAMS = [
    "def f(x):\n    def g():\n        return x\n",
    "def f(x):\n    def g():\n        global x\n        return x\n",
    "def f(x):\n    def g():\n        global x\n        def h():\n            return x\n",
    "def f(x):\n    def g():\n        nonlocal x\n        x = 1\n        return x\n",
    "class C:\n    x = 1\n    def m(self):\n        return x\n",
    "class C:\n    x = 1\n    def m(self, y=x): ...\n",
    "class C:\n    x = 1\n    def m(self, x: x): ...\n",
    "def f():\n    @x\n    def g(x): ...\n",
    "def f():\n    try: ...\n    except E as x: ...\n    return x\n",
    "def f(y):\n    match y:\n        case {**x}: ...\n    return x\n",
    "def f():\n    import x.y\n    return x\n",
    "def f():\n    [(x := y) for y in ()]\n    return x\n",
    "def f():\n    lambda: (x := 1)\n    return x\n",
    "def f():\n    (x for x in ())\n    return x\n",
    "def f():\n    return (0 for x in x)\n",
]


def python_home(table, around=()):
    """The name of the scope in which Python's compiler finds the outermost read of `x`."""
    if "x" in table.get_identifiers() and (symbol := table.lookup("x")).is_referenced():
        binders = [each for each in (*around, table) if "x" in each.get_identifiers() and each.lookup("x").is_local()]
        return "top" if symbol.is_global() else binders[-1].get_name()
    return next(filter(None, (python_home(each, (*around, table)) for each in table.get_children())), None)


@pytest.mark.parametrize("code", PROGRAMS)
def test_a_name_is_found_where_python_finds_it(code):
    table = ScopeTable()
    nodes = list(table.add(ast.parse(code)))
    read = [each for each in nodes if isinstance(each, ast.Name) and (each.id, type(each.ctx)) == ("x", ast.Load)][-1]
    home = table.scope_at[read].home("x").node
    assert getattr(home, "name", "top") == python_home(symtable.symtable(code, "", "exec"))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("m(1, 2, 3)", ["a", "b", "rest"]),
        ("m(1, c=2, a=3)", ["a", "c", "more"]),
        ("m(*some, 1, c=2)", ["a b rest", "a b rest", "c"]),
        ("m(**some)", ["b c more"]),
    ],
)
def test_an_argument_goes_to_each_parameter_that_may_get_it(call, expected):
    signature = ast.parse("def m(self, a, /, b, *rest, c, **more): ...").body[0].args
    keys = argument_keys(ast.parse(call, mode="eval").body).values()
    assert [" ".join(each.arg for each in receivers(signature, key, is_bound=True)) for key in keys] == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [("a.b", "a.b"), (".", "shop.fees"), (".a", "shop.fees.a"), ("..a", "shop.a"), ("...a", "...a")],
)
def test_a_relative_import_starts_from_its_package(written, expected):
    assert imported_from(ast.parse(f"from {written} import x").body[0], "shop.fees") == expected
