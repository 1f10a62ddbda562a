"""The code that a change is about, from the symbol index and the call graph."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...project.index.lookup import matches
from ...project.index.names import Symbol
from ..words import words
from ..workspace import Workspace
from .request.target import named_functions, scores

_MOST = 6
_CALLERS = 6
_LONGEST = 6000
"""Characters of one symbol or file."""


@dataclass(frozen=True)
class Relevant:
    symbol: str
    place: str
    code: str
    callers: list[str]
    tests: list[str]


def relevant_code(work: Workspace) -> list[Relevant]:
    request = work.session.job.intent
    fits = Counter(dict(scores(work, words(request))))
    best = [*named_functions(work, request), *(symbol for symbol, score in fits.most_common(_MOST) if score)]
    return [_describe(work, symbol) for symbol in list(dict.fromkeys(best))[:_MOST]]


def look_up(work: Workspace, names: Sequence[str]) -> dict[str, str]:
    """The text of each symbol or file that the model asks for. Only the project's own files can be named."""
    return {name: _text(work, name)[:_LONGEST] for name in names}


def outline(work: Workspace) -> str:
    """Each Python file with its top-level names."""
    paths = [path for path in (*work.project.sources, *work.project.tests) if path in work.codebase.index.sources]
    names = {path: [name for name in work.outline(path).parts if name.isidentifier()][:25] for path in paths[:150]}
    return "\n".join(f"{path}: {', '.join(found)}" for path, found in names.items())[: 2 * _LONGEST]


def _text(work: Workspace, name: str) -> str:
    if name in work.codebase.index.sources:
        return work.codebase.index.sources[name].text
    found = [_source(work, symbol) for symbol in matches(work.codebase.index, name)[:3] if symbol.name]
    return "\n\n".join(f"# {place}\n{code}" for place, code in found) or "The project has no such symbol or file."


def _source(work: Workspace, symbol: Symbol) -> tuple[str, str]:
    use = work.codebase.index.bindings[symbol][-1]
    parts = work.outline(use.source.path)
    code = "\n".join(map(parts.text, parts.parts.get(symbol.name, ()))) or use.source.lines[use.line - 1]
    return f"{use.source.path}:{use.line}", textwrap.dedent(code)


def _describe(work: Workspace, symbol: Symbol) -> Relevant:
    impact, (place, code) = work.codebase.impact(symbol), _source(work, symbol)
    direct = [each.symbol for each in impact.callers if each.calls == impact.symbol and each.certain and not each.test]
    return Relevant(str(symbol), place, code[:_LONGEST], direct[:_CALLERS], impact.tests[:_CALLERS])
