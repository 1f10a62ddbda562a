"""Blocks as one page, with no script and no outside resource."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ....gates.formats.html import pages
from ..blocks import Block, spans


@dataclass
class _Frame:
    weight: int = 0
    children: dict[str, "_Frame"] = field(default_factory=dict)


def write(blocks: Sequence[Block]) -> str:
    """The first block is the title."""
    template = pages(Path(__file__).parent).get_template("blocks.html.jinja")
    return template.render(blocks=blocks, spans=spans, frames=_frames, kind=lambda block: type(block).__name__)


def _frames(stacks: Mapping[str, int]) -> _Frame:
    root = _Frame(sum(stacks.values()))
    for stack, weight in sorted(stacks.items()):
        node = root
        for name in stack.split(";"):
            node = node.children.setdefault(name, _Frame())
            node.weight += weight
    return root
