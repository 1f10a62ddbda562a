"""Step: make the mutants of `functions` with mutmut's own operators. It is the one adapter to mutmut.

A mutant that stock mutmut also makes has the name that it has there. Those that it leaves out follow them.
"""

from __future__ import annotations

import ast
from collections import Counter
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Iterator

from ....project.guest.records import digest
from ....project.guest.syntax import fingerprint, parse_function, read_lines, standalone
from ....sandbox.guest.protocol import Guest
from ....sandbox.guest.source import BLOCKS, FUNCTIONS, is_prose
from .messages import error_texts, only_text_differs
from .records import Function, FunctionMutants, GenerateJob, Mutant

cst: Any = import_module("libcst")
mutation: Any = import_module("mutmut.mutation.file_mutation")
pragmas: Any = import_module("mutmut.mutation.pragma_handling")

_BLOCKS = ("name", *BLOCKS)


class _EveryFunction(mutation.MutationVisitor):
    """mutmut skips what its trampolines cannot wrap, such as decorated functions. Forge has no trampolines."""

    def _skip_node_and_children(self, node: Any) -> bool:
        return not isinstance(node, cst.FunctionDef) and super()._skip_node_and_children(node)


def run(job: GenerateJob, guest: Guest[FunctionMutants]) -> None:
    # mutmut insists on settings in the working folder. The project's own are not read: they could hide mutants.
    Path("setup.cfg").write_text("[mutmut]\nsource_paths = src\n")
    for function in job.functions:
        try:
            guest.emit(FunctionMutants(function.key, list(_mutants(guest.tree.file(function.path), function))))
        except (cst.ParserSyntaxError, cst.CSTValidationError, pragmas.PragmaParseError, RecursionError) as error:
            guest.emit(FunctionMutants(function.key, error=str(error) or type(error).__name__))


@lru_cache(maxsize=1)
def _read(path: Path) -> tuple[list[str], set[int]]:
    """The lines of a file, and which of them a `# pragma: no mutate` covers."""
    lines = read_lines(path)
    source = "\n".join(lines)
    if "no mutate" not in source:
        return lines, set()
    ignored = pragmas.get_ignored_lines(path.name, source, cst.MetadataWrapper(cst.parse_module(source)))
    return lines, ignored.no_mutate_lines | ignored.ignore_node_lines


def _mutants(path: Path, function: Function) -> Iterator[Mutant]:
    file, silenced = _read(path)
    lines, shift = file[function.line - 1 : function.end], function.line - 2
    original = parse_function(lines)
    texts, statements = set(error_texts(original)), _statements(original, lines)
    wrapper = cst.MetadataWrapper(cst.parse_module(standalone(lines)), unsafe_skip_copy=True)
    sites: Counter[str] = Counter()
    ignored = {line - shift for line in silenced if function.line <= line <= function.end}
    for number, (change, pragma) in enumerate(_changes(wrapper, original, ignored), 1):
        mutated = _apply(wrapper, change, lines)
        tree = _parse_mutant(mutated)
        if tree is None or mutated == lines:
            continue
        first, before, after = _difference(lines, mutated)
        statement = statements[change.source_span.start_line if change.source_span else original.lineno]
        kind = _kind(change)
        site = digest(fingerprint(statement, _BLOCKS), kind)
        sites[f"{site}{statement.lineno}"] += 1
        yield Mutant(
            name=f"{function.key}__mutmut_{number}",
            function=function.key,
            line=function.line + first,
            before=before,
            after=after,
            statement=statement.lineno + shift,
            kind=kind,
            site=digest(site, sites[f"{site}{statement.lineno}"]),
            error_text=only_text_differs(original, tree, texts),
            pragma=pragma,
        )


def _changes(wrapper: Any, function: ast.FunctionDef, ignored: set[int]) -> Iterator[tuple[Any, bool]]:
    """Each mutation, and whether a pragma covers it."""
    passes = [(mutation.MutationVisitor, ignored, False)]
    if any(_is_skipped(node) for node in ast.walk(function)):
        passes.append((_EveryFunction, ignored, False))
    if ignored:
        passes.append((_EveryFunction, set(), True))
    earlier: set[object] = set()
    for visitor_class, lines, pragma in passes:
        visitor = visitor_class(mutation.mutation_operators, pragmas.IgnoredCode(lines, set(), set()))
        wrapper.visit(visitor)
        # The first statement only carries the function's indentation.
        found = [(_identity(wrapper, each), each) for each in visitor.mutations if not _is_carrier(each)]
        yield from ((change, pragma) for identity, change in found if identity not in earlier)
        earlier.update(identity for identity, _ in found)


def _is_skipped(node: ast.AST) -> bool:
    return isinstance(node, FUNCTIONS) and (
        bool(node.decorator_list) or node.name in mutation.NEVER_MUTATE_FUNCTION_NAMES
    )


def _is_carrier(change: Any) -> bool:
    return change.source_span is not None and change.source_span.start_line == 1


def _identity(wrapper: Any, change: Any) -> object:
    return id(change.original_node), wrapper.module.code_for_node(change.mutated_node)


def _apply(wrapper: Any, change: Any, lines: list[str]) -> list[str]:
    span = wrapper.resolve(cst.metadata.WhitespaceInclusivePositionProvider).get(change.original_node)
    if span is None or span.start.line != span.end.line:
        return mutation.deep_replace(wrapper.module, change.original_node, change.mutated_node).code.split("\n")[1:-1]
    # Splicing one line spares rebuilding the whole function for every mutant.
    index, code = span.start.line - 2, wrapper.module.code_for_node(change.mutated_node)
    spliced = lines[index][: span.start.column] + code + lines[index][span.end.column :]
    return [*lines[:index], spliced, *lines[index + 1 :]]


def _parse_mutant(lines: list[str]) -> ast.AST | None:
    """None for the odd mutant that is not Python: every test would "catch" it."""
    try:
        compile(standalone(lines), "<mutant>", "exec", dont_inherit=True)
    except SyntaxError:
        return None
    return parse_function(lines)


def _difference(old: list[str], new: list[str]) -> tuple[int, str, str]:
    """The index of the first changed line, and at least one line of each side."""
    spare = min(len(old), len(new)) - 1
    first = next((index for index in range(spare) if old[index] != new[index]), spare)
    kept = next((index for index in range(spare - first) if old[-1 - index] != new[-1 - index]), spare - first)
    return first, "\n".join(old[first : len(old) - kept]), "\n".join(new[first : len(new) - kept])


def _statements(function: ast.FunctionDef, lines: list[str]) -> dict[int, ast.stmt]:
    """For each line, the innermost statement that runs whenever any of the line does."""
    innermost: dict[int, ast.stmt] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.stmt) and not is_prose(node) and not lines[node.lineno - 2][: node.col_offset].strip():
            innermost.update(dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), node))
    return innermost


def _kind(change: Any) -> str:
    nodes = (change.original_node, change.mutated_node)
    return ">".join(type(getattr(node, "operator", node)).__name__ for node in nodes)
