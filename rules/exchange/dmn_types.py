"""A DMN model's item definitions as types."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from ..type_relations import optional, plain, required
from ..types import BOOL, DATE, DATETIME, DECIMAL, INT, STR, Choice, Field, ListOf, Maybe, Record, Type
from . import feel
from .dmn_files import feel_in, name_of
from .documents import Piece
from .feel import Tests, Unsupported, Value
from .names import type_name, variable_name

_BUILT_IN: dict[str, Type] = {
    **dict.fromkeys(["number", "double"], DECIMAL),
    **dict.fromkeys(["integer", "long"], INT),
    **dict.fromkeys(["date and time", "dateTime"], DATETIME),
    "string": STR,
    "boolean": BOOL,
    "date": DATE,
}


class Types:
    def __init__(self, root: Element, taken: set[str], place: str) -> None:
        self._definitions = {name_of(each): each for each in root.iterfind("itemDefinition")}
        self._taken, self._place = taken, place
        self._made: dict[str, Type | None] = {}
        """None while it is being made."""
        self._choices: dict[tuple[str | int, ...], Type] = {}
        self._limits: dict[str, Tests] = {}
        """By alias: the values that are allowed, where they are no Literal."""
        self.declarations: list[Piece] = []

    def named(self, reference: str | None) -> Type | None:
        """None where the model names no type."""
        name = (reference or "").strip()
        name = name if name in self._definitions else name.rpartition(":")[2]
        if name not in self._definitions:
            if name not in (*_BUILT_IN, "", "Any"):
                raise Unsupported(f"Rules have no type for `{name}`.")
            return _BUILT_IN.get(name)
        if name not in self._made:
            self._made[name] = None
            title = name[1:] if name[:1] == "t" and name[1:2].isupper() else name  # DMN's custom: tLoan
            self._made[name] = self._defined(self._definitions[name], title)
        if not (made := self._made[name]):
            raise Unsupported(f"The type `{name}` contains itself.")
        return made

    def _defined(self, definition: Element, title: str) -> Type:
        names: list[str] = []
        fields = []
        for component in definition.iterfind("itemComponent"):
            names.append(variable_name(name_of(component), names))
            fields.append(Field(names[-1], self._defined(component, name_of(component))))
        item = self.record(title, fields) if fields else self.named(definition.findtext("typeRef"))
        if not item:
            raise Unsupported(f"`{name_of(definition)}` has no type.")
        allowed = feel_in(definition.find("allowedValues")) or feel_in(definition.find("typeConstraint"))
        item = self.narrowed(item, allowed, title)
        return ListOf(item) if definition.get("isCollection") == "true" else item

    def narrowed(self, type: Type, allowed: str, title: str) -> Type:
        """The type with only these values, which may include null."""
        tests = feel.parse_tests(allowed, feel.Scope())
        rest = [test for test in tests.alternatives if ast.unparse(test[0][1]) != "None"]
        inner, kept = required(type), Tests(rest, tests.negated)
        if kept.constants and plain(inner) in (STR, INT):
            inner = self.choice(title, kept.constants)
        elif rest:
            inner = self._alias(title, replace(plain(inner), alias=""))
            self._limits[inner.alias] = kept
        has_null = (len(rest) < len(tests.alternatives) and not tests.negated) or isinstance(type, Maybe)
        return optional(inner) if has_null else inner

    def choice(self, title: str, values: list[object], *, in_order: bool = False) -> Type:
        """A Literal that is already declared will do."""
        wanted = tuple(value for value in dict.fromkeys(values) if isinstance(value, str | int))
        for known, type in self._choices.items():
            if known == wanted or (not in_order and set(known) == set(wanted)):
                return type
        return self._choices.setdefault(wanted, self._alias(title, Choice(wanted)))

    def _alias(self, title: str, type: Type) -> Type:
        name = self._claim(title)
        self.declarations.append(Piece(f"TYPE {name} = {type.spelt_out()}", f"{self._place}, type {title!r}"))
        return replace(type, alias=name)

    def record(self, title: str, fields: list[Field]) -> Record:
        record = Record(self._claim(title), tuple(fields))
        text = f"RECORD {record.name}({', '.join(map(str, fields))})"
        self.declarations.append(Piece(text, f"{self._place}, type {title!r}"))
        return record

    def _claim(self, title: str) -> str:
        self._taken.add(name := type_name(title, self._taken))
        return name

    def assumptions(self, value: Value) -> Iterator[ast.expr]:
        """What the allowed values of its type, or of its fields' types, say of an input."""
        type = required(value.type)
        if tests := self._limits.get(type.alias):
            holds = tests.condition(Value(value.node, type))
            absent = ast.Compare(value.node, [ast.Is()], [ast.Constant(None)])
            yield ast.BoolOp(ast.Or(), [absent, holds]) if isinstance(value.type, Maybe) else holds
        for each in value.type.fields if isinstance(value.type, Record) else ():
            yield from self.assumptions(Value(ast.Attribute(value.node, each.name, ast.Load()), each.type))
