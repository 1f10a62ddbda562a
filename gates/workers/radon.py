"""radon's complexity of every function, however deeply it is nested."""

import ast
import hashlib

from radon.visitors import ComplexityVisitor

from .reply import Reply, Request
from .source import Function, Source, read


def analyse(request: Request) -> Reply:
    reply = Reply()
    for source in read(request["root"], request["files"], reply.unchecked):
        _count_except_star(source)
        data = reply.data[source.path] = {"functions": 0, "complex": []}
        for symbol, node in source.definitions:
            if isinstance(node, Function):
                data["functions"] += 1
                complexity = ComplexityVisitor.from_ast(node).functions[0].complexity
                if complexity > request["limit"]:
                    place = {"line": node.lineno, "symbol": symbol}
                    data["complex"].append(place | {"complexity": complexity, "shape": _shape(node)})
        reply.examined.append(source.path)
    return reply


def _count_except_star(source: Source) -> None:
    """radon knows handlers only on a `Try`, which has the same fields."""
    if "except" in source.text:
        for node in source.nodes:
            if isinstance(node, ast.TryStar):
                node.body = [ast.Try(node.body, node.handlers, node.orelse, node.finalbody)]
                node.handlers, node.orelse, node.finalbody = [], [], []


def _shape(function: Function) -> str:
    """The same for a function that was only renamed, or whose variables were."""
    body = function.body[ast.get_docstring(function) is not None :]
    kinds = " ".join(type(node).__name__ for statement in body for node in ast.walk(statement))
    return hashlib.sha256(kinds.encode()).hexdigest()
