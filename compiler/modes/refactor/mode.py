"""Rename, move, extract and inline, from the request to a change. No model is asked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from ....core.errors import BlockedError
from ....core.hashing import sha256
from ....core.text import count
from ....project.differential import Suite
from ....project.index.codebase import uncertain
from ....project.index.names import Site, Symbol
from ....project.index.results import Impact, Uncertain
from ....project.outline import BODY
from ...change import Change
from ...results import EditSummary, Evidence, Scope
from ...runs.session import Session
from ...stages.approve import ApprovalRequest
from ...stages.diff import note_mentions, publish_diff
from ...stages.impact import functions, measure_impact
from ...stages.own_rules import OwnRules
from ...stages.request.name_clashes import new_name
from ...stages.request.parse import Refactoring, read_refactoring, which_symbol
from ...stages.run_tests import run_before
from ...stages.scope import declare, require_certain
from ...workspace import Changes, Workspace, from_json, to_json
from .. import Mode, OpenProject
from .plan import definition, destination, extracted_from, plan
from .rename import moved_files

_SUMMARIES = {
    "rename": "Rename {} to {}",
    "move": "Move {} to {}",
    "extract": "Extract code of {} into {}",
    "inline": "Inline {}",
}
_Declared = dict[str, list[str]]


def accept(session: Session, open_project: OpenProject) -> Mode | None:
    request = read_refactoring(session.job.intent)
    return Refactor(open_project(), request) if request and session.job.rules is None else None


class Refactor(Mode):
    def __init__(self, work: Workspace, request: Refactoring) -> None:
        session, self._own = work.session, None
        session.publish(EditSummary(request.kind))
        symbol = extracted_from(work, request)[0] if request.kind == "extract" else which_symbol(work, request.symbol)
        sites, impact = measure_impact(work, symbol)
        if request.kind == "rename":
            request = replace(request, to=new_name(work, symbol, request.to))
            self._own = OwnRules.declaring(work, symbol)
            self._before = run_before(work, functions(work, sorted(work.codebase.resolver.family(symbol))))
            if (confirmed := _confirm(sites, self._before)) != sites:
                sites, impact = confirmed, work.codebase.impact(symbol, confirmed)
        else:
            self._before = run_before(work)
        summary = _SUMMARIES[request.kind].format(symbol, request.to)
        session.publish(EditSummary(request.kind, f"{summary}. No behaviour may change."))
        self._work, self._request, self._symbol = work, request, symbol
        self._scope = session.publish(Scope(_declare(work, request, symbol, sites)))
        self._files, self._impact = _plan(work, request, symbol, sites, impact)

    def specify(self, feedback: str) -> Iterator[ApprovalRequest]:
        """Only a rename that reaches the project's own rules has anything to approve before its code."""
        work, own = self._work, self._own
        if feedback:
            raise BlockedError(
                "The refactoring was rejected.", "Nothing was changed. There is one way to do it, so ask for another."
            )
        publish_diff(work, self._files)
        require_certain(work, self._impact)
        if own and ((text := own.with_name(self._symbol, self._request.to)) != own.text or own.attested):
            own, derived = own.derive(text)
            yield ApprovalRequest("rules", sha256(own.checked.rules_text), "The renamed rules", is_plural=True)
            self._add_derived(derived | (own.renamed_checks(self._files) if own.guarded else {}))

    def implement(self) -> Change:
        work, request, symbol, files = self._work, self._request, self._symbol, self._files
        work.session.publish(_resolution(symbol, self._impact))
        if is_rename := request.kind == "rename":
            paths = [path for path in work.codebase.index.sources if path in files or path.endswith((".md", ".rst"))]
            note_mentions(work, files, symbol.last, paths, "in prose, or as another thing's name")
        names = (symbol.last, request.to)
        return Change(
            base=work,
            files=files,
            author="tool",
            scope=self._scope,
            new_tests=(),
            before=self._before,
            is_compared=is_rename,
            api_changes={"extract": (), "rename": names}.get(request.kind, names[:1]),
            renamed=names if is_rename else (),
            is_attested=bool(self._own and self._own.attested),
        )

    def _add_derived(self, derived: Changes) -> None:
        """What follows from the approved rules is within the scope."""
        work, declared = self._work, {path: list(names) for path, names in self._scope.scope.items()}
        for path in derived:
            declare(
                declared, path, *work.changed_parts(path, derived, self._files) if path in work.project.sources else ()
            )
        self._files, self._scope = self._files | derived, Scope(declared)


def _confirm(sites: Sequence[Site], suite: Suite) -> list[Site]:
    """An uncertain place from which the tests were seen to call the symbol is renamed with the rest."""
    lines = set(suite.callers)
    seen = [site for site in sites if site.why and site.offset is not None and (site.source.path, site.line) in lines]
    return [
        replace(site, likely=True, why=f"{site.why}, but the tests call it from here") if site in seen else site
        for site in sites
    ]


def _declare(work: Workspace, request: Refactoring, symbol: Symbol, sites: Sequence[Site]) -> _Declared:
    scope: _Declared = {}
    if request.kind == "extract":
        path = extracted_from(work, request)[1].path
        declare(scope, path, symbol.name or BODY, symbol.parent.child(request.to).name)
    else:
        _declare_sites(work, scope, [site for site in sites if site.likely or not site.why])
    if request.kind == "rename":
        _declare_renamed(work, scope, symbol, request.to)
    elif request.kind == "move":
        declare(scope, destination(work, symbol, request.to), symbol.name)
    if request.kind in ("move", "inline"):
        _declare_surroundings(work, scope, symbol)
    _declare_members(work, scope, symbol)
    return scope


def _declare_sites(work: Workspace, scope: _Declared, sites: Sequence[Site]) -> None:
    outline = cache(work.outline)
    for site in sites:
        is_python = site.source.module != site.source.path
        declare(scope, site.source.path, *[outline(site.source.path).owner(site.line)] if is_python else [])


def _declare_surroundings(work: Workspace, scope: _Declared, symbol: Symbol) -> None:
    """Imports come and go under `if TYPE_CHECKING` too, and a class that loses its last member gets a `pass`."""
    for path in list(scope):
        declare(scope, path, BODY)
    if work.codebase.index.is_class(symbol.parent):
        declare(scope, definition(work, symbol).source.path, symbol.parent.name)


def _declare_renamed(work: Workspace, scope: _Declared, symbol: Symbol, name: str) -> None:
    for path, symbols in list(scope.items()):
        for each in symbols:
            declare(scope, path, ".".join(name if part == symbol.last else part for part in each.split(".")))
    for old, new in {}.items() if symbol.name else moved_files(work.codebase, symbol, name).items():
        declare(scope, old)
        declare(scope, new)


def _declare_members(work: Workspace, scope: _Declared, symbol: Symbol) -> None:
    """A class that is renamed or moved takes its members along."""
    members = [each.name.removeprefix(symbol.name) for each in work.codebase.index.bindings if each.parent == symbol]
    if work.codebase.index.is_class(symbol):
        for path, symbols in list(scope.items()):
            classes = [each for each in symbols if each == symbol.name or each not in work.outline(path).parts]
            for each in classes:
                declare(scope, path, each, *(each + member for member in members))


def _plan(
    work: Workspace, request: Refactoring, symbol: Symbol, sites: Sequence[Site], impact: Impact
) -> tuple[Changes, Impact]:
    """The doubts that the plan brings join those of the impact."""

    def compute(_progress: object) -> dict[str, Any]:
        changes, doubts = plan(work, request, symbol, sites)
        return {"changes": to_json(changes), "doubts": [each.model_dump() for each in uncertain(doubts)]}

    work.session.publish(impact)
    planned = work.session.stage(request.kind, [str(symbol), request.to], compute)
    known = {(each.path, each.line) for each in impact.uncertain}
    doubts = [each for each in map(Uncertain.model_validate, planned["doubts"]) if (each.path, each.line) not in known]
    impact = impact.model_copy(update={"uncertain": [*impact.uncertain, *doubts]})
    return from_json(planned["changes"]), work.session.publish(impact)


def _resolution(symbol: Symbol, impact: Impact) -> Evidence:
    """What was accepted on trust was not shown."""
    detail = "every name in the program binds as before"
    if doubts := impact.uncertain:
        detail = f"{count(len(doubts), 'uncertain place')} accepted; apart from that, {detail}"
    return Evidence(subject=str(symbol), grade="unchecked" if doubts else "resolved", detail=detail)
