"""Rename, move, extract and inline, from the request to a gated change. No model is asked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from ....core.errors import BlockedError
from ....core.text import count
from ....project.differential import Probe, Question, Suite
from ....project.index.names import Symbol
from ....project.index.results import Uncertain
from ....project.index.sites import Site
from ....project.index.survey import uncertain
from ....project.outline import BODY
from ...results import Evidence
from ...stages import compare, scope
from ...stages.own_rules import OwnRules
from ...stages.request.name_clashes import new_name
from ...stages.request.parse import Refactoring, which_symbol
from ...workspace import Changes, Workspace
from ..edit import gating
from .plan import definition, destination, extracted_from, plan
from .rename import moved_files

_SUMMARIES = {
    "rename": "Rename {} to {}",
    "move": "Move {} to {}",
    "extract": "Extract code of {} into {}",
    "inline": "Inline {}",
}
_COMPARED = 8
"""Changed functions that are called old beside new."""


def refactor(work: Workspace, request: Refactoring) -> tuple[Changes, OwnRules | None]:
    work.report.kind, own = request.kind, None
    symbol = extracted_from(work, request)[0] if request.kind == "extract" else which_symbol(work, request.symbol)
    sites, _ = compare.measure(work, symbol)
    if request.kind == "rename":
        request, own = (
            replace(request, to=new_name(work, symbol, request.to)),
            OwnRules.declaring(work, symbol),
        )
        before = compare.tests_before(work, compare.functions(work, sorted(work.survey.resolver.family(symbol))))
        sites = _confirmed(work, symbol, sites, before)
    else:
        owners = [site.use.owner for site in sites if site.use and not site.why]
        before = compare.tests_before(work, compare.functions(work, [symbol, *owners]))
    _declare(work, request, symbol, sites)
    changes = _planned(work, request, symbol, sites)
    compare.show_diff(work, changes)
    scope.require_certain(work)
    if scope.settle(work, scope.outside(work, changes), changes):
        raise BlockedError("A refactoring cannot be narrowed: there is one way to do it.", "Nothing was changed.")
    if own:
        changes |= own.renamed(symbol, request.to, changes)
        compare.show_diff(work, changes)
    _verify(work, request, symbol, changes, before)
    return changes, own


def _verify(work: Workspace, request: Refactoring, symbol: Symbol, changes: Changes, before: Suite) -> None:
    after = compare.tested(work, "tests after", changes)
    compare.require_passing(work, before, after)
    work.report.evidence = [_resolved(work, symbol)]
    if request.kind == "rename":
        paths = [path for path in work.survey.index.sources if path in changes or path.endswith((".md", ".rst"))]
        compare.note_mentions(work, changes, symbol.last, paths, "in prose, or as another thing's name")
    else:
        _compare(work, changes, before)
    asked = {"extract": [], "rename": [symbol.last, request.to]}.get(request.kind, [symbol.last])
    if gating.blocking(gates := gating.run_gates(work, changes, asked)):
        raise gating.refusal(gates)


def _confirmed(work: Workspace, symbol: Symbol, sites: Sequence[Site], suite: Suite) -> list[Site]:
    """An uncertain place from which the tests were seen to call the symbol is renamed with the rest."""
    lines = set(suite.callers)
    seen = [site for site in sites if site.why and site.offset is not None and (site.source.path, site.line) in lines]
    sites = [
        replace(site, likely=True, why=f"{site.why}, but the tests call it from here") if site in seen else site
        for site in sites
    ]
    if seen:
        work.report.impact = work.survey.impact(symbol, sites)
    return sites


def _declare(work: Workspace, request: Refactoring, symbol: Symbol, sites: Sequence[Site]) -> None:
    if request.kind == "extract":
        path = extracted_from(work, request)[1].path
        scope.declare(work, path, symbol.name or BODY, symbol.parent.child(request.to).name)
    else:
        _declare_sites(work, [site for site in sites if site.likely or not site.why])
    if request.kind == "rename":
        _declare_renamed(work, symbol, request.to)
    elif request.kind == "move":
        scope.declare(work, destination(work, symbol, request.to), symbol.name)
    if request.kind in ("move", "inline"):
        _declare_surroundings(work, symbol)
    _declare_members(work, symbol)
    work.report.summary = _SUMMARIES[request.kind].format(symbol, request.to) + ". No behaviour may change."


def _declare_sites(work: Workspace, sites: Sequence[Site]) -> None:
    outline = cache(work.outline)
    for site in sites:
        is_python = site.source.module != site.source.path
        scope.declare(work, site.source.path, *[outline(site.source.path).owner(site.line)] if is_python else [])


def _declare_surroundings(work: Workspace, symbol: Symbol) -> None:
    """Imports come and go under `if TYPE_CHECKING` too, and a class that loses its last member gets a `pass`."""
    for path in list(work.report.scope):
        scope.declare(work, path, BODY)
    if work.survey.index.is_class(symbol.parent):
        scope.declare(work, definition(work, symbol).source.path, symbol.parent.name)


def _declare_renamed(work: Workspace, symbol: Symbol, name: str) -> None:
    for path, symbols in list(work.report.scope.items()):
        for each in symbols:
            scope.declare(work, path, ".".join(name if part == symbol.last else part for part in each.split(".")))
    for old, new in {}.items() if symbol.name else moved_files(work.survey, symbol, name).items():
        scope.declare(work, old)
        scope.declare(work, new)


def _declare_members(work: Workspace, symbol: Symbol) -> None:
    """A class that is renamed or moved takes its members along."""
    members = [each.name.removeprefix(symbol.name) for each in work.survey.index.bindings if each.parent == symbol]
    if work.survey.index.is_class(symbol):
        for path, symbols in list(work.report.scope.items()):
            classes = [each for each in symbols if each == symbol.name or each not in work.outline(path).parts]
            for each in classes:
                scope.declare(work, path, each, *(each + member for member in members))


def _planned(work: Workspace, request: Refactoring, symbol: Symbol, sites: Sequence[Site]) -> Changes:
    """The doubts that the plan brings join those of the impact."""

    def compute(_progress: object) -> dict[str, Any]:
        changes, doubts = plan(work, request, symbol, sites)
        return {"changes": changes, "doubts": [each.model_dump() for each in uncertain(doubts)]}

    planned = work.session.stage(request.kind, [str(symbol), request.to], compute)
    if impact := work.report.impact:
        known = {(each.path, each.line) for each in impact.uncertain}
        doubts = map(Uncertain.model_validate, planned["doubts"])
        impact.uncertain += [each for each in doubts if (each.path, each.line) not in known]
    return planned["changes"]


def _resolved(work: Workspace, symbol: Symbol) -> Evidence:
    """What was accepted on trust was not shown."""
    detail = "every name in the program binds as before"
    if doubts := work.report.impact.uncertain if work.report.impact else []:
        detail = f"{count(len(doubts), 'uncertain place')} accepted; apart from that, {detail}"
    return Evidence(subject=str(symbol), grade="unchecked" if doubts else "resolved", detail=detail)


def _compare(work: Workspace, changes: Changes, before: Suite) -> None:
    """A second check, which does not rest on reading the code: each changed function is called both ways."""
    questions = [Question(function=each) for each in compare.changed_functions(work, changes)]
    probes = compare.probed(work, "old beside new", {"new": changes}, questions[:_COMPARED], before)
    probes += [
        Probe(function=each.function, failure=f"only {_COMPARED} are compared") for each in questions[_COMPARED:]
    ]
    work.report.differences = compare.differences(probes)
    if work.report.differences:
        calls = count(len(work.report.differences), "call")
        raise BlockedError(f"The refactoring would change what {calls} do.", "Nothing was changed.")
    work.report.evidence += [compare.evidence(each, "for every input") for each in probes]
