"""The imports that code needs in its new place, and those that nothing needs any more."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ....project.index.names import UNKNOWN, File, Site, Symbol, Use
from .import_statements import Import, is_for_types, item_span, mentions, with_import, without_unused
from .proposal import Proposal, Rewrite, Text, indentation, lines_of, refusal, removal, where
from .referents import Referents


class Rewrites:
    """The rewrites of a refactoring, whose imports are put right at the end."""

    def __init__(self, referents: Referents) -> None:
        self._referents, self._index = referents, referents.index
        self._rewrites: dict[File, Rewrite] = {}
        self._needed: defaultdict[File, dict[Import, None]] = defaultdict(dict)
        self._doubts: list[Site] = []

    def __getitem__(self, source: File) -> Rewrite:
        return self._rewrites.setdefault(source, Rewrite(source))

    def proposal(self) -> Proposal:
        texts = {source.path: self._fix_imports(source, rewrite.text()) for source, rewrite in self._rewrites.items()}
        return Proposal(texts, doubts=self._doubts)

    def need(self, source: File, wanted: Import) -> None:
        self._rewrites.setdefault(source, Rewrite(source))
        self._needed[source][wanted] = None

    def carry(self, uses: Iterable[Use], target: File) -> None:
        """Import into `target` the globals that `uses` read. A name that it has already is left to the check."""
        for use in uses:
            is_global = use.role == "load" and use.scope.home_at(use.name, use.node.lineno).kind == "module"
            if is_global and use.source is not target:
                for each in self._imports_for(use, target):
                    self.need(target, each)
                why = f"it replaces `{use.name}` in {use.source.path}, where {target.path} would not look for it"
                self._doubts += [
                    Site(each.source, each.line, None, why=why) for each in self._patches(use.source, use.name)
                ]

    def import_from(self, owner: File, name: str, importer: File) -> Import:
        """A new file takes the style of the one that it comes from."""
        relative = None if importer.text else _has_relative_imports(owner)
        return Import(self.spelling(owner, importer, relative=relative), name)

    def spelling(self, target: File, importer: File, *, relative: bool | None = None) -> str:
        """How `importer` names the module `target`, in the style of its other imports."""
        shipped, folder = self._index.project.modules, PurePosixPath(target.path).parent
        is_script = target.path not in shipped and f"{folder}/__init__.py" not in self._index.project.files
        if is_script and PurePosixPath(importer.path).is_relative_to(folder):
            return target.module.rpartition(".")[2]
        if relative is None:
            relative = _has_relative_imports(importer)
        return _relative(target.module, importer) if relative else target.module

    def redirect(self, use: Use, instead: Import | None = None) -> None:
        """Take a name out of the `from … import` that `use` is in, and put another import beside it."""
        source, statement = use.source, self._index.statement(use.node)
        indent = None if use.scope.within("doctest") else indentation(source, statement)
        if len(getattr(statement, "names", ())) > 1:
            self[source].replace(item_span(source, statement, use.node), "")
            lines = None if indent is None else lines_of(source, statement)
            if instead:
                start = lines[0] if lines else source.span(statement)[0]
                self[source].insert(start, f"{indent}{instead}\n" if lines else f"{instead}; ")
        elif instead or use.scope.within("doctest"):
            self[source].replace(source.span(statement), str(instead or "pass"))
        else:
            self[source].replace(*removal(source, statement, self._index.parents[statement]))

    def _imports_for(self, use: Use, target: File) -> list[Import]:
        bindings = self._index.bindings.get(Symbol(use.source.module, use.name), [])
        if self._has(target, use.name, bindings):
            return []
        if bindings and all(map(self._is_plain_import, bindings)):
            return [self._copy(each, target) for each in bindings]
        if len(bindings) == 1 and not isinstance(self._holder(bindings[0]), ast.Module):
            raise refusal(f"`{use.name}` is needed in {target.path}, but {where(bindings[0])} may not always set it.")
        if bindings or not any(_is_given(each.symbol, use.source) for each in self._referents.of_use(use)):
            return [self.import_from(use.source, use.name, target)]
        return []

    def _has(self, target: File, name: str, bindings: Sequence[Use]) -> bool:
        """`import os.path` and `import os` can stand side by side, and so can an import that is only for types."""
        theirs = self._index.bindings.get(Symbol(target.module, name), ())
        real = [each for each in theirs if not is_for_types(self._holder(each))]
        return bool(real) and not all(each.origin == (name, "") for each in (*bindings, *real))

    def _holder(self, binding: Use) -> ast.AST:
        return self._index.parents[self._index.statement(binding.node)]

    def _is_plain_import(self, binding: Use) -> bool:
        holder = self._holder(binding)
        return bool(binding.origin) and (isinstance(holder, ast.Module) or is_for_types(holder))

    def _copy(self, binding: Use, target: File) -> Import:
        alias, statement = binding.node, self._index.statement(binding.node)
        for_types = is_for_types(self._index.parents[statement])
        if not isinstance(statement, ast.ImportFrom):
            return Import(alias.name, "", alias.asname, for_types)
        module = (binding.origin or ("", ""))[0]
        return Import(_relative(module, target) if statement.level else module, alias.name, alias.asname, for_types)

    def _fix_imports(self, source: File, text: Text) -> Text:
        if not source.path.endswith((".py", ".pyi")):
            return text
        for wanted in self._needed[source]:
            text = with_import(source.path, text, wanted)
        for name in self._index.scopes[Symbol(source.module)][0].names if source.text else ():
            if mentions(source.text, name) > mentions(text.value, name) and not self._is_taken(source, name):
                text = without_unused(source.path, text, name)
        return text

    def _is_taken(self, source: File, name: str) -> bool:
        """Whether another module may get the name from this one."""
        module = Symbol(source.module)
        starred = {self._index.module(star, source) for stars in self._index.stars.values() for star in stars}
        if source.path.endswith("__init__.py") or module in starred or self._patches(source, name):
            return True
        return any(module in self._owners(use) for use in self._index.uses.get(name, ()))

    def _owners(self, use: Use) -> set[Symbol | None]:
        """The modules from which `use` takes its name."""
        if use.origin and use.origin[1]:
            return {self._index.module(use.origin[0], use.source)}
        return {*self._referents.symbols(use.node.value)} if use.role == "attribute" else set()

    def _patches(self, source: File, name: str) -> list[Use]:
        """The places that may replace a global of this module from outside."""
        module = Symbol(source.module)
        stores = [use for use in self._referents.stores(name) if module in self._owners(use)]
        return stores + [
            use for use in self._index.strings if use.name.endswith(name) and self._spells(use, module, name)
        ]

    def _spells(self, string: Use, module: Symbol, name: str) -> bool:
        given = getattr(self._index.parents[string.node], "args", None)
        if string.name == name and isinstance(given, list) and given:
            return module in self._referents.symbols(given[0])
        return string.name == str(module.child(name))


def _has_relative_imports(source: File) -> bool:
    return bool(re.search(r"(?m)^\s*from \.", source.text))


def _is_given(symbol: Symbol, source: File) -> bool:
    """Whether no import is needed, or none could help."""
    return symbol.name.startswith("builtins.") or symbol.module in (UNKNOWN.module, source.module)


def _relative(module: str, importer: File) -> str:
    package = importer.module.split(".")[: None if importer.path.endswith("__init__.py") else -1]
    parts = module.split(".")
    shared = max(size for size in range(len(package) + 1) if package[:size] == parts[:size])
    return "." * (len(package) - shared + 1) + ".".join(parts[shared:]) if shared else module
