"""Which code may lead to which, going by names. It is for tests that did not run, of which nothing else is known.

A word is a name as it is, an attribute or imported name after a `.`, or a piece of a string after a `"`.
"""

import ast
import copy
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...project.guest.records import digest
from ...project.guest.syntax import statements
from ...project.model import Project
from ...sandbox.guest.source import (
    BLOCKS,
    FUNCTIONS,
    PARSE_ERRORS,
    Function,
    bound_name,
    decorator_names,
    is_prose,
    parse,
)


@dataclass(frozen=True, eq=False)
class Part:
    """A function, or a statement outside functions without its blocks."""

    path: str
    node: ast.stmt
    classes: tuple[str, ...]
    names: frozenset[str]
    """What it defines or changes."""
    words: frozenset[str]
    fingerprint: str

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FUNCTIONS)

    @property
    def symbol(self) -> str:
        return ".".join([*self.classes, *([self.node.name] if isinstance(self.node, FUNCTIONS) else [])])


def parts_of(project: Project, path: str) -> list[Part] | None:
    """A file's parts, or None if Forge's own Python cannot parse it. An overload never runs, so it is none."""
    try:
        parts = _parts(path, parse((project.root / path).read_bytes()), (), path in project.tests)
        return [part for part in parts if "overload" not in decorator_names(part.node)]
    except PARSE_ERRORS:
        return None


class NameGraph:
    def __init__(self, project: Project) -> None:
        self._root, self._tests, self._scripts = project.root, set(project.tests), set(project.scripts)
        self.parts = {path: parts_of(project, path) or [] for path in (*project.sources, *project.tests)}
        self._by_word: dict[str, list[Part]] = defaultdict(list)
        for part in (each for parts in self.parts.values() for each in parts):
            for word in part.words:
                self._by_word[word].append(part)
        self._starred = {part.path for part in self._by_word[".*"]}

    def having(self, word: str) -> list[Part]:
        return self._by_word.get(word, [])

    def users(self, part: Part, names: Iterable[str]) -> Iterator[tuple[Part, str]]:
        """The parts that may mean `part` by one of `names`, and the word that each has for it."""
        for name in names:
            yield from ((each, name) for each in self.having(name) if self._sees(each, part, name))
            if _is_exported(part):
                yield from ((each, f".{name}") for each in self.having(f".{name}") if self._can_import(each, part))

    def leading_to(self, starts: Iterable[Part], counts: Callable[[Part], bool], limit: float) -> set[Part]:
        """`starts`, and the parts from which one is at most `limit` parts away that `counts`."""
        distances = dict.fromkeys(starts, 0)
        waiting = deque(distances)
        while waiting:
            part = waiting.popleft()
            for user, _ in self.users(part, part.names):
                distance = distances[part] + counts(user)
                if distance <= limit and distance < distances.get(user, limit + 1):
                    distances[user] = distance
                    waiting.append(user)
        return set(distances)

    def _can_import(self, user: Part, part: Part) -> bool:
        """What a script defines, such as the `version` in docs/conf.py, is not everyone's `.version`."""
        if part.path not in self._scripts or user.path == part.path:
            return True
        return PurePosixPath(part.path).stem.encode() in (self._root / user.path).read_bytes()

    def _sees(self, user: Part, part: Part, word: str) -> bool:
        if user.path == part.path or word.startswith('"'):
            return True
        is_fixture = part.is_function and {user.path, part.path} <= self._tests
        return is_fixture or (user.path in self._starred and _is_exported(part))


def words_in(node: ast.AST, *, blocks: bool = True) -> set[str]:
    nodes = list(ast.walk(node)) if blocks else [each for child in _header(node) for each in ast.walk(child)]
    return {word for each in nodes for word in _words(each)}


def string_words(text: str) -> set[str]:
    """The words of a string that may be a path or a module's name."""
    pieces = [] if len(text) > 200 or re.search(r"\s", text) else [*text.split("/"), *re.split(r"\W+", text)]
    return {f'"{piece}' for piece in pieces if piece}


def _words(node: ast.AST) -> set[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Load()):
            return {name}
        case ast.Attribute(attr=name) | ast.alias(name=name) | ast.keyword(arg=str(name)):
            return {f".{name.rpartition('.')[2]}"}
        case ast.Constant(value=str(text)):
            return string_words(text)
    return set()


def _header(node: ast.AST) -> list[ast.AST]:
    values = [value for name, value in ast.iter_fields(node) if name not in BLOCKS]
    children = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return [each for each in children if isinstance(each, ast.AST)]


def _is_exported(part: Part) -> bool:
    """A module that only imports a name for itself does not give it to others."""
    if not isinstance(part.node, (ast.Import, ast.ImportFrom)):
        return True
    return part.path.endswith("__init__.py") or bool(part.node.names[0].asname)


def _parts(path: str, holder: ast.AST, classes: tuple[str, ...], is_test: bool) -> Iterator[Part]:
    for node in (each for block in BLOCKS for each in getattr(holder, block, ())):
        if isinstance(node, FUNCTIONS):
            yield _function(path, node, classes, is_test)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from _imports(path, node)
        elif not is_prose(node):
            if isinstance(node, ast.stmt):
                yield _statement(path, node, classes)
            yield from _parts(path, node, (*classes, node.name) if isinstance(node, ast.ClassDef) else classes, is_test)


def _function(path: str, node: Function, classes: tuple[str, ...], is_test: bool) -> Part:
    inner = list(ast.walk(node))
    parameters = {each.arg for each in inner if isinstance(each, ast.arg)}
    words = words_in(node) - _stored(inner)
    # `@app.get(…)` has it called by whoever uses `app`.
    registries = {_root(each) for each in node.decorator_list if isinstance(getattr(each, "func", each), ast.Attribute)}
    implicit = classes[-1:] if re.fullmatch(r"__\w+__|set[Uu]p.*|tear[Dd]own.*", node.name) else ()
    names = {*(implicit or [node.name]), *(() if is_test else registries)}
    fingerprint = digest([each[1:] for each in statements(node)])
    words = words | parameters if is_test else words - parameters
    return Part(path, node, classes, frozenset(names), frozenset(words), fingerprint)


def _imports(path: str, node: ast.Import | ast.ImportFrom) -> Iterator[Part]:
    for alias in node.names:
        single = copy.copy(node)
        single.names = [alias]
        yield Part(path, single, (), frozenset([bound_name(alias)]), frozenset(_words(alias)), digest(ast.dump(single)))


def _statement(path: str, node: ast.stmt, classes: tuple[str, ...]) -> Part:
    if isinstance(node, ast.ClassDef):
        names = {node.name}
    else:
        changed = [*getattr(node, "targets", ()), *([node.value] if isinstance(node, ast.Expr) else [])]
        defined = {each.name for each in ast.walk(node) if isinstance(each, FUNCTIONS)}
        names = {*_stored(ast.walk(node)), *defined, *classes[-1:]}
        names |= {_root(each) for each in changed if not isinstance(getattr(each, "func", None), ast.Name)}
    file = PurePosixPath(path)
    # What defines nothing is there to be run, by the module's name.
    names = names - {""} or {f'"{file.parent.name if file.stem.startswith("__") else file.stem}'}
    fingerprint = digest(classes, next(statements(node))[2])
    return Part(path, node, classes, frozenset(names), frozenset(words_in(node, blocks=False)), fingerprint)


def _stored(nodes: Iterable[ast.AST]) -> set[str]:
    nodes = list(nodes)
    declared = {name for each in nodes if isinstance(each, ast.Global) for name in each.names}
    return {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)} - declared


def _root(node: ast.AST) -> str:
    while isinstance(node, (ast.Call, ast.Attribute, ast.Subscript)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
