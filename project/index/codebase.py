"""One project, read once, and the questions that can be put to it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...core.garbage import uncollected
from ..model import Project
from .callers import Callers
from .index import Index
from .inference import Inference
from .names import Site, Symbol
from .references import ReferenceSearch
from .reflection import Reflection
from .resolution import Resolver
from .results import Impact, Reference, Uncertain


class Codebase:
    def __init__(self, project: Project, scratch: Path) -> None:
        with uncollected():  # Nothing of an index is garbage, and looking for some would double the time to build it.
            self.index = Index(project)
        self.resolver = Resolver(self.index)
        self.inference = Inference(self.index, scratch)

    def search(self, symbol: Symbol) -> ReferenceSearch:
        return ReferenceSearch(self.resolver, self.inference, symbol)

    def sites(self, symbol: Symbol) -> list[Site]:
        search = self.search(symbol)
        return sorted([*search.sites(), *Reflection(search).sites()], key=lambda site: (site.source.path, site.line))

    def impact(self, symbol: Symbol, sites: Sequence[Site] | None = None) -> Impact:
        sites = self.sites(symbol) if sites is None else sites
        callers = Callers(self.search(symbol))
        found = callers.of(sites)
        references = {_key(site): Reference(**_place(site), kind=site.kind) for site in sites if not site.why}
        return Impact(
            symbol=str(symbol),
            kind=self.index.kind(symbol),
            references=list(references.values()),
            uncertain=[*uncertain(sites), *self.index.unread],
            callers=found,
            tests=callers.tests(),
        )


def uncertain(sites: Iterable[Site]) -> list[Uncertain]:
    doubts = {_key(site): Uncertain(**_place(site), why=site.why, likely=site.likely) for site in sites if site.why}
    return list(doubts.values())


def _key(site: Site) -> object:
    return site.source, site.line, site.why, site.likely and site.why


def _place(site: Site) -> dict[str, Any]:
    text = site.source.lines[site.line - 1].strip()[:160]
    return {
        "path": site.source.path,
        "line": site.line,
        "within": str(site.use.owner) if site.use else "",
        "text": text,
    }
