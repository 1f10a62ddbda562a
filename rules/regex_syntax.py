"""A regular expression as a tree, read by Python's own parser.

Python has no public interface to that parser. This is the only module that knows the private one.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from typing import Any, Literal

_parser: Any = import_module("re._parser")
_compiler: Any = import_module("re._compiler")
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "SPACE": r"\s", "NOT_SPACE": r"\S", "WORD": r"\w", "NOT_WORD": r"\W"}
_ANCHORS = {"AT_BEGINNING": "start", "AT_BEGINNING_STRING": "start", "AT_END": "end", "AT_END_STRING": "end"}


@dataclass(frozen=True)
class Character:
    """One character that is in the ranges or the categories, or with `negated` in none of them."""

    form: Literal["literal", "all but one", "dot", "class"]
    ranges: tuple[tuple[int, int], ...]
    categories: tuple[str, ...] = ()
    negated: bool = False
    item: Any = field(default=None, compare=False, repr=False)

    def compile(self, flags: int) -> re.Pattern[str]:
        return _compiler.compile(_parser.SubPattern(_parser.State(), [self.item]), flags)


@dataclass(frozen=True)
class Group:
    body: "Nodes"
    flags_on: int = 0
    flags_off: int = 0
    atomic: bool = False


@dataclass(frozen=True)
class Branch:
    options: "tuple[Nodes, ...]"


@dataclass(frozen=True)
class Repeat:
    body: "Nodes"
    least: int
    most: int | None


@dataclass(frozen=True)
class LookAround:
    body: "Nodes"
    ahead: bool
    positive: bool


Node = Character | Group | Branch | Repeat | LookAround | str
"""A node with no parts is "start", "end", "other anchor" or "back-reference"."""
Nodes = tuple[Node, ...]


@lru_cache(maxsize=256)
def parse(pattern: str) -> tuple[Nodes, int]:
    """The tree, and the flags of the whole pattern. Raises `re.error`."""
    tree = _parser.parse(pattern)
    return _nodes(tree), tree.state.flags


def _nodes(items: Any) -> Nodes:
    return tuple(_compound(item[0].name, item[1]) or _leaf(item) for item in items)


def _compound(operator: str, argument: Any) -> Node | None:
    match operator, argument:
        case "SUBPATTERN", (_, flags_on, flags_off, body):
            return Group(_nodes(body), flags_on, flags_off)
        case "ATOMIC_GROUP", body:
            return Group(_nodes(body), atomic=True)
        case "POSSESSIVE_REPEAT", _:
            return Group(_nodes([(_parser.MAX_REPEAT, argument)]), atomic=True)
        case "MAX_REPEAT" | "MIN_REPEAT", (least, most, body):
            return Repeat(_nodes(body), least, None if most == _parser.MAXREPEAT else most)
        case "BRANCH", (_, options):
            return Branch(tuple(map(_nodes, options)))
        case "ASSERT" | "ASSERT_NOT", (direction, body):
            return LookAround(_nodes(body), ahead=direction > 0, positive=operator == "ASSERT")
    return None


def _leaf(item: Any) -> Node:
    match item[0].name, item[1]:
        case "LITERAL", code:
            return Character("literal", ((code, code),), item=item)
        case "NOT_LITERAL", code:
            return Character("all but one", ((code, code),), negated=True, item=item)
        case "ANY", _:
            return Character("dot", ((ord("\n"), ord("\n")),), negated=True, item=item)
        case "IN", members:
            return _character_class([(kind.name, value) for kind, value in members], item)
        case "AT" | "FAILURE", where:
            return _ANCHORS.get(str(where), "other anchor")
        case "GROUPREF" | "GROUPREF_EXISTS", _:
            return "back-reference"
    raise NotImplementedError(f"this Python's `re` has an operator that Forge does not know: {item!r}")


def _character_class(members: list[tuple[str, Any]], item: Any) -> Character:
    ranges = (each if kind == "RANGE" else (each, each) for kind, each in members if kind not in ("CATEGORY", "NEGATE"))
    categories = (_CATEGORIES[each.name.removeprefix("CATEGORY_")] for kind, each in members if kind == "CATEGORY")
    return Character("class", tuple(ranges), tuple(categories), members[0][0] == "NEGATE", item)
