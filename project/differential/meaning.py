"""A file's code without what Python does not run: docstrings, annotations, and all that serves type checkers."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any

from ...sandbox.guest.source import BLOCKS, FUNCTIONS, base_name, decorator_names, is_prose, last_name, line_range
from ..guest.differential.records import Span
from ..outline import Outline

_FOR_CHECKERS = {"override", "final", "no_type_check", "runtime_checkable"}
_READS_FIELDS = re.compile(r"Model$|Settings$|Schema$|Struct$|^Base$|^DeclarativeBase$")
"""Bases that give a meaning to the annotations of their fields."""
_READS_PARAMETERS = {
    "get",
    "post",
    "put",
    "patch",
    "delete",
    "command",
    "callback",
    "register",
    "validate_call",
    "tool",
}
_FILLER = -1
"""The column of a `pass` that stands in for what was taken out."""
_REFLECTION = {"locals", "vars", "eval", "exec", "dir", "_getframe", "currentframe"}


def outline_of(text: str) -> Outline:
    """Raises what parsing raises."""
    return Outline(text, lambda tree: _Stripper().visit(tree))


class _Stripper(ast.NodeTransformer):
    def __init__(self) -> None:
        self._within: list[ast.AST] = []

    def visit(self, node: Any) -> Any:
        if is_prose(node) or (isinstance(node, FUNCTIONS) and "overload" in decorator_names(node)):
            return None
        if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
            return self.generic_visit(ast.Module(node.orelse, [])).body  # pyright: ignore[reportAttributeAccessIssue]
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("cast", "typing.cast", "t.cast") and node.args[1:]:
            return self.visit(node.args[1])
        return self._assignment(node) if isinstance(node, ast.AnnAssign) else self._descend(node)

    def _descend(self, node: Any) -> Any:
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            return self._filled(self.generic_visit(node))
        _strip_header(node)
        self._within.append(node)
        self.generic_visit(node)
        self._within.pop()
        return self._filled(node)

    def _filled(self, node: Any) -> Any:
        if getattr(node, "body", None) == [] and not isinstance(node, ast.Module | ast.ClassDef):
            start = getattr(node, "pattern", node)
            node.body = [ast.Pass(lineno=start.lineno, end_lineno=start.end_lineno, col_offset=_FILLER)]
        if isinstance(node, ast.ClassDef):
            node.body = [each for each in node.body if not isinstance(each, ast.Pass)]
        return node

    def _assignment(self, node: ast.AnnAssign) -> ast.AST | None:
        """In a class that may have fields, it matters that there is an annotation."""
        owner = self._within[-1] if self._within else None
        value = node.value and self.visit(node.value)
        if isinstance(owner, ast.ClassDef) and _has_fields(owner) and "ClassVar" not in ast.unparse(node.annotation):
            is_read = any(_READS_FIELDS.search(base_name(each)) for each in owner.bases)
            node.annotation, node.value = node.annotation if is_read else ast.Constant(None), value
            return node
        return value and ast.copy_location(ast.Assign([node.target], value), node)


def _has_fields(node: ast.ClassDef) -> bool:
    names = map(base_name, node.bases)
    return bool(node.decorator_list) or any(each == "NamedTuple" or _READS_FIELDS.search(each) for each in names)


def _strip_header(node: Any) -> None:
    node.decorator_list = [each for each in node.decorator_list if last_name(each) not in _FOR_CHECKERS]
    if hasattr(node, "type_params"):
        node.type_params = []
    if isinstance(node, ast.ClassDef):
        bases = (each.value if isinstance(each, ast.Subscript) else each for each in node.bases)
        node.bases = [each for each in bases if last_name(each) not in ("object", "Generic")]
    elif _READS_PARAMETERS.isdisjoint(decorator_names(node)):
        _strip_annotations(node)


def _strip_annotations(node: Any) -> None:
    node.returns = None
    for each in ast.walk(node.args):
        if isinstance(each, ast.arg):
            each.annotation = None


def compiles_alike(old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> bool:
    """Whether the two give the same instructions, so that at most the names of local variables differ."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            codes = [compile("\n".join(map(ast.unparse, each)), "", "exec", dont_inherit=True) for each in (old, new)]
    except (SyntaxError, ValueError, RecursionError):
        return False
    return _instructions(codes[0]) == _instructions(codes[1])


def _instructions(code: CodeType) -> object:
    parameters = code.co_argcount + code.co_kwonlyargcount + (code.co_flags >> 2 & 1) + (code.co_flags >> 3 & 1)
    names = code.co_varnames[: parameters if _REFLECTION.isdisjoint(code.co_names) else None]
    constants = [_instructions(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts]
    shape = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    return code.co_code, code.co_exceptiontable, code.co_names, names, constants, shape


def statements(node: ast.AST, place: str = "") -> Iterator[tuple[Any, str]]:
    """Each statement within `node`, with a text that changes if it does, or the blocks that it stands in."""
    for block in BLOCKS:
        for child in getattr(node, block, ()):
            header = ast.dump(_without_blocks(child))
            yield child, f"{place}{block} {header}"
            yield from statements(child, f"{place}{block} ")


def expressions(statement: ast.AST) -> Iterator[ast.AST]:
    """All the nodes of a statement that are not in its blocks."""
    return ast.walk(_without_blocks(statement))


def spans_of(path: str, statement: Any) -> Iterator[Span]:
    """What must run for a statement to count as run."""
    if isinstance(statement, ast.ExceptHandler | ast.match_case):
        yield from spans_of(path, statement.body[0])
    elif isinstance(statement, ast.Try):
        yield Span(path, statement.lineno, statement.body[0].end_lineno or statement.lineno)
    elif not isinstance(statement, ast.Global | ast.Nonlocal) and statement.col_offset != _FILLER:
        ends = [each.end_lineno or 0 for each in expressions(statement) if isinstance(each, ast.expr)]
        yield Span(path, line_range(statement).start, max(ends, default=statement.end_lineno))


def _without_blocks(node: Any) -> ast.AST:
    return type(node)(**{name: [] if name in BLOCKS else value for name, value in ast.iter_fields(node)})
