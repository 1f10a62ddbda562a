"""The values that an expression may have."""

import ast
import builtins
from collections.abc import Callable, Hashable
from typing import Any

from ...sandbox.guest import effects
from ...sandbox.guest.source import Function, positional
from . import classes
from .calls import call
from .heap import ALL, ANY, KEYS, NOTHING, OBJECTS, RESULT, SCALAR, Heap, Kind, Value, Values, union_of
from .objects import (
    Arguments,
    attribute,
    call_methods,
    call_special_methods,
    class_attribute,
    copies,
    items,
    iterate,
    look_up,
    merge,
    set_attribute,
)
from .program import Code

_COMPREHENSIONS: dict[type, Kind] = {ast.ListComp: "list", ast.SetComp: "list", ast.GeneratorExp: "iterator"}


def evaluate(heap: Heap, node: ast.expr | None) -> Values:
    if node is None:
        return SCALAR
    outer, heap.node = heap.node, node
    values = _FORMS.get(type(node), _plain)(heap, node)
    for value in values:
        if value.kind == "instance":
            call_special_methods(heap, value)
        elif value.kind == "foreign" and not isinstance(heap.program.places[node].parent, ast.Attribute):
            _use(heap, value.site)
    heap.node = outer
    return values


def _use(heap: Heap, name: str) -> None:
    is_hashing = name in ("builtins.hash", "builtins.id") and getattr(heap.unit, "name", "") == "__hash__"
    if (phrase := effects.dependence_of(name)) and not is_hashing:
        heap.doubt(phrase)


def assign(heap: Heap, target: ast.expr, values: Values) -> None:
    outer, heap.node = heap.node, target
    match target:
        case ast.Name(name):
            heap.bind(heap.program.scope_of(name, target), name, values)
        case ast.Attribute(owner, name):
            for each in evaluate(heap, owner):
                set_attribute(heap, each, name, values)
        case ast.Subscript():
            _set_item(heap, target, values)
        case ast.Starred(inner):
            assign(heap, inner, Values({heap.make("list", values)}))
        case ast.Tuple(parts) | ast.List(parts):
            for key, part in zip(_positions(parts, ALL), parts, strict=True):
                assign(heap, part, iterate(heap, values, key))
    heap.node = outer


def _positions(parts: list[ast.expr], unknown: Hashable) -> list[Hashable]:
    is_shifted = any(isinstance(part, ast.Starred) for part in parts)
    return [unknown if is_shifted else at for at in range(len(parts))]


def _key(node: ast.expr | None, unknown: Hashable) -> Hashable:
    return node.value if isinstance(node, ast.Constant) else unknown


def _set_item(heap: Heap, target: ast.Subscript, values: Values) -> None:
    keys = evaluate(heap, target.slice)
    if isinstance(target.slice, ast.Slice):
        values = iterate(heap, values)
    for owner in evaluate(heap, target.value):
        if owner.kind == "foreign":
            heap.doubt(f"changes `{owner.site}`")
        heap.change(owner)
        heap.put(owner, values, _key(target.slice, ANY) if owner.kind == "dict" else ANY)
        heap.put(owner, keys, KEYS)
        call_methods(heap, owner, ("__setitem__", "__delitem__"), values)


def _plain(heap: Heap, node: ast.expr) -> Values:
    """A constant, a comparison, or text that is put together."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            iterate(heap, [each for each in evaluate(heap, child) if each.kind == "iterator"])
    return SCALAR


def _name(heap: Heap, node: ast.Name) -> Values:
    program, name = heap.program, node.id
    scope, file = program.scope_of(name, node), program.places[node].file
    own = NOTHING
    if isinstance(scope, ast.ClassDef):
        own, scope = heap.load(scope, name), program.scope_of(name, node, outer=True)
    found = look_up(heap, file, name) if scope is file.tree else heap.load(scope, name)
    return own | (_unbound(heap, node) if found is None else found)


def _unbound(heap: Heap, node: ast.Name) -> Values:
    if isinstance(heap.program.scope_of(node.id, node), ast.ClassDef):
        return NOTHING
    if node.id in ("__name__", "__doc__", "__class__"):
        return SCALAR
    if node.id in vars(builtins):
        return Values({Value("foreign", f"builtins.{node.id}")})
    heap.doubt(f"uses `{node.id}`, whose definition was not found")
    return heap.load(heap.program.places[node].file.tree, node.id)


def _attribute(heap: Heap, node: ast.Attribute) -> Values:
    match node.value:
        case ast.Call(ast.Name("super")):
            return _of_bases(heap, node)
    return attribute(heap, evaluate(heap, node.value), node.attr)


def _of_bases(heap: Heap, node: ast.Attribute) -> Values:
    found = NOTHING
    for method in heap.program.scopes(node):
        if isinstance(method, Function) and isinstance(owner := heap.program.places[method].scope, ast.ClassDef):
            first = positional(method.args)[:1]
            for receiver in union_of(heap.get(method, each.arg) for each in first):
                found |= _above(heap, owner, node.attr, receiver)
    return found


def _above(heap: Heap, owner: ast.ClassDef, name: str, receiver: Value) -> Values:
    if receiver.kind not in ("instance", "class"):
        return NOTHING
    lineage = classes.lineage(heap, receiver.of or receiver.site)
    above = lineage[lineage.index(owner) + 1 :] if owner in lineage else []
    is_own = any(heap.program.binds(each, name) for each in above)
    return class_attribute(heap, above, name, receiver).union([] if is_own else [Value("method", name, receiver)])


def _subscript(heap: Heap, node: ast.Subscript) -> Values:
    owners = evaluate(heap, node.value)
    keys = evaluate(heap, node.slice)
    for owner in owners:
        if owner.of == "defaultdict":
            heap.change(owner)
        if owner.kind == "foreign" and not isinstance(heap.program.places[node].parent, ast.ClassDef):
            # A type such as `list[Order]` stands for the classes in it too.
            owners |= {each for each in heap.within(keys) if each.kind == "class"}
    return copies(heap, owners) if isinstance(node.slice, ast.Slice) else items(heap, owners, _key(node.slice, ALL))


def _call(heap: Heap, node: ast.Call) -> Values:
    callees, positional, named, spread = evaluate(heap, node.func), [], {}, NOTHING
    for key, argument in zip(_positions(node.args, ANY), node.args, strict=True):
        values = evaluate(heap, argument)
        if key is ANY:
            spread |= values
        else:
            positional.append(values)
    for keyword in node.keywords:
        if keyword.arg:
            named[keyword.arg] = evaluate(heap, keyword.value)
        else:
            spread |= items(heap, evaluate(heap, keyword.value))
    arguments = Arguments(positional, named, spread)
    return call(heap, callees, arguments) | _by_name(heap, node.func, arguments)


def _by_name(heap: Heap, function: ast.expr, arguments: Arguments) -> Values:
    """Outside the call's reach little is known of a receiver, so a watched object goes to each method of that name."""
    if not isinstance(function, ast.Attribute) or heap.is_reached or not heap.is_watched(arguments.all):
        return NOTHING
    if any(each.kind != "opaque" for each in evaluate(heap, function.value) - SCALAR):
        return NOTHING
    owners = (heap.program.places[method].scope for method in heap.program.methods(function.attr))
    receivers = [classes.any_instance(owner) for owner in owners if isinstance(owner, ast.ClassDef)]
    for receiver in receivers:
        heap.activate(heap.program.places[receiver.of].unit)
    return call(heap, attribute(heap, receivers, function.attr), arguments)


def _sequence(heap: Heap, node: ast.Tuple | ast.List | ast.Set) -> Values:
    made = heap.make("frozen" if isinstance(node, ast.Tuple) else "list")
    for key, part in zip(_positions(node.elts, ANY), node.elts, strict=True):
        heap.put(made, evaluate(heap, part), key if made.kind == "frozen" else ANY)
    return Values({made})


def _dict(heap: Heap, node: ast.Dict) -> Values:
    made = heap.make("dict")
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            merge(heap, made, evaluate(heap, value))
        else:
            heap.put(made, evaluate(heap, key), KEYS)
            heap.put(made, evaluate(heap, value), _key(key, ANY))
    return Values({made})


def _comprehension(heap: Heap, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Values:
    for loop in node.generators:
        assign(heap, loop.target, iterate(heap, evaluate(heap, loop.iter)))
        for test in loop.ifs:
            evaluate(heap, test)
    if not isinstance(node, ast.DictComp):
        return Values({heap.make(_COMPREHENSIONS[type(node)], evaluate(heap, node.elt))})
    made = heap.make("dict", evaluate(heap, node.value))
    heap.put(made, evaluate(heap, node.key), KEYS)
    return Values({made})


def combine(heap: Heap, operands: Values) -> Values:
    """What an operator makes of its operands."""
    by_methods = items(heap, [each for each in operands if each.kind == "instance"])
    objects = [each for each in operands if each.kind in OBJECTS and each.kind != "instance"]
    return copies(heap, objects) | by_methods | SCALAR | {each for each in operands if each.kind == "class"}


def _choice(heap: Heap, node: ast.IfExp) -> Values:
    evaluate(heap, node.test)
    return evaluate(heap, node.body) | evaluate(heap, node.orelse)


def _walrus(heap: Heap, node: ast.NamedExpr) -> Values:
    assign(heap, node.target, values := evaluate(heap, node.value))
    return values


def _yield(heap: Heap, node: ast.Yield | ast.YieldFrom) -> Values:
    values, generator = evaluate(heap, node.value), Value("iterator", heap.unit)
    heap.put(generator, iterate(heap, values) if isinstance(node, ast.YieldFrom) else values)
    heap.add(heap.unit, RESULT, [generator])
    return SCALAR


def define(heap: Heap, node: Code) -> Values:
    """Who calls a function that has no name at the top level is not always in sight, so it counts as called."""
    if isinstance(node, ast.Lambda) or isinstance(heap.program.places[node].scope, Code):
        heap.need(node)
    return Values({Value("function", node)})


_FORMS: dict[type, Callable[[Heap, Any], Values]] = {
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _sequence),
    **dict.fromkeys((*_COMPREHENSIONS, ast.DictComp), _comprehension),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
    ast.Attribute: _attribute,
    ast.Await: lambda heap, node: evaluate(heap, node.value),
    ast.BinOp: lambda heap, node: combine(heap, evaluate(heap, node.left) | evaluate(heap, node.right)),
    ast.BoolOp: lambda heap, node: union_of([evaluate(heap, each) for each in node.values]),
    ast.Call: _call,
    ast.Dict: _dict,
    ast.IfExp: _choice,
    ast.Lambda: define,
    ast.Name: _name,
    ast.NamedExpr: _walrus,
    ast.Starred: lambda heap, node: iterate(heap, evaluate(heap, node.value)),
    ast.Subscript: _subscript,
}
