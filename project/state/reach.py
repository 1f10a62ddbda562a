"""All that one call can run and read, and whether any of that may differ from one call to the next."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from ...rules.names import free_names
from ...sandbox.guest.graphs import closure
from ...sandbox.guest.source import Function, is_prose
from . import classes
from .entry import Entry, enter
from .heap import RESULT, Heap, TooMuchWork, Value
from .program import Program, TopLevel, Unreadable, Variable
from .statements import follow
from .writers import objects_of, watch

_MAKERS = frozenset({"Decimal", "date", "datetime", "timedelta"})
_LONGEST_CONSTANT = 200
_ENOUGH_WORK = 60_000
"""Code that is known to have state is followed this far, for its constants."""
_MOST_CONSTANTS = 400


@dataclass(frozen=True, order=True)
class State:
    path: str
    line: int
    phrase: str
    """What the code does."""

    def __str__(self) -> str:
        return f"{self.phrase} ({self.path}:{self.line})" if self.line else f"{self.phrase} ({self.path})"


@dataclass(frozen=True)
class Reach:
    state: State | None
    """None only if the call was shown to keep and read none."""
    constants: tuple[tuple[str, str], ...] = ()
    """Expressions, each after the path of the file that can evaluate it."""
    functions: frozenset[tuple[str, str]] = frozenset()
    """The path and the dotted name of each that it may run."""


def reach_of(program: Program, entry: Entry) -> Reach:
    try:
        return _Search(program, entry).run()
    except Unreadable as error:
        return Reach(State(error.args[0], 0, "may depend on a file that Forge's Python cannot parse"))


class _Search:
    def __init__(self, program: Program, entry: Entry) -> None:
        self._program, self._entry = program, entry
        self._start = program.file(entry.path).tree
        self._heap = Heap(program, self._start)
        self._reached: set[ast.AST] = set()
        self._read: dict[Variable, set[Value]] = {}

    def run(self) -> Reach:
        try:
            state = self._state()
        except (TooMuchWork, RecursionError):
            self._reached = closure({self._start}, self._heap.needs.__getitem__)
            unknown = State(self._entry.path, 0, "reaches more code than can be followed")
            state = min(self._doubts(), default=None) or min(self._writes(), default=unknown)
        units = sorted(self._reached - {self._start}, key=self._place)
        constants = ((self._place(unit)[0], each) for unit in units for each in _constants_in(self._program, unit))
        functions = frozenset(
            (self._place(unit)[0], self._symbol(unit)) for unit in units if isinstance(unit, Function)
        )
        return Reach(state, tuple(dict.fromkeys(constants))[:_MOST_CONSTANTS], functions)

    def _state(self) -> State | None:
        heap = self._heap
        while heap.due:
            self._solve()
            self._spread()
            if not any(self._doubts()):
                watch(heap, set(self._read), set[Value]().union(*self._read.values()))
        searches = (self._changes, self._writes, self._doubts, self._leaks, self._rebinds, self._decimal_context)
        return next(filter(None, (min(search(), default=None) for search in searches)), None)

    def _solve(self) -> None:
        heap, is_in_doubt = self._heap, False
        while heap.due:
            unit = next(iter(heap.due))
            del heap.due[unit]
            follow(heap, unit)
            if unit is self._start:
                enter(heap, self._entry)
            is_in_doubt |= bool(heap.doubts[unit]) and heap.is_reached
            if is_in_doubt and heap.work > _ENOUGH_WORK:
                raise TooMuchWork
        heap.unit = heap.node = self._start

    def _spread(self) -> None:
        """Extend the reach to all that the call needs, and to the top-level statements that fill what it reads."""
        heap, starts = self._heap, {self._start}
        calls = heap.calls.__getitem__
        statements = {unit: closure({unit}, calls) for unit in heap.active if isinstance(unit, TopLevel)}
        while starts:
            self._reached = closure(starts | self._reached, heap.needs.__getitem__)
            self._read = {each: objects_of(heap, each) for unit in self._reached for each in heap.reads[unit]}
            writers = self._writers()
            starts = {unit for unit, called in statements.items() if called & writers} - self._reached
            for unit in sorted(starts, key=self._place):
                heap.need(unit)

    def _writers(self) -> set[ast.AST]:
        targets = {*self._read, *((scope, "*") for scope, _ in self._read)}.union(*self._read.values())
        return set[ast.AST]().union(*(self._heap.writers[each] for each in targets))

    def _place(self, node: ast.AST) -> tuple[str, int]:
        return self._program.places[node].file.path, getattr(node, "lineno", 0)

    def _symbol(self, function: Function) -> str:
        scopes = [function, *self._program.scopes(function)]
        return ".".join(getattr(scope, "name", "") for scope in reversed(scopes))

    def _changes(self) -> Iterator[State]:
        for variable, objects in self._read.items():
            for target in (variable, (variable[0], "*"), *objects):
                phrase = f"uses {_describe(variable)}, which can change between calls"
                yield from (State(*self._place(node), phrase) for node in self._heap.changes[target])

    def _writes(self) -> Iterator[State]:
        nodes = (node for some in self._heap.changes.values() for node in some)
        own = (node for node in nodes if self._program.places[node].unit in self._reached)
        return (State(*self._place(node), "changes an object that outlives the call") for node in own)

    def _doubts(self) -> Iterator[State]:
        return (State(*self._place(node), phrase) for unit in self._reached for node, phrase in self._heap.doubts[unit])

    def _leaks(self) -> Iterator[State]:
        heap = self._heap
        for value in heap.within(heap.get(self._start, RESULT)):
            is_record = value.kind == "instance" and not classes.is_frozen(heap, value.of)
            if value.lasting and (is_record or value.kind in ("list", "dict", "iterator")):
                yield State(*self._place(value.site), "returns an object that it keeps, and that a caller can change")

    def _rebinds(self) -> Iterator[State]:
        for file in {self._program.places[scope].file for scope, _ in self._read}:
            for node in (*file.mentions.get("globals", ()), *file.mentions.get("exec", ())):
                if isinstance(node, ast.Name) and self._program.is_built_in(node):
                    yield State(*self._place(node), f"uses names that `{node.id}` can change")

    def _decimal_context(self) -> Iterator[State]:
        places = self._program.places
        files = {places[unit].file for unit in self._reached}
        if any(places[use].unit in self._reached for file in files for use in file.mentions.get("Decimal", ())):
            for name in ("getcontext", "setcontext", "DefaultContext"):
                uses = (use for use in self._program.mentions(name) if isinstance(use, ast.Name | ast.Attribute))
                yield from (State(*self._place(use), "uses the decimal context, which can change") for use in uses)


def _describe(variable: Variable) -> str:
    scope, name = variable
    owner = getattr(scope, "name", "lambda")
    if name == RESULT:
        return f"the cached result of `{owner}`"
    if name.startswith("="):
        return f"the default of `{name[1:]}`"
    is_attribute = name.startswith(".") or isinstance(scope, ast.ClassDef)
    return f"`{owner}.{name.removeprefix('.')}`" if is_attribute else f"`{name}`"


def _constants_in(program: Program, unit: ast.AST) -> Iterator[str]:
    """The values that a unit holds, as source that its module can evaluate. A fault is likeliest at or beside one."""
    pending = [unit.node if isinstance(unit, TopLevel) else unit]
    while pending:
        node = pending.pop()
        if _is_closed(program, node) and len(source := ast.unparse(node)) <= _LONGEST_CONSTANT:
            yield source
        pending += (child for child in reversed([*ast.iter_child_nodes(node)]) if _counts(program, child, unit))


def _counts(program: Program, node: ast.AST, unit: ast.AST) -> bool:
    """Whether a node may hold constants of the unit. A docstring and an error's text do not."""
    place = program.places.get(node)
    return not (is_prose(node) or isinstance(node, ast.Raise | Function)) and (place is None or place.unit is unit)


def _is_closed(program: Program, node: ast.AST) -> bool:
    if not isinstance(node, ast.Constant | ast.Name | ast.BinOp | ast.UnaryOp | ast.Call):
        return False
    calls = (part.func for part in ast.walk(node) if isinstance(part, ast.Call))
    if not all(ast.unparse(function).rpartition(".")[2] in _MAKERS for function in calls):
        return False
    file = program.places[node].file
    return all(name in file.binders and program.scope_of(name, node) is file.tree for name in free_names(node))
