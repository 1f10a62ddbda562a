"""One file's scopes and uses, by Python's own scoping rules. Doctests and quoted annotations count as code."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from ...sandbox.guest.source import COMPREHENSIONS, FUNCTIONS, last_name
from .names import File, Scope, Symbol, Use

_EXAMPLE = re.compile(
    r"^[ \t]*(?:r?(?:\"\"\"|'''))?>>> (?P<first>.*)(?P<rest>(?:\n[ \t]*\.\.\.(?: .*)?$)*)", re.MULTILINE
)

_PLACED = (ast.expr, ast.stmt, ast.arg, ast.keyword, ast.alias, ast.excepthandler, ast.pattern)
_IMPORTED_CAST = r"from typing(?:_extensions)? import (?:\([^)]*|.*)\bcast\b"


@dataclass
class Tables:
    """What all the files of a project add to."""

    uses: defaultdict[str, list[Use]] = field(default_factory=lambda: defaultdict(list))
    strings: list[Use] = field(default_factory=list)
    use_at: dict[ast.AST, Use] = field(default_factory=dict)
    parents: dict[ast.AST, ast.AST] = field(default_factory=dict)
    scopes: defaultdict[Symbol, list[Scope]] = field(default_factory=lambda: defaultdict(list))
    stars: defaultdict[Symbol, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By scope: the modules that it imports everything from."""


class Walker:
    def __init__(self, tables: Tables, source: File, tree: ast.Module) -> None:
        self._tables, self._source = tables, source
        self._scope = Scope("module", Symbol(source.module), source, tree)
        self._owner = self._scope.symbol
        self._statement_end = 0
        tables.scopes[self._owner].append(self._scope)

    def walk(self) -> None:
        self._children(self._scope.node)

    def doctests(self, first: int, last: int) -> None:
        """The examples between these lines, as one scope under the module."""
        text = "\n".join(self._source.lines[first - 1 : last])
        with (
            self._inside("doctest", f"<doctest {first}>", ast.Pass(), self._scope.top),
            self._owned_by(self._scope.symbol),
        ):
            for example in _EXAMPLE.finditer(text):
                code = example["first"] + re.sub(r"\n[ \t]*\.\.\. ?", "\n", example["rest"])
                start = example.start("first")
                self._walk_quoted(code, first + text.count("\n", 0, start), start - text.rfind("\n", 0, start) - 1)

    def _walk_quoted(self, code: str, line: int, column: int) -> None:
        with suppress(SyntaxError, ValueError):
            tree: Any = ast.increment_lineno(ast.parse(code), line - 1)
            for node in ast.walk(tree):
                if isinstance(node, _PLACED):
                    node.col_offset += column
                    node.end_col_offset = (node.end_col_offset or 0) + column
            self._children(tree)

    def _visit(self, parent: ast.AST, nodes: Iterable[Any]) -> None:
        for node in filter(None, nodes):
            self._tables.parents[node] = parent
            if isinstance(node, ast.stmt):
                self._statement_end = node.end_lineno or node.lineno
            _HANDLERS.get(type(node), Walker._children)(self, node)

    def _children(self, node: ast.AST) -> None:
        self._visit(node, ast.iter_child_nodes(node))

    def _add(self, role: Any, name: str, node: ast.AST, which: int = 0, origin: tuple[str, str] | None = None) -> None:
        use = Use(role, name, node, self._scope, self._owner, which, origin)
        self._tables.uses[name].append(use)
        self._tables.use_at[node] = use
        if role == "bind" and name not in self._scope.nonlocals:
            scope = self._scope.top if name in self._scope.globals else self._scope
            scope.names.setdefault(name, self._statement_end)

    @contextmanager
    def _inside(self, kind: Any, name: str, node: ast.AST, parent: Scope | None = None) -> Iterator[None]:
        outer, parent = self._scope, parent or self._scope
        self._scope = Scope(kind, parent.symbol.child(name), self._source, node, parent)
        self._tables.scopes[self._scope.symbol].append(self._scope)
        yield
        self._scope = outer

    @contextmanager
    def _owned_by(self, owner: Symbol) -> Iterator[None]:
        outer, self._owner = self._owner, owner
        yield
        self._owner = outer

    def _owner_for(self, name: str) -> Symbol:
        return (
            self._scope.symbol.child(name)
            if name and self._owner == self._scope.symbol and self._at_top
            else self._owner
        )

    @property
    def _at_top(self) -> bool:
        return not (self._scope.within("function") or self._scope.within("doctest"))

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        with self._owned_by(self._owner_for(node.name)):
            self._add("bind", node.name, node)
            self._visit(node, [*node.decorator_list, *getattr(node, "type_params", ())])
            self._annotation(node, node.returns)
            self._callable(node, node.name, node.body)

    def _lambda(self, node: ast.Lambda) -> None:
        self._callable(node, f"<lambda {node.lineno}:{node.col_offset}>", [node.body])

    def _callable(self, node: Any, name: str, body: Iterable[ast.AST]) -> None:
        self._visit(node, [*node.args.defaults, *node.args.kw_defaults])
        parameters = [each for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]
        for parameter in parameters:
            self._tables.parents[parameter] = node
            self._annotation(parameter, parameter.annotation)
        with self._inside("function", name, node):
            for parameter in parameters:
                self._add("bind", parameter.arg, parameter)
            self._visit(node, body)

    def _class(self, node: ast.ClassDef) -> None:
        with self._owned_by(self._owner_for(node.name)):
            self._add("bind", node.name, node)
            self._visit(node, [*node.decorator_list, *getattr(node, "type_params", ()), *node.bases, *node.keywords])
            with self._inside("class", node.name, node):
                self._visit(node, node.body)

    def _comprehension(self, node: Any) -> None:
        first = node.generators[0]
        self._tables.parents[first] = node
        self._visit(first, [first.iter])
        with self._inside("comprehension", f"<for {node.lineno}:{node.col_offset}>", node):
            self._visit(first, [first.target, *first.ifs])
            self._visit(node, [each for each in ast.iter_child_nodes(node) if each is not first])

    def _assign(self, node: ast.Assign) -> None:
        with self._owned_by(self._owner_for(getattr(node.targets[0], "id", ""))):
            self._children(node)

    def _declare(self, node: ast.AnnAssign) -> None:
        with self._owned_by(self._owner_for(getattr(node.target, "id", ""))):
            self._visit(node, [node.target, node.value])
            self._annotation(node, node.annotation)

    def _annotation(self, parent: ast.AST, node: ast.AST | None) -> None:
        match node:
            case ast.Constant(str(code)):
                self._tables.parents[node] = parent
                self._walk_quoted(code, node.lineno, node.col_offset + 1)
            case ast.Subscript(value) if last_name(value) in ("Literal", "Annotated"):
                self._visit(parent, [node])
            case ast.Subscript() | ast.Tuple() | ast.List() | ast.BinOp():
                self._tables.parents[node] = parent
                for child in ast.iter_child_nodes(node):
                    self._annotation(node, child)
            case _:
                self._visit(parent, [node])

    def _name(self, node: ast.Name) -> None:
        self._add("bind" if isinstance(node.ctx, ast.Store) else "load", node.id, node)

    def _walrus(self, node: ast.NamedExpr) -> None:
        """An assignment expression binds outside any comprehensions."""
        self._visit(node, [node.value])
        inner = self._scope
        while self._scope.kind == "comprehension" and self._scope.parent:
            self._scope = self._scope.parent
        self._visit(node, [node.target])
        self._scope = inner

    def _attribute(self, node: ast.Attribute) -> None:
        self._add("attribute", node.attr, node, -1)
        self._visit(node, [node.value])

    def _call(self, node: ast.Call) -> None:
        types = node.args[:1] if last_name(node) == "cast" and self._is_typing_cast(node.func) else []
        for each in types:
            self._annotation(node, each)
        self._visit(node, [each for each in ast.iter_child_nodes(node) if each not in types])

    def _is_typing_cast(self, cast: ast.expr) -> bool:
        """SQLAlchemy has a `cast` too, whose string is data."""
        owner = re.escape(last_name(getattr(cast, "value", None)))
        imported = rf"import (?:typing as )?(?=typing|(?<=as )){owner}\b" if owner else _IMPORTED_CAST
        return bool(re.search(imported, self._source.text))

    def _keyword(self, node: ast.keyword) -> None:
        if node.arg:
            self._add("keyword", node.arg, node)
        self._visit(node, [node.value])

    def _constant(self, node: ast.Constant) -> None:
        if not isinstance(node.value, str):
            return
        if not isinstance(self._tables.parents[node], ast.Expr):
            self._tables.strings.append(Use("string", node.value, node, self._scope, self._owner))
        elif ">>> " in node.value and not self._scope.within("doctest"):
            self.doctests(node.lineno, node.end_lineno or node.lineno)

    def _capture(self, node: Any) -> None:
        if name := getattr(node, "name", None) or getattr(node, "rest", None):
            self._add("bind", name, node, -1 if isinstance(node, ast.pattern) else 0)
        self._children(node)

    def _class_pattern(self, node: ast.MatchClass) -> None:
        """`case Trip(km=0)` reads `Trip.km`. The name has no node, so one is made for the gap in which it stands."""
        self._children(node)
        earlier = [[node.cls, *node.patterns][-1], *node.kwd_patterns]
        for name, before, after in zip(node.kwd_attrs, earlier, node.kwd_patterns, strict=False):
            read = ast.Attribute(node.cls, name, ast.Load())
            read.lineno, read.col_offset = before.end_lineno or before.lineno, before.end_col_offset or 0
            read.end_lineno, read.end_col_offset = after.lineno, after.col_offset
            self._tables.parents[read] = node
            self._add("attribute", name, read, -1)

    def _outer(self, node: ast.Global | ast.Nonlocal) -> None:
        (self._scope.globals if isinstance(node, ast.Global) else self._scope.nonlocals).update(node.names)
        for name in node.names:
            self._add("load", name, node)

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._tables.parents[alias] = node
            self._segments(alias, alias.name, "")
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            self._add("bind", alias.asname or module, alias, -1 if alias.asname else 0, (module, ""))

    def _import_from(self, node: ast.ImportFrom) -> None:
        package = self._source.module.split(".")
        package = package[: len(package) - node.level + ("__init__.py" in self._source.path)] if node.level else []
        self._segments(node, node.module or "", ".".join(package))
        module = ".".join(filter(None, [*package, node.module]))
        for alias in node.names:
            self._tables.parents[alias] = node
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


_HANDLERS: dict[type, Any] = {
    **dict.fromkeys(FUNCTIONS, Walker._function),
    **dict.fromkeys(COMPREHENSIONS, Walker._comprehension),
    **dict.fromkeys((ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping), Walker._capture),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Walker._outer),
    ast.Lambda: Walker._lambda,
    ast.ClassDef: Walker._class,
    ast.Assign: Walker._assign,
    ast.AnnAssign: Walker._declare,
    ast.Name: Walker._name,
    ast.NamedExpr: Walker._walrus,
    ast.MatchClass: Walker._class_pattern,
    ast.Attribute: Walker._attribute,
    ast.Call: Walker._call,
    ast.keyword: Walker._keyword,
    ast.Constant: Walker._constant,
    ast.Import: Walker._import,
    ast.ImportFrom: Walker._import_from,
}
