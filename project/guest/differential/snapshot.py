"""Shallow copies of all that a call can change in memory, to tell which globals it set and to put everything back."""

from __future__ import annotations

import operator
from collections import OrderedDict, deque
from contextlib import suppress
from functools import partial
from itertools import chain
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, Iterable

from .description import Description, World, attributes_of, unhooked

_GLOBAL_DEPTH, _ARGUMENT_DEPTH = 4, 24
_LARGEST = 20_000
"""Items under one root that are watched."""
_CONTAINERS = (OrderedDict, dict, list, set, deque, bytearray)


class _Copy:
    """What one container, object or closure's cell holds. Everything in it keeps its identity."""

    def __init__(self, holder: Any, base: Any) -> None:
        self._holder, self._base = holder, base
        self.items = self._items()

    def differs(self) -> bool:
        now = self._items()
        return len(now) != len(self.items) or not all(map(operator.is_, now, self.items))

    def put_back(self) -> None:
        holder, base, half = self._holder, self._base, len(self.items) // 2
        pairs = dict(zip(self.items[:half], self.items[half:])) if base in (OrderedDict, dict, object, type) else {}
        if base is CellType:
            holder.cell_contents = self.items[0]
        elif base in (object, type):
            for name in self._variables().keys() - pairs.keys():
                base.__delattr__(holder, name)
            for name, value in pairs.items():
                base.__setattr__(holder, name, value)
        else:
            self._refill(pairs)

    def _refill(self, pairs: dict[Any, Any]) -> None:
        self._base.clear(self._holder)
        for key, value in pairs.items():
            self._base.__setitem__(self._holder, key, value)
        if self._base in (list, set, deque, bytearray):
            getattr(self._base, "update" if self._base is set else "extend")(self._holder, self.items)

    def _items(self) -> list[Any]:
        base = self._base
        if base in (OrderedDict, dict):
            return [*base.keys(self._holder), *base.values(self._holder)]
        if base in (object, type):
            variables = self._variables()
            return [*variables, *variables.values()]
        if base is CellType:
            with suppress(ValueError):
                return [self._holder.cell_contents]
            return []
        return list(base.__iter__(self._holder))

    def _variables(self) -> dict[str, Any]:
        return class_variables(self._holder) if self._base is type else attributes_of(self._holder)


class Snapshot:
    def __init__(self, world: World, arguments: Iterable[object]) -> None:
        self._world = world
        self._seen: set[int] = set()
        self._arguments = self._copy(list(arguments), _ARGUMENT_DEPTH)
        # The tests' own modules count too: a stub there may keep a list of its calls.
        self._spaces = [(vars(each), _Copy(vars(each), dict), dict(vars(each))) for each in world.modules()]
        named = ((name, value) for _, _, was in self._spaces for name, value in was.items())
        copied = ((name, value, self._copy([value], _GLOBAL_DEPTH)) for name, value in named if _is_state(name, value))
        self._globals = [each for each in copied if each[2]]

    def has_changed_arguments(self) -> bool:
        return any(map(_Copy.differs, self._arguments))

    def restore(self) -> dict[str, str]:
        """Returns the globals' new values, by the name alone: a refactoring may move one, or import it elsewhere."""
        description = Description(self._world, libraries="public")
        touched = [each for each in self._globals if any(map(_Copy.differs, each[2]))]
        changed = {name: _describe(value, description) for name, value, _ in touched}
        for space, copy, was in self._spaces:
            if copy.differs():
                changed.update(_rebind(space, was, description))
        for copy in filter(_Copy.differs, chain(self._arguments, *map(operator.itemgetter(2), touched))):
            copy.put_back()
        return {f"sets {name} to": text for name, text in changed.items() if name not in self._world.one_sided}

    def _copy(self, level: list[Any], depth: int) -> list[_Copy]:
        copies: list[_Copy] = []
        size = 0
        while level and depth and size <= _LARGEST:
            fresh = self._unseen(level)
            made = [_Copy(each, base) for each in fresh for base in self._bases(each)]
            level = [*chain(*(each.items for each in made)), *chain(*map(_fixed_parts, fresh))]
            copies += made
            depth, size = depth - 1, size + len(level)
        return copies

    def _unseen(self, values: list[Any]) -> list[Any]:
        fresh = {id(each): each for each in values if type(each) not in (str, int) and id(each) not in self._seen}
        self._seen.update(fresh)
        return list(fresh.values())

    def _bases(self, value: object) -> list[Any]:
        """The ways in which a value can change."""
        kind = type(value)
        if issubclass(kind, type):
            return [type] if self._world.owns(value) else []  # pyright: ignore[reportArgumentType]
        bases = [each for each in (*_CONTAINERS, CellType) if issubclass(kind, each)][:1]
        return [*bases, object] if self._world.owns(kind) else bases


def class_variables(kind: type) -> dict[str, Any]:
    return {name: each for name, each in vars(kind).items() if name[:2] != "__" and not hasattr(type(each), "__get__")}


def _fixed_parts(value: Any) -> Iterable[object]:
    kind = type(value := unhooked(value))
    if kind is FunctionType:
        return (*(value.__closure__ or ()), *(value.__defaults__ or ()), value.__kwdefaults__)
    if kind in (MethodType, type([].append)):
        return [value.__self__]
    if kind is partial:
        return value.func, value.args, value.keywords
    return next((each.__iter__(value) for each in (tuple, frozenset) if issubclass(kind, each)), ())


def _is_state(name: str, value: object) -> bool:
    return _is_variable(name, value) and type(value) is not FunctionType


def _is_variable(name: str, value: object) -> bool:
    """An import can add a module to its package, and Python keeps notes of its own."""
    return not (name.startswith("__") or issubclass(type(value), ModuleType))


def _rebind(space: dict[str, Any], was: dict[str, Any], description: Description) -> dict[str, str]:
    """Gives a module's variables their old values again, and returns those that they had got."""
    names = [name for name in {**was, **space} if space.get(name, space) is not was.get(name, was)]
    changed = {name: _describe(space.get(name), description) for name in names if _is_variable(name, space.get(name))}
    for name in changed:
        if name in was:
            space[name] = was[name]
        else:
            del space[name]
    return changed


def _describe(value: Any, description: Description) -> str:
    return description.text(class_variables(value) if issubclass(type(value), type) else value)
