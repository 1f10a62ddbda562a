"""Follows the statements of one call. Branches are merged where they meet, so the work grows with the text alone."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..diagnostics import quote
from ..model import Raises
from . import escape_analysis, refusal, terms
from .declarations import is_filler
from .expressions import Reader
from .loops import LoopSummary, changed_names
from .match_statements import without_match
from .namespace import bound_names, imports
from .paths import Exit, Kind, Path, Variables
from .refusal import Refused, refuse
from .regions import Region
from .symbols import VARIES

Block = Sequence[ast.stmt]
_PURE_MODULES = {"math", "decimal", "datetime", "typing"}


@dataclass(frozen=True)
class Walk:
    function: ast.FunctionDef
    path: Path
    count_statement: Callable[[ast.stmt], None]
    is_callee: bool
    rest: Block | None = None
    """What follows, up to the function's end. It is None in a callee or a loop, where no branch counts as dead."""

    def follow(self, block: Block, reader: Reader) -> Reader | None:
        """None where no path gets to the end of the block."""
        for index, statement in enumerate(block):
            self.count_statement(statement)
            walk = self if self.rest is None else replace(self, rest=[*block[index + 1 :], *self.rest])
            after = walk._step(statement, reader)
            if after is None:
                return None
            reader = after
        return reader

    def _step(self, statement: ast.stmt, reader: Reader) -> Reader | None:
        return _STEPS.get(type(statement), Walk._unknown)(self, statement, reader)

    def _unknown(self, statement: ast.stmt, reader: Reader) -> Reader:
        if is_filler(statement):
            return reader
        shown = quote(ast.unparse(statement).partition("\n")[0])
        raise refuse(statement, f"Rules cannot express {shown}; use only `if`, assignments, `return` and `raise`.")

    def _import(self, statement: ast.Import | ast.ImportFrom, reader: Reader) -> Reader:
        names = imports(statement)
        is_pure = all(name.partition(".")[0] in _PURE_MODULES for name in names.values())
        bound = [*reader.variables, *(name for each in self.function.body for name in bound_names(each))]
        if not is_pure or statement not in self.function.body or sum(map(bound.count, names)) > len(names):
            return self._unknown(statement, reader)
        return replace(reader, imported={**reader.imported, **names})

    def _assign(self, statement: ast.Assign | ast.AnnAssign, reader: Reader) -> Reader:
        if statement.value is None:
            return reader
        known = len(self.path.symbols.definitions)
        value = reader.value(statement.value)
        for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
            reader = reader.bind(self.path.unpack(target, value))
            is_result = isinstance(statement.value, ast.Call) and len(self.path.symbols.definitions) > known
            if is_result and isinstance(target, ast.Name):
                self.path.symbols.rename(value, target.id)
        return reader

    def _delete(self, statement: ast.Delete, reader: Reader) -> Reader:
        """`del` marks parameters as unused. In a loop, a second pass would fail."""
        names = [each.id for each in statement.targets if isinstance(each, ast.Name)]
        if len(set(names)) < len(statement.targets) or statement not in self.function.body:
            return self._unknown(statement, reader)
        for target in statement.targets:
            reader.value(target)
        return replace(reader, variables={name: each for name, each in reader.variables.items() if name not in names})

    def _augment(self, statement: ast.AugAssign, reader: Reader) -> Reader:
        if not isinstance(statement.target, ast.Name):
            raise refuse(statement, f"{quote(statement.target)} is changed in place; assign to a plain name.")
        return self._add(statement.target, statement.op, statement.value, reader)

    def _add(self, target: ast.Name, op: ast.operator, operand: ast.expr, reader: Reader) -> Reader:
        old = ast.copy_location(terms.name(target.id), target)
        if escape_analysis.is_mutable(self.path.symbols.kind_of(reader.value(old))) and not (
            target.id in reader.locals
            and escape_analysis.is_own_list(target.id, self.function, reader.program.namespace)
        ):
            raise refuse(target, f"`{target.id}` is changed in place, and may have another name; build a new value.")
        return reader.bind(self.path.unpack(target, reader.value(ast.copy_location(ast.BinOp(old, op, operand), old))))

    def _expression(self, statement: ast.Expr, reader: Reader) -> Reader:
        match statement.value:
            case ast.Call(ast.Attribute(ast.Name() as target, "append"), [item], []):
                return self._add(target, ast.Add(), ast.copy_location(ast.List([item], ast.Load()), item), reader)
            case ast.Call(function):
                try:
                    reader.value(statement.value)
                except Refused:
                    if not isinstance(function, ast.Attribute):
                        raise
                else:
                    return reader
        return self._unknown(statement, reader)

    def _leave(self, kind: Kind, at: ast.stmt, **details: Any) -> None:
        path = self.path
        is_rule = kind == "raise" or (kind == "return" and not self.is_callee)
        if is_rule and not path.logic.possible(path.reach) and not self._is_dead(path.reach):
            path.reach = path.logic.space.nowhere
        else:
            path.leave(Exit(kind=kind, guard=path.guard, reach=path.reach, line=at.lineno, **details))

    def _is_dead(self, reach: Region) -> bool:
        """Code that only guards against values outside the declared types is not dead."""
        return self.rest is not None and not reach

    def _return(self, statement: ast.Return, reader: Reader) -> None:
        self._leave("return", statement, value=reader.value(statement.value) if statement.value else ast.Constant(None))

    def _jump(self, statement: ast.Break | ast.Continue, reader: Reader) -> None:
        self._leave("break" if isinstance(statement, ast.Break) else "continue", statement, variables=reader.variables)

    def _raise(self, statement: ast.Raise, reader: Reader) -> None:
        error, arguments = statement.exc, []
        if isinstance(error, ast.Call) and not error.keywords:
            error, arguments = error.func, error.args
        is_plain = statement.cause is None or terms.is_constant(statement.cause, None)
        if not isinstance(error, ast.Name) or error.id in reader.locals or not is_plain:
            raise refuse(statement, 'Rules cannot express this `raise`; write `raise ValueError("why")`.')
        self._leave(
            "raise", statement, raises=Raises(reader.program.declarations.error(error), _message(arguments, reader))
        )

    def _assert(self, statement: ast.Assert, reader: Reader) -> Reader:
        with self.path.under(terms.negation(test := reader.test(statement.test))):
            if not terms.is_constant(test, True):
                message = _message([statement.msg] if statement.msg else [], reader)
                self._leave("raise", statement, raises=Raises("AssertionError", message))
        return reader

    def _match(self, statement: ast.Match, reader: Reader) -> Reader | None:
        return self.follow(without_match(statement), reader)

    def _if(self, statement: ast.If, reader: Reader) -> Reader | None:
        test = reader.test(statement.test)
        if isinstance(test, ast.Constant):
            return self.follow(statement.body if test.value else statement.orelse, reader)
        if not hasattr(test, "lineno") or isinstance(test, ast.Name):
            test = ast.copy_location(terms.rebuild(test, lambda part: part), statement.test)
        with self.path.under(test):
            one, one_reach = self._branch(statement.body, reader), self.path.reach
        if one is None:  # What follows is only reached where the test failed, so it needs no guard.
            return self._branch(statement.orelse, reader)
        with self.path.under(terms.negation(test)):
            other, other_reach = self._branch(statement.orelse, reader), self.path.reach
        if other is None or not self.path.logic.possible(other_reach):
            return one
        if not self.path.logic.possible(one_reach):
            return other
        return replace(reader, variables=self.path.merge(test, one.variables, other.variables, reader.variables))

    def _branch(self, block: Block, reader: Reader) -> Reader | None:
        """A dead branch is followed to the function's end, so that it shows as a dead rule."""
        is_dead = block and self._is_dead(self.path.reach) and not self.path.has_dead_exit()
        after = self.follow(block, reader)
        if after and is_dead and not self.path.has_dead_exit():
            return self.follow(self.rest or [], after)
        return after

    def _for(self, loop: ast.For, reader: Reader) -> Reader | None:
        items = reader.iterable(loop.iter)
        for name in changed_names(loop).intersection(terms.mentions([loop.iter])):
            if name in reader.variables and escape_analysis.is_mutable(
                self.path.symbols.kind_of(reader.variables[name].value)
            ):
                raise refuse(loop, f"`{name}` is changed while the loop runs over it; build a new list.")
        walk = replace(self, rest=None)
        if (written := self._written_out(items)) is not None:
            return walk._unroll(loop, written, reader)
        variables = LoopSummary(loop, reader, items).run(lambda inner: walk._pass(loop, inner))
        return self.follow(loop.orelse, replace(reader, variables=variables))

    def _written_out(self, items: ast.expr) -> list[ast.expr] | None:
        found = None
        match self.path.symbols.resolve(items):
            case ast.List(elements) | ast.Tuple(elements):
                found = elements
            case ast.Call(ast.Attribute(owner, "items")) if isinstance(
                table := self.path.symbols.resolve(owner), ast.Dict
            ):
                found = _pairs(table, self.path)
        return found if found is not None and len(found) <= refusal.UNROLLED_ITEMS else None

    def _pass(self, loop: ast.For, reader: Reader) -> Variables | None:
        start = len(self.path.exits)
        return self._rejoin("continue", start, self.follow(loop.body, reader), reader)

    def _unroll(self, loop: ast.For, items: list[ast.expr], reader: Reader) -> Reader | None:
        start = len(self.path.exits)
        variables: Variables | None = reader.variables
        for item in items:
            if variables is not None:
                variables = self._pass(
                    loop, replace(reader, variables={**variables, **self.path.unpack(loop.target, item)})
                )
        if loop.orelse and any(isinstance(node, ast.Break) for each in loop.orelse for node in ast.walk(each)):
            raise refuse(loop, "Rules cannot express a `break` in the `else` of a loop.")
        after = None if variables is None else self.follow(loop.orelse, replace(reader, variables=variables))
        variables = self._rejoin("break", start, after, reader)
        return None if variables is None else replace(reader, variables=variables)

    def _rejoin(self, kind: Kind, start: int, after: Reader | None, before: Reader) -> Variables | None:
        """The variables where the jumps of one kind meet the path that took none."""
        straight = (
            [Exit(kind=kind, guard=(), reach=self.path.reach, line=0, variables=after.variables)] if after else []
        )
        arrivals = self.path.feasible([*self.path.catch(kind, start), *straight])
        if not arrivals:
            return None
        variables = arrivals[-1].variables
        for each in reversed(arrivals[:-1]):
            variables = self.path.merge(terms.conjunction(each.guard), each.variables, variables, before.variables)
        return variables


def _pairs(table: ast.Dict, path: Path) -> list[ast.expr] | None:
    keys = {path.symbols.literal(key) for key in table.keys if key} - {VARIES}
    if len(keys) < len(table.keys):
        return None
    return [ast.Tuple([key, value], ast.Load()) for key, value in zip(table.keys, table.values, strict=True) if key]


def _message(arguments: list[ast.expr], reader: Reader) -> str:
    """Only a constant one is kept, but Python evaluates any."""
    values = [reader.path.symbols.literal(reader.value(_evaluated(each))) for each in arguments]
    return values[0] if len(values) == 1 and isinstance(values[0], str) else ""


def _evaluated(message: ast.expr) -> ast.expr:
    """Every value can be printed, though rules print only some."""
    fields = [each for each in getattr(message, "values", ()) if isinstance(each, ast.FormattedValue)]
    if not fields or any(each.format_spec for each in fields):
        return message
    return ast.copy_location(ast.Tuple([each.value for each in fields], ast.Load()), message)


_STEPS: dict[type, Callable[[Walk, Any, Reader], Reader | None]] = {
    ast.AnnAssign: Walk._assign,
    ast.Assert: Walk._assert,
    ast.Assign: Walk._assign,
    ast.AugAssign: Walk._augment,
    ast.Break: Walk._jump,
    ast.Continue: Walk._jump,
    ast.Delete: Walk._delete,
    ast.Expr: Walk._expression,
    ast.For: Walk._for,
    ast.If: Walk._if,
    ast.Import: Walk._import,
    ast.ImportFrom: Walk._import,
    ast.Match: Walk._match,
    ast.Raise: Walk._raise,
    ast.Return: Walk._return,
}
