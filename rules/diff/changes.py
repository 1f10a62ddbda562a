"""The verdict on each operation of two versions of a module, and on what they declare."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Literal

from ..model import Module, Operation
from ..names import free_names
from ..simulation.verdicts import Decider
from ..solver import distinguish
from ..solver.symbolic.unknowns import SIZE
from ..state import context, expressions_of, is_stateful, reached
from ..type_relations import comparable, required, walk
from ..types import Choice, Field, Maybe, Record, Type
from ..values import describe
from .ranges import MOST_RANGES, Range, RangeSearch

Status = Literal["same", "different", "undecided", "added", "removed"]

_PROSE = {"line", "column", "because", "doc", "alias"}
_BOUNDED = f"No difference exists with collections of up to {SIZE} items. Longer ones were only searched."
_OTHER_STATE = "The two versions do not read the same state, so their calls were not compared."
_SEARCHED = "No difference was found, but the solver could not prove that there is none."


@dataclass(frozen=True)
class OperationDiff:
    name: str
    status: Status
    ranges: Sequence[Range] = ()
    is_complete: bool = False
    """Whether it is proved that no input outside of the ranges differs."""
    notes: Sequence[str] = ()

    def document(self) -> dict[str, Any]:
        ranges = [each.document() for each in self.ranges]
        said = {"ranges": ranges, "complete": self.is_complete, "notes": list(self.notes)}
        return {"name": self.name, "status": self.status, **said}

    def lines(self) -> Iterator[str]:
        """For a person, without the operation's name."""
        for each in self.ranges:
            yield f"{each.extent}:"
            yield f"  {each.change(self.name)}"
        yield from self.remarks()

    def remarks(self) -> Iterator[str]:
        if self.ranges:
            yield self._rest()
        yield from self.notes

    def _rest(self) -> str:
        """Within a range that is not exact, more inputs differ than its example."""
        vague = [each for each in self.ranges if not each.is_exact]
        if not self.is_complete or not all(each.box.text for each in vague):
            return "Other inputs may differ too."
        return f"Every {'input outside of these ranges' if vague else 'other input'} is proved the same."


@dataclass(frozen=True)
class ModuleDiff:
    operations: Sequence[OperationDiff]
    declarations: Sequence[str]
    """What differs beside the operations' outcomes."""

    @property
    def status(self) -> Literal["same", "different", "undecided"]:
        found = {each.status for each in self.operations}
        if self.declarations or found - {"same", "undecided"}:
            return "different"
        return "undecided" if "undecided" in found else "same"


def diff_modules(old: Module, new: Module, only: str = "") -> ModuleDiff:
    names = [only] if only else dict.fromkeys(each.name for each in (*old.operations, *new.operations))
    return ModuleDiff([diff_operation(old, new, name) for name in names], list(_declarations(old, new)))


def diff_operation(old: Module, new: Module, name: str) -> OperationDiff:
    before, after = ({each.name: each for each in module.operations}.get(name) for module in (old, new))
    if not before or not after:
        return OperationDiff(name, "removed" if before else "added")
    if _meaning(old, before) == _meaning(new, after):
        return OperationDiff(name, "same", is_complete=True)
    is_alike = _shape([before.parameters, before.returns]) == _shape([after.parameters, after.returns])
    found = _compare(old, before, new, after, is_alike=is_alike)
    notes = [] if is_alike else [f"Its signature, or a type in it, changed: {_spelt(before)} is now {_spelt(after)}."]
    notes += [] if _shape(before.route) == _shape(after.route) else ["Its ROUTE changed."]
    return replace(found, status="different", notes=[*notes, *found.notes]) if notes else found


def _compare(old: Module, before: Operation, new: Module, after: Operation, *, is_alike: bool) -> OperationDiff:
    name, types = after.name, _common_inputs(before, after)
    if before.described or after.described:
        return OperationDiff(name, "undecided", notes=["It is only DESCRIBED, so the rules do not say what it does."])
    if is_stateful(old, before) or is_stateful(new, after):
        is_alike = is_alike and _shape(context(old, before)) == _shape(context(new, after))
        return _by_witness(old, new, name) if is_alike else OperationDiff(name, "undecided", notes=[_OTHER_STATE])
    if types is None or not comparable(before.returns, after.returns):
        return OperationDiff(name, "undecided")
    return _compare_pure(Decider(old, before), Decider(new, after), types, is_alike=is_alike)


def _compare_pure(before: Decider, after: Decider, types: Mapping[str, Type], *, is_alike: bool) -> OperationDiff:
    old, new, name = before.module, after.module, after.operation.name
    search = RangeSearch(before, after, types)
    found = _by_ranges(search, name)
    if search.names_every_result():
        return found
    return _by_witness(old, new, name) if is_alike and not found.ranges else replace(found, is_complete=False)


def _by_ranges(search: RangeSearch, name: str) -> OperationDiff:
    grade, ranges = search.run(), search.ranges
    limits = [f"The proof takes for granted that {each}." for each in search.limits()] if grade == "proved" else []
    if ranges:
        notes = limits if grade else [f"Only the first {MOST_RANGES} ranges are listed."]
        return OperationDiff(name, "different", ranges, grade == "proved", notes)
    if grade == "proved":
        return OperationDiff(name, "same", is_complete=True, notes=limits)
    return OperationDiff(name, "undecided", notes=[_BOUNDED if grade == "proved_bounded" else _SEARCHED])


def _by_witness(old: Module, new: Module, name: str) -> OperationDiff:
    """For rules that keep state or allow several results: whether either allows what the other does not."""
    answers = []
    for strict, lax in ((old, new), (new, old)):
        answers.append(answer := distinguish(strict, lax, name))
        if not isinstance(answer, str):
            return OperationDiff(name, "different", notes=[f"They differ at {name}({describe(answer)})."])
    if set(answers) == {"equivalent"}:
        return OperationDiff(name, "same", is_complete=True)
    return OperationDiff(name, "undecided", notes=[_SEARCHED if "unknown" in answers else _BOUNDED])


def _common_inputs(before: Operation, after: Operation) -> dict[str, Type] | None:
    """The parameters of both versions, with the values that both take. None if they cannot be given the same."""
    old, new = ({each.name: each.type for each in operation.parameters} for operation in (before, after))
    types = {}
    for name, type in (new | old).items():
        common = _common(type, new[name]) if name in new else type
        if common is None or (name not in new and any(isinstance(part, Record) for part in walk(type))):
            return None
        types[name] = common
    return types


def _common(old: Type, new: Type) -> Type | None:
    if old == new:
        return new
    if isinstance(old, Choice) and isinstance(new, Choice):
        values = tuple(value for value in new.values if value in old.values)
        return Choice(values) if values else None
    return _common_optional(old, new)


def _common_optional(old: Type, new: Type) -> Type | None:
    optionals = sum(isinstance(each, Maybe) for each in (old, new))
    inner = _common(required(old), required(new)) if optionals else None
    return Maybe(inner) if inner and optionals == 2 else inner


def _spelt(operation: Operation) -> str:
    def written_out(type: Type) -> str:
        if isinstance(type, Record):
            return f"{type.name}({', '.join(map(field, type.fields))})"
        return type.spelt_out()

    def field(each: Field) -> str:
        return f"{each.name}: {written_out(each.type)}" + (f" = {ast.unparse(each.default)}" if each.default else "")

    return f"`({', '.join(map(field, operation.parameters))}) -> {written_out(operation.returns)}`"


def _declarations(old: Module, new: Module) -> Iterator[str]:
    statuses = [{each.name: module.status_of(each.name) for each in module.errors} for module in (old, new)]
    if old.is_service and any(statuses[1].get(name, status) != status for name, status in statuses[0].items()):
        yield "The status of an ERROR changed."
    for words, one, other in (
        ("An ENTITY", old.entities, new.entities),
        ("An EVENT", old.events, new.events),
        ("An INVARIANT", old.invariants, new.invariants),
        ("The CALLER", old.claims or old.caller, new.claims or new.caller),
    ):
        if _shape(one) != _shape(other):
            yield f"{words} changed."


def _meaning(module: Module, operation: Operation) -> Any:
    """All that the operation's outcomes depend on, without prose and positions."""
    operations, names = _reached(module, operation)
    declared = [each for each in (*module.lets, *module.records) if each.name in names]
    description = operation.doc if operation.described else ""
    return _shape([[replace(each, table=None) for each in operations], declared, module.entities, description])


def _reached(module: Module, operation: Operation) -> tuple[list[Operation], set[str]]:
    """The operation with those that it calls, and the names that they use."""
    operations, names = [operation], set[str]()
    for each in operations:
        nodes = [*expressions_of(each), *(let.value for let in each.lets)]
        names |= reached(set().union(*map(free_names, nodes)), module.lets)
        operations += [other for other in module.operations if other.name in names and other not in operations]
    return operations, names


def _shape(value: Any) -> Any:
    if isinstance(value, ast.AST):
        return ast.dump(value)
    if is_dataclass(value):
        return type(value), [_shape(getattr(value, each.name)) for each in fields(value) if each.name not in _PROSE]
    if isinstance(value, Mapping):
        return _shape(list(value.items()))
    return list(map(_shape, value)) if isinstance(value, list | tuple) else (type(value), value)
