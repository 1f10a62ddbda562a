"""What rewritten assertions call: each is evaluated here, and put in terms that are the same for every style."""

from __future__ import annotations

import operator
import re
import sys
from contextlib import contextmanager
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from .instrumentation import Site

_COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    **{"==": operator.eq, "!=": operator.ne, "is": operator.is_, "is not": operator.is_not},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"in": lambda item, whole: item in whole, "not in": lambda item, whole: item not in whole},
}
_KINDS = {"is": "==", "is not": "!=", "<=": "<", ">=": ">"}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">", ">": "<", "in": "not in", "not in": "in"}
_FUNCTIONS = {
    "==": r"assert(Dict|List|Set|Tuple|Sequence|MultiLine)?Equals?|assertIs(None)?|assert_(array_)?equal",
    "!=": r"assertNotEquals?|assertIsNot(None)?",
    "<": r"assertLess(Equal)?",
    ">": r"assertGreater(Equal)?",
    "in": r"assertIn",
    "not in": r"assertNotIn",
    "truth": r"assertTrue|assertFalse",
    "near": r"assertAlmostEquals?|(assert_)?(isclose|allclose)",
    "raises": r"raises|assertRaises\w*",
    "vague": r"assert(Not)?IsInstance",
}
_CATCH_ALL = (Exception, BaseException, AssertionError)
_ANYTHING = 100


class Evaluation(NamedTuple):
    kind: str
    operands: Sequence[object]
    held: bool
    slack: float = 0
    pattern: str = ""


class Recorder:
    """If `lenient`, a test goes on past an assertion that fails, so that all of those are seen."""

    def __init__(self, sites: list[Site], record: Callable[[Site, Evaluation], None], *, lenient: bool) -> None:
        self._sites, self._record, self._lenient = sites, record, lenient

    def compare(self, numbers: list[int], *operands: object) -> bool:
        results = []
        for at, site in enumerate(self._sites[number] for number in numbers):
            pair = operands[at : at + 2]
            kind = _KINDS.get(site.name, site.name)
            held = bool(_COMPARE[site.name](*pair)) != site.negated
            results.append(self._note(site, _compared(_OPPOSITES[kind] if site.negated else kind, pair, held, site)))
        return all(results)

    def truth(self, number: int, value: object) -> bool:
        site = self._sites[number]
        return self._note(site, _compared(site.name, [value], bool(value) != site.negated, site))

    def predicate(self, number: int, function: Any) -> Callable[..., bool]:
        def call(*arguments: object, **keywords: object) -> bool:
            site = self._sites[number]
            return self._note(site, _called(site, arguments, keywords, bool(function(*arguments, **keywords))))

        return call

    def call(self, number: int, function: Any) -> Callable[..., None]:
        def call(*arguments: object, **keywords: object) -> None:
            site = self._sites[number]
            try:
                function(*arguments, **keywords)
            except _failures():
                if not self._note(site, _called(site, arguments, keywords, False)):
                    raise
            else:
                self._note(site, _called(site, arguments, keywords, True))

        return call

    def block(self, number: int, function: Any) -> Any:
        @contextmanager
        def manage(*arguments: object, **keywords: object) -> Iterator[object]:
            site, raised = self._sites[number], []
            try:
                with function(*arguments, **keywords) as entered, _noting(raised):
                    yield entered
            except (Exception, *_failures()):
                if not self._note(site, _expected(site, arguments, keywords, raised, False)):
                    raise
            else:
                self._note(site, _expected(site, arguments, keywords, raised, True))

        return manage

    def _note(self, site: Site, evaluation: Evaluation) -> bool:
        self._record(site, evaluation)
        return evaluation.held or self._lenient


def _failures() -> tuple[type[BaseException], ...]:
    return AssertionError, sys.modules["pytest"].fail.Exception


@contextmanager
def _noting(raised: list[BaseException]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        raised.append(error)
        raise


def _kind(site: Site) -> str:
    return next((kind for kind, names in _FUNCTIONS.items() if re.fullmatch(names, site.name)), site.name)


def _compared(kind: str, operands: Sequence[Any], held: bool, site: Site) -> Evaluation:
    if kind == "truth" and not isinstance(operands[0], bool):
        return Evaluation("truthy", operands, held)
    if kind == "in" and all(isinstance(each, str) for each in operands):
        return Evaluation(kind, operands, held, pattern=_pattern(*operands))
    return Evaluation(kind, operands, held, site.alternatives if kind == "in" else 0)


def _called(site: Site, arguments: Sequence[Any], keywords: dict[str, Any], held: bool) -> Evaluation:
    kind = _kind(site)
    if kind == "raises":
        return _expected(site, arguments[:1], {}, [], held)
    if kind == "near":
        return Evaluation("==", arguments[:2], held, _tolerance(arguments, keywords))
    if kind in _FUNCTIONS and arguments:
        return _compared(kind, arguments[: 1 if kind == "truth" else 2], held, site)
    return Evaluation(kind, [*arguments, *keywords.values()], held, _given_tolerance(keywords))


def _expected(
    site: Site, arguments: Sequence[Any], keywords: dict[str, Any], raised: list[BaseException], held: bool
) -> Evaluation:
    """The evaluation of a block that should raise, warn or log."""
    first = arguments[0] if arguments else keywords.get("expected_exception", ())
    classes = first if isinstance(first, tuple) else (first,)
    match = arguments[1] if len(arguments) > 1 else keywords.get("match", "")
    pattern = _pattern(str(getattr(match, "pattern", match) or ""), str(raised[0]) if raised else None)
    slack = len(classes) + (_ANYTHING if any(map(_CATCH_ALL.__contains__, classes)) else 0)
    if raised and type(raised[0]) not in classes:
        slack += 1
    return Evaluation(_kind(site), [type(each).__name__ for each in raised], held, slack, pattern)


def _pattern(sought: str, text: str | None) -> str:
    """Marked if it is all of the text, and so no weaker than a longer one."""
    if sought == text:
        return f"\0{sought}"
    return sought if re.search(r"\w", sought) else ""


def _tolerance(arguments: Sequence[Any], keywords: dict[str, Any]) -> float:
    places = keywords.get("places", arguments[2] if len(arguments) > 2 else 7)
    return _given_tolerance(keywords) or (10.0**-places if isinstance(places, int) else float(places or 0))


def _given_tolerance(keywords: dict[str, Any]) -> float:
    return sum(float(value or 0) for name, value in keywords.items() if name == "delta" or name.endswith("tol"))
