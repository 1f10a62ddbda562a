"""A service's function as a decision list, in which each exit has its writes."""

import ast
from collections.abc import Sequence

from ...model import Module, Operation
from ...state import context, uses
from ...types import PASSWORD, STR, Field, ListOf
from .. import terms
from ..declarations import Declarations, signature
from ..expressions import Reader
from ..functions import HIDDEN, LiftedFunction
from ..namespace import Namespace, bound_names, local_names
from ..paths import Variable, Variables
from ..refusal import refuse
from ..statements import Walk
from .context import Context
from .expressions import ServiceReader
from .statements import ServiceWalk
from .tables import Tables

_HIDDEN = {kind: words for kind, words in HIDDEN.items() if kind not in (ast.Lambda, ast.Starred)}


class ServiceFunction(LiftedFunction):
    """It is handed its context as arguments, each by its name in the rules."""

    _hidden = _HIDDEN
    context: Context

    def __init__(self, namespace: Namespace, node: ast.FunctionDef, service: Module, declared: Operation) -> None:
        self.service, self._declared = service, declared
        self.handed = [each.arg for each, _ in signature(node)]
        self._around = context(service, declared)
        self._known = {each.name for each in (*self._around, *declared.parameters)}
        self._others = {name.rstrip("_"): name for name in self.handed if name not in self._known}
        declarations = Declarations(namespace)
        if PASSWORD.name not in (*service.aliases, *(each.name for each in service.records)):
            declarations.types[PASSWORD.name] = PASSWORD
        super().__init__(namespace, declarations, node, declared)

    def _inputs(self) -> Sequence[Field]:
        """NEW keys and the candidates join the parameters, since code may use them as it likes."""
        self._adopt_context()
        fresh = {each.name for each in self._declared.fresh}
        name = self._others.get("candidates")
        drawn = [Field(name, ListOf(self.returns))] if name and self.returns else []
        self.parameters = (*self.parameters, *(each for each in self._around if each.name in fresh), *drawn)
        return (*self._around, *self.parameters)

    def _adopt_context(self) -> None:
        """The code must declare the records that it is handed, and its events, as the rules do."""
        events = self.service.events if "emit" in self._others else ()
        for each in (*(each.type for each in self._around if each.name in self.handed), *events):
            self.declarations.adopt(each, self.node)

    def _run(self) -> bool:
        functions, candidates = self._functions(), self._others.get("candidates", "")
        emitter = self._others.get("emit", "")
        unknown = {*self.handed} - {*self._known, *functions, candidates, emitter}
        if odd := unknown | {each.name for each in self._declared.parameters if each.name not in self.handed}:
            raise refuse(self.node, f"The function and its rules do not agree on the parameter `{min(odd)}`.")
        tables = Tables(self.service, self.path)
        self.context = Context(
            tables=tables, functions=functions, candidates=candidates, emitter=emitter, is_paged=self._is_paged
        )
        falls_off = self._follow(self.node, {name: Variable(terms.name(name)) for name in self.handed})
        self.path.exits[:] = tables.with_writes(self.path.exits)
        return falls_off

    def _functions(self) -> dict[str, str]:
        """Declares those that it is handed."""
        service, symbols, functions = self.service, self.path.symbols, {}
        if name := self._others.get("hash_password"):
            symbols.declare_record(PASSWORD)
            functions[name] = PASSWORD.name
        if service.caller and self._others.get("token") == "token":
            symbols.declare_function("token", (Field("key", service.entity(service.caller).type.key),), STR)
            functions["token"] = "token"
        return functions

    @property
    def _is_paged(self) -> bool:
        operation = self._declared
        changes = operation.fresh or any(rule.effects for rule in operation.rules)
        is_list = operation.route is not None and isinstance(operation.returns, ListOf)
        return is_list and not changes and "token" not in uses(self.service, operation)

    def _enter(self, function: ast.FunctionDef, variables: Variables) -> tuple[Walk, Reader]:
        for name in (name for statement in function.body for name in bound_names(statement)):
            if name in variables and self.context.is_handle(variables[name].value):
                raise refuse(function, f"`{function.name}` gives `{name}` another value; use a new name.")
        walk = ServiceWalk(function, self.path, self._count, bool(self._calls), None if self._calls else [])
        return walk, ServiceReader(self, frozenset(local_names(function)), variables, context=self.context)

    def _passed(self, argument: ast.expr, call: ast.Call) -> ast.expr:
        return argument if self.context.is_handle(argument) else super()._passed(argument, call)
