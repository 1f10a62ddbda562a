"""From a symbol's references up to the tests: who calls it, who calls them, and so on."""

import ast
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from ...sandbox.guest.source import FUNCTIONS, is_dunder
from .flow import ValueFlow, fixture_uses
from .names import Site, Symbol, Use
from .references import ReferenceSearch
from .resolution import CONSTRUCTORS
from .results import Caller

_INFERENCES = 200
"""Direct references get all the questions for jedi that they need. Callers further up get what is left of these,
and after that a receiver of unknown type makes a possible caller."""
_SMALL = 50
"""Files. Each question costs more in a larger project, which therefore gets fewer."""

Edge = tuple[Use, bool]
"""A use, and whether it is certain."""


class Callers:
    def __init__(self, search: ReferenceSearch) -> None:
        self._search, self._resolver, self._index = search, search.resolver, search.index
        self._budget = _INFERENCES * min(1, _SMALL / (len(self._index.project.sources) or 1))
        self._found: dict[Symbol, Caller] = {}
        self._by_class: dict[str, dict[Symbol, list[Use]]] = {}
        self._searched: dict[Symbol, list[Edge]] = {}

    def of(self, sites: Iterable[Site]) -> list[Caller]:
        """Direct callers come first. Further up, a certain way to a caller is preferred to a shorter one."""
        queues = {True: deque[Symbol](), False: deque[Symbol]()}
        self._add(self._search.symbol, self._direct(sites), queues)
        deferred: list[tuple[Symbol, list[Edge]]] = []
        while queues[True]:
            edges = self._edges(symbol := queues[True].popleft())
            self._add(symbol, [edge for edge in edges if edge[1]], queues)
            deferred.append((symbol, edges))
        for symbol, edges in deferred:
            self._add(symbol, edges, queues)
        while queues[False]:
            symbol = queues[False].popleft()
            self._add(symbol, ((use, False) for use, _ in self._edges(symbol)), queues)
        return list(self._found.values())

    def _direct(self, sites: Iterable[Site]) -> list[Edge]:
        named = [(site.use, not site.why) for site in sites if site.use]
        edges = [*named, *self._implicit(self._search.symbol)]
        doubtful = {use for use, certain in named if not certain and use.role != "load"}
        passed = ValueFlow(self._resolver).callers(use for use, _ in edges if not use.origin and use not in doubtful)
        return sorted([*edges, *((use, False) for use in passed)], key=lambda edge: not edge[1])

    def tests(self) -> list[str]:
        return sorted({_test_id(symbol, caller) for symbol, caller in self._found.items() if caller.test})

    def _add(self, callee: Symbol, edges: Iterable[Edge], queues: dict[bool, deque[Symbol]]) -> None:
        for use, certain in edges:
            if use.owner not in self._found and use.owner != self._search.symbol and _runs(use):
                test = self._is_test(use)
                self._found[use.owner] = Caller(
                    symbol=str(use.owner),
                    path=use.source.path,
                    line=use.line,
                    calls=str(callee),
                    certain=certain,
                    test=test,
                )
                if not test and use.owner.name:
                    queues[certain].append(use.owner)

    def _edges(self, symbol: Symbol) -> list[Edge]:
        search = ReferenceSearch(self._resolver, self._search.inference, symbol, self._budget)
        named = [] if is_dunder(symbol.last) else self._named(search)
        return [*named, *self._implicit(symbol), *fixture_uses(self._index, symbol)]

    def _named(self, search: ReferenceSearch) -> list[Edge]:
        key = min(search.family, default=search.symbol)
        if key not in self._searched:
            self._searched[key] = [(site.use, not site.why) for site in search.sites() if site.use]
        return self._searched[key]

    def _implicit(self, symbol: Symbol) -> Iterator[Edge]:
        """A constructor is called through its class. Another special method may be, wherever an instance is."""
        if is_dunder(symbol.last) and self._index.is_class(symbol.parent):
            constructs, relatives = symbol.last in CONSTRUCTORS, self._resolver.relatives(symbol.parent)
            for use, certain in self._of_classes(symbol.parent):
                yield use, all([certain, constructs, self._index.call_of(use.node)])
            for name in ("cls", "__class__", "type", "super") if constructs else ("self",):
                yield from (
                    (use, False) for owner in sorted(relatives) for use in self._in_classes(name).get(owner, ())
                )

    def _of_classes(self, base: Symbol) -> Iterator[Edge]:
        for owner in sorted(self._resolver.relatives(base)):
            if base in self._resolver.ancestors(owner):
                yield from self._named(ReferenceSearch(self._resolver, self._search.inference, owner, self._budget))

    def _in_classes(self, name: str) -> dict[Symbol, list[Use]]:
        if name not in self._by_class:
            grouped = self._by_class[name] = defaultdict(list)
            for use in self._index.uses.get(name, ()):
                grouped[use.owner.parent].append(use)
        return self._by_class[name]

    def _is_test(self, use: Use) -> bool:
        if use.scope.within("doctest"):
            return True
        is_function = any(isinstance(each.node, FUNCTIONS) for each in self._index.bindings.get(use.owner, ()))
        return use.source.is_test and is_function and bool(re.match(r"test|set_?up", use.owner.last, re.IGNORECASE))


def _runs(use: Use) -> bool:
    return (
        not use.origin and use.role != "bind" and not isinstance(use.node, ast.Global) and use.owner.last != "__all__"
    )


def _test_id(symbol: Symbol, caller: Caller) -> str:
    """Doctests go by their file, and a `setUp` stands for its class."""
    if symbol.last.startswith("<doctest"):
        return caller.path
    tested = symbol if symbol.last.lower().startswith("test") else symbol.parent
    return "::".join(filter(None, [caller.path, *tested.name.split(".")]))
