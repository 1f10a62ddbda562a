"""Rules as a DMN 1.3 model. An operation is a decision, or a knowledge model where a decision cannot stand for it."""

import ast
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...core.errors import UsageError
from ..decision_tables import LISTING, numerals_in, with_decimals
from ..load import load
from ..model import Module, Operation, Rule
from ..outcomes import fixed_value
from ..solver.forms import rivals
from ..syntax.parser import parse
from ..syntax.statements import OperationSyntax, RowSyntax, TableSyntax
from ..type_relations import NUMBERS, plain, required
from ..types import BOOL, DATE, DATETIME, STR, Choice, Field, ListOf, Maybe, Record, Type
from .dmn_files import SOURCE
from .feel import Unsupported
from .feel_writer import FeelWriter, constant

_NAMESPACES = {
    "xmlns": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
}
_BUILT_IN: dict[Type, str] = {
    **dict.fromkeys(NUMBERS, "number"),
    STR: "string",
    BOOL: "boolean",
    DATE: "date",
    DATETIME: "date and time",
}
_USE_A_SHEET = "Export it as .xlsx or .csv, which hold any rules."


def dmn_bytes(text: str) -> bytes:
    """`text` is formatted rules that load."""
    root = _Writer(text).write()
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _with_text(parent: Element, tag: str, text: str, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    SubElement(element, "text").text = text
    return element


class _Writer:
    def __init__(self, text: str) -> None:
        self._text, self._file, self._module = text, parse(text), load(text)
        self._numerals = numerals_in(self._file)
        self._definitions: dict[str, Element] = {}
        self._inputs: dict[str, Field] = {}

    def write(self) -> Element:
        module = self._module
        if module.is_service:
            raise UsageError("A service has no form in DMN.", _USE_A_SHEET)
        bodies = [
            self._body(each, syntax) for each, syntax in zip(module.operations, self._file.operations, strict=True)
        ]
        called = {name for _, names in bodies for name in names}
        nodes = [
            self._node(each, *body, is_called=each.name in called)
            for each, body in zip(module.operations, bodies, strict=True)
        ]
        inputs = [*map(self._input, self._inputs.values())]
        root = Element("definitions", _NAMESPACES, id="model", name=module.name, namespace=f"urn:forge:{module.name}")
        if module.doc:
            SubElement(root, "description").text = module.doc
        SubElement(SubElement(root, "extensionElements"), SOURCE).text = self._text
        root.extend([*self._definitions.values(), *inputs, *nodes, _diagram([nodes, inputs])])
        return root

    def _body(self, operation: Operation, syntax: OperationSyntax) -> tuple[Element, set[str]]:
        """The logic, and the operations that it calls."""
        writer = FeelWriter(
            _values(self._module, operation), {each.name: len(each.parameters) for each in self._module.operations}
        )
        written = [each.rule for each in syntax.rules if each.rule.kind != "example"]
        try:
            for each in (*operation.parameters, Field("", operation.returns)):
                self._reference(each.type, f"{operation.name}_{each.name}")
            for rule in (rule for rule in written if rule.raises):
                raise Unsupported(f"{rule.label} raises an error, and DMN has none.")
            if syntax.table:
                return self._table(operation, syntax.table, written, writer), writer.called
            return _with_text(Element(""), "literalExpression", writer.write(_formula(operation))), writer.called
        except Unsupported as reason:
            raise UsageError(f"`{operation.name}` cannot be written as DMN. {reason}", _USE_A_SHEET) from None

    def _node(self, operation: Operation, logic: Element, calls: set[str], *, is_called: bool) -> Element:
        """Input data is shared by name, so an operation whose parameter would clash is a knowledge model too."""
        name, parameters = operation.name, operation.parameters
        others = {each.name for each in self._module.operations}
        clashes = any(each.name in others or self._inputs.get(each.name, each) != each for each in parameters)
        node = Element(
            "businessKnowledgeModel" if is_called or clashes else "decision", id=f"operation.{name}", name=name
        )
        if operation.doc:
            SubElement(node, "description").text = operation.doc
        variable, returns = SubElement(node, "variable", name=name), self._reference(operation.returns, f"{name}_")
        if node.tag == "decision":
            variable.set("typeRef", returns)
            self._require_inputs(node, operation)
            node.extend([*_requirements(calls), logic])
        else:
            logic.set("typeRef", returns)
            SubElement(node, "encapsulatedLogic").extend([*self._formal_parameters(operation), logic])
            node.extend(_requirements(calls))
        return node

    def _require_inputs(self, decision: Element, operation: Operation) -> None:
        for each in operation.parameters:
            self._inputs.setdefault(each.name, each)
            SubElement(SubElement(decision, "informationRequirement"), "requiredInput", href=f"#input.{each.name}")

    def _formal_parameters(self, operation: Operation) -> Iterable[Element]:
        for each in operation.parameters:
            yield Element("formalParameter", name=each.name, typeRef=self._reference(each.type, each.name))

    def _input(self, parameter: Field) -> Element:
        element = Element("inputData", id=f"input.{parameter.name}", name=parameter.name)
        SubElement(element, "variable", name=parameter.name, typeRef=self._reference(parameter.type, parameter.name))
        return element

    def _reference(self, type: Type, title: str) -> str:
        """The name of the type, which is defined if it is not one of FEEL's own. Any of those may be null."""
        inner = required(type)
        if inner in _BUILT_IN:
            return _BUILT_IN[inner]
        key = repr(type)
        if key not in self._definitions:
            definition = self._definitions[key] = Element("itemDefinition")
            name = f"t{inner.alias or getattr(inner, 'name', '') or title.title().replace('_', '')}"
            taken = {each.get("name") for each in self._definitions.values()}
            definition.set("name", f"{name}{len(self._definitions)}" if name in taken else name)
            self._define(definition, type, title)
        return self._definitions[key].get("name", "")

    def _define(self, definition: Element, type: Type, title: str) -> None:
        match required(type):
            case Choice(values) as choice:
                SubElement(definition, "typeRef").text = _BUILT_IN[plain(choice)]
                allowed = [*values, None] if isinstance(type, Maybe) else values
                _with_text(definition, "allowedValues", ", ".join(map(constant, allowed)))
            case ListOf(item):
                definition.set("isCollection", "true")
                SubElement(definition, "typeRef").text = self._reference(item, f"{title}_item")
            case Record(_, fields):
                for each in fields:
                    component = SubElement(definition, "itemComponent", name=each.name)
                    SubElement(component, "typeRef").text = self._reference(each.type, each.name)
            case other:
                raise Unsupported(f"FEEL has no type for {other}.")

    def _table(self, operation: Operation, table: TableSyntax, written: Sequence[Rule], writer: FeelWriter) -> Element:
        assert table.header, "the rules load"
        policy, _, aggregation = table.policy.partition("COLLECT ")
        element = Element("decisionTable", id=f"table.{operation.name}", hitPolicy=policy or "COLLECT")
        if aggregation:
            element.set("aggregation", aggregation)
        element.extend([_column(operation, column, writer) for column in table.header.inputs])
        defaults = [*map(writer.write, self._defaults(table, _fallback(table, written)))]
        element.extend([*_outputs(_output_types(operation, table), defaults), Element("annotation", name="because")])
        element.extend([self._rule(row, writer) for row in table.rows if not row.is_default])
        return element

    def _defaults(self, table: TableSyntax, fallback: ast.expr | None) -> list[ast.expr]:
        """What each output is where no row applies."""
        for row in table.rows:
            if row.is_default:
                return [with_decimals(value, self._numerals) for value in row.values]
        if fallback:
            return [fallback]
        return [ast.Constant(0)] if table.policy in ("COLLECT SUM", "COLLECT COUNT") else []

    def _rule(self, row: RowSyntax, writer: FeelWriter) -> Element:
        rule = Element("rule", id=row.label.text)
        for cell in row.cells:
            tests = tuple(
                tuple((op, with_decimals(value, self._numerals)) for op, value in test) for test in cell.tests
            )
            _with_text(rule, "inputEntry", writer.cell(type(cell)(tests, cell.negated, ())))
        for value in row.values:
            _with_text(rule, "outputEntry", writer.write(with_decimals(value, self._numerals)))
        _with_text(rule, "annotationEntry", row.because)
        return rule


def _column(operation: Operation, column: ast.expr, writer: FeelWriter) -> Element:
    element = Element("input", label=ast.unparse(column))
    expression = _with_text(element, "inputExpression", writer.write(column))
    for each in operation.parameters:
        if each.name == ast.unparse(column):
            expression.set("typeRef", _BUILT_IN.get(plain(required(each.type)), "Any"))
    return element


def _fallback(table: TableSyntax, written: Sequence[Rule]) -> ast.expr | None:
    """The value of an OTHERWISE rule beside the table, which is the only such rule that DMN has a place for."""
    cases = [rule for rule in written if rule.kind in ("if", "otherwise")]
    is_single = table.policy not in LISTING and len(table.rows[0].values) == 1
    for rule in cases:
        if rule.condition or not (is_single and fixed_value(rule.outcome)):
            raise Unsupported(f"{rule.label} stands beside the table. Make it a row.")
    return fixed_value(cases[0].outcome) if cases else None


def _output_types(operation: Operation, table: TableSyntax) -> dict[str, Type]:
    assert table.header, "the rules load"
    returns = required(operation.returns)
    item = required(returns.item) if table.policy in LISTING and isinstance(returns, ListOf) else returns
    if not isinstance(item, Record):
        return {"": item}
    if len(table.header.outputs) < max(len(item.fields), 2):
        raise Unsupported(f"DMN gives a record only from a column for each of two or more fields, unlike {item}.")
    types = {each.name: each.type for each in item.fields}
    return {name: types[name] for name in table.header.outputs}


def _outputs(types: dict[str, Type], defaults: Sequence[str]) -> Iterable[Element]:
    for at, (name, type) in enumerate(types.items()):
        output = Element("output", {"name": name} if name else {})
        if isinstance(choice := required(type), Choice):
            _with_text(output, "outputValues", ", ".join(map(constant, choice.values)))
        if defaults:
            _with_text(output, "defaultOutputEntry", defaults[at])
        yield output


def _values(module: Module, operation: Operation) -> dict[str, ast.expr]:
    hidden = {each.name for each in operation.parameters}
    lets = [*(let for let in module.lets if let.name not in hidden), *operation.lets]
    return {let.name: let.value for let in lets if let.parameters is None}


def _formula(operation: Operation) -> ast.expr:
    """The rules of an operation without a table as one expression. A rule comes after those that it yields to."""
    for rule in operation.rules:
        if rule.kind == "always" and (value := fixed_value(rule.outcome)):
            return value
    cases = sorted(
        (rule for rule in operation.rules if rule.kind in ("if", "otherwise")), key=lambda rule: _rank(operation, rule)
    )
    if not cases:
        raise Unsupported("No rule says `result == value`.")
    formula: ast.expr = ast.Constant(None)
    for rule in reversed(cases):
        if not (value := fixed_value(rule.outcome)):
            raise Unsupported(f"{rule.label} does not say `result == value`.")
        formula = ast.IfExp(rule.condition, value, formula) if rule.condition else value
    return formula


def _rank(operation: Operation, rule: Rule) -> int:
    return len(rivals(operation, rule)) if rule.condition else len(operation.rules)


def _requirements(calls: set[str]) -> Iterable[Element]:
    for name in sorted(calls):
        requirement = Element("knowledgeRequirement")
        SubElement(requirement, "requiredKnowledge", href=f"#operation.{name}")
        yield requirement


def _diagram(rows: Sequence[Sequence[Element]]) -> Element:
    """A modeller shows only what has a shape."""
    diagrams = Element("dmndi:DMNDI")
    diagram = SubElement(diagrams, "dmndi:DMNDiagram", id="diagram")
    for level, row in enumerate(rows):
        for at, node in enumerate(row):
            shape = SubElement(
                diagram, "dmndi:DMNShape", id=f"shape.{node.get('id')}", dmnElementRef=node.get("id", "")
            )
            SubElement(shape, "dc:Bounds", x=str(100 + 220 * at), y=str(100 + 200 * level), width="180", height="80")
    return diagrams
