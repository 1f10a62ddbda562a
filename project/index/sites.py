"""A place that refers, or may refer, to a symbol."""

from dataclasses import dataclass

from .names import File, Symbol, Use


@dataclass(frozen=True)
class Site:
    source: File
    line: int
    offset: int | None
    """Where the symbol's own name is written, if it is."""
    kind: str = ""
    why: str = ""
    """Why it is uncertain. Empty if it is not."""
    likely: bool = False
    use: Use | None = None
    rivals: frozenset[Symbol] = frozenset()
    """What else the same place may stand for, as when its receiver is one of two classes."""

    @staticmethod
    def at(use: Use, name: str, *, kind: str = "", why: str = "", likely: bool = False, which: int = 0) -> "Site":
        if use.role == "string":
            offset = use.source.find(use.node, name, which)
        else:
            offset = use.offset if use.name == name else None
        line = use.line if offset is None else use.source.position(offset)[0]
        return Site(use.source, line, offset, kind, why, likely and offset is not None, use)
