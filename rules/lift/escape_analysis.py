"""Whether a list, set or dict is only read, or may be changed through this or another name."""

import ast
from collections.abc import Iterator, Mapping

from ..type_relations import parts
from ..types import DictOf, ListOf, SetOf, Type
from .namespace import Namespace

_MEASURES = {"len", "any", "all", "bool", "str", "print", "repr"}
_COPIES = {"sum", "sorted", "list", "set", "tuple", "dict", "min", "max", "enumerate", "zip", "reversed"}
_READERS = {"get", "items", "keys", "values", "index", "count", "copy"}


def is_mutable(type: Type) -> bool:
    return isinstance(type, ListOf | SetOf | DictOf)


def mutable_depth(type: Type) -> int:
    """How many levels down its last list, set or dict lies. It is 0 for a value that cannot change."""
    below = max(map(mutable_depth, parts(type)), default=0)
    return below + 1 if below or is_mutable(type) else 0


def uses(name: str, root: ast.AST) -> Iterator[ast.Name]:
    return (node for node in ast.walk(root) if isinstance(node, ast.Name) and node.id == name)


def is_only_read(node: ast.AST, depth: int, namespace: Namespace) -> bool:
    """Whether nothing that can change is handed on from this use of a value."""
    parent = namespace.parents[node]
    if depth <= 0 or isinstance(parent, ast.Compare | ast.FormattedValue | ast.UnaryOp | ast.If | ast.Assert):
        return True
    match parent:
        case ast.Subscript(owner, key, ast.Load()) if owner is node:
            return is_only_read(parent, depth if isinstance(key, ast.Slice) and depth > 1 else depth - 1, namespace)
        case ast.Attribute(_, method) if method in _READERS:
            return _is_read_by(method, namespace.parents[parent], depth, namespace)
        case ast.Call(function):
            return _is_safe_argument(function, depth, namespace)
    return isinstance(parent, ast.For | ast.comprehension | ast.BinOp) and depth == 1


def _is_read_by(method: str, call: ast.AST, depth: int, namespace: Namespace) -> bool:
    if not isinstance(call, ast.Call) or depth == 1:
        return isinstance(call, ast.Call)
    return method in ("keys", "index", "count") or (method == "get" and is_only_read(call, depth - 1, namespace))


def _is_safe_argument(function: ast.expr, depth: int, namespace: Namespace) -> bool:
    match function:
        case ast.Attribute(ast.Constant(str()), "join"):
            return True
        case ast.Name(name) if name in _MEASURES or (depth == 1 and name in _COPIES):
            return namespace.is_global(function) and namespace.full_name(function) == f"builtins.{name}"
    return False


def is_own_list(name: str, function: ast.FunctionDef, namespace: Namespace) -> bool:
    """Whether the local only ever holds a list that the function made, and that has no other name."""
    if any(isinstance(node, ast.arg) and node.arg == name for node in ast.walk(function.args)):
        return False
    return all(_keeps_to_itself(node, namespace) for node in uses(name, function))


def _keeps_to_itself(node: ast.Name, namespace: Namespace) -> bool:
    match namespace.parents[node]:
        case ast.Assign([_], ast.List() | ast.ListComp()) | ast.AnnAssign(value=ast.List() | ast.ListComp()):
            return True
        case ast.AugAssign(target):
            return target is node
        case ast.Attribute(_, "append"):
            return True
    is_read = isinstance(node.ctx, ast.Load)
    return is_read and (is_only_read(node, 1, namespace) or is_within(node, ast.Return, namespace.parents))


def is_within(node: ast.AST, kind: type, parents: Mapping[ast.AST, ast.AST]) -> bool:
    return isinstance(node, kind) or (node in parents and is_within(parents[node], kind, parents))
