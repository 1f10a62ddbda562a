"""Follows the statements of a service's function. A loop may write, if it does nothing else."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .. import terms
from ..expressions import Reader
from ..namespace import bound_names
from ..refusal import refuse
from ..statements import Walk
from .changes import Change
from .expressions import ServiceReader

_ONE_WRITE = "Rules cannot express this write; a loop that writes is a `for`, perhaps one `if`, and that one write."


@dataclass(frozen=True)
class ServiceWalk(Walk):
    def _step(self, statement: ast.stmt, reader: Any) -> Reader | None:
        match statement:
            case ast.For(orelse=[]) if change := Change.of(_filtered(statement.body)[1], reader):
                return self._writing_loop(statement, change)
            case ast.Return(ast.expr() as value) if reader.context.is_paged and not self.is_callee:
                return self._leave("return", statement, value=_listed(reader.iterable(value), reader))
        if not (change := Change.of(statement, reader)):
            return super()._step(statement, reader)
        if self.path.per_item:
            raise refuse(statement, _ONE_WRITE)
        change.record()
        return reader

    def _writing_loop(self, loop: ast.For, change: Change) -> Reader:
        reader, path = change.reader, self.path
        items = reader.iterable(loop.iter)
        target, inner = reader.declare(loop.target, items)
        if path.per_item or not _is_flat(target):
            raise refuse(loop, _ONE_WRITE)
        with reader.tables.looping(change.changed), path.for_each_item() as (exits, crashes):
            _check_is_complete(loop, items, change)
            clause = ast.comprehension(target, items, [*map(inner.test, _filtered(loop.body)[0])], 0)
            with path.under(*clause.ifs):
                effect, evaluated = replace(change, reader=inner).read()
        if exits:
            raise refuse(loop, "A function that raises is called for each item here; check the items beforehand.")
        reader.check_passes(passes := ast.ListComp(evaluated, [clause]), crashes, loop)
        reader.tables.write(replace(effect, loop=ast.ListComp(target, [clause])), path.note(passes), loop.lineno)
        own = set(bound_names(loop.target))
        return replace(reader, variables={name: each for name, each in reader.variables.items() if name not in own})


def _check_is_complete(loop: ast.For, items: ast.expr, change: Change) -> None:
    """Lazy items would see the loop's own writes, where those of a DO line see the state before the call."""
    read = change.changed.intersection(map(change.reader.tables.named, terms.parts(items)))
    if read and change.reader.is_lazy(items):
        raise refuse(loop, f"`{min(read)}` is changed while the loop reads it; make a list of the items first.")


def _listed(items: ast.expr, reader: ServiceReader) -> ast.expr:
    if isinstance(items, ast.IfExp):
        return ast.IfExp(items.test, _listed(items.body, reader), _listed(items.orelse, reader))
    return terms.call("list", items) if reader.is_lazy(items) else items


def _filtered(body: Sequence[ast.stmt]) -> tuple[list[ast.expr], ast.stmt]:
    """The test and the statement of a body that holds no more."""
    match body:
        case [ast.If(test, [statement], [])]:
            return [test], statement
    return [], ast.Pass() if body[1:] else body[0]


def _is_flat(target: ast.expr) -> bool:
    parts = target.elts if isinstance(target, ast.Tuple) and target.elts[1:] else [target]
    return all(isinstance(each, ast.Name) for each in parts)
