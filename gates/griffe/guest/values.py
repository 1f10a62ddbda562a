"""Defaults and constants in a form that ignores their spelling and the names given to them."""

import ast
import operator
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from griffe import Attribute, Class, Object

from ....sandbox.guest.source import parse_expression
from .annotations import ancestors
from .tree import Tree, resolve

RELEASE = re.compile(r"(?i)version|^__\w+__$")
"""Constants that are meant to change."""
_DEEPEST = 8
_LARGEST = 1 << 128
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.BitOr: operator.or_,
}


def spelling(tree: Tree, scope: Object | None, expression: object) -> str:
    """Equal for two expressions that have the same value, as far as the project's constants tell."""
    try:
        return ast.unparse(_Folder(tree, scope).fold(expression))
    except SyntaxError:
        return str(expression)


@dataclass(frozen=True)
class _Folder(ast.NodeTransformer):
    tree: Tree
    scope: Object | None
    depth: int = 0

    def fold(self, expression: object) -> ast.expr:
        return self.visit(parse_expression(str(expression)))

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        dotted = ast.unparse(node)
        if not all(map(str.isidentifier, dotted.split("."))):
            return self.generic_visit(node)
        path = resolve(self.scope, dotted)
        target = self.tree.find(path)
        if isinstance(target, Attribute) and self.depth < _DEEPEST and self._is_constant(target):
            return replace(self, scope=target.parent, depth=self.depth + 1).fold(target.value)
        # What the project defines goes by its name within its module, so moving it changes nothing.
        return ast.Name(target.path.removeprefix(f"{target.module.path}.") if target else path)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self.visit_Name(node)

    def _is_constant(self, target: Attribute) -> bool:
        holder = target.parent
        is_member = isinstance(holder, Class) and any(name.endswith(("Enum", "Flag")) for name in ancestors(holder))
        is_plain = target.value is not None and not is_member and not RELEASE.search(target.name)
        return is_plain and self.tree.is_assigned_once(target)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.BinOp(ast.Constant(str(left)), ast.Add(), ast.Constant(str(right))):
                return ast.Constant(left + right)
            case ast.BinOp(ast.Constant(int() | float() as left), kind, ast.Constant(int() | float() as right)):
                largest = 128 if isinstance(kind, ast.Pow | ast.LShift) else _LARGEST
                with suppress(KeyError, ArithmeticError, TypeError, ValueError):
                    if abs(left) <= _LARGEST and abs(right) <= largest:
                        return ast.Constant(_ARITHMETIC[type(kind)](left, right))
        return node

    def visit_Set(self, node: ast.Set) -> ast.AST:
        return ast.Set(sorted(map(self.visit, node.elts), key=ast.unparse))
