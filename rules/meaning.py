"""What rules say, apart from their layout and their prose. A build reads its rules often, and solves them once."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from typing import Generic, TypeVar

from ..core.hashing import digest
from .model import Module, Operation

T = TypeVar("T")

_WITHOUT_MEANING = frozenset({"line", "column", "doc", "because"})
_KEPT = 256


def meaning(value: object) -> object:
    """A part of a rules file without its layout and its prose."""
    if isinstance(value, ast.AST):
        return ast.dump(value)
    if is_dataclass(value):
        kept = (field.name for field in fields(value) if field.name not in _WITHOUT_MEANING)
        return [type(value).__name__, *(meaning(getattr(value, name)) for name in kept)]
    if isinstance(value, Mapping):
        return meaning(sorted(value.items()))
    return list(map(meaning, value)) if isinstance(value, (tuple, list)) else repr(value)


@lru_cache(maxsize=_KEPT)
def fingerprint(part: Module | Operation) -> str:
    return digest(meaning(part))


def about(module: Module, operation: str) -> tuple[set[str], object]:
    """The operations that the rules of this one rest on, itself included, and the meaning of all that they use."""
    known, names = {each.name for each in module.operations}, {operation}
    module = replace(module, flows=())  # They are tests of the whole service.
    while True:
        said = meaning(replace(module, operations=tuple(each for each in module.operations if each.name in names)))
        if not (new := known.intersection(re.findall(r"\w+", str(said))) - names):
            return names, said
        names |= new


@lru_cache(maxsize=_KEPT)
def operation_key(module: Module, operation: Operation) -> str:
    """It stays the same when only operations change that this one does not rest on."""
    return digest([about(module, operation.name)[1], fingerprint(operation), module.is_service])


class CachedByMeaning(Generic[T]):
    """For a function whose result holds neither a place in the file nor a part of the module."""

    def __init__(self, compute: Callable[[Module, Operation], T]) -> None:
        self._compute = compute
        self._slot = lru_cache(maxsize=_KEPT)(lambda _: list[T]())

    def __call__(self, module: Module, operation: Operation) -> T:
        slot = self._slot(operation_key(module, operation))
        slot += [] if slot else [self._compute(module, operation)]
        return slot[0]

    def put(self, module: Module, operation: Operation, result: T) -> None:
        """Take a result that another process has computed."""
        self._slot(operation_key(module, operation)).append(result)
