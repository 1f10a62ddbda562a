"""Before there is any code: would the tests notice code that follows slightly different rules?"""

from dataclasses import dataclass, field

from .. import effects, solver
from ..evaluate import Decision, Evaluator, NotFixed, TooCostly, Undefined
from ..model import Arguments, Module, Operation
from ..state import is_stateful
from .inputs import boundary_inputs
from .mutants import mutants
from .service.stated import outcome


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


def mutation_check(module: Module) -> MutationCheck:
    check = MutationCheck()
    for operation in module.operations:
        trial = _Trial(module, operation, check.extra)
        verdicts = [verdict for mutant in mutants(module, operation) if (verdict := trial.kills(mutant)) is not None]
        check.killed += sum(verdicts)
        check.total += len(verdicts)
        check.scores[operation.name] = round(100 * sum(verdicts) / len(verdicts), 1) if verdicts else 100
    return check


class _Trial:
    """Counts only a test's fixed inputs, not those that Hypothesis draws."""

    def __init__(self, module: Module, operation: Operation, extra: dict[str, list[Arguments]]) -> None:
        self._module, self._operation, self._extra = module, operation, extra
        self._evaluator = Evaluator(module)
        found = boundary_inputs(module, operation)
        self._inputs = [(rule, each) for rule in operation.rules if not rule.call for each in found[rule.label]]

    def kills(self, mutant: Module) -> bool | None:
        """None for a mutant that allows nothing which the rules refuse."""
        theirs = Evaluator(mutant)
        if any(self._fails(theirs, rule.label, arguments) for rule, arguments in self._inputs):
            return True
        found = solver.distinguish(self._module, mutant, self._operation.name)
        if isinstance(found, str):
            return None if found.startswith("equivalent") else False
        for rule in self._evaluator.decide(self._operation, found).rules:
            if (rule, found) not in self._inputs:
                self._inputs.append((rule, found))
                self._extra.setdefault(rule.label, []).append(found)
        return True

    def _fails(self, theirs: Evaluator, label: str, arguments: Arguments) -> bool:
        """Whether the rule's test fails, at this input, on code that follows the mutant."""
        rule, operation = self._operation.rule(label), theirs.module.operation(self._operation.name)
        try:
            decision = theirs.decide(operation, arguments)
            if rule.raises or decision.raises or not decision.rules:
                return not decision.rules or _error(decision) != (rule.raises and rule.raises.error)
            if is_stateful(self._module, self._operation):
                return self._steps_differ(theirs, operation, arguments)
            return rule in self._evaluator.broken(self._operation, arguments, theirs.result(operation, arguments))
        except Undefined:
            return True
        except (NotFixed, TooCostly):
            return False

    def _steps_differ(self, theirs: Evaluator, operation: Operation, arguments: Arguments) -> bool:
        """A stateful rule's test states the whole outcome. Code draws the first candidate that its rules allow."""
        ours, candidates = outcome(self._evaluator, self._operation, arguments)
        allowed = (each for each in candidates if not theirs.broken(operation, arguments, each))
        if candidates and next(allowed, None) != ours.result:
            return True
        return effects.step(theirs, operation, arguments, *candidates[-1:]) != ours


def _error(decision: Decision) -> str | None:
    return decision.raises.error if decision.raises else None
