"""Writing a value as an expression that a person can read, and running such source."""

from __future__ import annotations

import enum
import inspect
import math
import re
import sys
from functools import lru_cache, reduce
from importlib import import_module
from pathlib import PurePath
from types import CodeType, SimpleNamespace
from typing import Any, Callable, Collection, Iterable

from .....sandbox.guest.source import prefixes
from .records import IMPORTED, readable

LONGEST = 240
_DEEPEST, _WIDEST = 5, 24
_LITERALS = (type(None), bool, int, str, bytes, range, slice, complex)
_BY_REPR = ("decimal", "datetime", "fractions", "uuid", "zoneinfo", "ipaddress")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|(?:(\w+)\.)?([A-Za-z_]\w*)(?=[(.])""")


class Unwritable(Exception):
    """No readable expression gives the value."""


class _Imports:
    @staticmethod
    @lru_cache(maxsize=None)
    def __getitem__(key: str) -> Any:
        module, _, name = key.partition(":")
        return getattr(import_module(module), name) if name else import_module(module)


def new_namespace() -> dict[str, Any]:
    return {IMPORTED: _Imports()}


@lru_cache(maxsize=1 << 15)
def _compiled(source: str, mode: str) -> CodeType:
    return compile(source, "<example>", mode)


def evaluate(source: str, names: dict[str, Any] | None = None) -> Any:
    return eval(_compiled(source, "eval"), names or new_namespace())  # nosec B307: confined


def execute(statements: Iterable[str], names: dict[str, Any]) -> None:
    for statement in statements:
        exec(_compiled(statement, "exec"), names)  # nosec B102: confined


def imported(module: str, name: str = "") -> str:
    return f'{IMPORTED}["{module}:{name}"]'


def find_homes(sources: Iterable[str]) -> dict[str, list[str]]:
    """For each name that `sources` import, the packages around its module that have it too."""
    keys = {key for source in sources for key in re.findall(r'_\["([\w.]+:\w+)"\]', source)}
    return {key: _homes(*key.split(":")) for key in keys}


def _homes(module: str, name: str) -> list[str]:
    holders = {each: getattr(sys.modules.get(each), name, None) for each in prefixes(module)}
    return [each for each, value in holders.items() if value is holders[module]]


class Writer:
    def __init__(self, code: Collection[str], tests: Collection[str]) -> None:
        """`code` and `tests` are the project's files."""
        self._code, self._tests = code, tests
        self.origins: dict[int, tuple[object, str]] = {}
        """By an object's id: the object, and the call that gave it to a test."""

    def is_own(self, thing: object) -> bool:
        """Whether the project's code defines this class or function."""
        return _file_of(thing) in self._code

    def write(self, value: object) -> str:
        """Empty if it cannot be written. An object may come out without some of its private state."""
        try:
            source = self._write(value, _DEEPEST)
        except Exception:  # Any of the project's methods may raise.
            return ""
        return source if len(readable(source)) <= LONGEST else ""

    def name(self, thing: Any) -> str:
        """Raises Unwritable unless a class or function can be imported from elsewhere than a test."""
        module, (first, *rest) = getattr(thing, "__module__", None) or "", thing.__qualname__.split(".")
        found = reduce(lambda holder, name: getattr(holder, name, None), [first, *rest], sys.modules.get(module))
        if found is not thing or _file_of(thing) in self._tests or not all(map(str.isidentifier, module.split("."))):
            raise Unwritable
        return ".".join([first if module == "builtins" else imported(_public(module, first), first), *rest])

    def _write(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind in _LITERALS or kind is float:
            return _literal(value)
        if not depth:
            raise Unwritable
        if isinstance(value, enum.Enum):
            return f"{self.name(kind)}.{value.name}" if value.name in kind.__members__ else self._flags(value)
        if isinstance(value, type) or inspect.isroutine(value):
            return self.origins[id(value)][1] if id(value) in self.origins else self.name(value)
        return _library_value(value) or self._composite(value, lambda part: self._write(part, depth - 1))

    def _flags(self, value: enum.Enum) -> str:
        return f"{self.name(type(value))}({value.value!r})"

    def _composite(self, value: Any, write: Callable[[object], str]) -> str:
        if isinstance(value, (list, tuple, set, frozenset, dict)) and not hasattr(value, "_fields"):
            return _collection(value, write)
        is_record = any(hasattr(type(value), name) for name in ("_fields", "__dataclass_fields__", "__attrs_attrs__"))
        if id(value) in self.origins and not is_record:
            return self.origins[id(value)][1]
        if not (self.is_own(type(value)) or type(value) is SimpleNamespace):
            raise Unwritable
        return f"{self.name(type(value))}({', '.join(_constructor_arguments(value, write))})"


def _file_of(thing: object) -> str:
    return getattr(sys.modules.get(getattr(thing, "__module__", None) or ""), "__file__", None) or ""


def _public(module: str, name: str) -> str:
    """`pathlib._local.Path` is `pathlib.Path` in every Python."""
    outer = module.partition("._")[0]
    return outer if getattr(sys.modules.get(outer), name, None) is getattr(sys.modules[module], name) else module


def _literal(value: Any) -> str:
    if type(value) is not float or math.isfinite(value):
        return repr(value)
    if math.isnan(value):
        raise Unwritable
    return f"float('{value}')"


def _library_value(value: object) -> str:
    module = type(value).__module__.partition(".")[0]
    if isinstance(value, PurePath):
        return f"{imported('pathlib', 'Path' if hasattr(value, 'exists') else type(value).__name__)}({str(value)!r})"
    if module not in _BY_REPR:
        return ""
    source = _TOKEN.sub(lambda match: imported(match[1] or module, match[2]) if match[2] else match[0], repr(value))
    if evaluate(source) != value:
        raise Unwritable
    return source


def _collection(value: Any, write: Callable[[object], str]) -> str:
    if len(value) > _WIDEST:
        raise Unwritable
    if isinstance(value, dict):
        return "{" + ", ".join(f"{write(key)}: {write(item)}" for key, item in value.items()) + "}"
    items = list(map(write, value))
    if isinstance(value, list):
        return f"[{', '.join(items)}]"
    if isinstance(value, tuple):
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    display = "{" + ", ".join(sorted(items)) + "}" if items else ""
    return f"frozenset({display})" if isinstance(value, frozenset) else display or "set()"


def _constructor_arguments(value: object, write: Callable[[object], str]) -> Iterable[str]:
    """Each parameter gets the attribute of its name. One that takes any keyword gets the other public ones."""
    signature = inspect.signature((lambda **_: None) if type(value) is SimpleNamespace else type(value))
    for parameter in signature.parameters.values():
        is_rest = parameter.kind is parameter.VAR_KEYWORD
        given = _other_attributes(value, signature.parameters) if is_rest else _attribute(value, parameter)
        yield from (f"{name}={write(each)}" for name, each in given.items())


def _other_attributes(value: object, known: Collection[str]) -> dict[str, object]:
    held = getattr(value, "__dict__", {}).items()
    return {name: each for name, each in held if name[0] != "_" and name not in known and each is not None}


def _attribute(value: object, parameter: inspect.Parameter) -> dict[str, object]:
    held = [getattr(value, each) for each in (parameter.name, f"_{parameter.name}") if hasattr(value, each)]
    if held:
        return {} if _is_default(held[0], parameter.default) else {parameter.name: held[0]}
    if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
        raise Unwritable
    return {}


def _is_default(value: object, default: object) -> bool:
    return value is default or (type(value) is type(default) and (value == default) is True)
