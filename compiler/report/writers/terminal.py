"""Blocks on a terminal, or as plain text. Cells fold and are never cut: the reader is approving them."""

from collections.abc import Iterable, Iterator, Sequence
from io import StringIO

from rich.columns import Columns
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.syntax import Syntax
from rich.table import Column, Table
from rich.text import Text
from rich.tree import Tree

from ....core.terminal import diagnostic
from ....core.text import printable
from .. import blocks
from ..blocks import Block, Line, spans

_STYLES = {"plain": "", "code": "cyan"}


def write(parts: Sequence[Block]) -> str:
    draw(Console(file=(text := StringIO()), width=120, color_system=None, force_terminal=False, soft_wrap=True), parts)
    return text.getvalue().lstrip("\n")


def draw(screen: Console, parts: Iterable[Block]) -> None:
    """A blank line comes before each block, unless a paragraph or a heading leads up to it."""
    is_led = False
    for block in _flattened(blocks.pruned(parts), 1):
        if not (is_led and isinstance(block, blocks.Paragraph | blocks.Quote | blocks.Tree | blocks.Code)):
            screen.print()
        is_led = isinstance(block, blocks.Paragraph | blocks.Title)
        _print(screen, block)


def _flattened(parts: Iterable[Block], level: int) -> Iterator[Block]:
    for block in parts:
        match block:
            case blocks.Trace():
                yield from _flattened(block.flattened(), level)
            case blocks.Section(title, inner) if spans(title):
                yield from (blocks.Title(title, level), *_flattened(inner, level + 1))
            case blocks.Section(_, inner):
                yield from _flattened(inner, level)
            case _ if not isinstance(block, blocks.FlameGraph):
                yield block


def _print(screen: Console, block: Block) -> None:
    """In a pipe, prose and code are left unwrapped, but a layout needs its width."""
    match block:
        case blocks.Title(line, level):
            screen.print(_text(line, "bold" if level > 1 else "bold underline"))
        case blocks.Paragraph(line):
            screen.print(_text(line))
        case blocks.Alert(text, items):
            screen.print(_text((blocks.bold("warning:"), text), "yellow"))
            screen.print(_bullets(items, "yellow"), soft_wrap=False)
        case blocks.Diagnostic(finding, source):
            screen.print(diagnostic(finding, source))
        case blocks.Code(text, language) if language == "text" or not (screen.is_terminal or language == "markdown"):
            screen.print(_text(text.rstrip()), soft_wrap=True)
        case _:
            screen.print(_layout(block), soft_wrap=False)


def _layout(block: Block) -> RenderableType:
    match block:
        case blocks.Tree(label, branches):
            return _tree(block) if spans(label) else _bullets(each.label for each in branches)
        case blocks.Table():
            return Padding(_table(block), (0, 0, 0, 2), expand=False)
        case blocks.Boxes(tables):
            return Columns(Panel.fit(_table(each), title=_text(title, "bold")) for title, each in tables.items())
    return _passage(block)


def _passage(block: Block) -> RenderableType:
    match block:
        case blocks.Code(text, "markdown"):
            from rich.markdown import Markdown

            return Markdown(printable(text), hyperlinks=False, code_theme="ansi_dark")
        case blocks.Code(text, language):
            return Syntax(printable(text.rstrip()), language, theme="ansi_dark", word_wrap=True)
        case blocks.Quote(text):
            grid = Table.grid(Column(overflow="fold"))
            for line in text.split("\n"):
                grid.add_row(Padding(_text(line.strip() or " "), (0, 0, 0, 2 + len(line) - len(line.lstrip(" ")))))
            return grid
    raise TypeError(f"The terminal cannot draw a {type(block).__name__}.")


def _text(line: Line, style: str = "") -> Text:
    return Text(" ", style).join(
        Text(printable(each.text), _STYLES.get(each.style, each.style)) for each in spans(line)
    )


def _bullets(lines: Iterable[Line], style: str = "") -> Table:
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"))
    for line in lines:
        grid.add_row("  - ", _text(line, style))
    return grid


def _tree(node: blocks.Tree) -> Tree:
    tree = Tree(_text(node.label), guide_style="dim")
    tree.children = list(map(_tree, node.branches))
    return tree


def _table(block: blocks.Table) -> Table:
    columns = (Column(Text(heading), overflow="fold") for heading in block.headings)
    table = Table(*columns, box=None, show_header=any(block.headings), header_style="dim", pad_edge=False)
    for row in block.rows:
        table.add_row(*map(_text, row))
    return table
