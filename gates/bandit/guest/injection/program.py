"""The project's modules, parsed when first needed: what binds each name, and who calls each function."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import filterfalse
from pathlib import Path

from .....core.findings import Finding
from .....sandbox.guest.graphs import breadth_first
from .....sandbox.guest.scopes import ScopeTable
from .....sandbox.guest.source import Function, base_name, bound_name, imported_from, package_of
from ....guest.source import CheckedFile, read

_DEEPEST = 8
"""Names may be defined by each other."""


class Program(ScopeTable):
    def __init__(self, root: str, modules: Mapping[str, str], unchecked: list[Finding]) -> None:
        """`modules` has the dotted name of each Python file."""
        super().__init__()
        self.root, self.modules, self.unchecked = root, modules, unchecked
        self._paths = {name: path for path, name in modules.items() if not path.endswith(".pyi")}
        self._sources: dict[str, CheckedFile | None] = {}
        self._by_tree: dict[ast.AST, CheckedFile] = {}
        self._contents: dict[str, bytes] = {}
        self._variables: dict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)
        self._families: dict[ast.ClassDef, list[str | ast.AST]] = {}
        self._mentions: dict[str, list[ast.AST]] = defaultdict(list)
        self._paths_with, self._holder = cache(self._find_paths), cache(self._find_holder)
        self._uses: dict[ast.AST, tuple[int, list[ast.AST]]] = {}
        """For a definition: how many mentions of its name have been looked at, and those that may mean it."""

    def load(self, path: str) -> CheckedFile | None:
        if path not in self._sources:
            source = self._sources[path] = next(read(self.root, [path], self.unchecked), None)
            if source:
                self._index(source)
        return self._sources[path]

    def _index(self, source: CheckedFile) -> None:
        self._by_tree[source.tree] = source
        for node in list(filter(name_of, self.add(source.tree))):
            self._mentions[name_of(node)].append(node)
            if not isinstance(node, ast.Attribute):
                self._variables[self.owner(node), name_of(node)].append(node)

    def source(self, node: ast.AST) -> CheckedFile:
        return self._by_tree[self.scope_at[node].top.node]

    def owner(self, node: ast.AST) -> ast.AST:
        """The scope of the variable that `node` names."""
        return self.scope_at[node].home(name_of(node)).node

    def variable(self, scope: ast.AST, name: str) -> list[ast.AST]:
        """Every node that binds or uses it."""
        return self._variables.get((scope, name), [])

    def namesakes(self, node: ast.AST) -> list[ast.AST]:
        return self.variable(self.owner(node), name_of(node))

    def mentions(self, name: str, before: str = "", after: str = "") -> list[ast.AST]:
        """The nodes of that name. Only files in which it stands between `before` and `after` need to be parsed."""
        for path in self._paths_with(name, before, after):
            self.load(path)
        return list(self._mentions[name])

    def uses_elsewhere(self, node: ast.AST) -> list[ast.AST]:
        """The other modules' uses of the module's variable that `node` names."""
        if isinstance(node, ast.Attribute) or not isinstance(self.owner(node), ast.Module):
            return []
        module, name = self.modules[self.source(node).path], name_of(node)
        uses: list[ast.AST] = []
        for each in self.mentions(name):
            if isinstance(each, ast.alias) and self.imported(each) == f"{module}.{name}":
                uses += filterfalse(is_binder, self.namesakes(each))
            elif isinstance(each, ast.Attribute) and module in self.meanings(each.value):
                uses.append(each)
        return uses

    def defines(self, name: str) -> bool:
        """Whether any file has a function of that name."""
        return bool(self._paths_with(name, r"def\s+", ""))

    def _find_paths(self, name: str, before: str, after: str) -> list[str]:
        if not self._contents:
            self._contents = {path: Path(self.root, path).read_bytes() for path in self.modules}
        if not name.isascii():
            return list(self._contents)
        word, pattern = name.encode(), re.compile(rf"{before}{name}\b(?<!\w{name}){after}".encode())
        return [path for path, data in self._contents.items() if word in data and pattern.search(data)]

    def imported(self, alias: ast.alias) -> str:
        """The dotted name of what an import binds."""
        statement = self.parents[alias]
        if not isinstance(statement, ast.ImportFrom):
            return alias.name if alias.asname else bound_name(alias)
        path = self.source(alias).path
        return f"{imported_from(statement, package_of(self.modules[path], path))}.{alias.name}"

    def member(self, dotted: str) -> tuple[list[ast.AST], list[str]] | None:
        """For a name in one of the project's modules: its variable's nodes, and the attributes that follow it."""
        parts = dotted.split(".")
        for length in range(len(parts) - 1, 0, -1):
            if path := self._paths.get(".".join(parts[:length])):
                return self._global(path, parts[length], {path}), parts[length + 1 :]
        return None

    def _global(self, path: str, name: str, seen: set[str]) -> list[ast.AST]:
        if not (source := self.load(path)):
            return []
        nodes = list(self.variable(source.tree, name))
        for module in self._starred(source):
            if (other := self._paths.get(module)) and other not in seen:
                nodes += self._global(other, name, seen | {other})
        return nodes

    def _starred(self, source: CheckedFile) -> list[str]:
        aliases = self.variable(source.tree, "*")
        return [self.imported(alias).removesuffix(".*") for alias in aliases if isinstance(alias, ast.alias)]

    def meanings(self, node: ast.AST, depth: int = 0) -> list[str | ast.AST]:
        """What an expression may stand for: dotted names from outside the project, and the project's definitions."""
        match node:
            case _ if depth > _DEEPEST:
                return []
            case ast.Name():
                return self._variable_meanings(node, depth)
            case ast.Attribute(value=owner, attr=name) | ast.Call(
                ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]
            ):
                return [found for each in self.meanings(owner, depth + 1) for found in self._within(each, name, depth)]
            case ast.IfExp():
                return self.meanings(node.body, depth + 1) + self.meanings(node.orelse, depth + 1)
            case ast.Call(args=[ast.Constant(str(name))]) if base_name(node) in ("__import__", "import_module"):
                return [name]
        return []

    def _variable_meanings(self, node: ast.Name, depth: int) -> list[str | ast.AST]:
        if any(map(is_binder, self.namesakes(node))):
            return self._bound_to(self.namesakes(node), depth)
        starred = [found for name in self.star_imported(node) for found in self._named(name, depth + 1)]
        return [f"builtins.{node.id}", *starred] if hasattr(builtins, node.id) else starred

    def star_imported(self, node: ast.Name) -> list[str]:
        """What a name that its file does not bind may be."""
        return [f"{module}.{node.id}" for module in self._starred(self.source(node))]

    def _bound_to(self, nodes: Sequence[ast.AST], depth: int) -> list[str | ast.AST]:
        found: list[str | ast.AST] = []
        for node in filter(is_binder, nodes):
            match node, self.parents[node]:
                case ast.alias() as alias, _:
                    found += self._named(self.imported(alias), depth + 1)
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef(), _:
                    found.append(node)
                case _, ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                    found += self.meanings(value, depth + 2)
        return found

    def _named(self, dotted: str, depth: int) -> list[str | ast.AST]:
        member = None if depth > _DEEPEST else self.member(dotted)
        is_variable = member and not member[1] and any(map(is_binder, member[0])) and dotted not in self._paths
        return self._bound_to(member[0], depth) if member and is_variable else [dotted]

    def _within(self, owner: str | ast.AST, name: str, depth: int) -> list[str | ast.AST]:
        if isinstance(owner, str):
            return self._named(f"{owner}.{name}", depth + 1)
        return self._bound_to(self.class_members(owner, name), depth + 1) if isinstance(owner, ast.ClassDef) else []

    def lineage(self, definition: ast.ClassDef) -> list[str | ast.AST]:
        """The class and its ancestors."""
        return breadth_first([definition], self._bases)

    def _bases(self, heir: str | ast.AST) -> list[str | ast.AST]:
        bases = [base.value if isinstance(base, ast.Subscript) else base for base in getattr(heir, "bases", ())]
        return [meaning for base in bases for meaning in self.meanings(base)]

    def class_members(self, definition: ast.ClassDef, name: str) -> list[ast.AST]:
        """What the class, its ancestors and its descendants bind under `name`, and their uses of `self.name`."""
        if definition not in self._families:
            self._families[definition] = []  # A base may be looked up in the class itself.
            self._families[definition] = [*self.lineage(definition), *breadth_first([definition], self._heirs)]
        return [node for node in self._mentions[name] if self._holder(node) in self._families[definition]]

    def _heirs(self, base: ast.ClassDef) -> list[ast.ClassDef]:
        around = {self.statement(node) for node in self.mentions(base.name, r"class\s[^:]*")}
        heirs = [each for each in around if isinstance(each, ast.ClassDef) and base in self.lineage(each)]
        return sorted(heirs, key=lambda heir: heir.name)

    def _find_holder(self, node: ast.AST) -> ast.ClassDef | None:
        if isinstance(node, ast.Attribute):
            return self.class_of(node.value)
        owner = self.owner(node)
        return owner if isinstance(owner, ast.ClassDef) else None

    def class_of(self, node: ast.AST) -> ast.ClassDef | None:
        """The class of a method's `self` or `cls`."""
        holder = self.scope_at[node].class_of(name_of(node)) if isinstance(node, ast.Name | ast.arg) else None
        return holder.node if holder and isinstance(holder.node, ast.ClassDef) else None

    def callees(self, call: ast.Call) -> list[str | ast.AST]:
        if isinstance(call.func, ast.Attribute) and (holder := self.class_of(call.func.value)):
            return [node for node in self.class_members(holder, call.func.attr) if isinstance(node, Function)]
        return self.meanings(call.func)

    def callers(self, function: Function) -> tuple[list[ast.Call], bool]:
        """The calls that may be of `function`, and whether there can be no others."""
        named = self._called_as(function)
        is_private = self._is_private(named)
        mentions = self.mentions(named.name, after="" if is_private else r"\(")
        seen, uses = self._uses.get(named, (0, []))
        uses = uses + [node for node in mentions[seen:] if self._may_mean(node, named)]
        self._uses[named] = len(mentions), uses
        calls = list(filter(None, map(self.call_of, uses)))
        return calls, bool(calls) and len(calls) == len(uses) and is_private

    def _called_as(self, function: Function) -> Function | ast.ClassDef:
        holder = self.parents[function]
        return holder if isinstance(holder, ast.ClassDef) and function.name == "__init__" else function

    def _may_mean(self, node: ast.AST, definition: Function | ast.ClassDef) -> bool:
        if isinstance(node, ast.Attribute) and isinstance(self.parents[definition], ast.ClassDef):
            return not self._is_own_field(node, self.parents[definition])
        return isinstance(node, ast.Name | ast.Attribute) and definition in self.meanings(node)

    def _is_own_field(self, node: ast.Attribute, other: ast.AST) -> bool:
        """Whether `node` is `self.name` in a class that has no base, is no base of `other`, and sets that field."""
        holder = self.parents.get(node)
        while holder and not isinstance(holder, ast.ClassDef):
            holder = self.parents.get(holder)
        if not holder or holder is other or holder.bases or getattr(other, "bases", None):
            return False
        return _is_on_self(node) and node.attr in _stored_fields(holder)

    def _is_private(self, definition: Function | ast.ClassDef) -> bool:
        """A decorator may hand it to anyone."""
        plain = {"staticmethod", "classmethod", "cache", "lru_cache", "contextmanager"}
        is_hidden = definition.name.startswith("_") and not definition.name.endswith("__")
        is_local = isinstance(self.owner(definition), Function)
        return (is_hidden or is_local) and plain.issuperset(map(base_name, definition.decorator_list))


@cache
def _stored_fields(holder: ast.ClassDef) -> set[str]:
    attributes = (each for each in ast.walk(holder) if isinstance(each, ast.Attribute))
    return {each.attr for each in attributes if is_stored(each) and _is_on_self(each)}


def _is_on_self(node: ast.Attribute) -> bool:
    return isinstance(node.value, ast.Name) and node.value.id == "self"


def name_of(node: ast.AST) -> str:
    return base_name(node) if isinstance(node, ast.Name | ast.Attribute) else bound_name(node)


def is_binder(node: ast.AST) -> bool:
    """Whether a node that has a name gives that variable a value."""
    return not isinstance(node, ast.Attribute) and not (isinstance(node, ast.Name) and not is_stored(node))


def is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)
