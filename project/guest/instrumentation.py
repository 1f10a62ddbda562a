"""Rewriting a test file so that each of its assertions tells the tracer what it compared."""

from __future__ import annotations

import ast
import copy
import re
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from .records import digest

RECORDER = "__assertions__"
"""The builtin that rewritten code calls."""

_OPERATORS = {
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
}
_ASSERTING = re.compile(r"_?assert\w*|raises|warns|deprecated_call")
_NEARNESS = ("isclose", "allclose")
_VAGUE = ("isinstance", "issubclass", "callable", "hasattr", "any")


class Site(NamedTuple):
    place: str
    source: str
    shape: str
    code: str
    names: list[str]
    name: str
    """An operator, `truth`, `vague`, or the name of the function that is called."""
    negated: bool
    alternatives: int
    """How many values are written out after `in`."""


def instrument(file: Path, path: str, sites: list[Site], *, lenient: bool) -> CodeType:
    """`sites` grows by the file's. If `lenient`, a name that cannot be imported fails only the tests that use it."""
    source = decode_source(file.read_bytes())
    tree = _Rewriter(path, source.split("\n"), sites).visit(ast.parse(source, str(file)))
    if lenient:
        tree.body = [each for statement in tree.body for each in guard_import(statement)]
    return compile(ast.fix_missing_locations(tree), str(file), "exec", dont_inherit=True)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: str, lines: list[str], sites: list[Site]) -> None:
        self._path, self._lines, self._sites = path, lines, sites

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Assert):
            node.test = self._condition(node.test, node, negated=False)
        elif isinstance(node, ast.If) and not node.orelse and _fails(node.body[0]):
            node.test = ast.UnaryOp(ast.Not(), self._condition(node.test, node.test, negated=True))
        elif isinstance(node, ast.Expr):
            self._wrap(node.value, "call")
        elif isinstance(node, ast.With):
            for item in node.items:
                self._wrap(item.context_expr, "block")
        return self.generic_visit(node)

    def _condition(self, test: ast.expr, whole: Any, *, negated: bool) -> ast.expr:
        """An expression that is true if the assertion may go on."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self._condition(test.operand, whole, negated=not negated)
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or if negated else ast.And):
            return ast.BoolOp(ast.And(), [self._condition(each, whole, negated=negated) for each in test.values])
        if _is_vague(test):
            return _recording("truth", self._site(test, whole, "vague", negated), test)
        return self._single(test, whole, negated=negated)

    def _single(self, test: ast.expr, whole: Any, *, negated: bool) -> ast.expr:
        if isinstance(test, ast.Compare) and (len(test.ops) == 1 or not negated):
            sites = [self._site(test, whole, _OPERATORS[type(each)], negated) for each in test.ops]
            return _recording("compare", ast.List(list(sites), ast.Load()), test.left, *test.comparators)
        if isinstance(test, ast.Call) and _callee(test) in _NEARNESS and not negated:
            test.func = _recording("predicate", self._site(test, whole, _callee(test), False), test.func)
            return test
        return _recording("truth", self._site(test, whole, "truth", negated), test)

    def _wrap(self, call: ast.expr, how: str) -> None:
        if isinstance(call, ast.Call) and _ASSERTING.fullmatch(_callee(call)):
            same = len(call.args) > 1 and ast.dump(call.args[0]) == ast.dump(call.args[1])
            call.func = _recording(how, self._site(call, call, "vague" if same else _callee(call), False), call.func)

    def _site(self, node: Any, whole: Any, name: str, negated: bool) -> ast.expr:
        text = " ".join(line.strip() for line in self._lines[whole.lineno - 1 : whole.end_lineno])
        last = (getattr(node, "comparators", None) or getattr(node, "args", [])[1:2] or [None])[-1]
        site = Site(
            place=f"{self._path}:{node.lineno}:{node.col_offset}:{name}",
            source=text[:200],
            shape=digest(_shape(node)),
            code=digest(ast.dump(node), negated),
            names=sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - {"self"}),
            name=name,
            negated=negated,
            alternatives=len(getattr(last, "elts", ())),
        )
        self._sites.append(site)
        return ast.Constant(len(self._sites) - 1)


def _recording(method: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name(RECORDER, ast.Load()), method, ast.Load()), list(arguments), [])


def _callee(node: object) -> str:
    function = getattr(node, "func", node)
    return getattr(function, "attr", None) or getattr(function, "id", "")


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise):
        return _callee(statement.exc) == "AssertionError"
    return isinstance(statement, ast.Expr) and _callee(statement.value) == "fail"


def _is_vague(test: ast.expr) -> bool:
    """Whether it holds for much more than one value, or for every one."""
    if isinstance(test, ast.Compare):
        return ast.dump(test.left) == ast.dump(test.comparators[0])
    if isinstance(test, ast.Call):
        return _callee(test) in _VAGUE
    return isinstance(test, (ast.BoolOp, ast.IfExp, ast.Constant, ast.Tuple, ast.Lambda))


def _shape(node: object) -> object:
    """Constants that say how much of a result is looked at are kept."""
    if isinstance(node, list):
        return list(map(_shape, node))
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Subscript) or (isinstance(node, ast.Call) and _callee(node) == "round"):
        return ast.dump(node)
    if isinstance(node, ast.Constant):
        return ""
    return [type(node).__name__, *(_shape(value) for _, value in ast.iter_fields(node))]


def guard_import(statement: ast.stmt) -> list[ast.stmt]:
    if not isinstance(statement, (ast.Import, ast.ImportFrom)) or getattr(statement, "module", "") == "__future__":
        return [statement]
    guards: list[ast.stmt] = []
    for alias in statement.names:
        single = copy.copy(statement)
        single.names = [alias]
        handler = ast.ExceptHandler(ast.Name("ImportError", ast.Load()), None, [ast.Pass()])
        guards.append(ast.copy_location(ast.Try([single], [handler], [], []), statement))
    return guards
