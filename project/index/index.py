"""Every name in a project and where it is bound. No file is left out, however many there are."""

import ast
import sys
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import PurePosixPath

from ...sandbox.guest.source import FUNCTIONS, PARSE_ERRORS, module_name
from ..encoding import decode
from ..model import Project
from .names import File, Symbol, Use
from .results import Uncertain
from .walker import Tables, Walker

PROSE = (".md", ".rst", ".txt")
TEMPLATES = (".html", ".jinja", ".jinja2", ".j2", ".tmpl", ".tpl", ".txt", ".xml")
_SETTINGS = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", ".sh", ".env", "")
_LARGEST_TEXT = 1 << 20


class Index(Tables):
    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self.sources: dict[str, File] = {}
        """The Python that parses, then prose and settings."""
        self.unread: list[Uncertain] = []
        self.bindings: defaultdict[Symbol, list[Use]] = defaultdict(list)
        self.modules: dict[str, str] = {}
        """Each module's name by what it may be imported as. Packages without a file are among them."""
        python = {*project.sources, *project.tests, *(path for path in project.files if path.endswith(".pyi"))}
        with warnings.catch_warnings(action="ignore"):
            for path in sorted(python):
                self._read_python(path)
            for path in sorted(set(project.files) - python):
                self._read_text(path)
        for uses in self.uses.values():
            for use in uses:
                self._bind(use)

    def module(self, name: str, importer: File) -> Symbol | None:
        """A script or a test can also import what lies beside it, or beside a folder above it."""
        folders = () if importer.path in self.project.modules else PurePosixPath(importer.path).parents[:-1]
        spellings = (name, *(".".join([*folder.parts, name]) for folder in folders))
        return next((Symbol(self.modules[each]) for each in spellings if each in self.modules), None)

    def kind(self, symbol: Symbol) -> str:
        nodes, is_member = {type(use.node) for use in self.bindings.get(symbol, ())}, self.is_class(symbol.parent)
        if not symbol.name:
            return "module"
        if ast.ClassDef in nodes:
            return "class"
        if nodes.intersection(FUNCTIONS):
            return "method" if is_member else "function"
        if ast.arg in nodes:
            return "parameter"
        return "attribute" if is_member else "variable"

    def is_class(self, symbol: Symbol) -> bool:
        return any(scope.kind == "class" for scope in self.scopes.get(symbol, ()))

    def _read_python(self, path: str) -> None:
        names = self._names(path)
        try:
            text = decode((self.project.root / path).read_bytes())
            source = File(path, text, names[0], path in self.project.tests)
            Walker(self, source, source.tree).walk()
        except PARSE_ERRORS as error:
            version = "{}.{}".format(*sys.version_info)
            why = f"it does not parse as Python {version}: {getattr(error, 'msg', error)}"
            self.unread.append(Uncertain(path=path, line=getattr(error, "lineno", None) or 1, why=why))
            return
        self.sources[path] = source
        for name in names:
            self.modules[name] = source.module
            while name := name.rpartition(".")[0]:
                self.modules.setdefault(name, name)

    def _names(self, path: str) -> list[str]:
        """A file's module names: as it is installed, then from the project's root."""
        path = path.removesuffix("i") if path.endswith(".pyi") else path
        from_root = module_name(path)
        return [self.project.modules.get(path, from_root), from_root]

    def _read_text(self, path: str) -> None:
        file = self.project.root / path
        if file.suffix in (*PROSE, *TEMPLATES, *_SETTINGS) and file.stat().st_size <= _LARGEST_TEXT:
            with suppress(SyntaxError, ValueError):
                source = self.sources[path] = File(path, decode(file.read_bytes()), path)
                if file.suffix in PROSE and ">>> " in source.text:
                    Walker(self, source, ast.Module([], [])).doctests(1, len(source.lines))

    def _bind(self, use: Use) -> None:
        if use.role == "bind":
            self.bindings[use.scope.home(use.name).symbol.child(use.name)].append(use)
        elif use.role == "attribute" and isinstance(use.node.ctx, ast.Store):
            receiver = getattr(use.node.value, "id", "")
            if owner := use.scope.class_of(receiver):
                self.bindings[owner.symbol.child(use.name)].append(use)
