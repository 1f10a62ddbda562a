"""From a request to changes that were shown to keep the program's meaning, but for the doubts that come with them."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ....core.errors import UsageError
from ....project.index.codebase import Codebase
from ....project.index.names import File, Site, Symbol, Use
from ....project.index.resolution import CONSTRUCTORS
from ....project.outline import Outline
from ...stages.request.name_clashes import clash, require_ordinary
from ...stages.request.parse import Refactoring, require_name, which_symbol
from ...workspace import Changes, Workspace
from . import dynamic_names, rope_adapter
from .bindings import require_same_bindings
from .effects import Effects
from .extract import check_extraction, with_own_class
from .import_effects import check_imports
from .inline import inline
from .move import Mover
from .proposal import Proposal, Span, refusal, where
from .referents import Referents
from .rename import check_references, rename


class Plan(NamedTuple):
    changes: Changes
    doubts: list[Site]
    """Beyond those of the impact."""


def plan(work: Workspace, request: Refactoring, symbol: Symbol, sites: Sequence[Site]) -> Plan:
    if symbol.last in CONSTRUCTORS and request.kind != "extract":
        raise refusal(f"Python calls `{symbol}` by that name whenever an object is made.")
    with warnings.catch_warnings(action="ignore"):
        try:
            return _PLANNERS[request.kind](work, request, symbol, sites)
        except RecursionError as error:
            raise refusal(f"The code around `{symbol}` is nested too deeply to be checked.") from error


def _rename(work: Workspace, request: Refactoring, symbol: Symbol, sites: Sequence[Site]) -> Plan:
    def check(after: Codebase) -> list[Site]:
        doubts = check_references(work.codebase, after, symbol, request.to, proposal, sites)
        require_same_bindings(Referents(work.codebase.resolver), Referents(after.resolver), proposal)
        return proposal.doubts + doubts

    proposal = rename(work.codebase, symbol, request.to, sites)
    return _check_changes(work, _changes(work, proposal, ""), check)


def _inline(work: Workspace, _request: Refactoring, symbol: Symbol, sites: Sequence[Site]) -> Plan:
    effects, origin = Effects(Referents(work.codebase.resolver)), definition(work, symbol)
    proposal = inline(effects, symbol, origin, sites)
    proposal.doubts += dynamic_names.on_removal(work.codebase, symbol, sites)
    return _check_rearrangement(work, proposal, origin)


def _move(work: Workspace, request: Refactoring, symbol: Symbol, sites: Sequence[Site]) -> Plan:
    if "." in symbol.name:
        raise refusal(f"`{symbol}` is not at the top of its module, so it cannot be moved.")
    effects, origin = Effects(Referents(work.codebase.resolver)), definition(work, symbol)
    path = destination(work, symbol, request.to)
    if symbol.name in work.outline(path).parts:
        raise refusal(f"The name `{symbol.name}` clashes: {path} already defines it.")
    proposal = Mover(effects, symbol, origin, work.codebase.index.sources.get(path) or _new_module(work, path)).propose(
        sites
    )
    proposal.doubts += dynamic_names.on_move(work.codebase, symbol, sites)
    return _check_rearrangement(work, proposal, origin)


def _extract(work: Workspace, request: Refactoring, _symbol: Symbol, _sites: Sequence[Site]) -> Plan:
    require_ordinary(request.to)
    _, source, span = extracted_from(work, request)
    if taken := [use for use in work.codebase.index.uses.get(request.to, ()) if use.source is source]:
        raise clash(request.to, f"{where(taken[0])} already uses it")
    text = rope_adapter.extract(source.text, span, request.to, work.session.scratch, as_variable=request.as_variable)
    changes = work.written({source.path: with_own_class(text, request.to)})
    return _check_changes(work, changes, lambda after: check_extraction(work.codebase, after, source.path, request.to))


_PLANNERS = {"rename": _rename, "inline": _inline, "move": _move, "extract": _extract}


def _check_rearrangement(work: Workspace, proposal: Proposal, origin: Use) -> Plan:
    def check(after: Codebase) -> list[Site]:
        old, new = Referents(work.codebase.resolver), Referents(after.resolver)
        require_same_bindings(old, new, proposal)
        return proposal.doubts + check_imports(old, new, proposal.texts)

    return _check_changes(work, _changes(work, proposal, origin.source.path), check)


def _changes(work: Workspace, proposal: Proposal, like: str) -> Changes:
    changes = work.written({path: text.value for path, text in proposal.texts.items()}, like)
    for old, new in proposal.moves.items():
        changes |= {new: work.read(old, changes) or b"", old: None}
    return changes


def _check_changes(work: Workspace, changes: Changes, check: Callable[[Codebase], list[Site]]) -> Plan:
    if not changes:
        raise refusal("There is nothing that this would change.")
    for path in (path for path in changes if path.endswith(".py") and _compile_error(work.read(path)) == ""):
        if cause := _compile_error(work.read(path, changes)):
            raise refusal(f"{path} would no longer be valid Python: {cause}.")
    with work.changed(changes) as project:
        return Plan(changes, check(Codebase(project, project.root.parent)))


def _compile_error(code: bytes | None) -> str:
    """Why not. The compiler finds more than the parser, such as a `break` outside a loop."""
    try:
        compile(code or b"", "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        return str(getattr(error, "msg", error))
    return ""


def definition(work: Workspace, symbol: Symbol) -> Use:
    uses = work.codebase.index.bindings.get(symbol, [])
    if len(uses) != 1 or uses[0].offset is None:
        what = f"is bound {len(uses)} times" if symbol.name else "is a module"
        raise refusal(f"`{symbol}` {what}, and this takes a single definition.")
    return uses[0]


def _new_module(work: Workspace, path: str) -> File:
    with work.changed({path: b""}) as project:
        return File(path, "", project.modules.get(path, path.removesuffix(".py").replace("/", ".")))


def destination(work: Workspace, symbol: Symbol, given: str) -> str:
    """A module's path. One that does not exist is made in the package that its name starts with."""
    index, dotted = work.codebase.index, given.removesuffix(".py").replace("/", ".")
    modules = {source.module: source.path for source in index.sources.values() if source.path.endswith(".py")}
    package, _, name = dotted.rpartition(".")
    beside = definition(work, symbol).source.path.rpartition("/")[0]
    tails = [path for module, path in modules.items() if f".{module}".endswith(f".{index.modules.get(dotted, dotted)}")]
    if len(tails) == 1:
        return tails[0]
    require_name(name)
    front = modules.get(index.modules.get(package, ""), "")
    if package and not front.endswith("/__init__.py"):
        raise UsageError(f"There is no package `{package}` to hold `{name}`.", "Name a module in one that exists.")
    return f"{front.rpartition('/')[0] if package else beside}/{name}.py".lstrip("/")


def extracted_from(work: Workspace, request: Refactoring) -> tuple[Symbol, File, Span]:
    """The function that holds the code, its file, and the code's offsets."""
    index, named = work.codebase.index, which_symbol(work, request.symbol)
    holder = next((each for each in index.scopes.get(named, ()) if each.source.path.endswith(".py")), None)
    if holder is None:
        raise UsageError(f"`{named}` holds no code to extract.", "Name a file or a function.")
    source = holder.source
    within = source.span(holder.node) if named.name else (0, len(source.text))
    span = _lines(source, *request.lines) if request.lines else _only(source, request.code, within)
    owner = Outline(source.text).owner(source.position(span[0])[0])
    return Symbol(source.module, owner if owner[0] != "<" else ""), source, span


def _lines(source: File, first: int, last: int) -> Span:
    if not 1 <= first <= last <= len(source.lines):
        raise UsageError(f"{source.path} has no lines {first} to {last}.", f"It has {len(source.lines) - 1}.")
    return len("\n".join([*source.lines[: first - 1], ""])), len("\n".join(source.lines[:last]))


def _only(source: File, code: str, within: Span) -> Span:
    if (times := source.text.count(code, *within)) != 1:
        raise UsageError(f"`{code}` is written {times} times there.", "Quote code that is written once, or give lines.")
    start = source.text.index(code, *within)
    return start, start + len(code)
