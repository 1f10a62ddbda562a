"""Where commands print."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from ...compiler.report.blocks import Block

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup in the text that it is given."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=not stream.isatty())


def print_blocks(blocks: "Iterable[Block]", *, stderr: bool = False) -> None:
    from ...compiler.report.writers.terminal import draw

    draw(console(stderr=stderr), blocks)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], empty: str = "") -> None:
    """`empty` is said if there are no rows."""
    from ...compiler.report.blocks import Paragraph, Table

    table = Table(headings, list(rows))
    print_blocks([table if table.rows else Paragraph(empty)])


def print_result(as_json: bool, document: object, *lines: str) -> None:
    """A command's result: `document` for a program, or else `lines` for a person."""
    if as_json:
        print_json(document)
    else:
        console().print(printable("\n".join(lines)))


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")
