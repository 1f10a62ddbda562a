"""Printing rules. The formatter moves no token to another line, so comments stay where their writer put them."""

import ast
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import lru_cache
from itertools import zip_longest

from .model import Effect, FlowStep, Raises, Rule
from .syntax.cells import Spelling
from .syntax.lines import depth_change, split_lines
from .syntax.parser import parse
from .syntax.statements import FileSyntax, TableSyntax
from .syntax.tokens import BRACKETS, CLOSERS, Token, tokenize

_INDENT = "  "


def format_rules(text: str) -> str:
    """Raises RulesError if the text has a syntax problem. Keeps a BOM, and the file's first kind of line end."""
    lines = _Printer(parse(text)).lines()
    line_end = re.search(r"\r\n?|\n", text)
    body = "".join(f"{line}\n" for line in lines).replace("\n", line_end[0] if line_end else "\n")
    return f"\ufeff{body}" if text.startswith("\ufeff") else body


@lru_cache(maxsize=4096)
def rule_text(rule: Rule) -> str:
    """One rule, without its label and its BECAUSE."""
    outcome = _raises(rule.raises) if rule.raises else expression_text(rule.outcome)
    outcome = " ".join([*([] if rule.only_effects else [outcome]), *map(effect_text, rule.effects)])
    if rule.kind == "if":
        unless = f" UNLESS {', '.join(rule.unless)}" if rule.unless else ""
        return f"IF {expression_text(rule.condition)}{unless} THEN {outcome}"
    if rule.kind == "example":
        return f"EXAMPLE {expression_text(rule.call)} {outcome.removeprefix('result ')}"
    return f"{rule.kind.upper()} {outcome}"


def effect_text(effect: Effect) -> str:
    target, value = expression_text(effect.target), effect.value
    if isinstance(value, ast.BinOp) and effect.action != "=":
        value = value.right
    start = "EMIT" if effect.event else f"DO {target} {effect.action}"
    text = f"{start} {expression_text(value)}" if value else f"DO del {target}"
    if not effect.loop:
        return text
    (clause,) = effect.loop.generators
    items = expression_text(clause.iter)
    items = f"({items})" if isinstance(clause.iter, ast.IfExp) else items
    tests = "".join(f" IF {expression_text(test)}" for test in clause.ifs)
    return f"{text} FOR {', '.join(effect.variables)} IN {items}{tests}"


def step_text(step: FlowStep) -> str:
    """What follows the word STEP, without AFTER and BECAUSE."""
    text = f"{step.name} = {expression_text(step.call)}" if step.name else expression_text(step.call)
    text += "".join(
        f" {word} {expression_text(node)}" for word, node in (("AS", step.caller), ("AT", step.time)) if node
    )
    match step.outcome:
        case None:
            return f"{text} {_raises(step.raises)}" if step.raises else text
        case ast.Compare(ast.Name("result"), [ast.Eq()], [value]):
            return f"{text} == {expression_text(value)}"
        case outcome:
            return f"{text} THEN {expression_text(outcome)}"


def expression_text(node: ast.expr | None) -> str:
    """The expression as the formatter would print it."""
    assert node, "a rule has the parts that its kind needs"
    return _code_text(list(tokenize(ast.unparse(_Spelling().visit(deepcopy(node))))))


def cell_text(spelling: Spelling) -> str:
    """One cell of a decision table, as the formatter prints it."""
    return "".join(part if isinstance(part, str) else _code_text(part) for part in spelling if part)


def _code_text(tokens: Sequence[Token]) -> str:
    return "".join(_Printer(FileSyntax(tokens=list(tokens), code=set(tokens))).lines())


def _aligned(table: TableSyntax) -> dict[int, str]:
    """The header and the rows by their lines, with the bars one below the other."""
    rows = {line: [*map(cell_text, cells)] for line, cells in table.spellings.items() if cells}
    widths = [max(map(len, column)) for column in zip_longest(*rows.values(), fillvalue="")]
    padded = {line: zip_longest(cells, widths, fillvalue="") for line, cells in rows.items()}
    printed = {line: "".join(f"| {cell:{width}} " for cell, width in cells) + "|" for line, cells in padded.items()}
    return dict.fromkeys(table.spellings, "") | printed


def quoted(text: str) -> str:
    """Any text as a string literal on one line."""
    return '"' + "".join('\\"' if character == '"' else repr(character)[1:-1] for character in text) + '"'


def _raises(raises: Raises) -> str:
    return f"RAISES {raises.error}" + (f" {quoted(raises.message)}" if raises.message else "")


class _Spelling(ast.NodeTransformer):
    """Spells out, as names, what `ast.unparse` prints badly or in a way that only some Pythons read."""

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.JoinedStr):
            return ast.Name(f'f"{_f_string_body(node)}"') if _has_simple_quotes(node) else node
        self.generic_visit(node)
        match node:
            case ast.Call(_, [ast.GeneratorExp() as only], []):
                node.args = [ast.Name(ast.unparse(only)[1:-1])]
            case ast.Constant(str(text)):
                return ast.Name(quoted(text))
        return node


def _has_simple_quotes(node: ast.JoinedStr) -> bool:
    parts = (part.value for part in ast.walk(node) if isinstance(part, ast.FormattedValue))
    return not any('"' in ast.unparse(part) or isinstance(part, ast.JoinedStr) for part in parts)


def _f_string_body(node: ast.expr) -> str:
    match node:
        case ast.JoinedStr(parts):
            return "".join(map(_f_string_body, parts))
        case ast.FormattedValue(value, conversion, spec):
            code = ast.unparse(value)
            suffix = (f"!{chr(conversion)}" if conversion > 0 else "") + (f":{_f_string_body(spec)}" if spec else "")
            return ("{ " if code.startswith("{") else "{") + code + suffix + "}"
        case _:
            return quoted(ast.literal_eval(node))[1:-1].replace("{", "{{").replace("}", "}}")


class _Printer:
    def __init__(self, file: FileSyntax) -> None:
        self._file = file
        self._open: list[tuple[Token, int]] = []
        """Each bracket that is still open, with the indentation of its line."""
        self._margin = 0
        self._before: Token | None = None
        self._glued = False
        """Whether the last token takes no space after it."""
        tables = (each.table for each in file.operations if each.table)
        self._rows = {line: text for table in tables for line, text in _aligned(table).items()}

    def lines(self) -> list[str]:
        printed: list[str] = []
        waiting: list[Token | None] = []
        for tokens in split_lines(self._file.tokens):
            if not tokens or tokens[0].kind == "comment":
                waiting.append(tokens[0] if tokens else None)
                continue
            printed += (self._row if tokens[0].line in self._rows else self._statement_line)(waiting, tokens)
            waiting = []
        return _without_spare_blanks([*printed, *_between(waiting, 0)])

    def _statement_line(self, waiting: list[Token | None], tokens: list[Token]) -> list[str]:
        level = self._level(tokens[0])
        if self._opens_block(tokens[0]) and None not in waiting:
            waiting.insert(0, None)
        above = _between(waiting, level + 1 if tokens[0].text in CLOSERS else level)
        return [*above, _INDENT * level + "".join(self._line(tokens, level))]

    def _row(self, waiting: list[Token | None], tokens: list[Token]) -> list[str]:
        """A table has no blank lines, and no `|---|` below its header."""
        comment = tokens[-1].text.rstrip() if tokens[-1].kind == "comment" else ""
        line = f"{self._rows[tokens[0].line]}  {comment}".strip()
        return [*_between([each for each in waiting if each], 1), *([_INDENT + line] if line else [])]

    def _opens_block(self, first: Token) -> bool:
        return first.word in ("OPERATION", "FLOW") and self._file.starts.get(first) is False

    def _level(self, first: Token) -> int:
        if first in self._file.starts or not self._before:
            self._margin = int(self._file.starts.get(first, False))
            self._before = None
            return self._margin
        if self._open:
            return self._open[-1][1] + (0 if first.text in CLOSERS else 1)
        return self._margin + 1

    def _line(self, tokens: list[Token], level: int) -> Iterator[str]:
        for index, token in enumerate(tokens):
            if token.kind == "comment":
                yield "  " + token.text.rstrip()
                continue
            yield (" " if index > 0 and self._spaced(token) else "") + self._spelling(token)
            self._advance(token, level)

    def _advance(self, token: Token, level: int) -> None:
        is_sign = token.text in ("-", "+", "~", "*", "**") and not self._after_operand()
        self._glued = is_sign or token.text in (*BRACKETS, ".") or self._is_tight(token)
        self._before = token
        if depth_change(token) > 0:
            self._open.append((token, level))
        elif depth_change(token) < 0:
            self._open.pop()

    def _after_operand(self) -> bool:
        before = self._before
        if not before or before in self._file.keywords:
            return False
        return before.ends_operand or (before.kind == "name" and before not in self._file.code)

    def _is_tight(self, token: Token) -> bool:
        """The colon of a slice, and the `=` of a named argument."""
        inside = self._open[-1][0].text if self._open else ""
        return token in self._file.code and (token.text, inside) in ((":", "["), ("=", "("))

    def _spaced(self, token: Token) -> bool:
        if self._before in self._file.paths:
            return token not in self._file.paths
        return self._spaced_in_code(token)

    def _spaced_in_code(self, token: Token) -> bool:
        if token.text == "." and self._before and self._before.kind == "number":
            return True
        if self._glued or token.text in (*CLOSERS, ",", ":", ".") or self._is_tight(token):
            return False
        return not (token.text in ("(", "[") and self._after_operand())

    def _spelling(self, token: Token) -> str:
        if token in self._file.keywords:
            return "del" if token.word == "DEL" else token.word
        if token.kind == "string":
            return re.sub(r"""\A(\w*)'([^'"]*)'\Z""", r'\1"\2"', token.text)
        return token.python if token in self._file.code else token.text


def _between(comments: list[Token | None], level: int) -> list[str]:
    """Comments are indented as the line that follows them. None is a blank line."""
    return [_INDENT * level + comment.text.rstrip() if comment else "" for comment in comments]


def _without_spare_blanks(lines: list[str]) -> list[str]:
    kept = [line for before, line in zip(["", *lines], lines, strict=False) if line or before]
    return kept if kept[-1] else kept[:-1]
