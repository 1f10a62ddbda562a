"""The grammar of a file. A statement is a keyword in `_STATEMENTS` and the method that reads the rest of it."""

from collections.abc import Callable
from dataclasses import replace

from .. import limits
from ..diagnostics import Mistake, Mistakes, RulesError, Span, did_you_mean
from .cursor import Cursor
from .declarations import IMPORT, named_type, parse_bands, parse_enum, parse_import, parse_scale
from .fields import parse_fields
from .flows import parse_step
from .hints import syntax_error, unexpected
from .lines import split_statements
from .rule import FORMS, parse_rule
from .services import parse_entity, parse_invariant, parse_route, parse_status
from .statements import (
    AliasSyntax,
    ErrorSyntax,
    FieldSyntax,
    FileSyntax,
    FlowSyntax,
    FreshSyntax,
    ImportSyntax,
    LetSyntax,
    ModuleSyntax,
    OperationSyntax,
    RecordSyntax,
    TableSyntax,
)
from .tables import is_separator, parse_header, parse_row, parse_table
from .tokens import Token, tokenize

FORMAT = 2
"""The newest version of the language that this release reads."""

_START = Span(1, 1, 1)
_MODULE = 'Start the file with `MODULE name "What it is for."`.'
_FLOW = 'Write `FLOW "What someone does"`, and its steps below.'
_INNER = ("ASSUME", "DESCRIBED", "ROUTE", "TABLE", "rule", "STEP", "step")
_OPERATION = "Write `OPERATION name(parameter: type) -> type`."


def parse(text: str) -> FileSyntax:
    """Raises RulesError with every statement that cannot be read."""
    if len(text) > limits.FILE_SIZE:
        raise too_large()
    parser = _Parser(FileSyntax(tokens=list(tokenize(text))))
    statements = split_statements(parser.file.tokens)
    for tokens in statements:
        parser.read(tokens)
    if not statements:
        parser.mistakes.add(syntax_error(_START, "The file is empty.", _MODULE))
    elif not parser.has_header:
        parser.mistakes.add(syntax_error(statements[0][0], "The file has no MODULE line.", _MODULE))
    parser.mistakes.raise_any()
    return parser.file


def too_large() -> RulesError:
    message = f"The file is longer than {limits.FILE_SIZE:,} characters."
    return RulesError([syntax_error(_START, message, "Split it into several modules.").problem])


class _Parser:
    def __init__(self, file: FileSyntax) -> None:
        self.file = file
        self.mistakes = Mistakes()
        self.has_header = False
        self._in_operation = False
        """Whether a LET here is the last operation's. Any declaration of the module goes back to the module."""
        self._operation: OperationSyntax | None = None
        self._operation_is_broken = False
        """Its rules are still read, and are not blamed for having no operation."""
        self._format = FORMAT
        self._table: TableSyntax | None = None
        """The table that a line of cells here belongs to."""
        self._table_is_broken = False
        """Its rows cannot be read without its header, and are not blamed for that."""

    def read(self, tokens: list[Token]) -> None:
        if tokens[0].text == "|":
            with self.mistakes.within(self._operation.name.text if self._operation else ""):
                self._table_line(tokens)
        else:
            self._table, self._table_is_broken = None, tokens[0].word == "TABLE"
            self._read_statement(tokens)

    def _read_statement(self, tokens: list[Token]) -> None:
        cursor = Cursor(tokens)
        first = tokens[0]
        labelled = _labelled(cursor)
        self._enter(labelled or first.word)
        owner = self._operation.name.text if self._operation and self._in_operation else ""
        with self.mistakes.within(owner, *([first.text] if labelled else [])):
            cursor.check_pairs()
            (_LABELLED[labelled] if labelled else _statement(cursor))(self, cursor)
            cursor.end()
        self.file.starts[first] = (labelled or first.word) in _INNER or (first.word == "LET" and self._in_operation)
        self.file.paths.update(cursor.paths)
        self.file.keywords.update(cursor.keywords)
        self.file.code.update(cursor.code)

    def _enter(self, word: str) -> None:
        self.has_header |= word == "MODULE"
        if word != "LET":
            self._in_operation = word in ("OPERATION", "ASSUME", "DESCRIBED", "ROUTE", "TABLE", "rule")
        if word == "OPERATION" or word not in (*_STATEMENTS, *_LABELLED):
            self._operation, self._operation_is_broken = None, True

    def format(self, cursor: Cursor) -> None:
        version = cursor.take()
        if not (version.text.isascii() and version.text.isdigit() and version.text.strip("0")):
            raise unexpected(version, "a version number", f"Write `FORMAT {FORMAT}`.")
        if version.text.lstrip("0") not in map(str, range(FORMAT + 1)):
            message = f"This file is in format {version.text[:20]}, and this release of Forge reads up to {FORMAT}."
            raise RulesError([syntax_error(version, message, "Upgrade Forge.").problem])
        if self.file.starts:
            raise syntax_error(cursor.keywords[0], "FORMAT is the first statement of a file.", "Move it to the top.")
        self._format = int(version.text.lstrip("0"))

    def _require_format(self, version: int, word: Token, what: str = "") -> None:
        """For a statement that came with this version. A file that names no version may use them all."""
        if self._format < version:
            message = f"{what or word.word} is not part of format {self._format}."
            raise syntax_error(word, message, f"Start the file with `FORMAT {version}`.")

    def module(self, cursor: Cursor) -> None:
        if self.file.module:
            raise syntax_error(cursor.keywords[0], "A file holds one MODULE.", "Move this one to a file of its own.")
        parts = [cursor.name("the module's name", _MODULE)]
        while cursor.accept("."):
            parts.append(cursor.name("the rest of the module's name", "Write `MODULE shop.fees`."))
        if cursor.peek().kind not in ("string", "end"):
            raise unexpected(cursor.peek(), "quoted text", "A module is named as in Python: `web_shop` or `shop.fees`.")
        self.file.module = ModuleSyntax(tuple(parts), cursor.text())

    def alias(self, cursor: Cursor) -> None:
        help = 'Write `TYPE Zone = Literal["home", "abroad"]`.'
        name = cursor.name("the type's name", help)
        cursor.expect("=", help)
        annotation = cursor.expression("a type", help)
        if scale := parse_scale(cursor):
            self._require_format(2, cursor.keywords[-1])
        self.file.types.append(AliasSyntax(name, annotation, scale=scale))

    def enum(self, cursor: Cursor) -> None:
        self._require_format(2, cursor.keywords[0])
        self.file.types.append(parse_enum(cursor))

    def bands(self, cursor: Cursor) -> None:
        self._require_format(2, cursor.keywords[0])
        self.file.bands.append(parse_bands(cursor))

    def import_(self, cursor: Cursor) -> None:
        self.file.imports.append(parse_import(cursor))
        self._require_format(2, cursor.keywords[0])

    def imported(self, cursor: Cursor) -> None:
        self._require_format(2, cursor.keywords[0])
        self.file.copies.append(ImportSyntax(cursor.keywords[0], cursor.text()))

    def record(self, cursor: Cursor) -> None:
        help = "Write `RECORD Name(field: type, other: type)`."
        name = cursor.name("the record's name", help)
        self.file.types.append(RecordSyntax(name, parse_fields(cursor, help), cursor.text()))

    def error(self, cursor: Cursor) -> None:
        name = cursor.name("the error's name", 'Write `ERROR OutOfStock "an optional message"`.')
        status, message = parse_status(cursor), cursor.text()
        self.file.errors.append(ErrorSyntax(name, message, status or parse_status(cursor)))

    def entity(self, cursor: Cursor) -> None:
        self.file.entities.append(entity := parse_entity(cursor))
        self.file.types.append(entity.record)

    def event(self, cursor: Cursor) -> None:
        self._require_format(2, cursor.keywords[0])
        help = "Write `EVENT ClaimApproved(field: type, other: type)`."
        name = cursor.name("the event's name", help)
        self.file.events.append(event := RecordSyntax(name, parse_fields(cursor, help), cursor.text()))
        self.file.types.append(event)

    def invariant(self, cursor: Cursor) -> None:
        self.file.invariants.append(parse_invariant(cursor))

    def caller(self, cursor: Cursor) -> None:
        if self.file.caller:
            raise syntax_error(cursor.keywords[0], "A module has one CALLER.", "Keep all who sign in in one table.")
        self.file.caller = cursor.name("a table's name", "Write `CALLER users`.")

    def flow(self, cursor: Cursor) -> None:
        word, title = cursor.keywords[0], cursor.text()
        self.file.flows.append(FlowSyntax(word, title))
        if not title.strip():
            raise syntax_error(word, "A flow needs a title in quotes.", _FLOW)

    def labelled_step(self, cursor: Cursor) -> None:
        label = cursor.name("a label", "A label is a name, such as `S1`.")
        cursor.take()
        cursor.accept("STEP")
        self.step(cursor, label)

    def step(self, cursor: Cursor, label: Token | None = None) -> None:
        if not self.file.flows:
            raise syntax_error(cursor.keywords[0], "This belongs to a flow, and none comes before it.", _FLOW)
        self.file.flows[-1].steps.append(parse_step(cursor, label))

    def route(self, cursor: Cursor) -> None:
        route = parse_route(cursor)
        if operation := self._owner(cursor.keywords[0]):
            if operation.route:
                raise syntax_error(cursor.keywords[0], "An operation has one ROUTE.", "Remove one.")
            operation.route = route

    def let(self, cursor: Cursor) -> None:
        help = "Write `LET name = value`, or `LET name(parameter: type) = value`."
        name = cursor.name("a name", help)
        parameters = parse_fields(cursor, help) if cursor.peek().text == "(" else None
        cursor.expect("=", help)
        if cursor.peek(1).is_atom and cursor.accept("NEW"):
            self._fresh(cursor, name, is_helper=parameters is not None)
            return
        owner = self._operation if self._operation and self._in_operation else self.file
        owner.lets.append(LetSyntax(name, parameters, cursor.expression("a value", help)))

    def _fresh(self, cursor: Cursor, name: Token, *, is_helper: bool) -> None:
        help = "Write `LET id = NEW table` within an operation."
        if is_helper or not self._in_operation:
            raise syntax_error(cursor.keywords[-1], "NEW makes one key for one call.", help)
        table = cursor.name("a table's name", help)
        if self._operation:
            self._operation.fresh.append(FreshSyntax(name, table))

    def operation(self, cursor: Cursor) -> None:
        name = cursor.name("the operation's name", _OPERATION)
        owner, name = (name, cursor.name("the method's name", _OPERATION)) if cursor.accept(".") else (None, name)
        parameters = parse_fields(cursor, _OPERATION)
        if owner:
            self._require_format(2, owner, "A method")
            parameters = (FieldSyntax(replace(owner, text="self"), named_type(owner), None), *parameters)
        cursor.expect("->", _OPERATION)
        returns = cursor.expression("the result's type", _OPERATION)
        self._operation = OperationSyntax(name, parameters, returns, cursor.text(), owner=owner)
        self.file.operations.append(self._operation)

    def assume(self, cursor: Cursor) -> None:
        condition = cursor.expression("a condition", "Write `ASSUME condition`.")
        if operation := self._owner(cursor.keywords[0]):
            operation.assumptions.append(condition)

    def described(self, cursor: Cursor) -> None:
        if operation := self._owner(cursor.keywords[0]):
            operation.described = cursor.keywords[0]

    def rule(self, cursor: Cursor) -> None:
        parsed = parse_rule(cursor)
        if operation := self._owner(parsed.label):
            operation.rules.append(parsed)

    def table(self, cursor: Cursor) -> None:
        table = parse_table(cursor)
        self._require_format(2, table.word)
        if operation := self._owner(table.word):
            if operation.table:
                raise syntax_error(table.word, "An operation has one TABLE.", "Give this one an operation of its own.")
            operation.table = table
        self._table = table

    def _table_line(self, tokens: list[Token]) -> None:
        table, line = self._table, tokens[0].line
        self.file.starts[tokens[0]] = True
        if not table:
            was_broken, self._table_is_broken = self._table_is_broken, True
            if not was_broken:
                help = "Put a line such as `TABLE UNIQUE` above its header, and no other statement between its rows."
                raise syntax_error(tokens[0], "This belongs to a table, and none comes before it.", help)
        elif is_separator(tokens):
            table.spellings[line] = []
        elif table.header:
            row, table.spellings[line] = parse_row(tokens, table.header)
            table.rows.append(row)
        else:
            self._table = None  # until the header has been read
            table.header, table.spellings[line] = parse_header(tokens)
            self._table = table

    def _owner(self, first: Token) -> OperationSyntax | None:
        if not self._operation and not self._operation_is_broken:
            raise syntax_error(first, "This belongs to an operation, and none comes before it.", _OPERATION)
        return self._operation


_STATEMENTS: dict[str, Callable[[_Parser, Cursor], None]] = {
    "FORMAT": _Parser.format,
    "MODULE": _Parser.module,
    "TYPE": _Parser.alias,
    "RECORD": _Parser.record,
    "ERROR": _Parser.error,
    "LET": _Parser.let,
    "OPERATION": _Parser.operation,
    "ASSUME": _Parser.assume,
    "DESCRIBED": _Parser.described,
    "TABLE": _Parser.table,
    "ENTITY": _Parser.entity,
    "EVENT": _Parser.event,
    "CALLER": _Parser.caller,
    "ROUTE": _Parser.route,
    "FLOW": _Parser.flow,
    "STEP": _Parser.step,
    "ENUM": _Parser.enum,
    "BANDS": _Parser.bands,
    "FROM": _Parser.import_,
    "IMPORTED": _Parser.imported,
}
_LABELLED: dict[str, Callable[[_Parser, Cursor], None]] = {
    "rule": _Parser.rule,
    "invariant": _Parser.invariant,
    "step": _Parser.labelled_step,
}


def _labelled(cursor: Cursor) -> str:
    """A key of `_LABELLED`, or nothing if the statement has no label."""
    word = cursor.peek(2).word
    if cursor.peek(1).text != ":" or (cursor.peek().word in _STATEMENTS and word not in (*FORMS, "INVARIANT", "STEP")):
        return ""
    return word.lower() if word in ("INVARIANT", "STEP") else "rule"


def _statement(cursor: Cursor) -> Callable[[_Parser, Cursor], None]:
    first = cursor.peek()
    if first.word in _STATEMENTS:
        cursor.accept(first.word)
        return _STATEMENTS[first.word]
    if first.word in (*FORMS, "INVARIANT"):
        label = "I1" if first.word == "INVARIANT" else "R1"
        raise syntax_error(first, "This rule has no label.", f"Start it with one: `{label}: {first.word} ...`.")
    if first.word == "IMPORT":
        raise Mistake(first, "Rules cannot use `import`.", IMPORT)
    raise unexpected(first, "a statement", _help_for(cursor))


def _help_for(cursor: Cursor) -> str:
    first = cursor.peek()
    if cursor.peek(1).word in (*FORMS, "INVARIANT"):
        return f"Put a colon after the label: `{first.text}:`."
    if first.kind == "string":
        return "Move the text to the end of the line that it describes."
    if not first.is_atom:
        return "To go on from the line above, put the whole expression in brackets."
    return did_you_mean(first.word, _STATEMENTS, f"A line starts with a rule's label, `#` or {', '.join(_STATEMENTS)}.")
