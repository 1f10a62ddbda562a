"""A symbol's impact, drawn as a tree."""

from collections.abc import Sequence

from rich.text import Text
from rich.tree import Tree

from ...core.text import count, printable
from ...project.index.results import Caller, Impact, Uncertain

_SHOWN = 30
"""Entries of one kind. Uncertain references are never cut: the reader may be about to accept them."""


def impact_tree(impact: Impact, *, whole: bool = False, renaming: bool = False) -> Tree:
    limit = None if whole else _SHOWN
    tree = Tree(Text.assemble((printable(impact.symbol), "bold"), f"  {impact.kind}"), guide_style="dim")
    references = [_line(f"{each.path}:{each.line}", each.kind, each.text) for each in impact.references]
    _branch(tree, count(len(references), "reference"), references, limit)
    if impact.uncertain:
        doubts = [_doubt(each, renaming) for each in impact.uncertain]
        _branch(tree, Text(f"{len(doubts):,} uncertain", "yellow"), doubts, None)
    _callers(tree, impact, impact.callers[:limit])
    _branch(tree, count(len(impact.tests), "covering test"), [Text(printable(test)) for test in impact.tests], limit)
    return tree


def _branch(tree: Tree, label: str | Text, entries: Sequence[Text], limit: int | None) -> None:
    branch = tree.add(label)
    for entry in entries[:limit]:
        branch.add(entry)
    _rest(branch, len(entries) - len(entries[:limit]))


def _callers(tree: Tree, impact: Impact, shown: Sequence[Caller]) -> None:
    possible = sum(not caller.certain for caller in impact.callers)
    label = count(len(impact.callers) - possible, "caller") + (f", and {possible:,} possible" if possible else "")
    nodes = {impact.symbol: tree.add(label)}
    for caller in shown:
        remark = ", ".join(["test"] * caller.test + ["possible"] * (not caller.certain))
        line = Text.assemble(printable(caller.symbol), "  ", _line(f"{caller.path}:{caller.line}", remark, ""))
        nodes[caller.symbol] = nodes[caller.calls].add(line)
    _rest(nodes[impact.symbol], len(impact.callers) - len(shown))


def _doubt(doubt: Uncertain, renaming: bool) -> Text:
    line = _line(f"{doubt.path}:{doubt.line}", "", doubt.text).append(f"\n{printable(doubt.why)}", "yellow")
    return line.append("; it will be renamed" if doubt.likely else "; it will be left as it is") if renaming else line


def _line(place: str, kind: str, code: str) -> Text:
    parts = [Text(printable(text), style) for text, style in ((place, "blue"), (kind, "dim"), (code, "")) if text]
    return Text("  ").join(parts)


def _rest(branch: Tree, number: int) -> None:
    if number:
        branch.add(Text(f"and {number:,} more; `forge impact --all` draws them", "dim"))
