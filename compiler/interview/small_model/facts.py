"""What the user has said that a call gives: their examples, and their answers."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from ....rules.diagnostics import RulesError
from ....rules.evaluate import Evaluator, TooCostly, Undefined
from ....rules.outcomes import fixed_value
from ....rules.rewrite import Draft, NewRule
from ....rules.values import as_declared
from ...dialogue import Answer, Exchange
from .. import answers
from ..assemble import examples_only
from ..differences import ERROR
from ..prose import Signature
from .candidates import Candidate, shown
from .probes import Probe


@dataclass(frozen=True)
class Fact:
    probe: Probe
    result: str
    statement: NewRule

    @classmethod
    def of(cls, signature: Signature, statement: NewRule) -> Self:
        """Raises RulesError if the example does not suit the signature."""
        module = examples_only(signature, [statement]).module
        evaluator, (operation,) = Evaluator(module), module.operations
        (rule,) = operation.rules
        arguments = evaluator.example(operation, rule)
        value = as_declared(
            operation.returns, evaluator.constant(operation, fixed_value(rule.outcome) or ast.Constant(None))
        )
        return cls(Probe.of(signature.name, arguments), ERROR if rule.raises else shown(value), statement)

    @classmethod
    def answered(cls, signature: Signature, call: str, answer: Answer) -> Self | None:
        """None unless the answer is a value of the right type, or an error."""
        said = answers.bare(answer.text)
        if signature.returns == "bool" and (answers.is_yes(said) or answers.is_no(said)):
            said = str(answers.is_yes(said))
        outcome = answers.outcome(said, returns_text=signature.returns.startswith(("str", "Literal")), names=set())
        if outcome and "Decimal" in signature.returns:
            outcome = re.sub(r"^result == (-?[\d.]+)$", r"result == Decimal('\1')", outcome)
        because = answers.reason(answer, f"{call} gives {said}.")
        with suppress(RulesError, Undefined, TooCostly):
            return cls.of(signature, answers.example(call, outcome or "").as_rule(because))
        return None

    def __str__(self) -> str:
        return f"{self.probe.shown} {'raises an error' if self.result == ERROR else f'returns {self.result}'}."

    def holds(self, candidate: Candidate) -> bool:
        return candidate.result(self.probe) == self.result

    def add_to(self, draft: Draft, candidate: Candidate) -> Draft:
        """The word "error" leaves the kind of error to the rules."""
        label, body = candidate.label(self.probe), self.statement.body
        if raises := label and candidate.operation.rule(label).raises:
            body = re.sub(r"RAISES ValueError$", f"RAISES {raises.error}", body)
        return draft.add(candidate.operation.name, NewRule(body, self.statement.because))


def carried_over(signature: Signature, earlier: Sequence[Exchange]) -> Iterator[Fact | str]:
    """Answers to questions of another form. One about an input is a fact, and any other a further sentence."""
    for each in earlier:
        asked = re.search(r"^(?:(\w+)\()?(\w+=.*?)\)?: ", each.question, re.MULTILINE)
        said = answers.bare(each.answer.text)
        if asked and asked[1] not in (None, signature.name):
            continue
        if fact := asked and Fact.answered(signature, f"{signature.name}({asked[2]})", _as_result(said, each.question)):
            yield fact
        elif not any(test(said) for test in (answers.is_yes, answers.is_no, answers.is_skip)):
            yield f"For {asked[2]}: {said}." if asked else f"{said}."


def _as_result(said: str, question: str) -> Answer:
    """A rule's label stands for what the question says that this rule gives."""
    picked = re.search(rf"(?i)\b{re.escape(said)} says (?:raise )?(.+?)(?:, R\d+ says|\. Which wins)", question)
    return Answer(text=picked[1] if picked else said)
