"""vulture's search for unreachable code, corrected for the blocks that it misreads or leaves out."""

import ast
from collections.abc import Iterable

from vulture import reachability

_Loop = ast.For | ast.AsyncFor | ast.While


class Reachability(reachability.Reachability):
    def visit(self, node: ast.AST) -> None:
        super().visit(node)
        match node:
            case ast.For() | ast.AsyncFor() | ast.While():
                if not self._can_fall_through_statements_analysis(node.orelse) and not _breaks(node.body):
                    self._mark_as_no_fall_through(node)
            case ast.Try() | ast.TryStar():
                for block in (node.body, *(handler.body for handler in node.handlers), node.orelse, node.finalbody):
                    self._can_fall_through_statements_analysis(block)
            case ast.match_case():
                self._can_fall_through_statements_analysis(node.body)

    @staticmethod
    def _body_has_break(stmts: Iterable[ast.AST]) -> bool:
        return _breaks(stmts)


def _breaks(nodes: Iterable[ast.AST]) -> bool:
    """A `break` in a loop's `else` belongs to the loop around it."""
    return any(
        isinstance(node, ast.Break) or _breaks(node.orelse if isinstance(node, _Loop) else ast.iter_child_nodes(node))
        for node in nodes
    )
