"""The steps of a search that syntax alone decides: through operators, collections and assignments."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from .....sandbox.guest.source import Function, base_name
from .strings import literal, parts

ITEM, VALUE = "*", "[]"
Selector = str | int
"""ITEM for what iteration gives, VALUE or `['key']` for a subscript, a position, or `.name` for an attribute."""

_DEEPEST = 5
_ADDING = {"append", "appendleft", "add", "insert", "write", "put"}
_MERGING = {"extend", "update", "writelines", "extendleft"}


@dataclass(frozen=True)
class Value:
    node: ast.AST
    """An expression, or a node that binds a name."""
    path: tuple[Selector, ...] = ()
    """Which part of it is wanted."""
    calls: tuple[ast.Call, ...] = ()
    """The calls through which the search entered the function that it is in."""
    spliced: bool = True
    """False while the search is only looking for where a statement is built."""
    bound: bool = False
    """The node is a target, and what it is given is wanted."""

    def to(self, node: ast.AST, *path: Selector, bound: bool = False) -> "Value":
        return replace(self, node=node, path=path if len(path) <= _DEEPEST else (), bound=bound)


@dataclass(frozen=True)
class Outside:
    what: str
    """In words that quote no literal."""


Steps = Iterable[Value | Outside]


def wanted_attribute(value: Value) -> str:
    first = value.path[0] if value.path else ""
    return first[1:] if isinstance(first, str) and first.startswith(".") else ""


def entering(value: Value, call: ast.Call) -> Value:
    """Without its calls, a parameter stands for what any caller passes, so dropping them loses no source."""
    return replace(value, calls=(*value.calls, call) if len(value.calls) < _DEEPEST and call not in value.calls else ())


def from_results(value: Value, function: Function) -> Iterator[Value]:
    due: list[ast.AST] = list(function.body)
    for node in due:
        match node:
            case ast.Return(ast.expr() as result) | ast.YieldFrom(result):
                yield value.to(result, *value.path)
            case ast.Yield(ast.expr() as result):
                yield value.to(result, *value.path[1:])
        if not isinstance(node, Function | ast.Lambda | ast.ClassDef):
            due += ast.iter_child_nodes(node)


def from_assignment(value: Value, parent: ast.AST) -> Steps:
    match parent:
        case ast.Tuple(targets) | ast.List(targets):
            return [value.to(parent, _position(value.node, targets), *value.path, bound=True)]
        case ast.Starred():
            return [value.to(parent, bound=True)]
        case ast.For(iter=items) | ast.AsyncFor(iter=items) | ast.comprehension(iter=items):
            return [value.to(items, ITEM, *value.path)]
        case ast.AugAssign():
            return [value.to(parent, *value.path)]
        case ast.Try() | ast.TryStar():
            return [Outside("an exception")]
    given = getattr(parent, "value", None) or getattr(parent, "context_expr", None)
    return [value.to(given, *value.path)] if given else []


def _position(target: ast.AST, targets: list[ast.expr]) -> Selector:
    is_fixed = not any(isinstance(each, ast.Starred) for each in targets)
    return next(at for at, each in enumerate(targets) if each is target) if is_fixed else ITEM


def from_splice(value: Value) -> list[Value] | None:
    if (operands := parts(value.node)) is None:
        return None
    if _is_arithmetic(operands, value.node) or _doubles_quotes(value.node):
        return []
    # A sum may be of two lists, so that the path still applies.
    path = () if isinstance(value.node, ast.JoinedStr | ast.Call) else value.path
    is_join = isinstance(value.node, ast.Call) and base_name(value.node) == "join"
    return [replace(value.to(each, *((ITEM,) if is_join else path)), spliced=True) for each in operands]


def _is_arithmetic(operands: list[ast.expr], node: ast.AST) -> bool:
    is_sum = isinstance(getattr(node, "op", None), ast.Add)
    return is_sum and any(isinstance(each, ast.Constant) and isinstance(each.value, int | float) for each in operands)


def _doubles_quotes(node: ast.AST) -> bool:
    """That is how SQL quotes a name."""
    match node:
        case ast.Call(ast.Attribute(attr="replace"), [ast.Constant('"' | "`" as quote), ast.Constant(doubled)]):
            return doubled == quote * 2
    return False


def from_operands(value: Value) -> Steps:
    match node := value.node:
        case ast.Subscript(holder, key):
            return [value.to(holder, *_selector(key), *value.path)]
        case ast.BoolOp(values=options):
            return [value.to(option, *value.path) for option in options]
        case ast.IfExp():
            return [value.to(node.body, *value.path), value.to(node.orelse, *value.path)]
        case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
            return [value.to(operand, *value.path) for operand in _deciding(left, operator, right)]
        case ast.Await(inner) | ast.NamedExpr(value=inner):
            return [value.to(inner, *value.path)]
        case ast.Starred(inner):
            return [value.to(inner, ITEM, *value.path)]
    return [Outside("what a generator is sent")] if isinstance(node, ast.Yield | ast.YieldFrom) else []


def _deciding(left: ast.expr, operator: ast.operator, right: ast.expr) -> list[ast.expr]:
    """The operands whose text can be in the result."""
    match operator:
        case ast.Mult():
            repeated = [each for each in (left, right) if isinstance(each, ast.List | ast.Tuple) or literal(each)]
            return repeated or [left, right]
        case ast.Sub() if isinstance(right, ast.Constant):
            return []
        case ast.Sub():
            return [left]
    return [] if isinstance(operator, ast.FloorDiv | ast.Pow | ast.LShift | ast.RShift) else [left, right]


def _selector(key: ast.expr) -> tuple[Selector, ...]:
    match key:
        case ast.Slice():
            return ()
        case ast.Constant(int(position)):
            return (position,)
    return (f"[{literal(key)!r}]" if literal(key) else VALUE,)


def from_contents(value: Value) -> Iterator[Value]:
    node, rest = value.node, value.path[1:]
    match node:
        case ast.Dict(keys, values):
            for key, item in zip(keys, values, strict=True):
                yield from from_entry(value, key, value.to(item, *rest)) if key else [value.to(item, *value.path)]
        case ast.DictComp(key, item):
            yield from from_entry(value, key, value.to(item, *rest))
        case ast.ListComp(item) | ast.SetComp(item) | ast.GeneratorExp(item):
            yield value.to(item, *rest)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            yield from (value.to(item, *rest) for item in _at(items, value.path[:1], fixed=isinstance(node, ast.Tuple)))


def _at(items: list[ast.expr], selector: tuple[Selector, ...], *, fixed: bool) -> list[ast.expr]:
    match selector:
        case (int(position),) if fixed and not any(isinstance(item, ast.Starred) for item in items):
            return items[position : position + 1]
    return items


def from_entry(value: Value, key: ast.expr, item: Value) -> list[Value]:
    """What is wanted of one entry of a dict, or of one place in a list."""
    wanted, own = value.path[:1], _selector(key)
    is_position = not own or isinstance(own[0], int)
    if wanted == (ITEM,) and not is_position:
        return [value.to(key, *value.path[1:])]
    are_named = all(str(each).startswith("['") for each in (*wanted, *own))
    if wanted and own and are_named and wanted != own:
        return []
    return [item] if wanted else [item, value.to(key)]


def from_mutation(value: Value, method: str, call: ast.Call) -> list[Value]:
    match call.args:
        case [key, item] if method == "setdefault":
            return from_entry(value, key, value.to(item, *value.path[1:]))
        case [*_, item] if method in _ADDING:
            return [value.to(item, *value.path[1:])]
    if method not in _MERGING:
        return []
    return [*(value.to(each, *value.path) for each in call.args), *_keywords(value, call)]


def _keywords(value: Value, call: ast.Call) -> list[Value]:
    """The keyword arguments of a call that makes them entries of a dict."""
    named = [each for each in call.keywords if each.arg]
    stored = [
        step
        for each in named
        for step in from_entry(value, ast.Constant(each.arg), value.to(each.value, *value.path[1:]))
    ]
    return stored + [value.to(each.value, *value.path) for each in call.keywords if not each.arg]


def from_builtin(value: Value, call: ast.Call, name: str) -> list[Value] | None:
    match name, value.path:
        case "builtins.enumerate", ("*", int(position), *rest):
            return [value.to(items, ITEM, *rest) for items in call.args[:position]]
        case "builtins.zip", ("*", int(position), *rest):
            return [value.to(items, ITEM, *rest) for items in _at(call.args, (position,), fixed=True)]
        case "builtins.map", _:
            return _mapping(value, call.args)
        case "builtins.dict", _ if not call.args:
            return _keywords(value, call)
        case "builtins.compile", _:
            return [value.to(source) for source in call.args[:1]] or None
    return None


def _mapping(value: Value, arguments: list[ast.expr]) -> list[Value]:
    match arguments:
        case [ast.Lambda(body=body), *_]:
            return [value.to(body, *value.path[1:])]
    return [value.to(items, ITEM) for items in arguments[1:]]


def from_view(value: Value, call: ast.Call, receiver: ast.expr, method: str) -> list[Value] | None:
    """A dict's key never ends up in the value that it finds."""
    match method, value.path:
        case "items", ("*", 0 | 1 as position, *rest):
            return [value.to(receiver, VALUE if position else ITEM, *rest)]
        case "keys", path:
            return [value.to(receiver, ITEM, *path[1:])]
        case "values", path:
            return [value.to(receiver, VALUE, *path[1:])]
        case "get" | "pop", path if call.args:
            return [
                value.to(receiver, *_selector(call.args[0]), *path),
                *(value.to(each, *path) for each in call.args[1:]),
            ]
        case "copy", path:
            return [value.to(receiver, *path)]
    return None


def from_arguments(value: Value, call: ast.Call) -> list[Value]:
    return [value.to(each) for each in (*call.args, *(keyword.value for keyword in call.keywords))]
