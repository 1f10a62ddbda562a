"""The model of Python source."""

import ast
import warnings

import pytest

from forge.sandbox.guest import source
from forge.sandbox.guest.source import Source

TEXT = """\
class Shop:
    if True:
        @app.route("/é")  # a route
        @staticmethod
        async def fee(a, /, b=1, *rest, c, d="# é" + name):
            def inner(): ...
"""


def test_definitions_have_dotted_names_and_lines_that_start_at_the_first_decorator():
    file = Source("shop.py", TEXT)
    lines = [(name, source.line_range(node)) for name, node in file.definitions]
    assert lines == [("Shop", range(1, 7)), ("Shop.fee", range(3, 7)), ("Shop.fee.inner", range(6, 7))]
    fee = dict(file.definitions)["Shop.fee"]
    assert file.lines_of(fee).split("\n") == TEXT.split("\n")[2:6]
    assert source.decorator_names(fee) == ["route", "staticmethod"]
    assert file.comments == {3: "# a route"}


def test_defaults_go_with_their_parameters():
    signature = dict(Source("", TEXT).definitions)["Shop.fee"].args
    assert [each.arg for each in source.positional(signature)] == ["a", "b"]
    defaults = {each.arg: ast.unparse(value) for each, value in source.defaults(signature).items()}
    assert defaults == {"b": "1", "d": "'# é' + name"}


def test_offsets_count_characters_and_not_bytes():
    file = Source("", TEXT)
    name = next(node for node in file.nodes if getattr(node, "id", "") == "name")
    start, end = file.span(name)
    assert (TEXT[start:end], file.find(file.tree.body[0], "name")) == ("name", start)
    assert file.position(start) == (5, TEXT.split("\n")[4].index("name"))


@pytest.mark.parametrize(
    ("text", "last", "base"), [("a.b.c", "c", "c"), ("a.b(1)(2)", "b", "b"), ("a.B[int]", "", "B"), ("1", "", "")]
)
def test_the_last_name_of_an_expression(text, last, base):
    node = source.parse_expression(text)
    assert (source.last_name(node), source.base_name(node)) == (last, base)


@pytest.mark.parametrize("text", ["x = 1", "f(", "\0", "(" * 500 + ")" * 500])
def test_what_is_no_expression_gives_none(text):
    assert source.try_expression(text) is None


def test_a_projects_warnings_are_not_forges():
    with warnings.catch_warnings(action="error"):
        assert source.parse(r"'\d'").body[0].value.value == r"\d"


@pytest.mark.parametrize(("path", "package"), [("shop/fees.py", "shop"), ("shop/fees/__init__.py", "shop.fees")])
def test_a_module_and_its_package(path, package):
    assert (source.module_name(path), source.package_of("shop.fees", path)) == ("shop.fees", package)
