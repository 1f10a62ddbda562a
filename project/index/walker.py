"""One file's scopes and uses, by Python's own scoping rules. Doctests and quoted annotations count as code."""

import ast
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...sandbox.guest.scopes import SCOPES, Parents, children
from ...sandbox.guest.source import DEFINITIONS, bound_name, imported_from, last_name, package_of
from ..outline import defined_name
from .names import File, Scope, Symbol, Use

_EXAMPLE = re.compile(
    r"^[ \t]*(?:r?(?:\"\"\"|'''))?>>> (?P<first>.*)(?P<rest>(?:\n[ \t]*\.\.\.(?: .*)?$)*)", re.MULTILINE
)

_PLACED = (ast.expr, ast.stmt, ast.arg, ast.keyword, ast.alias, ast.excepthandler, ast.pattern)
_LEAVES = (ast.Name, ast.Constant)
_IMPORTED_CAST = r"from typing(?:_extensions)? import (?:\([^)]*|.*)\bcast\b"


@dataclass(eq=False)
class Tables(Parents):
    """What all the files of a project add to."""

    uses: defaultdict[str, list[Use]] = field(default_factory=lambda: defaultdict(list))
    strings: list[Use] = field(default_factory=list)
    use_at: dict[ast.AST, Use] = field(default_factory=dict)
    scopes: defaultdict[Symbol, list[Scope]] = field(default_factory=lambda: defaultdict(list))
    stars: defaultdict[Symbol, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By scope: the modules that it imports everything from."""


class Walker:
    def __init__(self, tables: Tables, source: File, tree: ast.Module) -> None:
        self._tables, self._source = tables, source
        self._scope = Scope(tree, kind="module", symbol=Symbol(source.module), source=source)
        self._owner = self._scope.symbol
        self._statement_end = 0
        tables.scopes[self._owner].append(self._scope)

    def walk(self) -> None:
        self._children(self._scope.node, self._scope, self._owner)

    def doctests(self, first: int, last: int) -> None:
        """The examples between these lines, as one scope under the module."""
        text = "\n".join(self._source.lines[first - 1 : last])
        top = self._scope.top
        scope = Scope(ast.Pass(), top, kind="doctest", symbol=top.symbol.child(f"<doctest {first}>"), source=top.source)
        self._tables.scopes[scope.symbol].append(scope)
        for example in _EXAMPLE.finditer(text):
            code = example["first"] + re.sub(r"\n[ \t]*\.\.\. ?", "\n", example["rest"])
            start = example.start("first")
            line, column = first + text.count("\n", 0, start), start - text.rfind("\n", 0, start) - 1
            self._walk_quoted(code, line, column, scope, scope.symbol)

    def _walk_quoted(self, code: str, line: int, column: int, scope: Scope, owner: Symbol) -> None:
        with suppress(SyntaxError, ValueError):
            tree: Any = ast.increment_lineno(ast.parse(code), line - 1)
            for node in ast.walk(tree):
                if isinstance(node, _PLACED):
                    node.col_offset += column
                    node.end_col_offset = (node.end_col_offset or 0) + column
            self._children(tree, scope, owner)

    def _children(self, node: ast.AST, scope: Scope, owner: Symbol, *, is_type: bool = False) -> None:
        parts, types = children(node, scope), self._types_in(node, is_type)
        if isinstance(node, SCOPES):
            _, inner = parts[-1]
            self._tables.scopes[inner.symbol].append(inner)
        for child, around in parts:
            self._tables.parents[child] = node
            self._visit(child, around, owner, is_type=child in types)

    def _visit(self, node: ast.AST, scope: Scope, owner: Symbol, *, is_type: bool) -> None:
        if isinstance(node, ast.stmt):
            self._statement_end = node.end_lineno or node.lineno
            owner = _owner_of(node, scope, owner)
        scope.note(node, self._statement_end)
        self._scope, self._owner = scope, owner
        if is_type and isinstance(node, ast.Constant) and isinstance(node.value, str):
            self._walk_quoted(node.value, node.lineno, node.col_offset + 1, scope, owner)
        elif handler := _HANDLERS.get(type(node)):
            handler(self, node)
        if not isinstance(node, _LEAVES):
            self._children(node, scope, owner, is_type=is_type)

    def _add(self, role: Any, name: str, node: ast.AST, which: int = 0, origin: tuple[str, str] | None = None) -> None:
        use = Use(role, name, node, self._scope, self._owner, which, origin)
        self._tables.uses[name].append(use)
        self._tables.use_at[node] = use

    def _types_in(self, node: ast.AST, is_type: bool) -> list[ast.AST | None]:
        """The parts of a node in which a string is a quoted type."""
        if is_type and isinstance(node, ast.Subscript | ast.Tuple | ast.List | ast.BinOp):
            is_data = isinstance(node, ast.Subscript) and last_name(node.value) in ("Literal", "Annotated")
            return [] if is_data else [*ast.iter_child_nodes(node)]
        if isinstance(node, ast.Call) and last_name(node) == "cast" and self._is_typing_cast(node.func):
            return [*node.args[:1]]
        return [getattr(node, "annotation", None), getattr(node, "returns", None)]

    def _is_typing_cast(self, cast: ast.expr) -> bool:
        """SQLAlchemy has a `cast` too, whose string is data."""
        owner = re.escape(last_name(getattr(cast, "value", None)))
        imported = rf"import (?:typing as )?(?=typing|(?<=as )){owner}\b" if owner else _IMPORTED_CAST
        return bool(re.search(imported, self._source.text))

    def _name(self, node: ast.Name) -> None:
        self._add("bind" if isinstance(node.ctx, ast.Store) else "load", node.id, node)

    def _attribute(self, node: ast.Attribute) -> None:
        self._add("attribute", node.attr, node, -1)

    def _keyword(self, node: ast.keyword) -> None:
        if node.arg:
            self._add("keyword", node.arg, node)

    def _constant(self, node: ast.Constant) -> None:
        if not isinstance(node.value, str):
            return
        if not isinstance(self._tables.parents[node], ast.Expr):
            self._tables.strings.append(Use("string", node.value, node, self._scope, self._owner))
        elif ">>> " in node.value and not self._scope.within("doctest"):
            self.doctests(node.lineno, node.end_lineno or node.lineno)

    def _binding(self, node: ast.AST) -> None:
        if name := bound_name(node):
            self._add("bind", name, node, -1 if isinstance(node, ast.pattern) else 0)

    def _class_pattern(self, node: ast.MatchClass) -> None:
        """`case Trip(km=0)` reads `Trip.km`. The name has no node, so one is made for the gap in which it stands."""
        earlier = [[node.cls, *node.patterns][-1], *node.kwd_patterns]
        for name, before, after in zip(node.kwd_attrs, earlier, node.kwd_patterns, strict=False):
            read = ast.Attribute(node.cls, name, ast.Load())
            read.lineno, read.col_offset = before.end_lineno or before.lineno, before.end_col_offset or 0
            read.end_lineno, read.end_col_offset = after.lineno, after.col_offset
            self._tables.parents[read] = node
            self._add("attribute", name, read, -1)

    def _outer(self, node: ast.Global | ast.Nonlocal) -> None:
        for name in node.names:
            self._add("load", name, node)

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._segments(alias, alias.name, "")
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            self._add("bind", alias.asname or module, alias, -1 if alias.asname else 0, (module, ""))

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = imported_from(node, package_of(self._source.module, self._source.path)).lstrip(".")
        self._segments(node, node.module or "", module.removesuffix(node.module or "").rstrip("."))
        for alias in node.names:
            if alias.name == "*":
                self._tables.stars[self._scope.top.symbol].append(module)
            else:
                self._add("import", alias.name, alias, 0, (module, alias.name))
                self._add("bind", alias.asname or alias.name, alias, -1, (module, alias.name))

    def _segments(self, node: ast.AST, dotted: str, package: str) -> None:
        parts = dotted.split(".") if dotted else []
        for at, part in enumerate(parts):
            module = ".".join(filter(None, [package, *parts[: at + 1]]))
            self._add("import", part, node, parts[:at].count(part), (module, ""))


def _owner_of(statement: ast.stmt, scope: Scope, outer: Symbol) -> Symbol:
    """Outside functions, what a statement defines owns the uses in it."""
    is_free = outer == scope.symbol and not (scope.within("function") or scope.within("doctest"))
    return scope.symbol.child(name) if is_free and (name := defined_name(statement)) else outer


_HANDLERS: dict[type, Any] = {
    **dict.fromkeys((*DEFINITIONS, ast.arg, ast.ExceptHandler), Walker._binding),
    **dict.fromkeys((ast.MatchAs, ast.MatchStar, ast.MatchMapping), Walker._binding),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Walker._outer),
    ast.Name: Walker._name,
    ast.MatchClass: Walker._class_pattern,
    ast.Attribute: Walker._attribute,
    ast.keyword: Walker._keyword,
    ast.Constant: Walker._constant,
    ast.Import: Walker._import,
    ast.ImportFrom: Walker._import_from,
}
