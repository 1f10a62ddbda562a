"""The code that a request for a change of behaviour is about."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....core.errors import UsageError
from ....project.index.lookup import candidates, matches
from ....project.index.names import File, Symbol
from ....project.outline import Outline
from ...words import words
from ...workspace import Changes, Workspace
from ..impact import functions
from .matching import Spot, ValueChange, literals, numbers, pick, replaced
from .parse import choose, tidy

_NAMED, _SURE = 5, 3
"""A word of the request counts 1 in a function's code and 3 in its name. Its whole name counts more."""


@dataclass(frozen=True)
class Target:
    symbol: Symbol
    path: str
    draft: Changes
    """For a change of one value: the code with just that literal replaced. It is what the edit must equal."""
    change: ValueChange | None = None


def find_target(work: Workspace, request: str) -> Target:
    for change in ValueChange.readings(request):
        if spots := _spots_in_project(work, change):
            # A bound says which value is meant better than a word does, and the draft is then held to it.
            chosen = spots if change.others and len(spots) == 1 else pick(work, change, spots)
            source = work.codebase.index.sources[chosen[0].path]
            draft = work.written({source.path: replaced(source.text, change, chosen)})
            return Target(Symbol(source.module, chosen[0].owner), source.path, draft, change)
    function = functions(work, [which_function(work, request)])[0]
    return Target(Symbol(function.module, function.name), function.path, {})


def names_a_value(work: Workspace, request: str) -> bool:
    """Whether it reads as the change of a literal that the code holds."""
    return any(_spots_in_project(work, change) for change in ValueChange.readings(request))


def _spots_in_project(work: Workspace, change: ValueChange) -> list[Spot]:
    return [spot for source in _code(work) if _holds(source, change.others) for spot in _spots(source, change)]


def _holds(source: File, written: Sequence[str]) -> bool:
    return all(numbers(each) & numbers(source.text) for each in written)


def which_function(work: Workspace, request: str) -> Symbol:
    """One that is named outright, or else the one whose words fit best. A weak fit is a question."""
    found, sure = fitting_functions(work, request)
    if not found:
        tokens, code_like = _tokens(request)
        for token in [*code_like, *tokens[-1:]]:
            candidates(work.codebase.index, token)
        raise UsageError("The request names no function of the project.", "Say which function should change.")
    return found[choose(work, "Which function should change?", list(map(str, found[:20])), always=not sure)]


def fitting_functions(work: Workspace, request: str) -> tuple[list[Symbol], bool]:
    """Those that are named outright, or else those whose words fit best; and whether that is a sure fit."""
    tokens, code_like = _tokens(request)
    named = _named(work, code_like)
    return (named, True) if named else _best_fit(work, request, tokens)


def named_functions(work: Workspace, request: str) -> list[Symbol]:
    """The functions that the request names outright."""
    return _named(work, _tokens(request)[1])


def _tokens(request: str) -> tuple[list[str], list[str]]:
    """Its words, and those of them that look like code."""
    tokens = list(dict.fromkeys(re.findall(r"[^\W\d](?:[\w./:]*\w)?", tidy(request))))
    return tokens, [t for t in tokens if re.search(r"[_.]", t) or f"`{t}" in request or f"{t}(" in request]


def _named(work: Workspace, tokens: list[str]) -> list[Symbol]:
    found = (each for token in tokens if words(token) for each in matches(work.codebase.index, token))
    return [each for each in dict.fromkeys(found) if functions(work, [each])]


def _best_fit(work: Workspace, request: str, tokens: list[str]) -> tuple[list[Symbol], bool]:
    fits = Counter(dict(scores(work, words(request)))) + Counter(dict.fromkeys(_named(work, tokens), _NAMED))
    best = max(fits.values(), default=0)
    return [symbol for symbol, score in fits.items() if score == best], best >= _SURE


def scores(work: Workspace, about: set[str]) -> Iterator[tuple[Symbol, int]]:
    """How well each function fits these words."""
    for source in _code(work):
        outline = Outline(source.text)
        for name in outline.parts:
            if (node := outline.function(name)) and functions(work, [Symbol(source.module, name)]):
                yield Symbol(source.module, name), 2 * len(about & words(name)) + len(about & words(outline.text(node)))


def _code(work: Workspace) -> list[File]:
    return [source for path, source in work.codebase.index.sources.items() if path in work.project.sources]


def _spots(source: File, change: ValueChange) -> Iterator[Spot]:
    outline = Outline(source.text)
    for node, near in literals(outline.tree):
        start, end = source.span(node)
        if start < end and change.replacing(source.text[start:end]) and (owner := outline.owner(node.lineno))[0] != "<":
            shown = f"{source.path}:{node.lineno}:{node.col_offset + 1}  {source.lines[node.lineno - 1].strip()[:100]}"
            keys = words(" ".join(re.findall(r"'\w+'", ast.unparse(outline.parts[owner][-1]))))
            yield Spot(source.path, owner, start, end, shown, set(near), words(f"{source.module} {owner}"), keys)
