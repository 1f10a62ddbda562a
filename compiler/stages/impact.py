"""Which code a symbol of the project reaches."""

from collections.abc import Iterable

from ...core.errors import BlockedError
from ...core.text import count
from ...project.differential import Function
from ...project.index.names import Site, Symbol
from ...project.index.results import Impact
from ...sandbox.guest.source import FUNCTIONS, word_pattern
from ..workspace import Workspace

_CALLERS = 4


def measure_impact(work: Workspace, symbol: Symbol) -> tuple[list[Site], Impact]:
    """A file that does not parse stops the edit if it may be part of it. Any other is uncertain."""
    sites, impact = _measure(work, symbol)
    return sites, work.session.publish(impact)


def recorded_impact(work: Workspace, symbol: Symbol) -> Impact:
    """As `measure_impact`, but worked out once in a run, and not published."""
    stored = work.session.remember("impact", [work.key({}), symbol], lambda: _measure(work, symbol)[1].model_dump())
    return Impact.model_validate(stored)


def _measure(work: Workspace, symbol: Symbol) -> tuple[list[Site], Impact]:
    with work.session.showing("impact") as progress:
        sites = work.codebase.sites(symbol)
        impact = work.codebase.impact(symbol, sites)
        progress.summary = f"{count(len(impact.references), 'reference')}, {len(impact.uncertain)} uncertain"
    for unread in work.codebase.index.unread:
        if word_pattern(symbol.last).search((work.read(unread.path) or b"").decode("latin-1")):
            message = f"{unread.path}:{unread.line} mentions `{symbol.last}`, but {unread.why}."
            raise BlockedError(message, "Nothing was changed. Correct that file first.")
    return sites, impact


def functions(work: Workspace, symbols: Iterable[Symbol]) -> list[Function]:
    """The functions and methods among `symbols`, outside the tests."""
    bindings = ((symbol, use) for symbol in symbols for use in work.codebase.index.bindings.get(symbol, ()))
    found = [
        Function(path=use.source.path, module=symbol.module, name=symbol.name)
        for symbol, use in bindings
        if isinstance(use.node, FUNCTIONS) and use.source.path in work.project.sources and use.owner == symbol
    ]
    return list(dict.fromkeys(found))


def nearest_callers(work: Workspace, impact: Impact) -> list[str]:
    """A few functions that certainly reach the symbol, outside the tests."""
    known = {str(each): each for each in work.codebase.index.scopes}
    callers = (known[each.symbol] for each in impact.callers if each.certain and each.symbol in known)
    return list(map(str, functions(work, callers)))[:_CALLERS]
