"""Find the code elsewhere in the project that may change what a call reads. It must name that, or what holds it."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from ...sandbox.guest.graphs import closure
from ...sandbox.guest.source import Function, decorator_names, positional
from . import classes
from .heap import CACHED, OBJECTS, RESULT, Heap, Value, object_of
from .program import Program, TopLevel, Variable

_STORE = r"\.\s*{0}\b[\w\s.,\[\])]*(:[^=\n]*|[-+*/%&|^@]+|>>|<<)?=(?!=)|\b(del|as|for) ((?! in ).)*\.{0}\b"
"""Text without this sets no attribute of that name, and need not be parsed."""


def objects_of(heap: Heap, variable: Variable) -> set[Value]:
    found = heap.within(heap.get(*variable))
    enums = (each.site for each in found if each.kind == "class" and classes.is_enum(heap, each.site))
    return {*(each.identity for each in found if each.kind in OBJECTS), *map(classes.any_instance, enums)}


def watch(heap: Heap, variables: set[Variable], objects: set[Value]) -> None:
    for variable in variables:
        for node in _rebinding(heap.program, *variable):
            _activate(heap, node)
    changeable = {each for each in objects if each.kind not in ("frozen", "view", "partial")}
    heap.watch(holders := _holders(heap, changeable))
    for name in _names_for(heap, holders):
        for node in heap.program.mentions(name):
            if not isinstance(node, ast.Constant) or isinstance(heap.program.places[node].parent, ast.Call):
                _activate(heap, node)


def _rebinding(program: Program, scope: ast.AST, name: str) -> Iterator[ast.AST]:
    name, file = name.removeprefix("."), program.places[scope].file
    if isinstance(scope, ast.Module):
        yield from (node for node in file.mentions.get(name, ()) if isinstance(node, ast.Global))
    for node in program.mentions(name, _STORE.format(name)):
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            yield node
    owner = getattr(scope, "name", file.name.rpartition(".")[2])
    for function in ("setattr", "delattr"):
        yield from program.mentions(function, rf"\b{owner}\b")


def _holders(heap: Heap, objects: set[Value]) -> set[Value]:
    """These objects, those that hold one of them at any depth, and the functions that hand one out."""
    held_by = defaultdict(set)
    for (owner, name), values in list(heap.cells.items()):
        if name == RESULT and _shares_result(heap, owner):
            owner = Value("function", owner)
        for value in values if isinstance(owner, Value) else ():
            held_by[object_of(value)].add(owner)
    return closure(objects, held_by.__getitem__)


def _shares_result(heap: Heap, function: ast.AST) -> bool:
    return bool(heap.get(function, CACHED)) or any(each.lasting for each in heap.within(heap.get(function, RESULT)))


def _names_for(heap: Heap, holders: set[Value]) -> set[str]:
    names = set()
    for (owner, name), values in heap.cells.items():
        if isinstance(name, str) and _is_named(owner, name) and not holders.isdisjoint(map(object_of, values)):
            names.add(name.removeprefix("."))
    return names


def _is_named(owner: object, name: str) -> bool:
    """Whether other code can ask for it by this name."""
    is_attribute = isinstance(owner, Value) and owner.kind == "instance"
    return is_attribute or isinstance(owner, ast.Module | ast.ClassDef) or name.startswith(".")


def _activate(heap: Heap, node: ast.AST) -> None:
    """Activate the unit of the node, and those around it."""
    places = heap.program.places
    while not isinstance(node, TopLevel):
        node = places[node].unit
        heap.activate(node)
        if isinstance(node, Function):
            _supply(heap, node)


def _supply(heap: Heap, function: Function) -> None:
    """Give a function what is known of its calls."""
    program = heap.program
    if isinstance(owner := program.places[function].scope, ast.ClassDef):
        receiver = Value("class", owner) if "classmethod" in decorator_names(function) else classes.any_instance(owner)
        for parameter in positional(function.args)[:1] if program.inside(function).is_method else ():
            heap.add(function, parameter.arg, [receiver])
    elif program.runs_on_import(function):
        for use in program.mentions(function.name):
            heap.activate(program.places[use].unit)
