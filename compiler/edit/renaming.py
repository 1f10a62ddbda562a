"""Renaming: rope rewrites the places that the impact found, and the result is resolved again to see that they held."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ...core.errors import BlockedError, UsageError
from .impact.names import Symbol
from .impact.sites import Site
from .impact.survey import Survey
from .request import require_name
from .roping import rename_at
from .workspace import Changes, Workspace


def new_name(work: Workspace, symbol: Symbol, wanted: str) -> str:
    """`wanted` may repeat the symbol's module or class."""
    *place, name = wanted.removesuffix(".py").replace("/", ".").split(".")
    require_name(name)
    if place and not f".{symbol}".endswith(f".{place[-1]}.{symbol.last}"):
        raise UsageError(f"`{wanted}` is in another place than `{symbol}`.", "Ask for the move and the rename apart.")
    if name == symbol.last:
        raise UsageError(f"`{symbol}` already has that name.", "Give another.")
    _require_free(work, symbol, name)
    return name


def _require_free(work: Workspace, symbol: Symbol, name: str) -> None:
    """A clash that is plain to see is refused before any test is run."""
    index = work.survey.index
    if not symbol.name:
        if renamed(symbol, name).module in index.modules:
            raise _clash(name, "a module of that name exists")
        return
    for owner in sorted(work.survey.resolver.relatives(symbol.parent)):
        for use in index.bindings.get(owner.child(name), ()):
            raise _clash(name, f"it is already bound at {use.source.path}:{use.line}")


def renamed(symbol: Symbol, name: str) -> Symbol:
    return symbol.parent.child(name) if symbol.name else Symbol(symbol.module.removesuffix(symbol.last) + name)


def rename(work: Workspace, symbol: Symbol, name: str, sites: Sequence[Site]) -> Changes:
    offsets: defaultdict[str, set[int]] = defaultdict(set)
    for site in sites:
        if site.offset is not None and (site.likely or not site.why):
            offsets[site.source.path].add(site.offset)
    texts = {path: rename_at(work.text(path), places, symbol.last, name) for path, places in offsets.items()}
    changes = work.written(texts)
    moves = {} if symbol.name else moved_files(work, symbol, name)
    for old, new in moves.items():
        changes |= {new: (work.read(old, changes) or b"").decode("latin-1"), old: None}
    with work.changed(changes) as project:
        after = Survey(project, project.root.parent).sites(renamed(symbol, name))
    _require_same(name, _places(sites, moves), _places(after, {}))
    return changes


def moved_files(work: Workspace, module: Symbol, name: str) -> dict[str, str]:
    files = [PurePosixPath(each.path) for each in work.survey.index.sources.values() if each.module == module.module]
    if files[0].stem != "__init__":
        return {str(file): str(file.with_stem(name)) for file in files}
    folder = files[0].parent
    inside = (PurePosixPath(path) for path in work.project.files if path.startswith(f"{folder}/"))
    return {str(file): str(folder.with_name(name) / file.relative_to(folder)) for file in inside}


def _places(sites: Iterable[Site], moves: dict[str, str]) -> Counter[tuple[str, int]]:
    return Counter((moves.get(site.source.path, site.source.path), site.line) for site in sites if not site.why)


def _require_same(name: str, before: Counter[tuple[str, int]], after: Counter[tuple[str, int]]) -> None:
    for path, line in before - after:
        raise _clash(name, f"at {path}:{line} it would mean something else")
    for path, line in after - before:
        raise _clash(name, f"{path}:{line} already uses it for something else")


def _clash(name: str, cause: str) -> BlockedError:
    return BlockedError(f"The name `{name}` clashes: {cause}.", "Nothing was changed. Choose another name.")
