"""The lines that a written test may not run, since they use a secret or a value that differs from run to run.

The sandbox sees a call read the clock. It cannot see that a constant was read from it on import, or what is a secret.
"""

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from ....project.model import Project
from ....sandbox.guest.source import FUNCTIONS, PARSE_ERRORS, defaults, line_range, parse
from .imports import stored_names

_SOURCES = {
    "the clock": re.compile(r"\b(now|utcnow|today|time|time_ns|monotonic|localtime|gmtime)\(\s*[^\d\s]"),
    "chance": re.compile(r"\b(random|secrets)\.\w+\(|\b(uuid[147]|urandom|randint|getpid)\("),
    "the environment": re.compile(r"\benviron\b|\b(getenv|gethostname|getuser|getcwd|expanduser)\("),
}
_CONFIDENTIAL = "a secret"


def find_tainted(project: Project, secrets: Collection[str]) -> dict[str, dict[int, str]]:
    """By file and line, what the line depends on. Names are followed by their spelling, across files."""
    texts = dict(_texts(project))
    patterns = dict(_SOURCES)
    if secrets:
        patterns[_CONFIDENTIAL] = re.compile("|".join(map(re.escape, secrets)))
    tainted: dict[str, dict[int, str]] = {}
    for what, source in patterns.items():
        names = _spread(texts, source)
        uses = [*map(r"\b{}\b".format, names), *([source.pattern] if what == _CONFIDENTIAL else [])]
        for path, line in _matching_lines(texts, re.compile("|".join(uses))) if uses else ():
            tainted.setdefault(path, {})[line] = what
    return tainted


def _texts(project: Project) -> Iterator[tuple[str, str]]:
    for path in project.sources:
        with suppress(*PARSE_ERRORS):
            yield path, project.source(path)


def _spread(texts: dict[str, str], pattern: re.Pattern[str]) -> set[str]:
    """The names that get their value on import from what `pattern` matches, or from another such name."""
    names: set[str] = set()
    while found := {name for text in texts.values() for name in _bound_from(text, pattern)} - names:
        names |= found
        pattern = re.compile(rf"\b({'|'.join(found)})\b")
    return names


def _bound_from(text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    with suppress(*PARSE_ERRORS):
        for names, value in _bindings(parse(text)) if pattern.search(text) else ():
            if pattern.search(ast.get_source_segment(text, value) or ""):
                yield from names


def _bindings(parent: ast.AST) -> Iterator[tuple[list[str], ast.AST]]:
    """The names that each statement binds on import, and the value. A default is evaluated then too."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, FUNCTIONS):
            yield from (([parameter.arg], value) for parameter, value in defaults(node.args).items())
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            yield list(stored_names(node)), node.value
        elif isinstance(node, ast.alias) and node.asname:
            yield [node.asname], node
        elif not isinstance(node, ast.expr):
            yield from _bindings(node)


def _matching_lines(texts: dict[str, str], pattern: re.Pattern[str]) -> Iterator[tuple[str, int]]:
    """All the lines of a simple statement, since a constant that Python has folded is on none of its own."""
    for path, text in texts.items():
        if lines := {number for number, line in enumerate(text.split("\n"), 1) if pattern.search(line)}:
            with suppress(*PARSE_ERRORS):
                lines |= _with_statements(lines, parse(text))
            yield from ((path, line) for line in lines)


def _with_statements(lines: set[int], tree: ast.Module) -> set[int]:
    spans = [line_range(each) for each in ast.walk(tree) if isinstance(each, ast.stmt) and not hasattr(each, "body")]
    return {line for span in spans if lines.intersection(span) for line in span}
