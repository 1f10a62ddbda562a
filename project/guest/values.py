"""Describing a value so that two runs can be compared by their descriptions."""

from __future__ import annotations

import inspect
import re
import tempfile
from enum import Enum
from pathlib import Path
from types import FrameType
from typing import Any

from .records import digest

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_SEQUENCES = (list, tuple, set, frozenset)
_VALUE_MODULES = ("decimal", "datetime", "fractions", "collections", "numpy")
_DEPTH, _WIDTH, _LONGEST = 4, 200, 120
_WILDCARD = 1e9
_APPROX = 1e-6


class Describer:
    def __init__(self, own_packages: set[str]) -> None:
        self._own = own_packages
        folders = "|".join(re.escape(str(each)) for each in (Path.cwd(), tempfile.gettempdir()))
        self._unstable = re.compile(rf"(?:{folders})/[^\s'\"]*|(?<= at )0x[0-9a-f]+|(?<=id=')\d+")
        self.slack = 0.0
        """The tolerances and wildcards that were met since it was last reset."""

    def describe(self, value: object, *, foreign: bool = True) -> str:
        """Without `foreign`, other packages' objects are known only by their type: a request or a connection."""
        try:
            text = self._unstable.sub("…", self._text(value, _DEPTH, foreign))
        except Exception:  # Any of the project's methods may raise.
            text = type(value).__name__
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…{digest(text)}"

    def _text(self, value: Any, depth: int, foreign: bool) -> str:
        if isinstance(value, (*_SCALARS, Enum)):
            return repr(value)
        if not depth:
            return type(value).__name__
        if isinstance(value, dict):
            pairs = list(value.items())[:_WIDTH]
            return "{" + ", ".join(sorted(self._text(pair, depth, foreign) for pair in pairs)) + "}"
        if isinstance(value, _SEQUENCES):
            parts = [self._text(each, depth - 1, foreign) for each in list(value)[:_WIDTH]]
            return "[" + ", ".join(sorted(parts) if isinstance(value, (set, frozenset)) else parts) + "]"
        return self._object(value, depth, foreign)

    def _object(self, value: Any, depth: int, foreign: bool) -> str:
        name, package = type(value).__name__, type(value).__module__.partition(".")[0]
        if package == "_pytest" and name.startswith("Approx"):
            self.slack += _tolerance(value)
            return self._text(value.expected, depth, foreign)
        if name == "_ANY":
            self.slack += _WILDCARD
        if package in self._own and hasattr(value, "__dict__"):
            return name + self._text(vars(value), depth, foreign)
        return repr(value) if foreign or package in self._own or package in _VALUE_MODULES else name


def _tolerance(approx: Any) -> float:
    return float(approx.abs or 0) + float(approx.rel or 0) or _APPROX


def is_plain(value: object, depth: int = _DEPTH) -> bool:
    if isinstance(value, _SEQUENCES):
        return bool(depth) and all(is_plain(each, depth - 1) for each in list(value)[:_WIDTH])
    return type(value) in _SCALARS or type(value).__module__ in ("decimal", "datetime")


def arguments_of(frame: FrameType) -> dict[str, Any]:
    """The parameters of a function that has just been entered, with their values."""
    found = inspect.getargvalues(frame)
    return {name: found.locals.get(name) for name in (*found.args, found.varargs, found.keywords) if name}
