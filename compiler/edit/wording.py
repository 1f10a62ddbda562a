"""Matching a request's words and values to the code. No model is needed for this."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from .request import choose, tidy
from .workspace import Workspace

_FILLER = frozenset(
    "a an the of to from for in on at by and or is it its be should please change set make update raise lower "  # noqa: SIM905
    "increase decrease reduce bump add new now instead percent per cent value with so that if then def return self".split()
)
_NUMBER = r"(?:[$€£] ?)?\d(?:[\d_]|,\d{3})*(?:\.\d+)?(?: ?(?:%|percent|per cent))?"
_VALUE = rf"""{_NUMBER}|"[^"]*"|'[^']*'"""
_FORMS = (
    rf"(?<![\w.])(?P<old>{_VALUE})(?: [a-z]+)? ?(?:to|->|→|with) ?(?P<new>{_VALUE})",
    rf"(?<![\w.])(?P<new>{_VALUE})(?: [a-z]+){{0,2}},? (?:instead of|rather than|not) (?P<old>{_VALUE})",
)


def words(text: str) -> set[str]:
    """Split at `_` and at capitals too, and cut to five letters, which does for stemming."""
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", text)
    return {word.lower().removesuffix("s")[:5] for word in found if word.lower() not in _FILLER}


def numbers(text: str) -> set[Decimal]:
    """The numbers in a request, in each form that code may hold them in."""
    return {form for match in re.finditer(_NUMBER, text) for form in _forms(match[0])}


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
    about: frozenset[str]

    @classmethod
    def read(cls, request: str) -> Self | None:
        request = tidy(request)
        match = next(filter(None, (re.search(form, request, re.IGNORECASE) for form in _FORMS)), None)
        if not match or (match["old"][0] in "'\"") != (match["new"][0] in "'\""):
            return None
        rest = request[: match.start()] + " " + request[match.end() :]
        if re.search(r"(?<![\w.])\d| and (?:also|add|make|remove|change)\b", rest):
            return None  # It asks for more than the one value.
        unit = "%" if re.search(r"%|cent", match["old"] + match["new"]) and match["old"][0] not in "'\"" else ""
        return cls(match["old"] + unit, match["new"] + unit, frozenset(words(rest)))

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


def pick(work: Workspace, change: ValueChange, spots: Sequence[Spot]) -> list[Spot]:
    """The spot that the request's words point to. A tie is a question, and so is a word that points elsewhere."""

    def score(spot: Spot) -> int:
        return (
            2 * len(change.about & (spot.near | spot.far))
            + len(change.about & spot.near)
            + bool(change.about & spot.around)
        )

    best = [spot for spot in spots if score(spot) == max(map(score, spots))]
    first = best[0]
    doubt = not change.about & (first.near | first.far) or bool(change.about & first.around - first.near - first.far)
    groups = [[spot] for spot in (spots[:20] if doubt else best[:20])]
    groups += [best] if len(best) > 1 and len({(spot.path, spot.owner) for spot in best}) == 1 else []
    choices = [group[0].shown if len(group) == 1 else f"all {len(group)} in {first.owner}" for group in groups]
    return groups[choose(work, f"Which {change.old.replace('%%', '%')} should change?", choices, always=doubt)]


def replaced(text: str, change: ValueChange, spots: Iterable[Spot]) -> str:
    for spot in sorted(spots, key=lambda spot: -spot.start):
        text = text[: spot.start] + str(change.replacing(text[spot.start : spot.end])) + text[spot.end :]
    return text


def literals(node: ast.AST, near: frozenset[str] = frozenset()) -> Iterator[tuple[ast.Constant, frozenset[str]]]:
    """Each literal with the words that say what it is for."""
    if isinstance(node, ast.Constant):
        yield node, near
    for child, labels in _labelled(node):
        yield from literals(child, near.union(*(words(ast.unparse(label)) for label in labels if label)))


def _labelled(node: ast.AST) -> list[tuple[ast.AST, Sequence[ast.AST | None]]]:
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Dict(keys, values):
            return [(value, [key]) for key, value in zip(keys, values, strict=True)]
        case ast.If(test, body, _) | ast.IfExp(test, body, _):
            guarded = body if isinstance(body, list) else [body]
            return [(child, [test] if child is test or child in guarded else []) for child in children]
        case ast.match_case(pattern):
            return [(child, [pattern]) for child in children]
        case ast.arguments():
            return _defaults(node)
        case ast.keyword(name, value):
            return [(value, [ast.Name(name or "")])]
        case ast.Tuple(items) | ast.Call(args=items):
            return [(child, [each for each in items if isinstance(each, ast.Constant)]) for child in children]
    targets = getattr(node, "targets", [getattr(node, "target", None)])
    return [(child, targets) for child in children]


def _defaults(node: ast.arguments) -> list[tuple[ast.AST, Sequence[ast.AST | None]]]:
    named = [*node.posonlyargs, *node.args][::-1]
    pairs = [*zip(node.defaults[::-1], named, strict=False), *zip(node.kw_defaults, node.kwonlyargs, strict=True)]
    return [(default, [ast.Name(parameter.arg), ast.Name("default")]) for default, parameter in pairs if default]
