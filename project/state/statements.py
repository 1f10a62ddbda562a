"""Follow one unit: every statement of it, whatever the conditions around it."""

import ast
from collections.abc import Callable
from typing import Any

from ...sandbox.guest.source import DEFINITIONS, Function, bound_name, defaults
from . import classes
from .calls import call
from .expressions import assign, combine, define, evaluate
from .heap import BASES, NOTHING, RESULT, SCALAR, Heap, Value, Values
from .objects import Arguments, attribute, call_methods, items, iterate, merge, module_named
from .program import Code, TopLevel, is_field

_IN_PLACE = ("__iadd__", "__isub__", "__imul__", "__ior__", "__iand__")


def follow(heap: Heap, unit: ast.AST) -> None:
    heap.unit = heap.node = unit
    if isinstance(unit, TopLevel):
        _run(heap, unit.node)
    elif isinstance(unit, ast.Call):
        _field(heap, unit)
    elif isinstance(unit, Code):
        _parameters(heap, unit)
        if isinstance(unit, ast.Lambda):
            heap.add(unit, RESULT, evaluate(heap, unit.body))
        else:
            _run(heap, *unit.body)


def _field(heap: Heap, node: ast.Call) -> None:
    for argument in node.args:
        heap.add(node, RESULT, evaluate(heap, argument))
    for keyword in node.keywords:
        values = evaluate(heap, keyword.value)
        if keyword.arg == "default":
            heap.add(node, RESULT, values)
        elif keyword.arg in ("default_factory", "factory"):
            heap.add(node, RESULT, call(heap, values, Arguments()))


def _parameters(heap: Heap, function: Code) -> None:
    given = function.args
    for parameter, default in defaults(given).items():
        heap.add(function, f"={parameter.arg}", evaluate(heap, default))
        # The defaults of a nested function are made anew with it.
        is_nested = isinstance(scope := heap.program.places[function].scope, Code) and not heap.is_enclosing(scope)
        heap.add(function, parameter.arg, (heap.get if is_nested else heap.keep)(function, f"={parameter.arg}"))
    if given.vararg:
        heap.add(function, given.vararg.arg, [Value("frozen", given.vararg)])
    if given.kwarg:
        heap.add(function, given.kwarg.arg, [Value("dict", given.kwarg)])


def _run(heap: Heap, *nodes: ast.AST) -> None:
    for node in nodes:
        heap.node = node
        _FORMS.get(type(node), _parts)(heap, node)


def _parts(heap: Heap, node: ast.AST) -> None:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            evaluate(heap, child)
        elif not isinstance(child, ast.pattern):
            _run(heap, child)


def _bind(heap: Heap, node: ast.AST, name: str, values: Values) -> None:
    heap.node = node
    heap.bind(heap.program.scope_of(name, node), name, values)


def _assign(heap: Heap, node: ast.Assign) -> None:
    values = evaluate(heap, node.value)
    for target in node.targets:
        assign(heap, target, values)


def _annotated_assign(heap: Heap, node: ast.AnnAssign) -> None:
    if node.value and not is_field(node.value, node, heap.program.places[node].scope):
        assign(heap, node.target, evaluate(heap, node.value))


def _augmented_assign(heap: Heap, node: ast.AugAssign) -> None:
    before, operand = evaluate(heap, node.target), evaluate(heap, node.value)
    for value in before:
        call_methods(heap, value, _IN_PLACE, operand)
        is_container = value.kind == "instance" and classes.foreign_bases(heap, value.of) & {"builtins.list"}
        is_extended = value.kind == "opaque" and any(each.kind in ("list", "dict") for each in operand)
        if value.kind in ("list", "dict") or is_container or is_extended:
            heap.change(value)
            merge(heap, value, operand)
    assign(heap, node.target, combine(heap, before | operand))


def _delete(heap: Heap, node: ast.Delete) -> None:
    for target in node.targets:
        assign(heap, target, NOTHING)


def _loop(heap: Heap, node: ast.For | ast.AsyncFor) -> None:
    assign(heap, node.target, iterate(heap, evaluate(heap, node.iter)))
    _run(heap, *node.body, *node.orelse)


def _with(heap: Heap, node: ast.With | ast.AsyncWith) -> None:
    for item in node.items:
        values = evaluate(heap, item.context_expr)
        if item.optional_vars:
            assign(heap, item.optional_vars, values | items(heap, values))
    _run(heap, *node.body)


def _handler(heap: Heap, node: ast.ExceptHandler) -> None:
    caught = heap.within(evaluate(heap, node.type))
    if node.name:
        own = Values(classes.any_instance(each.site) for each in caught if each.kind == "class")
        _bind(heap, node, node.name, own | {heap.make("opaque")})
    _run(heap, *node.body)


def _match(heap: Heap, node: ast.Match) -> None:
    subject = Values(heap.within(evaluate(heap, node.subject)))
    for case in node.cases:
        for part in ast.walk(case.pattern):
            if isinstance(part, ast.MatchValue | ast.MatchClass | ast.MatchMapping):
                _parts(heap, part)
            for name in getattr(part, "kwd_attrs", ()):
                subject |= attribute(heap, [each for each in subject if each.kind == "instance"], name)
        for name in filter(None, map(bound_name, ast.walk(case.pattern))):
            _bind(heap, case, name, subject)
        _run(heap, case)


def _import(heap: Heap, node: ast.Import | ast.ImportFrom) -> None:
    file = heap.program.places[node].file
    for alias in node.names:
        name = bound_name(alias)
        if isinstance(node, ast.Import):
            module = heap.program.absolute(alias.name if alias.asname else name, file)
            _bind(heap, node, name, Values({module_named(heap, module)}))
        elif name != "*":
            origin = module_named(heap, heap.program.absolute(node, file))
            _bind(heap, node, name, attribute(heap, [origin], alias.name))


def _definition(heap: Heap, node: Function | ast.ClassDef) -> None:
    plain = _class(heap, node) if isinstance(node, ast.ClassDef) else define(heap, node)
    values = plain
    for decorator in reversed(node.decorator_list):
        heap.node = node
        values = call(heap, evaluate(heap, decorator), Arguments([values | plain]))
    _bind(heap, node, node.name, values | plain)


def _class(heap: Heap, node: ast.ClassDef) -> Values:
    for at, base in enumerate(node.bases):
        heap.add(node, (BASES, at), evaluate(heap, base))
    for keyword in node.keywords:
        if any(each.kind == "class" for each in evaluate(heap, keyword.value)):
            heap.doubt(f"uses `{node.name}`, whose metaclass cannot be followed")
    _run(heap, *node.body)
    return Values({Value("class", node)})


def _return(heap: Heap, node: ast.Return) -> None:
    heap.add(heap.unit, RESULT, evaluate(heap, node.value) | SCALAR)


_FORMS: dict[type, Callable[[Heap, Any], None]] = {
    **dict.fromkeys(DEFINITIONS, _definition),
    **dict.fromkeys((ast.For, ast.AsyncFor), _loop),
    **dict.fromkeys((ast.With, ast.AsyncWith), _with),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _import),
    ast.AnnAssign: _annotated_assign,
    ast.Assign: _assign,
    ast.AugAssign: _augmented_assign,
    ast.Delete: _delete,
    ast.ExceptHandler: _handler,
    ast.Match: _match,
    ast.Return: _return,
}
