"""Stage 1 for a change of behaviour: the code that the request is about."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.errors import UsageError
from .impact.lookup import candidates, matches
from .impact.names import Source, Symbol
from .outline import Outline
from .request import choose, tidy
from .stages import functions
from .wording import Spot, ValueChange, literals, pick, replaced, words
from .workspace import Changes, Workspace


@dataclass(frozen=True)
class Target:
    symbol: Symbol
    path: str
    draft: Changes
    """For a change of one value: the code with just that literal replaced. It is what the edit must equal."""


def find_target(work: Workspace, request: str) -> Target:
    change = ValueChange.read(request)
    spots = [spot for source in _code(work) for spot in _spots(source, change)] if change else []
    if change and spots:
        chosen = pick(work, change, spots)
        source = work.survey.index.sources[chosen[0].path]
        draft = work.written({source.path: replaced(source.text, change, chosen)})
        return Target(Symbol(source.module, chosen[0].owner), source.path, draft)
    function = functions(work, [which_function(work, request)])[0]
    return Target(Symbol(function.module, function.name), function.path, {})


def which_function(work: Workspace, request: str) -> Symbol:
    """One that is named outright, or else the one whose words fit best."""
    tokens = dict.fromkeys(re.findall(r"[^\W\d][\w./:]*\w", tidy(request)))
    named = {token: [each for each in matches(work.survey.index, token) if functions(work, [each])] for token in tokens}
    code_like = [
        token
        for token in tokens
        if re.search(r"[_.]", token) or re.search(rf"`{re.escape(token)}|{re.escape(token)}\(", request)
    ]
    scores = dict(_scores(work, words(request)))
    found = [each for token in code_like for each in named[token]]
    if not found:
        scores |= {each: scores.get(each, 0) + 3 for token in tokens if words(token) for each in named[token]}
        found = [symbol for symbol, score in scores.items() if score and score == max(scores.values())]
    if not found:
        for token in code_like:
            candidates(work.survey.index, token)
        candidates(work.survey.index, list(tokens)[-1] if tokens else request)
        raise UsageError("The request names no function of the project.", "Say which function should change.")
    found = list(dict.fromkeys(found))[:20]
    return found[
        choose(work, "Which function should change?", list(map(str, found)), always=scores.get(found[0], 3) < 3)
    ]


def _scores(work: Workspace, about: set[str]) -> Iterator[tuple[Symbol, int]]:
    for source in _code(work):
        outline = Outline(source.text)
        for name in outline.parts:
            if (node := outline.function(name)) and functions(work, [Symbol(source.module, name)]):
                yield Symbol(source.module, name), 2 * len(about & words(name)) + len(about & words(outline.text(node)))


def _code(work: Workspace) -> list[Source]:
    return [source for path, source in work.survey.index.sources.items() if path in work.project.judged]


def _spots(source: Source, change: ValueChange) -> Iterator[Spot]:
    outline = Outline(source.text)
    for node, near in literals(outline.tree):
        start, end = source.span(node)
        if start < end and change.replacing(source.text[start:end]) and (owner := outline.owner(node.lineno))[0] != "<":
            shown = f"{source.path}:{node.lineno}:{node.col_offset + 1}  {source.lines[node.lineno - 1].strip()[:100]}"
            inside = (
                each for part in outline.parts[owner] for each in ast.walk(part) if isinstance(each, ast.Constant)
            )
            around = words(
                " ".join(each.value for each in inside if isinstance(each.value, str) and " " not in each.value)
            )
            yield Spot(source.path, owner, start, end, shown, set(near), words(f"{source.module} {owner}"), around)
