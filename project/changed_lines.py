"""Which statements of a function a change touches."""

from collections.abc import Sequence
from difflib import SequenceMatcher

Statement = tuple[int, int, str]
"""Its line, its depth and its fingerprint, as `guest.syntax.statements` gives them."""


def changed_lines(old: Sequence[Statement], new: Sequence[Statement], *, deletions: bool = False) -> set[int]:
    """With `deletions`, a statement that is gone counts against its neighbour, which runs where it did."""
    matcher = SequenceMatcher(None, [each[2] for each in old], [each[2] for each in new], autojunk=False)
    lines: set[int] = set()
    for kind, gone, _, start, end in matcher.get_opcodes():
        if kind == "delete" and deletions:
            follows = start < len(new) and new[start][1] == old[gone][1]
            lines.add(new[start if follows else max(start - 1, 0)][0])
        elif kind != "equal":
            lines.update(line for line, _, _ in new[start:end])
    return lines
