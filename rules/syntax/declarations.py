"""ENUM, SCALE, BANDS and FROM."""

import ast

from .. import limits
from ..diagnostics import Mistake
from .cursor import Cursor
from .hints import unexpected
from .statements import AliasSyntax, BandsSyntax, ImportSyntax
from .tokens import Token

IMPORT = 'Write `FROM "shared.rules" IMPORT name, other`. `Decimal`, `date` and the other types need no import.'
_ENUM = "Write `ENUM Zone(HOME, ABROAD)`, with the names of its members."
_BANDS = "Write `BANDS rates FROM start TO end`, or THROUGH for an end that lies in its band."


def parse_enum(cursor: Cursor) -> AliasSyntax:
    """As the Literal of its members' names."""
    name = cursor.name("the Enum's name", _ENUM)
    cursor.expect("(", _ENUM)
    members = _names(cursor, "a member's name", _ENUM)
    cursor.expect(")", _ENUM)
    values: list[ast.expr] = [_at(each, ast.Constant(each.text)) for each in members]
    literal = ast.Subscript(ast.Name("Literal", ast.Load()), ast.Tuple(values, ast.Load()), ast.Load())
    return AliasSyntax(name, _at(name, literal), is_enum=True)


def parse_scale(cursor: Cursor) -> Token | None:
    if not cursor.accept("SCALE"):
        return None
    if cursor.peek().text not in map(str, range(limits.SCALE + 1)):
        wanted = f"a number of decimal places, from 0 to {limits.SCALE}"
        raise unexpected(cursor.peek(), wanted, "Write `TYPE Money = Decimal SCALE 2`.")
    return cursor.take()


def parse_bands(cursor: Cursor) -> BandsSyntax:
    name = cursor.name("the name of a LET", _BANDS)
    cursor.expect("FROM", _BANDS)
    start = cursor.name("a field's name", _BANDS)
    if not (is_inclusive := cursor.accept("THROUGH")):
        cursor.expect("TO", _BANDS)
    end = cursor.name("a field's name", _BANDS)
    groups = _names(cursor, "a field's name", _BANDS) if cursor.accept("BY") else ()
    return BandsSyntax(name, start, end, is_inclusive, groups)


def parse_import(cursor: Cursor) -> ImportSyntax:
    word, path = cursor.keywords[0], cursor.text()
    if not path:
        raise Mistake(word, "Rules import only from a .rules file, whose path is in quotes.", IMPORT)
    cursor.expect("IMPORT", IMPORT)
    return ImportSyntax(word, path, _names(cursor, "a name", IMPORT))


def named_type(name: Token) -> ast.expr:
    return _at(name, ast.Name(name.text, ast.Load()))


def _names(cursor: Cursor, what: str, help: str) -> tuple[Token, ...]:
    names = [cursor.name(what, help)]
    while cursor.accept(",") and cursor.peek().text != ")":
        names.append(cursor.name(what, help))
    return tuple(names)


def _at(token: Token, node: ast.expr) -> ast.expr:
    node.lineno = node.end_lineno = token.line
    node.col_offset, node.end_col_offset = token.column - 1, token.column - 1 + token.width
    return node
