"""What the names at a module's top level stand for. A name counts only if nothing in the file can bind it again."""

import ast
import builtins
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from ..names import Comprehension
from . import refusal
from .refusal import Refused, refuse

Binding = ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign | str
"""The statement that gives a name its value, or the full name of what is imported, such as `decimal.Decimal`."""

_REFLECTION = {
    *("globals", "locals", "vars", "exec", "eval", "setattr", "delattr", "__import__", "__builtins__", "builtins"),
    *("__dict__", "__globals__", "__setattr__", "f_globals", "f_locals", "getcontext", "setcontext", "DefaultContext"),
}
_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda


class Namespace:
    def __init__(self, source: str, unusable: Mapping[str, Refused] | None = None) -> None:
        self.tree = _parse(source)
        self._unusable = unusable or {}
        self._bindings: dict[str, list[tuple[Binding | None, int]]] = defaultdict(list)
        for statement in self.tree.body:
            self._note(statement)
        for node in ast.walk(self.tree):
            _check_reflection(node)
            for name in self._rebound_by(node):
                self._bindings[name].append((None, getattr(node, "lineno", 0)))

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def binds(self, name: str) -> bool:
        return bool(self._bindings.get(name))

    def look_up(self, name: str, at: ast.AST) -> Binding:
        self.refuse_unusable(name)
        found = self._bindings.get(name)
        if not found and name in vars(builtins):
            return f"builtins.{name}"
        if not found:
            raise refuse(at, f"`{name}` is not defined; import it, define it or make it a parameter.")
        binding = found[0][0]
        others = [line for other, line in found if other is None or other != binding]
        if binding is None or others:
            raise refuse(at, f"`{name}` can be changed on line {others[0]}; give it one value at the top of the file.")
        return binding

    def refuse_unusable(self, name: str) -> None:
        if name in self._unusable:
            raise self._unusable[name]

    def check_order(self, statement: ast.stmt, node: ast.AST) -> None:
        """What is evaluated on import can use only what stands above it."""
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and self._bindings.get(part.id, [(None, 0)])[0][1] >= statement.lineno:
                raise refuse(part, f"`{part.id}` is used above its definition; move that up.")

    def full_name(self, node: ast.expr) -> str:
        """The dotted name of something that is built in or imported, and else empty."""
        if isinstance(node, ast.Attribute):
            owner = self.full_name(node.value)
            return f"{owner}.{node.attr}" if owner else ""
        binding = self.look_up(node.id, node) if isinstance(node, ast.Name) else ""
        return binding if isinstance(binding, str) else ""

    def _note(self, statement: ast.stmt) -> None:
        found: dict[str, Binding | None] = dict.fromkeys(bound_names(statement))
        match statement:
            case ast.Import() | ast.ImportFrom():
                found |= imports(statement)
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                found[name] = statement
            case ast.AnnAssign(ast.Name(name), _, ast.expr()):
                found[name] = statement
        for name, binding in found.items():
            self._bindings[name].append((binding, statement.lineno))

    def _rebound_by(self, node: ast.AST) -> list[str]:
        match node:
            case ast.Global(names):
                return names
            case ast.NamedExpr(ast.Name(name)) if self._enclosing(node) is None:
                return [name]
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                root = node.value
                while isinstance(root, ast.Attribute | ast.Subscript):
                    root = root.value
                return [root.id] if isinstance(root, ast.Name) and self.is_global(root) else []
        return []

    def is_global(self, name: ast.Name) -> bool:
        function = self._enclosing(name)
        return function is None or name.id not in local_names(function)

    def _enclosing(self, node: ast.AST) -> ast.FunctionDef | None:
        """The innermost function of whose body the node is a part."""
        while parent := self.parents.get(node):
            if isinstance(parent, ast.FunctionDef) and node in parent.body:
                return parent
            node = parent
        return None


def imports(statement: ast.Import | ast.ImportFrom) -> dict[str, str]:
    if isinstance(statement, ast.ImportFrom):
        package = "." * statement.level + (statement.module or "")
        return {each.asname or each.name: f"{package}.{each.name}" for each in statement.names}
    tops = [(each, each.name.partition(".")[0]) for each in statement.names]
    return {each.asname or top: each.name if each.asname else top for each, top in tops}


def bound_names(node: ast.AST) -> Iterator[str]:
    """The names that a statement binds in its own scope."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.alias(name, None) | ast.alias(_, str(name)):
            yield name.partition(".")[0]
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.ExceptHandler(_, str(name)):
            yield name
        case ast.MatchAs(_, str(name)) | ast.MatchStar(str(name)) | ast.MatchMapping(rest=str(name)):
            yield name
    if not isinstance(node, _SCOPES | Comprehension):
        for child in ast.iter_child_nodes(node):
            yield from bound_names(child)


def local_names(function: ast.FunctionDef) -> set[str]:
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    return parameters.union(*map(bound_names, function.body))


def _parse(source: str) -> ast.Module:
    if len(source) > refusal.SOURCE_SIZE:
        raise Refused(f"The source has more than {refusal.SOURCE_SIZE:,} characters; split it.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.removeprefix("\ufeff"))
            # Only the compiler finds a stray `break`, or two parameters of one name.
            compile(tree, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise Refused(f"This is not Python: {error.args[0]}.", getattr(error, "lineno", 0) or 0) from None
    return tree


def _check_reflection(node: ast.AST) -> None:
    match node:
        case ast.alias("*"):
            raise refuse(node, "`import *` can replace any name; import each by its name.")
        case ast.Name(name) | ast.Attribute(_, name) | ast.alias(name) if name in _REFLECTION:
            raise refuse(node, f"`{name}` can change what any function of the file does; remove it.")
        case ast.Attribute(ast.Name("sys"), "modules") | ast.Attribute(attr="__code__" | "__defaults__"):
            raise refuse(node, f"`{ast.unparse(node)}` can change what a function does; remove it.")
