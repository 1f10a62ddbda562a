"""Types that travel with the nodes of an expression, through every copy and rewrite."""

import ast
from copy import copy
from typing import TypeVar

from ...desugar import to_python
from ...infer import notes_on
from ...model import Module, Operation
from ...type_relations import optional, settled
from ...types import DECIMAL, Field, Type
from ..ast_utils import callee, free_names

Node = TypeVar("Node", bound=ast.expr)


def typed_python(module: Module, operation: Operation | None, node: ast.expr) -> ast.expr:
    """`to_python`, which copies each node with its attributes, after noting every type on its node."""
    notes = notes_on(module, operation, node)
    for part in ast.walk(node):
        if part in notes.types:
            vars(part).update(found_type=settled(notes.types[part]), narrowed=part in notes.narrowed)
    return to_python(module, operation, node)


def typed(node: Node, found: Type | None, *, narrowed: bool = False) -> Node:
    result = copy(node)
    vars(result).update(found_type=found, narrowed=narrowed)
    return result


def type_at(node: ast.AST) -> Type | None:
    """Without None where the rules have ruled it out. Nothing for a function's name, or for a node that is new."""
    return DECIMAL if callee(node) == "Decimal" else vars(node).get("found_type")


def is_narrowed(node: ast.AST) -> bool:
    return vars(node).get("narrowed", False)


def declared_at(node: ast.AST) -> Type | None:
    found = type_at(node)
    return optional(found) if found and is_narrowed(node) else found


def variables(*nodes: ast.AST) -> list[ast.Name]:
    """One use of each parameter and loop variable that the nodes take from outside; narrowed only if every use is."""
    outside = [name for node in nodes for name in free_names(node) if not name.startswith("_")]
    by_name = {name: _uses(name, nodes) for name in dict.fromkeys(outside)}
    return [min(found, key=is_narrowed) for found in by_name.values() if found]


def _uses(name: str, nodes: tuple[ast.AST, ...]) -> list[ast.Name]:
    parts = (part for node in nodes for part in ast.walk(node))
    return [part for part in parts if isinstance(part, ast.Name) and part.id == name and type_at(part)]


def as_parameter(variable: ast.Name) -> Field:
    found = type_at(variable)
    assert found, "only a variable has a type"
    return Field(variable.id, found)
