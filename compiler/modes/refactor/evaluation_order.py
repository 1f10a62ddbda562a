"""Whether an expression can be evaluated somewhere else: later, more often or less often."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ....project.index.index import Index
from ....sandbox.guest.source import COMPREHENSIONS, FUNCTIONS, bound_name, last_name
from .effects import ITERATING, Effect, Effects, combine, commute, evaluated_children
from .values import VIEWS

_EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_BLOCKS = (ast.For, ast.AsyncFor, ast.While, ast.Try, ast.TryStar, ast.With, ast.AsyncWith, ast.Match, ast.Assert)
_LOOPS = (ast.For, ast.AsyncFor, ast.While, *COMPREHENSIONS)
_CATCHING = (ast.Try, ast.TryStar, ast.With, ast.AsyncWith)


@dataclass(frozen=True)
class History:
    """What may have happened on the way to a node."""

    effects: Effect = Effect.NONE
    stored: frozenset[str] = frozenset()
    guarded: bool = False
    """The node may not be reached, or its errors may be caught."""
    repeated: bool = False
    deferred: bool = False
    """The node is in a function or a generator, which can run at any time."""

    def after(self, effects: Effect, names: Iterable[str] = ()) -> "History":
        return replace(self, effects=self.effects | effects, stored=self.stored.union(names))


class Timeline:
    """The past of each node in some statements, in the order of evaluation."""

    def __init__(self, effects: Effects, statements: Sequence[ast.AST]) -> None:
        self._effects, self._index = effects, effects.index
        self.past: dict[ast.AST, History] = {}
        self._each(statements, History())

    def obstacle(self, value: ast.expr, uses: Sequence[ast.AST], *, caught: bool = False) -> str:
        """Why `value`, evaluated just before the statements, cannot be evaluated at each of `uses` instead."""
        pasts = [past for node, past in self.past.items() if node in uses]
        if len(pasts) < len(uses):
            return "it is used where its value may not have been set"
        effect = self._effects.of(value)
        if caught and Effect.READS in effect:
            effect |= Effect.FAILS
        if is_only_read(self._effects, value, uses):
            effect &= ~Effect.CREATES
        obstacles = (self._rebound(value, pasts), _stale_read(effect, pasts), _repeated_effect(effect, pasts))
        return next(filter(None, obstacles), "") or _reordered_effect(effect, pasts, caught)

    def _rebound(self, value: ast.expr, pasts: Sequence[History]) -> str:
        names = (each for each in ast.walk(value) if isinstance(each, ast.Name) and not self._is_inner(each, value))
        for name in names:
            if any(name.id in past.stored or (past.deferred and not self._effects.is_fixed(name)) for past in pasts):
                return f"`{name.id}` may have another value by then"
        return ""

    def _is_inner(self, name: ast.Name, value: ast.expr) -> bool:
        """Whether it is the variable of a comprehension or a lambda within `value`."""
        use = self._index.use_at.get(name)
        home = use and use.scope.home(name.id).node
        return bool(home) and value in (home, *self._index.ancestors(home))

    def _each(self, nodes: Iterable[ast.AST | None], past: History) -> History:
        for node in filter(None, nodes):
            past = self._visit(node, past)
        return past

    def _visit(self, node: ast.AST, past: History) -> History:
        self.past[node] = past
        if isinstance(node, (*_BLOCKS, *COMPREHENSIONS, *FUNCTIONS, ast.Lambda, ast.ClassDef)):
            return self._block(node, past)
        if isinstance(node, ast.If | ast.IfExp):
            return self._branches(node, past)
        if isinstance(node, ast.AugAssign):
            return self._update(node, past)
        sure, optional = in_order(node)
        past = self._each(sure, past)
        past = replace(self._each(optional, replace(past, guarded=True)), guarded=past.guarded)
        return past.after(self._effects.own(node), stored_names(node))

    def _update(self, node: ast.AugAssign, past: History) -> History:
        """The target is read before the value, and written after it."""
        past = self._each(evaluated_children(node.target), past)
        is_local = isinstance(node.target, ast.Name) and not self._effects.own(node.target)
        read = Effect.READS | Effect.FAILS if isinstance(node.target, ast.Subscript) else Effect.READS
        past = self._visit(node.value, past if is_local else past.after(read))
        return past.after(self._effects.own(node) | self._effects.own(node.target), stored_names(node.target))

    def _branches(self, node: ast.If | ast.IfExp, past: History) -> History:
        past = self._visit(node.test, past).after(self._effects.own(node))
        result = past
        for branch in (node.body, node.orelse):
            nodes = branch if isinstance(branch, list) else [branch]
            end = self._each(nodes, replace(past, guarded=True))
            if not (nodes and isinstance(nodes[-1], _EXITS)):
                result = result.after(end.effects, end.stored)
        return replace(result, guarded=past.guarded or _may_leave(node))

    def _block(self, node: ast.AST, past: History) -> History:
        """Apart from its head, any part of it may come after any other."""
        past = self._each(_head(node), past)
        end = past.after(self._effects.of(node), (name for each in ast.walk(node) for name in stored_names(each)))
        self._spread(node, replace(end, guarded=True))
        return replace(end, guarded=past.guarded or _may_leave(node))

    def _spread(self, node: ast.AST, past: History) -> None:
        if is_deferred(node, self._index.parents.get(node)):
            past = replace(past.after(Effect.ANY), repeated=True, deferred=True)
        elif isinstance(node, _CATCHING):
            past = past.after(Effect.ANY)
        elif isinstance(node, _LOOPS):
            past = replace(past, repeated=True)
        for child in ast.iter_child_nodes(node):
            if child not in self.past:
                self.past[child] = past
                self._spread(child, past)


def is_deferred(node: ast.AST, parent: ast.AST | None) -> bool:
    """Whether its body can run after the statement that holds it has ended."""
    if isinstance(node, ast.GeneratorExp):
        return not (isinstance(parent, ast.Call) and last_name(parent) in ITERATING)
    if isinstance(node, ast.Lambda):
        return not (isinstance(parent, ast.keyword) and parent.arg == "key")
    return isinstance(node, FUNCTIONS)


def is_captured(index: Index, node: ast.AST, function: ast.AST) -> bool:
    """Whether `node` is in a closure within `function`."""
    inner = (each for each in index.ancestors(node) if function in index.ancestors(each))
    return any(is_deferred(each, index.parents[each]) for each in inner)


def is_caught(index: Index, statement: ast.stmt) -> bool:
    """Whether its function may go on after an error in it."""
    return any(isinstance(each, ast.Try | ast.TryStar) or suppresses(each) for each in index.ancestors(statement))


def suppresses(node: ast.AST) -> bool:
    managers = (last_name(item.context_expr).lower() for item in getattr(node, "items", ()))
    return any("suppress" in name or "raises" in name for name in managers)


def is_only_read(effects: Effects, value: ast.expr, uses: Iterable[ast.AST]) -> bool:
    """Whether a copy would do: of a lambda that is only called, or of a table of constants that is only read."""
    if isinstance(value, ast.Lambda) and not any(evaluated_children(value)):
        return all(map(effects.index.call_of, uses))
    items = [*getattr(value, "elts", ()), *getattr(value, "values", ())]
    is_table = isinstance(value, ast.List | ast.Set | ast.Dict) and all(map(effects.values.is_immutable, items))
    return is_table and all(_only_reads(effects, effects.index.parents.get(use)) for use in uses)


def _only_reads(effects: Effects, parent: ast.AST | None) -> bool:
    match parent:
        case ast.Compare(ops=ops):
            return not any(isinstance(op, ast.Is | ast.IsNot) for op in ops)
        case ast.Subscript(ctx=ast.Load()) | ast.For() | ast.comprehension() | ast.FormattedValue():
            return True
        case ast.Attribute(attr=name):
            return name in ("get", "index", "count", *VIEWS)
        case ast.Call():
            return last_name(parent) in (*ITERATING, "len") and Effect.ACTS not in effects.own(parent)
    return False


def commute_all(effects: Sequence[Effect]) -> bool:
    return all(commute(effect, combine(effects[:at])) for at, effect in enumerate(effects))


def _stale_read(effect: Effect, pasts: Sequence[History]) -> str:
    only_reads = effect & (Effect.READS | Effect.ACTS) == Effect.READS
    changed = any(Effect.ACTS in past.effects for past in pasts)
    return "what it reads may have changed by then" if only_reads and changed else ""


def _repeated_effect(effect: Effect, pasts: Sequence[History]) -> str:
    if not effect & (Effect.ACTS | Effect.CREATES) or (len(pasts) <= 1 and not any(each.repeated for each in pasts)):
        return ""
    risk = "may have effects" if Effect.ACTS in effect else "makes a new object each time"
    return f"it {risk}, and would be evaluated more than once"


def _reordered_effect(effect: Effect, pasts: Sequence[History], caught: bool) -> str:
    if not effect & (Effect.ACTS | Effect.FAILS):
        return ""
    risk = "may have effects" if Effect.ACTS in effect else "may raise an error"
    if not pasts or pasts[0].guarded:
        return f"it {risk}, and would not always be evaluated as it is now"
    if not commute(effect, pasts[0].effects) or (caught and pasts[0].stored):
        return f"it {risk}, and would be evaluated after other code that it now precedes"
    return ""


def in_order(node: ast.AST) -> tuple[list[ast.AST | None], list[ast.expr]]:
    """The children that are always evaluated, and then those that may be."""
    match node:
        case ast.BoolOp(_, [first, *rest]):
            return [first], rest
        case ast.Compare(left, _, [first, *rest]):
            return [left, first], rest
        case ast.Assign(targets, value):
            return [value, *targets], []
        case ast.AnnAssign(target, annotation, value):
            return [value, target], [annotation]
        case ast.NamedExpr(target, value):
            return [value, target], []
        case ast.Dict(keys, values):
            return [each for pair in zip(keys, values, strict=True) for each in pair], []
    return list(ast.iter_child_nodes(node)), []


def _head(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.For(iter=head) | ast.AsyncFor(iter=head) | ast.Match(subject=head) | ast.Assert(test=head):
            return [head]
        case ast.With([item, *_]) | ast.AsyncWith([item, *_]):
            return [item.context_expr]
    return [node.generators[0].iter] if isinstance(node, COMPREHENSIONS) else []


def _may_leave(node: ast.AST) -> bool:
    return isinstance(node, _EXITS) or any(map(_may_leave, evaluated_children(node)))


def stored_names(node: ast.AST) -> list[str]:
    """What a node binds in the scope that it is evaluated in."""
    return [name] if (name := bound_name(node)) and not isinstance(node, ast.arg) else []
