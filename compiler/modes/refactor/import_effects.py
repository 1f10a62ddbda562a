"""What happens when modules are imported: no new cycle may arise, and what they do on import must still be done."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache

from ....project.index.names import File, Site, Symbol
from ....project.index.reflection import INERT_DECORATORS
from ....project.index.resolution import union
from ....sandbox.guest.source import FUNCTIONS, decorators, last_name, prefixes
from .import_statements import is_for_types
from .proposal import refusal
from .referents import Referents

_Edge = tuple[str, str]
"""A module that is loaded, and the name that is taken from it."""


def check_imports(before: Referents, after: Referents, paths: Iterable[str]) -> list[Site]:
    """Refuse a new import cycle through the changed files, and return the doubts about what their imports do."""
    old, new, doubts = ImportGraph(before), ImportGraph(after), []
    for source in (after.index.sources[path] for path in paths if path.endswith(".py")):
        earlier = old.edges(source.module)
        for module, _ in (edge for edge in new.edges(source.module) if edge not in earlier):
            if source.module in new.loaded(module):
                raise refusal(
                    f"`{source.module}` and `{module}` would import each other, which can fail on start-up.",
                    "First move what both of them need into a module of its own.",
                )
        if (was := before.index.sources.get(source.path)) and (module := _reordered_module(old, new, source.module)):
            why = f"`{module}` does work when it is imported, and this file would no longer load it as it does now"
            doubts.append(Site(was, 1, None, why=why))
    return doubts


def _reordered_module(old: "ImportGraph", new: "ImportGraph", entry: str) -> str:
    then, now = ([each for each in side.loaded(entry) if old.acts(each) or new.acts(each)] for side in (old, new))
    return next((one or other for one, other in zip([*then, ""], [*now, ""], strict=False) if one != other), "")


class ImportGraph:
    def __init__(self, referents: Referents) -> None:
        self._referents, self._index = referents, referents.index
        self.edges, self.acts = cache(self._edges), cache(self._acts)

    def loaded(self, entry: str) -> list[str]:
        """The modules that importing `entry` runs, in the order in which they end."""
        seen, done, stack = {entry}, [], [(entry, iter(self.edges(entry)))]
        while stack:
            if edge := next((each for each in stack[-1][1] if each[0] not in seen), None):
                seen.add(edge[0])
                stack.append((edge[0], iter(self.edges(edge[0]))))
            else:
                done.append(stack.pop()[0])
        return done

    def _run(self, module: str) -> Iterator[tuple[File, ast.AST]]:
        for scope in self._index.scopes.get(Symbol(module), ()):
            if scope.source.path.endswith(".py"):
                yield from ((scope.source, each) for each in _on_import(scope.node))

    def _edges(self, module: str) -> list[_Edge]:
        found: list[_Edge] = []
        for source, node in self._run(module):
            if isinstance(node, ast.alias):
                for name, member in self._taken(node, source):
                    found += self._path(name, member, source)
        return found

    def _taken(self, alias: ast.alias, source: File) -> list[_Edge]:
        if alias.name == "*":
            return [(star, "*") for star in self._index.stars.get(Symbol(source.module), ())]
        module, member = self._index.use_at[alias].origin or ("", "")
        return [(module, member) if member else (alias.name, "")]

    def _path(self, name: str, member: str, importer: File) -> list[_Edge]:
        """The packages on the way come first, but for those that the importer is in: they have been started."""
        if inner := self._index.module(f"{name}.{member}", importer):
            name, member = inner.module, ""
        if not (target := self._index.module(name, importer)):
            return []
        way = [(package, "") for package in prefixes(target.module)[:-1]] + [(target.module, member)]
        return [each for each in way if each[1] or not f"{importer.module}.".startswith(f"{each[0]}.")]

    def _acts(self, module: str) -> bool:
        """Whether importing it calls, or changes, something that is not its own."""
        return any(self._is_foreign(root, module) for _, node in self._run(module) for root in self._acted_on(node))

    def _acted_on(self, node: ast.AST) -> list[ast.expr]:
        match node:
            case ast.Expr(ast.Call() as call):
                return [call]
            case ast.Attribute(value, _, ast.Store() | ast.Del()) | ast.Subscript(value, _, ast.Store() | ast.Del()):
                return [value]
            case ast.AugAssign(target):
                return [target]
        return [*filter(_may_register, decorators(node)), *filter(self.has_hooks, getattr(node, "bases", ()))]

    def has_hooks(self, base: ast.expr) -> bool:
        """Whether a class of the project learns of it when a class is derived from `base`."""
        resolver = self._referents.resolver
        use = self._index.use_at.get(base.value if isinstance(base, ast.Subscript) else base)
        owners = union(map(resolver.ancestors, resolver.values(use.node, use.scope) if use else ()))
        return any(map(self._has_hook, filter(self._index.is_class, owners)))

    def _has_hook(self, owner: Symbol) -> bool:
        if self._index.bindings.get(owner.child("__init_subclass__")) or self._index.uses.get("__subclasses__"):
            return True
        return any(has_metaclass(scope.node) for scope in self._index.scopes[owner])

    def _is_foreign(self, node: ast.expr, module: str) -> bool:
        while not isinstance(node, ast.Name) and (inner := getattr(node, "func", None) or getattr(node, "value", None)):
            if not isinstance(inner, ast.expr):
                return False
            node = inner
        return any(each.symbol.module != module or self._reaches_out(each.symbol) for each in self._referents.of(node))

    def _reaches_out(self, symbol: Symbol) -> bool:
        """Whether a function of the module's own mentions anything of another module."""
        nodes = [use.node for use in self._referents.own_bindings(symbol) if isinstance(use.node, FUNCTIONS)]
        found = (each.symbol for node in nodes for part in ast.walk(node) for each in self._referents.of(part))
        return any(
            each.module != symbol.module and not each.name.startswith(("builtins.", "typing.")) for each in found
        )


def has_metaclass(node: ast.AST) -> bool:
    return any(each.arg == "metaclass" and last_name(each.value) != "ABCMeta" for each in getattr(node, "keywords", ()))


def _may_register(decorator: ast.expr) -> bool:
    return last_name(decorator) not in INERT_DECORATORS and not ast.unparse(decorator).startswith("pytest.")


def _on_import(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run when the module is imported."""
    yield node
    is_main = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
    if is_main or is_for_types(node):
        children = getattr(node, "orelse", [])
    else:
        children = [] if isinstance(node, (*FUNCTIONS, ast.Lambda)) else ast.iter_child_nodes(node)
    for child in children:
        yield from _on_import(child)
