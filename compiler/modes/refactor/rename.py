"""Renaming: the places that the impact found are rewritten, and the result is resolved again to see that they held."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from ....project.index.codebase import Codebase
from ....project.index.names import OUTSIDE, File, Site, Symbol
from ....project.index.references import BUILT_IN
from ...stages.request.name_clashes import clash, renamed
from . import dynamic_names
from .members import require_free_member
from .proposal import Proposal, Rewrite, Text, refusal, where

_PRIVATE = re.compile(r"__(?!\w*__$)\w+")


def rename(codebase: Codebase, symbol: Symbol, name: str, sites: Sequence[Site]) -> Proposal:
    chosen = [site for site in sites if site.likely or not site.why]
    _require_one_class(symbol, name, chosen)
    doubts = [each for site in chosen for each in _shared(symbol, site)]
    doubts += dynamic_names.on_rename(codebase, symbol, sites, name)
    if codebase.index.is_class(symbol.parent):
        doubts += require_free_member(codebase, symbol.parent, name)
    moves = {} if symbol.name else moved_files(codebase, symbol, name)
    return Proposal(_rewrite(chosen, symbol.last, name), moves, doubts)


def _rewrite(sites: Iterable[Site], old: str, new: str) -> dict[str, Text]:
    rewrites: dict[File, Rewrite] = {}
    for site in sites:
        if (start := site.offset) is not None:
            rewrite = rewrites.setdefault(site.source, Rewrite(site.source))
            rewrite.replace((start, start + len(old)), Text.new(new, (site.source.path, start)))
    return {source.path: rewrite.text() for source, rewrite in rewrites.items()}


def moved_files(codebase: Codebase, module: Symbol, name: str) -> dict[str, str]:
    files = [PurePosixPath(each.path) for each in codebase.index.sources.values() if each.module == module.module]
    if files[0].stem != "__init__":
        return {str(file): str(file.with_stem(name)) for file in files}
    folder = files[0].parent
    inside = (PurePosixPath(path) for path in codebase.index.project.files if path.startswith(f"{folder}/"))
    return {str(file): str(folder.with_name(name) / file.relative_to(folder)) for file in inside}


def check_references(
    before: Codebase, after: Codebase, symbol: Symbol, name: str, proposal: Proposal, sites: Sequence[Site]
) -> list[Site]:
    """Attributes and keywords must lead to the symbol just where they did. Returns what the new name may attract."""
    old_paths = {new: old for old, new in proposal.moves.items()}
    now = after.sites(renamed(symbol, name))
    was, has = _places(sites, {}), _places(now, old_paths)
    for path, line in was - has:
        raise clash(name, f"at {path}:{line} it would mean something else")
    for path, line in has - was:
        raise clash(name, f"{path}:{line} already uses it for something else")
    known = {(site.source.path, site.line) for site in sites if site.why}
    found = ((site, old_paths.get(site.source.path, site.source.path)) for site in now if _may_attract(site))
    return [
        replace(site, source=before.index.sources[path], likely=False, why=f"under the new name, {site.why}")
        for site, path in found
        if (path, site.line) not in known
    ]


def _may_attract(site: Site) -> bool:
    """Code that reads the new name off the renamed thing fails today, so it is not meant for that thing."""
    use = site.use
    if use and site.offset is not None and use.role in ("attribute", "keyword"):
        return bool(site.why) and isinstance(getattr(use.node, "ctx", None), ast.Store)
    return bool(site.why)


def _places(sites: Iterable[Site], paths: dict[str, str]) -> Counter[tuple[str, int]]:
    return Counter((paths.get(site.source.path, site.source.path), site.line) for site in sites if not site.why)


def _shared(symbol: Symbol, site: Site) -> Iterator[Site]:
    """A place that serves a namesake too cannot have both names."""
    if not site.use or site.use.role not in ("attribute", "keyword"):
        return
    for rival in sorted(each for each in site.rivals if each.name):
        raise refusal(f"{where(site.use)} means `{rival}` as well as `{symbol}`, so it can have neither name.")
    if site.rivals - {OUTSIDE} or (site.rivals and symbol.last in BUILT_IN):
        yield replace(site, why="it may also be meant for something of another type", likely=True)


def _require_one_class(symbol: Symbol, name: str, sites: Iterable[Site]) -> None:
    """Within a class, Python puts the class's name before one that starts with two underscores."""
    if private := next(filter(_PRIVATE.fullmatch, (symbol.last, name)), ""):
        uses = [site.use for site in sites]
        classes = {use.scope.within("class") if use and use.role not in ("string", "keyword") else None for use in uses}
        if len(classes) > 1:
            raise clash(private, "it is private to each class, and is used in more than one place")
