"""Expressions that use a service's tables. A table is no dict, so it may stand only where the two behave alike."""

import ast
from dataclasses import dataclass

from ...diagnostics import quote
from ...types import PASSWORD, Record
from .. import library, terms
from ..expressions import Reader
from ..refusal import refuse
from . import queries
from .context import Context
from .tables import Tables

_OF_A_DICT = ("get", "keys", "values", "items")
_SORTING = ("builtins.sorted", "builtins.min", "builtins.max")


@dataclass(frozen=True, kw_only=True)
class ServiceReader(Reader):
    context: Context

    @property
    def tables(self) -> Tables:
        return self.context.tables

    def handle(self, node: ast.expr) -> str:
        variable = self.variables.get(node.id) if isinstance(node, ast.Name) else None
        return ast.unparse(variable.value) if variable and self.context.is_handle(variable.value) else ""

    def table(self, node: ast.expr) -> str:
        return name if (name := self.handle(node)) in self.tables.entities else ""

    def is_lazy(self, term: ast.expr) -> bool:
        if isinstance(term, ast.IfExp):
            return self.is_lazy(term.body) or self.is_lazy(term.orelse)
        return library.is_lazy(term) or self.context.is_handle(term)

    def _read_lazy(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.IfExp():
                return self._conditional(node, self._read_lazy)
            case ast.List([ast.Starred(items)]):
                return ast.copy_location(terms.call("list", self._read_lazy(items)), node)
            case ast.Subscript(owner, key) if table := self.table(owner):
                row = ast.Subscript(self.tables.current(table), self._read(key), ast.Load())
                return self.path.note(ast.copy_location(row, node))
            case ast.UnaryOp(ast.Not(), owner) if table := self.table(owner):
                return terms.negation(self.tables.current(table))
            case ast.Name() if handle := self.handle(node):
                return self._opened(handle, node)
        return super()._read_lazy(node)

    def _opened(self, handle: str, node: ast.expr) -> ast.expr:
        if handle in self.tables.entities:
            return self.tables.current(handle)
        is_used = self.path.per_item or self.path.logic.possible(
            self.path.reach & self.path.logic.any_of(self.context.draws)
        )
        if handle != self.context.candidates or is_used:
            raise refuse(node, f"{quote(node)} is not a value, and cannot be used so here.")
        self.context.draws.append(self.path.reach)
        return terms.name(handle)

    def _unfiltered(self, items: ast.expr, _target: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
        if not (isinstance(items, ast.GeneratorExp) and items in self.context.queries):
            return items, []
        (clause,) = items.generators
        return clause.iter, [terms.substitute(test, {ast.unparse(items.elt): _target}) for test in clause.ifs]

    def _method_call(self, node: ast.Call, method: ast.Attribute) -> ast.expr:
        if not (table := self.table(method.value)):
            return super()._method_call(node, method)
        call = self._with_arguments(node, ast.Attribute(self.tables.current(table), method.attr), self._read)
        if method.attr in _OF_A_DICT and not call.keywords:
            return call
        if method.attr not in queries.METHODS or call.args:
            raise refuse(node, f"Rules cannot express {quote(node)}; read a row as `{table}[key]`.")
        if self.path.logic.possible(self.path.reach & self.path.faults.of(call)):
            raise refuse(node, f"A filter of {quote(node)} can fail; test for that first.")
        selected = queries.select(
            self.tables.current(table), self.tables.entities[table].record, call.keywords, self.path.symbols
        )
        self.context.queries.add(selected)
        answer = ast.copy_location(queries.answer(method.attr, selected), node)
        self.path.faults.trust(answer, but=self.path.faults.of(call))
        return answer

    def _library_call(self, node: ast.Call, function: str) -> ast.expr:
        match function, node.args, node.keywords:
            case "builtins.len", [owner], [] if table := self.table(owner):
                return ast.copy_location(terms.call("len", self.tables.current(table)), node)
            case "dataclasses.replace", [row], _:
                return ast.copy_location(self._replaced(self._read(row), node), node)
            case "itertools.chain" | "itertools.islice", [_, _], []:
                return ast.copy_location(self._iterator(function, *node.args), node)
        if function in _SORTING:
            node = ast.copy_location(ast.Call(node.func, node.args, [*map(_as_by, node.keywords)]), node)
        return super()._library_call(node, function)

    def _replaced(self, row: ast.expr, node: ast.Call) -> ast.expr:
        record = self.path.symbols.kind_of(row)
        given = {str(each.arg): self._read(each.value) for each in node.keywords}
        if not isinstance(record, Record) or not given.keys() < {each.name for each in record.fields}:
            raise refuse(node, f"{quote(node)} must change some of a record's fields, and keep some.")
        self.path.symbols.declare_record(record)
        kept = {each.name: ast.Attribute(row, each.name, ast.Load()) for each in record.fields}
        return ast.Call(terms.name(record.name), [], [ast.keyword(*each) for each in (kept | given).items()])

    def _iterator(self, function: str, first: ast.expr, second: ast.expr) -> ast.expr:
        items = terms.call("list", self._read_lazy(first))
        if function == "itertools.chain":
            whole = ast.BinOp(items, ast.Add(), terms.call("list", self._read_lazy(second)))
        elif isinstance(second, ast.Constant) and type(second.value) is int and second.value < 2**31:
            whole = ast.Subscript(items, ast.Slice(None, second, None), ast.Load())
        else:
            raise refuse(second, "`islice` takes a number that is written out.")
        if self.path.logic.possible(self.path.reach & self.path.faults.of(whole)):
            raise refuse(first, "An item of this iterator can fail; test for that first.")
        item, _ = self.declare(ast.copy_location(terms.name("item"), first), whole)
        return ast.GeneratorExp(item, [ast.comprehension(item, whole, [], 0)])

    def _call(self, node: ast.Call) -> ast.expr:
        if name := self.context.functions.get(self.handle(node.func)):
            if node.keywords:
                raise refuse(node, f"Write the arguments of {quote(node)} in order.")
            return self.path.note(self._with_arguments(node, terms.name(name), self._read))
        return super()._call(node)

    def _own_call(self, node: ast.Call, name: str) -> ast.expr:
        """Only a call that is a whole statement may write, since no table is then being read."""
        binding, known = self.program.namespace.look_up(name, node), len(self.tables.writes)
        if name == PASSWORD.name:
            raise refuse(node, "A password is made by the function that hashes it.")
        if not isinstance(binding, ast.FunctionDef):
            return super()._own_call(node, name)
        keywords = (ast.keyword(each.arg, self.argument(each.value)) for each in node.keywords)
        call = ast.Call(terms.name(name), [*map(self.argument, node.args)], [*keywords])
        value = self.program.inline(binding, ast.copy_location(call, node))
        is_statement = isinstance(self.program.namespace.parents[node], ast.Expr | ast.Assign | ast.Return)
        if self.tables.writes[known:] and not is_statement:
            raise refuse(node, f"`{name}` writes to a table; call it on a line of its own.")
        return value

    def argument(self, node: ast.expr) -> ast.expr:
        return terms.name(handle) if (handle := self.handle(node)) else self._read(node)


def _as_by(keyword: ast.keyword) -> ast.keyword:
    """`key=lambda row: row.name` is what rules call `by="name"`."""
    match keyword:
        case ast.keyword("key", ast.Lambda(ast.arguments([], [ast.arg(row)], None, [], [], None, []), order)):
            parts = order.elts if isinstance(order, ast.Tuple) else [order]
            names = [each.attr for each in parts if isinstance(each, ast.Attribute) and ast.unparse(each.value) == row]
            if names and len(names) == len(parts):
                return ast.keyword("by", ast.parse(repr(tuple(names) if names[1:] else names[0]), mode="eval").body)
    return keyword
