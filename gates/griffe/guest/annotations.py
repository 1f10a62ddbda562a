"""Annotations in a form that ignores their spelling, and whether one type fits where another is expected."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from griffe import Attribute, Class, Object, TypeAlias

from ....sandbox.guest.source import base_name, parse_expression
from .tree import Tree, lineage, resolve


@dataclass(frozen=True)
class Option:
    """One member of a union."""

    name: str
    arguments: tuple["Union", ...] = ()
    parents: frozenset[str] = field(default=frozenset(), compare=False)


Union = frozenset[Option]

ANY = frozenset({Option("Any")})
OBJECT = frozenset({Option("object")})
_ELLIPSIS = frozenset({Option("...")})
_SYNONYMS = {
    "List": "list",
    "Dict": "dict",
    "Set": "set",
    "FrozenSet": "frozenset",
    "Tuple": "tuple",
    "Type": "type",
    "Deque": "deque",
    "DefaultDict": "defaultdict",
    "Text": "str",
    "NoReturn": "Never",
}
_TRANSPARENT = {"Annotated", "Final", "ClassVar", "Required", "NotRequired", "ReadOnly"}
_COLLECTION = {"Collection", "Iterable", "Container", "Sized"}
_PARENTS = {
    "bool": {"int", "float"},
    "int": {"float", "complex"},
    "float": {"complex"},
    "list": {"MutableSequence", "Sequence", *_COLLECTION},
    "tuple": {"Sequence", *_COLLECTION},
    "Sequence": _COLLECTION,
    "Collection": _COLLECTION,
    "set": {"MutableSet", "AbstractSet", *_COLLECTION},
    "frozenset": {"AbstractSet", *_COLLECTION},
    "dict": {"MutableMapping", "Mapping"},
    "MutableMapping": {"Mapping"},
    "Generator": {"Iterator", "Iterable"},
    "Iterator": {"Iterable"},
    "AsyncGenerator": {"AsyncIterator", "AsyncIterable"},
    "AsyncIterator": {"AsyncIterable"},
    "Path": {"PurePath", "PathLike"},
}
_DEEPEST = 8
"""Aliases may refer to themselves."""


@dataclass(frozen=True)
class Reader:
    """Reads annotations written in `scope`, or with `aliases`, in a rules file."""

    tree: Tree
    scope: Object | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    depth: int = 0
    bounds: bool = False
    """Whether a type variable stands for all that it may be."""

    def read(self, annotation: object) -> Union:
        try:
            return self._union(parse_expression(str(annotation)))
        except SyntaxError:
            return frozenset({Option(str(annotation))})

    def _union(self, node: ast.expr) -> Union:
        match node:
            case ast.Constant(str(text)):
                return self.read(text)
            case ast.BinOp(left, ast.BitOr(), right):
                return self._union(left) | self._union(right)
            case ast.Subscript(head, index):
                return self._applied(head, index.elts if isinstance(index, ast.Tuple) else [index])
            case ast.List(items):
                return frozenset({Option("[]", tuple(map(self._union, items)))})
            case ast.Name() | ast.Attribute():
                return self._named(node)
        return frozenset({Option(ast.unparse(node))})

    def _applied(self, head: ast.expr, items: list[ast.expr]) -> Union:
        named = self._named(head)
        name = min(option.name for option in named)
        if name == "Literal":
            return frozenset(map(_literal, items))
        if name in _TRANSPARENT:
            return self._union(items[0])
        arguments = tuple(map(self._union, items))
        if name in {"Union", "Optional"}:
            return frozenset().union(*arguments, [Option("None")] if name == "Optional" else [])
        return frozenset(Option(option.name, arguments, option.parents) for option in named)

    def _named(self, node: ast.expr) -> Union:
        """Classes go by their last name, so moving one changes nothing."""
        path = self._path(ast.unparse(node))
        name, target = path.rpartition(".")[2], self.tree.find(path) if self.scope else None
        if self.depth < _DEEPEST and name in self.aliases:
            return Reader(self.tree, None, self.aliases, self.depth + 1).read(self.aliases[name])
        if self.depth < _DEEPEST and isinstance(target, Attribute | TypeAlias):
            return self._alias(target)
        if name == "Self":
            target = self.scope
        if isinstance(target, Class):
            return frozenset({Option(target.name, parents=ancestors(target))})
        return frozenset({Option(_SYNONYMS.get(name, name))})

    def _alias(self, target: Attribute | TypeAlias) -> Union:
        value = parse_expression(str(target.value))
        inner = Reader(self.tree, target.parent, depth=self.depth + 1, bounds=self.bounds)
        if not isinstance(value, ast.Call):
            return inner._union(value)
        if self.bounds and base_name(value) == "TypeVar":
            limits = [*value.args[1:], *(keyword.value for keyword in value.keywords if keyword.arg == "bound")]
            return frozenset().union(*map(inner._union, limits)) or OBJECT
        return frozenset({Option("TypeVar" if base_name(value) == "TypeVar" else target.name)})

    def _path(self, dotted: str) -> str:
        # In a class, a method called `list` is not what the annotation `list` means.
        is_outer = self.scope and not isinstance(self.scope.members.get(dotted.partition(".")[0]), Class)
        return resolve(self.scope.module if self.scope and is_outer else self.scope, dotted)


def fits(value: Union, place: Union) -> bool:
    """Whether every `value` is a valid `place`, as far as names and the project's own classes tell."""
    if {Option("True"), Option("False")} <= place:
        place |= {Option("bool")}
    return value == ANY or all(any(_option_fits(one, other) for other in place) for one in value)


def _option_fits(value: Option, place: Option) -> bool:
    if place.name in {"Any", "object"} or value.name == "Never":
        return True
    if value.name != place.name and place.name not in {*value.parents, *_PARENTS.get(value.name, ())}:
        return False
    return not (value.arguments and place.arguments) or _arguments_fit(value, place)


def _arguments_fit(value: Option, place: Option) -> bool:
    pairs = list(zip(value.arguments, place.arguments, strict=False))
    if value.name == place.name == "Callable":
        pairs[0] = (ANY, ANY) if _ELLIPSIS in pairs[0] else (place.arguments[0], value.arguments[0])
    elif value.name == place.name == "tuple" and place.arguments[-1] == _ELLIPSIS:
        pairs = [(item, place.arguments[0]) for item in value.arguments if item != _ELLIPSIS]
    elif value.name == place.name != "Generator" and len(value.arguments) != len(place.arguments):
        return False
    return all(fits(*pair) for pair in pairs)


def _literal(node: ast.expr) -> Option:
    kind = type(node.value).__name__ if isinstance(node, ast.Constant) else base_name(getattr(node, "value", None))
    return Option(ast.unparse(node), parents=frozenset({kind}))


def ancestors(target: Class) -> frozenset[str]:
    bases = (
        re.sub(r"(?is)^[\w.]*\bnamedtuple\(.*", "NamedTuple", str(base))
        for each in lineage(target)
        for base in each.bases
    )
    return frozenset(base.partition("[")[0].rpartition(".")[2] for base in bases)
