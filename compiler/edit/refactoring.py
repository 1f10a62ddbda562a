"""Rename, move, extract and inline, from the request to a gated change. No model is asked."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ...core.errors import BlockedError, UsageError
from ...core.text import count
from . import gating, renaming, roping, scope, stages
from .bench import Probe, Question, Suite
from .impact.names import Source, Symbol
from .impact.sites import Site
from .outline import BODY, Outline
from .own_rules import OwnRules
from .report import Evidence
from .request import Refactoring, require_name, which_symbol
from .workspace import Changes, Workspace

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
    symbol = _extracted_from(work, request)[0] if request.kind == "extract" else which_symbol(work, request.symbol)
    sites, _ = stages.measure(work, symbol)
    if request.kind == "rename":
        request, own = (
            replace(request, to=renaming.new_name(work, symbol, request.to)),
            OwnRules.declaring(work, symbol),
        )
        before = stages.tests_before(work, stages.functions(work, sorted(work.survey.resolver.family(symbol))))
        sites = _confirmed(work, symbol, sites, before)
    else:
        owners = [site.use.owner for site in sites if site.use and not site.why]
        before = stages.tests_before(work, stages.functions(work, [symbol, *owners]))
    _declare(work, request, symbol, sites)
    changes = _planned(work, request, symbol, sites)
    stages.show_diff(work, changes)
    scope.require_certain(work)
    if scope.settle(work, scope.outside(work, changes), changes):
        raise BlockedError("A refactoring cannot be narrowed: rope has one way to do it.", "Nothing was changed.")
    if own:
        changes |= own.renamed(symbol, request.to)
        stages.show_diff(work, changes)
    _verify(work, request, symbol, changes, before)
    return changes, own


def _verify(work: Workspace, request: Refactoring, symbol: Symbol, changes: Changes, before: Suite) -> None:
    after = stages.tested(work, "tests after", changes)
    stages.require_passing(work, before, after)
    if request.kind == "rename":
        detail = "only the name differs, and every certain reference resolves to the same definition as before"
        work.report.evidence = [Evidence(subject=str(symbol), grade="resolved", detail=detail)]
        paths = [path for path in work.survey.index.sources if path in changes or path.endswith((".md", ".rst"))]
        stages.note_mentions(work, changes, symbol.last, paths, "in prose, or as another thing's name")
    else:
        _compare(work, changes, before)
    if gating.blocking(gates := gating.run_gates(work, changes, [] if request.kind == "extract" else [symbol.last])):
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
        path = _extracted_from(work, request)[1].path
        scope.declare(work, path, symbol.name or BODY, symbol.parent.child(request.to).name)
    else:
        _declare_sites(work, [site for site in sites if site.likely or not site.why])
    if request.kind == "rename":
        _declare_renamed(work, symbol, request.to)
    elif request.kind == "move":
        scope.declare(work, _destination(work, symbol, request.to), symbol.name)
    _declare_members(work, symbol)
    work.report.summary = _SUMMARIES[request.kind].format(symbol, request.to) + ". No behaviour may change."


def _declare_sites(work: Workspace, sites: Sequence[Site]) -> None:
    outline = cache(work.outline)
    for site in sites:
        is_python = site.source.module != site.source.path
        scope.declare(work, site.source.path, *[outline(site.source.path).owner(site.line)] if is_python else [])


def _declare_renamed(work: Workspace, symbol: Symbol, name: str) -> None:
    for path, symbols in list(work.report.scope.items()):
        for each in symbols:
            scope.declare(work, path, ".".join(name if part == symbol.last else part for part in each.split(".")))
    for old, new in {}.items() if symbol.name else renaming.moved_files(work, symbol, name).items():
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
    def compute(_progress: object) -> Changes:
        if request.kind == "rename":
            return renaming.rename(work, symbol, request.to, sites)
        if request.kind == "extract":
            return _extracted(work, request, symbol)
        paths = list(dict.fromkeys(site.source.path for site in sites if site.source.path.endswith(".py")))
        if request.kind == "inline":
            return roping.inline_at(work, _definition(work, symbol), paths)
        return _moved(work, symbol, request.to, paths)

    return work.session.stage(request.kind, str(symbol), compute)


def _definition(work: Workspace, symbol: Symbol) -> tuple[str, int]:
    uses = [use for use in work.survey.index.bindings.get(symbol, ()) if use.source.path.endswith(".py")]
    if len(uses) != 1 or uses[0].offset is None:
        what = f"is bound {len(uses)} times" if symbol.name else "is a module"
        raise BlockedError(f"`{symbol}` {what}, and rope needs one definition to work from.", "Nothing was changed.")
    return uses[0].source.path, uses[0].offset


def _destination(work: Workspace, symbol: Symbol, given: str) -> str:
    """A module's path. One that does not exist is made in the package that its name starts with."""
    index, dotted = work.survey.index, given.removesuffix(".py").replace("/", ".")
    modules = {source.module: source.path for source in index.sources.values() if source.path.endswith(".py")}
    package, _, name = dotted.rpartition(".")
    beside = _definition(work, symbol)[0].rpartition("/")[0]
    tails = [path for module, path in modules.items() if f".{module}".endswith(f".{index.modules.get(dotted, dotted)}")]
    if len(tails) == 1:
        return tails[0]
    require_name(name)
    front = modules.get(index.modules.get(package, ""), "")
    if package and not front.endswith("/__init__.py"):
        raise UsageError(f"There is no package `{package}` to hold `{name}`.", "Name a module in one that exists.")
    return f"{front.rpartition('/')[0] if package else beside}/{name}.py".lstrip("/")


def _moved(work: Workspace, symbol: Symbol, to: str, paths: Sequence[str]) -> Changes:
    if "." in symbol.name:
        raise BlockedError(
            f"`{symbol}` is not at the top of its module, so it cannot be moved.", "Nothing was changed."
        )
    destination = _destination(work, symbol, to)
    if symbol.name in work.outline(destination).parts:
        raise BlockedError(
            f"The name `{symbol.name}` clashes: {destination} already defines it.", "Nothing was changed."
        )
    changes = roping.move_to(work, _definition(work, symbol), destination, paths)
    with work.changed(changes) as project:
        module = project.modules.get(destination, destination.removesuffix(".py").replace("/", "."))
    # rope does not read strings, such as those of `mock.patch`.
    path = re.compile(rf"(?<![\w.]){re.escape(symbol.module)}(?=[.:]{re.escape(symbol.name)}(?!\w))")
    return changes | work.written(
        {each: path.sub(module, work.text(each, changes)) for each in work.report.scope}, _definition(work, symbol)[0]
    )


def _extracted_from(work: Workspace, request: Refactoring) -> tuple[Symbol, Source, tuple[int, int]]:
    """The function that holds the code, its file, and the code's offsets."""
    index, named = work.survey.index, which_symbol(work, request.symbol)
    holder = next((each for each in index.scopes.get(named, ()) if each.source.path.endswith(".py")), None)
    if holder is None:
        raise UsageError(f"`{named}` holds no code to extract.", "Name a file or a function.")
    source = holder.source
    within = source.span(holder.node) if named.name else (0, len(source.text))
    span = _lines(source, *request.lines) if request.lines else _only(source, request.code, within)
    owner = Outline(source.text).owner(source.place(span[0])[0])
    return Symbol(source.module, owner if owner[0] != "<" else ""), source, span


def _lines(source: Source, first: int, last: int) -> tuple[int, int]:
    if not 1 <= first <= last <= len(source.lines):
        raise UsageError(f"{source.path} has no lines {first} to {last}.", f"It has {len(source.lines) - 1}.")
    return len("\n".join([*source.lines[: first - 1], ""])), len("\n".join(source.lines[:last]))


def _only(source: Source, code: str, within: tuple[int, int]) -> tuple[int, int]:
    if (times := source.text.count(code, *within)) != 1:
        raise UsageError(f"`{code}` is written {times} times there.", "Quote code that is written once, or give lines.")
    start = source.text.index(code, *within)
    return start, start + len(code)


def _extracted(work: Workspace, request: Refactoring, symbol: Symbol) -> Changes:
    require_name(request.to)
    _, source, span = _extracted_from(work, request)
    if taken := [use for use in work.survey.index.uses.get(request.to, ()) if use.source is source]:
        raise BlockedError(
            f"The name `{request.to}` clashes: {source.path}:{taken[0].line} already uses it.", "Choose another."
        )
    return roping.extract_from(work, source, span, request)


def _compare(work: Workspace, changes: Changes, before: Suite) -> None:
    """rope's inlining and extraction can change what code does, so each changed function is called both ways."""
    questions = [Question(function=each) for each in stages.changed_functions(work, changes)]
    probes = stages.probed(work, "old beside new", {"new": changes}, questions[:_COMPARED], before)
    probes += [
        Probe(function=each.function, failure=f"only {_COMPARED} are compared") for each in questions[_COMPARED:]
    ]
    work.report.differences = stages.differences(probes)
    if work.report.differences:
        calls = count(len(work.report.differences), "call")
        raise BlockedError(f"The refactoring would change what {calls} do.", "Nothing was changed.")
    work.report.evidence = [stages.evidence(each, "for every input") for each in probes]
