"""A sheet's cell as a cell of rules, and back. Sheets spell as DMN does, but text needs no quotes."""

import ast
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from ..diagnostics import quote
from ..format import quoted
from ..type_relations import NUMBERS, plain, required
from ..types import BOOL, DATE, DATETIME, STR, Type
from .documents import Unreadable
from .notation import TRUTHS, Ambiguous, Notation, date_readings, is_date, may_ascend, number_readings
from .sheets import Cell, is_held_as_number

Kind = Literal["number", "date", "datetime", "bool", "text", "reason", "other"]

_KINDS: dict[Type, Kind] = {BOOL: "bool", STR: "text", DATE: "date", DATETIME: "datetime"}
_NOUNS = {"number": "a number", "date": "a date", "datetime": "a date", "bool": "true or false", "text": "text"}
_DASHES = ("-", "\u2013", "\u2014", "\u2212")
_WILDCARDS = ("any", "all", "*")
_SIGNS = str.maketrans({"\u2264": "<=", "\u2265": ">=", "\u2260": "!=", "\u2026": ".."})
_OPERATORS = {"=": "", "==": "", "<>": "!=", "=<": "<=", "=>": ">="}
_QUOTED = r'"(?:[^"\\]|\\.)*"|[\u201c\u201e][^\u201c\u201d]*[\u201c\u201d]'
_COMPARISON = re.compile(r"(<=|>=|!=|<>|=<|=>|==|<|>|=)\s*(.+)", re.DOTALL)
_RANGE = re.compile(r"([\[(\]])(.+?)\.\.\.?(.+)([\])\[])")
_WORDINGS = {
    r"(?:>=|=>)(.+) and <(?!=)(.+)": "[{}..{})",
    r"(?:>=|=>)(.+) and <=(.+)": "[{}..{}]",
    r">(.+) and <(?!=)(.+)": "({}..{})",
    r">(.+) and <=(.+)": "({}..{}]",
    r"(?:from )?(.+?)(?: to | - |[\u2013\u2014]|\.\.\.?)(.+)": "[{}..{}]",
    r"([^-]+)-([^-]+)": "[{}..{}]",
    r"(?:under|below|less than|before) (.+)": "< {}",
    r"(?:over|above|more than|after) (.+)": "> {}",
    r"(?:up to|at most) (.+)": "<= {}",
    r"(.+) (?:and|or) (?:under|below|less)": "<= {}",
    r"(?:from|at least) (.+)": ">= {}",
    r"(.+)(?:\+| (?:and|or) (?:over|above|more|up))": ">= {}",
}
"""Tests as people word them, each with its spelling in rules."""
_LONGEST_WORDING = 80
_NEGATION = re.compile(r"not\s*\((.+)\)", re.IGNORECASE | re.DOTALL)
_LOOSE_RANGE = re.compile(r"[0-9][0-9.,]*\s*(?:(?:-|\u2013|to)\s*[0-9][0-9.,]*|\+)|.*\.\..*[0-9].*|[<>\[].*", re.DOTALL)
_LIST_OF_NUMBERS = re.compile(r"-?[0-9.]+(?:,-?[0-9.]+)+")
_FORMULA = re.compile(r"=\s*(?:[A-Za-z_.]+\(|\$?[A-Z]{1,3}\$?[0-9]|[0-9.]+\s*[-+*/&^]|.*[|!]).*", re.DOTALL)
_BARE_TEXT = re.compile(
    r"(?!(?i:true|false|null|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\D*\d.*)\Z)[^\W\d_].*"
)
_RANGE_HELP = "Write a range as `[10..20]`, `[10..20)` or `>=10`. A unit belongs in the header, and text in quotes."


def kind_of(type: Type) -> Kind:
    found = plain(required(type))
    return "number" if found in NUMBERS else _KINDS.get(found, "other")


@dataclass(frozen=True)
class Test:
    """One alternative in an input's cell."""

    template: str
    """As rules spell it, with `{}` for each value."""
    values: tuple[str, ...]
    is_worded: bool = False
    """As `5-9` or `under 18` is. Among other text, it is text."""

    @property
    def is_ordered(self) -> bool:
        return self.template not in ("{}", "!= {}")


def tests_in(text: str, *, is_text: bool = False) -> tuple[bool, list[Test]]:
    """Whether the cell says `not(...)`, and its alternatives. Unless it `is_text`, `1,5` is left in one piece."""
    if text.lower() in (*_DASHES, *_WILDCARDS):
        return False, []
    negation = _NEGATION.fullmatch(text)
    separator = "," if is_text else r";|(?<![0-9]),|,(?![0-9])"
    items = _split(negation[1] if negation else text, separator)
    return bool(negation), [(not is_text and _worded(item.strip())) or _test(item.strip()) for item in items]


def _split(text: str, separator: str) -> Iterator[str]:
    start = 0
    for found in re.finditer(rf"{_QUOTED}|[A-Z][a-z]+ [0-9]{{1,2}}, [0-9]{{4}}|(?P<end>{separator})", text):
        if found["end"]:
            yield text[start : found.start()]
            start = found.end()
    yield text[start:]


def _worded(item: str) -> Test | None:
    if len(item) > _LONGEST_WORDING or kind_shown(item) != "text":
        return None
    for pattern, template in _WORDINGS.items():
        found = re.fullmatch(pattern, item.translate(_SIGNS), re.IGNORECASE)
        if found and may_ascend(values := tuple(value.strip() for value in found.groups())):
            return Test(template, values, is_worded=True)
    return None


def _test(item: str) -> Test:
    if re.fullmatch(_QUOTED, item):
        return Test("{}", (item,))
    signed = item.translate(_SIGNS)
    if found := _RANGE.fullmatch(signed):
        template = found[1].replace("]", "(") + "{}..{}" + found[4].replace("[", ")")
        return Test(template, (found[2].strip(), found[3].strip()))
    if found := _COMPARISON.fullmatch(signed):
        return Test(f"{_OPERATORS.get(found[1], found[1])} {{}}".lstrip(), (found[2],))
    return Test("{}", (item,))


def kind_shown(value: str) -> Kind | None:
    """What a value looks like. `null` and `{an expression}` may stand in any column."""
    if value == "null" or _is_braced(value):
        return None
    if value.lower() in ("true", "false"):
        return "bool"
    if number_readings(value) or _LIST_OF_NUMBERS.fullmatch(value):
        return "number"
    if is_date(value):
        return "datetime" if any(isinstance(each, datetime) for each in date_readings(value).values()) else "date"
    return "text"


def tests_order(text: str) -> bool:
    """Whether the cell compares with a number or a date, or has a range of them."""
    tests = (test for test in tests_in(text)[1] if not test.is_worded)
    return any(test.is_ordered and kind_shown(test.values[0]) != "text" for test in tests)


def _is_braced(text: str) -> bool:
    return text.startswith("{") and text.endswith("}")


def sure_values(cell: Cell, notation: Notation, *, is_input: bool) -> list[str]:
    """The values in a cell that show its sheet's notation, since their commas cannot be those of a list."""
    if cell.is_number:
        return []
    if not is_input:
        return [cell.text]
    return [value for test in tests_in(cell.text)[1] if _is_no_list(test, notation) for value in test.values]


def _is_no_list(test: Test, notation: Notation) -> bool:
    is_bound = (len(test.values) == 2 and not test.is_worded) or (test.is_ordered and notation.delimiter == ";")
    return is_bound or all("," not in value or re.search(r",0[0-9]", value) for value in test.values)


@dataclass(frozen=True)
class Column:
    """Reads the cells of one column. Its methods raise Unreadable."""

    kind: Kind
    is_input: bool
    notation: Notation
    expression: Callable[[Cell], str | None] = lambda _: None
    """Reads a cell that holds more than plain values."""
    date_constructor: str = "date"

    def read(self, cell: Cell) -> str:
        text = cell.text
        if _is_braced(text):
            return text[1:-1].strip()
        if self.kind == "reason":
            return quoted(text) if text else ""
        if _FORMULA.fullmatch(text) or (text.startswith("=") and not self.is_input):
            help = "Type the value. If it is text, put it in quotes."
            raise cell.unreadable(f"{quote(text)} is a formula, and Forge runs no formula.", help)
        try:
            return text if self.kind == "other" else self._plain(cell) or self._other(cell)
        except Ambiguous as doubt:
            raise cell.unreadable(doubt.message, doubt.help) from None

    def _plain(self, cell: Cell) -> str | None:
        if cell.is_number and self.kind == "number":
            return cell.text
        if self.is_input:
            return self._tests(cell.text)
        if not cell.text or cell.text in _DASHES:
            raise cell.unreadable("The row gives no result here.", "Fill the cell in. For no value, write `null`.")
        if self.kind == "text" and tests_order(cell.text):
            help = "Name the result's column with --result. If this is text, put it in quotes."
            raise cell.unreadable(f"{quote(cell.text)} is a test, and stands where a result belongs.", help)
        return self._value(cell.text)

    def _tests(self, text: str) -> str | None:
        if self.kind == "text":
            _check_is_text(text)
        negated, tests = tests_in(text, is_text=self.kind == "text")
        spelt = [self._spelt(each) for test in tests for each in self._unlisted(test)]
        if None in spelt:
            return None
        listed = ", ".join(filter(None, spelt))
        return f"not({listed})" if negated else listed or "-"

    def _other(self, cell: Cell) -> str:
        if found := self.expression(cell):
            return found
        if self.is_input and _LOOSE_RANGE.fullmatch(cell.text):
            raise cell.unreadable(f"{quote(cell.text)} is not a test that can be read.", _RANGE_HELP)
        help = "Correct it. If the column holds text, put its values in quotes."
        raise cell.unreadable(f"{quote(cell.text)} is not {_NOUNS[self.kind]}, as this column needs.", help)

    def _unlisted(self, test: Test) -> list[Test]:
        """`1,5` is one number where the sheet has decimal commas, and two where it is known to have none."""
        doubtful = (each for each in test.values if _LIST_OF_NUMBERS.fullmatch(each))
        value = next((each for each in doubtful if not self._is_one_number(test, each)), None)
        if self.kind != "number" or not value:
            return [test]
        if not self._is_list(test):
            help = (
                "Put a space after the commas of a list. For one number, pass --decimal or use a decimal point alone."
            )
            raise Ambiguous(f"`{value}` may be one number or a list.", help)
        first, *rest = value.split(",")
        return [Test(test.template, (first,)), *(Test("{}", (each,)) for each in rest)]

    def _is_one_number(self, test: Test, value: str) -> bool:
        readings = number_readings(value)
        is_grouped = "." in readings and (test.is_ordered or "." in value)
        is_fraction = "," in readings and self.notation.has_commas
        return bool(readings) and (is_grouped or is_fraction or _is_no_list(test, self.notation))

    def _is_list(self, test: Test) -> bool:
        readings, notation = number_readings(test.values[0]), self.notation
        has_points = notation.mark == "." or (not notation.mark and notation.delimiter == ",")
        if test.is_worded or test.values[1:]:
            return False
        if not readings or re.search(",[0-9]{2},", test.values[0]):  # `5,10,100` is hardly in lakhs.
            return True
        return has_points and not test.is_ordered and "." not in readings

    def _spelt(self, test: Test) -> str | None:
        is_bare_text = self.kind == "text" and not all(re.fullmatch(_QUOTED, value) for value in test.values)
        if is_bare_text and (test.is_ordered or _LOOSE_RANGE.fullmatch(test.values[0])):
            return None
        values = [self._value(value) for value in test.values]
        return None if None in values else test.template.format(*values)

    def _value(self, text: str) -> str | None:
        if text == "null":
            return "None"
        if self.kind == "text":
            return quoted(_unquoted(text)) if text else None
        if self.kind == "bool":
            return str(TRUTHS[text.lower()]) if text.lower() in TRUTHS else None
        if self.kind == "number":
            return self.notation.number(text)
        day = self.notation.day(text)
        return day and self._date(day)

    def _date(self, day: date) -> str | None:
        if self.kind == "date":
            return None if isinstance(day, datetime) else f"{self.date_constructor}({day.year}, {day.month}, {day.day})"
        moment = day if isinstance(day, datetime) else datetime(day.year, day.month, day.day)
        return repr(moment).removeprefix("datetime.")

    def write(self, rule: str) -> str:
        """The plainest spelling that is read back as this cell of rules."""
        plainest = _unquoted(rule) if self.kind == "reason" else _friendly(rule, whole=not self.is_input)
        for text in (plainest, rule):
            with suppress(Unreadable):
                cell = Cell(text, "", 1, 1, not self.notation.delimiter and is_held_as_number(text))
                if (text or self.kind == "reason") and text != "OTHERWISE" and self.read(cell) == rule:
                    return text
        return f"{{{rule}}}"


def _check_is_text(cell: str) -> None:
    """Raises Ambiguous for an input's cell that would be split within a number, or may stand for any value."""
    if cell.lower() in ("all", "*"):
        raise Ambiguous(f"`{cell}` may mean any value, or be one.", "Write `-` for any value, or put it in quotes.")
    bare = re.sub(_QUOTED, "", cell)
    if re.search(r"[0-9],[0-9]", bare) and not re.fullmatch(r"(?:not)?[0-9,() ]+", bare):
        raise Ambiguous(f"{quote(cell)} is not a test that can be read.", _RANGE_HELP)


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return unicodedata.normalize("NFC", text)
    if text.startswith('"') and re.fullmatch(r'(?:[^\\\n]|\\[\\"nrt]|\\x[0-9a-f]{2}|\\u[0-9a-f]{4})*', text[1:-1]):
        return ast.literal_eval(text)
    return text[1:-1]


def _friendly(rule: str, *, whole: bool) -> str:
    def respelt(found: re.Match[str]) -> str:
        if found["year"]:
            return f"{found['year']:0>4}-{found['month']:0>2}-{found['day']:0>2}"
        if not found[0].startswith('"'):
            return {"True": "true", "False": "false", "None": "null"}.get(found[0], found[0].rstrip())
        text = _unquoted(found[0])
        return text if _BARE_TEXT.fullmatch(text) and text.isprintable() and (whole or "," not in text) else found[0]

    day = r"\bdate\((?P<year>[0-9]+), (?P<month>[0-9]+), (?P<day>[0-9]+)\)"
    return re.sub(rf"{_QUOTED}|{day}|\b(?:True|False|None)\b|[<>!]=? ", respelt, rule)
