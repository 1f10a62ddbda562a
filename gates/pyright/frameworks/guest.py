"""What a file declares that frameworks act on: its classes, their fields, and the names that it gives at run time."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from ....sandbox.guest.source import FUNCTIONS, base_name, bound_name, last_name
from ...guest.reply import Reply, StaticJob
from ...guest.source import CheckedFile, read

_HOLDERS = re.compile(r"(\w+_)?(app|application|request|req)")


@dataclass(frozen=True)
class Member:
    name: str
    maker: str = ""
    """What is called to make its value, such as `ForeignKey`."""
    target: str = ""
    """The last name in that call's first argument, be it a class, a setting or a string."""
    options: Mapping[str, str] = field(default_factory=dict)
    """That call's keywords, each with its value if that is a constant."""
    has_value: bool = False
    """It is assigned something other than None."""


@dataclass(frozen=True)
class Class:
    name: str
    first_line: int
    last_line: int
    bases: Sequence[str]
    """Dotted, from the module that each is imported from."""
    members: Sequence[Member]
    is_table: bool
    """It says `table=True`, as SQLModel has it."""


@dataclass(frozen=True)
class Declared:
    classes: Sequence[Class] = ()
    keywords: Sequence[tuple[int, str, str]] = ()
    """For each keyword argument of a class's call: its line, its name and the class."""
    aliases: Sequence[str] = ()
    """The attributes that queries add to the rows that they return."""
    attached: Sequence[str] = ()
    """The attributes that are set on an application or a request."""
    loaded: Sequence[str] = ()
    """All attributes that are read."""


class DeclarationsJob(StaticJob[Declared]):
    """It needs no tool."""


def analyse(job: DeclarationsJob) -> Reply[Declared]:
    reply = Reply[Declared]()
    for source in read(job.root, job.files, reply.unchecked):
        reply.data[source.path] = _declared(source)
        reply.examined.append(source.path)
    return reply


def _declared(source: CheckedFile) -> Declared:
    calls = [node for node in source.nodes if isinstance(node, ast.Call)]
    attributes = [node for node in source.nodes if isinstance(node, ast.Attribute)]
    return Declared(
        classes=list(_classes(source)),
        keywords=list(chain.from_iterable(map(_keywords, calls))),
        aliases=sorted({*chain.from_iterable(map(_aliases, calls))}),
        attached=sorted({node.attr for node in attributes if _is_attached(node)}),
        loaded=sorted({*_loaded(attributes, calls)}),
    )


def _classes(source: CheckedFile) -> Iterator[Class]:
    origins = dict(_origins(source))
    for _, node in source.definitions:
        if isinstance(node, ast.ClassDef):
            names = [ast.unparse(base).partition("[")[0].partition(".") for base in node.bases]
            yield Class(
                name=node.name,
                first_line=node.lineno,
                last_line=node.end_lineno or node.lineno,
                bases=[origins.get(first, first) + dot + rest for first, dot, rest in names],
                members=[member for statement in node.body for member in _members(statement)],
                is_table=any(ast.unparse(keyword) == "table=True" for keyword in node.keywords),
            )


def _origins(source: CheckedFile) -> Iterator[tuple[str, str]]:
    for node in source.nodes:
        if isinstance(node, ast.ImportFrom):
            yield from ((bound_name(alias), f"{node.module or ''}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.asname, alias.name) for alias in node.names if alias.asname)


def _members(statement: ast.stmt) -> list[Member]:
    match statement:
        case ast.Assign(targets=targets, value=value):
            return [_member(target.id, value) for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(target=ast.Name(name), value=value, annotation=annotation):
            return [_member(name, value) if value else Member(name, maker=base_name(annotation))]
    return [Member(statement.name)] if isinstance(statement, (*FUNCTIONS, ast.ClassDef)) else []


def _member(name: str, value: ast.expr) -> Member:
    if not isinstance(value, ast.Call):
        return Member(name, has_value=ast.unparse(value) != "None")
    options = {keyword.arg: _constant(keyword.value) for keyword in value.keywords if keyword.arg}
    first = [*value.args, *(keyword.value for keyword in value.keywords if keyword.arg == "to")][:1]
    target = "".join(last_name(each) or _constant(each).rpartition(".")[2] for each in first)
    return Member(name, last_name(value), target, options, has_value=True)


def _constant(node: ast.expr) -> str:
    """Of a call such as `backref("author")`, its first argument."""
    if isinstance(node, ast.Call) and node.args:
        node = node.args[0]
    return str(node.value) if isinstance(node, ast.Constant) else ""


def _keywords(call: ast.Call) -> list[tuple[int, str, str]]:
    callee = last_name(call.func)
    is_class = callee == "cls" or callee[:1].isupper()
    return [(keyword.lineno, keyword.arg, callee) for keyword in call.keywords if keyword.arg and is_class]


def _aliases(call: ast.Call) -> Iterator[str]:
    if last_name(call) == "annotate":
        yield from (keyword.arg for keyword in call.keywords if keyword.arg)
        yield from (f"{_constant(each)}__{last_name(each).lower()}" for each in call.args)
    yield from (_constant(keyword.value) for keyword in call.keywords if keyword.arg == "to_attr")


def _is_attached(node: ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Store) and bool(_HOLDERS.fullmatch(last_name(node.value)))


def _loaded(attributes: list[ast.Attribute], calls: list[ast.Call]) -> Iterator[str]:
    yield from (node.attr for node in attributes if isinstance(node.ctx, ast.Load))
    yield from (
        _constant(call.args[1]) for call in calls if last_name(call) in {"getattr", "hasattr"} and call.args[1:]
    )
