"""The places where code names a symbol, under its own name or another."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ...sandbox.guest.source import last_name
from .inference import Inference
from .names import ANYTHING, OUTSIDE, UNKNOWN, Site, Symbol, Use
from .resolution import Resolver, Symbols, union

BUILT_IN = frozenset(name for kind in (str, bytes, int, float, list, dict, set) for name in dir(kind))
_LOADERS = ("import_module", "__import__", "spec_from_file_location", "importorskip")


class ReferenceSearch:
    """For one symbol and its overrides. jedi is asked until it has had `budget` questions in all."""

    def __init__(self, resolver: Resolver, inference: Inference, symbol: Symbol, budget: float = float("inf")) -> None:
        self.resolver, self.inference, self.index = resolver, inference, resolver.index
        self.symbol, self.name, self._budget = symbol, symbol.last, budget
        self.family = resolver.family(symbol)
        self.is_member = bool(symbol.name) and self.index.is_class(symbol.parent)

    def sites(self) -> Iterator[Site]:
        spellings = [self.name]
        meanings = self.family | {UNKNOWN, ANYTHING} | (self.duck_types if self.is_member else frozenset())
        for name in spellings:
            for use in self.resolver.uses_of(name, meanings):
                if site := self._site(use):
                    yield site
                    if not site.why and (alias := getattr(use.node, "asname", None)) and alias not in spellings:
                        spellings.append(alias)

    def is_target(self, found: Symbols) -> bool:
        return not self.family.isdisjoint(found)

    def may_be_target(self, found: Symbols) -> bool:
        """Whether an attribute of something unknown could be the symbol."""
        if self.is_member:
            return bool(found & {UNKNOWN, ANYTHING} or found & self.duck_types)
        return bool(found & {UNKNOWN, ANYTHING}) and "." not in self.symbol.name and self._module_escapes

    @cached_property
    def duck_types(self) -> Symbols:
        """Namesakes that a Protocol ties to the symbol, though no inheritance does."""
        own = any(self._is_protocol(each.parent) for each in self.family)
        return frozenset(each for each in self._namesakes if own or self._is_protocol(each.parent))

    def _site(self, use: Use) -> Site | None:
        found = self.resolver.denotes(use)
        if self._needs_inference(use, found):
            found = (found - {UNKNOWN}) | self.inference.denotes(use)
        if self.is_target(found):
            site = replace(Site.at(use, self.name, kind=self._kind(use)), rivals=found - self.family)
            lost = use.name == self.name and site.offset is None
            return Site.at(use, self.name, why="the name could not be located in this line") if lost else site
        why = self._doubt(use, found) if use.name == self.name else ""
        return Site.at(use, self.name, why=why, likely=self.is_unique and use.role != "keyword") if why else None

    def _needs_inference(self, use: Use, found: Symbols) -> bool:
        unsettled = UNKNOWN in found and not self.is_target(found) and self.may_be_target(found)
        return use.role == "attribute" and use.name == self.name and unsettled and self.inference.asked < self._budget

    def _doubt(self, use: Use, found: Symbols) -> str:
        if self.is_member and found & self.duck_types:
            return "a Protocol may tie this namesake to it"
        if use.role == "keyword":
            return "it is not known what takes this keyword" if self._may_take(use, found) else ""
        if use.role == "attribute":
            return f"the type of `{ast.unparse(use.node.value)[:60]}` is not known" if self.may_be_target(found) else ""
        is_global = "." not in self.symbol.name
        return "it is not known where this name comes from" if is_global and UNKNOWN in found else ""

    def _may_take(self, use: Use, found: Symbols) -> bool:
        callee = last_name(self.index.parents[use.node])
        if self.index.kind(self.symbol) == "attribute":
            return callee != "partial" and bool(self.resolver.forwarded_to(self.index.parents[use.node], use.scope))
        return self.index.kind(self.symbol) == "parameter" and (
            callee == "partial" or (callee == self.symbol.parent.last and bool(found & {UNKNOWN, ANYTHING}))
        )

    def _kind(self, use: Use) -> str:
        if use.scope.within("doctest"):
            return "doctest"
        if use.origin:
            return "re-export" if use.source.path.endswith("__init__.py") else "import"
        if use in self.index.bindings[self.symbol]:
            return "definition"
        if use.role == "bind":
            return "override" if len(self.family) > 1 else "definition"
        kind = "call" if self.index.call_of(use.node) else "use"
        return kind if use.name == self.name else f"{kind} by alias"

    def _is_protocol(self, owner: Symbol) -> bool:
        return any(last_name(base) == "Protocol" for base, _ in self.resolver.base_nodes(owner))

    @cached_property
    def _namesakes(self) -> Symbols:
        """Other members of classes, by the same name."""
        uses = self.index.uses.get(self.name, ())
        classes = {scope.symbol for use in uses if (scope := use.scope.within("class"))}
        return (
            frozenset(each for owner in classes if self.index.bindings.get(each := owner.child(self.name)))
            - self.family
        )

    @cached_property
    def is_unique(self) -> bool:
        """Nothing else that is in sight has the name."""
        bound = (
            self.resolver.denotes(use)
            for use in self.index.uses[self.name]
            if use.role == "bind" and not use.scope.parent
        )
        return not (self._namesakes or union(bound) - self.family - {OUTSIDE} or self.name in BUILT_IN)

    @cached_property
    def _module_escapes(self) -> bool:
        """Whether a module that holds the symbol is ever passed around, or may be loaded by name."""
        uses = self.index.uses
        if any(map(uses.get, _LOADERS)) or any(
            last_name(getattr(use.node, "value", None)) == "sys" for use in uses.get("modules", ())
        ):
            return True
        holders = {use.scope.top.symbol for use in uses.get(self.name, ()) if use.role == "bind"} | {*self.index.stars}
        holders = {each for each in holders if self.is_target(self.resolver.members([each], self.name))}
        return any(self._is_passed(use) for holder in holders for use in self._uses_of_module(holder))

    def _uses_of_module(self, module: Symbol) -> Iterator[Use]:
        named = self.index.uses.get(module.last, ())
        for name in {module.last, *filter(None, (getattr(use.node, "asname", None) for use in named))}:
            for use in self.index.uses.get(name, ()):
                if use.role in ("load", "attribute") and module in self.resolver.denotes(use):
                    yield use

    def _is_passed(self, use: Use) -> bool:
        parent = self.index.parents.get(use.node)
        looked_into = isinstance(parent, ast.Call) and last_name(parent) in ("getattr", "hasattr", "setattr", "object")
        return not (isinstance(parent, ast.Attribute) or looked_into)
