"""One revision's modules in griffe, loaded from source alone."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from griffe import (
    Alias,
    AliasResolutionError,
    Attribute,
    Class,
    CyclicAliasError,
    Function,
    GriffeError,
    GriffeLoader,
    Module,
    Object,
    Parameter,
    Parameters,
)

from ....core.findings import Finding
from ...guest.source import CheckedFile

Member = Object | Alias

_HOUSEKEEPING = {"__all__", "__slots__", "__repr__", "__str__", "__author__", "__path__", "__post_init__"}
_HOUSEKEEPING_CALLS = ("TypeVar(", "ParamSpec(", "TypeVarTuple(", "getLogger(")


class Tree:
    """griffe drops what is not UTF-8 or lacks an `__init__.py`, so it reads a copy with neither fault."""

    def __init__(self, sources: list[CheckedFile], names: Mapping[str, str], folder: Path) -> None:
        self.sources = {_copy(source, names[source.path], folder): source for source in sources}
        loader = GriffeLoader(search_paths=[folder], allow_inspection=False, store_source=False)
        self.modules = loader.modules_collection
        for top in sorted({names[source.path].partition(".")[0] for source in sources}):
            loader.load(top, try_relative_path=False)
        loader.resolve_aliases(implicit=True, external=False)
        self.loaded = {module.name: module for module in self.modules.members.values()}
        found = {module.path: module for top in self.loaded.values() for module in _modules(top)}
        self.missed = [source.path for source in sources if names[source.path] not in found]
        for module in found.values():
            _add_stubs(module)
            self._mark_public(module)

    def find(self, path: str) -> Object | None:
        with suppress(KeyError, AliasResolutionError, CyclicAliasError):
            return final(self.modules[path])
        return None

    def exposed(self, module: Object, name: str) -> Object | None:
        """What `from module import name` gives. With `from .fee import fee`, griffe keeps only the submodule."""
        imported = module.imports.get(name)
        return (self.find(imported) if imported else None) or self.find(f"{module.path}.{name}")

    def finding(self, member: Member, **fields: Any) -> Finding:
        """A finding at the definition or import of `member`."""
        holder = member.parent if isinstance(member, Alias) else member
        source = self._source(holder.module) if holder else None
        line = (member.alias_lineno if isinstance(member, Alias) else member.lineno) or 0
        if source is None or not line:
            return Finding(path=source.path if source else "", **fields)
        line = _below_decorators(source, line)
        return Finding(path=source.path, line=line, symbol=source.symbol(line), **fields)

    def is_assigned_once(self, attribute: Object) -> bool:
        """griffe keeps one of a name's values, whatever else the code gives it."""
        source, holder = self._source(attribute.module), attribute.parent
        if not source or not holder:
            return False
        symbol = holder.path.removeprefix(holder.module.path).lstrip(".")
        names = [node for node in source.nodes if isinstance(node, ast.Name) and node.id == attribute.name]
        stores = [node for node in names if isinstance(node.ctx, ast.Store) and source.symbol(node.lineno) == symbol]
        return len(stores) == 1 and not re.search(rf"(?m)^\s*global .*\b{attribute.name}\b", source.text)

    def source_of(self, name: str) -> CheckedFile | None:
        return self._source(module) if isinstance(module := self.find(name), Module) else None

    def _source(self, module: Module) -> CheckedFile | None:
        return self.sources.get(module.filepath) if isinstance(module.filepath, Path) else None

    def _mark_public(self, module: Module) -> None:
        """Corrects griffe's guess, which takes every import for private and every logger for public."""
        explicit = _explicit_reexports(self._source(module))
        for name, member in _unlisted(module).items():
            if isinstance(member, Alias):
                is_own = member.target_path.partition(".")[0] in self.loaded
                member.public = member.runtime and (name in explicit or (module.is_init_module and is_own))
            elif any(call in str(getattr(member, "value", "")) for call in _HOUSEKEEPING_CALLS):
                member.public = False


def final(member: Member) -> Object | None:
    """What `member` stands for, unless that is outside the project."""
    with suppress(AliasResolutionError, CyclicAliasError):
        return member.final_target if isinstance(member, Alias) else member
    return None


def resolve(scope: Object | None, dotted: str) -> str:
    """The full path of a name that is written in `scope`."""
    first, dot, rest = dotted.partition(".")
    with suppress(GriffeError):
        return scope.resolve(first) + dot + rest if scope else dotted
    return dotted


def lineage(target: Class) -> list[Class]:
    with suppress(ValueError):
        return [target, *target.mro()]
    return [target]


def stored_fields(holder: Class) -> list[Attribute]:
    attributes = (each for each in holder.members.values() if isinstance(each, Attribute) and each.annotation)
    return [each for each in attributes if "property" not in each.labels]


def is_promised(member: Member) -> bool:
    return member.is_public and member.name not in _HOUSEKEEPING


def _add_stubs(holder: Module | Class) -> None:
    """griffe drops a function that has only overloads, as in a protocol."""
    for name, overloads in holder.overloads.items():
        if overloads and name not in holder.members:
            holder.set_member(name, _stub(overloads))
    for member in holder.members.values():
        if isinstance(member, Class):
            _add_stubs(member)


def _stub(overloads: list[Function]) -> Function:
    fullest = max(overloads, key=lambda overload: len(overload.parameters))
    parameters = []
    for each in fullest.parameters:
        is_required = all(each.name in other.parameters and other.parameters[each.name].required for other in overloads)
        parameters.append(Parameter(each.name, kind=each.kind, default=None if is_required else "..."))
    stub = Function(fullest.name, parameters=Parameters(*parameters), lineno=overloads[0].lineno)
    stub.overloads, stub.labels = overloads, fullest.labels
    return stub


def _below_decorators(source: CheckedFile, line: int) -> int:
    """griffe starts a definition at its first decorator."""
    decorated = (node for _, node in source.definitions for each in node.decorator_list if each.lineno == line)
    return next((node.lineno for node in decorated), line)


def _explicit_reexports(source: CheckedFile | None) -> set[str]:
    nodes = source.nodes if source else ()
    return {node.name for node in nodes if isinstance(node, ast.alias) and node.asname == node.name}


def _unlisted(module: Module) -> dict[str, Member]:
    """The members that neither `__all__` nor an underscore rules on."""
    members = module.members if module.exports is None else {}
    return {name: member for name, member in members.items() if not name.startswith("_")}


def _modules(module: Member) -> Iterator[Module]:
    if isinstance(module, Module):
        yield module
        for member in module.members.values():
            yield from _modules(member)


def _copy(source: CheckedFile, name: str, folder: Path) -> Path:
    parts = [*name.split("."), "__init__"] if source.path.endswith("__init__.py") else name.split(".")
    copy = folder.joinpath(*parts[:-1], f"{parts[-1]}.py")
    copy.parent.mkdir(parents=True, exist_ok=True)
    for depth in range(1, len(parts)):
        folder.joinpath(*parts[:depth], "__init__.py").touch()
    copy.write_text(source.text, encoding="utf-8")
    return copy
