"""Python's parser of regular expressions is private. If a release changes it, these fail."""

import re
from types import SimpleNamespace

import pytest

from forge.rules import regex_syntax
from forge.rules.regex_syntax import Branch, Character, Group, LookAround, Repeat, parse

A, B = (Character("literal", ((code, code),)) for code in (97, 98))
TREES = {
    "ab": (A, B),
    "[^a]": (Character("all but one", ((97, 97),), negated=True),),
    ".": (Character("dot", ((10, 10),), negated=True),),
    r"[a-c_\d]": (Character("class", ((97, 99), (95, 95)), (r"\d",)),),
    r"[^\D\s\S\w\W]": (Character("class", (), (r"\D", r"\s", r"\S", r"\w", r"\W"), negated=True),),
    "ab|ba|": (Branch(((A, B), (B, A), ())),),
    "(a)(?i-s:b)": (Group((A,)), Group((B,), re.IGNORECASE, re.DOTALL)),
    "a*b{2,5}?": (Repeat((A,), 0, None), Repeat((B,), 2, 5)),
    "(?>a)b++": (Group((A,), atomic=True), Group((Repeat((B,), 1, None),), atomic=True)),
    "(?=a)(?!b)": (LookAround((A,), ahead=True, positive=True), LookAround((B,), ahead=True, positive=False)),
    "(?<=a)": (LookAround((A,), ahead=False, positive=True),),
    r"^\A\b\B\Z$": ("start", "start", "other anchor", "other anchor", "end", "end"),
    r"(a)\1(?(1)b)": (Group((A,)), "back-reference", "back-reference"),
}


@pytest.mark.parametrize("pattern", TREES)
def test_each_construct_has_its_node(pattern):
    assert parse(pattern) == (TREES[pattern], re.UNICODE)


def test_a_character_matches_under_the_flags_of_its_pattern():
    (letter,), flags = parse("(?i)[a-c]")
    assert [bool(letter.compile(flags).fullmatch(each)) for each in "aBd"] == [True, True, False]
    assert not letter.compile(re.UNICODE).fullmatch("B")


def test_an_operator_of_a_later_python_is_not_passed_over(monkeypatch):
    later = SimpleNamespace(parse=lambda _: [(SimpleNamespace(name="FUZZY"), 1)])
    monkeypatch.setattr(regex_syntax, "_parser", later)
    with pytest.raises(NotImplementedError, match="FUZZY"):
        parse.__wrapped__("a~")
