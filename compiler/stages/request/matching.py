"""Matching a request's words and values to the code. No model is needed for this."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from ....sandbox.guest.source import defaults
from ...words import words
from ...workspace import Workspace
from .parse import choose, tidy

NUMBER = r"(?:[$€£] ?)?\d(?:[\d_]|,\d{3})*(?:\.\d+)?(?: ?(?:%|percent|per cent))?"
_VALUE = rf"""{NUMBER}|"[^"]*"|'[^']*'"""
_FORMS = (
    rf"(?<![\w.])(?P<old>{_VALUE})(?: [a-z]+)? ?(?:to|->|→|with) ?(?P<new>{_VALUE})",
    rf"(?<![\w.])(?P<new>{_VALUE})(?: [a-z]+){{0,2}},? (?:instead of|rather than|not) (?P<old>{_VALUE})",
)


def numbers(text: str) -> set[Decimal]:
    """The numbers in a request, in each form that code may hold them in."""
    return {form for match in re.finditer(NUMBER, text) for form in _forms(match[0])}


def _forms(written: str) -> list[Decimal]:
    number = Decimal(re.sub(r"[^\d.]", "", written))
    if re.search(r"%|cent", written):
        return [number, number / 100, 100 - number, 1 - number / 100, 100 + number, 1 + number / 100]
    return [number, number * 100]


@dataclass(frozen=True)
class ValueChange:
    """A request such as "change the beta discount from 20% to 30%"."""

    old: str
    new: str
    rest: str
    """The request without the two values."""

    @property
    def about(self) -> frozenset[str]:
        return frozenset(words(self.rest))

    @property
    def others(self) -> list[str]:
        """The other numbers. They may say where the value applies, or ask for more."""
        return re.findall(rf"(?<![\w.]){NUMBER}", self.rest)

    @classmethod
    def read(cls, request: str) -> Self | None:
        """Of a request that holds no other number."""
        return next((each for each in cls.readings(request) if not each.others), None)

    @classmethod
    def readings(cls, request: str) -> Iterator[Self]:
        request = tidy(request)
        for match in (match for form in _FORMS for match in re.finditer(form, request, re.IGNORECASE)):
            rest, is_text = f"{request[: match.start()]}…{request[match.end() :]}", match["old"][0] in "'\""
            if is_text == (match["new"][0] in "'\"") and not re.search(r" and (?:also|add|make|remove|change)\b", rest):
                unit = "%" if re.search(r"%|cent", match["old"] + match["new"]) and not is_text else ""
                old, new = (match[each].removesuffix(unit) + unit for each in ("old", "new"))
                yield cls(old, new, rest)

    def replacing(self, literal: str) -> str | None:
        """What a literal becomes, if it is the old value in some form. Its style is kept."""
        if self.old[0] in "'\"":
            is_it = literal[0] in "'\"" and literal[1:-1] == self.old[1:-1]
            return (
                repr(self.new[1:-1]).replace("'", literal[0])
                if is_it and not set("'\"") & set(self.new[1:-1])
                else None
            )
        if not (match := re.fullmatch(r"""(['"]?)(\d[\d_]*\.?\d*|\.\d+)\1""", literal)):
            return None
        value = Decimal(match[2].replace("_", ""))
        pairs = (new for old, new in zip(_forms(self.old), _forms(self.new), strict=True) if old == value)
        return next((match[1] + _like(new, match[2]) + match[1] for new in pairs), None)


def _like(number: Decimal, old: str) -> str:
    places = max(len(old.partition(".")[2]), -int(number.normalize().as_tuple().exponent), int("." in old))
    return f"{number:,.{places}f}".replace(",", "_" if "_" in old else "")


@dataclass(frozen=True)
class Spot:
    """A literal that holds the old value."""

    path: str
    owner: str
    start: int
    end: int
    shown: str
    near: set[str]
    """The words of its key, its condition or its own statement."""
    far: set[str]
    """Those of the name that it stands under."""
    around: set[str]
    """The one-word strings under that name, such as the keys of a table."""

    def score(self, about: frozenset[str]) -> int:
        return 2 * len(about & (self.near | self.far)) + len(about & self.near)

    def is_doubtful(self, about: frozenset[str]) -> bool:
        return not self.score(about) or bool(about & self.around - self.near - self.far)


def pick(work: Workspace, change: ValueChange, spots: Sequence[Spot]) -> list[Spot]:
    """The spot that the request's words point to. A tie is a question, and so is a word that points elsewhere."""
    top = max(spot.score(change.about) for spot in spots)
    best = [spot for spot in spots if spot.score(change.about) == top]
    doubt = best[0].is_doubtful(change.about)
    groups = {spot.shown: [spot] for spot in (spots if doubt else best)[:20]}
    if len(best) > 1 and len({(spot.path, spot.owner) for spot in best}) == 1:
        groups[f"all {len(best)} in {best[0].owner}"] = best
    return list(groups.values())[choose(work, f"Which {change.old} should change?", list(groups), always=doubt)]


def replaced(text: str, change: ValueChange, spots: Iterable[Spot]) -> str:
    for spot in sorted(spots, key=lambda spot: -spot.start):
        text = text[: spot.start] + str(change.replacing(text[spot.start : spot.end])) + text[spot.end :]
    return text


def literals(node: ast.AST, near: frozenset[str] = frozenset()) -> Iterator[tuple[ast.Constant, frozenset[str]]]:
    """Each literal with the words that say what it is for."""
    if isinstance(node, ast.Constant):
        yield node, near
    for child in ast.iter_child_nodes(node):
        yield from literals(child, near.union(*(words(ast.unparse(label)) for label in _labels(node, child) if label)))


def _default_labels(signature: ast.arguments, child: ast.AST) -> list[ast.AST]:
    names = [parameter.arg for parameter, default in defaults(signature).items() if default is child]
    return [ast.Name(names[0]), ast.Name("default")] if names else []


def _labels(parent: ast.AST, child: ast.AST) -> Sequence[ast.AST | None]:
    match parent:
        case ast.Dict(keys, values):
            return [key for key, value in zip(keys, values, strict=True) if value is child]
        case ast.If(test, _, orelse) | ast.IfExp(test, _, orelse):
            return [] if child in _listed(orelse) else [test]
        case ast.arguments():
            return _default_labels(parent, child)
        case ast.keyword(str(name)):
            return [ast.Name(name)]
        case ast.Tuple(items) | ast.Call(args=items):
            return _constants(items)
    return [*getattr(parent, "targets", ()), getattr(parent, "target", None), getattr(parent, "pattern", None)]


def _listed(branch: object) -> list[object]:
    return branch if isinstance(branch, list) else [branch]


def _constants(items: Sequence[ast.expr]) -> list[ast.expr]:
    return [each for each in items if isinstance(each, ast.Constant)]
