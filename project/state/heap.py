"""What each variable and each object may hold, and what the code was seen to do with them. These only grow."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, Literal, NamedTuple

from ...sandbox.guest.graphs import closure
from .program import Code, Program, Variable

Kind = Literal[
    "module", "foreign", "function", "class", "bound", "method", "partial",
    "scalar", "opaque", "instance", "list", "dict", "view", "frozen", "iterator",
]  # fmt: skip
"""A `list` is also a set or a deque, a `view` is a dict that cannot be written, and `frozen` is a tuple or frozenset.
`bound` is a function of the project with its receiver, and `method` any other. Nothing is known of an `opaque`."""


class Value(NamedTuple):
    kind: Kind
    site: Any = None
    """The node that makes or defines it. For a module, a foreign thing and a method, the name."""
    of: Any = None
    """An instance's class, or the receiver of what is bound."""
    lasting: bool = False
    """It was reached by way of something that outlives the call."""

    @property
    def identity(self) -> "Value":
        return self._replace(lasting=False)


Values = frozenset[Value]
NOTHING = Values()
SCALAR = Values({Value("scalar")})
OBJECTS = frozenset({"opaque", "instance", "list", "dict", "view", "frozen", "iterator", "partial"})
CODE = frozenset({"function", "class", "bound"})

ANY, ALL, KEYS = object(), object(), object()
"""Slots of an object: for what has no known key, for all that it holds, and for a dict's keys."""
RESULT, BASES, CACHED, _ENCLOSES, _REACHED = "<result>", "<bases>", "<cached>", "<encloses>", "<reached>"
_MOST_WORK = 600_000
"""Values that may be looked at, all together. That takes about a second."""


class TooMuchWork(Exception):
    pass


def union_of(parts: Iterable[Iterable[Value]]) -> Values:
    return NOTHING.union(*parts)


def is_container_method(value: Value) -> bool:
    """An attribute of any other object may as well be a field."""
    return value.kind == "method" and value.of.kind in ("list", "dict", "iterator")


def object_of(value: Value) -> Value:
    return (value.of if value.kind in ("bound", "method") else value).identity


class Heap:
    def __init__(self, program: Program, unit: ast.AST) -> None:
        self.program = program
        self.unit = unit
        """The unit that is being followed."""
        self.node = unit
        """The node of that unit that is being followed."""
        self.due: dict[ast.AST, None] = {unit: None}
        self.active = {unit}
        self.cells: dict[Any, Values] = {}
        self.needs: dict[ast.AST, set[ast.AST]] = defaultdict(set)
        self.calls: dict[ast.AST, set[ast.AST]] = defaultdict(set)
        self.reads: dict[ast.AST, set[Variable]] = defaultdict(set)
        """Each unit's reads of variables that outlive a call."""
        self.doubts: dict[ast.AST, set[tuple[ast.AST, str]]] = defaultdict(set)
        self.changes: dict[Value | Variable, set[ast.AST]] = defaultdict(set)
        """The nodes that change it once its module has been imported."""
        self.writers: dict[Value | Variable, set[ast.AST]] = defaultdict(set)
        """The units that fill it before that."""
        self.work = 0
        self._watched: set[Value] = set()
        self._readers: dict[Any, dict[ast.AST, None]] = defaultdict(dict)
        self._on_import: dict[ast.AST, bool] = {}
        self.add(unit, _REACHED, SCALAR)

    def get(self, owner: Hashable, name: Hashable) -> Values:
        self._readers[owner, name][self.unit] = None
        values = self.cells.get((owner, name), NOTHING)
        self.work += 1 + len(values)
        if self.work > _MOST_WORK:
            raise TooMuchWork
        return values

    def add(self, owner: Hashable, name: Hashable, values: Iterable[Value]) -> None:
        before = self.cells.get((owner, name), NOTHING)
        if len(after := before.union(values)) > len(before):
            self.cells[owner, name] = after
            self.due |= self._readers[owner, name]

    def activate(self, unit: ast.AST) -> None:
        if unit not in self.active:
            self.active.add(unit)
            self.due[unit] = None

    def need(self, unit: ast.AST) -> None:
        self.needs[self.unit].add(unit)
        self.add(unit, _REACHED, self.get(self.unit, _REACHED))
        self.activate(unit)

    @property
    def is_reached(self) -> bool:
        """Whether the call can run the current unit. Any other matters only for what it does to watched objects."""
        return bool(self.get(self.unit, _REACHED))

    def watch(self, objects: set[Value]) -> None:
        if not objects <= self._watched:
            self._watched |= objects
            self.due |= self._readers[None, ALL]

    def is_watched(self, values: Iterable[Value]) -> bool:
        self.get(None, ALL)
        return not self._watched.isdisjoint(map(object_of, values))

    def doubt(self, phrase: str) -> None:
        self.doubts[self.unit].add((self.node, phrase))

    def load(self, scope: ast.AST, name: str) -> Values:
        if isinstance(scope, ast.Module):
            for binder in self.program.places[scope].file.binders.get(name, ()):
                self.need(binder)
        if not self._outlives(scope, name):
            return self.get(scope, name)
        self.reads[self.unit].add((scope, name))
        return self.get(scope, name) if self._is_setting_up(scope) else self.lasting(self.get(scope, name))

    def keep(self, scope: ast.AST, name: str) -> Values:
        """Load what a function holds from call to call."""
        self.reads[self.unit].add((scope, name))
        return self.lasting(self.get(scope, name))

    def bind(self, scope: ast.AST, name: str, values: Values) -> None:
        self.add(scope, name, values)
        if not self._outlives(scope, name):
            return
        is_class_body = isinstance(scope, ast.ClassDef) and self.program.places[self.node].scope is scope
        if is_class_body or self._is_setting_up(scope):
            self.writers[scope, name].add(self.unit)
        else:
            self.reads[self.unit].add((scope, name))
            self.changes[scope, name].add(self.node)

    def _outlives(self, scope: ast.AST, name: str) -> bool:
        """A function's attributes have a dot before their names."""
        if isinstance(scope, ast.Module | ast.ClassDef) or name.startswith("."):
            return True
        return scope is not self.unit and self.is_enclosing(scope)

    def is_enclosing(self, scope: ast.AST) -> bool:
        """Whether a closure that lasts was made in it."""
        return bool(self.get(scope, _ENCLOSES))

    def _is_setting_up(self, scope: ast.AST) -> bool:
        if self.unit not in self._on_import:
            self._on_import[self.unit] = self.program.runs_on_import(self.unit)
        places = self.program.places
        return self._on_import[self.unit] and places[self.unit].file is places[scope].file

    def lasting(self, values: Iterable[Value]) -> Values:
        return Values(map(self._lasting, values))

    def _lasting(self, value: Value) -> Value:
        if value.kind in CODE or value.kind == "instance":
            # A closure that lasts makes the variables around it last.
            for scope in self.program.scopes(value.of if value.kind == "instance" else value.site):
                if isinstance(scope, Code):
                    self.add(scope, _ENCLOSES, SCALAR)
        if value.kind in ("bound", "method"):
            return value._replace(of=self._lasting(value.of))
        return value._replace(lasting=True) if value.kind in OBJECTS else value

    def slot(self, value: Value, key: Hashable = ALL) -> Values:
        if value.kind not in OBJECTS:
            return SCALAR if value.kind == "scalar" else NOTHING
        held = self.get(value.identity, key) | SCALAR
        if key not in (ALL, KEYS):
            held |= self.get(value.identity, ANY)
        return (self.lasting(held) if value.lasting else held).union([value] if value.kind == "opaque" else [])

    def put(self, value: Value, values: Values, key: Hashable = ANY) -> None:
        if value.kind in OBJECTS:
            self.add(value.identity, key, values)
            self.add(value.identity, ALL, NOTHING if key is KEYS else values)

    def make(self, kind: Kind, values: Values = NOTHING) -> Value:
        made = Value(kind, self.node)
        self.put(made, values)
        return made

    def change(self, value: Value) -> None:
        if value.kind not in OBJECTS:
            return
        if value.lasting:
            self.changes[value.identity].add(self.node)
        else:
            self.writers[value].add(self.unit)

    def within(self, values: Iterable[Value]) -> set[Value]:
        """These values, and all that they hold at any depth."""
        return closure(values, self._held_by)

    def _held_by(self, value: Value) -> list[Value]:
        held = [value.of] if value.kind == "bound" or is_container_method(value) else self.slot(value)
        return [*held, *self.slot(value, KEYS)]
