"""A live function, and its arguments by slot: `*0` for the first positional one, and a keyword for itself."""

from __future__ import annotations

import collections
import datetime
import decimal
import inspect
import sys
from contextlib import suppress
from types import MappingProxyType
from typing import Any, Dict, Iterable, Mapping, Sequence

from .description import World
from .records import Edit

Call = Dict[str, Any]

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_STANDARD: dict[str, object] = {
    "datetime": datetime,
    **{each.__name__: each for each in (decimal.Decimal, collections.OrderedDict)},
}
_STANDARD["MappingProxyType"] = MappingProxyType


def to_call(arguments: Sequence[object], keywords: Mapping[str, object]) -> Call:
    return {**{f"*{at}": each for at, each in enumerate(arguments)}, **keywords}


def positions(call: Iterable[str]) -> list[int]:
    return sorted(int(slot[1:]) for slot in call if slot[:1] == "*")


class Callee:
    def __init__(self, function: Any, name: str, module: str, world: World) -> None:
        self.function, self.name, self.module = function, name, sys.modules.get(module)
        self.signature = inspect.Signature()
        with suppress(TypeError, ValueError):  # A built-in method may have none.
            self.signature = inspect.signature(function)
        self.parameters = self.signature.parameters
        self.positional = [each for each in self.parameters.values() if each.kind in _POSITIONAL]
        self._names = _Names(vars(self.module) if self.module else {}, world)

    def parameter(self, slot: str) -> inspect.Parameter | None:
        """None for what goes to `*args` or `**kwargs`."""
        if slot[:1] == "*":
            return next(iter(self.positional[int(slot[1:]) :]), None)
        found = self.parameters.get(slot)
        return found if found and "VAR" not in found.kind.name else None

    def label(self, slot: str) -> str:
        parameter = self.parameter(slot)
        return parameter.name if parameter else slot.replace("*", "argument")

    def evaluate(self, source: str, old: object = None) -> Any:
        return eval(source, {**_STANDARD, "_": old}, self._names)  # nosec B307: confined

    def apply(self, edits: Iterable[Edit], call: Call) -> Call:
        call = dict(call)
        for slot, source, attribute in edits:
            if attribute:
                setattr(call[slot], attribute, self.evaluate(source))
            elif source[:1] == "*":
                call[slot] = call.pop(source)
            elif source:
                call[slot] = self.evaluate(source, call.get(slot))
            else:
                del call[slot]
        return call

    def split(self, call: Call) -> tuple[list[Any], dict[str, Any]]:
        return [call[f"*{at}"] for at in positions(call)], {
            slot: each for slot, each in call.items() if slot[:1] != "*"
        }

    def join(self, texts: Mapping[str, str]) -> str:
        """An argument list."""
        arguments, keywords = self.split(dict(texts))
        return ", ".join([*arguments, *map("=".join, keywords.items())])

    def is_asked(self, condition: str, call: Call) -> bool:
        arguments, keywords = self.split(call)
        try:
            bound = self.signature.bind(*arguments, **keywords)
        except TypeError:
            return True
        bound.apply_defaults()
        try:
            return bool(eval(condition, {**vars(self.module), **bound.arguments}))  # nosec B307: confined
        except Exception:
            return False


class _Names(dict):  # pyright: ignore[reportMissingTypeArgument]
    """What an expression may name: a class of the function's module, or else of any of the project's."""

    def __init__(self, own: Mapping[str, object], world: World) -> None:
        super().__init__()
        self._own, self._world = own, world

    def __missing__(self, name: str) -> object:
        if name not in (*_STANDARD, "_") and name not in vars(sys.modules["builtins"]):
            for space in (self._own, *map(vars, self._world.modules())):
                if issubclass(type(space.get(name)), type):
                    return self.setdefault(name, space[name])
        raise KeyError(name)
