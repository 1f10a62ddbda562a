"""What tests and contracts share: a file that holds a package to its rules, and borrows no logic from it."""

import ast
from collections.abc import Iterable, Mapping

from ..model import Module, Operation, Rule
from ..typecheck.relations import hashable
from ..values import source
from .brackets import without_spare_brackets
from .files import (
    constants_first,
    declared_names,
    file_source,
    import_line,
    runtime_source,
    standard_imports,
    with_definitions,
)
from .lowering import private_source
from .translation import Library, unused

BROAD_ERRORS = frozenset({"Exception", "RuntimeError", "LookupError", "ArithmeticError", "OSError"})
"""A subclass will not do for these: it is another rule's error, or a stub's NotImplementedError."""


class CheckFile:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.library = Library(module, independent=True)
        self.definitions: dict[str, str] = {}
        """Written only if the file comes to use them."""
        self._declared = declared_names(module)
        self._taken = self._declared | {each.name for operation in module.operations for each in operation.parameters}
        own = {name: import_line(name, module.name) for name in self._declared}
        self._imports = standard_imports() | own
        self._locals: dict[tuple[str, str], str] = {}

    def imported(self, name: str, origin: str, wanted: str = "") -> str:
        """The name under which the file has it: the usual one, unless the rules have taken that."""
        if (name, origin) not in self._locals:
            local = self._locals[name, origin] = unused(wanted or name, {*self._taken, *self._locals.values()})
            self._imports[local] = import_line(name, origin, local)
        return self._locals[name, origin]

    def under_test(self, operation: Operation) -> str:
        hidden = any(each.name == operation.name for each in operation.parameters)
        return self.imported(operation.name, self.module.name) if hidden else operation.name

    def source(self, doc: Iterable[str], blocks: list[str]) -> str:
        definitions = constants_first(with_definitions(blocks, self._definition))
        return without_spare_brackets(file_source(doc, [*definitions, *blocks], self._imports))

    def _definition(self, name: str) -> str | None:
        return self.definitions.get(name) or private_source(self.library, name) or runtime_source(name, self._declared)


def takes_mutable(operation: Operation) -> bool:
    return not all(hashable(each.type) for each in operation.parameters)


def parameter_list(operation: Operation) -> str:
    return ", ".join(f"{each.name}: {each.type}" for each in operation.parameters)


def argument_list(operation: Operation, values: Mapping[str, object] | None = None) -> str:
    return ", ".join(each.name if values is None else source(values[each.name]) for each in operation.parameters)


def argument_tuple(operation: Operation) -> str:
    return f"({argument_list(operation)}{',' * (len(operation.parameters) == 1)})"


def outcome_of(file: CheckFile, operation: Operation, rule: Rule) -> ast.expr:
    return file.library.translations[operation.name].plain(rule.outcome)
