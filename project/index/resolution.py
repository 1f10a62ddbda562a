"""What a name stands for, as far as scopes, imports, classes and annotations say."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from ...sandbox.guest.source import DEFINITIONS, DISPLAYS, decorator_names, last_name, try_expression
from .index import Index
from .names import ANYTHING, OUTSIDE, UNKNOWN, File, Scope, Symbol, Use

Symbols = frozenset[Symbol]

_NOTHING: Symbols = frozenset()
_UNKNOWN: Symbols = frozenset({UNKNOWN})
_OUTSIDE: Symbols = frozenset({OUTSIDE})
_LITERALS = (ast.Constant, ast.JoinedStr, ast.Tuple, *DISPLAYS)
_PLAIN_TYPES = frozenset({"str", "bytes", "int", "float", "bool", "list", "dict", "set", "tuple", "frozenset"})
_TRANSPARENT = frozenset({"Optional", "Union", "type", "Type", "ClassVar", "Final"})
INERT_BASES = frozenset({"object", "ABC", "Generic", "Protocol"})
FORWARDERS = ("partial", "replace", "_replace", "evolve")
"""They hand their keywords to their first argument, or to its class."""
CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


def union(groups: Iterable[Iterable[Symbol]]) -> Symbols:
    return _NOTHING.union(*groups)


class Resolver:
    """A class stands for its instances too."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._known: dict[Hashable, Symbols] = {}
        self._pending: set[Hashable] = set()
        self._cuts = 0
        self._grouped: dict[str, dict[Symbol, list[tuple[int, Use]]]] = {}

    def uses_of(self, name: str, meanings: Iterable[Symbol]) -> list[Use]:
        """The uses of `name` that denote one of `meanings`, file by file."""
        if name not in self._grouped:
            groups = self._grouped[name] = defaultdict(list)
            for number, use in enumerate(self.index.uses.get(name, ())):
                for symbol in self.denotes(use):
                    groups[symbol].append((number, use))
        found = dict(pair for symbol in meanings for pair in self._grouped[name].get(symbol, ()))
        return [found[number] for number in sorted(found)]

    def denotes(self, use: Use) -> Symbols:
        """The definitions that `use` refers to, through any imports."""
        match use.role:
            case "attribute":
                return self.members(self.values(use.node.value, use.scope), use.name)
            case "import":
                return self._imported(use)
            case "keyword":
                return self._parameters(use)
        return self._variable(use.name, use.scope, use.node.lineno if use.role == "load" else None)

    def members(self, owners: Iterable[Symbol], name: str) -> Symbols:
        return (
            union(self._memoise((owner, name), lambda owner=owner: self._member(owner, name)) for owner in owners)
            or _UNKNOWN
        )

    def values(self, node: ast.AST, scope: Scope) -> Symbols:
        """The modules, classes and functions that an expression may be."""
        match node:
            case ast.Attribute(value, "__class__") | ast.Call(ast.Name("type"), [value]) | ast.Await(value):
                return self.values(value, scope)
            case ast.Name() | ast.Attribute():
                return union(map(self._values_of, self._referents(node, scope)))
            case ast.Call():
                return self._returned_values(node, scope)
            case ast.IfExp(_, body, orelse):
                return self.values(body, scope) | self.values(orelse, scope)
            case ast.BoolOp(_, options):
                return union(self.values(option, scope) for option in options)
            case ast.Constant(None):
                return _NOTHING
        return _OUTSIDE if isinstance(node, _LITERALS) else _UNKNOWN

    def dotted(self, text: str, source: File) -> Symbols:
        """What `package.module.name` or `module:name` spells."""
        first, *rest = text.replace(":", ".").split(".")
        found = frozenset({self.index.module(first, source) or OUTSIDE})
        for name in rest:
            found = self.members(union(map(self._values_of, found)), name)
        return found

    def ancestors(self, symbol: Symbol) -> Symbols:
        """A class and its bases, with OUTSIDE if it inherits from something that the project does not define."""
        return self._memoise(("up", symbol), lambda: union([[symbol], *map(self.ancestors, self._bases(symbol))]))

    def relatives(self, symbol: Symbol) -> Symbols:
        """The classes whose members an instance of this one, or of a subclass, may have."""
        return union(map(self.ancestors, [symbol, *self._descendants[symbol]]))

    def family(self, symbol: Symbol) -> Symbols:
        """The symbol with all that override it or that it overrides, and theirs. Likewise for a method's parameter."""
        if self.index.kind(symbol) == "parameter" and symbol.parent.last not in CONSTRUCTORS:
            return self._bound_members(self.family(symbol.parent), symbol.last) | {symbol}
        found, size = frozenset({symbol}), 0
        while size != len(found) and symbol.name and self.index.is_class(symbol.parent):
            size = len(found)
            found = self._bound_members(union(self.relatives(each.parent) for each in found), symbol.last)
        return found

    def forwarded_to(self, call: ast.AST, scope: Scope) -> ast.expr | None:
        """What gets the keywords of `partial(f, …)`, `replace(x, …)` or `x._replace(…)`."""
        if not (isinstance(call, ast.Call) and last_name(call) in FORWARDERS):
            return None
        if any(each.name for each in self.values(call.func, scope)):
            return None
        if isinstance(call.func, ast.Attribute) and call.func.attr == "_replace":
            return call.func.value
        return call.args[0] if call.args else None

    def base_nodes(self, symbol: Symbol) -> Iterator[tuple[ast.expr, Scope]]:
        for scope in self.index.scopes.get(symbol, ()):
            for base in getattr(scope.node, "bases", ()):
                yield base.value if isinstance(base, ast.Subscript) else base, scope.parent or scope

    def _memoise(self, key: Hashable, compute: Callable[[], Symbols]) -> Symbols:
        """A question that leads back to itself adds nothing. An answer that rests on that is kept only at the top."""
        if key in self._pending:
            self._cuts += 1
            return _NOTHING
        if key not in self._known:
            self._pending.add(key)
            cuts, answer = self._cuts, _UNKNOWN
            with suppress(RecursionError):
                answer = compute()
            self._pending.discard(key)
            self._known[key] = answer | _UNKNOWN if cuts != self._cuts and self._pending and not answer else answer
        return self._known[key]

    def _bound_members(self, owners: Iterable[Symbol], name: str) -> Symbols:
        return frozenset(each for owner in owners if self.index.bindings.get(each := owner.child(name)))

    def _referents(self, node: ast.Name | ast.Attribute, scope: Scope) -> Symbols:
        if isinstance(node, ast.Name):
            return self._variable(node.id, scope, node.lineno)
        return self.members(self.values(node.value, scope), node.attr)

    def _variable(self, name: str, scope: Scope, line: int | None) -> Symbols:
        home = scope.home_at(name, line)
        if home.kind != "module":
            return self._definitions(home.symbol.child(name))
        return self._global(home.symbol, name) or (_OUTSIDE if hasattr(builtins, name) else _UNKNOWN)

    def _definitions(self, variable: Symbol) -> Symbols:
        bindings = self.index.bindings.get(variable, ())
        return self._memoise(
            variable, lambda: union(self._imported(use) if use.origin else [variable] for use in bindings)
        )

    def _global(self, module: Symbol, name: str) -> Symbols:
        if self.index.bindings.get(module.child(name)):
            return self._definitions(module.child(name))
        stars = (
            self.index.module(star, self.index.scopes[module][0].source) for star in self.index.stars.get(module, ())
        )
        return self._memoise(("*", module, name), lambda: union(self._global(star, name) for star in stars if star))

    def _imported(self, use: Use) -> Symbols:
        name, member = use.origin or ("", "")
        module = self.index.module(name, use.source)
        if module and member:
            return self._member(module, member)
        return frozenset({module or OUTSIDE})

    def _member(self, owner: Symbol, name: str) -> Symbols:
        if owner in (OUTSIDE, UNKNOWN, ANYTHING):
            return frozenset({owner})
        if not owner.name:
            inner = self.index.modules.get(f"{owner.module}.{name}")
            found = self._global(owner, name) - _UNKNOWN
            return found or frozenset({Symbol(inner) if inner else UNKNOWN})
        return self._class_member(owner, name)

    def _class_member(self, owner: Symbol, name: str) -> Symbols:
        ancestors = self.ancestors(owner)
        found = (
            self._bound_members([owner], name)
            or self._bound_members(ancestors, name)
            or self._bound_members(self.relatives(owner), name)
        )
        if found:
            return found
        inherited = OUTSIDE in ancestors and not self._bound_members(ancestors, "__getattr__")
        return _OUTSIDE if inherited else _UNKNOWN

    def _parameters(self, use: Use) -> Symbols:
        call = self.index.parents[use.node]
        callees = self.values(call.func, use.scope) if isinstance(call, ast.Call) else _UNKNOWN
        if target := self.forwarded_to(call, use.scope):
            callees = self.values(target, use.scope)
        return union(self._parameter(callee, use.name) for callee in callees) or _UNKNOWN

    def _parameter(self, callee: Symbol, name: str) -> Symbols:
        if not callee.name:
            return frozenset({callee})
        if not self.index.is_class(callee):
            return self._bound_members([callee], name) or _UNKNOWN
        # Without a constructor of its own, it is a dataclass or the like.
        ancestors = self.ancestors(callee)
        init, new = (
            self._bound_members([callee], each) or self._bound_members(ancestors, each)
            for each in ("__init__", "__new__")
        )
        return self._bound_members(init or ancestors, name) | self._bound_members(new, name) or _UNKNOWN

    def _values_of(self, symbol: Symbol) -> Symbols:
        if not symbol.name:
            return frozenset({symbol})
        own = [use for use in self.index.bindings[symbol] if not use.origin]
        return self._memoise(("held", symbol), lambda: union(self._assigned_values(symbol, use) for use in own))

    def _assigned_values(self, symbol: Symbol, use: Use) -> Symbols:
        if isinstance(use.node, ast.arg):
            return self._argument(use)
        if isinstance(use.node, DEFINITIONS):
            return self._result_of(symbol) if is_property(use.node) else frozenset({symbol})
        match self.index.parents.get(use.node):
            case ast.AnnAssign(annotation=annotation):
                return self._annotated_values(annotation, use.scope)
            case ast.Assign(value=value):
                return self.values(value, use.scope)
        return _UNKNOWN

    def _argument(self, use: Use) -> Symbols:
        if owner := use.scope.class_of(use.name):
            return frozenset({owner.symbol})
        if use.node.annotation:
            return self._annotated_values(use.node.annotation, use.scope.parent or use.scope)
        # jedi knows pytest's fixtures.
        return _UNKNOWN if use.source.is_test else frozenset({ANYTHING})

    def _returned_values(self, call: ast.Call, scope: Scope) -> Symbols:
        copied = last_name(call) != "partial" and self.forwarded_to(call, scope)
        return self.values(copied, scope) if copied else self._result(call.func, scope)

    def _result(self, callee: ast.expr, scope: Scope) -> Symbols:
        if last_name(callee) == "super" and (owner := scope.within("class")):
            computed = union(self.values(*each) for each in self.base_nodes(owner.symbol)) & {UNKNOWN, ANYTHING}
            return computed | (self._bases(owner.symbol) or {owner.symbol})
        return union(map(self._result_of, self.values(callee, scope))) or _UNKNOWN

    def _result_of(self, callee: Symbol) -> Symbols:
        if self.index.is_class(callee) or callee == ANYTHING:
            return frozenset({callee})
        returns = [(getattr(scope.node, "returns", None), scope) for scope in self.index.scopes.get(callee, ())]
        return union(self._annotated_values(node, scope) if node else _UNKNOWN for node, scope in returns) or _UNKNOWN

    def _annotated_values(self, node: ast.AST, scope: Scope) -> Symbols:
        match node:
            case ast.Constant(str(text)):
                return self._quoted_type(text, scope)
            case ast.BinOp(left, _, right):
                return self._annotated_values(left, scope) | self._annotated_values(right, scope)
            case ast.Tuple(options):
                return union(self._annotated_values(option, scope) for option in options)
            case ast.Subscript(value, inner):
                return self._annotated_values(inner if last_name(value) in _TRANSPARENT else value, scope)
        if last_name(node) in _PLAIN_TYPES:
            return _OUTSIDE
        return frozenset(each if self.index.is_class(each) else UNKNOWN for each in self.values(node, scope))

    def _quoted_type(self, text: str, scope: Scope) -> Symbols:
        return self._annotated_values(node, scope) if (node := try_expression(text)) else _UNKNOWN

    def _bases(self, symbol: Symbol) -> Symbols:
        named = [(base, scope) for base, scope in self.base_nodes(symbol) if last_name(base) not in INERT_BASES]
        found = union(self.values(base, scope) for base, scope in named)
        return frozenset(each if self.index.is_class(each) else OUTSIDE for each in found)

    @cached_property
    def _descendants(self) -> defaultdict[Symbol, set[Symbol]]:
        descendants = self.__dict__["_descendants"] = defaultdict(set)  # A base may itself be a class's member.
        for symbol in filter(self.index.is_class, list(self.index.scopes)):
            for ancestor in self.ancestors(symbol) - _OUTSIDE:
                descendants[ancestor].add(symbol)
        return descendants


def is_property(node: ast.AST) -> bool:
    return any(name.endswith("property") or name in ("setter", "deleter") for name in decorator_names(node))
