"""What a test can assert of a value through its public side, and whether such an assertion holds."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from .....project.guest.values import Describer
from .expressions import Unwritable, Writer, evaluate
from .guard import Guard, Refused
from .records import EQUAL, NEAR, SAME, Check

_DEEPEST, _ITEMS = 2, 4
_PLACES = 9
"""A float with more is compared within a tolerance. Both pytest's and unittest's accept it rounded to these."""
_RELATIVE, _ABSOLUTE = 1e-6, 1e-7
"""The tolerances of `pytest.approx` and of `assertAlmostEqual`."""
_PROTOCOLS = {"__len__": "len({})", "__iter__": "list({})", "__str__": "str({})"}


def holds(check: Check, names: dict[str, Any]) -> bool:
    try:
        if check.relation != NEAR:
            return bool(evaluate(f"({check.subject}) {check.relation} ({check.expected})", names))
        expected = float(check.expected)
        return abs(evaluate(check.subject, names) - expected) <= max(_RELATIVE * abs(expected), _ABSOLUTE)
    except Exception:
        return False


class Inspector:
    def __init__(self, writer: Writer, guard: Guard, describer: Describer) -> None:
        self._writer, self._guard, self._describer = writer, guard, describer
        self._views: dict[type, list[str]] = {}

    def checks(self, subject: str, value: Any, depth: int = _DEEPEST) -> list[Check]:
        """One of the whole value if it can be written and compared, and otherwise those of its parts."""
        whole = self._whole(subject, value)
        parts = [] if whole or not depth else self.parts(subject, value, depth)
        return [*whole, *parts, *self._details(subject, value)]

    def parts(self, subject: str, value: Any, depth: int = _DEEPEST) -> list[Check]:
        views = ((form.format(subject), each) for form, each in self._look_at(value))
        return [check for view, each in views for check in self.checks(view, each, depth - 1)]

    def _whole(self, subject: str, value: Any) -> list[Check]:
        if type(value) is float and 1e-3 < abs(value) < 1e6 and value != round(value, _PLACES):
            return [Check(subject, NEAR, repr(round(value, _PLACES)))]
        source = self._writer.write(value)
        with suppress(Exception, Refused), self._guard.watch():
            twin = evaluate(source)
            # An `__eq__` that accepts anything, or builds a query, is no comparison.
            if (value == twin) is True and (value == object()) is False:
                is_unique = value is None or isinstance(value, (bool, type))
                return [Check(subject, SAME if is_unique else EQUAL, source)]
        return []

    def _details(self, subject: str, value: Any) -> Iterator[Check]:
        """What `==` does not see."""
        if isinstance(value, Decimal):
            yield Check(f"str({subject})", EQUAL, repr(str(value)), is_detail=True)
        if type(value) is list and {*map(type, value)} == {str} and (source := self._writer.write(sorted(value))):
            yield Check(f"sorted({subject})", EQUAL, source, is_detail=True)
        if value is not None and not isinstance(value, (bool, str, type)):
            with suppress(Unwritable):
                yield Check(f"type({subject})", SAME, self._writer.name(type(value)), is_detail=True)

    def _look_at(self, value: Any) -> Iterator[tuple[str, object]]:
        """Ways to look at `value`, each with what it shows."""
        if isinstance(value, (list, tuple, dict, str, bytes, set, frozenset)):
            yield from self._items(value)
        elif self._writer.is_own(type(value)):
            names = [name for name in getattr(value, "__dict__", ()) if name.isidentifier() and name[0] != "_"]
            for form in dict.fromkeys([*(f"{{}}.{name}" for name in names), *self._views_of(type(value))]):
                yield from self._view(form, value)

    def _items(self, value: Any) -> Iterator[tuple[str, object]]:
        yield "len({})", len(value)
        if isinstance(value, dict):
            keys = ((self._writer.write(key), key) for key in list(value)[: 3 * _ITEMS])
            yield from ((f"{{}}[{source}]", value[key]) for source, key in keys if source and "{" not in source)
        elif isinstance(value, (list, tuple)) and value:
            yield from ((f"{{}}[{at}]", value[at]) for at in (*range(min(len(value) - 1, _ITEMS)), -1))

    def _view(self, form: str, value: object) -> Iterator[tuple[str, object]]:
        """A method is tried on a copy. One that returns nothing or changes its receiver is no way to look."""
        with suppress(Exception, Refused):
            is_call = form.endswith(")")
            twin = copy.deepcopy(value) if is_call else value
            before = is_call and self._describer.describe(twin)
            with self._guard.watch():
                seen = evaluate(form.format("it"), {"it": twin})
            if is_call and self._describer.describe(twin) != before:
                self._views[type(value)].remove(form)
            elif not (is_call and seen is None):
                yield form, seen

    def _views_of(self, kind: type) -> list[str]:
        if kind not in self._views:
            own = [each for each in reversed(kind.__mro__) if self._writer.is_own(each)]
            members = {name: member for each in own for name, member in vars(each).items()}
            self._views[kind] = [form for name, member in members.items() if (form := _form(name, member))]
        return list(self._views[kind])


def _form(name: str, member: object) -> str:
    if name.startswith("_"):
        return _PROTOCOLS.get(name, "")
    if inspect.isfunction(member):
        is_plain = not (inspect.iscoroutinefunction(member) or inspect.isasyncgenfunction(member))
        return f"{{}}.{name}()" if is_plain and len(inspect.signature(member).parameters) == 1 else ""
    return f"{{}}.{name}" if hasattr(member, "__get__") and not isinstance(member, (staticmethod, classmethod)) else ""
