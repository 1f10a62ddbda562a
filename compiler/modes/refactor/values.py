"""What sort of value an expression has, as far as literals, annotations and assignments say."""

import ast
import re
from collections.abc import Callable

from ....project.index.names import OUTSIDE, Symbol, Use
from ....project.index.resolution import is_property
from ....sandbox.guest.effects import COLLECTION_FUNCTIONS, SCALAR_FUNCTIONS, SELECTING_FUNCTIONS
from ....sandbox.guest.source import DEFINITIONS, DISPLAYS, FUNCTIONS, base_name, last_name
from .referents import Referents

_COMMON_VERBS = ("join", "replace", "find", "format", "encode", "translate", "count", "index", "split", "partition")
_STRING_METHODS = frozenset(name for name in dir(str) if not name.startswith("_"))
_SPLITS = ("split", "rsplit", "splitlines")
VIEWS = ("items", "keys", "values")
_CONSTANT = re.compile(r"(builtins|typing|collections\.abc|math|string|re|decimal|datetime|enum|pathlib)\.[\w.]+")
_SCALAR_TYPES = frozenset({"int", "float", "complex", "bool", "str", "bytes", "Decimal", "Fraction", "Literal", "Path"})
_TIMES = frozenset({"date", "time", "datetime", "timedelta"})
_COLLECTION_TYPES = frozenset({"list", "dict", "set", "tuple", "frozenset", "sequence", "mapping", "collection"})
_COMPOUND = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.IfExp, ast.Tuple, ast.Subscript, ast.Slice)


def operands(node: ast.AST) -> list[ast.expr]:
    inside = (each.value if isinstance(each, ast.keyword) else each for each in ast.iter_child_nodes(node))
    return [each for each in inside if isinstance(each, ast.expr) and each is not getattr(node, "func", None)]


class ValueKinds:
    def __init__(self, referents: Referents) -> None:
        self._referents, self._index = referents, referents.index
        self._pending: set[Use] = set()

    def is_immutable(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name | ast.Attribute):
            return self.is_outside_constant(node) or self._always(node, self.is_immutable, _is_scalar_type)
        if isinstance(node, ast.Call):
            return self._returns_immutable(node)
        if isinstance(node, _COMPOUND):
            return all(map(self.is_immutable, operands(node)))
        return isinstance(node, (ast.Constant, ast.JoinedStr, ast.Compare, ast.ClassDef, *FUNCTIONS))

    def is_collection(self, node: ast.AST) -> bool:
        """Whether going through it leaves it as it is, which is not so for an iterator."""
        if isinstance(node, (*DISPLAYS, ast.Tuple)) or self.is_immutable(node):
            return True
        if isinstance(node, ast.Call):
            made = self._referents.outside_name(node.func) in COLLECTION_FUNCTIONS
            return made or (isinstance(node.func, ast.Attribute) and node.func.attr in (*VIEWS, *_SPLITS))
        return self._always(node, self.is_collection, _is_collection_type)

    def is_string_method(self, callee: ast.expr) -> bool:
        """Where the receiver's type is not known, the method's name must give it away."""
        if not isinstance(callee, ast.Attribute) or callee.attr not in _STRING_METHODS or self._referents.of(callee):
            return False
        is_common = callee.attr in _COMMON_VERBS or self.is_own_member(callee.attr)
        return not is_common or self._is_text(callee.value)

    def is_own_member(self, name: str) -> bool:
        return any(use.role == "bind" and use.scope.kind == "class" for use in self._index.uses.get(name, ()))

    def _is_text(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return (
                isinstance(node.func, ast.Attribute)
                and node.func.attr not in _SPLITS
                and self._is_text(node.func.value)
            )
        return isinstance(node, ast.Constant | ast.JoinedStr) or self._always(node, self._is_text, _is_text_type)

    def is_present(self, node: ast.AST) -> bool:
        """Whether it is surely not None, so that its attributes can be read."""
        if getattr(node, "id", "") in ("self", "cls"):
            return True
        return self._always(node, lambda value: isinstance(value, ast.Call | ast.ClassDef), _is_plain_type)

    def is_outside_constant(self, node: ast.AST) -> bool:
        return bool(_CONSTANT.fullmatch(self._referents.outside_name(node)))

    def symbols(self, node: ast.AST) -> set[Symbol]:
        if found := self._referents.symbols(node):
            return found
        use = self._index.use_at.get(node)
        return set(self._referents.resolver.denotes(use)) if use else {OUTSIDE}

    def _returns_immutable(self, call: ast.Call) -> bool:
        name = self._referents.outside_name(call.func)
        if name in SELECTING_FUNCTIONS:
            return all(self.is_immutable(item) for each in call.args for item in getattr(each, "elts", [each]))
        if self.is_string_method(call.func):
            return last_name(call) not in _SPLITS
        return name in SCALAR_FUNCTIONS or name.startswith("math.")

    def _always(self, node: ast.AST, value: Callable[[ast.AST], bool], kind: Callable[[ast.AST], bool]) -> bool:
        """Whether all that binds a variable gives it such a value, or declares it of such a type."""
        groups = [self._referents.own_bindings(symbol) for symbol in self.symbols(node)]
        return all(uses and all(self._binds(use, value, kind) for use in uses) for uses in groups)

    def _binds(self, use: Use, value: Callable[[ast.AST], bool], kind: Callable[[ast.AST], bool]) -> bool:
        if use in self._pending:
            return True
        self._pending.add(use)
        try:
            declared, given = self._declared(use), self._given(use)
            return bool(declared and kind(declared)) or bool(given and value(given))
        finally:
            self._pending.discard(use)

    def _declared(self, use: Use) -> ast.expr | None:
        if not isinstance(use.node, ast.arg):
            return getattr(self._index.parents.get(use.node), "annotation", None)
        given = getattr(use.scope.node, "args", None)
        return None if given and use.node in (given.vararg, given.kwarg) else use.node.annotation

    def _given(self, use: Use) -> ast.AST | None:
        if isinstance(use.node, DEFINITIONS):
            return None if is_property(use.node) else use.node
        parent = self._index.parents.get(use.node)
        if isinstance(parent, ast.For | ast.comprehension) and last_name(parent.iter) == "range":
            return parent.iter
        is_field = isinstance(parent, ast.AnnAssign) and use.scope.kind == "class"
        return parent.value if isinstance(parent, ast.Assign | ast.AnnAssign | ast.AugAssign) and not is_field else None


def _is_scalar_type(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left, _, right):
            return _is_scalar_type(left) and _is_scalar_type(right)
        case ast.Subscript(value, inner) if last_name(value) in ("Optional", "Final", "ClassVar"):
            return _is_scalar_type(inner)
        case ast.Constant(None):
            return True
    return base_name(node) in _SCALAR_TYPES | _TIMES


def _is_text_type(node: ast.AST) -> bool:
    return base_name(node) == "str"


def _is_collection_type(node: ast.AST) -> bool:
    return base_name(node).lower() in _COLLECTION_TYPES


def _is_plain_type(node: ast.AST) -> bool:
    return base_name(node) not in ("", "Optional", "Union", "Any", "object")
