"""A DMN decision table as a table of rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ..decision_tables import BY_OUTPUT, LISTING
from ..format import expression_text, quoted
from ..syntax.tables import POLICIES
from ..type_relations import join_all, optional, plain, required
from ..types import DECIMAL, INT, NONE, STR, Field, ListOf, Maybe, Record, Type
from . import feel
from .dmn_files import feel_in, name_of, reading
from .dmn_types import Types
from .documents import Piece, Row, Table
from .feel import Scope, Unsupported, Value
from .names import Labels, variable_name

DEFAULT = "(default)"
"""The key of the row that stands for the outputs' defaults."""


@dataclass(frozen=True)
class TableReader:
    element: Element
    operation: str
    place: str
    scope: Scope
    types: Types
    labels: Labels

    @property
    def policy(self) -> str:
        policy = f"{self.element.get('hitPolicy', 'UNIQUE')} {self.element.get('aggregation', '')}".strip()
        if policy not in POLICIES:
            raise Unsupported(f"`{policy}` is not a hit policy.")
        return policy

    def read(self, inputs: Sequence[Value], declared: Type | None) -> tuple[Table, Type]:
        """The table, and the type of its result."""
        outputs, rules = _by_name(self.element.findall("output")), self.element.findall("rule")
        if not all((inputs, outputs, rules)):
            raise Unsupported("The table needs an input, an output and a rule.")
        read = [self._row(number, rule, inputs, len(outputs)) for number, rule in enumerate(rules, 1)]
        rows, values = zip(*read, *self._default([*outputs.values()], len(inputs)), strict=True)
        results = [f"result.{name}" for name in outputs] if len(outputs) > 1 else ["result"]
        titles = ["rule", *(expression_text(each.node) for each in inputs), *results, "BECAUSE"]
        header = Row([Piece(title, self.place) for title in titles])
        table = Table(Piece(f"TABLE {self.policy}", self.place), [header, *rows], self.operation)
        return table, self._returns(outputs, [*values], declared)

    def _row(self, number: int, rule: Element, inputs: Sequence[Value], width: int) -> tuple[Row, list[Value]]:
        place, tests, results = f"{self.place}, rule {number}", rule.findall("inputEntry"), rule.findall("outputEntry")
        cells, values = [Piece(self.labels.claim(), place)], []
        with reading(place):
            if (len(tests), len(results)) != (len(inputs), width):
                raise Unsupported("It does not have one entry for each column.")
        for at, (entry, subject) in enumerate(zip(tests, inputs, strict=True), 1):
            with reading(where := f"{place}, input {at}"):
                cells.append(Piece(feel.parse_tests(feel_in(entry), self.scope, subject.type).text, where))
        for at, entry in enumerate(results, 1):
            with reading(where := f"{place}, output {at}"):
                values.append(self._value(entry))
                cells.append(Piece(feel.cell_text(values[-1].node), where))
        return Row([*cells, Piece(_reason(rule), place)], key=rule.get("id", "")), values

    def _value(self, entry: Element | None) -> Value:
        text = feel_in(entry)
        return feel.parse_expression("null" if text in ("", "-") else text, self.scope)

    def _default(self, outputs: Sequence[Element], inputs: int) -> list[tuple[Row, list[Value]]]:
        entries = [output.find("defaultOutputEntry") for output in outputs]
        if not any(map(feel_in, entries)):
            return []
        values = [self._value(entry) for entry in entries]
        texts = ["OTHERWISE", *["-"] * (inputs - 1), *(feel.cell_text(each.node) for each in values), ""]
        return [
            (
                Row([Piece(text, f"{self.place}, default") for text in (self.labels.claim(), *texts)], key=DEFAULT),
                values,
            )
        ]

    def _returns(self, outputs: dict[str, Element], rows: list[list[Value]], declared: Type | None) -> Type:
        if self.policy == "COLLECT COUNT":
            return INT
        if self.policy not in LISTING:
            return self._item(outputs, rows, declared)
        return ListOf(self._item(outputs, rows, declared.item if isinstance(declared, ListOf) else declared))

    def _item(self, outputs: dict[str, Element], rows: list[list[Value]], declared: Type | None) -> Type:
        ranks = self.policy in BY_OUTPUT and any(map(_listed_values, outputs.values()))
        columns = [*zip(outputs.items(), zip(*rows, strict=True), strict=True)]
        if len(columns) == 1:
            return self._type(columns[0][0][1], columns[0][1], declared, ranks=ranks)
        known = {each.name: each.type for each in declared.fields} if isinstance(declared, Record) else {}
        fields = [
            Field(name, self._type(each, values, known.get(name), ranks=ranks)) for (name, each), values in columns
        ]
        return self._record(fields, declared)

    def _record(self, fields: list[Field], declared: Type | None) -> Type:
        if isinstance(declared, Record) and tuple(fields) == declared.fields:
            return declared
        return self.types.record(f"{self.operation} result", fields)

    def _type(self, output: Element, values: Sequence[Value], declared: Type | None, *, ranks: bool) -> Type:
        found = declared or self.types.named(output.get("typeRef")) or _shown_type(output, values)
        inner = self._narrowed(output, required(found), ranks=ranks)
        return optional(inner) if isinstance(found, Maybe) or any(map(_may_be_null, values)) else inner

    def _narrowed(self, output: Element, declared: Type, *, ranks: bool) -> Type:
        """Where the outputs' values rank the rows, they are the only Literals, in their own order."""
        listed = _listed_values(output)
        if listed and (ranks or declared == STR):
            return self.types.choice(name_of(output) or self.operation, listed, in_order=ranks)
        return plain(declared) if ranks else declared


def _by_name(outputs: Sequence[Element]) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for output in outputs:
        named[variable_name(name_of(output), named)] = output
    return named


def _listed_values(output: Element) -> list[object] | None:
    return feel.parse_tests(feel_in(output.find("outputValues")), Scope()).constants


def _shown_type(output: Element, values: Sequence[Value]) -> Type:
    shown = join_all(tuple(each.type for each in values))
    if not shown or shown == NONE:
        raise Unsupported(f"The output {name_of(output)!r} has values of several types, or none.")
    return DECIMAL if required(shown) == INT else shown


def _may_be_null(value: Value) -> bool:
    return value.type == NONE or isinstance(value.type, Maybe)


def _reason(rule: Element) -> str:
    notes = [rule.findtext("description"), *(each.findtext("text") for each in rule.iterfind("annotationEntry"))]
    text = " ".join(note.strip() for note in notes if note and note.strip() not in ("", "-"))
    return quoted(text) if text else ""
