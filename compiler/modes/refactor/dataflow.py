"""Which variables may still be in some state when they are read: unbound, say, or changed by a call.

A variable leaves the state when it is assigned. Any path through the code counts, whether or not it can be taken.
"""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ....sandbox.guest.source import COMPREHENSIONS, FUNCTIONS
from .effects import evaluated_children
from .evaluation_order import in_order, stored_names, suppresses

_State = frozenset[str] | None
"""The variables that may be in the state. None where no path leads."""


def _either(*states: _State) -> _State:
    reached = [each for each in states if each is not None]
    return frozenset().union(*reached) if reached else None


class Dataflow:
    def __init__(self, is_own: Callable[[ast.AST], bool], entering: Mapping[ast.AST, Iterable[str]]) -> None:
        """`entering` gives the variables that enter the state at a node. `is_own` leaves inner scopes' names out."""
        self._is_own, self._entering = is_own, entering
        self.reads: list[ast.Name] = []
        """The reads that may find their variable in the state."""
        self._seen: list[_State] = []
        self._breaks: list[_State] = []
        self._continues: list[_State] = []

    def run(self, nodes: Iterable[ast.AST | None], state: _State) -> _State:
        for node in filter(None, nodes):
            if state is not None:
                state = _HANDLERS.get(type(node), Dataflow._plain)(self, node, state)
                self._seen.append(state)
        return state

    def _plain(self, node: ast.AST, state: frozenset[str]) -> _State:
        sure, optional = in_order(node)
        after = self.run(sure, state)
        after = _either(after, self.run(optional, after))
        return after if after is None else after.difference(stored_names(node)).union(self._entering.get(node, ()))

    def _name(self, node: ast.Name, state: frozenset[str]) -> _State:
        if not self._is_own(node):
            return state
        if not isinstance(node.ctx, ast.Store) and node.id in state:
            self.reads.append(node)
        return state - {node.id} if isinstance(node.ctx, ast.Store) else state.union(self._entering.get(node, ()))

    def _update(self, node: ast.AugAssign, state: frozenset[str]) -> _State:

        if isinstance(node.target, ast.Name) and node.target.id in state:
            self.reads.append(node.target)
        return self.run([node.value, node.target], state)

    def _declaration(self, node: ast.AnnAssign, state: frozenset[str]) -> _State:
        return self.run([node.value, node.target], state) if node.value else state

    def _definition(self, node: ast.AST, state: frozenset[str]) -> _State:
        after = self.run(evaluated_children(node), state)
        return after and after.difference(stored_names(node))

    def _comprehension(self, node: ast.expr, state: frozenset[str]) -> _State:
        return _either(state, self.run(ast.iter_child_nodes(node), state))

    def _branches(self, node: ast.If | ast.IfExp, state: frozenset[str]) -> _State:
        tested = self.run([node.test], state)
        return _either(
            *(self.run(each if isinstance(each, list) else [each], tested) for each in (node.body, node.orelse))
        )

    def _loop(self, node: ast.For | ast.While, state: frozenset[str]) -> _State:
        outer, (self._breaks, self._continues) = (self._breaks, self._continues), ([], [])
        test = getattr(node, "test", None)
        top = self.run([getattr(node, "iter", None)], state)
        for _ in range(2):  # The second round sees all that the first leaves behind.
            end = self.run([test, getattr(node, "target", None), *node.body], top)
            top = _either(top, end, *self._continues)
        breaks, (self._breaks, self._continues) = self._breaks, outer
        endless = isinstance(test, ast.Constant) and test.value
        return _either(None if endless else self.run([test, *node.orelse], top), *breaks)

    def _try(self, node: ast.Try, state: frozenset[str]) -> _State:
        start = len(self._seen)
        end = self.run(node.body, state)
        failed = _either(state, *self._seen[start:])
        end = _either(self.run(node.orelse, end), *(self.run([each], failed) for each in node.handlers))
        self.run(node.finalbody, _either(state, *self._seen[start:]))
        return self.run(node.finalbody, end)

    def _handler(self, node: ast.ExceptHandler, state: frozenset[str]) -> _State:
        return self.run(node.body, self.run([node.type], state.difference(stored_names(node))))

    def _with(self, node: ast.With, state: frozenset[str]) -> _State:
        entered, start = self.run(node.items, state), len(self._seen)
        end = self.run(node.body, entered)
        return _either(entered, *self._seen[start:]) if suppresses(node) else end

    def _match(self, node: ast.Match, state: frozenset[str]) -> _State:
        subject, last = self.run([node.subject], state), node.cases[-1]
        is_total = isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern and not last.guard
        return _either(None if is_total else subject, *(self.run([each], subject) for each in node.cases))

    def _exit(self, node: ast.stmt, state: frozenset[str]) -> _State:
        after = self._plain(node, state)
        if isinstance(node, ast.Break | ast.Continue):
            (self._breaks if isinstance(node, ast.Break) else self._continues).append(after)
        return None


def falls_through(statements: Sequence[ast.stmt]) -> bool:
    return Dataflow(lambda _: False, {}).run(statements, frozenset()) is not None


_HANDLERS: dict[type, Any] = {
    **dict.fromkeys((*FUNCTIONS, ast.Lambda), Dataflow._definition),
    **dict.fromkeys(COMPREHENSIONS, Dataflow._comprehension),
    **dict.fromkeys((ast.If, ast.IfExp), Dataflow._branches),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), Dataflow._loop),
    **dict.fromkeys((ast.Try, ast.TryStar), Dataflow._try),
    **dict.fromkeys((ast.With, ast.AsyncWith), Dataflow._with),
    **dict.fromkeys((ast.Return, ast.Raise, ast.Break, ast.Continue), Dataflow._exit),
    ast.Name: Dataflow._name,
    ast.AugAssign: Dataflow._update,
    ast.AnnAssign: Dataflow._declaration,
    ast.ExceptHandler: Dataflow._handler,
    ast.Match: Dataflow._match,
}
