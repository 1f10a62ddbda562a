"""Observing what is no function: a constant's value, that a name is defined, or a class's bases and fields."""

from __future__ import annotations

import dataclasses
import re
import sys
from enum import Enum
from functools import reduce
from importlib import import_module
from typing import Any

from .description import OPAQUE, Description, World
from .records import NAME, RESULT, SHAPE, UNDEFINED, Input, Outcome, Subject

_UNCLEAR = re.compile(f"{OPAQUE}|<iterator>|<function>")


def load(subject: Subject, given: Input) -> Outcome | None:
    """Imports the subject's module. Returns an outcome if that fails."""
    module = subject.function.module
    try:
        import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            return Outcome(given, str(subject.function), aspects={RESULT: UNDEFINED})
        return Outcome(given, f"import {module}", f"raised {type(error).__name__}: {error}".partition("\n")[0])
    return None


def look_up(subject: Subject, given: Input, world: World) -> Outcome:
    if failed := load(subject, given):
        return failed
    try:
        value = reduce(getattr, subject.function.name.split("."), sys.modules[subject.function.module])
    except AttributeError:
        return Outcome(given, str(subject.function), aspects={RESULT: UNDEFINED})
    text, is_clear = _describe(subject.kind, value, world)
    blind = "" if is_clear else "holds what cannot be compared"
    return Outcome(given, str(subject.function), aspects={RESULT: text}, blind=blind)


def _describe(kind: str, value: Any, world: World) -> tuple[str, bool]:
    """With whether the text tells all."""
    if kind in (NAME, SHAPE):
        return "is defined" if kind == NAME else _shape(value), True
    description = Description(world, libraries="all")
    text = description.text(value.value if isinstance(value, Enum) else value)
    return text, description.is_complete and not (description.hidden or description.is_cut or _UNCLEAR.search(text))


def _shape(kind: Any) -> str:
    bases = sorted(each.__name__ for each in getattr(kind, "__mro__", ())[1:-1])
    options = getattr(kind, "__dataclass_params__", None)
    parts = {
        "bases": [each for each in bases if not re.match("_|Generic$|Protocol$", each)],
        "fields": _fields(kind),
        "options": [name for name in ("eq", "order", "frozen") if getattr(options, name, False)],
    }
    return "a class" + "".join(f", with the {name} {', '.join(map(str, each))}" for name, each in parts.items() if each)


def _fields(kind: Any) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [each.name for each in dataclasses.fields(kind)]
    return list(vars(kind).get("_fields") or vars(kind).get("_member_names_") or ())
