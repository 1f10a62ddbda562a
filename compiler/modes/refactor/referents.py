"""The variable that a name reaches, through any imports. Unlike the resolver, it tells outside names apart."""

import ast
import builtins
from typing import NamedTuple

from ....project.index.names import OUTSIDE, UNKNOWN, Scope, Symbol, Use
from ....project.index.resolution import Resolver

_OF_THE_MODULE = ("__name__", "__file__", "__package__", "__doc__", "__spec__", "__path__")


class Referent(NamedTuple):
    symbol: Symbol
    """For something outside the project, its `name` is the dotted path."""
    copied_by: str = ""
    """The file whose `from … import` holds a copy of a variable that is bound again later."""


Found = frozenset[Referent]
_NOTHING: Found = frozenset()


def _just(symbol: Symbol) -> Found:
    return frozenset({Referent(symbol)})


class Referents:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.index = resolver, resolver.index

    def of_use(self, use: Use) -> Found:
        match use.role:
            case "attribute":
                return self.of(use.node)
            case "import":
                return self._imported(use, ())
            case "keyword":
                return _NOTHING
        return self.of_name(use.name, use.scope, use.node.lineno if use.role == "load" else None)

    def of(self, node: ast.AST) -> Found:
        """The referents of a name, or of an attribute of a module. Empty for any other expression."""
        if isinstance(node, ast.Attribute):
            return _NOTHING.union(*(self._attribute(owner.symbol, node.attr) for owner in self.of(node.value)))
        use = self.index.use_at.get(node)
        return self.of_use(use) if use and isinstance(node, ast.Name) else _NOTHING

    def symbols(self, node: ast.AST) -> set[Symbol]:
        return {each.symbol for each in self.of(node)}

    def outside_name(self, node: ast.AST) -> str:
        """`builtins.len` or `math.pi`, if that is all that the expression can be."""
        symbols = list(self.symbols(node))
        return symbols[0].name if len(symbols) == 1 and symbols[0].module == OUTSIDE.module else ""

    def of_name(self, name: str, scope: Scope, line: int | None = None) -> Found:
        home = scope.home_at(name, line)
        if home.kind != "module":
            return self._variable(home.symbol.child(name), ())
        if name in _OF_THE_MODULE:
            return _just(home.symbol.child(name))
        return self._global(home.symbol, name, ()) or self._undefined(name, home)

    def own_bindings(self, symbol: Symbol) -> list[Use]:
        """The places that bind a symbol, without imports and stubs."""
        uses = self.index.bindings.get(symbol, ())
        return [use for use in uses if not use.origin and not use.source.path.endswith(".pyi")]

    def is_rebound(self, symbol: Symbol) -> bool:
        """Whether code elsewhere assigns it: with `global` or `nonlocal`, or as an attribute."""
        if any(use.scope.symbol != symbol.parent for use in self.own_bindings(symbol)):
            return True
        return any(symbol in self.resolver.denotes(use) for use in self.stores(symbol.last))

    def is_fixed(self, symbol: Symbol) -> bool:
        """Whether it is bound once, and keeps that value."""
        uses = self.own_bindings(symbol)
        if len(uses) > 1 or self.is_rebound(symbol) or any(map(self._is_repeated, uses)):
            return False
        named = (use for use in self.index.uses.get(symbol.last, ()) if use.scope.symbol == symbol.parent)
        return not any(isinstance(use.node, ast.ExceptHandler) or is_deletion(use.node) for use in named)

    def stores(self, name: str) -> list[Use]:
        """The places that assign or delete an attribute of this name."""
        uses = self.index.uses.get(name, ())
        return [use for use in uses if use.role == "attribute" and not isinstance(use.node.ctx, ast.Load)]

    def exports(self, module: Symbol, name: str) -> bool:
        """Whether `import *` takes it."""
        if self.index.bindings.get(module.child("__all__")):
            return name in self.listed(module)
        return not name.startswith("_")

    def listed(self, module: Symbol) -> set[str]:
        uses = (use for use in self.index.uses.get("__all__", ()) if use.scope.symbol == module)
        nodes = (node for use in uses for node in ast.walk(self.index.statement(use.node)))
        return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}

    def _is_repeated(self, use: Use) -> bool:
        for node in () if isinstance(use.node, ast.arg) else self.index.ancestors(use.node):
            if isinstance(node, ast.For | ast.AsyncFor | ast.While | ast.comprehension):
                return True
            if node is use.scope.node:
                break
        return False

    def _undefined(self, name: str, home: Scope) -> Found:
        if hasattr(builtins, name):
            return _just(OUTSIDE.child(f"builtins.{name}"))
        stars = [star for star in self.index.stars.get(home.symbol, ()) if not self.index.module(star, home.source)]
        return frozenset(Referent(OUTSIDE.child(f"{star}.{name}")) for star in stars) or _just(UNKNOWN.child(name))

    def _attribute(self, owner: Symbol, name: str) -> Found:
        if owner.module == OUTSIDE.module:
            return _just(owner.child(name))
        return _NOTHING if owner.name else self._member(owner, name, ())

    def _member(self, module: Symbol, name: str, seen: tuple[Symbol, ...]) -> Found:
        inner = self.index.modules.get(f"{module.module}.{name}")
        missing = module.child(name) if name in _OF_THE_MODULE else UNKNOWN.child(name)
        return self._global(module, name, seen) or _just(Symbol(inner) if inner else missing)

    def _global(self, module: Symbol, name: str, seen: tuple[Symbol, ...]) -> Found:
        if module.child(name) in seen:
            return _NOTHING
        found = self._variable(module.child(name), seen)
        for star in self.index.stars.get(module, ()):
            source = self.index.scopes[module][0].source
            if (other := self.index.module(star, source)) and self.exports(other, name):
                found |= self._copied(self._global(other, name, (*seen, module.child(name))), source.path)
        return found

    def _variable(self, symbol: Symbol, seen: tuple[Symbol, ...]) -> Found:
        uses = self.index.bindings.get(symbol, ())
        return _NOTHING.union(*(self._imported(use, (*seen, symbol)) if use.origin else _just(symbol) for use in uses))

    def _imported(self, use: Use, seen: tuple[Symbol, ...]) -> Found:
        name, member = use.origin or ("", "")
        if not (module := self.index.module(name, use.source)):
            return _just(OUTSIDE.child(f"{name}.{member}" if member else name))
        return self._copied(self._member(module, member, seen), use.source.path) if member else _just(module)

    def _copied(self, found: Found, path: str) -> Found:
        return frozenset(
            each._replace(copied_by=path) if self.own_bindings(each.symbol) and self.is_rebound(each.symbol) else each
            for each in found
        )


def is_deletion(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del)
