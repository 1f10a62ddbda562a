"""The inputs that a request speaks of: its bounds, and the choices and flags that it names.

This only ever refuses a change or raises a question. What is to change comes from the code, a model or the user.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from ....sandbox.guest.source import names_in, parse_expression
from ...bound_words import BEFORE, comparison_between
from ...stages.request.matching import NUMBER, numbers
from ...words import words
from .infer_rules import conjunction

_NEGATION = r"\b(?:non|not|no|without|except|excluding|but|other than)[- ](?:(?:for|a|an|the) )*['\"`]?$"
_LIMITING = r"for|during|on|when|unless|except|only"
_GENERAL = words(
    "all any every each anyone anything everyone everything those one other both that which who they there are was "
    "has have goes cost pay get give weigh input call case number amount result total order item parcel customer user"
)
"""Words that stand for any input, or that only lead to what is said of it."""
_SIGNS = {"negative": "<", "positive": ">"}


@dataclass(frozen=True)
class Mentions:
    conditions: tuple[str, ...]
    """Python conditions on the parameters. The request speaks of the inputs that meet them all."""
    unplaced: tuple[str, ...]
    """Bounds that fit nothing which the code or the new rules compare."""
    loose: tuple[str, ...]
    """Numbers that set no bound, such as a new price."""

    @property
    def where(self) -> str:
        return conjunction([parse_expression(each) for each in self.conditions])


@dataclass(frozen=True)
class _Bound:
    subject: str
    operator: str
    value: Decimal

    def __str__(self) -> str:
        return f"{self.subject} {self.operator} {self.value.normalize():f}"


class Vocabulary:
    """What some code tests of its parameters. The code that comes first counts most."""

    def __init__(self, name: str, parameters: Collection[str], code: Iterable[ast.AST]) -> None:
        self._name, self._parameters = name, parameters
        self._compared: list[tuple[str, object]] = []
        self._flags: dict[str, None] = {}
        for node in (node for each in code for node in ast.walk(each)):
            self._compared += [(ast.unparse(one), value) for one, value in _pairs(node) if self._is_input(one)]
            self._flags |= dict.fromkeys(each for each in _flags(node) if each in parameters)

    def _is_input(self, node: ast.expr) -> bool:
        return bool(names := names_in(node) - {"len", "sum", "abs", "max", "min"}) and names <= {*self._parameters}

    def mentions(self, request: str) -> Mentions:
        bounds: dict[str, list[_Bound]] = defaultdict(list)
        unplaced, loose = [], []
        for match in re.finditer(rf"(?<![\w.]){NUMBER}", request):
            operator = self._operator(request, match)
            if operator and (bound := self._bound(request, match, operator)):
                bounds[bound.subject].append(bound)
            else:
                (unplaced if operator != "==" else loose).append(match[0])
        for bound in self._signs(request):
            bounds[bound.subject].append(bound)
        conditions = [*map(_ranges, bounds.values()), *self._choices(request), *self._named_flags(request)]
        return Mentions(tuple(conditions), tuple(unplaced), tuple(loose))

    def _operator(self, request: str, match: re.Match[str]) -> str:
        before, after = request[: match.start()].lower(), request[match.end() :].lower()
        worded = ">=" if after.startswith("+") else comparison_between(before, after)
        return worded or self._end_of_span(request, match) or "=="

    def _end_of_span(self, request: str, match: re.Match[str]) -> str:
        """`from 5 to 9` is a span only if both numbers are bounds. Otherwise it is a change of value."""
        for span in re.finditer(rf"(?i)(?=(?<![\w.,])({NUMBER})(?: [a-z]+)? ?(to|and|-) ?({NUMBER}))", request):
            is_span = span[2].lower() != "and" or request[: span.start()].lower().endswith("between ")
            if (
                is_span
                and match.start() in (span.start(1), span.start(3))
                and all(map(self._subjects, span.group(1, 3)))
            ):
                return ">=" if match.start() == span.start(1) else "<="
        return ""

    def _subjects(self, written: str) -> list[tuple[str, Decimal]]:
        """What is compared with the number, in any of its forms, such as cents. The number itself comes first."""
        forms = numbers(written)
        found = [(one, Decimal(str(value))) for one, value in self._compared if type(value) in (int, float)]
        return sorted((each for each in found if each[1] in forms), key=lambda each: each[1] != min(forms))

    def _bound(self, request: str, match: re.Match[str], operator: str) -> _Bound | None:
        beside = words(" ".join([*request[: match.start()].split()[-1:], *request[match.end() :].split()[:1]]))
        compared = self._subjects(match[0])
        named = [each for each in compared if words(each[0]) & beside]
        by_unit = [(name, min(numbers(match[0]))) for name in self._parameters if words(name) & beside]
        found = named if operator == "==" else named or compared or by_unit
        return _Bound(found[0][0], operator, found[0][1]) if found else None

    def _signs(self, request: str) -> Iterator[_Bound]:
        subjects = [one for one, _ in self._subjects("0")]
        named = [one for one in subjects if words(one) & words(request)] or subjects
        for word, operator in _SIGNS.items():
            if named and _polarity(request, word) is True:
                yield _Bound(named[0], operator, Decimal(0))

    def _choices(self, request: str) -> Iterator[str]:
        named: dict[tuple[str, bool], dict[str, None]] = defaultdict(dict)
        for subject, value in self._compared:
            if isinstance(value, str) and (polarity := self._names(request, value)) is not None:
                named[subject, polarity][value] = None
        for (subject, polarity), values in named.items():
            yield f"{subject} {'in' if polarity else 'not in'} {[*values]!r}"

    def _named_flags(self, request: str) -> Iterator[str]:
        for flag in self._flags:
            if (polarity := self._names(request, flag.removeprefix("has_"))) is not None:
                yield flag if polarity else f"not {flag}"

    def _names(self, request: str, name: str) -> bool | None:
        """Whether the request names it as it is or denies it. A word of the function's own name tells nothing."""
        return None if words(name) <= words(self._name) else _polarity(request, name)


def unknown_limit(request: str, known: str) -> str:
    """A word that seems to limit the request, as in `seniors above 2000` or `on Sundays`, and is not in `known`."""
    bound = "|".join(form for _, form in BEFORE)
    forms = (rf"\b(?:{_LIMITING}) (?:(?:an?|the|non|not)[- ])*([a-z]+)", rf"\b([a-z]+) (?:{bound}) ?{NUMBER}")
    found = (match[1] for form in forms for match in re.finditer(form, request, re.IGNORECASE))
    bounding = re.findall(rf"(?:{bound})(?= ?{NUMBER})", request, re.IGNORECASE)
    plain = words(known) | _GENERAL | words(" ".join([*bounding, _LIMITING, *_SIGNS, "between no not"]))
    return next((word for word in found if words(word) - plain), "")


def _polarity(request: str, name: str) -> bool | None:
    if not words(name) <= words(request):
        return None
    places = (match.start() for match in re.finditer(r"\w+", request) if words(match[0]) & words(name))
    denied = {bool(re.search(_NEGATION, request[:at].lower())) for at in places}
    return None if len(denied) > 1 and len(words(name)) == 1 else not any(denied)


def _ranges(bounds: Sequence[_Bound]) -> str:
    """A lower bound and then a higher upper one make a range. Other bounds on one subject are alternatives."""
    ranges: list[list[_Bound]] = []
    for bound in bounds:
        if ranges and len(ranges[-1]) == 1 and _closes(ranges[-1][0], bound):
            ranges[-1].append(bound)
        else:
            ranges.append([bound])
    return " or ".join(" and ".join(map(str, each)) for each in ranges)


def _closes(one: _Bound, other: _Bound) -> bool:
    low, high = sorted((one, other), key=lambda bound: bound.value)
    return low.value < high.value and low.operator[0] == ">" and high.operator[0] == "<"


def _pairs(node: ast.AST) -> Iterator[tuple[ast.expr, object]]:
    """Each expression with a constant that it is compared with, matched against or looked up among."""
    return ((one, value) for one, other in _sides(node) for value in _constants(other))


def _sides(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Compare(left, _, rest):
            return [pair for one, other in pairwise([left, *rest]) for pair in ((one, other), (other, one))]
        case ast.Match(subject, cases):
            patterns = (part for case in cases for part in ast.walk(case.pattern))
            return [(subject, each.value) for each in patterns if isinstance(each, ast.MatchValue)]
        case ast.Subscript(ast.Dict() as table, key) | ast.Call(ast.Attribute(ast.Dict() as table, "get"), [key, *_]):
            return [(key, table)]
    return []


def _constants(node: ast.expr | None) -> list[object]:
    match node:
        case ast.Constant(value):
            return [value]
        case ast.Call(ast.Name("Decimal"), [ast.Constant(value)]) if re.fullmatch(r"\d+\.?\d*", str(value)):
            return [float(str(value))]
        case ast.Tuple(items) | ast.List(items) | ast.Set(items) | ast.Dict(items):
            return [value for item in items for value in _constants(item)]
    return []


def _flags(node: ast.AST) -> list[str]:
    match node:
        case ast.arg(name, ast.Name("bool")) | ast.If(ast.Name(name)) | ast.IfExp(ast.Name(name)):
            return [name]
    return []
