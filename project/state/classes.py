"""What the text of a class and of its bases says."""

import ast
from typing import Any

from ...sandbox.guest.graphs import breadth_first
from ...sandbox.guest.source import Function
from .heap import BASES, Heap, Kind, Value

_IMMUTABLE = ("Enum", "Flag", "NamedTuple", ".tuple", ".frozenset", ".str", ".int")


def lineage(heap: Heap, node: ast.ClassDef) -> list[ast.ClassDef]:
    """The class, and those of the project that it descends from."""
    return breadth_first([node], lambda each: _bases(heap, each, "class"))


def _bases(heap: Heap, node: ast.ClassDef, kind: Kind) -> list[Any]:
    return [base.site for at in range(len(node.bases)) for base in heap.get(node, (BASES, at)) if base.kind == kind]


def is_resolved(heap: Heap, node: ast.ClassDef) -> bool:
    return all(heap.get(each, (BASES, at)) for each in lineage(heap, node) for at in range(len(each.bases)))


def foreign_bases(heap: Heap, node: ast.ClassDef) -> set[str]:
    return {name for each in lineage(heap, node) for name in _bases(heap, each, "foreign")}


def is_enum(heap: Heap, node: ast.ClassDef) -> bool:
    return any(base.startswith("enum.") for base in foreign_bases(heap, node))


def is_frozen(heap: Heap, node: ast.ClassDef) -> bool:
    marks = [ast.unparse(each) for each in (*node.decorator_list, *node.keywords)]
    if any("frozen=True" in mark or mark.endswith("frozen") for mark in marks):
        return True
    return any(base.endswith(_IMMUTABLE) for base in foreign_bases(heap, node))


def fields(heap: Heap, node: ast.ClassDef) -> dict[str, ast.AnnAssign]:
    """A class's fields, in the order in which a dataclass takes them."""
    statements = (statement for each in reversed(lineage(heap, node)) for statement in each.body)
    annotated = (each for each in statements if isinstance(each, ast.AnnAssign))
    return {ast.unparse(each.target): each for each in annotated if "ClassVar" not in ast.unparse(each.annotation)}


def methods(heap: Heap, node: ast.ClassDef) -> list[Function]:
    return [method for each in lineage(heap, node) for method in each.body if isinstance(method, Function)]


def any_instance(node: ast.ClassDef) -> Value:
    """One value for all instances of a class that were made out of sight."""
    return Value("instance", node, node)
