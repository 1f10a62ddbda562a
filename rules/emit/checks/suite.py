"""The files under `tests/`: one for each operation, with one test for each rule."""

import ast
import textwrap
from collections.abc import Sequence

from ...model import Arguments, Module, Operation, Raises, Rule
from ...values import describe, source
from ..ast_utils import callee, free_names, is_constant, operands
from ..code.lower import lower_function
from ..docstrings import docstring, rule_line
from ..ir.conditions import applies, tests_none
from ..ir.simplify import Simplifier
from .common import BROAD_ERRORS, CheckFile, argument_list, argument_tuple, outcome_of, parameter_list, takes_mutable
from .inputs import Inputs
from .ranges import may_overflow
from .strategies import Strategies, evaluated_nodes

_SETTINGS = """\
_SETTINGS = {settings}(
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    suppress_health_check=[*{checks}],
)"""
_CALL = '''\
def _call({parameters}) -> {returns}:
    """Call `{name}` on copies of the arguments, and fail if it changes them."""
    _copies = {deepcopy}({arguments})
    try:
        return {function}(*_copies)
    finally:
        if _copies != {arguments}:
            {pytest}.fail("{name} changed an argument")'''


def test_path(operation: Operation) -> str:
    return f"tests/test_{operation.name}.py"


def test_name(rule: Rule) -> str:
    return f"test_{rule.label.lower()}"


def test_id(_module: Module, operation: Operation, rule: Rule) -> str:
    """As pytest takes it on its command line."""
    return f"{test_path(operation)}::{test_name(rule)}"


def test_file(
    module: Module, operation: Operation, inputs: Inputs, *, cautious: bool = True, sees_lets: bool = True
) -> str:
    """A `cautious` test draws no input that is too long for Hypothesis or too large for its type.

    One that `sees_lets` aims its draws at the conditions that LETs name.
    """
    writer = _Writer(CheckFile(module), operation, cautious, sees_lets)
    blocks = [writer.test(rule, inputs.get(rule.label, ())) for rule in operation.rules]
    return writer.file.source([title(module, operation)], blocks)


def is_compiled(module: Module, operation: Operation, text: str) -> bool:
    """Whether `text` is the operation's compiled tests, of today's rules or of earlier ones."""
    # With long names the title is wrapped.
    return "".join(title(module, operation).split()) in "".join(text.split())


def title(module: Module, operation: Operation) -> str:
    """The docstring by which a compiled file is known, wherever it lies."""
    return f"One test for each rule of `{module.name}.{operation.name}`, compiled from the rules."


class _Writer:
    def __init__(self, file: CheckFile, operation: Operation, cautious: bool, sees_lets: bool) -> None:
        self.file, self._operation = file, operation
        self._translation = file.library.translations[operation.name]
        self._logic = Simplifier(self._translation)
        self._strategies = Strategies(file, self._translation, cautious=cautious, sees_lets=sees_lets)
        self._pytest = file.imported("pytest", "")
        self._function = "_call" if takes_mutable(operation) else file.under_test(operation)
        file.definitions["_SETTINGS"] = _SETTINGS.format(
            settings=self._hypothesis("settings"), checks=self._hypothesis("HealthCheck")
        )
        file.definitions["_call"] = _CALL.format(
            name=operation.name,
            function=file.under_test(operation),
            parameters=parameter_list(operation),
            arguments=argument_tuple(operation),
            returns=operation.returns,
            deepcopy=file.imported("deepcopy", "copy"),
            pytest=self._pytest,
        )
        self._preamble = self._within_range() if cautious else []

    def _hypothesis(self, name: str) -> str:
        return self.file.imported(name, "hypothesis")

    def test(self, rule: Rule, inputs: Sequence[Arguments]) -> str:
        operation = self._operation
        if rule.kind == "example" or not operation.parameters:
            return self._definition(rule, "", self._fixed_check(rule))
        aim = self._strategies.aimed_at(self._conditions(rule), inputs)
        decorators = [
            "_SETTINGS",
            f"{self._hypothesis('given')}({', '.join(f'{name}={each}' for name, each in aim.strategies.items())})",
            *(f"{self._hypothesis('example')}({self._example(each)})" for each in inputs),
        ]
        body = [*self._preamble, *(f"{self._hypothesis('assume')}({ast.unparse(each)})" for each in aim.unmet)]
        body += self._check(rule, argument_list(operation))
        return "".join(f"@{each}\n" for each in decorators) + self._definition(rule, parameter_list(operation), body)

    def _example(self, arguments: Arguments) -> str:
        """Hypothesis has a `self` of its own."""
        return argument_list(self._operation, arguments) if "self" in arguments else describe(arguments)

    def _within_range(self) -> list[str]:
        """Passes over an input on which the rules' own formula overflows, since they say nothing of it."""
        library, operation = self.file.library, self._operation
        if not (may_overflow(list(evaluated_nodes(self._translation))) and lower_function(library, operation)):
            return []
        formula = library.copies[operation.name]
        return [f"if _overflows({formula}, {argument_tuple(operation)}):", f"    {self._hypothesis('reject')}()"]

    def _conditions(self, rule: Rule) -> list[ast.expr]:
        kept: list[ast.expr] = []
        conditions = applies(self._translation, rule)
        for condition in self._needed(conditions) if self._operation.table else conditions:
            kept += operands(self._logic.simplify(condition, kept), ast.And)
        return [condition for condition in kept if not is_constant(condition, True)]

    def _needed(self, conditions: list[ast.expr]) -> list[ast.expr]:
        """A row yields to all before it, and its own cells rule most of those out. What may be a guard stays."""
        if any(_may_fail(node) for condition in conditions for node in ast.walk(condition)):
            return conditions
        needed: list[ast.expr] = []
        for condition in reversed(conditions):
            if tests_none(condition) or not self._logic.implies(needed, condition):
                needed.insert(0, condition)
        return needed

    def _definition(self, rule: Rule, parameters: str, body: list[str]) -> str:
        doc = docstring([rule_line(rule), rule.because], 4)
        return "\n".join(
            [f"def {test_name(rule)}({parameters}) -> None:", doc, textwrap.indent("\n".join(body), "    ")]
        )

    def _fixed_check(self, rule: Rule) -> list[str]:
        values = self.file.library.evaluator.example(self._operation, rule) if rule.call else {}
        named = free_names(outcome_of(self.file, self._operation, rule)) if rule.outcome else []
        bindings = [f"{name} = {source(value)}" for name, value in values.items() if name in named]
        return [*bindings, *self._check(rule, argument_list(self._operation, values))]

    def _check(self, rule: Rule, arguments: str) -> list[str]:
        call = f"{self._function}({arguments})"
        if not rule.raises:
            claims = operands(outcome_of(self.file, self._operation, rule), ast.And)
            return [f"result = {call}", *(f"assert {ast.unparse(claim)}" for claim in claims)]
        return raising(self.file, rule.raises, call)


def _may_fail(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp | ast.Subscript | ast.Call) and callee(node) not in ("Decimal", "date")


def raising(file: CheckFile, raises: Raises, call: str) -> list[str]:
    error, caught = raises.error, file.names.free("caught")
    claims = [f"assert {caught}.type is {error}"] if error in BROAD_ERRORS else []
    claims += [f"assert {caught}.value.args == ({raises.message!r},)"] if raises.message else []
    start = f"with {file.imported('pytest', '')}.raises({error}){f' as {caught}' if claims else ''}:"
    return [start, f"    {call}", *claims]
