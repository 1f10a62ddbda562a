"""The gate's first engine. It links an operation's code, and finds what else in the project could change that code."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ...project.model import Project
from ...project.state import Program, Reach, State
from ...project.state.program import Unreadable
from ...rules.emit import as_built
from ...rules.lift import Linked, Refused, link
from ...rules.model import Module, Operation, Rule
from ...rules.prove import Proof
from ...rules.state import is_stateful
from ...rules.type_relations import walk
from ...rules.types import DECIMAL
from ..results import RuleEvidence
from .guest.records import LinkedCode, Reference

_INTERNALS = ("__code__", "__defaults__", "__kwdefaults__", "__init__", "__eq__", "__hash__", "__getattribute__")
_CONTEXTS = ("getcontext", "setcontext", "DefaultContext")
_LIBRARY = ("builtins", "datetime", "decimal", "math")


class Linker:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._program = Program({path: project.modules.get(path, "") for path in project.sources}, project.source)

    def link(self, module: Module, operation: Operation) -> Linked | None:
        """None for an operation that is not the lifter's to prove."""
        if operation.described or not operation.is_plain_function:
            return None
        names = [operation.name, *(each.name for each in (*module.records, *module.errors))]
        with suppress(Refused):
            linked = link(self._project.modules, self._project.source, module.name, names)
            return linked if not is_stateful(module, operation) or _fits_call(linked, module, operation) else None
        return None

    def with_patches(self, reach: Reach, linked: Linked | None, operation: Operation) -> Reach:
        """A place that can change a function's insides, a built-in or the library counts as state too."""
        if reach.state or not linked:
            return reach
        try:
            found = [*self._stores(linked), *self._setters(), *self._contexts(linked, operation)]
        except Unreadable as error:
            found = [State(error.args[0], 0, "may depend on a file that Forge's Python cannot parse")]
        return replace(reach, state=min(found, default=None))

    def _stores(self, linked: Linked) -> Iterator[State]:
        for name in sorted({*_library_names(linked), *_INTERNALS}):
            for node in self._program.mentions(name, rf"\.\s*{name}\b"):
                if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load) and self._is_shared(node):
                    yield self._state(node, f"can be changed through `{ast.unparse(node)}`")

    def _setters(self) -> Iterator[State]:
        for node in self._program.mentions("setattr"):
            match self._program.places[node].parent:
                case ast.Call(_, [ast.Name(owner), *_]) if owner in _LIBRARY and self._is_imported(owner, node):
                    yield self._state(node, f"uses `{owner}`, which `setattr` changes")

    def _contexts(self, linked: Linked, operation: Operation) -> Iterator[State]:
        if "Decimal" in linked.source or any(DECIMAL in walk(each.type) for each in operation.parameters):
            for name in _CONTEXTS:
                uses = (node for node in self._program.mentions(name) if not isinstance(node, ast.Constant))
                yield from (self._state(node, "uses the decimal context, which can change") for node in uses)

    def _is_shared(self, store: ast.Attribute) -> bool:
        """Whether the attribute may be that of a module, a class or a function, and not of some object."""
        root = store.value
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name):
            return "import" in ast.unparse(root) or "modules" in ast.unparse(root)
        return store.attr in _INTERNALS or self._is_imported(root.id, store)

    def _is_imported(self, name: str, at: ast.AST) -> bool:
        nodes = ast.walk(self._program.places[at].file.tree)
        return any(isinstance(node, ast.alias) and (node.asname or node.name).split(".")[0] == name for node in nodes)

    def _state(self, node: ast.AST, phrase: str) -> State:
        return State(self._program.places[node].file.path, getattr(node, "lineno", 0), phrase)


def _fits_call(linked: Linked, module: Module, operation: Operation) -> bool:
    """The lifter tells what a function is handed by its parameters' names, and a route passes it in order."""
    wanted = ", ".join(each.name for each in as_built(module, operation).parameters)
    functions = (each for each in ast.parse(linked.source).body if isinstance(each, ast.FunctionDef))
    return any(
        each.name == operation.name and wanted == ", ".join(arg.arg for arg in each.args.args) for each in functions
    )


def _library_names(linked: Linked) -> set[str]:
    """The built-ins and the libraries' names that the code uses."""
    names = {each.name for each in linked.references if not each.home}
    attributes = (node for node in ast.walk(ast.parse(linked.source)) if isinstance(node, ast.Attribute))
    return names | {each.attr for each in attributes if ast.unparse(each.value) in names}


def lifted_evidence(proof: Proof, rule: Rule, *, has_tables: bool) -> RuleEvidence | None:
    """None if the solver found a counterexample, or could not decide."""
    if rule.call:
        return RuleEvidence("proved", "its one call was made, and the code has no state")
    found = proof.rules[rule.label]
    if found.grade == "searched":
        return None
    inputs = " and ".join(found.bounds) or ("all inputs and tables of any size" if has_tables else "all inputs")
    digits = ", with Decimals exact within their 28 digits" if proof.has_decimals else ""
    tested = "; its test passed" if found.bounds or has_tables else ""
    return RuleEvidence(found.grade, f"Z3 proved it of the lifted code for {inputs}{digits}{tested}")


def for_guest(linked: Linked) -> LinkedCode:
    return LinkedCode(linked.source, [Reference(**vars(each)) for each in linked.references])
