"""What a change to a symbol can reach, as a tree."""

from collections.abc import Sequence

from ....core.text import count
from ....project.index.results import Caller, Impact, Uncertain
from ..blocks import Line, Span, Tree, bold, code, dim

_SHOWN = 30
"""Entries of one kind. Uncertain references are never cut: the reader may be about to accept them."""


def impact_tree(impact: Impact, *, whole: bool = False) -> Tree:
    limit = None if whole else _SHOWN
    references = [(f"{each.path}:{each.line}", dim(each.kind), code(each.text)) for each in impact.references]
    branches = [_branch(count(len(references), "reference"), references, limit)]
    if doubts := [uncertain_reference(each) for each in impact.uncertain]:
        branches.append(_branch(Span(f"{len(doubts):,} uncertain", "yellow"), doubts, None))
    branches.append(_callers(impact, impact.callers[:limit]))
    branches.append(_branch(count(len(impact.tests), "covering test"), impact.tests, limit))
    return Tree((bold(impact.symbol), dim(impact.kind)), branches)


def uncertain_reference(doubt: Uncertain, renaming: bool = False) -> Line:
    fate = "it will be renamed" if doubt.likely else "it will be left as it is"
    return f"{doubt.path}:{doubt.line}", code(doubt.text), f"({doubt.why}; {fate})" if renaming else f"({doubt.why})"


def _branch(label: Line, entries: Sequence[Line], limit: int | None) -> Tree:
    shown = entries[:limit]
    return Tree(label, [*map(Tree, shown), *_rest(len(entries) - len(shown))])


def _callers(impact: Impact, shown: Sequence[Caller]) -> Tree:
    branches: dict[str, list[Tree]] = {impact.symbol: []}
    for caller in shown:
        remarks = ", ".join(word for word, holds in (("test", caller.test), ("possible", not caller.certain)) if holds)
        siblings, branches[caller.symbol] = branches[caller.calls], []
        siblings.append(
            Tree((code(caller.symbol), f"{caller.path}:{caller.line}", dim(remarks)), branches[caller.symbol])
        )
    possible = sum(not caller.certain for caller in impact.callers)
    label = count(len(impact.callers) - possible, "caller") + (f", and {possible:,} possible" if possible else "")
    return Tree(label, [*branches[impact.symbol], *_rest(len(impact.callers) - len(shown))])


def _rest(number: int) -> list[Tree]:
    return [Tree(dim(f"and {number:,} more; `forge impact --all` draws them"))] if number else []
