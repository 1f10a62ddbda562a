"""One version of a project's code, by module: its parts, what its names stand for, and who mentions them."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ...sandbox.guest.source import (
    FUNCTIONS,
    PARSE_ERRORS,
    imported_from,
    is_dunder,
    module_name,
    package_of,
    word_pattern,
)
from ..guest.syntax import identifiers_in
from ..model import Project
from ..outline import IMPORTS, Outline, imported_names
from .meaning import expressions, outline_of


@dataclass(frozen=True)
class Part:
    module: str
    name: str
    """Dotted, as `Outline` has it."""

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> "Part | None":
        return Part(self.module, self.name.rpartition(".")[0]) if "." in self.name else None

    @property
    def is_private(self) -> bool:
        return any(each.startswith("_") and not is_dunder(each) for each in self.name.split("."))

    def __str__(self) -> str:
        return self.module if self.name.startswith("<") else f"{self.module}.{self.name}"


class Version:
    def __init__(self, project: Project) -> None:
        self.project = project
        named = {path: project.modules.get(path) or module_name(path) for path in project.sources}
        self.paths = {module: path for path, module in named.items() if path.endswith(".py")}
        self.unread: dict[str, str] = {}
        """Why a module could not be parsed."""
        self._outlines: dict[str, Outline] = {}

    def digest(self, module: str) -> str:
        return self.project.digests.get(self.paths.get(module, ""), "").removesuffix("x")

    def outline(self, module: str) -> Outline:
        """Empty for a module that this version lacks, or that cannot be parsed."""
        if module not in self._outlines:
            try:
                self._outlines[module] = outline_of(
                    self.project.source(self.paths[module]) if module in self.paths else ""
                )
            except PARSE_ERRORS as error:
                self._outlines[module], self.unread[module] = outline_of(""), str(error)
        return self._outlines[module]

    def nodes(self, part: Part) -> list[ast.stmt]:
        return self.outline(part.module).parts.get(part.name, [])

    def functions(self, part: Part) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        return [each for each in self.nodes(part) if isinstance(each, FUNCTIONS)]

    def class_of(self, part: Part | None) -> ast.ClassDef | None:
        return next((each for each in self.nodes(part) if isinstance(each, ast.ClassDef)), None) if part else None

    def imports(self, module: str) -> dict[str, str]:
        """The dotted name behind each name that the module imports at its top level."""
        package, found = package_of(module, self.paths.get(module, "")), {}
        for node in self.nodes(Part(module, IMPORTS)):
            origin = f"{imported_from(node, package)}." if isinstance(node, ast.ImportFrom) else ""
            for name, alias in zip(imported_names(node), getattr(node, "names", ()), strict=True):
                is_whole = name == "*" or (not origin and not alias.asname and "." in alias.name)
                found[origin + alias.name if is_whole else name] = origin + alias.name
        return {name: origin for name, origin in found.items() if not origin.startswith("__future__.")}

    def binding(self, module: str, name: str) -> object:
        return self.outline(module).meaning(name) or self.imports(module).get(name)

    def constructor_arguments(self, module: str) -> set[tuple[str, str]]:
        """Each attribute in which a constructor stores a parameter that it uses for nothing else, with that."""
        names = (name for name in self.outline(module).parts if name.endswith(".__init__"))
        return {each for name in names for node in self.functions(Part(module, name)) for each in _stored(node)}

    def readers(self, part: Part) -> Iterator[tuple[Part, str]]:
        """Each part that may use `part`, with its name for it. This goes by names, so it finds too many."""
        for module in self._mentioning(part):
            names = {part.last} | {name for name, origin in self.imports(module).items() if origin == str(part)}
            if module == part.module or part.owner or not self.nodes(Part(module, part.last)):
                yield from (each for each in self._uses(module, names) if each[0] != part)

    def _uses(self, module: str, names: set[str]) -> list[tuple[Part, str]]:
        parts = self.outline(module).parts.items()
        return [(Part(module, name), each) for name, nodes in parts for each in sorted(names & mentioned(nodes))]

    def _mentioning(self, part: Part) -> list[str]:
        words = {part.last, part.owner.last if part.owner else part.last}
        holding = ((module, text) for module, text in self._texts.items() if all(each in text for each in words))
        others = (module for module, text in holding if all(word_pattern(each).search(text) for each in words))
        return list(dict.fromkeys([part.module, *others]))

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {module: (self.project.root / path).read_text("utf-8", "replace") for module, path in self.paths.items()}


def _stored(constructor: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[tuple[str, str]]:
    uses = Counter(each.id for each in ast.walk(constructor) if isinstance(each, ast.Name))
    parameters = {each.arg for each in (*constructor.args.args, *constructor.args.kwonlyargs)}
    for statement in constructor.body:
        match statement:
            case ast.Assign([ast.Attribute(ast.Name("self"), attribute)], ast.Name(name)):
                if name in parameters and uses[name] == 1:
                    yield attribute, name


def mentioned(nodes: Iterable[ast.AST]) -> set[str]:
    """The names and attributes that some parts read. A class's members are parts of their own."""
    found: set[str] = set()
    for node in nodes:
        within = expressions(node) if isinstance(node, ast.ClassDef) else ast.walk(node)
        read = (each for each in within if isinstance(each, ast.Name | ast.Attribute))
        found.update(
            each.id if isinstance(each, ast.Name) else each.attr for each in read if type(each.ctx) is ast.Load
        )
    return found


def _stored_attributes(outline: Outline) -> Iterator[str]:
    for node in (each for _, each in outline.source.definitions if isinstance(each, ast.ClassDef)):
        stores = (each for each in ast.walk(node) if isinstance(each, ast.Attribute) and type(each.ctx) is ast.Store)
        yield from (f"{node.name}.{each.attr}" for each in stores)


def one_sided_names(old: Version, new: Version, modules: Iterable[str]) -> set[str]:
    """Those that only one version has anywhere, and as `Class.name` the attributes that only one's class sets."""
    names: list[set[str]] = [set(), set()]
    for module in modules:
        for found, version in zip(names, (old, new), strict=True):
            outline = version.outline(module)
            found |= identifiers_in(outline.tree) | {node.name for _, node in outline.source.definitions}
            found.update(_stored_attributes(outline))
    return names[0] ^ names[1]
