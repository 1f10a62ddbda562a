"""The grammar of a bracketed list of fields or parameters."""

from .cursor import Cursor
from .hints import syntax_error
from .statements import FieldSyntax, MarkSyntax
from .tokens import Token

_MARKS = ("AUTO", "UNIQUE", "REFERENCES")


def parse_fields(cursor: Cursor, help: str, key: list[Token] | None = None) -> tuple[FieldSyntax, ...]:
    """`key` is given for an entity, whose fields may have marks, and collects a KEY within the brackets."""
    cursor.expect("(", help)
    fields: list[FieldSyntax] = []
    while not cursor.accept(")"):
        if key is not None and cursor.peek().word == "KEY" and cursor.peek(1).kind == "name":
            key += parse_key(cursor)
        else:
            fields.append(_field(cursor, help, in_entity=key is not None))
        if cursor.peek().text != ")":
            cursor.expect(",", help)
    return tuple(fields)


def parse_key(cursor: Cursor) -> list[Token]:
    names: list[Token] = []
    while cursor.peek(1).text != ")" and cursor.accept("," if names else "KEY"):
        names.append(cursor.name("a field's name", "Write `KEY user, article`."))
    return names


def _field(cursor: Cursor, help: str, *, in_entity: bool) -> FieldSyntax:
    name = cursor.name("a name", help)
    if not cursor.accept(":"):
        raise syntax_error(name, f"`{name.text}` has no type.", f"Give it one, as in `{name.text}: int`.")
    annotation = cursor.expression("a type", help)
    marks = _marks(cursor)
    default = cursor.expression("a default value", help) if cursor.accept("=") else None
    marks += _marks(cursor)
    if marks and not in_entity:
        raise syntax_error(marks[0].word, f"{marks[0].word.word} is for the fields of an ENTITY.", "Remove it.")
    return FieldSyntax(name, annotation, default, marks)


def _marks(cursor: Cursor) -> tuple[MarkSyntax, ...]:
    marks = []
    while (word := cursor.peek()).word in _MARKS and cursor.accept(word.word):
        table = cursor.name("a table's name", "Write `REFERENCES users`.") if word.word == "REFERENCES" else None
        marks.append(MarkSyntax(word, table, cascade=bool(table) and cursor.accept("CASCADE")))
    if word.word == "SCALE":
        raise syntax_error(word, "SCALE is part of a TYPE.", "Declare `TYPE Money = Decimal SCALE 2`, and use that.")
    if word.word in ("CASCADE", "PRIMARY", "KEY"):
        help = "Write `REFERENCES users CASCADE`." if word.word == "CASCADE" else "The first field is the key."
        raise syntax_error(word, f"{word.word} cannot stand here.", help)
    return tuple(marks)
