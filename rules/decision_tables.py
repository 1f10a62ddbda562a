"""Turns each decision table into ordinary rules, one for each row, so that no later pass has to know of tables.

Where rows are ranked, each yields to the one before it. Where they are collected, each has a LET with its share, and
says that the result is what all the shares come to.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

from . import limits
from .desugar import call
from .diagnostics import Mistake, Mistakes, Span, did_you_mean, quote
from .model import DecisionTable, Let, Module, Operation, Rule
from .names import unused
from .syntax.cells import Bound, InputCell
from .syntax.statements import FileSyntax, HeaderSyntax, RowSyntax, TableSyntax
from .type_relations import NUMBERS, ordered, plain, required, walk
from .typecheck.bodies import check_module, check_operation
from .typecheck.literals import check_choices, whole_number
from .typecheck.scope import Scope
from .types import BOOL, DECIMAL, FLOAT, TIMEDELTA, Choice, ListOf, Maybe, Record, Type

Node = TypeVar("Node", bound=ast.expr)
Numerals = Mapping[tuple[int, int], str]
"""The numbers of a file as they were typed, by their positions."""

LISTING = ("RULE ORDER", "OUTPUT ORDER", "COLLECT")
"""The hit policies that give a list."""
BY_OUTPUT = ("PRIORITY", "OUTPUT ORDER")
_RANKED = ("FIRST", "PRIORITY")
_ITEMS = "item for row in [{}] for item in row"
_COLLECTED = {
    **dict.fromkeys(LISTING, ("matched", f"[{_ITEMS}]")),
    "COLLECT SUM": ("total", "sum([{}])"),
    "COLLECT COUNT": ("matched", "sum([{}])"),
    "COLLECT MIN": ("lowest", f"min({_ITEMS})"),
    "COLLECT MAX": ("highest", f"max({_ITEMS})"),
}
"""The name of what the rows come to, and how it is worked out from their shares."""
_FLIPPED: dict[type[ast.cmpop], type[ast.cmpop]] = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}


def expand_tables(module: Module, file: FileSyntax, mistakes: Mistakes) -> Module:
    """Raises RulesError where a table is too broken for its rows to be checked."""
    if not any(each.table for each in file.operations):
        return module
    columns = column_types(module, file, mistakes)
    numerals, taken = numerals_in(file), {token.text for token in file.tokens}
    operations = list(module.operations)
    for at, (operation, syntax) in enumerate(zip(module.operations, file.operations, strict=True)):
        if syntax.table:
            with mistakes.within(operation.name):
                operations[at] = _Expansion(operation, syntax.table, columns[operation.name], numerals, taken).expand()
    mistakes.raise_any()
    return replace(module, operations=tuple(operations))


def column_types(module: Module, file: FileSyntax, mistakes: Mistakes) -> dict[str, list[Type]]:
    """By operation: the types of its table's inputs, and then of its outputs. The rows are not looked at."""
    tables = {each.name.text: each.table for each in file.operations if each.table}
    stub = Rule(label="", kind="always", outcome=ast.Name("result"))  # so that one table may call another
    stubbed = (replace(each, rules=(stub,)) if each.name in tables else each for each in module.operations)
    outer = check_module(replace(module, operations=tuple(stubbed)), mistakes)
    found = {}
    for operation in (each for each in module.operations if each.name in tables):
        scope = replace(check_operation(outer, replace(operation, rules=())), needs=[])
        with mistakes.within(operation.name):
            found[operation.name] = _columns(scope, operation, tables[operation.name])
    mistakes.raise_any()
    return found


def _columns(scope: Scope, operation: Operation, table: TableSyntax) -> list[Type]:
    item = _item_type(operation, table)
    outputs = [_output_type(item, field, column) for field, column in _header(table).outputs.items()]
    return [*map(scope.declared, _header(table).inputs), *outputs]


def _header(table: TableSyntax) -> HeaderSyntax:
    if not table.header:
        raise Mistake(table.word, "This table has no header.", "Write `| rule | input | result |` below it.", "syntax")
    return table.header


def _item_type(operation: Operation, table: TableSyntax) -> Type:
    """The type of what one row gives."""
    returns = required(operation.returns)
    if table.policy in LISTING:
        if not isinstance(returns, ListOf):
            message = f"A {table.policy} table gives a list, but `{operation.name}` returns {operation.returns}."
            raise Mistake(table.word, message, f"Write `-> list[{operation.returns}]`.")
        return returns.item
    if table.policy not in _COLLECTED:
        return operation.returns
    if not (ordered(plain(returns)) if table.policy in ("COLLECT MIN", "COLLECT MAX") else returns in NUMBERS):
        message = f"A {table.policy} table cannot give {operation.returns}."
        raise Mistake(table.word, message, "Make the operation return a number.")
    return returns


def _output_type(item: Type, field: str, column: ast.expr) -> Type:
    record = required(item)
    if not field:
        return item
    if not isinstance(record, Record):
        raise Mistake(column, f"A row gives {item}, which has no fields.", "Head the column `result`.")
    types = {each.name: each.type for each in record.fields}
    if field not in types:
        help = did_you_mean(field, types, f"Its fields are {', '.join(types)}.")
        raise Mistake(column, f"{record} has no field `{field}`.", help)
    return types[field]


class _Expansion:
    def __init__(
        self,
        operation: Operation,
        table: TableSyntax,
        types: Sequence[Type],
        numerals: Numerals,
        taken: set[str],
    ) -> None:
        self._operation, self._table, self._header = operation, table, _header(table)
        self._input_types, self._output_types = types[: len(self._header.inputs)], types[len(self._header.inputs) :]
        self._numerals, self._taken = numerals, taken
        self._item = _item_type(operation, table)
        declared = [part for each in operation.parameters for part in walk(each.type)] + [*walk(operation.returns)]
        self._only_floats = FLOAT in declared and DECIMAL not in declared
        self._rows = [row for row in table.rows if not row.is_default]

    def expand(self) -> Operation:
        self._check_size()
        table, operation = self._table, self._operation
        tests = {row.label.text: self._tests(row) for row in self._rows}
        rules = {row.label.text: self._rule(row, tests.get(row.label.text)) for row in table.rows}
        lets: list[Let] = []
        if table.policy in _RANKED:
            rules |= self._ranked(rules)
        elif table.policy in _COLLECTED:
            lets = self._shares()
            rules |= self._collected(rules, lets[-1].name)
        return replace(
            operation,
            lets=(*operation.lets, *lets),
            rules=tuple(sorted([*operation.rules, *rules.values()], key=lambda rule: rule.line)),
            table=DecisionTable(policy=table.policy, rows=tests, line=table.word.line),
        )

    def _check_size(self) -> None:
        table = self._table
        most = limits.TABLE_ROWS if table.policy in ("UNIQUE", "ANY") else limits.ORDERED_TABLE_ROWS
        if not self._rows:
            raise Mistake(table.word, "This table has no row that tests its inputs.", "Add one below its header.")
        if len(self._rows) > most:
            message = f"A {table.policy} table has at most {most:,} rows."
            raise Mistake(self._rows[most].label, message, "Split it into operations that call each other.")

    def _rule(self, row: RowSyntax, tests: Sequence[ast.expr] | None) -> Rule:
        label, value = row.label, self._value(row)
        return Rule(
            label=label.text,
            kind="otherwise" if tests is None else "if",
            condition=None if tests is None else _all_of(tests, label),
            outcome=_result_is(_placed(ast.List([value], ast.Load()), value) if self._lists else value),
            because=row.because,
            line=label.line,
            column=label.column,
        )

    @property
    def _lists(self) -> bool:
        return self._table.policy in LISTING

    def _tests(self, row: RowSyntax) -> tuple[ast.expr, ...]:
        cells = zip(self._header.inputs, self._input_types, row.cells, strict=True)
        return tuple(self._test(column, type, cell) for column, type, cell in cells if cell.tests)

    def _test(self, column: ast.expr, type: Type, cell: InputCell) -> ast.expr:
        tests = [tuple((op, self._exact(value, type)) for op, value in test) for test in cell.tests]
        return cell_condition(column, type, tests, negated=cell.negated)

    def _value(self, row: RowSyntax) -> ast.expr:
        values = [*map(self._exact, row.values, self._output_types)]
        if "" in self._header.outputs:
            return values[0]
        fields = [*map(ast.keyword, self._header.outputs, values)]
        return _placed(ast.Call(ast.Name(required(self._item).spelt_out(), ast.Load()), [], fields), values[0])

    def _exact(self, node: ast.expr, column: Type) -> ast.expr:
        """A number with a point is a Decimal, unless it stands among floats."""
        types = set(walk(column))
        floats = DECIMAL not in types and (self._only_floats or not types.isdisjoint((FLOAT, TIMEDELTA)))
        return deepcopy(node) if floats else with_decimals(node, self._numerals)

    def _in_order(self) -> list[RowSyntax]:
        if self._table.policy not in BY_OUTPUT:
            return self._rows
        choices = {at: each for at, each in enumerate(map(required, self._output_types)) if isinstance(each, Choice)}
        if not choices:
            message = f"A {self._table.policy} table ranks its rows by a result that is a Literal."
            raise Mistake(self._table.word, message, 'List its values, the strongest first: `Literal["no", "yes"]`.')
        return sorted(self._rows, key=lambda row: [_rank(row.values[at], each) for at, each in choices.items()])

    def _ranked(self, rules: Mapping[str, Rule]) -> dict[str, Rule]:
        order = [rules[row.label.text] for row in self._in_order()]
        ranked = {rule.label: replace(rule, unless=(before.label,)) for before, rule in pairwise(order)}
        last = order[-1]
        if isinstance(last.condition, ast.Constant) and not self._has_other_cases:
            ranked[last.label] = replace(last, kind="otherwise", condition=None)
        return ranked

    @property
    def _has_other_cases(self) -> bool:
        """Whether the result may come from a rule that is not one of the rows with tests."""
        others = (rule.kind == "otherwise" or (rule.condition and rule.outcome) for rule in self._operation.rules)
        return len(self._rows) < len(self._table.rows) or any(others)

    def _shares(self) -> list[Let]:
        """A LET for each row, and last one for them all."""
        table = self._table
        name, formula = _COLLECTED[table.policy]
        lets = [
            Let(name=unused(f"row_{row.label.text.lower()}", self._taken), value=self._share(row), line=row.label.line)
            for row in self._in_order()
        ]
        whole = ast.parse(formula.format(", ".join(let.name for let in lets)), mode="eval").body
        for node in (each for each in ast.walk(whole) if isinstance(each, ast.expr)):
            _placed(node, table.word)
        return [*lets, Let(name=unused(name, self._taken), value=whole, line=table.word.line)]

    @cached_property
    def _adds_whole_numbers(self) -> bool:
        """Their sum is then exact, and cannot overflow."""
        return self._table.policy == "COLLECT SUM" and all(
            whole_number(row.values[0]) is not None for row in self._rows
        )

    def _share(self, row: RowSyntax) -> ast.expr:
        policy, value, tests = self._table.policy, self._value(row), self._tests(row)
        check_choices(value, required(self._item), value)
        if self._item == DECIMAL and whole_number(value) is not None and not self._adds_whole_numbers:
            value = _placed(call("Decimal", value), value)
        if policy in ("COLLECT SUM", "COLLECT COUNT"):
            share, nothing = value if policy == "COLLECT SUM" else ast.Constant(1), ast.Constant(0)
        else:
            share, nothing = ast.List([value], ast.Load()), ast.List([], ast.Load())
        return _placed(ast.IfExp(_all_of(tests, row.label), share, nothing) if tests else share, value)

    def _collected(self, rules: Mapping[str, Rule], whole: str) -> Iterator[tuple[str, Rule]]:
        """With no row at all, a list is empty and a sum is 0, but nothing is the least or the greatest."""
        table = self._table
        for row in self._rows:
            rule, outcome = rules[row.label.text], _result_is(_placed(ast.Name(whole, ast.Load()), row.label))
            yield rule.label, replace(rule, outcome=outcome)
        if table.policy not in ("COLLECT MIN", "COLLECT MAX") and not self._has_other_cases:
            label = unused(f"{self._operation.name}_table", self._taken)
            outcome = _result_is(_placed(ast.Name(whole, ast.Load()), table.word))
            yield (
                label,
                Rule(label=label, kind="always", outcome=outcome, line=table.word.line, column=table.word.column),
            )


def numerals_in(file: FileSyntax) -> Numerals:
    return {(each.line, each.column - 1): each.text for each in file.tokens if each.kind == "number"}


def with_decimals(node: ast.expr, numerals: Numerals) -> ast.expr:
    """A copy in which each number with a point is a Decimal, with the digits that were typed."""
    return _Decimals(numerals).visit(deepcopy(node))


class _Decimals(ast.NodeTransformer):
    def __init__(self, numerals: Numerals) -> None:
        self._numerals = numerals

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant(float()):
                return self._decimal(node, "")
            case ast.UnaryOp(ast.USub(), ast.Constant(float()) as number):
                return self._decimal(number, "-")
        return self.generic_visit(node)

    def _decimal(self, node: ast.Constant, sign: str) -> ast.expr:
        digits = self._numerals.get((node.lineno, node.col_offset), repr(node.value)).replace("_", "")
        return _placed(call("Decimal", ast.Constant(sign + digits)), node)


def _rank(value: ast.expr, choice: Choice) -> int:
    """None comes last."""
    try:
        constant = ast.literal_eval(value)
    except (ValueError, TypeError):
        message = f"Rows are ranked by this column, so {quote(value)} must be one of its values."
        raise Mistake(value, message, "Write the value itself.") from None
    check_choices(value, choice, value)
    return choice.values.index(constant) if constant in choice.values else len(choice.values)


def cell_condition(column: ast.expr, type: Type, tests: Sequence[Sequence[Bound]], *, negated: bool) -> ast.expr:
    """As in DMN, None passes no test of order, and no negation of one."""
    values = [test[0][1] for test in tests if test[0][0] is ast.Eq]
    if len(values) == len(tests):
        return _among(column, type, values, negated=negated)
    parts = [_comparison(column, required(type) if negated else type, test) for test in tests]
    either = ast.BoolOp(ast.Or(), parts) if parts[1:] else parts[0]
    return _placed(_if_present(column, type, ast.UnaryOp(ast.Not(), either)) if negated else either, tests[0][0][1])


def _among(column: ast.expr, type: Type, values: list[ast.expr], *, negated: bool) -> ast.expr:
    subject, first = deepcopy(column), values[0]
    if values[1:]:
        return _placed(
            ast.Compare(subject, [ast.NotIn() if negated else ast.In()], [ast.Tuple(values, ast.Load())]), first
        )
    match first:
        case ast.Constant(bool(wanted)) if type == BOOL:
            return subject if wanted != negated else _placed(ast.UnaryOp(ast.Not(), subject), first)
        case ast.Constant(bool() | None):
            return _placed(ast.Compare(subject, [ast.IsNot() if negated else ast.Is()], [first]), first)
    return _placed(ast.Compare(subject, [ast.NotEq() if negated else ast.Eq()], [first]), first)


def _comparison(column: ast.expr, type: Type, test: Sequence[Bound]) -> ast.expr:
    (op, value), *upper = test
    if op in (ast.Eq, ast.NotEq):
        return _among(column, type, [value], negated=op is ast.NotEq)
    if upper:
        compared = ast.Compare(value, [_FLIPPED[op](), upper[0][0]()], [deepcopy(column), upper[0][1]])
    else:
        compared = ast.Compare(deepcopy(column), [op()], [value])
    return _placed(_if_present(column, type, compared), value)


def _if_present(column: ast.expr, type: Type, test: ast.expr) -> ast.expr:
    present = ast.Compare(deepcopy(column), [ast.IsNot()], [ast.Constant(None)])
    return ast.BoolOp(ast.And(), [present, test]) if isinstance(type, Maybe) else test


def _all_of(tests: Sequence[ast.expr], at: Span) -> ast.expr:
    if len(tests) == 1:
        return tests[0]
    parts = [part for test in tests for part in _conjuncts(test)]
    return _placed(ast.BoolOp(ast.And(), parts) if parts else ast.Constant(True), at)


def _conjuncts(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]


def _result_is(value: ast.expr) -> ast.expr:
    identical = isinstance(value, ast.Constant) and isinstance(value.value, bool | None)
    return _placed(ast.Compare(ast.Name("result", ast.Load()), [ast.Is() if identical else ast.Eq()], [value]), value)


def _placed(node: Node, at: ast.expr | Span) -> Node:
    """Gives the new parts of `node` the place of what they were made from, for a mistake to point at."""
    if isinstance(at, Span):
        node.lineno = node.end_lineno = at.line
        node.col_offset, node.end_col_offset = at.column - 1, at.column - 1 + at.width
    else:
        ast.copy_location(node, at)
    return ast.fix_missing_locations(node)
