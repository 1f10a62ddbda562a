"""What the person who imports a file can say about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .sheets import Cell


@dataclass(frozen=True, kw_only=True)
class Options:
    policy: str = ""
    """The hit policy of a plain sheet."""
    results: Sequence[str] = ()
    """The headers of a plain sheet's result columns."""
    order: Sequence[str] = ()
    """The values of a plain sheet's result, the strongest first."""
    only: Sequence[str] = ()
    """The sheets or the decisions to read."""
    mark: str = ""
    """The decimal mark."""
    dates: Literal["", "dmy", "mdy"] = ""
    empty: Literal["", "any", "above"] = ""
    """What an empty cell means."""


def fill_empty(cells: Sequence[Cell], options: Options, *, is_input: bool) -> list[Cell]:
    """One column. A CSV file shows merged cells as empty ones, and people leave `-` out, so neither is guessed."""
    filled: list[Cell] = []
    for cell in cells:
        if cell.text:
            filled.append(cell)
        elif filled and options.empty == "above":
            filled.append(filled[-1])
        elif is_input and (options.empty == "any" or not cells[0].text):
            filled.append(Cell("-", cell.sheet, cell.row, cell.column, header=cell.header))
        elif is_input:
            help = "Write `-` for any value, or repeat the value. Or pass `--empty any` or `--empty above`."
            raise cell.unreadable("The cell is empty, which may mean any value, or the same as above.", help)
        else:
            help = (
                "Fill the cell in, write `null` for no value, or pass `--empty above` if cells were merged. "
                "If the column holds remarks, head it `Note`."
            )
            raise cell.unreadable("The row gives no result here.", help)
    return filled
