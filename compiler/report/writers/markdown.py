"""Blocks as Markdown for a code host. Their text links to nothing and mentions nobody."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from ....core.text import markdown_block, markdown_code, markdown_text, printable
from ....gates.formats.markdown import finding_item
from ..blocks import (
    Alert,
    Block,
    Boxes,
    Code,
    Diagnostic,
    Document,
    Line,
    Paragraph,
    Quote,
    Section,
    Span,
    Table,
    Title,
    Trace,
    Tree,
    bold,
    spans,
)


def write(blocks: Sequence[Block], *, folded: bool = True) -> str:
    return "\n\n".join(filter(None, _parts(blocks, 3, folded))) + "\n"


def _parts(blocks: Iterable[Block], level: int, folded: bool) -> Iterator[str]:
    for block in blocks:
        match block:
            case Section(title, inner, folded=False) if spans(title):
                yield from (f"{'#' * level} {_line(title)}", *_parts(inner, level + 1, folded))
            case Section(_, inner, folded=False):
                yield from _parts(inner, level, folded)
            case Section(title, inner) if folded:
                yield from (
                    f"<details><summary>{_summary(title)}</summary>",
                    *_parts(inner, level, folded),
                    "</details>",
                )
            case Trace():
                yield from _parts(block.flattened(), level, folded)
            case Boxes(tables):
                yield from (_table(Table((title, *each.headings[1:]), each.rows)) for title, each in tables.items())
            case _:
                yield _leaf(block)


def _leaf(block: Block) -> str:
    match block:
        case Title(line):
            return f"## {_line(line)}"
        case Paragraph(line):
            return _line(line)
        case Quote(text):
            return "\\\n".join(f"> {markdown_text(line)}" for line in text.split("\n") if line.strip())
        case Alert(text, items):
            return "\n".join([f"> ⚠️ {_line(bold(text))}", *(f"> - {_line(each)}" for each in items)])
        case Diagnostic(finding):
            return finding_item(finding)
    return _structure(block)


def _structure(block: Block) -> str:
    match block:
        case Code(text, language):
            return markdown_block(text, language)
        case Document(text):
            return markdown_block(text, "markdown")
        case Tree(label, branches):
            return "\n".join(_items([block] if spans(label) else branches, 0))
        case Table():
            return _table(block)
    return ""


def _items(trees: Iterable[Tree], depth: int) -> Iterator[str]:
    for each in trees:
        yield f"{'  ' * depth}- {_line(each.label)}"
        yield from _items(each.branches, depth + 1)


def _table(table: Table) -> str:
    rows = [[_line(each, cell=True) for each in row] for row in (table.headings, *table.rows)]
    rows.insert(1, ["---" for _ in table.headings])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _line(line: Line, *, cell: bool = False) -> str:
    return " ".join(_span(span, cell) for span in spans(line) if span.text.strip())


def _span(span: Span, cell: bool) -> str:
    if span.style == "code":
        return markdown_code(span.text, cell=cell)
    text = "<br>".join(map(markdown_text, span.text.strip().split("\n")))
    return f"**{text}**" if span.style in ("bold", "red") else text


def _summary(title: Line) -> str:
    """A summary is HTML, not Markdown. A code host links nothing within `code`."""
    words = " ".join(word for span in spans(title) for word in span.text.split())
    return f"<code>{escape(printable(words))}</code>"
