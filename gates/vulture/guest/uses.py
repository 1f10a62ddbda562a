"""Uses of a name that vulture does not see: in annotations written as text, and from other files."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from ....sandbox.guest.source import Function, base_name, imported_from, package_of
from ...guest.source import CheckedFile

_WORD = re.compile(r"[^\W\d]\w*")
_TYPE_COMMENT = re.compile(r"#\s*type:\s*(?!\s|ignore\b)(.*)")
_TAKES_TYPES = {"cast", "TypeVar", "NewType", "TypeAliasType", "assert_type", "ForwardRef", "NamedTuple", "TypedDict"}


def named_in_text(source: CheckedFile) -> set[str]:
    """Names in `__all__`, quoted annotations and type comments."""
    holders = [holder for node in source.nodes for holder in _holders(node) if holder]
    texts = [text for holder in holders for text in _strings(holder)]
    if _TYPE_COMMENT.search(source.text):
        texts += _TYPE_COMMENT.findall("\n".join(source.comments.values()))
    return set(_WORD.findall(" ".join(texts)))


def _holders(node: ast.AST) -> list[ast.AST | None]:
    """The parts of `node` in which a string stands for a name."""
    match node:
        case ast.AnnAssign(target=target, annotation=annotation, value=value):
            is_names = base_name(target) == "__all__" or base_name(annotation) == "TypeAlias"
            return [annotation, value if is_names else None]
        case ast.Assign(targets=[ast.Name("__all__"), *_]) | ast.AugAssign(target=ast.Name("__all__")):
            return [node]
        case ast.Call(func=ast.Attribute(value=ast.Name("__all__"))):
            return [node]
        case ast.Call(args=[first, *rest], keywords=keywords) if base_name(node) in _TAKES_TYPES:
            return [first] if base_name(node) == "cast" else [*rest, *keywords]
        case ast.Subscript(slice=index) if re.match(r"[A-Z][a-z]|(list|dict|set|tuple|type)$", base_name(node)):
            return [index]
    return [getattr(node, field, None) for field in ("annotation", "returns", "bound")]


def _strings(node: ast.AST) -> Iterator[str]:
    for child in ast.walk(node):
        if isinstance(child, ast.Constant) and isinstance(child.value, str):
            yield child.value


@dataclass
class Uses:
    """What all the project's files, tests included, do with names."""

    taken: set[tuple[str, str]] = field(default_factory=set)
    """The last part of a module's name, and a name that some file takes from it."""
    mentioned: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)
    """Mentioned other than to be called, as a callback is."""
    signatures: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many functions of one name have a parameter of one name."""

    def add(self, source: CheckedFile, modules: Mapping[str, str]) -> None:
        called = {node.func for node in source.nodes if isinstance(node, ast.Call)}
        renamed = {node.asname: node.name for node in source.nodes if isinstance(node, ast.alias)}
        package = package_of(modules.get(source.path, ""), source.path)
        for node in source.nodes:
            self._add_taken(node, renamed, package)
            self._add_mention(node, node in called)
            if isinstance(node, Function):
                self.signatures.update((node.name, arg.arg) for arg in ast.walk(node.args) if isinstance(arg, ast.arg))

    def _add_taken(self, node: ast.AST, renamed: Mapping[str | None, str], package: str) -> None:
        match node:
            case ast.ImportFrom(names=names):
                self.taken.update((imported_from(node, package).rpartition(".")[2], alias.name) for alias in names)
                self.mentioned.update(alias.name for alias in names)
            case ast.Attribute(value=owner, attr=name):
                self.taken.add((renamed.get(base_name(owner), base_name(owner)).rpartition(".")[2], name))
            case ast.Constant(str(text)) if re.fullmatch(r"[\w.:]+", text):
                # As in `patch("shop.fees.os")`, `getattr(self, "_visit_" + kind)` and entry points.
                parts = re.split(r"[.:]", text)
                self.taken.update(pairwise(parts))
                self.mentioned.update(parts)

    def _add_mention(self, node: ast.AST, is_called: bool) -> None:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            self.mentioned.add(base_name(node))
            if not is_called:
                self.passed.add(base_name(node))
