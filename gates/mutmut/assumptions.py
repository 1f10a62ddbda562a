"""An operation's ASSUME lines as Python, so that CrossHair looks for differences only where the rules speak."""

import ast

from ...rules.desugar import support, to_python
from ...rules.model import Let, Module, Operation
from ...rules.names import free_names


def assumption(module: Module, operation: Operation) -> str:
    """Source that defines `assumed`, with the operation's parameters."""
    conditions = [to_python(module, operation, node) for node in operation.assumptions]
    lets = _needed_lets(module, operation, conditions)
    needs = support([*conditions, *lets.values()])
    body = [f"{let.name} = {_lambda(let)}{ast.unparse(value)}" for let, value in lets.items()]
    body.append("return " + " and ".join(["True", *(f"({ast.unparse(each)})" for each in conditions)]))
    header = f"def assumed({', '.join(each.name for each in operation.parameters)}):"
    return "\n".join([*needs.imports, *needs.functions, header, *(f"    {line}" for line in body)])


def _needed_lets(module: Module, operation: Operation, nodes: list[ast.expr]) -> dict[Let, ast.expr]:
    """The LETs that `nodes` need, each after those that it uses."""
    declared = {let.name: (owner, let) for owner in (None, operation) for let in (owner or module).lets}
    needed: dict[Let, ast.expr] = {}

    def add(node: ast.expr) -> None:
        for name in sorted(free_names(node)):
            if name in declared:
                owner, let = declared.pop(name)
                add(value := to_python(module, owner, let.value))
                needed[let] = value

    for node in nodes:
        add(node)
    return needed


def _lambda(let: Let) -> str:
    return "" if let.parameters is None else f"lambda {', '.join(each.name for each in let.parameters)}: "
