"""Adding an import to a file's text, and taking one out."""

import ast
import re
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ....project.index.names import File
from ....sandbox.guest.source import imported_from, last_name, names_in, parse, word_pattern
from .proposal import Span, Text, indentation, refusal, removal

_Statement = ast.Import | ast.ImportFrom


class Import(NamedTuple):
    module: str
    """As it is written, so perhaps relative."""
    name: str = ""
    alias: str | None = None
    for_types: bool = False
    """It stands under `if TYPE_CHECKING`."""

    def __str__(self) -> str:
        return f"from {self.module} import {self.item}" if self.name else f"import {self.item}"

    @property
    def item(self) -> str:
        return f"{self.name or self.module} as {self.alias}" if self.alias else self.name or self.module

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]


def is_for_types(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING"


def _parse(path: str, text: str) -> ast.Module:
    try:
        return parse(text)
    except (SyntaxError, ValueError) as error:
        raise refusal(f"{path} would no longer be valid Python: {error}.") from error


def mentions(text: str, name: str) -> int:
    return len(word_pattern(name).findall(text)) if name in text else 0


def item_span(source: File, statement: ast.stmt, alias: ast.alias) -> Span:
    """One of several imported names, with its comma, and its line if it has one to itself."""
    names: list[ast.alias] = getattr(statement, "names", [])
    start, end = source.span(alias)
    first = source.text.rfind("\n", 0, start) + 1
    line = re.compile(r"[ \t]*,?[ \t]*(#.*)?\n").match(source.text, end)
    if line and not source.text[first:start].strip() and "(" in source.text[source.span(statement)[0] : start]:
        return first, line.end()
    at = names.index(alias)
    return (source.span(names[at - 1])[1], end) if alias is names[-1] else (start, source.span(names[at + 1])[0])


def with_import(path: str, text: Text, wanted: Import) -> Text:
    """The text with `wanted` among the imports before the first statement that uses it."""
    source, body = File(path, text.value), _parse(path, text.value).body
    earlier = takewhile(lambda statement: wanted.bound not in names_in(statement), body)
    imports = [each for each in earlier if isinstance(each, ast.Import | ast.ImportFrom)]
    if wanted.for_types:
        return _with_import_for_types(source, text, imports, wanted)
    for statement in imports:
        if merged := _merge(source, text, statement, wanted):
            return merged
    if not imports:
        return _first_import(source, text, body, wanted)
    return _in_its_group(source, text, imports, wanted)


def _in_its_group(source: File, text: Text, imports: Sequence[_Statement], wanted: Import) -> Text:
    """An import that opens a group is set apart by a blank line."""
    ranks = [_rank(_items(each)[0]) for each in imports]
    before = [each for each, rank in zip(imports, ranks, strict=True) if rank <= _rank(wanted)]
    gap = "" if _rank(wanted) in ranks else "\n"
    if before:
        return _after(source, text, before[-1], f"{gap}{wanted}")
    return _put(text, source.span(imports[0])[0], f"{wanted}\n{gap}")


def _with_import_for_types(source: File, text: Text, imports: Sequence[_Statement], wanted: Import) -> Text:
    guard = Import("typing", "TYPE_CHECKING")
    for block in filter(is_for_types, _parse(source.path, text.value).body):
        last = getattr(block, "body", [])[-1]
        is_there = re.search(rf"(?m)^\s+{re.escape(str(wanted))}$", text.value)
        return text if is_there else _after(source, text, last, f"{indentation(source, last)}{wanted}")
    if not any(guard in _items(statement) for statement in imports):
        return with_import(source.path, with_import(source.path, text, guard), wanted)
    step = "\t" if "\n\t" in text.value else "    "
    return _after(source, text, imports[-1], f"\nif TYPE_CHECKING:\n{step}{wanted}")


def _rank(item: Import) -> int:
    """The usual order of imports."""
    top = item.module.partition(".")[0]
    return 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3


def _merge(source: File, text: Text, statement: _Statement, wanted: Import) -> Text | None:
    items = _items(statement)
    if wanted in items:
        return text
    if not (wanted.name and items[0].name and items[0].module == wanted.module and items[0].name != "*"):
        return None
    last = statement.names[-1]
    end = source.span(last)[1]
    gap = f",\n{source.lines[last.lineno - 1][: last.col_offset]}" if last.lineno > statement.lineno else ", "
    return text.apply_edits([((end, end), (gap if not gap[1:].strip() else ", ") + wanted.item)])


def _items(statement: _Statement) -> list[Import]:
    if isinstance(statement, ast.Import):
        return [Import(each.name, "", each.asname) for each in statement.names]
    return [Import(imported_from(statement), each.name, each.asname) for each in statement.names]


def _put(text: Text, at: int, new: str) -> Text:
    return text.apply_edits([((at, at), new)])


def _after(source: File, text: Text, statement: ast.stmt, line: str) -> Text:
    return _put(text, f"{text.value}\n".index("\n", source.span(statement)[1]), f"\n{line}")


def _first_import(source: File, text: Text, body: list[ast.stmt], wanted: Import) -> Text:
    """A file's first import goes below the docstring, or below the comments that head the file."""
    docstring = body[0] if ast.get_docstring(ast.Module(body, [])) is not None else None
    heading = re.match(r"(#.*\n)*#(!|.*coding[:=]).*|(#.*\n)*#.*(?=\n\n)", text.value)
    end = source.span(docstring)[1] if docstring else heading.end() if heading else 0
    end = end and f"{text.value}\n".index("\n", end)
    rest = text.value[end:].lstrip("\n")
    gap = 3 if re.match(r"(#.*\n)*(def |class |async |@)", rest) else 2 if rest else 1
    return text.apply_edits([((end, len(text.value) - len(rest)), ("\n\n" if end else "") + str(wanted) + "\n" * gap)])


def without_unused(path: str, text: Text, name: str) -> Text:
    source, tree = File(path, text.value), _parse(path, text.value)
    for parent in (tree, *filter(is_for_types, tree.body)):
        for statement in getattr(parent, "body", ()):
            if edit := _unused(source, statement, parent, name):
                return text.apply_edits([edit])
    return text


def _unused(source: File, statement: ast.stmt, parent: ast.AST, name: str) -> tuple[Span, str] | None:
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return None
    aliases = [alias for alias, item in zip(statement.names, _items(statement), strict=True) if item.bound == name]
    if not aliases or mentions(re.sub(r"(?m)^[ \t]*(from \S+ )?import (\([^)]*\)|[^;\n]*)", "", source.text), name):
        return None
    return (item_span(source, statement, aliases[0]), "") if statement.names[1:] else removal(source, statement, parent)
