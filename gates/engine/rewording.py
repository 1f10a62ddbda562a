"""Recognising a fault of the base in a statement that was reworded or split.

The finding must say the same, in the same function, and the marked expression must be made of the same things.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ...core.findings import Finding
from ...project.model import Project
from ...sandbox.guest.source import BLOCKS, DEFINITIONS, FUNCTIONS, PARSE_ERRORS, Source, base_name, line_range

_FORMATTING = frozenset({"format", "join", "str"})
"""Calls that an f-string or a sum can stand for."""
_TEXT_CALLS = _FORMATTING | {*dir(str), *dir(bytes)}
"""Calls that bring in no data but their arguments."""


@dataclass(frozen=True)
class _Fault:
    key: tuple[str, ...]
    inputs: frozenset[str]
    """The parameters, attributes and keys that the expression reads, directly or through variables."""
    calls: frozenset[str]

    def rewords(self, old: "_Fault") -> bool:
        """A new input may be an attacker's, and a call that is gone may have made the value safe."""
        return (
            self.key == old.key
            and self.inputs <= old.inputs
            and self.calls - old.calls <= _TEXT_CALLS
            and old.calls - self.calls <= _FORMATTING
        )


def match_reworded(
    head: Project, new: Mapping[int, Finding], base: Project, old: Mapping[int, Finding]
) -> dict[int, int]:
    """For the key of each of `new` that rewords one of `old`, the key of that one. Each old fault is used once."""
    places = {(each.path, each.code) for each in new.values()} & {(each.path, each.code) for each in old.values()}
    left, pairs = dict(_describe_all(base, old, places)), {}
    for at, fault in _describe_all(head, new, places):
        if (match := next((key for key, each in left.items() if fault.rewords(each)), None)) is not None:
            pairs[at] = match
            del left[match]
    return pairs


def _describe_all(
    project: Project, findings: Mapping[int, Finding], places: set[tuple[str, str]]
) -> Iterator[tuple[int, _Fault]]:
    """A finding with an identity is known by that alone."""
    source = cache(lambda path: Source(path, project.source(path)))
    for at, finding in findings.items():
        if (finding.path, finding.code) in places and finding.path in project.sources and not finding.identity:
            try:
                fault = _describe(source(finding.path), finding)
            except PARSE_ERRORS:
                continue
            if fault:
                yield at, fault


def _describe(source: Source, finding: Finding) -> _Fault | None:
    if not (marked := _marked(source, finding)):
        return None
    around = [(name, node) for name, node in source.definitions if finding.line in line_range(node)]
    values = _values(source.tree)
    for function in (node for _, node in around if isinstance(node, FUNCTIONS)):
        values |= _values(function)
    message = re.sub(r"\w+", lambda word: "_" if values.get(word[0]) else word[0], finding.message)
    key = (finding.path, finding.code, message, *(name for name, _ in around))
    return _Fault(key, *_ingredients(marked, values))


def _ingredients(marked: ast.AST, values: Mapping[str, Sequence[ast.AST]]) -> tuple[frozenset[str], frozenset[str]]:
    """The inputs and the calls. A fault in a signature has none, and is known by its message."""
    nodes = [] if isinstance(marked, DEFINITIONS) else _with_values(marked, values)
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    inputs = (_input(node, values) for node in nodes if node not in called)
    return frozenset(filter(None, inputs)), frozenset(map(base_name, called))


def _marked(source: Source, finding: Finding) -> ast.AST | None:
    """The innermost expression or statement that holds all that the finding underlines."""
    start = (finding.line, finding.column - 1)
    end = (finding.line, finding.column - 1 + finding.width)
    near = [node for node in source.nodes if isinstance(node, ast.stmt) and finding.line in line_range(node)][-1:]
    for node in _header(near[0]) if near else ():
        if isinstance(node, ast.expr):
            first, last = map(source.position, source.span(node))
            near += [node] if first <= start and end <= last else []
    return near[-1] if near else None


def _header(node: ast.AST) -> list[ast.AST]:
    """The nodes in `node`, outer ones first, without the statements of its blocks."""
    if not isinstance(node, ast.stmt):
        return list(ast.walk(node))
    inner = {each for block in BLOCKS for each in getattr(node, block, ())}
    return [each for child in ast.iter_child_nodes(node) if child not in inner for each in ast.walk(child)]


def _values(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """All that each variable of a scope is given, on any path. A parameter is given itself, and a module nothing."""
    values: dict[str, list[ast.AST]] = defaultdict(list)
    for node in _in_scope(scope):
        match node:
            case ast.arg(arg=name):
                values[name].append(node)
            case ast.Import(names=aliases):
                values |= {(each.asname or each.name).partition(".")[0]: [] for each in aliases}
            case _:
                for name, value in _assignments(node):
                    values[name].append(value)
    return dict(values)


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, DEFINITIONS):
            yield child
            yield from _in_scope(child)


def _assignments(node: ast.AST) -> list[tuple[str, ast.AST]]:
    """Storing into a variable's item, or calling its method in a statement such as `append`, also gives it a value."""
    match node:
        case ast.Assign(targets=targets, value=value):
            pass
        case (
            ast.AugAssign(target=target, value=value)
            | ast.AnnAssign(target=target, value=ast.expr() as value)
            | ast.NamedExpr(target=target, value=value)
            | ast.For(target=target, iter=value)
            | ast.AsyncFor(target=target, iter=value)
            | ast.comprehension(target=target, iter=value)
            | ast.withitem(optional_vars=ast.expr() as target, context_expr=value)
        ):
            targets = [target]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name() as target, "append" | "extend" | "insert" | "add")) as value):
            targets = [target]
        case _:
            return []
    return [(name, value) for target in targets for name in _variables(target)]


def _variables(target: ast.expr) -> list[str]:
    match target:
        case ast.Name(id=name):
            return [name]
        case ast.Subscript(value=inner) | ast.Starred(value=inner):
            return _variables(inner)
    return [name for each in getattr(target, "elts", ()) for name in _variables(each)]


def _with_values(marked: ast.AST, values: Mapping[str, Sequence[ast.AST]]) -> list[ast.AST]:
    """The nodes of `marked`, and those of whatever its variables are given."""
    nodes, followed = _header(marked), set()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id not in followed:
            followed.add(node.id)
            nodes.extend(each for value in values.get(node.id, ()) for each in _parts(value))
    return nodes


def _parts(value: ast.AST) -> Iterable[ast.AST]:
    """A parameter's annotation is no part of its value."""
    return [value] if isinstance(value, ast.arg) else ast.walk(value)


def _input(node: ast.AST, values: Mapping[str, Sequence[ast.AST]]) -> str:
    match node:
        case ast.arg(arg=name):
            return name
        case ast.Name(id=name) if name not in values:
            return name
        case ast.Attribute(attr=name):
            return f".{name}"
        case ast.Subscript(slice=ast.Constant(key)) | ast.Call(
            ast.Attribute(attr="get" | "getenv"), [ast.Constant(key), *_]
        ):
            return f"[{key!r}]"
    return ""
