"""Rules that are shared between files. What a file imports is copied to its end, so that the text stands alone.

A run approves, stores and builds one text, and a change to a shared file is thus a change to each file that uses it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import UsageError
from . import files, limits
from .diagnostics import Mistake, RulesError, did_you_mean
from .format import quoted
from .syntax.lines import split_statements
from .syntax.parser import parse, too_large
from .syntax.statements import FileSyntax, ImportSyntax
from .syntax.tokens import Token

_DECLARING = ("TYPE", "ENUM", "RECORD", "ERROR", "LET", "OPERATION", "BANDS")


def read(path: Path | str) -> str:
    """The file's text, followed by all that it imports. Raises RulesError if an import fails."""
    return _Linker(Path(path).parent.resolve()).link(Path(path), ())


@dataclass
class _Declaration:
    """A name's statements: a LET with its BANDS, or an operation with its rules."""

    is_operation: bool
    texts: list[str] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)


class _Linker:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shared: dict[Path, dict[str, _Declaration]] = {}

    def link(self, path: Path, importers: tuple[Path, ...]) -> str:
        text = files.read(path)
        file = _with_imports(text)
        # A built project has the copies alone. Where the shared files are there, they count.
        if not file or (file.copies and not any((path.parent / each.path).exists() for each in file.imports)):
            return text
        own = "\n".join(text.split("\n")[: file.copies[0].word.line - 1]) if file.copies else text
        sections, copied = [own.rstrip("\n")], set[str]()
        for statement in file.imports:
            sections.append(self._section(statement, path, importers, copied))
        linked = "\n\n".join(sections) + "\n"
        if len(linked) > limits.FILE_SIZE:
            raise too_large()
        return linked

    def _section(self, statement: ImportSyntax, path: Path, importers: tuple[Path, ...], copied: set[str]) -> str:
        try:
            declared = self._declarations(statement, path.parent / statement.path, (*importers, path.resolve()))
            blocks = ["\n".join(each.texts) for each in _needed(statement, declared)]
        except Mistake as mistake:
            raise RulesError([mistake.problem]) from None
        new = [block for block in blocks if block not in copied]
        copied.update(new)
        return "\n".join([f"IMPORTED {quoted(statement.path)}", *new])

    def _declarations(self, statement: ImportSyntax, path: Path, importers: Sequence[Path]) -> dict[str, _Declaration]:
        at, name = statement.word, statement.path
        if not (name.isprintable() and path.suffix == ".rules" and path.resolve().is_relative_to(self._folder)):
            help = "Keep shared rules in the folder of the file that imports them, or below it."
            raise Mistake(at, f"{quoted(name)} is not a .rules file within this file's folder.", help)
        if (target := path.resolve()) in importers or len(importers) > limits.CHAIN:
            message = f"{name} imports this file in turn, or lies more than {limits.CHAIN} imports deep."
            raise Mistake(at, message, "Move what the files share to one that imports nothing.")
        if target not in self._shared:
            self._shared[target] = self._read(statement, path, importers)
        return self._shared[target]

    def _read(self, statement: ImportSyntax, path: Path, importers: Sequence[Path]) -> dict[str, _Declaration]:
        at, name = statement.word, statement.path
        if not path.is_file():
            raise Mistake(at, f"There is no file {name}.", "Give its path from this file's folder.")
        try:
            text = self.link(path, tuple(importers))
            file = parse(text)
        except (RulesError, UsageError) as error:
            raise Mistake(at, f"{name}, {error.message}", error.help, "syntax") from None
        if file.is_service:
            raise Mistake(at, f"{name} is a service.", "Move what is shared to a file with no ENTITY or ROUTE.")
        return _declarations(file, text.split("\n"))


def _with_imports(text: str) -> FileSyntax | None:
    """A file that cannot be parsed is left for `load` to report."""
    try:
        file = parse(text) if re.search(r"(?i)\bIMPORT\b", text) else None
    except RulesError:
        return None
    return file if file and file.imports else None


def _needed(statement: ImportSyntax, declared: dict[str, _Declaration]) -> list[_Declaration]:
    """The named declarations and all that they use. Operations come last, since a LET after one would be its own."""
    for name in statement.names:
        if name.text not in declared:
            help = did_you_mean(
                name.text, declared, "A type, an error, an operation or a module's LET can be imported."
            )
            raise Mistake(name, f"{statement.path} declares no `{name.text}`.", help)
    names = [name.text for name in statement.names]
    for name in names:
        names += declared[name].uses.intersection(declared).difference(names)
    return sorted((each for name, each in declared.items() if name in names), key=lambda each: each.is_operation)


def _declarations(file: FileSyntax, lines: list[str]) -> dict[str, _Declaration]:
    found: dict[str, _Declaration] = {}
    labels = _new_labels(file)
    for name, tokens in _statements(file):
        declaration = found.setdefault(name, _Declaration(tokens[0].word == "OPERATION"))
        declaration.texts.append(_text(tokens, lines, labels))
        declaration.uses.update(_names(tokens, labels))
    for each in file.operations:
        found[each.name.text].uses -= {own.name.text for own in (*each.parameters, *each.lets)}
    return found


def _statements(file: FileSyntax) -> Iterator[tuple[str, list[Token]]]:
    """Each with the name that it belongs to."""
    operations, operation = iter(file.operations), ""
    for tokens in split_statements(file.tokens):
        if file.starts[tokens[0]]:
            yield operation, tokens
        elif tokens[0].word == "OPERATION":
            yield (operation := next(operations).name.text), tokens
        elif tokens[0].word in _DECLARING:
            yield tokens[1].text, tokens


def _new_labels(file: FileSyntax) -> dict[Token, str]:
    """A label gets its operation's name before it, as the importing file may have the same one."""
    labels = {}
    for operation in file.operations:
        if not file.copies or operation.name.line < file.copies[0].word.line:
            tokens = [each.label for each in (*operation.rules, *operation.rows)]
            tokens += [token for rule in operation.rules for token in rule.unless]
            labels |= {token: f"{operation.name.text}_{token.text}" for token in tokens}
    return labels


def _text(tokens: Sequence[Token], lines: list[str], labels: dict[Token, str]) -> str:
    first = tokens[0].line
    own = lines[first - 1 : tokens[-1].line + tokens[-1].text.count("\n")]
    for token in (each for each in reversed(tokens) if each in labels):
        line, start = own[token.line - first], token.column - 1
        own[token.line - first] = line[:start] + labels[token] + line[start + token.width :]
    return "\n".join(own)


def _names(tokens: Sequence[Token], labels: dict[Token, str]) -> Iterator[str]:
    for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], tokens[0]], strict=False):
        is_member = before.text == "." or (before.text in ("(", ",") and after.text == "=")
        if token.kind == "name" and not is_member and token not in labels:
            yield token.text
        elif token.kind == "string" and re.match(r"(?i)r?f", token.text):
            yield from re.findall(r"\w+", token.text.partition("{")[2])
