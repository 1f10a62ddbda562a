"""Several versions of one project, alive in one process, and what a call does in each."""

from __future__ import annotations

import asyncio
import copy
import dataclasses
import enum
import inspect
import sys
from collections.abc import Iterator
from functools import reduce
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any, NamedTuple

from .description import World

_DEEPEST = 8
_LONGEST_ITERATOR = 1000


class CallResult(NamedTuple):
    result: Any
    error: BaseException | None
    arguments: dict[str, Any]
    """The arguments as the call left them."""

    def plain(self) -> object:
        """Without an error's text, which CrossHair cannot compare."""
        return plain(self.result), self.error and type(self.error).__name__, plain(self.arguments)


class Version:
    def __init__(self, roots: list[str], module: str, name: str) -> None:
        self._roots, self.world = roots, World(roots)
        self.modules: dict[str, ModuleType] = {}
        with self:
            self.module = import_module(module)
        *owners, last = name.split(".")
        self.owner = reduce(getattr, owners, self.module)
        member = inspect.getattr_static(self.owner, last)
        self.function = getattr(member, "fget", None) or getattr(member, "__func__", None) or member
        self.signature = inspect.signature(self.function)

    def __enter__(self) -> None:
        """While inside, the project's modules are those of this version."""
        sys.path[:0] = self._roots
        sys.modules.update(self.modules)
        self._size = len(sys.modules)

    def __exit__(self, *_error: object) -> None:
        if len(sys.modules) != self._size:
            self.modules = {name: each for name, each in list(sys.modules.items()) if self._is_own(each)}
        for name in self.modules:
            del sys.modules[name]
        del sys.path[: len(self._roots)]

    def _is_own(self, module: ModuleType) -> bool:
        spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
        places = [spec.origin or "", *getattr(spec.submodule_search_locations, "_path", ())] if spec else []
        return any(place.startswith(tuple(self._roots)) for place in places)

    def call(self, arguments: dict[str, Any]) -> CallResult:
        """Arguments that this version does not take are left out."""
        own: Any = {name: value for name, value in arguments.items() if name in self.signature.parameters}
        call = inspect.BoundArguments(self.signature, own)
        try:
            return CallResult(_run_to_end(self.function(*call.args, **call.kwargs)), None, arguments)
        except (Exception, SystemExit) as error:
            return CallResult(None, error, arguments)

    def port(self, value: Any) -> Any:
        """A copy of symbolic data, made of this version's classes."""
        kind = type(value)
        if not (isinstance(value, enum.Enum) or dataclasses.is_dataclass(kind)):
            return self._port_container(value)
        own: Any = reduce(
            getattr, kind.__qualname__.split("."), self.modules.get(kind.__module__) or sys.modules[kind.__module__]
        )
        if isinstance(value, enum.Enum):
            return own[value.name]
        ported = object.__new__(own)
        for field in dataclasses.fields(kind):
            object.__setattr__(ported, field.name, self.port(getattr(value, field.name)))
        return ported

    def _port_container(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.port(item) for item in value]
        if isinstance(value, dict):
            return {self.port(key): self.port(item) for key, item in value.items()}
        return copy.deepcopy(value)


def _run_to_end(result: Any) -> Any:
    if inspect.iscoroutine(result):
        return asyncio.run(result)
    return list(islice(result, _LONGEST_ITERATOR)) if isinstance(result, Iterator) else result


def plain(value: Any, depth: int = 0) -> object:
    """A value that is equal across versions where the data and the names of its types are."""
    name = type(value).__name__
    if isinstance(value, (int, float, str, bytes, type(None))) and not isinstance(value, enum.Enum):
        return name, value
    if depth > _DEEPEST:
        return name
    return name, _parts(value, depth + 1)


def _parts(value: Any, depth: int) -> object:
    if isinstance(value, (list, tuple)):
        return [plain(item, depth) for item in value]
    if isinstance(value, dict):
        return [(plain(key, depth), plain(item, depth)) for key, item in value.items()]
    if isinstance(value, (set, frozenset)):
        return sorted(repr(plain(item, depth)) for item in value)
    return _state(value, depth)


def _state(value: Any, depth: int) -> object:
    if isinstance(value, enum.Enum):
        return value.name
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name), depth) for field in dataclasses.fields(value)]
    return plain(vars(value), depth) if getattr(value, "__dict__", None) else value
