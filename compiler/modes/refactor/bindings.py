"""The check that every name binds as before.

A variable is known by the places that bind it. Each place in the new text leads back to one in the old, so the
same check serves whether a definition was renamed, moved or copied.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from ....project.index.names import Symbol, Use
from .proposal import Origin, Proposal, refusal
from .referents import Referent, Referents

_Identity = frozenset[Hashable]


def require_same_bindings(before: Referents, after: Referents, proposal: Proposal) -> None:
    old_paths = {new: old for old, new in proposal.moves.items()}

    def old_path(path: str) -> str:
        return old_paths.get(path, path)

    def origin(use: Use) -> Origin | None:
        path, offset = place(use)
        text = proposal.texts.get(old_path(path))
        return text.origins[min(offset, len(text.origins) - 1)] if text else (old_path(path), offset)

    old, new = _Side(before, place, str), _Side(after, origin, old_path)
    touched = {*proposal.texts, *proposal.moves, *old_paths}
    names = old.names_in(touched) | new.names_in(touched)
    earlier: defaultdict[tuple[Origin | None, str], list[Use]] = defaultdict(list)
    for use in old.uses(names):
        earlier[place(use), use.role].append(use)
    for use in new.uses(names):
        for was in earlier.get((origin(use), use.role), ()):
            _require_same(old, was, new, use)


def place(use: Use) -> Origin:
    offset = use.offset
    return use.source.path, use.source.span(use.node)[0] if offset is None else offset


class _Side:
    """The program before or after, with its places given as those of the program before."""

    def __init__(
        self, referents: Referents, locate: Callable[[Use], Origin | None], path: Callable[[str], str]
    ) -> None:
        self._referents, self._index, self._locate, self._path = referents, referents.index, locate, path
        self._known: dict[Symbol, _Identity] = {}

    def names_in(self, paths: set[str]) -> set[str]:
        """Only a name that one of these files uses, or that one of them has as a module, can bind otherwise."""
        modules = (self._index.sources[path].module for path in paths if path in self._index.sources)
        used = {name for name, uses in self._index.uses.items() if any(use.source.path in paths for use in uses)}
        return used.union(*(module.split(".") for module in modules))

    def uses(self, names: set[str]) -> Iterator[Use]:
        return (use for name in sorted(names) for use in self._index.uses.get(name, ()) if use.role != "keyword")

    def identity(self, use: Use) -> _Identity:
        found = self._referents.of_use(use)
        return frozenset((self._variable(each.symbol), self._path(each.copied_by)) for each in found)

    def describe(self, use: Use) -> str:
        return " or ".join(sorted(map(_describe, self._referents.of_use(use)))) or "an attribute of an object"

    def _variable(self, symbol: Symbol) -> _Identity:
        if symbol not in self._known:
            places = frozenset(map(self._locate, self._referents.own_bindings(symbol)))
            self._known[symbol] = places or self._unplaced(symbol)
        return self._known[symbol]

    def _unplaced(self, symbol: Symbol) -> _Identity:
        """A module, a name that a module is given by Python, or something outside."""
        scopes = self._index.scopes.get(Symbol(symbol.module), ())
        return frozenset((self._path(scope.source.path), symbol.name) for scope in scopes) or frozenset({symbol})


def _require_same(old: _Side, was: Use, new: _Side, use: Use) -> None:
    meant = old.identity(was)
    if meant and meant != new.identity(use):
        now, then = new.describe(use), old.describe(was)
        change = f"would mean {now}, and not {then}" if now != then else "would be mixed up with a namesake"
        raise refusal(f"The name `{use.name}` clashes: at {was.source.path}:{was.line} it {change}.")


def _describe(meaning: Referent) -> str:
    symbol = meaning.symbol
    if symbol.module == "<unknown>":
        return "nothing"
    name = f"`{symbol.name if symbol.module == '<outside>' else symbol}`"
    return f"the copy of {name} that {meaning.copied_by} imports" if meaning.copied_by else name
