"""Blocks as Markdown for a code host. Their text links to nothing and mentions nobody."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from ....core.text import markdown_block, markdown_code, markdown_text, printable
from ....gates.formats.markdown import finding_item
from .. import blocks
from ..blocks import Block, Line, Span, spans


def write(parts: Sequence[Block], *, folded: bool = True) -> str:
    return "\n\n".join(filter(None, _paragraphs(parts, 3, folded))) + "\n"


def _paragraphs(parts: Iterable[Block], level: int, folded: bool) -> Iterator[str]:
    for block in parts:
        match block:
            case blocks.Section(title, inner, folded=False) if spans(title):
                yield from (f"{'#' * level} {_line(title)}", *_paragraphs(inner, level + 1, folded))
            case blocks.Section(_, inner, folded=False):
                yield from _paragraphs(inner, level, folded)
            case blocks.Section(title, inner) if folded:
                yield from (_fold(title), *_paragraphs(inner, level, folded), "</details>")
            case blocks.Trace():
                yield from _paragraphs(block.flattened(), level, folded)
            case blocks.Boxes(tables):
                yield from (_table((title, *each.headings[1:]), each.rows) for title, each in tables.items())
            case _:
                yield _leaf(block)


def _leaf(block: Block) -> str:
    match block:
        case blocks.Title(line):
            return f"## {_line(line)}"
        case blocks.Paragraph(line):
            return _line(line)
        case blocks.Quote(text):
            return "\\\n".join(f"> {markdown_text(line)}" for line in text.split("\n") if line.strip())
        case blocks.Alert(text, items):
            return "\n".join([f"> ⚠️ {_line(blocks.bold(text))}", *(f"> - {_line(each)}" for each in items)])
        case blocks.Diagnostic(finding):
            return finding_item(finding)
    return _structure(block)


def _structure(block: Block) -> str:
    match block:
        case blocks.Code(text, language):
            return markdown_block(text, language)
        case blocks.Tree(label, branches):
            return "\n".join(_items([block] if spans(label) else branches, 0))
        case blocks.Table(headings, rows):
            return _table(headings, rows)
    return ""


def _items(trees: Iterable[blocks.Tree], depth: int) -> Iterator[str]:
    for each in trees:
        yield f"{'  ' * depth}- {_line(each.label)}"
        yield from _items(each.branches, depth + 1)


def _table(headings: Sequence[str], rows: Sequence[Sequence[Line]]) -> str:
    header, *body = ([_line(each, cell=True) for each in row] for row in (headings, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---" for _ in header], *body))


def _line(line: Line, *, cell: bool = False) -> str:
    return " ".join(_span(span, cell) for span in spans(line) if span.text.strip())


def _span(span: Span, cell: bool) -> str:
    if span.style == "code":
        return markdown_code(span.text, cell=cell)
    text = "<br>".join(map(markdown_text, span.text.strip().split("\n")))
    return f"**{text}**" if span.style in ("bold", "red") else text


def _fold(title: Line) -> str:
    """A summary is HTML, not Markdown. A code host links nothing within `code`."""
    words = " ".join(word for span in spans(title) for word in span.text.split())
    return f"<details><summary><code>{escape(printable(words))}</code></summary>"
