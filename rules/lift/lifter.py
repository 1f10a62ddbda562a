"""The passes in their order: follow each function, lay its exits out as rules, load them, and audit the result."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ..diagnostics import RulesError
from ..format import format_rules
from ..load import load
from ..model import Module, Operation
from ..types import Record
from .audit import Audit
from .declarations import Declarations
from .functions import LiftedFunction, check_tables
from .linker import Linked
from .namespace import Namespace
from .naming import constant_name
from .operations import OperationText, Style, fields_text, write_operation
from .refusal import Refused
from .symbols import explain

T = TypeVar("T")


@dataclass(frozen=True)
class Lifted:
    text: str
    """A formatted rules file."""
    module: Module
    lines: Mapping[str, tuple[int, ...]]
    """For each label, the lines of the source with the rule's own tests, its values, and its `return` or `raise`."""
    overflows_early: bool = False
    """Whether the code works out a date or a duration on a path on which the rules do not, and may overflow there."""


def lift(source: str, names: Sequence[str], *, module: str = "lifted", whole_conditions: bool = False) -> Lifted:
    """Rules that give what the named functions do, for every input of the declared types. Raises Refused.

    With `whole_conditions`, each rule can be read alone: there is no UNLESS and no OTHERWISE.
    """
    return _lift(source, {}, dict.fromkeys(names), module, _styles(whole_conditions))


def lift_linked(linked: Linked, name: str, module: str, *, whole_conditions: bool = False) -> Lifted:
    """As `lift`. A refusal names a file of the project, and `Lifted.lines` are those of the linked source."""
    with linked.locating():
        return _lift(linked.source, linked.unusable, {name: None}, module, _styles(whole_conditions))


def lift_as_declared(linked: Linked, operation: Operation) -> Lifted:
    """What the function does when it is called with the operation's parameters, whatever its annotations say."""
    with linked.locating():
        return _lift(linked.source, linked.unusable, {operation.name: operation}, "lifted", ("plain", "tidy"))


def _styles(whole_conditions: bool) -> Sequence[Style]:
    return ("whole",) if whole_conditions else ("tidy", "plain")


def _lift(
    source: str,
    unusable: Mapping[str, Refused],
    wanted: Mapping[str, Operation | None],
    module: str,
    styles: Sequence[Style],
) -> Lifted:
    with within_depth():
        namespace = Namespace(source, unusable)
        declarations = Declarations(namespace)
        functions = [LiftedFunction(namespace, declarations, find(namespace, name), wanted[name]) for name in wanted]
        check_tables(functions, namespace)
        return in_some_style(styles, partial(_assemble, module, functions, declarations))


@contextmanager
def within_depth() -> Iterator[None]:
    try:
        yield
    except (RecursionError, MemoryError):
        raise Refused("The code is nested too deeply; split it into smaller steps.") from None


def in_some_style(styles: Sequence[Style], write: Callable[[Style], T]) -> T:
    for style in styles[:-1]:
        with suppress(Refused):
            return write(style)
    return write(styles[-1])


def find(namespace: Namespace, name: str) -> ast.FunctionDef:
    namespace.refuse_unusable(name)
    for statement in namespace.tree.body:
        if isinstance(statement, ast.FunctionDef) and statement.name == name:
            namespace.look_up(name, statement)
            return statement
    raise Refused(f"There is no `def {name}` at the top level of the file.")


def _assemble(name: str, functions: Sequence[LiftedFunction], declarations: Declarations, style: Style) -> Lifted:
    taken = {
        *constants_of(functions),
        *(each.node.name for each in functions),
        *declarations.types,
        *declarations.errors,
    }
    written: list[OperationText] = []
    sources: dict[str, tuple[int, ...]] = {}
    for function in functions:
        written.append(write_operation(function, len(sources) + 1, taken, style))
        sources |= written[-1].sources
    lines = [(line, 0) for line in (f"MODULE {name}", "", *declaration_lines(declarations, written))]
    for each in written:
        lines += [("", 0), *each.lines]
    text, module = load_lines(lines)
    for function, operation in zip(functions, module.operations, strict=True):
        Audit(module, operation, function.node.lineno).check()
    return Lifted(text, module, sources, any(each.overflows_early for each in written))


def constants_of(functions: Sequence[LiftedFunction]) -> dict[str, str]:
    """Each by its name in the rules, which no other constant or parameter may have."""
    found: dict[str, str] = {}
    for symbols in (function.path.symbols for function in functions):
        for name in (each.name for each in symbols.definitions.values() if each.reach is None):
            if found.setdefault(constant_name(name), name) != name or constant_name(name) in symbols.parameters:
                raise Refused(f"The constant `{name}` has the name of a parameter or of another constant; rename it.")
    return found


def declaration_lines(
    declarations: Declarations, written: Sequence[OperationText], without: Collection[str] = ()
) -> Iterator[str]:
    for name, type in ((name, type) for name, type in declarations.types.items() if name not in without):
        if isinstance(type, Record) and type.name == name:
            yield f"RECORD {name}({fields_text(type.fields)})"
        else:
            yield f"TYPE {name} = {type}"
    yield from (f"ERROR {name}" for name in declarations.errors)
    constants = {name: text for each in written for name, text in each.constants.items()}
    yield from (f"LET {text}" for text in constants.values())


def load_lines(lines: Sequence[tuple[str, int]]) -> tuple[str, Module]:
    """Each line has that of the source to blame for it."""
    kept = [each for each, before in zip(lines, [("first", 0), *lines], strict=False) if each[0] or before[0]]
    try:
        text = format_rules("".join(f"{line}\n" for line, _ in kept))
        return text, load(text)
    except RulesError as error:
        problem = error.problems[0]
        raise Refused(explain(problem), kept[min(problem.line, len(kept)) - 1][1]) from None
