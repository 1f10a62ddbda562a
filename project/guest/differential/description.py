"""A value as text that is equal in two processes, and in two versions of a project, where the value is.

A description is made from a value's structure and runs none of the project's code, so a test is not disturbed by it.
"""

from __future__ import annotations

import io
import os
import re
import sys
import tempfile
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import suppress
from dis import opname
from enum import Enum
from functools import partial
from itertools import islice
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Iterable, Sequence

from ..records import digest

HOOKED = "__forge_hooked__"
"""The attribute of a hook that holds itself and the function behind it."""
OPAQUE = "<opaque "
_SCALARS = frozenset(
    (type(None), bool, int, float, complex, str, bytes, bytearray, range, slice, type(...), type(NotImplemented))
)
_BASES = (int, float, str, bytes)
_BRACKETS = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", deque: "[]"}
_BY_REPR = {"decimal", "datetime", "fractions", "pathlib", "uuid", "ipaddress", "zoneinfo", "array", "typing"}
_BY_NAME = {"logging", "threading", "_thread", "asyncio", "_pytest", "socket", "sqlite3", "weakref", "_forge"}
_QUERIES = ("QuerySet", "Query", "Result")
"""The lazy results of Django and SQLAlchemy."""
_MAPPINGS = ("Mapper", "ClassManager", "Registry")
"""How SQLAlchemy maps a class. Each row leads there, and it is large and holds nothing of the row."""
_MOST_PARTS, _DEEPEST, _FOREIGN_STEP, _MOST_ITEMS, _LONGEST = 20_000, 24, 5, 200, 4000
_SPLIT_DEPTH = 4


class World:
    """What is the project's own in this process, and which of its names another version lacks."""

    def __init__(self, roots: Sequence[str], one_sided: Iterable[str] = (), tests: Iterable[str] = ()) -> None:
        self.tests = frozenset(tests)
        self.roots = tuple(os.path.join(root, "") for root in roots)  # noqa: PTH118
        self.one_sided = frozenset(one_sided)
        self._own: dict[str, bool] = {}
        places = {**dict.fromkeys(roots, "."), os.path.realpath(tempfile.gettempdir()): "<tmp>"}
        self._places = sorted(places.items(), key=lambda each: -len(each[0]))
        self._unsteady = re.compile(r"(?<= at )0x[0-9a-f]+|(?<= id=')\d+|(?<=<tmp>/)(tmp\w{8}|pytest-of-[^/]+/[^/]+)")

    def hiding_nothing(self) -> World:
        return World([each.rstrip(os.sep) for each in self.roots], (), self.tests)

    def owns(self, kind: type) -> bool:
        name = str(kind.__module__)
        if name not in self._own:
            self._own[name] = self.holds(sys.modules.get(name))
        return self._own[name]

    def holds(self, module: object) -> bool:
        return issubclass(type(module), ModuleType) and str(_namespace(module).get("__file__")).startswith(self.roots)

    def modules(self) -> list[ModuleType]:
        return list(filter(self.holds, list(sys.modules.values())))

    def hides(self, name: str, owners: Sequence[type] = ()) -> bool:
        """A private name that only one version has cannot be compared, and a refactoring may well bring one."""
        if name[:1] != "_" or not self.one_sided:
            return False
        unmangled = name[max(name.find("__", 1), 0) :]
        return not self.one_sided.isdisjoint([name, unmangled, *(f"{each.__name__}.{name}" for each in owners)])

    def steady(self, text: str) -> str:
        """Without addresses, and without the folders that each process has for itself."""
        if "/" in text or " at 0x" in text or " id='" in text:
            for folder, name in self._places:
                text = text.replace(folder, name)
            text = self._unsteady.sub("…", text)
        # A secret that is cut in two would no longer be masked.
        return text if len(text) <= _LONGEST else re.sub(r"\S*$", "", text[:_LONGEST]) + f"…{digest(text)}"


class Description:
    """One pass over some values, and what it met on the way."""

    def __init__(self, world: World, *, libraries: str = "none", consumes: bool = False) -> None:
        """Of objects of `libraries`, "none", the "public" or "all" attributes count. It `consumes` iterators."""
        self._world, self._libraries, self._consumes = world, libraries, consumes
        self._open: set[int] = set()
        self._left = _MOST_PARTS
        self.hidden: list[str] = []
        """The values of the attributes that the world hides."""
        self.captured: list[str] = []
        """The values that the project's closures hold."""
        self.places: dict[int, str] = {}
        """For each list, dict and set among the parts of a state, its path."""
        self.is_cut = False
        """It did not go to the bottom of something."""
        self.has_foreign = False
        """It met a library's object, which a snapshot does not watch."""
        self.has_streams = False
        """It met something whose use cannot be undone, such as an iterator or a file."""

    @property
    def is_complete(self) -> bool:
        return self._left > 0

    @property
    def is_watched(self) -> bool:
        """Whether a snapshot sees every change to what was described."""
        return self.is_complete and not (self.has_foreign or self.has_streams or self.is_cut)

    def text(self, value: object) -> str:
        return self._world.steady(self._text(value, _DEEPEST))

    def state(self, value: Any, path: str, depth: int = _SPLIT_DEPTH) -> dict[str, str]:
        """The parts of a value by their paths, such as `self.counts['tea']`."""
        kind = type(value)
        if kind in (list, dict, set):
            self.places.setdefault(id(value), path)
        if not depth or id(value) in self._open or not self._splits(value):
            return {path: self.text(value)}
        self._open.add(id(value))
        found: dict[str, str] = {}
        for step, part in self._steps(value, depth):
            found.update(self.state(part, path + step, depth - 1))
        self._open.remove(id(value))
        return found

    def _splits(self, value: Any) -> bool:
        kind = type(value)
        if kind is dict:
            return len(value) <= _MOST_ITEMS
        return self._world.owns(kind) and not issubclass(kind, (*_BASES, *_BRACKETS, dict, type, Enum, BaseException))

    def _steps(self, value: Any, depth: int) -> list[tuple[str, object]]:
        if type(value) is dict:
            return [(f"[{self.text(key)}]", each) for key, each in value.items()]
        return [(f".{name}", each) for name, each in self._attributes(value, depth).items()]

    def _text(self, value: Any, depth: int) -> str:
        self._left -= 1
        if type(value) in _SCALARS:
            return hex(value) if type(value) is int and value.bit_length() > _LONGEST else repr(value)
        if id(value) in self._open or depth <= 0 or self._left <= 0:
            self.is_cut |= depth <= 0
            return "…"
        self._open.add(id(value))
        try:
            return self._known(value, depth - 1) or self._object(value, depth - 1)
        except Exception:  # A library's object may refuse anything.
            return f"{OPAQUE}{type(value).__name__}>"
        finally:
            self._open.remove(id(value))

    def _known(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind is dict or kind in _BRACKETS:
            return self._items(value, kind, depth)
        if issubclass(kind, Enum):
            return f"{self._name(kind)}.{value._name_ or value._value_}"
        if issubclass(kind, (type, ModuleType)):
            return self._name(value)
        if kind in (FunctionType, MethodType, BuiltinFunctionType, partial):
            return self._callable(value, depth)
        if kind is re.Pattern:
            return f"re.compile({value.pattern!r}, {value.flags})"
        self.has_foreign |= kind.__module__ == "array"
        return repr(value) if kind is re.Match or kind.__module__.partition(".")[0] in _BY_REPR else ""

    def _items(self, value: Any, base: Any, depth: int) -> str:
        if base in (dict, OrderedDict):
            pairs = (f"{self._text(key, depth)}: {self._text(each, depth)}" for key, each in list(base.items(value)))
            return "{" + ", ".join(pairs) + "}"
        parts = [self._text(each, depth) for each in list(base.__iter__(value))]
        if base in (set, frozenset):
            parts.sort()
        comma = "," if base is tuple and len(parts) == 1 else ""
        text = _BRACKETS[base][0] + ", ".join(parts) + comma + _BRACKETS[base][1]
        if base is set and not parts:
            return "set()"
        return f"{base.__name__}({text})" if base in (frozenset, deque) else text

    def _callable(self, value: Any, depth: int) -> str:
        if type(value) is partial:
            return "partial" + self._text((value.func, *value.args, value.keywords), depth)
        if type(value) is not FunctionType:
            owner = value.__self__
            is_free = owner is None or type(owner) is ModuleType
            return self._name(value) if is_free else f"{self._text(owner, depth)}.{self._name(value)}"
        value = unhooked(value)
        if type(value) is not FunctionType:
            return self._text(value, depth)
        if "<" not in value.__qualname__:
            return f"<function {self._name(value)}>"
        was_cut, held = self.is_cut, [self._text(each, min(depth, 4)) for each in cell_values(value)]
        self.is_cut = was_cut  # What a closure does is told by its calls.
        if held and value.__code__.co_filename in self._world.tests:
            return f"<function holding {', '.join(held)}>"
        self.captured += sorted(held)
        return "<function>"

    def _object(self, value: Any, depth: int) -> str:
        kind, package = type(value), type(value).__module__.partition(".")[0]
        self.has_foreign |= package not in _BY_NAME and not self._world.owns(kind)
        if issubclass(kind, io.IOBase):
            return self._stream(value)
        if self._is_query(kind):
            return self._rows(value, depth)
        if issubclass(kind, Iterator) and (self._consumes or not self._world.owns(kind)):
            return self._iterator(value, depth)
        if "_mock_mock_calls" in _namespace(value):
            return f"<Mock called {self._text(list(map(tuple, value.mock_calls)), depth)}>"
        if _goes_by_name(kind):
            return f"<{kind.__name__}>"
        return self._instance(value, depth if self._world.owns(kind) else depth - _FOREIGN_STEP)

    def _instance(self, value: Any, depth: int) -> str:
        kind = type(value)
        content = self._content(value, max(depth, 2))
        if issubclass(kind, BaseException):
            fields = [f", {name}={self._text(each, depth)}" for name, each in self._attributes(value, depth).items()]
            return f"{self._name(kind)}({content}{''.join(fields)})"
        parts = [f"{name}={self._text(each, depth)}" for name, each in sorted(self._attributes(value, depth).items())]
        if not (content or parts or self._world.owns(kind)) and self._libraries != "none":
            return self._native(value, depth)
        return f"<{' '.join(filter(None, [self._name(kind), content, *parts]))}>"

    def _content(self, value: Any, depth: int) -> str:
        """What an object holds as an instance of a built-in type."""
        kind = type(value)
        if issubclass(kind, BaseException):
            return ", ".join(self._text(each, depth) for each in value.args)
        if base := next((each for each in (OrderedDict, dict, *_BRACKETS) if issubclass(kind, each)), None):
            return self._items(value, base, depth)
        return next((each.__repr__(value) for each in _BASES if issubclass(kind, each)), "")

    def _native(self, value: Any, depth: int) -> str:
        """An object that keeps its state out of Python's sight."""
        name = type(value).__name__
        if type(value) is object or _namespace(value):
            return f"<{name}>"
        if name in ("dict_keys", "dict_values", "dict_items", "mappingproxy", "memoryview"):
            return f"{name}({self._text(dict(value) if name == 'mappingproxy' else list(value), depth + 4)})"
        self.has_streams = True
        with suppress(Exception):
            state = value.__reduce_ex__(2)
            return f"<{name} {self._text(state if isinstance(state, str) else state[1:3], max(depth, 4))}>"
        return f"{OPAQUE}{name}>"

    def _attributes(self, value: Any, depth: int) -> dict[str, object]:
        kind = type(value)
        shows = "all" if self._world.owns(kind) else self._libraries
        found = {} if shows == "none" and kind is not SimpleNamespace else attributes_of(value)
        for name in [each for each in found if self._world.hides(each, kind.__mro__)]:
            self.hidden.append(self._text(found.pop(name), depth))
        return found if shows == "all" else _public(found)

    def _is_query(self, kind: type) -> bool:
        is_library = kind.__module__.startswith(("django.", "sqlalchemy.")) or kind.__name__.endswith("QuerySet")
        return self._libraries == "all" and is_library and kind.__name__.endswith(_QUERIES)

    def _rows(self, query: Any, depth: int) -> str:
        """How a library has put a query together is no behaviour."""
        if not self._consumes:
            return "<iterator>"
        return f"<{type(query).__name__} {self._text(list(islice(query, _MOST_ITEMS)), depth)}>"

    def _stream(self, value: Any) -> str:
        self.has_streams = True
        if value.closed:
            return "<closed file>"
        if self._consumes:
            value.flush()
        held = f" {value.getvalue()!r} at {value.tell()}" if isinstance(value, (io.StringIO, io.BytesIO)) else ""
        return f"<file{held}>"

    def _iterator(self, value: Any, depth: int) -> str:
        self.has_streams = True
        if not self._consumes:
            return "<iterator>"
        items: list[str] = []
        try:
            items.extend(self._text(each, depth) for each in islice(value, _MOST_ITEMS))
        except Exception as error:
            return f"<iterator of [{', '.join(items)}], which then raises {self.error(error)}>"
        return f"<iterator of [{', '.join(items)}{', …' if len(items) == _MOST_ITEMS else ''}]>"

    def error(self, error: BaseException) -> str:
        """Python's own messages of these kinds name variables and operators, which is no behaviour."""
        is_vague = isinstance(error, (TypeError, AttributeError, NameError)) and is_accident(error, self._world)
        return type(error).__name__ if is_vague else self.text(error)

    def _name(self, named: Any) -> str:
        return "_" if self._world.hides(named.__name__) else named.__name__


def _goes_by_name(kind: type) -> bool:
    is_mapping = kind.__module__.startswith("sqlalchemy.orm.") and kind.__name__.endswith(_MAPPINGS)
    return is_mapping or kind.__module__.partition(".")[0] in _BY_NAME


def is_accident(error: BaseException, world: World) -> bool:
    """Whether Python or a library raised a built-in error, and no `raise` in the project."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if not last or type(error).__module__ != "builtins" or isinstance(error, SystemExit):
        return False
    code = last.tb_frame.f_code
    return not (code.co_filename.startswith(world.roots) and "RAISE" in opname[code.co_code[last.tb_lasti]])


def _public(attributes: dict[str, object]) -> dict[str, object]:
    return {name: each for name, each in attributes.items() if name[:1] != "_"}


def unhooked(function: Any) -> Any:
    """`functools.wraps` copies the attribute, so it names the hook too."""
    hook, behind = vars(function).get(HOOKED, (None, None)) if type(function) is FunctionType else (None, None)
    return behind if hook is function else function


def attributes_of(value: object) -> dict[str, Any]:
    found = {name: each for name, each in _namespace(value).items() if not str(name).endswith("__")}
    for owner in type(value).__mro__:
        for name, slot in vars(owner).items() if "__slots__" in vars(owner) else ():
            if type(slot) is MemberDescriptorType:
                with suppress(AttributeError):
                    found[name] = slot.__get__(value)
    return found


def cell_values(function: FunctionType) -> list[object]:
    found = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            found.append(cell.cell_contents)
    return found


def _namespace(value: object) -> dict[str, Any]:
    """Past any `__getattribute__`, since a lazy object would wake."""
    try:
        return object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
