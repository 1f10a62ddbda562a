"""Annotations, frozen dataclasses and exception classes, as the rule language's types, records and errors."""

import ast
from dataclasses import replace

from .. import types
from ..diagnostics import quote
from ..model import Operation
from ..type_relations import optional, parts, required, too_large, with_parts
from ..typecheck.naming import EXCEPTIONS
from ..types import Choice, DictOf, Field, ListOf, Record, SetOf, TupleOf, Type
from .namespace import Namespace
from .refusal import refuse

_SCALARS: dict[str, Type] = {
    **{f"builtins.{each}": each for each in (types.INT, types.FLOAT, types.BOOL, types.STR)},
    **{f"datetime.{each}": each for each in (types.DATE, types.DATETIME, types.TIMEDELTA)},
    "decimal.Decimal": types.DECIMAL,
}
_COLLECTIONS = {
    **{f"builtins.{name}": name for name in ("list", "set", "dict", "tuple")},
    **{f"typing.{name}": name.lower() for name in ("List", "Set", "Dict", "Tuple", "Optional", "Union")},
}
_EMPTY = {"builtins.list": "[]", "builtins.dict": "{}", "builtins.set": "set()"}


class Declarations:
    """Keeps the types and errors that were asked for, each after those that it uses."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self.types: dict[str, Type] = {}
        self.errors: dict[str, None] = {}
        self._open: set[str] = set()

    def parameters(self, function: ast.FunctionDef) -> tuple[Field, ...]:
        return tuple(self._field(each.arg, each.annotation, default, each) for each, default in signature(function))

    def adopt_parameters(self, operation: Operation, at: ast.AST) -> tuple[Field, ...]:
        """One that is assumed not to be None is not optional."""
        present = {name for each in operation.assumptions for name in _present(each)}
        given = ((each.name, self.adopt(each.type, at)) for each in operation.parameters)
        return tuple(Field(name, required(type) if name in present else type) for name, type in given)

    def adopt(self, type: Type, at: ast.AST) -> Type:
        """A type of some rules, without their aliases. The code must declare each record just as they do."""
        if not isinstance(type, Record):
            return replace(with_parts(type, tuple(self.adopt(part, at) for part in parts(type))), alias="")
        if (own := self.named(type.name, at)) != type:
            raise refuse(at, f"`{type.name}` does not have the fields and the types that the rules declare.")
        return own

    def _field(self, name: str, annotation: ast.expr | None, default: ast.expr | None, at: ast.AST) -> Field:
        if annotation is None:
            raise refuse(at, f"`{name}` has no type; annotate it, as in `{name}: int`.")
        return Field(name, self.type(annotation), default and self.default(default))

    def default(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()) | ast.Tuple([]):
                return node
            case ast.Call(function, [ast.Constant()], []) if self._namespace.full_name(function) == "decimal.Decimal":
                return ast.Call(ast.Name("Decimal", ast.Load()), node.args, [])
            case ast.Name(name) if isinstance(found := self._namespace.look_up(name, node), ast.Assign | ast.AnnAssign):
                if found.value and found.lineno < node.lineno:
                    return self.default(found.value)
        raise refuse(node, f"The default {quote(node)} is not a plain constant; write a number, text or None.")

    def type(self, node: ast.expr) -> Type:
        found = self._type(node)
        if found is None or too_large(found):
            raise refuse(
                node, f"Rules have no type {quote(node)}; use int, float, bool, str, Decimal, date or list[T]."
            )
        return found

    def _type(self, node: ast.expr) -> Type | None:
        match node:
            case ast.Constant(None):
                return types.NONE
            case ast.BinOp(left, ast.BitOr(), right):
                return _union(self.type(left), self.type(right))
            case ast.Subscript(owner, inside):
                items = inside.elts if isinstance(inside, ast.Tuple) else [inside]
                return self._generic(self._namespace.full_name(owner), items)
            case ast.Name(name) if not self._namespace.full_name(node):
                return self.named(name, node)
        return _SCALARS.get(self._namespace.full_name(node))

    def _generic(self, owner: str, items: list[ast.expr]) -> Type | None:
        match owner, items:
            case "typing.Literal", _:
                return _choice(items)
            case "builtins.tuple" | "typing.Tuple", [item, ast.Constant(value)] if value is ...:
                return TupleOf((self.type(item),), variadic=True)
        return _collection(_COLLECTIONS[owner], [*map(self.type, items)]) if owner in _COLLECTIONS else None

    def named(self, name: str, at: ast.AST) -> Type:
        if name in self._open:
            raise refuse(at, f"The type `{name}` contains itself, which rules cannot express.")
        if name not in self.types:
            self._open.add(name)
            self.types[name] = self._declared(name, at)
            self._open.remove(name)
        found = self.types[name]
        return found if isinstance(found, Record) else replace(found, alias=name)

    def _declared(self, name: str, at: ast.AST) -> Type:
        match self._namespace.look_up(name, at):
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                return self.type(value)
            case ast.ClassDef(bases=[], keywords=[], decorator_list=[decorator], body=body) if self._freezes(decorator):
                return Record(name, tuple(self._member(each) for each in body if not is_filler(each)))
        raise refuse(at, f"`{name}` is not a type that rules know; use a Literal or a `@dataclass(frozen=True)`.")

    def _freezes(self, decorator: ast.expr) -> bool:
        if not isinstance(decorator, ast.Call) or self._namespace.full_name(decorator.func) != "dataclasses.dataclass":
            return False
        return {ast.unparse(each) for each in decorator.keywords} - {"slots=True"} == {"frozen=True"}

    def _member(self, statement: ast.stmt) -> Field:
        match statement:
            case ast.AnnAssign(ast.Name(name), annotation, ast.Call(field, [], [ast.keyword("default_factory", kind)])):
                if self._namespace.full_name(field) == "dataclasses.field" and (
                    empty := _EMPTY.get(self._namespace.full_name(kind))
                ):
                    return Field(name, self.type(annotation), ast.parse(empty, mode="eval").body)
                raise refuse(statement, f"The default of `{name}` is not a constant or an empty collection.")
            case ast.AnnAssign(ast.Name(name), annotation, default):
                return self._field(name, annotation, default, statement)
        raise refuse(statement, "A dataclass may hold only annotated fields; move this out of it.")

    def error(self, node: ast.expr) -> str:
        binding = self._namespace.look_up(node.id, node) if isinstance(node, ast.Name) else None
        match binding:
            case str(name) if name.removeprefix("builtins.") in EXCEPTIONS:
                return name.removeprefix("builtins.")
            case ast.ClassDef(name, [base], [], body, []) if all(map(is_filler, body)):
                self._namespace.check_order(binding, base)
                known = dict(self.errors)
                self.error(base)
                self.errors = known | {name: None}
                return name
        raise refuse(node, f"Rules cannot raise {quote(node)}; raise ValueError, or a subclass with an empty body.")


def signature(function: ast.FunctionDef) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each parameter with its default."""
    arguments = function.args
    if arguments.vararg or arguments.kwarg:
        raise refuse(function, f"`{function.name}` takes `*` or `**` arguments; name each parameter.")
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults, *arguments.kw_defaults]
    return list(zip([*positional, *arguments.kwonlyargs], defaults, strict=True))


def is_filler(statement: ast.stmt) -> bool:
    """`pass`, `...` or a docstring."""
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def _present(condition: ast.expr) -> list[str]:
    match condition:
        case ast.BoolOp(ast.And(), values):
            return [name for each in values for name in _present(each)]
        case ast.Compare(ast.Name(name), [ast.IsNot() | ast.NotEq()], [ast.Constant(None)]):
            return [name]
    return []


def _choice(items: list[ast.expr]) -> Type | None:
    values = [item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str | int)]
    return Choice(tuple(values)) if len(values) == len(items) else None


def _collection(kind: str, items: list[Type]) -> Type | None:
    match kind, items:
        case "list", [item]:
            return ListOf(item)
        case "set", [item]:
            return SetOf(item)
        case "dict", [key, value]:
            return DictOf(key, value)
        case "tuple", _:
            return TupleOf(tuple(items))
        case "optional", [item]:
            return optional(item)
    return _union(*items) if kind == "union" and len(items) == 2 else None


def _union(one: Type, other: Type) -> Type | None:
    if types.NONE not in (one, other):
        return None
    return optional(other if one == types.NONE else one)
