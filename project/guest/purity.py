"""Tell whether results and errors are all there is to a function. CrossHair compares nothing else.

To it a mutant that changes what is printed, sent or stored is equivalent. So whatever is not known to be harmless
is taken to have an effect.
"""

from __future__ import annotations

import builtins
import dataclasses
import dis
import enum
import inspect
import typing
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterator

from ...sandbox.guest.effects import AMBIENT, IMPURE_BUILTINS, MUTATORS, PURE_MODULES, REFLECTION

_EFFECTS = IMPURE_BUILTINS | AMBIENT | REFLECTION
_WRITES = MUTATORS | {"STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE"}
_STORES = {"STORE_GLOBAL", "DELETE_GLOBAL", "DELETE_ATTR", "STORE_ATTR"}
_SCALARS = {"int", "float", "complex", "bool", "str", "bytes", "NoneType", "range", "Pattern"}
_SCALARS |= {"Decimal", "Fraction", "date", "datetime", "time", "timedelta", "timezone"}
_CONTAINERS = (list, tuple, set, frozenset, dict)


def is_data(hint: Any, seen: tuple[object, ...] = ()) -> bool:
    """Whether CrossHair can make every value of a type. Of a class with a constructor it makes only new objects."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal or hint in (Ellipsis, *seen):
        return True
    if origin:
        return _is_shape(origin) and all(is_data(each, seen) for each in arguments)
    if dataclasses.is_dataclass(hint):
        return is_pure(hint) and all(is_data(each, (*seen, hint)) for each in typing.get_type_hints(hint).values())
    return isinstance(hint, enum.EnumMeta) or _is_scalar(hint)


def is_pure(value: object) -> bool:
    search = _Search()
    return search.allows(value) and not (search.shares_state and search.names & _WRITES) and not search.names & _EFFECTS


def _is_shape(origin: Any) -> bool:
    names = ("Union", "UnionType", "Sequence", "Mapping")
    return origin in _CONTAINERS or origin is typing.Union or getattr(origin, "__name__", "") in names


def _is_scalar(kind: object) -> bool:
    return isinstance(kind, type) and kind.__name__ in _SCALARS and _is_library(kind)


def _is_library(value: object) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
    return name.lstrip("_").partition(".")[0] in {"builtins", *PURE_MODULES}


class _Search:
    """A search for effects, through all that a function can name."""

    def __init__(self) -> None:
        self.shares_state = False
        self.names: set[str] = set()
        self._seen: set[int] = set()

    def allows(self, value: Any) -> bool:
        if id(value) in self._seen or _is_scalar(type(value)):
            return True
        self._seen.add(id(value))
        if isinstance(value, _CONTAINERS):
            self.shares_state |= not isinstance(value, (tuple, frozenset))
            return all(map(self.allows, [*value, *(value.values() if isinstance(value, dict) else ())]))
        if isinstance(value, ModuleType) or (callable(value) and _is_library(value)):
            self.names.add(getattr(value, "__name__", ""))  # The function may know it by another name.
            return _is_library(value)
        return self._allows_own(value)

    def _allows_own(self, value: Any) -> bool:
        if isinstance(value, FunctionType):
            return self._allows_function(value)
        if isinstance(value, type):
            is_record = dataclasses.is_dataclass(value) or issubclass(value, (enum.Enum, tuple, Exception))
            return is_record and all(map(self.allows, _methods(value)))
        if isinstance(value, enum.Enum) or dataclasses.is_dataclass(value):
            return self.allows(type(value)) and all(self.allows(each) for each in _fields(value))
        return type(value).__name__ == "_lru_cache_wrapper" and self.allows(value.__wrapped__)

    def _allows_function(self, function: FunctionType) -> bool:
        steps = [step for code in _codes(function.__code__) for step in dis.get_instructions(code)]
        operations = {step.opname for step in steps}
        if function.__name__ in ("__init__", "__post_init__"):
            operations.discard("STORE_ATTR")
        self.names |= operations.union(*(code.co_names for code in _codes(function.__code__)))
        scope = {**vars(builtins), **function.__globals__}
        values = [*map(scope.get, _operands(steps, "LOAD_GLOBAL")), *_held(function)]
        imports_purely = PURE_MODULES.issuperset(_operands(steps, "IMPORT_NAME"))
        return not operations & _STORES and imports_purely and all(map(self.allows, values))


def _operands(steps: list[dis.Instruction], operation: str) -> list[str]:
    return [step.argval for step in steps if step.opname == operation]


def _held(function: FunctionType) -> list[object]:
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values(), *cells]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _fields(value: Any) -> list[object]:
    if isinstance(value, enum.Enum):
        return [value.value]
    return [getattr(value, field.name) for field in dataclasses.fields(value)]


def _methods(kind: type) -> Iterator[FunctionType]:
    """The methods that somebody wrote, and not a dataclass or a library."""
    for owner in kind.__mro__:
        for member in vars(owner).values():
            method = getattr(member, "fget", None) or getattr(member, "__func__", member)
            written = isinstance(method, FunctionType) and not inspect.unwrap(method).__code__.co_filename.startswith(
                "<"
            )
            if written and method.__module__ != "enum":
                yield method
