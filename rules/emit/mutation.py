"""Before there is any code: would the tests notice code that follows slightly different rules?"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from .. import effects, solver
from ..evaluate import Evaluator, NotFixed, TooCostly, Undefined, error_of
from ..model import Arguments, Module, Operation, Rule
from ..outcomes import fixes_result
from ..solver.forms import pins
from ..state import is_stateful
from .checks.inputs import all_inputs
from .code.lower import lower_pure
from .mutants import mutants
from .service.unit_tests import outcome

_LONG = 20
"""With more rules, the evaluator answers much sooner than Z3."""


@dataclass
class MutationCheck:
    """A mutant proved to allow nothing new, if only on small collections, is left out.

    One that can be neither proved so nor caught survives.
    """

    killed: int = 0
    total: int = 0
    extra: dict[str, list[Arguments]] = field(default_factory=dict)
    """By rule: the inputs that its test needs, beyond the boundaries, to catch them."""
    scores: dict[str, float] = field(default_factory=dict)
    """By operation, in per cent."""


def mutation_check(module: Module, operations: Iterable[Operation] | None = None) -> MutationCheck:
    """Of `operations`, or else of all."""
    check = MutationCheck()
    for operation in module.operations if operations is None else operations:
        runner = _MutantRunner(module, operation, check.extra)
        verdicts = [verdict for mutant in mutants(module, operation) if (verdict := runner.kills(mutant)) is not None]
        check.killed += sum(verdicts)
        check.total += len(verdicts)
        check.scores[operation.name] = round(100 * sum(verdicts) / len(verdicts), 1) if verdicts else 100
    return check


class _MutantRunner:
    """Counts only a test's fixed inputs, not those that Hypothesis draws."""

    def __init__(self, module: Module, operation: Operation, extra: dict[str, list[Arguments]]) -> None:
        self._module, self._operation, self._extra = module, operation, extra
        self._evaluator = Evaluator(module)
        found = all_inputs(module, operation, {})
        self._inputs = [(rule, each) for rule in operation.rules if not rule.call for each in found[rule.label]]
        for _, arguments in self._inputs[-1:]:  # Compiles the conditions, once for all mutants.
            self._evaluator.decide(operation, arguments)

    def kills(self, mutant: Module) -> bool | None:
        """None for a mutant that allows nothing which the rules refuse."""
        theirs, operation = Evaluator(mutant), mutant.operation(self._operation.name)
        inputs: Iterable[tuple[Rule, Arguments]] = self._likeliest_first(mutant)
        if (mutant.lets, operation.lets) == (self._module.lets, self._operation.lets):
            theirs.share_code(operation, self._evaluator, self._operation)
            inputs = self._reaching_change(inputs, theirs, operation)
        if any(self._fails(theirs, rule.label, arguments) for rule, arguments in inputs):
            return True
        known = [arguments for _, arguments in self._inputs]
        found = solver.distinguish(self._module, mutant, self._operation.name, known)
        if isinstance(found, str):
            return None if found.startswith("equivalent") or self._has_same_result(mutant) else False
        for rule in self._evaluator.decide(self._operation, found).rules:
            if (rule, found) not in self._inputs:
                self._inputs.append((rule, found))
                self._extra.setdefault(rule.label, []).append(found)
        return True

    def _likeliest_first(self, mutant: Module) -> list[tuple[Rule, Arguments]]:
        """The inputs of the rule that was changed, and then those of its neighbours."""
        kept = set(mutant.operation(self._operation.name).rules)
        places = {rule: place for place, rule in enumerate(self._operation.rules)}
        changed = next((place for rule, place in places.items() if not rule.call and rule not in kept), 0)
        return sorted(self._inputs, key=lambda each: abs(places[each[0]] - changed))

    def _reaching_change(
        self, inputs: Iterable[tuple[Rule, Arguments]], theirs: Evaluator, mutated: Operation
    ) -> Iterator[tuple[Rule, Arguments]]:
        """Where a rule's condition is false both before and after its change, the mutant decides as the rules do."""
        (new,) = set(mutated.rules).difference(self._operation.rules)
        sides = [(self._evaluator, self._operation, self._operation.rule(new.label)), (theirs, mutated, new)]
        return (each for each in inputs if any(_may_hold(*side, each[1]) for side in sides))

    def _has_same_result(self, mutant: Module) -> bool:
        """Whether it changes only an ALWAYS rule that others make idle, by naming the result themselves."""
        ours, theirs = self._operation, mutant.operation(self._operation.name)
        changed = [rule for rule in ours.rules if not rule.call and rule not in theirs.rules]
        idle = all(_only_describes(ours, rule) for rule in changed)
        rest = replace(ours, rules=tuple(rule for rule in ours.rules if rule in theirs.rules))
        return bool(changed) and idle and _names_result(self._module, rest)

    def _fails(self, theirs: Evaluator, label: str, arguments: Arguments) -> bool:
        """Whether the rule's test fails, at this input, on code that follows the mutant."""
        rule, operation = self._operation.rule(label), theirs.module.operation(self._operation.name)
        try:
            decision = theirs.decide(operation, arguments)
            if rule.raises or decision.raises or not decision.rules:
                return not decision.rules or error_of(decision) != error_of(rule)
            if is_stateful(self._module, self._operation):
                return self._steps_differ(theirs, operation, arguments)
            return rule in self._evaluator.broken(self._operation, arguments, theirs.result(operation, arguments))
        except Undefined:
            return True
        except NotFixed:
            return self._allows_more(theirs.module, arguments)
        except TooCostly:
            return False

    def _allows_more(self, mutant: Module, arguments: Arguments) -> bool:
        """False where that is left to Z3."""
        is_long = len(self._operation.rules) > _LONG and not is_stateful(self._module, self._operation)
        return is_long and solver.differs_at(self._module, mutant, self._operation.name, arguments)

    def _steps_differ(self, theirs: Evaluator, operation: Operation, arguments: Arguments) -> bool:
        """A stateful rule's test states the whole outcome. Code draws the first candidate that its rules allow."""
        ours, candidates = outcome(self._evaluator, self._operation, arguments)
        allowed = (each for each in candidates if not theirs.broken(operation, arguments, each))
        if candidates and next(allowed, None) != ours.result:
            return True
        return effects.step(theirs, operation, arguments, *candidates[-1:]) != ours


def _may_hold(evaluator: Evaluator, operation: Operation, rule: Rule, arguments: Arguments) -> bool:
    with suppress(Undefined, TooCostly):
        return not rule.condition or bool(evaluator.value(operation, rule.condition, arguments))
    return True


def _only_describes(operation: Operation, rule: Rule) -> bool:
    return rule.kind == "always" and not rule.effects and not pins(operation, rule)


def _names_result(module: Module, operation: Operation) -> bool:
    others = tuple(operation if each.name == operation.name else each for each in module.operations)
    smaller = replace(module, operations=others)
    if is_stateful(module, operation):
        return fixes_result(operation)
    return any(rule.outcome for rule in operation.rules) and lower_pure(smaller, operation) is not None
