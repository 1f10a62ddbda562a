"""Numbers in prose, and arithmetic on fractions made exact."""

import ast
import math
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge.compiler.interview.quantities import quantities
from forge.compiler.interview.small_model.exact import exact, is_fractional


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("not less than 30,000 and no more than twenty-five", [">=30000", "<=25"]),
        ("from the fifth login on", [">=5"]),
        ("ages 5 through 17, or 65 and over", [">=5", "<=17", ">=65"]),
        ("between 3 and 15 characters", [">=3", "<=15"]),
        ("100 minus 5, or 2-7", ["100", "5", ">=2", "<=7"]),
        ("below -5 or under minus 10", ["<-5", "<-10"]),
        ("zero or negative", ["0", "<=0"]),
        ("over $2.50, under 2k", [">5/2", "<2000"]),
        ("'P1' for JIRA-123, as in ISO 8601", []),
    ],
)
def test_each_number_is_found_with_its_bound(sentence, expected):
    assert [f"{each.operator}{each.value}" for each in quantities(sentence)] == expected


WORDS = "5 -2 1.5 1,000 1_ \u0663 . , - % $ k one hundred and to over or more 9e9"


@given(st.lists(st.sampled_from(WORDS.split())))
def test_any_words_can_be_read(words):
    for text in (" ".join(words), "".join(words)):
        assert all(each.value in each.forms for each in quantities(text))


def expression(random, depth):
    if not depth:
        return random.choice(["a", "b", "3", "0.07", "1.5", "0.125"])
    one, other = expression(random, depth - 1), expression(random, depth - 1)
    forms = ["({} + {})", "({} - {})", "({} * {})", "max({}, {})", "({} / 4 + {})", "({} if a * 0.1 < b else {})"]
    return random.choice(forms).format(one, other)


class AsFractions(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.parse(f"Fraction('{node.value}')", mode="eval").body


@pytest.mark.parametrize(("form", "rounding"), [("int({} // 1)", math.floor), ("-int(-{} // 1)", math.ceil)])
def test_rounded_fractions_become_the_same_number_without_floats(form, rounding):
    random = Random(0)
    for _ in range(300):
        text = expression(random, random.randrange(1, 4))
        whole = exact(ast.parse(form.format(text), mode="eval").body)
        inputs = {"a": Fraction(random.randrange(-50, 10**18)), "b": Fraction(random.randrange(-50, 500))}
        wanted = rounding(eval(ast.unparse(AsFractions().visit(ast.parse(text))), {"Fraction": Fraction, **inputs}))
        assert not is_fractional(whole), text
        assert eval(ast.unparse(whole), {name: int(value) for name, value in inputs.items()}) == wanted, text
