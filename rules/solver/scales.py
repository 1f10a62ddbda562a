"""Shows that an operation keeps the declared scales, by counting decimal places in its expressions.

Z3 finds a value with too many places at once, but cannot show that a sum has none: it does not know which digits a
Decimal rounds away. Counting can, since that rounding never adds a place. Whatever it cannot count is left to Z3.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation

from ..diagnostics import Span
from ..model import Module, Operation, Rule
from ..names import unused
from ..outcomes import fixed_value
from ..type_relations import LITERALS, UNKNOWN, parts, plain, required, walk
from ..typecheck.claims import claim_within, placed
from ..typecheck.scales import scale_claim
from ..types import DECIMAL, INT, NONE, DictOf, Field, ListOf, Record, Scalar, Type

_Names = Mapping[str, Type]
"""Each with a type whose scales its value is sure to have. Nothing is known of a value of UNKNOWN."""


def with_scaled_results(module: Module) -> Module:
    """With a rule that demands its scale of each result that is not seen to have it."""
    operations = tuple(_with_scaled_result(module, each) for each in module.operations)
    return module if operations == module.operations else replace(module, operations=operations)


def _with_scaled_result(module: Module, operation: Operation) -> Operation:
    if not (claim := claim_within("result", operation.returns, scale_claim)):
        return operation
    names, rules = _names_of(module, operation), (each for each in operation.rules if each.outcome)
    if all(_keeps(_result(module, each, names), operation.returns) for each in rules):
        return operation
    label = unused("SCALE", {rule.label for rule in operation.rules})
    rule = Rule(label=label, kind="always", outcome=placed(claim, Span(operation.line, 1, 0)), line=operation.line)
    return replace(operation, rules=(*operation.rules, rule))


def stores_scaled(module: Module, operation: Operation) -> bool:
    """All DO lines count together, since one may read what another has stored."""
    names = _names_of(module, operation)
    return all(_keeps(*each) for rule in operation.rules for each in _stored(module, rule, names))


def unscaled_events(module: Module, operation: Operation) -> Iterator[tuple[Rule, str]]:
    """Each rule, with the name of an event of its own whose amounts are not seen to keep their scales."""
    events, outer = {each.name: each for each in module.events}, _names_of(module, operation)
    for rule in operation.rules:
        scope = _Counter(module, {**outer, "result": _result(module, rule, outer)})
        for effect in (each for each in rule.effects if each.event):
            inner = scope.within(effect.loop.generators) if effect.loop else scope
            if effect.value and not _keeps(inner.type(effect.value), events[effect.event]):
                yield rule, effect.event


def _stored(module: Module, rule: Rule, names: _Names) -> Iterator[tuple[Type, Type]]:
    """The type of each value that the rule stores, and that of its place."""
    names = {**names, "result": _result(module, rule, names)}
    for effect in rule.effects:
        if effect.value and effect.action != "emit":
            entity, scope = module.entity(effect.table), _Counter(module, names)
            wanted = entity.field_type(effect.field) if effect.field else entity.record
            yield (scope.within(effect.loop.generators) if effect.loop else scope).type(effect.value), wanted


def _names_of(module: Module, operation: Operation) -> _Names:
    """A helper or an operation hides the built-in function of its name."""
    names: dict[str, Type] = {each.name: UNKNOWN for each in module.operations}
    names |= {each.table: each.type for each in module.entities}
    for lets, parameters in ((module.lets, ()), (operation.lets, operation.parameters)):
        names |= {each.name: UNKNOWN for each in lets} | {each.name: each.type for each in parameters}
        for let in (each for each in lets if each.parameters is None):
            names[let.name] = _Counter(module, names).type(let.value)
    return names | {each.name: UNKNOWN for each in operation.fresh}


def _result(module: Module, rule: Rule, names: _Names) -> Type:
    value = fixed_value(rule.outcome)
    return _Counter(module, names).type(value) if value else UNKNOWN


def _places(type: Type) -> int | None:
    type = plain(required(type))
    return 0 if type in (INT, NONE) else type.scale if isinstance(type, Scalar) else None


def _keeps(found: Type, wanted: Type) -> bool:
    found, wanted = required(found), required(wanted)
    if found == NONE or not any(scale_claim("value", part) for part in walk(wanted)):
        return True
    if isinstance(wanted, Scalar):
        return (places := _places(found)) is not None and places <= (wanted.scale or 0)
    is_alike = type(found) is type(wanted) and len(parts(found)) == len(parts(wanted))
    return is_alike and all(map(_keeps, parts(found), parts(wanted)))


def _combined(combine: Callable[[list[int]], int], types: Iterable[Type]) -> Type:
    places = list(map(_places, types))
    known = [each for each in places if each is not None]
    return replace(DECIMAL, scale=combine(known)) if known and known == places else UNKNOWN


def _item(type: Type) -> Type:
    type = required(type)
    return type.item if isinstance(type, ListOf) else UNKNOWN


def _literal(text: str | int) -> Type:
    with suppress(InvalidOperation):
        if isinstance(exponent := Decimal(text).as_tuple().exponent, int):
            return replace(DECIMAL, scale=max(-exponent, 0))
    return UNKNOWN


class _Counter:
    def __init__(self, module: Module, names: _Names) -> None:
        self._module, self._names = module, names

    def within(self, clauses: Iterable[ast.comprehension]) -> "_Counter":
        scope = self
        for clause in clauses:
            item = _item(scope.type(clause.iter)) if isinstance(clause.target, ast.Name) else UNKNOWN
            bound = {each.id: item for each in ast.walk(clause.target) if isinstance(each, ast.Name)}
            scope = _Counter(self._module, {**scope._names, **bound})
        return scope

    def type(self, node: ast.expr) -> Type:
        match node:
            case ast.Constant(value):
                return LITERALS.get(type(value), UNKNOWN)
            case ast.Name(name):
                return self._names.get(name, UNKNOWN)
            case ast.BinOp(left, ast.Add() | ast.Sub(), right) | ast.IfExp(_, left, right):
                return _combined(max, map(self.type, (left, right)))
            case ast.BinOp(left, ast.Mult(), right):
                return _combined(sum, map(self.type, (left, right)))
            case ast.UnaryOp(ast.USub(), operand):
                return _combined(max, [self.type(operand)])
            case ast.ListComp(item, clauses) | ast.GeneratorExp(item, clauses):
                return ListOf(self.within(clauses).type(item))
            case ast.Call(ast.Name(name)) if name not in self._names:
                return self._record(name, node) or self._call(name, node)
        return self._lookup(node)

    def _lookup(self, node: ast.expr) -> Type:
        match node:
            case ast.Attribute(owner, name) if isinstance(found := required(self.type(owner)), Record):
                return next((each.type for each in found.fields if each.name == name), UNKNOWN)
            case ast.Subscript(owner) if isinstance(found := self.type(owner), DictOf):
                return found.value
            case ast.Subscript(owner, index) if isinstance(found := self.type(owner), ListOf):
                return found if isinstance(index, ast.Slice) else found.item
            case ast.Call(ast.Attribute(owner, "values")) if isinstance(found := self.type(owner), DictOf):
                return ListOf(found.value)
        return UNKNOWN

    def _record(self, name: str, call: ast.Call) -> Type | None:
        record = next((each for each in self._module.records if each.name == name), None)
        if record is None:
            return None
        given = dict(zip((each.name for each in record.fields), call.args, strict=False))
        given |= {str(each.arg): each.value for each in call.keywords}
        values = ((each.name, given.get(each.name, each.default)) for each in record.fields)
        return Record(name, tuple(Field(field, self.type(node) if node else UNKNOWN) for field, node in values))

    def _call(self, name: str, call: ast.Call) -> Type:
        match name, call.args, call.keywords:
            case "round" | "round_half_up", [_, ast.Constant(int(places))], []:
                return replace(DECIMAL, scale=places)
            case "Decimal", [ast.Constant(str() | int() as text)], []:
                return _literal(text)
            case "len", _, _:
                return INT
            case "list" | "sorted", [items], _:
                return ListOf(_item(self.type(items)))
            case "sum" | "min" | "max", [items], []:
                return _combined(max, [_item(self.type(items))])
            case "abs" | "min" | "max", values, []:
                return _combined(max, map(self.type, values))
        return UNKNOWN
