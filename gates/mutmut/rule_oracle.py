"""Functions with rules: the rules say whether a survivor is wrong, and judge the tests where mutmut cannot."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...core.findings import Finding
from ...rules.evaluate import Evaluator, TooCostly, Undefined
from ...rules.model import Arguments, Module, Operation
from ...rules.state import is_stateful
from ...rules.values import from_json, to_json
from ...sandbox.guest.graphs import closure
from ..protocol import Context
from .assumptions import assumption
from .equivalence import comparable, compare, describe
from .guest.records import Behaviour, Case, Comparison, Difference, Function, Mutant
from .selection import Selection
from .tally import Tally

_PASSING_EFFORT = 0.25
"""Where the score is already enough, the search only serves to strengthen the tests."""


@dataclass(frozen=True)
class Ruling:
    operation: str
    arguments: Arguments
    difference: Difference
    broken: str
    """The label of a rule that one of the two outcomes breaks. Empty if the rules accept both."""


def rule_on(evaluator: Evaluator, operation: Operation, difference: Difference) -> Ruling | None:
    """What the rules say of a difference. None for an input that the rules do not speak of, such as NaN."""
    given = difference.arguments
    try:
        arguments = {each.name: from_json(evaluator, each.type, given[each.name]) for each in operation.parameters}
        if not evaluator.decide(operation, arguments).rules:
            return None
        outcomes = difference.original, difference.mutant
        original, mutant = (_broken(evaluator, operation, arguments, each) for each in outcomes)
    except (ValueError, KeyError, Undefined, TooCostly):
        return None
    return Ruling(operation.name, arguments, difference, mutant or original)


def _broken(evaluator: Evaluator, operation: Operation, arguments: Arguments, outcome: Behaviour) -> str:
    decision = evaluator.decide(operation, arguments)
    first = decision.rules[0].label
    if outcome.changes_arguments:
        return first
    if decision.raises:
        return "" if decision.raises.error in outcome.errors else first
    if outcome.errors:
        return first
    try:
        result = from_json(evaluator, operation.returns, outcome.result)
        return next((rule.label for rule in evaluator.broken(operation, arguments, result)), "")
    except ValueError:
        return first
    except Undefined as error:
        return error.rule.label if error.rule else first


@dataclass
class RuleOracle:
    """One rules file, and the functions that it speaks of."""

    path: str
    module: Module
    selection: Selection
    tally: Tally
    context: Context

    def judge(self) -> None:
        undecided = self._compare_survivors()
        for mutant in undecided if self.tally.blocks else ():
            if all(self._has_strong_tests(self._operations[key]) for key in self._targets[mutant.function]):
                self.tally.aside[mutant.name] = "indistinguishable"
        mutated = {each.function for each in self.selection.mutants}
        for function in self.selection.functions:
            if function.key in self._operations and function.key not in mutated:
                self._judge_by_rules(function, self._operations[function.key])

    def _compare_survivors(self) -> list[Mutant]:
        """Returns the survivors that CrossHair neither told from the original nor found the same."""
        head = self.selection.head
        mutants = [each for each in comparable(self.tally, head) if each.function in self._targets]
        cases = [case for each in mutants for case in self._cases(each)]
        found = compare(cases, mutants, head, self.context, effort=1 if self.tally.blocks else _PASSING_EFFORT)
        return [each for each in mutants if self._is_undecided(each, found)]

    def _is_undecided(self, mutant: Mutant, found: dict[Case, Comparison]) -> bool:
        self.tally.compared.add(mutant.name)
        results = {case: found.get(case, Comparison(case)) for case in self._cases(mutant)}
        if rulings := self._rulings(results):
            self._note(mutant, max(rulings, key=lambda ruling: bool(ruling.broken)))
            return False
        if all(result.same for result in results.values()):
            self.tally.aside[mutant.name] = "equivalent"
            return False
        return all(result.paths for result in results.values())

    def _rulings(self, results: dict[Case, Comparison]) -> list[Ruling]:
        rulings = (
            rule_on(self._evaluator, self._operations[case.target], difference)
            for case, result in results.items()
            for difference in result.differences
        )
        return [ruling for ruling in rulings if ruling]

    def _note(self, mutant: Mutant, ruling: Ruling) -> None:
        remark = describe(ruling.operation, ruling.difference)
        self.tally.remarks[mutant.name] = (
            f"{remark} Rule {ruling.broken} tells them apart." if ruling.broken else remark
        )
        if not ruling.broken:
            self.tally.aside[mutant.name] = "open-rules"
            return
        entry = {"operation": ruling.operation, "rule": ruling.broken, "arguments": to_json(ruling.arguments)}
        if entry not in self.tally.inputs:
            self.tally.inputs.append(entry)

    def _judge_by_rules(self, function: Function, operation: Operation) -> None:
        if not self.selection.head.coverage.runs(function):
            code, message = "untested", f"No test calls `{function.symbol}`."
        elif not self._has_strong_tests(operation):
            code, score = "weak-rule-tests", self.tally.rule_scores[operation.name]
            message = (
                f"`{function.symbol}` has no mutants, and its tests catch {score:g}% of the "
                f"mutants of its rules; they need {self.tally.threshold:g}%."
            )
        else:
            return
        help = f"Add EXAMPLE rules to {self.path}, and compile its tests again."
        self.tally.by_rules.append(
            Finding(code=code, message=message, help=help, path=function.path, line=function.line)
        )

    def _has_strong_tests(self, operation: Operation) -> bool:
        self.tally.rule_scores[operation.name] = self._rule_mutation.scores[operation.name]
        return self.tally.rule_scores[operation.name] >= self.tally.threshold

    def _cases(self, mutant: Mutant) -> list[Case]:
        targets = self._targets[mutant.function]
        return [Case(mutant.name, key, assumption(self.module, self._operations[key])) for key in targets]

    @cached_property
    def _rule_mutation(self) -> Any:
        from ...rules.emit import mutation_check

        return mutation_check(self.module)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.module)

    @cached_property
    def _package(self) -> list[Function]:
        functions = self.selection.head.functions.values()
        return [each for each in functions if f"{each.module}.".startswith(f"{self.module.name}.")]

    @cached_property
    def _operations(self) -> dict[str, Operation]:
        """Each function's operation. Examples alone excuse no survivor, so a described one is left to the tests."""
        named = {each.name: each for each in self.module.operations if each.is_plain_function and not each.described}
        return {each.key: named[each.symbol] for each in self._package if each.symbol in named}

    @cached_property
    def _targets(self) -> dict[str, list[str]]:
        """For an operation, itself. For a private helper, the operations that use it. CrossHair makes no tables."""
        keys = [key for key, operation in self._operations.items() if not is_stateful(self.module, operation)]
        helpers = [each for each in self._package if each.key not in self._operations and _is_private(each)]
        targets = defaultdict(list, {key: [key] for key in keys})

        def used_by(key: str) -> list[str]:
            return [each.key for each in helpers if each.symbol in self.selection.head.functions[key].uses]

        for key in keys:
            for helper in closure(used_by(key), used_by):
                targets[helper].append(key)
        return dict(targets)


def _is_private(function: Function) -> bool:
    return any(part.startswith("_") for part in f"{function.module}.{function.symbol}".split("."))
