"""Gathers the definitions that some names need, from several modules, into one source that the lifter can read."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from importlib.util import resolve_name

from ..names import free_names, unused
from .namespace import Namespace, local_names
from .refusal import Refused, refuse

_Statement = ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign


@dataclass(frozen=True)
class Reference:
    """A global name that a module reads, and what the text says it stands for."""

    module: str
    name: str
    """Dotted, where it is read through another module."""
    linked: str
    """Its name in the linked source."""
    home: str
    """The module that defines it. Empty for what is built in or comes from a library."""
    line: int


@dataclass(frozen=True)
class Linked:
    source: str
    references: tuple[Reference, ...]
    unusable: Mapping[str, Refused]
    """Names that have no one meaning. The lifter refuses them if it gets as far as one."""
    places: Mapping[int, tuple[str, int]]
    """For each line of `source`, the path and the line that it came from."""

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Gives each refusal the place in the project's own files."""
        try:
            yield
        except Refused as refused:
            if refused.path:
                raise
            path, line = self.places.get(refused.line, ("", 0))
            raise Refused(refused.reason, line, path) from None


@dataclass(frozen=True)
class _Origin:
    """A statement of a module, or with none, the module or the library's object of that dotted name."""

    name: str
    statement: _Statement | None = None


def link(modules: Mapping[str, str], read: Callable[[str], str], module: str, names: Iterable[str]) -> Linked:
    """`modules` has each file's dotted name, and `names` are as `module` knows them. Raises Refused."""
    linker = _Linker(modules, read)
    try:
        for name in names:
            linker.add(module, ast.Name(name))
        return linker.finish()
    except RecursionError:
        raise Refused("The code is nested too deeply; split it into smaller steps.") from None


class _Linker:
    def __init__(self, modules: Mapping[str, str], read: Callable[[str], str]) -> None:
        self._paths = {name: path for path, name in modules.items() if name and path.endswith(".py")}
        self._packages = {name.rsplit(".", up)[0] for name in self._paths for up in range(name.count(".") + 1)}
        self._read = read
        self._namespaces: dict[str, Namespace] = {}
        self._origins: dict[str, _Origin] = {}
        self._unusable: dict[str, Refused] = {}
        self._references: dict[Reference, None] = {}
        self._statements: list[tuple[str, ast.stmt]] = []
        """Each with its path, and after all that it uses."""

    def finish(self) -> Linked:
        source = "".join(f"{ast.unparse(statement)}\n" for _, statement in self._statements)
        places: dict[int, tuple[str, int]] = {}
        for (path, old), new in zip(self._statements, ast.parse(source).body, strict=True):
            for before, after in zip(ast.walk(old), ast.walk(new), strict=False):
                if line := getattr(before, "lineno", 0):
                    places.setdefault(getattr(after, "lineno", 0), (path, line))
        references = tuple(each for each in self._references if each.linked not in self._unusable)
        return Linked(source, references, self._unusable, places)

    def add(self, module: str, name: ast.Name) -> None:
        try:
            with self._within(module):
                self._bind(module, name, name.id, self._look_up(module, name.id, name))
        except Refused as refused:
            self._unusable.setdefault(name.id, refused)

    @contextmanager
    def _within(self, module: str) -> Iterator[None]:
        try:
            yield
        except Refused as refused:
            raise Refused(refused.reason, refused.line, refused.path or self._paths.get(module, "")) from None

    def _namespace(self, module: str) -> Namespace:
        if module not in self._paths:
            raise Refused(f"`{module}` has no source in the project.")
        if module not in self._namespaces:
            try:
                self._namespaces[module] = Namespace(self._read(self._paths[module]))
            except (SyntaxError, ValueError) as error:
                raise Refused(f"The file cannot be decoded: {error}.") from None
        return self._namespaces[module]

    def _look_up(self, module: str, name: str, at: ast.AST) -> _Origin:
        with self._within(module):
            binding = self._namespace(module).look_up(name, at)
            if not isinstance(binding, str):
                return _Origin(module, binding)
            owner, _, member = binding.rpartition(".")
            package = module if self._paths[module].endswith("__init__.py") else module.rpartition(".")[0]
            try:
                owner = resolve_name(owner, package)
            except ImportError:
                raise refuse(at, f"`{name}` is imported from beyond the project.") from None
            if owner in self._packages and owner != module:
                return self._member(owner, member)
            return _Origin(f"{owner}.{member}" if owner else member)

    def _member(self, package: str, name: str) -> _Origin:
        is_bound = package in self._paths and self._namespace(package).binds(name)
        if f"{package}.{name}" in self._packages and not is_bound:
            return _Origin(f"{package}.{name}")
        return self._look_up(package, name, ast.Name(name))

    def _is_module(self, origin: _Origin) -> bool:
        return origin.statement is None and origin.name in self._packages

    def _bind(self, module: str, use: ast.expr, linked: str, origin: _Origin) -> None:
        name, statement = ast.unparse(use), origin.statement
        if self._is_module(origin):
            raise refuse(use, f"`{name}` is a module; use only the names in it.")
        if isinstance(statement, ast.ClassDef) and statement.name != linked:
            raise refuse(use, f"The class `{statement.name}` goes by another name here; import it under its own.")
        if self._origins.get(linked, origin) != origin:
            raise refuse(use, f"`{name}` stands for different things in two files; rename one of them.")
        home, line = (origin.name, statement.lineno) if statement else ("", 0)
        self._references[Reference(module, name, linked, home, line)] = None
        if linked not in self._origins:
            self._origins[linked] = origin
            self._define(linked, origin)

    def _define(self, linked: str, origin: _Origin) -> None:
        if origin.statement:
            statement = self._with_dependencies(origin.name, _renamed(origin.statement, linked))
            self._statements.append((self._paths[origin.name], statement))
        elif origin.name != f"builtins.{linked}":
            owner, _, member = origin.name.rpartition(".")
            names = [ast.alias(member, None if member == linked else linked)]
            self._statements.append(("", ast.ImportFrom(owner, names, 0) if owner else ast.Import(names)))

    def _with_dependencies(self, module: str, statement: _Statement) -> ast.stmt:
        own = _own_names(statement)

        def through_module(node: ast.Attribute) -> ast.Name | None:
            if not (origin := self._through_module(module, node, own)) or self._is_module(origin):
                return None
            linked = unused(node.attr, own | {name for name, other in self._origins.items() if other != origin})
            with self._within(module):
                self._bind(module, node, linked, origin)
            replaced.append(ast.copy_location(ast.Name(linked, ast.Load()), node))
            return replaced[-1]

        replaced: list[ast.Name] = []
        statement = _Attributes(through_module).visit(statement)
        for name in _globals_read(statement):
            if name not in replaced:
                self.add(module, name)
        return statement

    def _through_module(self, module: str, node: ast.expr, own: set[str]) -> _Origin | None:
        """What `rates.STANDARD` stands for, if `rates` is a module of the project."""
        if not isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Load):
            return None
        owner = self._through_module(module, node.value, own)
        if isinstance(node.value, ast.Name) and node.value.id not in own:
            with suppress(Refused):
                owner = self._look_up(module, node.value.id, node)
        return self._member(owner.name, node.attr) if owner and self._is_module(owner) else None


class _Attributes(ast.NodeTransformer):
    def __init__(self, replacement: Callable[[ast.Attribute], ast.Name | None]) -> None:
        self._replacement = replacement

    def generic_visit(self, node: ast.AST) -> ast.AST:
        return (isinstance(node, ast.Attribute) and self._replacement(node)) or super().generic_visit(node)


def _renamed(statement: _Statement, name: str) -> _Statement:
    new = deepcopy(statement)
    match new:
        case ast.FunctionDef() | ast.ClassDef():
            new.name = name
        case ast.Assign([ast.Name() as target]) | ast.AnnAssign(ast.Name() as target):
            target.id = name
    return new


def _own_names(statement: ast.stmt) -> set[str]:
    """Every name that is bound anywhere within it."""
    nodes = list(ast.walk(statement))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    return stored.union(*(local_names(node) for node in nodes if isinstance(node, ast.FunctionDef)))


def _globals_read(statement: ast.stmt) -> Iterator[ast.Name]:
    for part in ast.iter_child_nodes(statement):
        free = free_names(part)
        if isinstance(statement, ast.FunctionDef) and part in statement.body:
            free -= local_names(statement)
        for node in ast.walk(part):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in free:
                yield node
