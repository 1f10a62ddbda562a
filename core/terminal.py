"""What every view on a terminal shares: the colour of a status, and a finding with its line and caret."""

from textwrap import indent
from typing import Literal

from rich.cells import cell_len
from rich.text import Text

from .findings import Finding
from .text import printable

Colour = Literal["green", "yellow", "red", "dim"]

_COLOURS: dict[str, Colour] = {
    **dict.fromkeys(("done", "passed", "right", "proved"), "green"),
    **dict.fromkeys(("waiting", "running", "queued", "proved_bounded", "resolved", "tested", "not_checked"), "yellow"),
    **dict.fromkeys(("not_applicable", "skipped", "pending"), "dim"),
}
_SHOWN = 160
"""Characters of a source line to show on each side of the caret."""


def status_colour(status: str) -> Colour:
    """A status or a grade that is not known here is red."""
    return _COLOURS.get(status, "red")


def diagnostic(finding: Finding, source: str = "") -> Text:
    """`source` is the text of the finding's file. Without it no line is quoted."""
    level, colour = ("error", "red") if finding.blocking else ("note", "yellow")
    text = Text()
    text.append(f"{level}[{printable(finding.code)}]", f"bold {colour}")
    text.append(f": {printable(finding.message)}", "bold")
    if finding.place:
        text.append(f"\n  --> {printable(finding.place)}", "blue")
    lines = source.split("\n")
    if source and 0 < finding.line <= len(lines):
        text.append_text(_excerpt(finding, lines[finding.line - 1].rstrip(), colour))
    if finding.detail:
        text.append("\n" + indent(printable(finding.detail.rstrip()), "    "))
    for label, words in (("note", finding.note), ("help", finding.help)):
        if words:
            text.append(f"\n{label}: ", "bold cyan").append(printable(words))
    return text


def _excerpt(finding: Finding, line: str, colour: str) -> Text:
    at = max(finding.column - 1, 0)
    start = max(at - _SHOWN, 0)
    shown = line[start : at + _SHOWN].replace("\t", " ")
    gutter = f"{finding.line:>3} | "
    text = Text().append(f"\n{gutter}", "blue").append(printable(shown))
    if finding.column:
        before, marked = shown[: at - start], shown[at - start :][: finding.width]
        text.append("\n" + "| ".rjust(len(gutter)), "blue")
        text.append(" " * cell_len(printable(before)) + "^" * max(cell_len(printable(marked)), 1), f"bold {colour}")
    return text
