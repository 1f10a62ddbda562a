"""What evaluating a piece of code may do. Whatever is not known to be harmless may do anything.

Operators are taken to have no effects, and to be given operands of the right types.
"""

import ast
import operator
from collections.abc import Iterable, Iterator
from enum import Flag, auto
from functools import reduce
from typing import Any

from ....project.index.names import OUTSIDE, UNKNOWN, Scope, Symbol
from ....project.index.resolution import is_property
from ....sandbox.guest.effects import ITERATOR_FUNCTIONS, PURE_FUNCTIONS
from ....sandbox.guest.source import DEFINITIONS, DISPLAYS, FUNCTIONS, decorator_names, decorators, last_name
from .referents import Referents
from .values import VIEWS, ValueKinds, operands


class Effect(Flag):
    NONE = 0
    READS = auto()
    """Its value depends on something that can change."""
    FAILS = auto()
    CREATES = auto()
    """Each evaluation gives an object of its own, which can be changed or used up."""
    ACTS = auto()
    """It may change something."""
    ANY = READS | FAILS | CREATES | ACTS


ITERATING = ("sum", "min", "max", "any", "all", "tuple", "frozenset", "list", "set", "dict", "sorted", "join")
_TOTAL = ("len", "abs", "bool", "str", "repr", "isinstance", "sum", "any", "all", "list", "tuple", "sorted", "range")
_TOTAL_METHODS = ("lower", "upper", "title", "strip", "lstrip", "rstrip", "startswith", "endswith", "get", *VIEWS)
_PARTIAL_OPERATORS = (ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.LShift, ast.RShift)
_ACTING = (ast.Await, ast.Yield, ast.YieldFrom, ast.With, ast.AsyncWith, ast.AsyncFor, ast.Import, ast.ImportFrom)
METHOD_KINDS = ("property", "staticmethod", "classmethod")


def combine(effects: Iterable[Effect]) -> Effect:
    return reduce(operator.or_, effects, Effect.NONE)


def commute(one: Effect, other: Effect) -> bool:
    """Whether it cannot matter which of two things is evaluated first."""
    one, other = one & ~Effect.CREATES, other & ~Effect.CREATES
    if Effect.ACTS in one | other:
        return not (one and other)
    return Effect.FAILS not in one & other


def evaluated_children(node: ast.AST) -> Iterator[ast.AST]:
    """The children that run when `node` does: not the body of a function, nor annotations."""
    if isinstance(node, (*FUNCTIONS, ast.Lambda)):
        yield from filter(None, [*decorators(node), *node.args.defaults, *node.args.kw_defaults])
    else:
        yield from (each for each in ast.iter_child_nodes(node) if each is not getattr(node, "annotation", None))


class Effects:
    def __init__(self, referents: Referents) -> None:
        self.referents, self.index, self.values = referents, referents.index, ValueKinds(referents)
        self._called: dict[Symbol, Effect] = {}

    def of(self, node: ast.AST) -> Effect:
        effect = combine(map(self.of, evaluated_children(node))) | self.own(node)
        if Effect.CREATES in effect and self.values.is_immutable(node):
            return effect & ~Effect.CREATES
        return effect

    def own(self, node: ast.AST) -> Effect:
        """What the node does once its children have been evaluated."""
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            return Effect.ANY
        if isinstance(node, (*DISPLAYS, ast.Lambda)):
            return Effect.CREATES | self._read_effect(_unpacked(node))
        return _RULES[type(node)](self, node) if type(node) in _RULES else _CONSTANTS.get(type(node), Effect.NONE)

    def is_constant(self, node: ast.expr) -> bool:
        """Whether it gives the same whenever it is evaluated."""
        return not self.of(node) and all(self.is_fixed(each) for each in ast.walk(node) if isinstance(each, ast.Name))

    def is_fixed(self, node: ast.AST) -> bool:
        return all(map(self.referents.is_fixed, self.values.symbols(node)))

    def _name(self, node: ast.Name) -> Effect:
        """A local variable is followed by its name. Any other can be read and changed by whatever is called."""
        use = self.index.use_at.get(node)
        if use is None or self.is_fixed(node):
            return Effect.NONE
        home = use.scope.home(node.id)
        if not isinstance(node.ctx, ast.Load):
            return Effect.ACTS if self._is_seen_elsewhere(node.id, home) else Effect.NONE
        is_shared = home.kind == "module" or self.referents.is_rebound(home.symbol.child(node.id))
        return Effect.READS if is_shared else Effect.NONE

    def _is_seen_elsewhere(self, name: str, home: Scope) -> bool:
        uses = (use for use in self.index.uses[name] if use.scope.home(name) is home)
        return home.kind != "comprehension" and any(use.scope.within("function") is not home for use in uses)

    def _attribute(self, node: ast.Attribute) -> Effect:
        called = bool(self.index.call_of(node))
        if self.referents.of(node):
            return Effect.NONE if self._is_constant_global(node, called=called) else Effect.READS
        if self._may_run_code(node):
            return self._call_effect(node) | Effect.READS
        if not self.referents.stores(node.attr) and (called or self.values.is_immutable(node.value)):
            return Effect.NONE
        return Effect.READS if self.values.is_present(node.value) else Effect.READS | Effect.FAILS

    def _is_constant_global(self, node: ast.Attribute, *, called: bool) -> bool:
        if any(each.module == OUTSIDE.module for each in self.referents.symbols(node)):
            return called or self.values.is_outside_constant(node)
        return self.is_fixed(node)

    def _may_run_code(self, node: ast.Attribute) -> bool:
        symbols = self.values.symbols(node)
        own = [use for symbol in symbols for use in self.referents.own_bindings(symbol)]
        hooks = [] if own else self.index.uses.get("__getattr__", ())
        named = (use for use in self.index.uses.get(node.attr, ()) if use.role == "bind")
        return any(is_property(use.node) for use in named) or any(use.scope.kind == "class" for use in hooks)

    def _subscript(self, node: ast.Subscript) -> Effect:
        if self.values.is_outside_constant(node.value):
            return Effect.NONE
        return self._read_effect([node.value]) | (Effect.NONE if isinstance(node.slice, ast.Slice) else Effect.FAILS)

    def _operation(self, node: ast.AST) -> Effect:
        right = getattr(node, "right", None)
        partial = isinstance(getattr(node, "op", None), _PARTIAL_OPERATORS)
        safe = isinstance(right, ast.Constant) and isinstance(right.value, int | float) and right.value > 0
        return self._read_effect(operands(node)) | (Effect.FAILS if partial and not safe else Effect.NONE)

    def _update(self, node: ast.AugAssign) -> Effect:
        fails = Effect.FAILS if isinstance(node.op, _PARTIAL_OPERATORS) else Effect.NONE
        return fails if self.values.is_immutable(node.target) else Effect.ANY

    def _comparison(self, node: ast.Compare) -> Effect:
        pairs = zip(node.ops, node.comparators, strict=True)
        searched = [each for op, each in pairs if isinstance(op, ast.In | ast.NotIn)]
        identity = all(isinstance(op, ast.Is | ast.IsNot) for op in node.ops)
        return Effect.NONE if identity else self._read_effect(operands(node)) | self._iteration_effect(searched)

    def _test(self, node: ast.IfExp | ast.If | ast.While) -> Effect:
        return self._read_effect([node.test])

    def _loop(self, node: ast.For | ast.comprehension) -> Effect:
        return Effect.ANY if getattr(node, "is_async", 0) else self._iteration_effect([node.iter])

    def _starred(self, node: ast.Starred) -> Effect:
        return self._iteration_effect([node.value])

    def _assignment(self, node: ast.Assign) -> Effect:
        unpacks = any(isinstance(each, ast.Tuple | ast.List) for each in node.targets)
        return Effect.FAILS | self._iteration_effect([node.value]) if unpacks else Effect.NONE

    def _definition(self, node: ast.FunctionDef | ast.ClassDef) -> Effect:
        return Effect.ANY if node.decorator_list or getattr(node, "bases", ()) else Effect.NONE

    def _call(self, node: ast.Call) -> Effect:
        name, last = self.referents.outside_name(node.func), last_name(node.func)
        if not (name in PURE_FUNCTIONS or name.startswith("math.") or self._is_pure_method(node.func)):
            return self._call_effect(node.func)
        if any(each.arg in ("key", None) for each in node.keywords):
            return Effect.ANY
        return self._pure_call(node, name.rpartition(".")[2] or last)

    def _pure_call(self, node: ast.Call, name: str) -> Effect:
        is_function = self.referents.of(node.func) or self.values.is_string_method(node.func)
        effect = self._read_effect([*([] if is_function else operands(node.func)), *operands(node)])
        if _iterates(node, name):
            effect |= self._iteration_effect(node.args)
        if name not in (*_TOTAL, *_TOTAL_METHODS) and not self._has_literals_only(node):
            effect |= Effect.FAILS
        return effect if self.values.is_immutable(node) or name in ("get", "min", "max") else effect | Effect.CREATES

    def _has_literals_only(self, call: ast.Call) -> bool:
        receivers = [] if self.referents.of(call.func) else operands(call.func)
        return all(map(_is_literal, [*receivers, *operands(call)]))

    def _is_pure_method(self, callee: ast.expr) -> bool:
        """A method of a string, or one that only reads a table."""
        if not isinstance(callee, ast.Attribute) or self.referents.of(callee):
            return False
        reads = callee.attr in ("get", "copy", "count", "index", *VIEWS) and not self.values.is_own_member(callee.attr)
        return self.values.is_string_method(callee) or (reads and self.values.is_collection(callee.value))

    def _call_effect(self, callee: ast.expr) -> Effect:
        symbols = self.values.symbols(callee) or {UNKNOWN}
        return combine(
            self._body(each) for symbol in symbols for each in self.referents.resolver.family(symbol) or {symbol}
        )

    def _body(self, symbol: Symbol) -> Effect:
        if symbol not in self._called:
            self._called[symbol] = Effect.ANY  # What a recursive call is taken for.
            nodes = [use.node for use in self.referents.own_bindings(symbol)]
            if nodes and self.referents.is_fixed(symbol) and _is_plain_function(nodes[0]):
                self._called[symbol] = combine(map(self.of, nodes[0].body))
        return self._called[symbol]

    def _read_effect(self, nodes: Iterable[ast.AST]) -> Effect:
        is_constant = all(self.values.is_immutable(each) or _is_literal(each) for each in nodes)
        return Effect.NONE if is_constant else Effect.READS

    def _iteration_effect(self, nodes: Iterable[ast.expr]) -> Effect:
        """A generator expression, or `enumerate(…)`, answers for its own effects."""
        named = [
            each for each in nodes if self.referents.outside_name(getattr(each, "func", each)) not in ITERATOR_FUNCTIONS
        ]
        named = [each for each in named if not isinstance(each, ast.GeneratorExp)]
        return self._read_effect(named) if all(map(self.values.is_collection, named)) else Effect.ANY


def _iterates(call: ast.Call, name: str) -> bool:
    """Whether a call goes through its argument, as `max(a)` does and `max(a, b)` does not."""
    return f"builtins.{name}" in ITERATOR_FUNCTIONS or name == "sum" or (name in ITERATING and len(call.args) == 1)


def _is_plain_function(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and {*decorator_names(node)} <= {*METHOD_KINDS}


def _is_literal(node: ast.AST) -> bool:
    if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict | ast.UnaryOp):
        return all(map(_is_literal, operands(node)))
    return isinstance(node, ast.Constant)


def _unpacked(node: ast.AST) -> list[ast.expr]:
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    return [value for key, value in pairs if key is None]


_RULES: dict[type, Any] = {
    **dict.fromkeys((ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.FormattedValue), Effects._operation),
    **dict.fromkeys((ast.IfExp, ast.If, ast.While), Effects._test),
    **dict.fromkeys((ast.For, ast.comprehension), Effects._loop),
    **dict.fromkeys(DEFINITIONS, Effects._definition),
    ast.Name: Effects._name,
    ast.Attribute: Effects._attribute,
    ast.Subscript: Effects._subscript,
    ast.Compare: Effects._comparison,
    ast.Starred: Effects._starred,
    ast.Assign: Effects._assignment,
    ast.AugAssign: Effects._update,
    ast.Call: Effects._call,
}
_CONSTANTS: dict[type, Effect] = {
    **dict.fromkeys(_ACTING, Effect.ANY),
    **dict.fromkeys((ast.Raise, ast.Assert, ast.Match), Effect.READS | Effect.FAILS),
    ast.GeneratorExp: Effect.READS | Effect.CREATES,
}
