"""Finding the table in a plain sheet: its header, its rows, and what each column is for."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.errors import UsageError
from .. import limits
from ..diagnostics import did_you_mean, quote
from ..model import HitPolicy
from ..syntax.tables import POLICIES
from .documents import Unreadable
from .names import snake_case, words
from .notation import may_ascend
from .options import Options
from .sheet_cells import kind_shown, tests_order
from .sheets import Cell, Sheet

_LETTERS: dict[str, HitPolicy] = dict(
    zip(("U", "A", "F", "P", "R", "O", "C", "C+", "C<", "C>", "C#"), POLICIES, strict=True)
)
_MOST_FOOTNOTES = 20
_LABELS = ("rule", "rules", "#", "no", "no.", "nr", "nr.", "row", "rule no", "rule no.", "rule #", "rule id")
_REMARKS = re.compile(
    r"because|(note|comment|remark|annotation|remarque|commentaire|nota|coment[aá]rio)s?|observaci[oó]n(es)?"
    r"|(bemerkung|anmerkung|notiz|opmerking)(en)?|(kommentar|hinweis)e?|observaç(ão|ões)"
)
_REASONS = ("reason", "reasons", "description")
"""Headers that may as well be those of a result."""
_ENDS = {"from": "to until through", "min": "max", "minimum": "maximum", "lower": "upper", "von": "bis", "ab": "bis"}
"""The words that head the two ends of a range."""


@dataclass(frozen=True)
class SheetColumn:
    header: Cell
    cells: list[Cell]

    @property
    def title(self) -> str:
        return " ".join(self.header.text.lower().split())


@dataclass(frozen=True)
class Layout:
    policy: HitPolicy
    labels: SheetColumn | None
    inputs: list[SheetColumn]
    outputs: list[SheetColumn]
    reasons: SheetColumn | None
    notes: list[str]


def _policy_named(name: str) -> HitPolicy | None:
    """In any case, with hyphens, or by DMN's letter."""
    spelt = " ".join(re.sub(r"[-_()]", " ", name).upper().split())
    for policy in POLICIES:
        if spelt in (policy, policy.removeprefix("COLLECT ")):
            return policy
    return _LETTERS.get(spelt)


def has_table(sheet: Sheet) -> bool:
    return sum(len(_distinct(row)) > 1 for row in sheet.rows) > 1


def find_layout(sheet: Sheet, options: Options) -> Layout:
    if not has_table(sheet):
        help = "A table has a header and at least one row, with a column for each input and one for the result."
        raise Unreadable(sheet.place, "There is no table here.", help)
    rows = [row for row in sheet.rows if _distinct(row)]
    at = _header_at(rows)
    body = [row for row in rows[at + 1 :] if _texts(row) != _texts(rows[at])]  # Each page may repeat the header.
    if len(body) > limits.TABLE_ROWS + _MOST_FOOTNOTES:
        message = f"A table has at most {limits.TABLE_ROWS:,} rows."
        raise body[limits.TABLE_ROWS][0].unreadable(message, "Split it into several sheets.")
    notes = _drop_footnotes(body)
    if not body:
        raise rows[at][0].unreadable("The table has no row below its header.", "Add one.")
    columns = _columns(rows[at], body)
    labels = columns.pop(0) if _holds_labels(columns) else None
    reasons = columns.pop() if _holds_reasons(columns, options) else None
    _check_headers(columns)
    inputs, outputs = _split(columns, options, sheet)
    return Layout(_policy(options, rows[:at], labels), labels, _with_ranges(inputs, notes), outputs, reasons, notes)


def _texts(row: Sequence[Cell]) -> list[str]:
    return [cell.text for cell in row]


def _distinct(row: Sequence[Cell]) -> list[Cell]:
    """The filled cells. Merged ones count once."""
    return list({(cell.row, cell.column): cell for cell in row if cell.text}.values())


def _header_at(rows: list[list[Cell]]) -> int:
    """The first row that is as wide as the table and holds only words. What stands above it is a title."""
    wide = _wide_rows(rows)
    for at, cells in wide.items():
        if all(map(_is_word, cells)) and not cells[0].text.endswith(":"):
            return at
        if any(tests_order(cell.text) for cell in cells):
            break
    first = next(iter(wide.values()), _distinct(rows[0]))
    cell = next((cell for cell in first if not _is_word(cell)), first[0])
    raise cell.unreadable(f"The table needs a header, and {quote(cell.text)} is none.", "Give each column a name.")


def _wide_rows(rows: list[list[Cell]]) -> dict[int, list[Cell]]:
    """The filled cells of the rows that have as many as most rows do, or more."""
    filled = {at: _distinct(row) for at, row in enumerate(rows) if not _stated_policy(row)}
    widths = Counter(len(cells) for cells in filled.values() if cells[1:])
    usual = max(widths, key=lambda width: (widths[width], width), default=2)
    return {at: cells for at, cells in filled.items() if len(cells) >= usual}


def _is_word(cell: Cell) -> bool:
    return kind_shown(cell.text) == "text" and not re.match(r"[<>=\[\]\-]", cell.text)


def _drop_footnotes(body: list[list[Cell]]) -> list[str]:
    """A sentence on its own below the table, which could not be a row with its other cells missing."""
    notes = []
    while body and len(found := _distinct(body[-1])) == 1 and _is_footnote(found[0], body):
        notes.insert(0, f"{found[0].place}: Left out as a footnote: {quote(found[0].text)}")
        body.pop()
    return notes


def _is_footnote(cell: Cell, body: list[list[Cell]]) -> bool:
    last = max((each.row for row in body if len(_distinct(row)) > 1 for each in row), default=cell.row)
    return _is_word(cell) and (cell.row > last + 1 or len(cell.text.split()) > 3)


def _columns(header: list[Cell], body: list[list[Cell]]) -> list[SheetColumn]:
    pairs = zip(header, zip(*body, strict=True), strict=True)
    columns = [SheetColumn(top, [replace(cell, header=top.text) for cell in cells]) for top, cells in pairs]
    return [column for column in columns if column.header.text or any(cell.text for cell in column.cells)]


def _holds_labels(columns: list[SheetColumn]) -> bool:
    """A column headed `A` or `P` may as well be an input, so DMN's letter must stand over the rows' numbers."""
    first, texts = columns[0], [cell.text for cell in columns[0].cells]
    if len(columns) < 3 or len(set(filter(None, texts))) < len([*filter(None, texts)]):
        return False
    counted = [[str(number) for number in range(start, start + len(texts))] for start in (0, 1)]
    lettered = first.title.upper() in _LETTERS and len(columns[1].title) > 1
    return first.title in _LABELS or (texts in counted and (lettered or not first.title))


def _holds_reasons(columns: list[SheetColumn], options: Options) -> bool:
    last = columns[-1].title
    is_remark = _REMARKS.fullmatch(last) or (options.results and last in _REASONS)
    return len(columns) > 2 and bool(is_remark) and snake_case(last) not in map(snake_case, options.results)


def _check_headers(columns: list[SheetColumn]) -> None:
    named: dict[str, SheetColumn] = {}
    for column in columns:
        if not column.title:
            cell = next(cell for cell in column.cells if cell.text)
            raise cell.unreadable(f"{quote(cell.text)} stands in a column with no header.", "Add one, or clear it.")
        if named.setdefault(column.title, column) is not column:
            message = f"An earlier column is headed {quote(column.header.text)} too."
            raise column.header.unreadable(message, "Rename one of them.")


def _split(columns: list[SheetColumn], options: Options, sheet: Sheet) -> tuple[list[SheetColumn], list[SheetColumn]]:
    known, wanted = [snake_case(each.header.text) for each in columns], [*map(snake_case, options.results)]
    for name in set(wanted) - set(known):
        help = did_you_mean(name, known, f"Its columns are {', '.join(known)}.")
        raise Unreadable(sheet.place, f"No column is headed {quote(name)}.", help)
    outputs = [column for column, name in zip(columns, known, strict=True) if name in wanted] or columns[-1:]
    if len(outputs) == len(columns):
        raise Unreadable(sheet.place, "No column is left for an input.", "Name fewer columns with --result.")
    return [column for column in columns if column not in outputs], outputs


def _with_ranges(inputs: list[SheetColumn], notes: list[str]) -> list[SheetColumn]:
    """Two columns such as `Sales from` and `Sales to` test one input."""
    joined = inputs[:1]
    for high in inputs[1:]:
        low = joined[-1]
        cells = [cell for pair in zip(low.cells, high.cells, strict=True) if (cell := _range(*pair))]
        if not (title := _range_title(low.header.text, high.header.text)) or len(cells) < len(low.cells):
            joined.append(high)
            continue
        joined[-1] = SheetColumn(replace(low.header, raw=title), cells)
        notes.append(f"{low.header.place}: This column and the next are read as one range, with its ends included.")
    return joined


def _range_title(low: str, high: str) -> str:
    """What the two headers are about, if they name the ends of a range."""
    for start in _ENDS.keys() & words(low):
        rest = [word for word in words(low) if word != start]
        others = [word for word in words(high) if word not in _ENDS[start].split()]
        if len(others) < len(words(high)) and others in (rest, []):
            return " ".join([*(rest or ["value"]), *re.findall(r"[^\w\s]", low)])
    return ""


def _range(low: Cell, high: Cell) -> Cell | None:
    """An empty end is no bound, and `>` or `<` leaves an end out."""
    if low.text.upper() in ("", "OTHERWISE") and not high.text:
        return low
    first, last = (_end(cell, sign) for cell, sign in ((low, ">"), (high, "<")))
    if (first or last) and not may_ascend([*filter(None, (first, last))]):
        return None
    text = _between("(" if low.text.startswith(">") else "[", first, last, ")" if high.text.startswith("<") else "]")
    return replace(low, raw=text, is_number=False, unit=low.unit or high.unit)


def _between(opener: str, first: str, last: str, closer: str) -> str:
    signs = {"(": ">", "[": ">=", ")": "<", "]": "<="}
    if first and last:
        return f"{opener}{first}..{last}{closer}"
    return signs[opener] + first if first else signs[closer] + last if last else "-"


def _end(cell: Cell, sign: str) -> str:
    if cell.is_number and cell.text[-4:-3] == ".":
        return f"{cell.text}0"  # As text, 1.250 would have two readings.
    return "" if cell.text in ("-", "\u2013", "\u221e") else cell.text.removeprefix(sign).strip()


def _stated_policy(row: Sequence[Cell]) -> str:
    found = re.fullmatch(r"hit[ _-]?policy\s*:?\s*(.+)", " ".join(cell.text for cell in _distinct(row)), re.IGNORECASE)
    return found[1] if found else ""


def _policy(options: Options, above: list[list[Cell]], labels: SheetColumn | None) -> HitPolicy:
    help = f"Choose from {', '.join(POLICIES).lower()}."
    if options.policy:
        if not (policy := _policy_named(options.policy)):
            raise UsageError(f"{quote(options.policy)} is not a hit policy.", help)
        return policy
    for row in (row for row in above if _stated_policy(row)):
        if not (policy := _policy_named(_stated_policy(row))):
            raise _distinct(row)[-1].unreadable(f"{quote(_stated_policy(row))} is not a hit policy.", help)
        return policy
    return _LETTERS.get(labels.title.upper() if labels else "", "UNIQUE")
