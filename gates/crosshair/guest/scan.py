"""Find the contracts in a file's docstrings, and tell them from prose. Nothing is run.

CrossHair reads every line that starts with `post:` as a condition, and overlooks `Post:`, `async def` and nested
functions. So Forge reads the docstrings, gives CrossHair the result, and checks that each line was reached.
"""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ....sandbox.guest.source import PARSE_ERRORS, Definition, definitions, first_line, parse, try_expression
from .spelling import SPECIAL, meant

_HINT = re.compile(r"(?i)\b(pre|post|inv)(\[[\w\s,.]*\])?:|__return__")
_LIBRARY = re.compile(r"^\s*(?:import|from)\s+(?:icontract|deal)\b", re.MULTILINE)
_HEADER = re.compile(r"(?i)\s*:?(pre|post|inv)(\[[\w\s,.]*\])?::?\s*(.*)")
_QUOTES = re.compile(r"""(?s)\A[rRuU]?("{3}|'{3}|"|')(.*)\1\Z""")
_OUTCOME = re.compile(r"\b(__return__|__old__)\b|^_(?!\w)")
_WORDS = re.compile(r"[\w\s,./-]*")
_WORD = re.compile(r"\w+\.?")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


@dataclass(frozen=True)
class Condition:
    line: int
    kind: str
    source: str
    changes: str = ""
    """The `[self, items]` of a `post`."""


@dataclass(frozen=True)
class Contract:
    symbol: str
    first_line: int
    """That of the first decorator, as in a code object."""
    is_async: bool
    conditions: tuple[Condition, ...]


def may_have_contracts(source: str) -> bool:
    """False is certain. A file that only a newer Python parses gets the benefit of the doubt."""
    try:
        return uses_library(source) or bool(contracts(source))
    except PARSE_ERRORS:
        return True


def uses_library(source: str) -> bool:
    return bool(_LIBRARY.search(source))


def contracts(source: str) -> list[Contract]:
    if not _HINT.search(source):
        return []
    tree = parse(source)
    module_names = _module_names(tree)
    found = []
    for symbol, node in definitions(tree):
        subjects = _subjects(node)
        kinds = ("inv",) if isinstance(node, ast.ClassDef) else ("pre", "post")
        stated = (item for item in _stated(_docstring(source, node)) if item.kind in kinds)
        if conditions := tuple(item for item in stated if _is_code(item, subjects, module_names)):
            found.append(Contract(symbol, first_line(node), isinstance(node, ast.AsyncFunctionDef), conditions))
    return found


def _module_names(tree: ast.Module) -> set[str]:
    names = {node.name for _, node in definitions(tree)}
    names |= {(node.asname or node.name).partition(".")[0] for node in ast.walk(tree) if isinstance(node, ast.alias)}
    assignments = (node for node in tree.body if isinstance(node, (ast.Assign, ast.AnnAssign)))
    return names | {node.id for statement in assignments for node in ast.walk(statement) if isinstance(node, ast.Name)}


def _subjects(node: Definition) -> set[str]:
    if isinstance(node, ast.ClassDef):
        return {"self"}
    return {argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)}


def _docstring(source: str, node: Definition) -> list[tuple[int, str]]:
    """Numbered lines as they are typed, escapes and all."""
    if not _HINT.search(ast.get_docstring(node) or ""):
        return []
    literal = node.body[0]
    text = _QUOTES.sub(r"\2", ast.get_source_segment(source, literal) or "")
    lines = (" " * literal.col_offset + text).expandtabs().split("\n")
    return [(number, line) for number, line in enumerate(lines, literal.lineno) if line.strip()]


def _stated(lines: Sequence[tuple[int, str]]) -> Iterator[Condition]:
    for at, (number, line) in enumerate(lines):
        if header := _HEADER.fullmatch(_as_meant(line.rstrip())):
            kind, changes, inline = header[1].lower(), header[2] or "", header[3]
            first = [(number, inline)] if inline and not inline.startswith("#") else []
            expressions = list(_expressions([*first, *_indented(lines[at + 1 :], line)]))
            for index, (start, text) in enumerate(expressions[:1] if first else expressions):
                yield Condition(start, kind, text, "" if index else changes)


def _as_meant(line: str) -> str:
    """A claim about `__return__` under a word like `post`, such as `psot` or `postcondition`, is a postcondition."""
    found = re.fullmatch(r"(\s*)([A-Za-z-]+) ?:\s*(.*\b__return__\b.*)", line)
    is_post = found and (found[2].lower().startswith("post") or meant(found[2].lower(), {"post"}))
    return f"{found[1]}post: {found[3]}" if found and is_post else line


def _indented(lines: Sequence[tuple[int, str]], header: str) -> Iterator[tuple[int, str]]:
    depth = len(header) - len(header.lstrip())
    block = takewhile(lambda numbered: numbered[1][: depth + 1].isspace(), lines)
    return ((number, text.strip()) for number, text in block if not text.lstrip().startswith("#"))


def _expressions(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """One a line, unless it takes the following lines to complete it."""
    while lines:
        joined = [" ".join(text for _, text in lines[:end]) for end in range(1, min(len(lines), 20) + 1)]
        length = next((end for end, text in enumerate(joined) if try_expression(text)), 0)
        yield lines[0][0], joined[length]
        lines = lines[length + 1 :]


def _is_code(condition: Condition, subjects: set[str], module_names: set[str]) -> bool:
    """Code with a typing mistake counts, so that it is reported."""
    text = condition.source
    if _OUTCOME.search(text) or text in ("True", "False") or condition.changes:
        return True
    if condition.kind in subjects and _WORD.fullmatch(text):
        # It describes a parameter that is named `pre` or `post`.
        return text in subjects
    # `result` means nothing to CrossHair, but whoever wrote it meant a condition.
    subjects = subjects | ({"_", "result"} - {text})
    names = {_as_known(name, subjects, module_names) for name in _NAME.findall(text) if not keyword.iskeyword(name)}
    return _reads_as_code(text, bool(names & (subjects | SPECIAL)), names <= subjects | SPECIAL | module_names)


def _reads_as_code(text: str, has_subject: bool, is_all_known: bool) -> bool:
    expression = try_expression(text)
    if expression is None:
        return (has_subject or text.startswith("return ")) and _looks_mistyped(text)
    if _WORDS.fullmatch(text):
        return _is_spelt_as_code(expression) or (has_subject and is_all_known)
    return _is_claim(expression, has_subject)


def _as_known(name: str, subjects: set[str], module_names: set[str]) -> str:
    """The name that it is a slip for, or else itself. An English word is seldom a slip for one of the module's."""
    if name in module_names or name.endswith(("ed", "ing")):
        return name
    is_word = name.isalpha() and not name.isupper()
    return meant(name, subjects | SPECIAL) or (not is_word and meant(name, module_names)) or name


def _is_spelt_as_code(expression: ast.expr) -> bool:
    """No sentence says `is not None`, or has only words like `max_items`."""
    if not isinstance(expression, (ast.Compare, ast.BoolOp, ast.UnaryOp)):
        return False
    nodes = list(ast.walk(expression))
    has_constant = any(isinstance(node, ast.Constant) and isinstance(node.value, (bool, type(None))) for node in nodes)
    words = [node.id for node in nodes if isinstance(node, ast.Name)]
    return has_constant or all("_" in word for word in words)


def _is_claim(expression: ast.expr, has_subject: bool) -> bool:
    """Not `list[str]`, `input/output` or `str (optional)`, which describe a parameter named `pre` or `post`."""
    if isinstance(expression, ast.Call):
        return has_subject or not expression.args or not isinstance(expression.args[0], ast.Name)
    return has_subject or isinstance(expression, (ast.Compare, ast.BoolOp, ast.UnaryOp))


def _looks_mistyped(text: str) -> bool:
    marked = re.sub(r"\w+", lambda word: "&" if keyword.iskeyword(word[0]) else "w", text)
    return bool(re.search("[<>=]", text)) and not re.search(r"w[\s`]+w", marked)
