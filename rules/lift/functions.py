"""One function as a decision list, with the functions that it calls and the constants that it reads."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from ..desugar import RUNTIME
from ..diagnostics import quote
from ..model import Operation
from ..types import Field
from . import escape_analysis, refusal, terms
from .copies import language_function
from .declarations import Declarations, signature
from .expressions import Reader
from .namespace import Namespace, local_names
from .paths import Exit, Path, Variable, Variables, first_match
from .refusal import Refused, refuse
from .statements import Walk
from .symbols import Definition, Symbols

HIDDEN: Mapping[type, str] = {
    **dict.fromkeys([ast.Global, ast.Nonlocal], "keeps state between calls; pass the value in and return the new one"),
    **dict.fromkeys([ast.Yield, ast.YieldFrom], "is a generator; return a list"),
    ast.NamedExpr: "uses `:=`; assign on a line of its own",
    ast.Lambda: "uses `lambda`; write a comprehension",
    ast.Starred: "unpacks with `*`; write each item out",
}
"""Refused wherever they stand, since some change a function's meaning without being reached."""


class LiftedFunction:
    _hidden = HIDDEN

    def __init__(
        self, namespace: Namespace, declarations: Declarations, node: ast.FunctionDef, declared: Operation | None
    ) -> None:
        """The types of a `declared` operation take the place of the function's annotations."""
        self.namespace = namespace
        self.declarations = declarations
        self.node = node
        self.is_for_proof = declared is not None
        self.parameters = declarations.adopt_parameters(declared, node) if declared else declarations.parameters(node)
        self.returns = declared and declarations.adopt(declared.returns, node)
        self.path = Path(Symbols(self._inputs()))
        self.tables: dict[str, int] = {}
        """The constants that could be changed in place, each with its mutable depth."""
        self.followed: dict[ast.FunctionDef, bool] = {}
        """For each function, whether it returns something that could be changed in place."""
        self.seen: set[ast.AST] = set()
        """The statements and calls that were followed. A test that is constant hides some."""
        self._constants: dict[str, ast.Name] = {}
        self._calls: list[ast.FunctionDef] = []
        self._statements = 0
        self.falls_off = self._run()
        if len(self.path.exits) > refusal.RULES:
            raise refuse(node, f"`{node.name}` has more than {refusal.RULES} cases; put them in a table.")

    def _inputs(self) -> Sequence[Field]:
        return self.parameters

    def _run(self) -> bool:
        given = {each.name: terms.name(each.name) for each in self.parameters}
        call = ast.copy_location(terms.call(self.node.name, *given.values()), self.node)
        values = self._arguments(self.node, call) if self.is_for_proof else given.items()
        return self._follow(self.node, {name: Variable(value) for name, value in values})

    def _enter(self, function: ast.FunctionDef, variables: Variables) -> tuple[Walk, Reader]:
        walk = Walk(function, self.path, self._count, bool(self._calls), None if self._calls else [])
        return walk, Reader(self, frozenset(local_names(function)), variables)

    def _follow(self, function: ast.FunctionDef, variables: Variables) -> bool:
        """Whether it may get to its end."""
        path, start, depth = self.path, len(self.path.exits), len(self._calls)
        after = self._follow_chain(function, variables)
        chain, self._calls[depth:] = self._calls[depth:], []
        falls_off = after is not None and (path.logic.possible(path.reach) or len(path.exits) == start)
        if falls_off:
            path.leave(Exit(kind="return", guard=path.guard, reach=path.reach, line=function.end_lineno or 0))
        depths = (escape_analysis.mutable_depth(path.symbols.type_of(each.value)) for each in path.exits[start:])
        is_mutable = any(depths)
        self.followed |= {each: self.followed.get(each) or is_mutable for each in chain}
        return falls_off

    def _follow_chain(self, function: ast.FunctionDef, variables: Variables) -> Reader | None:
        """The code of a long table is a chain of helpers, each of which ends by calling the next. They go as one."""
        while True:
            self._check(function)
            walk, reader = self._enter(function, variables)
            tail = self._tail_call(function, reader) if self._calls and self.is_for_proof else None
            self._calls.append(function)
            after = walk.follow(function.body[:-1] if tail else function.body, reader)
            if not (tail and after):
                return after
            self._count(function.body[-1])
            function, call = tail
            self.seen.add(call)
            given = ast.Call(call.func, [*map(after.argument, call.args)], [])
            variables = self._bound(function, ast.copy_location(given, call))

    def _tail_call(self, function: ast.FunctionDef, reader: Reader) -> tuple[ast.FunctionDef, ast.Call] | None:
        match function.body[-1]:
            case ast.Return(ast.Call(ast.Name(name), _, []) as call) if name not in (*reader.locals, *RUNTIME):
                callee = self.namespace.look_up(name, call)
                return (callee, call) if isinstance(callee, ast.FunctionDef) else None
        return None

    def _bound(self, function: ast.FunctionDef, call: ast.Call) -> Variables:
        given = {name: self._passed(value, call) for name, value in self._arguments(function, call)}
        return {name: Variable(self.path.hold(name, value)) for name, value in given.items()}

    def _check(self, function: ast.FunctionDef) -> None:
        if function in self._calls:
            raise refuse(function, f"`{function.name}` calls itself, which rules cannot; write a sum or a formula.")
        if function.decorator_list:
            raise refuse(function, f"A decorator can change what `{function.name}` does; remove it.")
        for node in ast.walk(function) if function not in self.followed else ():
            if type(node) in self._hidden:
                raise refuse(node, f"`{function.name}` {self._hidden[type(node)]}.")

    def _count(self, statement: ast.stmt) -> None:
        self._statements += 1
        self.seen.add(statement)
        if self._statements > (most := refusal.STATEMENTS_FOR_PROOF if self.is_for_proof else refusal.STATEMENTS):
            raise refuse(statement, f"`{self.node.name}` takes more than {most:,} statements; shorten it.")

    def inline(self, function: ast.FunctionDef, call: ast.Call) -> ast.expr:
        kinds = [*map(self.path.symbols.kind_of, call.args)]
        if not call.keywords and (name := language_function(function, kinds, self.namespace)):
            return self.path.note(ast.copy_location(terms.call(name, *call.args), call))
        if not self._calls:
            raise refuse(call, f"A constant calls `{function.name}`; write its value out.")
        path, start, known = self.path, len(self.path.exits), len(self.path.symbols.definitions)
        self._follow(function, self._bound(function, call))
        returns = path.feasible(path.catch("return", start))
        cases = path.grouped([(each.guard, each.value) for each in returns])
        value = first_match(cases) if cases else ast.Constant(None)
        value = path.hold(function.name, value) if isinstance(value, ast.IfExp) else value
        for definition in islice(path.symbols.definitions.values(), known, None):
            definition.is_of_callee = True
        return value

    def _passed(self, argument: ast.expr, call: ast.Call) -> ast.expr:
        return self.path.check(argument, call.lineno)

    def _arguments(self, function: ast.FunctionDef, call: ast.Call) -> Iterator[tuple[str, ast.expr]]:
        positional = [*function.args.posonlyargs, *function.args.args]
        given = dict(zip((each.arg for each in positional), call.args, strict=False))
        named = {str(each.arg): each.value for each in call.keywords}
        nameable = {each.arg for each in (*function.args.args, *function.args.kwonlyargs)} - given.keys()
        wrong = refuse(call, f"{quote(call)} does not fit the parameters of `{function.name}`.")
        if len(given) < len(call.args) or not nameable.issuperset(named):
            raise wrong
        for parameter, default in signature(function):
            value = (given | named).get(parameter.arg) or (default and self.declarations.default(default))
            if value is None:
                raise wrong
            yield parameter.arg, value

    def constant(self, name: ast.Name, statement: ast.Assign | ast.AnnAssign) -> ast.expr:
        if name.id not in self._constants and statement.value:
            self.namespace.check_order(statement, statement.value)
            value = self._on_import(statement.value)
            self._constants[name.id] = self.path.symbols.define(Definition(name.id, value, None))
            if depth := escape_analysis.mutable_depth(self.path.symbols.type_of(value)):
                self.tables[name.id] = depth
        return self._constants[name.id]

    def _on_import(self, node: ast.expr) -> ast.expr:
        calls, crashes, self._calls = self._calls, len(self.path.crashes), []
        value = Reader(self).value(node)
        self._calls = calls
        # Were it to fail, the import would, and there would be no function to speak of.
        self.path.faults.trust(value)
        del self.path.crashes[crashes:]
        return value


def check_tables(functions: Sequence[LiftedFunction], namespace: Namespace) -> None:
    harmless = _harmless(functions)
    for name, depth in {name: depth for each in functions for name, depth in each.tables.items()}.items():
        for statement in namespace.tree.body:
            if statement not in harmless:
                _check_uses(name, depth, statement, namespace)


def _harmless(functions: Sequence[LiftedFunction]) -> set[ast.stmt]:
    """A function that was followed in full changes nothing, so only its result could hand a table on."""
    seen = set().union(*(each.seen for each in functions))
    followed = [pair for each in functions for pair in each.followed.items()]
    leaking = {node for node, is_mutable in followed if is_mutable}
    return {node for node, _ in followed if node not in leaking and seen.issuperset(_actions(node))}


def _actions(function: ast.FunctionDef) -> set[ast.AST]:
    """What could change a value. A call that is a whole statement counts as that statement."""
    actions: set[ast.AST] = set()
    exempt: set[ast.AST | None] = {function}
    for node in ast.walk(function):
        if isinstance(node, ast.Raise):
            exempt |= {node, node.exc}
        elif isinstance(node, ast.Expr):
            exempt.add(node.value)
        if isinstance(node, ast.stmt | ast.Call) and node not in exempt:
            actions.add(node)
    return actions


def _check_uses(name: str, depth: int, statement: ast.stmt, namespace: Namespace) -> None:
    for use in escape_analysis.uses(name, statement):
        if (
            isinstance(use.ctx, ast.Load)
            and namespace.is_global(use)
            and not escape_analysis.is_only_read(use, depth, namespace)
        ):
            raise Refused(f"`{name}` may be changed through this use of it; only look things up in it.", use.lineno)
