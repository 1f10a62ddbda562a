"""Python source as Forge reads it: a file, its definitions and their lines, and plain questions about a node."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef]

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DISPLAYS = (ast.List, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)
"""The expressions that make a new list, set or dict."""
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
"""The fields of a statement that hold other statements."""
PARSE_ERRORS = (SyntaxError, ValueError, LookupError, RecursionError, MemoryError)
"""What decoding and parsing raise on a file that Python could not run either."""
_NAME_FIELDS = {
    **dict.fromkeys(("FunctionDef", "AsyncFunctionDef", "ClassDef", "ExceptHandler", "MatchAs", "MatchStar"), "name"),
    "MatchMapping": "rest",
    "arg": "arg",
}
"""Where a node has the name that it binds. The keys are text, since an older Python has no patterns."""


@dataclass(eq=False)
class Source:
    """A file's text, with `\\n` for line ends. Lines count from 1, and offsets are in characters from its start."""

    path: str
    text: str

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def comments(self) -> dict[int, str]:
        """The comment on each line that has one. A `#` inside a string starts none."""
        tokens = tokenize.generate_tokens(io.StringIO(self.text).readline)
        return {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}

    @cached_property
    def definitions(self) -> list[tuple[str, Definition]]:
        return list(definitions(self.tree))

    def lines_of(self, node: ast.stmt) -> str:
        """The whole lines of a statement, decorators included."""
        return "\n".join(self.lines[first_line(node) - 1 : node.end_lineno])

    def span(self, node: Any) -> tuple[int, int]:
        """The offsets at which a node starts and ends."""
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def position(self, offset: int) -> tuple[int, int]:
        """The line of an offset, and its column from 0."""
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def find(self, node: ast.AST, word: str, which: int = 0) -> int | None:
        """The offset of one of the occurrences of `word` in `node`."""
        found = list(word_pattern(word).finditer(self.text, *self.span(node)))
        return found[which].start() if -len(found) <= which < len(found) else None

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts columns in UTF-8 bytes."""
        line = min(line, len(self.lines))
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode(errors="ignore"))


def parse(source: str | bytes) -> ast.Module:
    """The tree of a module, without the warnings that Python would print for its author."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def parse_expression(text: str) -> ast.expr:
    return ast.parse(text.strip(), mode="eval").body


def try_expression(text: str) -> ast.expr | None:
    try:
        return parse_expression(text)
    except PARSE_ERRORS:
        return None


def definitions(parent: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """Every function and class with its dotted name, outer ones first."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, DEFINITIONS):
            yield prefix + node.name, node
            yield from definitions(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from definitions(node, prefix)


def decorators(node: object) -> list[ast.expr]:
    return getattr(node, "decorator_list", [])


def decorator_names(node: object) -> list[str]:
    return [last_name(each) for each in decorators(node)]


def first_line(node: ast.stmt | ast.expr) -> int:
    """Where a node starts, decorators included."""
    return min(each.lineno for each in (node, *decorators(node)))


def line_range(node: ast.stmt | ast.expr) -> range:
    """The lines of a node, decorators included."""
    return range(first_line(node), (node.end_lineno or node.lineno) + 1)


def positional(signature: ast.arguments) -> list[ast.arg]:
    """The parameters that can be given by position, without `*args`."""
    return [*signature.posonlyargs, *signature.args]


def defaults(signature: ast.arguments) -> dict[ast.arg, ast.expr]:
    """The default of each parameter that has one, in their order."""
    by_position = positional(signature)
    names = [*by_position[len(by_position) - len(signature.defaults) :], *signature.kwonlyargs]
    values = [*signature.defaults, *signature.kw_defaults]
    return {names[at]: value for at, value in enumerate(values) if value}


def argument_keys(call: ast.Call) -> dict[ast.expr | ast.keyword, int | str]:
    """How each argument is passed: by a position, by a name, by `**`, or by `*` if no position is known."""
    is_shifted = any(isinstance(each, ast.Starred) for each in call.args)
    by_position = {each: "*" if is_shifted else at for at, each in enumerate(call.args)}
    return {**by_position, **{each: each.arg or "**" for each in call.keywords}}


def receivers(signature: ast.arguments, key: int | str, *, is_bound: bool) -> list[ast.arg]:
    """The parameters that may get an argument that is passed by `key`. A bound method's first is taken."""
    placed, named = positional(signature)[is_bound:], [*signature.args, *signature.kwonlyargs]
    if isinstance(key, int):
        found = placed[key : key + 1] or [signature.vararg]
    elif key in ("*", "**"):
        found = [*placed, signature.vararg] if key == "*" else [*named, signature.kwarg]
    else:
        found = [each for each in named if each.arg == key] or [signature.kwarg]
    return list(filter(None, found))


def bound_name(node: ast.AST) -> str:
    """The name that a node itself binds or deletes, if any. For `from … import *` that is `*`."""
    if isinstance(node, ast.Name):
        return "" if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    field = _NAME_FIELDS.get(type(node).__name__)
    return (getattr(node, field) or "") if field else ""


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c` and for `a.b.c(…)`."""
    while isinstance(node, ast.Call):
        node = node.func
    return getattr(node, "attr", None) or getattr(node, "id", "")


def base_name(node: ast.AST | None) -> str:
    """As `last_name`, and also `c` for `a.b.c[…]`."""
    while isinstance(node, (ast.Call, ast.Subscript)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return last_name(node)


def names_in(node: ast.AST) -> set[str]:
    """The variables that a piece of code reads or binds."""
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def is_prose(node: object) -> bool:
    """Whether a statement is a docstring, `...` or the like."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_dunder(name: str) -> bool:
    return bool(re.fullmatch(r"__\w+__", name))


def word_pattern(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")


def module_name(path: str) -> str:
    """`shop.fees` for `shop/fees.py` and for `shop/fees/__init__.py`."""
    return re.sub(r"(/__init__)?\.py$", "", path).replace("/", ".")


def prefixes(name: str) -> list[str]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    return list(accumulate(name.split("."), "{}.{}".format))


def package_of(module: str, path: str) -> str:
    """The package from which the relative imports in a module's file start."""
    return module if path.endswith(("__init__.py", "__init__.pyi")) else module.rpartition(".")[0]


def imported_from(statement: ast.ImportFrom, package: str = "") -> str:
    """The module that a `from … import` in `package` names. It keeps its dots if it leads out of the package."""
    parts = package.split(".") if package else []
    if not 0 < statement.level <= len(parts):
        return "." * statement.level + (statement.module or "")
    return ".".join(filter(None, [*parts[: len(parts) - statement.level + 1], statement.module]))
