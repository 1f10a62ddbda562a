"""A DMN model as rules: an operation for each decision and each business knowledge model."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from ..diagnostics import did_you_mean
from ..format import expression_text, quoted
from ..syntax.parser import FORMAT
from ..type_relations import optional, required
from ..types import DECIMAL, INT, NONE, Choice, Field, Maybe, Type
from . import feel
from .dmn_files import check_is_feel, feel_in, name_of, reading
from .dmn_tables import DEFAULT, TableReader
from .dmn_types import Types
from .documents import Document, Piece, Table, Unreadable
from .feel import Function, Scope, Unsupported, Value
from .names import Labels, module_name, operation_name, variable_name

_LOGIC = ("decisionTable", "literalExpression", "invocation", "context")
_OTHER_LOGIC = ("relation", "list", "functionDefinition", "conditional", "filter", "for", "some", "every")
_KINDS = {"decision": "decision", "businessKnowledgeModel": "knowledge model"}
_BUILTINS = {
    "date": r"date\s*\(",
    "datetime": r"date and time\s*\(",
    "min": r'min\s*\(|"MIN"',
    "max": r'max\s*\(|"MAX"',
    "sum": r'"SUM"|"COUNT"',
    "abs": r"abs\s*\(",
    "floor": r"floor\s*\(",
    "ceil": r"ceiling",
    "round": r"decimal",
    "len": r"string length",
}
"""The functions that rules may come to call, by what calls for each in the model."""


def read_dmn(root: Element, path: Path, only: Sequence[str] = ()) -> tuple[Document, list[str]]:
    """Also gives notes. A parameter that some caller may hand null is optional, which only reading the caller shows."""
    nullable: set[tuple[str, str]] = set()
    while True:
        before, model = len(nullable), _Model(root, path, nullable)
        document = model.read(only)
        if len(nullable) == before:
            return document, model.notes


@dataclass(frozen=True)
class _Signature:
    name: str
    parameters: dict[str, Field]
    """By the model's names."""
    returns: Type

    def call(self, arguments: Mapping[str, Value]) -> Value:
        nodes = [arguments[name].node for name in self.parameters]
        return Value(ast.Call(ast.Name(self.name, ast.Load()), nodes, []), self.returns)


class _Model:
    def __init__(self, root: Element, path: Path, nullable: set[tuple[str, str]]) -> None:
        self._root, self._path, self._nullable = root, path, nullable
        self.elements = {name_of(each): each for each in root if each.tag in _KINDS}
        self.variables = _variables(root)
        self.inputs = dict.fromkeys(self.variables) | _input_data(root)
        self.taken: set[str] = set()
        self.names = {title: self.claim(title) for title in self.elements}
        self.types, self.labels = Types(root, self.taken, path.name), Labels()
        self.notes: list[str] = []
        self.operations: Document = []
        self._made: dict[str, _Signature | None] = {}
        """None while it is being made."""

    def claim(self, title: str) -> str:
        self.taken.add(name := operation_name(title, self.taken))
        return name

    def read(self, only: Sequence[str]) -> Document:
        place = self._path.name
        self._check(only)
        for title in only or self.elements:
            self.signature(title)
        head = [f"FORMAT {FORMAT}", f"MODULE {module_name(self._path.stem)}{_doc(self._root)}", ""]
        return [*(Piece(line, place) for line in head), *self.types.declarations, *self.operations]

    def _check(self, only: Sequence[str]) -> None:
        place = self._path.name
        with reading(place):
            check_is_feel(self._root)
        if not self.elements:
            raise Unreadable(place, "The model has no decision.", "Add one.")
        if len(self.elements) < sum(each.tag in _KINDS for each in self._root):
            raise Unreadable(place, "Two decisions have the same name.", "Rename one of them.")
        for title in (each for each in only if each not in self.elements):
            help = did_you_mean(title, self.elements, f"It has {', '.join(self.elements)}.")
            raise Unreadable(place, f"The model has no decision {title!r}.", help)

    def signature(self, title: str) -> _Signature:
        element = self.elements[title]
        if title not in self._made:
            self._made[title] = None
            with reading(place := f"{self._path.name}, {_KINDS[element.tag]} {title!r}"):
                self._made[title] = (
                    self._decision(element, place) if element.tag == "decision" else self._function(element, place)
                )
        if not (made := self._made[title]):
            raise Unsupported(f"It uses {title!r}, which in turn uses it. Rules cannot recurse.")
        return made

    def _function(self, element: Element, place: str) -> _Signature:
        title, logic = name_of(element), element.find("encapsulatedLogic")
        if logic is None or logic.get("kind", "FEEL") != "FEEL":
            raise Unsupported("It is not written in FEEL.")
        body = _Body(self, self.names[title], place)
        for each in logic.iterfind("formalParameter"):
            type = self.types.named(each.get("typeRef"))
            body.offer(name_of(each), type, is_nullable=(title, name_of(each)) in self._nullable)
        return body.finish(element, _logic(logic), [name_of(each) for each in logic.iterfind("formalParameter")])

    def _decision(self, element: Element, place: str) -> _Signature:
        """A table that rests on other decisions takes their results, so that it can be checked on its own."""
        name, logic, required = self.names[name_of(element)], _logic(element), self._required(element)
        if logic.tag != "decisionTable" or not required:
            return self._with_inputs(name, place, required).finish(element, logic)
        body = self._with_inputs(self.claim(f"{name} table"), place, {})
        for spelling, title in required.items():
            body.offer(spelling, self.signature(title).returns)
        table = body.finish(element, logic)
        outer = self._with_inputs(name, place, required)
        arguments = {each: outer.value_of(each, field.type) for each, field in table.parameters.items()}
        return outer.conclude(element, table.call(arguments), table.returns)

    def _required(self, decision: Element) -> dict[str, str]:
        """By each name that an expression may use for it."""
        wanted = {each.get("href", "").rpartition("#")[2] for each in decision.iterfind("*/requiredDecision")}
        found = {}
        for title, element in self.elements.items():
            if element.get("id") in wanted:
                found |= dict.fromkeys(_spellings(element), title)
        return found

    def _with_inputs(self, name: str, place: str, required: Mapping[str, str]) -> "_Body":
        body = _Body(self, name, place)
        for title, reference in self.inputs.items():
            body.offer_input(title, reference)
        for spelling, title in required.items():
            body.scope.names[spelling] = partial(self._result_of, title, body)
        return body

    def _result_of(self, title: str, body: "_Body") -> Value:
        signature = self.signature(title)
        return signature.call({name: body.value_of(name, each.type) for name, each in signature.parameters.items()})

    def function(self, title: str) -> Function:
        signature = self.signature(title)

        def call(given: Mapping[str, Value]) -> Value:
            arguments = {name: given.get(name, Value(ast.Constant(None), NONE)) for name in signature.parameters}
            nulls = (name for name, value in arguments.items() if value.type == NONE or isinstance(value.type, Maybe))
            self._nullable.update((title, name) for name in nulls)
            return signature.call(arguments)

        return Function(tuple(signature.parameters), call)


@dataclass
class _Body:
    """One operation in the making. It takes only the inputs that it turns out to use."""

    model: _Model
    name: str
    place: str
    scope: Scope = field(default_factory=Scope)
    _parameters: dict[str, Field] = field(default_factory=dict)
    _locals: set[str] = field(default_factory=set)
    _optional: set[str] = field(default_factory=set)
    """The LETs that may be None."""
    _lines: list[str] = field(default_factory=list)
    _columns: dict[str, Element] = field(default_factory=dict)
    """The table's inputs by their expressions."""
    _nullable: set[str] = field(default_factory=set)
    _builtins: set[str] = field(default_factory=set)
    """Functions that its rules may call, which a parameter would hide."""

    def __post_init__(self) -> None:
        functions = (title for title, each in self.model.elements.items() if each.tag != "decision")
        self.scope.functions |= {title: partial(self.model.function, title) for title in functions}

    def offer(self, title: str, type: Type | None, *, is_nullable: bool = False) -> None:
        if is_nullable:
            self._nullable.add(title)
        self.scope.names[title] = partial(self._parameter, title, type)

    def offer_input(self, title: str, reference: str | None) -> None:
        self.scope.names[title] = lambda: self._parameter(title, self.model.types.named(reference))

    def value_of(self, title: str, type: Type) -> Value:
        """An input that a decision which this one rests on takes, or such a decision's result."""
        if title in self.model.inputs or title not in self.scope.names:
            return self._parameter(title, type)
        return feel.parse_expression(title, self.scope)

    def _parameter(self, title: str, declared: Type | None) -> Value:
        if title not in self._parameters:
            type = self._as_column(title, declared)
            self._parameters[title] = Field(self._claim(title), optional(type) if title in self._nullable else type)
        found = self._parameters[title]
        return Value(ast.Name(found.name, ast.Load()), found.type)

    def _as_column(self, title: str, declared: Type | None) -> Type:
        """A table's column may give an input its type and its allowed values, and may test it for null."""
        column, types = self._columns.get(title), self.model.types
        reference = self.model.variables.get(title) if column is None else _column_type(column)
        declared = declared or types.named(reference)
        if not declared:
            raise Unsupported(f"`{title}` has no type.")
        if column is None or isinstance(required(declared), Choice):
            return declared
        return types.narrowed(declared, feel_in(column.find("inputValues")), title)

    def _claim(self, title: str) -> str:
        """It may hide a decision whose result it stands for, but nothing that the rules call."""
        visible = {*self.scope.names, *self.scope.functions} - {title}
        called = {self.model.names[each] for each in visible & self.model.names.keys()}
        self._locals.add(name := variable_name(title, {*self._locals, *called, *self._builtins}))
        return name

    def finish(self, owner: Element, logic: Element, order: Sequence[str] = ()) -> _Signature:
        """`order` are the parameters of a function, which it takes whether or not it uses them."""
        variable = owner.find("variable") if owner.tag == "decision" else None
        declared = self.model.types.named(logic.get("typeRef") if variable is None else variable.get("typeRef"))
        written = tostring(logic, "unicode")
        self._builtins = {name for name, pattern in _BUILTINS.items() if re.search(pattern, written)}
        entries, logic = _entries(logic)
        self._meet_columns(logic)
        for title in order:
            self.scope.names[title]()
        for entry in entries:
            self._let(entry)
        if logic.tag == "decisionTable":
            return self._table(owner, logic, declared)
        return self.conclude(owner, self._expression(logic), declared)

    def _table(self, owner: Element, logic: Element, declared: Type | None) -> _Signature:
        inputs = [self._expression(next(each.iterfind("inputExpression"), each)) for each in logic.iterfind("input")]
        reader = TableReader(logic, self.name, self.place, self.scope, self.model.types, self.model.labels)
        table, returns = reader.read(inputs, declared)
        if reader.policy in ("COLLECT SUM", "COLLECT COUNT") and table.rows[-1].key != DEFAULT:
            self.model.notes.append(f"{self.place}: Where no row applies it gives 0, and some DMN engines give null.")
        return self._add(owner, returns, table)

    def _meet_columns(self, table: Element) -> None:
        """Some tools declare no input data. A column that names nothing known is then an input."""
        rows = [rule.findall("inputEntry") for rule in table.iterfind("rule")]
        for at, column in enumerate(table.iterfind("input")):
            title = feel_in(column.find("inputExpression"))
            if title not in self.scope.names and re.fullmatch(r"[^\W\d]\w*", title):
                self.offer(title, None)
            cells = [feel_in(entry) for row in rows for entry in row[at : at + 1]]
            if any(map(feel.mentions_null, cells)):
                self._nullable.add(title)
            if "date and time(" in " ".join(cells):
                for each in column.iterfind("inputExpression[@typeRef='date']"):
                    each.set("typeRef", "dateTime")  # Camunda 7 has one type for both.
            self._columns[title] = column

    def _let(self, entry: Element) -> None:
        title = name_of(entry.find("variable"))
        value, name = self._expression(_logic(entry)), self._claim(title)
        self._lines.append(f"LET {name} = {expression_text(value.node)}")
        if isinstance(value.type, Maybe):
            self._optional.add(name)
        self.scope.bind(title, ast.Name(name, ast.Load()), value.type)

    def _expression(self, logic: Element) -> Value:
        if logic.tag in ("literalExpression", "inputExpression"):
            return feel.parse_expression(feel_in(logic), self.scope)
        if logic.tag != "invocation":
            raise Unsupported(f"A {logic.tag} cannot be read within another expression.")
        title = feel_in(logic.find("literalExpression"))
        if title not in self.scope.functions:
            raise Unsupported(f"`{title}` is not a knowledge model.")
        function = self.scope.functions[title]()
        bindings = (each for each in logic.iterfind("binding") if len(each) > 1)
        return function.call({name_of(each.find("parameter")): self._expression(_logic(each)) for each in bindings})

    def conclude(self, owner: Element, value: Value, declared: Type | None) -> _Signature:
        for name in sorted(self._optional & set(_operands(value.node))):
            self._lines.append(f"ASSUME {name} is not None")
            self.model.notes.append(f"{self.place}: Where {name} is null, so is the result. That became an ASSUME.")
        returns = declared or (DECIMAL if value.type == INT else value.type)
        returns = optional(returns) if isinstance(value.type, Maybe) else returns
        outcome = expression_text(ast.Compare(ast.Name("result"), [ast.Eq()], [value.node]))
        return self._add(owner, returns, Piece(f"{self.model.labels.claim()}: ALWAYS {outcome}", self.place))

    def _add(self, owner: Element, returns: Type, body: Piece | Table) -> _Signature:
        parameters = self._parameters.values()
        values = (Value(ast.Name(each.name, ast.Load()), each.type) for each in parameters)
        assumed = [f"ASSUME {expression_text(node)}" for each in values for node in self.model.types.assumptions(each)]
        head = f"OPERATION {self.name}({', '.join(map(str, parameters))}) -> {returns}{_doc(owner)}"
        self.model.operations += [*(Piece(line, self.place) for line in (head, *assumed, *self._lines)), body]
        return _Signature(self.name, self._parameters, returns)


def _spellings(decision: Element) -> list[str]:
    """Its name, and those that Camunda gives it: its id, and the name of its one output."""
    outputs = decision.findall("decisionTable/output")
    return [*filter(None, [name_of(decision), decision.get("id", ""), *([] if outputs[1:] else map(name_of, outputs))])]


def _input_data(root: Element) -> dict[str, str | None]:
    """The name of each one's type."""
    variables = {name_of(each): each.find("variable") for each in root.iterfind("inputData")}
    return {title: None if each is None else each.get("typeRef") for title, each in variables.items()}


def _variables(root: Element) -> dict[str, str | None]:
    """Inputs such as `amount` or `invoice.amount`, which Camunda declares only by a column, with their types."""
    columns = {
        each.findtext("inputExpression/text", "").strip(): each
        for each in root.iterfind("decision/decisionTable/input")
    }
    declared = _declared(root)

    def is_free(title: str) -> bool:
        head = title.partition(".")[0]
        is_path = re.fullmatch(r"[^\W\d]\w*(?:\.\w+)*", title)
        return bool(is_path) and head not in declared and (head == title or head not in columns)

    return {title: _column_type(column) for title, column in columns.items() if is_free(title)}


def _declared(root: Element) -> set[str]:
    typed = (title for title, reference in _input_data(root).items() if reference)
    return {*typed, *(name for each in root.iterfind("decision") for name in _spellings(each))}


def _column_type(column: Element) -> str | None:
    return next(column.iterfind("inputExpression")).get("typeRef")


def _doc(element: Element) -> str:
    text = " ".join((element.findtext("description") or element.findtext("question") or "").split())
    return f" {quoted(text)}" if text else ""


def _logic(owner: Element) -> Element:
    logic = next((each for each in owner if each.tag in (*_LOGIC, *_OTHER_LOGIC)), None)
    if logic is None or logic.tag in _OTHER_LOGIC:
        raise Unsupported("It has no logic." if logic is None else f"Its logic is a `{logic.tag}`, which is not read.")
    return logic


def _entries(logic: Element) -> tuple[list[Element], Element]:
    """The named entries of a context, and the one that gives its result."""
    if logic.tag != "context":
        return [], logic
    entries = logic.findall("contextEntry")
    if not entries or entries[-1].find("variable") is not None:
        raise Unsupported("It is a context with no final result, which is not read.")
    return entries[:-1], _logic(entries[-1])


def _operands(node: ast.expr) -> Iterator[str]:
    """The names that make the whole null, in FEEL, if they are."""
    if isinstance(node, ast.BinOp):
        for side in (node.left, node.right):
            yield from [side.id] if isinstance(side, ast.Name) else _operands(side)
