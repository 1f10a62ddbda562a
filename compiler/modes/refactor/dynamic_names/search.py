"""The symbol that is refactored, and the questions that each search for its spelling asks."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from .....project.index.codebase import Codebase
from .....project.index.names import ANYTHING, UNKNOWN, Scope, Site, Symbol, Use
from .....project.index.reflection import INERT_DECORATORS, string_pattern
from .....sandbox.guest.source import decorators, last_name
from ..proposal import doubt
from ..referents import Referents

UNSETTLED = frozenset({UNKNOWN, ANYTHING})
_ONLY_NAMING = (ast.Attribute, ast.MatchClass, ast.ClassDef, ast.ExceptHandler, ast.Expr)


def at(use: Use, why: str) -> Site:
    return Site(use.source, use.line, None, why=why, use=use)


def may_spell(node: ast.expr, *texts: str) -> bool:
    return any(re.fullmatch(string_pattern(node), text) for text in texts)


class NameSearch:
    def __init__(self, codebase: Codebase, symbol: Symbol, sites: Sequence[Site]) -> None:
        self.codebase, self.resolver, self.index = codebase, codebase.resolver, codebase.index
        self.symbol, self.name, self.kind = symbol, symbol.last, codebase.index.kind(symbol)
        self.is_member = self.kind in ("method", "attribute")
        self.referents = Referents(codebase.resolver)
        self.uses = [site.use for site in sites if site.use and not site.why]
        self.definitions = self.referents.own_bindings(symbol)

    def named(self, *names: str, roles: Sequence[str] = ("load", "attribute")) -> Iterator[Use]:
        return (use for name in names for use in self.index.uses.get(name, ()) if use.role in roles)

    def calls(self, *names: str) -> Iterator[tuple[Use, ast.Call]]:
        for use in self.named(*names):
            if call := self.index.call_of(use.node):
                yield use, call

    @cached_property
    def all_calls(self) -> list[tuple[Use, ast.Call]]:
        """Every call, with the first name in it, which knows the scope."""
        calls = (node for node in self.index.parents if isinstance(node, ast.Call))
        pairs = ((next(filter(None, map(self.index.use_at.get, ast.walk(call.func))), None), call) for call in calls)
        return [(use, call) for use, call in pairs if use]

    def may_be(self, node: ast.expr, scope: Scope, symbols: Iterable[Symbol], *, sure: bool = False) -> bool:
        """With `sure`, something of unknown type does not count."""
        found = self.resolver.values(node, scope)
        return not found.isdisjoint(symbols) or (not sure and not found.isdisjoint(UNSETTLED))

    def references(self, symbol: Symbol) -> list[Use]:
        return [site.use for site in self.codebase.search(symbol).sites() if site.use]

    def relatives(self, owner: Symbol) -> list[Symbol]:
        return sorted(each for each in self.resolver.relatives(owner) if each.name)

    def escapes(self, symbol: Symbol) -> bool:
        """Whether it is handed on as a value, so that it can be called or looked at under another name."""
        reads = (use for use in self.references(symbol) if use.role != "bind" and not use.origin)
        return any(self.decorated(symbol)) or not all(map(self._is_only_named, reads))

    def decorated(self, symbol: Symbol) -> Iterator[Site]:
        for use in self.referents.own_bindings(symbol):
            for decorator in decorators(use.node):
                if last_name(decorator) not in INERT_DECORATORS:
                    yield doubt(use.source, decorator, f"`@{last_name(decorator)}` may read the names in what it gets")

    def _is_only_named(self, use: Use) -> bool:
        """Whether it is called, or stands in an annotation, a pattern or a check of types, or before a dot."""
        parent = self.index.parents.get(use.node)
        if isinstance(parent, _ONLY_NAMING) or self.index.call_of(use.node):
            return True
        steps = pairwise([use.node, *self.index.ancestors(use.node)])
        annotates = any(
            inner in (getattr(outer, "annotation", 0), getattr(outer, "returns", 0)) for inner, outer in steps
        )
        return annotates or last_name(parent) in ("isinstance", "issubclass", "raises")
