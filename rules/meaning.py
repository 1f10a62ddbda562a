"""What rules say, apart from their layout and their prose. A build reads its rules often, and solves them once."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import lru_cache, wraps
from typing import TypeVar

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


@dataclass(frozen=True)
class _Subject:
    key: tuple[str, str]
    module: Module = field(compare=False)
    operation: Operation = field(compare=False)


def cached_by_meaning(compute: Callable[[Module, Operation], T]) -> Callable[[Module, Operation], T]:
    """For a result that holds neither a place in the file nor a part of the module."""

    @lru_cache(maxsize=_KEPT)
    def of(subject: _Subject) -> T:
        return compute(subject.module, subject.operation)

    @wraps(compute)
    def cached(module: Module, operation: Operation) -> T:
        return of(_Subject((fingerprint(module), fingerprint(operation)), module, operation))

    return cached
