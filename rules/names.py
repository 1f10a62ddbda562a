"""Which names an expression takes from its surroundings, and which are still free."""

import ast
from collections.abc import Collection, Iterable

from .model import Let

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def free_names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    if isinstance(node, Comprehension):
        return _free_in_comprehension(node)
    return set().union(*map(free_names, ast.iter_child_nodes(node)))


def _free_in_comprehension(node: Comprehension) -> set[str]:
    free = set().union(*map(free_names, [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]))
    for clause in reversed(node.generators):
        free = free.union(*map(free_names, clause.ifs)) - free_names(clause.target) | free_names(clause.iter)
    return free


def depending_on(names: set[str], lets: Iterable[Let]) -> set[str]:
    """`names`, and the LETs that use any of them, directly or not. `lets` are in dependency order."""
    found = set(names)
    for let in lets:
        if found & (free_names(let.value) - {parameter.name for parameter in let.parameters or ()}):
            found.add(let.name)
    return found


def unused(name: str, taken: Collection[str]) -> str:
    """`name`, with as many underscores after it as it takes to be none of `taken`."""
    while name in taken:
        name += "_"
    return name
