"""A ticket or a policy page, in Markdown or plain text, as sections of sentences.

Markup goes, and words stay: what looks like markup but is arithmetic, such as `2*x*3` or `> 5 kg`, is kept.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import unescape
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from .prose import sentences

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+) *\n(?=[\w-]+ *[:=]).*?\n\1 *(?:\n|\Z)", re.DOTALL)
_BULLET = re.compile(r"^([ \t]*)[•◦▪‣·][ \t]*", re.MULTILINE)
_GREATER = re.compile(r"^([ \t]*(?:[-*+] +|\d+[.)] +)?)>(?==| ?[-$€£]?\d(?!\d*[.)] ))", re.MULTILINE)
_TASK_BOX = re.compile(r"\A\[[ xX]\] +")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ATTRIBUTES = r"""(?:\s+[\w-]+=(?:"[^"]*"|'[^']*'|[^\s>]+)|\s+open)*\s*/?>"""
_LINE_TAG = re.compile(rf"</?(?:p|div|h[1-6]|[uo]l|li|table|thead|tbody|tr|details|summary|hr){_ATTRIBUTES}", re.I)
_GAP_TAG = re.compile(rf"</?(?:br|td|th){_ATTRIBUTES}", re.I)
_WORD_TAG = re.compile(rf"</?(?:a|b|i|u|em|strong|span|code|kbd|mark|small|img){_ATTRIBUTES}", re.I)
_TITLE = re.compile(r"(?:\d+(?:\.\d+)*\.? +)?([^\W\d_][^\d.,;:!?\"=<>()]*)(:?)")
_TITLE_WORDS = 5
_FULL_ROW = 60
"""Characters from which a line is taken to have been wrapped."""
_ENDED = re.compile(r"[.!?:][\"')”]*$")
_BARE, _LABEL = 7, 8
"""The levels of headings that have no markup: a short line, and one that ends in a colon."""


@dataclass(frozen=True)
class Section:
    heading: str
    """With the headings above it, but for the title, as in `Shipping / Abroad`."""
    sentences: tuple[str, ...]


@dataclass(frozen=True)
class Page:
    title: str
    sections: tuple[Section, ...]

    def __str__(self) -> str:
        return "\n\n".join("\n".join((each.heading, *each.sentences)).strip() for each in self.sections)


@dataclass(frozen=True)
class _Line:
    """A sentence, or with a level a heading."""

    text: str
    level: int = 0


def read_page(text: str) -> Page:
    """What stands directly under the title is a section with the title as its heading."""
    text = _FRONT_MATTER.sub("", text.removeprefix("\ufeff").replace("\r\n", "\n"))
    text = _GREATER.sub(r"\1\\>", _BULLET.sub(r"\1- ", text))
    # Plain text indents its prose, which Markdown would take for code.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).disable("code")
    blocks = SyntaxTreeNode(parser.parse(text)).children
    lines = [line for block in blocks for line in _block(block, may_head=True) if re.search(r"\w", line.text)]
    lines = _without_empty_sections(_settle_headings(lines))
    title = lines.pop(0).text.rstrip(":") if _has_title(lines) else ""
    return Page(title, tuple(_sections(lines, title)))


def _settle_headings(lines: list[_Line]) -> list[_Line]:
    """A page marks its headings in one way, so a line that only looks like one counts where there is no surer kind."""
    surest = max(min((line.level for line in lines[1:] if line.level), default=_LABEL), _BARE - 1)
    return lines[:1] + [replace(line, level=0) if line.level > surest else line for line in lines[1:]]


def _without_empty_sections(lines: list[_Line]) -> list[_Line]:
    """A heading over nothing may say something itself, so it counts as a sentence."""
    ends = [line.level for line in lines[1:]] + [1]
    return [
        replace(line, level=0) if 0 < end <= line.level and (at or len(lines) == 1) else line
        for at, (line, end) in enumerate(zip(lines, ends, strict=False))
    ]


def _has_title(lines: Sequence[_Line]) -> bool:
    if not (lines and lines[0].level):
        return False
    first, *others = (line.level for line in lines if line.level)
    return first == _BARE or bool(lines[1].level) or all(first < level for level in others)


def _sections(lines: Sequence[_Line], title: str) -> Iterator[Section]:
    above: list[_Line] = []
    for is_heading, group in groupby(lines, lambda line: bool(line.level)):
        if is_heading:
            for heading in group:
                above = [*(each for each in above if each.level < heading.level), heading]
        else:
            path = " / ".join(each.text.rstrip(":") for each in above)
            yield Section(path or title, tuple(line.text for line in group))


def _block(node: SyntaxTreeNode, *, may_head: bool = False) -> list[_Line]:
    match node.type:
        case "heading":
            return [_Line(_one_line(_words(node)), int(node.tag[1:]))]
        case "paragraph":
            return _paragraph(_TASK_BOX.sub("", _words(node)).split("\n"), may_head=may_head)
        case "table":
            return list(_rows(node))
        case "fence":
            return [_Line(_one_line(line)) for line in node.content.splitlines()]
        case "html_block":
            return list(_html(node.content))
        case _:
            return _container(node, may_head=may_head)


def _container(node: SyntaxTreeNode, *, may_head: bool) -> list[_Line]:
    """A list or a quotation."""
    are_headings = may_head and node.type == "ordered_list" and _is_outline(node)
    return [line for child in node.children for line in _item(child, may_head=are_headings)]


def _is_outline(numbered: SyntaxTreeNode) -> bool:
    """Whether the numbers are those of sections: each item stands alone, or has text under its first line."""
    items = numbered.children
    return len(items) == 1 or all("\n" in _words(item) or item.children[1:] for item in items)


def _item(node: SyntaxTreeNode, *, may_head: bool = False) -> list[_Line]:
    """An item that ends in a colon begins each of the items under it."""
    if node.type != "list_item":
        return _block(node)
    lines: list[_Line] = []
    for child in node.children:
        found = _block(child, may_head=may_head and not lines)
        if found and child.type.endswith("_list") and lines and lines[-1].text.endswith(":"):
            lead = lines.pop().text
            found = [replace(line, text=f"{lead} {line.text}") for line in found]
        lines += found
    return lines


def _paragraph(rows: list[str], *, may_head: bool = False) -> list[_Line]:
    rows = [row for row in map(_one_line, rows) if row]
    if may_head and (level := _level(rows)):
        return [_Line(rows[0], level), *_paragraph(rows[1:])]
    return [_Line(sentence) for sentence in sentences(_unwrap(rows))]


def _unwrap(rows: Sequence[str]) -> str:
    """Prose ends in a stop, and its line breaks are wraps. Notes do not, and have one short statement a line."""
    is_prose = rows and _ENDED.search(rows[-1])
    return "".join(row + (" " if is_prose or len(row) >= _FULL_ROW else "\n") for row in rows)


def _level(rows: Sequence[str]) -> int:
    """The level of the first row, if it looks like a heading."""
    found = _TITLE.fullmatch(rows[0]) if rows else None
    if not found or found[1][0].islower() or len(found[1].split()) > _TITLE_WORDS:
        return 0
    if found[2]:
        return _LABEL
    return _BARE if len(rows) == 1 or (rows[1][0].isupper() and _ENDED.search(rows[-1])) else 0


def _rows(table: SyntaxTreeNode) -> Iterator[_Line]:
    headers, *rows = ([_one_line(_words(cell)) for cell in row.children] for part in table for row in part.children)
    for row in rows:
        cells = (f"{header}: {cell}" if header else cell for header, cell in zip(headers, row, strict=True) if cell)
        yield _Line(f"{'; '.join(cells).removesuffix('.')}.")


def _html(text: str) -> Iterator[_Line]:
    for part in _LINE_TAG.split(_COMMENT.sub("", text)):
        yield from _paragraph(unescape(_strip_tags(part)).split("\n"))


def _strip_tags(text: str) -> str:
    """Only the tags that pages use: `a<b and c>d` is not one."""
    return _WORD_TAG.sub("", _GAP_TAG.sub(" ", _LINE_TAG.sub(" ", _COMMENT.sub("", text))))


def _words(node: SyntaxTreeNode) -> str:
    """Text that is struck through no longer holds, and goes."""
    match node.type:
        case "text" | "code_inline":
            return node.content
        case "softbreak" | "hardbreak":
            return "\n"
        case "html_inline":
            return _strip_tags(node.content)
        case "s":
            return ""
    text = ""
    for child in node.children:
        is_arithmetic = child.type in ("em", "strong") and re.search(r"[\w)]$", text)
        text += f"{child.markup}{_words(child)}{child.markup}" if is_arithmetic else _words(child)
    return text


def _one_line(text: str) -> str:
    return " ".join(text.split())
