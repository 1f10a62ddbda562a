"""Blocks on a terminal, or as plain text. Cells fold and are never cut: the reader is approving them."""

from collections.abc import Iterable, Iterator, Sequence
from io import StringIO

from rich import table, tree
from rich.columns import Columns
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from ....core.terminal import diagnostic
from ....core.text import printable
from ..blocks import (
    Alert,
    Block,
    Boxes,
    Code,
    Diagnostic,
    Document,
    FlameGraph,
    Line,
    Paragraph,
    Quote,
    Section,
    Table,
    Title,
    Trace,
    Tree,
    bold,
    pruned,
    spans,
)

_STYLES = {"plain": "", "code": "cyan"}


def write(blocks: Sequence[Block]) -> str:
    draw(Console(file=(text := StringIO()), width=120, color_system=None, force_terminal=False, soft_wrap=True), blocks)
    return text.getvalue().lstrip("\n")


def draw(screen: Console, blocks: Iterable[Block]) -> None:
    """A blank line comes before each block, unless a paragraph or a heading leads up to it."""
    is_led = False
    for block in _flattened(pruned(blocks), 1):
        if not (is_led and isinstance(block, Paragraph | Quote | Tree | Code)):
            screen.print()
        is_led = isinstance(block, Paragraph | Title)
        if isinstance(block, Code) and (block.language in ("markdown", "text") or not screen.is_terminal):
            screen.print(Text(printable(block.text.rstrip())), soft_wrap=True)  # So that it can be copied.
        else:
            _print(screen, block)


def _flattened(blocks: Iterable[Block], level: int) -> Iterator[Block]:
    for block in blocks:
        match block:
            case Trace():
                yield from _flattened(block.flattened(), level)
            case Section(title, inner) if spans(title):
                yield from (Title(title, level), *_flattened(inner, level + 1))
            case Section(_, inner):
                yield from _flattened(inner, level)
            case _ if not isinstance(block, FlameGraph):
                yield block


def _print(screen: Console, block: Block) -> None:
    """Prose is left unwrapped in a pipe, but a layout needs its width."""
    match block:
        case Title(line, level):
            screen.print(_text(line, "bold" if level > 1 else "bold underline"))
        case Paragraph(line):
            screen.print(_text(line))
        case Alert(text, items):
            screen.print(_text((bold("warning:"), text), "yellow"))
            screen.print(_bullets(items, "yellow"), soft_wrap=False)
        case Diagnostic(finding, source):
            screen.print(diagnostic(finding, source))
        case _:
            screen.print(_layout(block), soft_wrap=False)


def _layout(block: Block) -> RenderableType:
    match block:
        case Tree(label, branches):
            return _tree(block) if spans(label) else _bullets([each.label for each in branches])
        case Table():
            return Padding(_table(block), (0, 0, 0, 2), expand=False)
        case Boxes(tables):
            return Columns(Panel.fit(_table(each), title=_text(title, "bold")) for title, each in tables.items())
    return _source(block)


def _source(block: Block) -> RenderableType:
    """Pygments and the Markdown parser are slow to load."""
    match block:
        case Code(text, language):
            from rich.syntax import Syntax

            return Syntax(printable(text.rstrip()), language, theme="ansi_dark", word_wrap=True)
        case Document(text):
            from rich.markdown import Markdown

            return Markdown(printable(text), hyperlinks=False, code_theme="ansi_dark")
        case Quote(text):
            grid = table.Table.grid(table.Column(overflow="fold"))
            for line in text.split("\n"):
                grid.add_row(Padding(_text(line.strip() or " "), (0, 0, 0, 2 + len(line) - len(line.lstrip(" ")))))
            return grid
    raise TypeError(f"The terminal cannot draw a {type(block).__name__}.")


def _text(line: Line, style: str = "") -> Text:
    parts = (Text(printable(span.text), _STYLES.get(span.style, span.style)) for span in spans(line))
    return Text(" ", style).join(parts)


def _bullets(lines: Iterable[Line], style: str = "") -> table.Table:
    grid = table.Table.grid(table.Column(no_wrap=True), table.Column(overflow="fold"))
    for line in lines:
        grid.add_row("  - ", _text(line, style))
    return grid


def _tree(node: Tree) -> tree.Tree:
    label = _text(node.label)
    label.overflow = "fold"
    drawn = tree.Tree(label, guide_style="dim")
    drawn.children = [_tree(each) for each in node.branches]
    return drawn


def _table(block: Table) -> table.Table:
    columns = (table.Column(Text(heading), overflow="fold") for heading in block.headings)
    grid = table.Table(*columns, box=None, show_header=any(block.headings), header_style="dim", pad_edge=False)
    for row in block.rows:
        grid.add_row(*map(_text, row))
    return grid
