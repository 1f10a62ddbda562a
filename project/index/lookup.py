"""From what a person calls a symbol to the symbol."""

from difflib import get_close_matches

from ...core.errors import UsageError
from .index import Index
from .names import File, Symbol
from .resolution import Resolver

_SHOWN = 12


def find_symbol(index: Index, text: str) -> Symbol:
    found = candidates(index, text)
    if len(found) > 1:
        more = ", …" if len(found) > _SHOWN else ""
        listed = ", ".join(map(str, found[:_SHOWN]))
        raise UsageError(f"`{text}` could be any of {len(found)} symbols.", f"Name one of: {listed}{more}")
    return found[0]


def candidates(index: Index, text: str) -> list[Symbol]:
    """Never empty. A name, any dotted tail of a symbol, or `path.py::name`."""
    if found := matches(index, text):
        return found
    names = {symbol.last: symbol for symbol in definitions(index) if not is_local(index, symbol)}
    near = get_close_matches(_dotted(index, text).rpartition(".")[2], names, n=3)
    hint = (
        f"Did you mean {' or '.join(f'`{names[name]}`' for name in near)}?" if near else "Check --workdir and the name."
    )
    unread = "".join(f" {each.path} was not searched: {each.why}." for each in index.unread[:3])
    raise UsageError(f"No symbol `{text[:200]}` is defined in the project.{unread}", hint)


def matches(index: Index, text: str) -> list[Symbol]:
    """Overrides count as one symbol."""
    wanted, resolver = _dotted(index, text), Resolver(index)
    found = [symbol for symbol in definitions(index) if f".{symbol}".endswith(f".{wanted}")]
    if not found and "." in wanted:
        found = [each for each in resolver.dotted(wanted, File("", "")) if each.name]

    def rank(symbol: Symbol) -> tuple[bool, bool, bool]:
        """A whole path hides a tail, anything hides a local variable, and a function hides its module."""
        return "." in wanted and str(symbol) == wanted, not is_local(index, symbol), bool(symbol.name)

    best = max(map(rank, found), default=None)
    return sorted({resolver.family(each): each for each in sorted(found, reverse=True) if rank(each) == best}.values())


def definitions(index: Index) -> list[Symbol]:
    own = [symbol for symbol, uses in index.bindings.items() if any(not use.origin for use in uses)]
    modules = {Symbol(source.module) for source in index.sources.values() if source.module != source.path}
    return [symbol for symbol in (*own, *modules) if "<doctest" not in symbol.name]


def is_local(index: Index, symbol: Symbol) -> bool:
    return any(
        scope.within("function") or scope.kind == "comprehension" for scope in index.scopes.get(symbol.parent, ())
    )


def _dotted(index: Index, text: str) -> str:
    text = text.strip().strip("`'\"\u2018\u2019\u201c\u201d").removesuffix("()").removeprefix("./")
    path, _, name = text.replace("::", ":", 1).partition(":")
    module = index.sources[path].module if path in index.sources else path
    return ".".join(filter(None, [module, *name.split("::")]))
