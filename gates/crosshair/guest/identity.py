"""Whether the code that an import has loaded is the code that the lifter read."""

from __future__ import annotations

import builtins
import dataclasses
import decimal
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ....sandbox.guest.fork import limit_cpu
from .forks import Report
from .loading import locate
from .records import LinkedCode, Reference, Request, RuleItem

_LIBRARY = ("builtins", "calendar", "copy", "dataclasses", "datetime", "decimal", "math", "re", "typing")
_VALUES = ("NoneType", "bool", "int", "float", "str", "Decimal", "date", "datetime", "timedelta")
_MISSING = object()


def is_as_lifted(request: Request, rule: RuleItem, code: LinkedCode, report: Report) -> bool:
    """Imports the project, for the first time in this fork, and reports the answer too."""
    limit_cpu(request.limit)
    expectation = _Expectation(code)
    is_same = locate(request, rule, report) is not None and not any(expectation.differences())
    report(is_as_lifted=is_same)
    return is_same


class _Expectation:
    """Make it before the project is imported: it notes the library as it is, and runs the linked source alone."""

    def __init__(self, code: LinkedCode) -> None:
        self._code = code
        self._library = {name: dict(vars(import_module(name))) for name in _LIBRARY}
        self._contexts = _contexts()
        module = sys.modules["_forge_linked"] = ModuleType("_forge_linked")
        compiled = compile(f"from __future__ import annotations\n{code.source}", "<linked>", "exec")
        exec(compiled, vars(module))  # nosec B102: the project's own code, in the sandbox
        self._names = {**self._library["builtins"], **vars(module)}

    def differences(self) -> Iterator[str]:
        """After the import: each name that stands for something else than the text says."""
        for module, names in self._library.items():
            now = vars(sys.modules[module])
            yield from (f"{module}.{name}" for name in names if name[0] != "_" and now.get(name) is not names[name])
        if _contexts() != self._contexts:
            yield "the decimal context"
        classes: dict[str, object] = {}
        for reference in self._code.references:
            found = _read(reference)
            is_twin = isinstance(found, type) and classes.setdefault(reference.linked, found) is not found
            if is_twin or not self._is_as_written(found, reference):
                yield f"{reference.module}.{reference.name}"

    def _is_as_written(self, found: Any, reference: Reference) -> bool:
        expected = self._names[reference.linked]
        if not reference.home:
            return found is expected
        if _form(found) != _form(expected):
            return False
        if not isinstance(expected, FunctionType):
            return True
        home = vars(sys.modules[reference.home])
        is_at_home = found.__globals__ is home and found.__closure__ is None
        return is_at_home and found.__code__ in _functions_at(home["__file__"], reference.line)


def _contexts() -> list[tuple[object, ...]]:
    return [
        (type(each), each.prec, each.rounding, each.Emin, each.Emax, each.clamp, dict(each.traps))
        for each in (decimal.getcontext(), decimal.DefaultContext)
    ]


def _read(reference: Reference) -> object:
    first, *rest = reference.name.split(".")
    found = vars(sys.modules.get(reference.module, builtins)).get(first, vars(builtins).get(first, _MISSING))
    for name in rest:
        found = vars(found).get(name, _MISSING) if type(found) is ModuleType else _MISSING
    return found


def _functions_at(path: str, line: int) -> list[CodeType]:
    module = compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)
    return [each for each in module.co_consts if isinstance(each, CodeType) and each.co_firstlineno == line]


def _form(value: Any) -> object:
    """All that lifted code can tell of a value. It is compared without any `__eq__` of the project's."""
    kind = type(value)
    if kind in (list, tuple, dict, set):
        items = [_form(item) for item in (value.items() if kind is dict else value)]
        return kind, sorted(items, key=repr) if kind is set else items
    if kind is FunctionType:
        return kind, _form(value.__defaults__), _form(value.__kwdefaults__)
    if kind is type:
        return _class_form(value)
    if dataclasses.is_dataclass(kind):
        return _class_form(kind), [_form(getattr(value, each.name)) for each in dataclasses.fields(kind)]
    return (kind, repr(value)) if kind.__name__ in _VALUES else kind.__name__


def _class_form(kind: type) -> object:
    if kind.__module__ == "builtins" and kind is vars(builtins).get(kind.__name__):
        return kind
    members = {name: _member_form(name, value) for name, value in vars(kind).items() if name != "__slotnames__"}
    return kind.__name__, list(map(_form, kind.__bases__)), members


def _member_form(name: str, value: Any) -> object:
    if type(value) is FunctionType:
        return _form(value), value.__code__.co_code, value.__code__.co_names
    return type(value).__name__ if name.startswith("__") else _form(value)
