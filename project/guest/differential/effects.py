"""What a call does besides returning: to the project's globals, to the log, to files and to the system."""

from __future__ import annotations

import hashlib
import logging
import operator
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from .versions import Version, plain

_DEEPEST = 4
_LARGEST = 20_000
"""Items of one global that are watched."""
_WRITING = os.O_WRONLY | os.O_RDWR
_EVENTS = {"os.remove": 1, "os.rename": 2, "os.mkdir": 1, "os.rmdir": 1, "os.putenv": 2, "os.system": 1}
"""Audit events, and how many of their arguments tell what is done."""
_listeners: list[_System] = []


@contextmanager
def record_effects(version: Version) -> Iterator[dict[str, str]]:
    """Once the block has ended, the effects by their kind. The globals are put back, so each call starts alike."""
    effects: dict[str, str] = {}
    state, log, system = _Globals(version.modules), _Log(), _System()
    root, level = logging.getLogger(), logging.getLogger().level
    root.addHandler(log)
    root.setLevel(logging.DEBUG)
    _listeners.append(system)
    try:
        yield effects
    finally:
        _listeners.remove(system)
        root.removeHandler(log)
        root.setLevel(level)
        found = {**state.restore(), "logs": ", ".join(log.lines), "does": ", ".join(system.described())}
        effects.update({kind: version.without_roots(text) for kind, text in found.items() if text})


class _Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(Exception):
            self.lines.append(f"{record.levelname} {record.getMessage()!r}")


class _System:
    def __init__(self) -> None:
        self._done: list[str] = []
        self._written: dict[Path, int] = {}
        """Each file, and where the writing starts."""

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)) and arguments[2] & _WRITING:
            file = Path(arguments[0])
            self._written.setdefault(file, file.stat().st_size if arguments[2] & os.O_APPEND and file.exists() else 0)
        elif event in _EVENTS:
            self._done.append(f"{event}{arguments[: _EVENTS[event]]!r}")
        elif event in ("subprocess.Popen", "socket.connect"):
            self._done.append(f"{event}({arguments[1]!r})")

    def described(self) -> Iterator[str]:
        yield from self._done
        for file, start in self._written.items():
            with suppress(OSError):
                data = file.read_bytes()[start:] if file.is_file() else b""
                rest = f" ({hashlib.sha256(data).hexdigest()[:8]})" if data[80:] else ""
                yield f"write {data[:80]!r}{rest} to {file}"


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    for listener in _listeners:
        listener.hear(event, arguments)


sys.addaudithook(_audit)


class _Globals:
    """Shallow copies of the namespaces and containers that the globals lead to. Objects keep their identity."""

    def __init__(self, modules: dict[str, ModuleType]) -> None:
        self._own = set(modules)
        self._spaces = [(vars(module), _variables(module)) for module in modules.values()]
        self._holders = [(name, value, self._inside(value)) for _, each in self._spaces for name, value in each.items()]

    def restore(self) -> dict[str, str]:
        """Returns the new values, by the name alone: a refactoring may move a variable, or import it elsewhere."""
        touched = [(name, value, parts) for name, value, parts in self._holders if _differs(parts)]
        changed = {name: _described(value) for name, value, _ in touched}
        for space, was in self._spaces:
            changed.update(_rebind(space, was))
        for _, _, parts in touched:
            for part, was in parts:
                _put_back(part, was)
        return {f"sets {name} to": text for name, text in changed.items()}

    def _inside(self, value: object) -> list[tuple[Any, list[Any]]]:
        found: dict[int, tuple[Any, list[Any]]] = {}
        level, size = [value], 0
        for _ in range(_DEEPEST):
            parts = [(each, _items(each)) for each in level if id(each) not in found and self._can_change(each)]
            found.update({id(part): (part, items) for part, items in parts})
            level = [item for _, items in parts for item in items]
            if (size := size + len(level)) > _LARGEST:
                break
        return list(found.values())

    def _can_change(self, value: object) -> bool:
        kind = value if issubclass(type(value), type) else type(value)
        is_own = getattr(kind, "__module__", "") in self._own and hasattr(value, "__dict__")
        return is_own or issubclass(type(value), (dict, list, set, deque))


def _variables(holder: object) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if _is_variable(name, value)}


def _is_variable(name: str, value: object) -> bool:
    """An import can add a module to its package, and Python keeps notes of its own."""
    return not (name.startswith("__") or issubclass(type(value), ModuleType))


def _rebind(space: dict[str, Any], was: dict[str, Any]) -> dict[str, str]:
    """Gives a module's variables their old values again, and returns those that they had got."""
    names = (name for name in {**was, **space} if space.get(name, space) is not was.get(name, was))
    changed = {name: _described(space.get(name)) for name in names if _is_variable(name, space.get(name))}
    for name in changed:
        if name in was:
            space[name] = was[name]
        else:
            del space[name]
    return changed


def _differs(parts: list[tuple[Any, list[Any]]]) -> bool:
    return not all(_same(_items(part), was) for part, was in parts)


def _items(holder: Any) -> list[Any]:
    if isinstance(holder, (list, set, deque)):
        return list(holder)
    return [each for pair in (holder if isinstance(holder, dict) else _variables(holder)).items() for each in pair]


def _same(now: list[Any], was: list[Any]) -> bool:
    return len(now) == len(was) and all(map(operator.is_, now, was))


def _put_back(holder: Any, was: list[Any]) -> None:
    if _same(_items(holder), was):
        return
    with suppress(Exception):
        if isinstance(holder, (list, set, deque)):
            holder.clear()
            (holder.update if isinstance(holder, set) else holder.extend)(was)
        elif isinstance(holder, dict):
            holder.clear()
            for key, value in _pairs(was):
                holder[key] = value
        else:
            for name in _variables(holder).keys() - set(was[::2]):
                delattr(holder, name)
            for name, value in _pairs(was):
                if vars(holder).get(name, holder) is not value:
                    setattr(holder, name, value)


def _pairs(items: list[Any]) -> Iterable[tuple[Any, Any]]:
    return ((items[at], items[at + 1]) for at in range(0, len(items), 2))


def _described(value: object) -> str:
    """Data as it is written, and a class or an object by what it holds."""
    if isinstance(value, type):
        value = {name: each for name, each in _variables(value).items() if not hasattr(each, "__get__")}
    try:
        return repr(plain(value)) if " at 0x" in repr(value) else repr(value)
    except Exception:
        return type(value).__name__
