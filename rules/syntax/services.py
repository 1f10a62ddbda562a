"""The grammar of ENTITY, INVARIANT and ROUTE."""

import re

from ..diagnostics import did_you_mean, quote
from ..model import Invariant
from .cursor import Cursor
from .fields import parse_fields, parse_key
from .hints import syntax_error, unexpected
from .rule import parse_because
from .statements import EntitySyntax, InvariantSyntax, RecordSyntax, RouteSyntax
from .tokens import Token

_ENTITY = "Write `ENTITY links: Link(code: str, url: str)`."
_ROUTE = "Write `ROUTE POST /links/{code}/visits 201`."
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_SEGMENT = re.compile(r"\{[^\W\d]\w*\}|(?!\.+$)[A-Za-z0-9._~-]+")


def parse_entity(cursor: Cursor) -> EntitySyntax:
    table = cursor.name("the table's name", _ENTITY)
    cursor.expect(":", _ENTITY)
    name = cursor.name("the name of a row", _ENTITY)
    key: list[Token] = []
    fields = parse_fields(cursor, _ENTITY, key)
    doc = cursor.text()
    key = key or parse_key(cursor)
    return EntitySyntax(table, RecordSyntax(name, fields, doc or cursor.text()), tuple(key))


def parse_invariant(cursor: Cursor) -> InvariantSyntax:
    label = cursor.name("a label", "A label is a name, such as `I1`.")
    cursor.take()
    cursor.accept("INVARIANT")
    condition = cursor.expression("a condition", "Write `INVARIANT all(row.count >= 0 for row in table.values())`.")
    because = parse_because(cursor)
    return InvariantSyntax(
        Invariant(label=label.text, condition=condition, because=because, line=label.line, column=label.column), label
    )


def parse_route(cursor: Cursor) -> RouteSyntax:
    method = cursor.peek()
    if method.word not in _METHODS:
        raise unexpected(method, ", ".join(_METHODS[:-1]) + " or DELETE", did_you_mean(method.word, _METHODS, _ROUTE))
    cursor.accept(method.word)
    if not cursor.peek().text.startswith("/"):
        raise unexpected(cursor.peek(), "a path that starts with `/`", _ROUTE)
    path = cursor.path()
    for segment in path.text[1:].split("/") if path.text != "/" else ():
        if not _SEGMENT.fullmatch(segment):
            message = f"{quote(segment)} cannot be part of a path." if segment else "This path has an empty part."
            help = "Each part is `{parameter}`, or letters, digits and `-._~`. Other parameters need no mention."
            raise syntax_error(path, message, help)
    return RouteSyntax(method, path, parse_status(cursor))


def parse_status(cursor: Cursor) -> Token | None:
    if cursor.peek().kind != "number":
        return None
    if not re.fullmatch("[1-5][0-9][0-9]", cursor.peek().text):
        raise unexpected(cursor.peek(), "an HTTP status", "It has three digits, such as 201 or 404.")
    return cursor.take()
