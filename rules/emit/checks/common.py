"""What tests and contracts share: a file that holds a package to its rules, and borrows no logic from it."""

import ast
import re
from collections.abc import Iterable, Mapping

from ...model import Module, Operation, Rule
from ...type_relations import hashable
from ...values import source
from ..code.lower import private_source
from ..code.parentheses import without_spare_brackets
from ..files import (
    constants_first,
    declared_names,
    file_source,
    import_line,
    runtime_source,
    standard_imports,
    with_definitions,
)
from ..imports import ImportNames
from ..ir.translation import Library
from .enums import converted

BROAD_ERRORS = frozenset({"Exception", "RuntimeError", "LookupError", "ArithmeticError", "OSError"})
"""A subclass will not do for these: it is another rule's error, or a stub's NotImplementedError."""
_PYTEST_ACTS_ON = re.compile(
    r"test|(pytest(mark|_plugins|_generate_tests)|(setup|teardown)_(module|function)|(setUp|tearDown)Module)$"
)
"""pytest takes a function of such a name in a test file for a test, a hook or a fixture."""
_OVERFLOWS = """\
def _overflows(formula, arguments):
    try:
        value = formula(*arguments)
    except Exception as error:
        too_long = error.args == ([{decimal}.InvalidOperation],)  # As from rounding a number of over 28 digits.
        return too_long or isinstance(error, (OverflowError, {decimal}.Overflow))
    return isinstance(value, float) and not {isfinite}(value)"""
_BY_NAMES = '''\
def {name}({parameters}):
    """The rules know an Enum's members by their names."""
    _given = ({members})
    try:
        _result = {function}(*_given)
    finally:
        if _given != ({members}):
            raise AssertionError("an argument was changed")
    return {result}'''


class CheckFile:
    def __init__(self, module: Module, library: Library | None = None, names: ImportNames | None = None) -> None:
        self.module = module
        self.library = library or Library(module, independent=True)
        self.definitions: dict[str, str] = {}
        """Written only if the file comes to use them."""
        self.names = names or ImportNames(module)
        self.imported = self.names.imported
        self._declared = declared_names(module)

    def under_test(self, operation: Operation) -> str:
        """What to call with the rules' values."""
        function = self._function(operation)
        if not operation.has_enums:
            return function

        def member(enum: str, name: str) -> str:
            return f"{self.imported(enum, self.module.name)}[{name}]"

        name = f"_{operation.name}__by_names"
        self.definitions[name] = _BY_NAMES.format(
            name=name,
            function=function,
            parameters=argument_list(operation),
            members="".join(f"{converted(each.type, each.name, member)}, " for each in operation.parameters),
            result=converted(operation.returns, "_result", lambda _, value: f"{value}.name"),
        )
        return name

    def _function(self, operation: Operation) -> str:
        if operation.owner:
            name = f"_{operation.name}__method"
            self.definitions[name] = f"{name} = {operation.symbol}"
            return name
        if _PYTEST_ACTS_ON.match(operation.name):
            return self.imported(operation.name, self.module.name, f"run_{operation.name}")
        hidden = any(each.name == operation.name for each in operation.parameters)
        return self.imported(operation.name, self.module.name) if hidden else operation.name

    def source(self, doc: Iterable[str], blocks: list[str], also: Iterable[str] = ()) -> str:
        definitions = constants_first(with_definitions(blocks, self._definition))
        own = {name: import_line(name, self.module.name) for name in self._declared}
        imports = standard_imports() | own | self.names.lines
        return without_spare_brackets(file_source(doc, [*definitions, *blocks], imports, also))

    def _definition(self, name: str) -> str | None:
        if name == "_overflows":
            return _OVERFLOWS.format(decimal=self.imported("decimal", ""), isfinite=self.imported("isfinite", "math"))
        return self.definitions.get(name) or private_source(self.library, name) or runtime_source(name, self._declared)


def takes_mutable(operation: Operation) -> bool:
    return bool(operation.owner) or not all(hashable(each.type) for each in operation.parameters)


def parameter_list(operation: Operation) -> str:
    return ", ".join(f"{each.name}: {each.type}" for each in operation.parameters)


def argument_list(operation: Operation, values: Mapping[str, object] | None = None) -> str:
    return ", ".join(each.name if values is None else source(values[each.name]) for each in operation.parameters)


def argument_tuple(operation: Operation) -> str:
    return f"({argument_list(operation)}{',' if len(operation.parameters) == 1 else ''})"


def outcome_of(file: CheckFile, operation: Operation, rule: Rule) -> ast.expr:
    return file.library.translations[operation.name].plain(rule.outcome)
