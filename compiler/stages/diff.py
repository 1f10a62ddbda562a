"""A change's text, as its approver sees it."""

import difflib
import io
from collections.abc import Iterable

from ...sandbox.guest.source import word_pattern
from ..results import Diff, Note
from ..workspace import Changes, Workspace

_PLACES = 8


def publish_diff(work: Workspace, changes: Changes) -> Diff:
    return work.session.publish(Diff(diff_text(work, changes), sorted(changes)))


def diff_text(work: Workspace, changes: Changes) -> str:
    gone = {work.read(path): path for path, content in changes.items() if content is None}
    added = {path: content for path, content in changes.items() if work.read(path) is None}
    moves = {gone[data]: path for path, data in added.items() if data in gone}
    lines = [f"rename from {old}\nrename to {new}" for old, new in moves.items()]
    for path in sorted(changes.keys() - {*moves, *moves.values()}):
        lines += _diff(work, path, changes)
    return "\n".join(lines)


def _diff(work: Workspace, path: str, changes: Changes) -> Iterable[str]:
    old = "/dev/null" if work.read(path) is None else f"a/{path}"
    new = "/dev/null" if changes[path] is None else f"b/{path}"
    lines = diff_lines(work.text(path), work.text(path, changes), old, new)
    if lines or work.read(path) == changes[path]:
        return lines
    return [f"--- {old}", f"+++ {new}", "\\ The file is empty, or only its encoding or line ends differ"]


def diff_lines(before: str, after: str, old_name: str, new_name: str) -> list[str]:
    """A unified diff. As in git's, only a newline ends a line, and a last line without one says so."""
    old, new = (io.StringIO(text, newline="\n").readlines() for text in (before, after))
    return [
        line.removesuffix("\n") if line.endswith("\n") else f"{line}\n\\ No newline at end of file"
        for line in difflib.unified_diff(old, new, old_name, new_name)
    ]


def note_mentions(work: Workspace, changes: Changes, word: str, paths: Iterable[str], where: str) -> None:
    pattern = word_pattern(word)
    places = [
        f"{path}:{number}"
        for path in paths
        for number, line in enumerate(work.text(path, changes).split("\n"), 1)
        if pattern.search(line)
    ]
    if places:
        more = f" and {len(places) - _PLACES:,} more" if len(places) > _PLACES else ""
        work.session.publish(Note(f"`{word}` is still written {where}: {', '.join(places[:_PLACES])}{more}."))
