"""Names in a condition that stand for nothing, and what they may have been meant for."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Set
from difflib import get_close_matches

SPECIAL = frozenset({"_", "__return__", "__old__"})


def meant(name: str, known: Set[str]) -> str:
    """The known name that it is, or that is a slip of the hand away. Empty if there is none."""
    swapped = (f"{name[:at]}{name[at + 1]}{name[at]}{name[at + 2 :]}" for at in range(len(name) - 1))
    close = (each for spelling in (name, *swapped) for each in get_close_matches(spelling, sorted(known), 1, 0.8))
    return next(close, "")


def unknown_names(source: str, known: Set[str]) -> list[str]:
    """A phrase for each, with its own last mark."""
    known, built_in = known | SPECIAL, set(vars(builtins))
    phrases = []
    for name in sorted(_free_names(source) - known - built_in):
        close = "__return__" if name == "result" else meant(name, known) or meant(name, built_in)
        phrases.append(f"`{name}` is not defined" + (f"; did you mean `{close}`?" if close else "."))
    return phrases


def _free_names(source: str) -> set[str]:
    nodes = list(ast.walk(ast.parse(source.strip(), mode="eval")))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    return {node.id for node in names} - own - {node.id for node in names if isinstance(node.ctx, ast.Store)}
