"""radon's complexity of every function, however deeply it is nested."""

import ast
import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from ...sandbox.guest.source import Function
from ..guest.reply import Reply, StaticJob
from ..guest.source import CheckedFile, read


class ComplexFunction(NamedTuple):
    path: str
    line: int
    symbol: str
    complexity: int
    shape: str


class Measures(NamedTuple):
    functions: int
    too_complex: list[ComplexFunction]


@dataclass(frozen=True, kw_only=True)
class RadonJob(StaticJob[Measures]):
    tool = "radon"
    limit: int


def analyse(job: RadonJob) -> Reply[Measures]:
    from radon.visitors import ComplexityVisitor

    reply = Reply[Measures]()
    for source in read(job.root, job.files, reply.unchecked):
        _count_except_star(source)
        functions = [(symbol, node) for symbol, node in source.definitions if isinstance(node, Function)]
        too_complex = [
            ComplexFunction(source.path, node.lineno, symbol, complexity, _shape(node))
            for symbol, node in functions
            if (complexity := ComplexityVisitor.from_ast(node).functions[0].complexity) > job.limit
        ]
        reply.data[source.path] = Measures(len(functions), too_complex)
        reply.examined.append(source.path)
    return reply


def _count_except_star(source: CheckedFile) -> None:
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
