"""Each kind of problem that the solver finds, as a question, and the short answers to it as edits."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from ...rules.diagnostics import Problem, RulesError
from ...rules.evaluate import Evaluator, TooCostly, Undefined
from ...rules.format import expression_text, rule_text
from ...rules.model import Operation, Rule
from ...rules.names import free_names
from ...rules.outcomes import fixed_value
from ...rules.rewrite import Draft, NewRule
from ...rules.values import describe, source
from ..dialogue import Answer, Question
from . import answers
from .prose import stems

_OVERRIDING = {"but", "however", "unless", "except"}
_EMPHASIS = r"\b(?:always|never|regardless|no matter|whatever|even (?:if|when)|in (?:any|every) case)\b"
_WAYS = "Give a value, `error`, a rule or plain words."


def short_outcome(operation: Operation, answer: str) -> str | None:
    returns_text = operation.returns.spelt_out().startswith(("str", "Literal['"))
    return answers.outcome(answer, returns_text=returns_text, names={each.name for each in operation.parameters})


@dataclass(frozen=True)
class Topic:
    draft: Draft
    problem: Problem
    check: Callable[[Draft], list[Problem]]

    @property
    def operation(self) -> Operation:
        return self.draft.module.operation(self.problem.operation)

    @property
    def rules(self) -> list[Rule]:
        return [rule for _, rule in self.draft.rules() if rule.label in self.problem.rules]

    @property
    def where(self) -> str:
        inputs = describe(self.problem.witness or {})
        return inputs if len(self.draft.module.operations) == 1 and inputs else f"{self.operation.name}({inputs})"

    def question(self) -> Question:
        """Nothing is suggested: a rule that cannot apply has been misread or misstated."""
        listed = "".join(f"\n{rule.label}: {rule_text(rule)}" for rule in self.rules)
        return Question(
            text=f"{self.problem.message}{listed}\nSay what is meant, or write a rule.",
            choices=tuple(f"drop {rule.label}" for rule in self.rules),
        )

    def apply(self, answer: Answer) -> Draft | None:
        """None if the answer is not one of this topic's short ones."""
        return self.draft.drop(self.rules[0].label) if answers.is_skip(answer.text) and len(self.rules) == 1 else None

    def _outcome(self, answer: Answer) -> str | None:
        return short_outcome(self.operation, answer.text)

    def _value(self, node: ast.expr) -> object:
        return Evaluator(self.draft.module).value(self.operation, node, self.problem.witness or {})

    def _exception(self, condition: str, outcome: str, because: str) -> Draft:
        """A new rule, to which the problem's rules yield."""
        label = self.draft.next_label()
        draft = self.draft.add(self.operation.name, NewRule(f"IF {condition} THEN {outcome}", because))
        for rule in self.rules:
            if rule.kind == "if" and rule.outcome and not outcome.startswith("RAISES"):
                draft = draft.subordinate(rule.label, label, "")
        return draft


class Gap(Topic):
    def question(self) -> Question:
        suggested = self._suggestion()
        return Question(
            text=f"{self.where}: no rule gives the result. What should happen there, and wherever else none does?"
            f" {_WAYS}",
            choices=tuple(dict.fromkeys([suggested or "error", "error"])),
            suggested=suggested,
        )

    def apply(self, answer: Answer) -> Draft | None:
        outcome = self._outcome(answer)
        because = answers.reason(
            answer, f"{answers.bare(answer.text)} where no other rule applies, as for {self.where}."
        )
        return self.draft.add(self.operation.name, NewRule(f"OTHERWISE {outcome}", because)) if outcome else None

    def _suggestion(self) -> str | None:
        """An error makes up no value. But a gap among ordinary inputs is a missing rule, which only the user has."""
        cases = [rule for rule in self.operation.rules if rule.kind == "if" and rule.outcome]
        if not cases or {"always", "otherwise"} & {rule.kind for rule in self.operation.rules}:
            return None
        return _other_truth_value(cases) or self._refusal(cases)

    def _refusal(self, cases: list[Rule]) -> str | None:
        return "error" if _are_enumerated(cases) or self._is_below_all_cases() else None

    def _is_below_all_cases(self) -> bool:
        """Whether only negative numbers, and perhaps zero, have no rule."""
        numbers = [each.name for each in self.operation.parameters if str(each.type) in {"int", "float", "Decimal"}]
        for operator in ("<", "<=") if numbers else ():
            guard = " or ".join(f"{name} {operator} 0" for name in numbers)
            left = self.check(self.draft.add(self.operation.name, NewRule(f"IF {guard} THEN RAISES ValueError", "")))
            if not any(each.operation == self.operation.name for each in left):
                return True
        return False


def _other_truth_value(cases: list[Rule]) -> str | None:
    """A rule that another yields to is an exception to that one, and says nothing of the rest."""
    exceptions = {label for rule in cases for label in rule.unless}
    main = [rule for rule in cases if rule.label not in exceptions]
    values = {ast.unparse(fixed_value(rule.outcome) or ast.Constant(None)) for rule in main}
    return str(values == {"False"}) if values in ({"True"}, {"False"}) else None


def _are_enumerated(cases: list[Rule]) -> bool:
    """Whether each case is for given texts, so that any other text is unknown."""
    conditions = [expression_text(rule.condition) for rule in cases]
    return all(re.search(r'== "|in [(\[{]"', condition) for condition in conditions)


class Conflict(Topic):
    def question(self) -> Question:
        said = ", ".join(f"{rule.label} says {self._says(rule)}" for rule in self.rules)
        sources = "".join(
            f"\n{rule.label}: {rule_text(rule)}" + (f' ("{rule.because}")' if rule.because else "")
            for rule in self.rules
        )
        if len(self.rules) == 1:
            return Question(
                text=f"{self.where}: {said}, which no {self.operation.returns} satisfies."
                f" Write it anew, or say what is meant.{sources}"
            )
        winner = self._evident_winner()
        return Question(
            text=f"{self.where}: {said}. Which wins?{sources}",
            choices=tuple(rule.label for rule in self.rules),
            suggested=winner.label if winner else None,
        )

    def apply(self, answer: Answer) -> Draft | None:
        outcome = self._outcome(answer)
        if winner := self._named(answer.text, outcome):
            return self._won_by(winner, answers.reason(answer, f"{winner.label} wins for {self.where}."))
        if outcome and all(rule.condition for rule in self.rules):
            overlap = " and ".join(_operand(rule.condition) for rule in self.rules if rule.condition)
            because = answers.reason(answer, f"{answers.bare(answer.text)} for {self.where}.")
            return self._exception(overlap, outcome, because)
        return None

    def _says(self, rule: Rule) -> str:
        if rule.raises:
            return f"raise {rule.raises.error}"
        if value := fixed_value(rule.outcome):
            with suppress(Undefined, TooCostly):
                return source(self._value(value))
        return expression_text(rule.outcome)

    def _named(self, text: str, outcome: str | None) -> Rule | None:
        """The rule that an answer picks: by its label, by its value, or by an input that it alone tests."""
        picked = re.sub(r"(?i)^(?:the |rule )|(?: rule| one)?(?: (?:always |should )?wins?)?$", "", answers.bare(text))
        by_label = [rule for rule in self.rules if rule.label.lower() == picked.lower()]
        by_value = [rule for rule in self.rules if outcome and _same(outcome, f"result == {self._says(rule)}")]
        return _only(by_label, by_value, [rule for rule in self.rules if _tests_input(rule, picked)])

    def _won_by(self, winner: Rule, reason: str) -> Draft | None:
        draft = self.draft
        for loser in (rule for rule in self.rules if rule is not winner):
            if loser.kind == "example":
                draft = draft.drop(loser.label)
            elif loser.kind == winner.kind == "if":
                draft = draft.subordinate(loser.label, winner.label, reason)
            else:
                return None
        return draft

    def _evident_winner(self) -> Rule | None:
        """The narrower rule, or else the one that the wording favours. Otherwise only the user knows."""
        if len(self.rules) != 2 or any(rule.kind != "if" for rule in self.rules):
            return None
        earlier, later = self.rules
        viable = [rule for rule in self.rules if self._leaves_both_alive(rule)]
        emphatic = [rule for rule in viable if re.search(_EMPHASIS, rule.because, re.IGNORECASE)]
        opening = later.because.partition(" ")[0].lower().rstrip(",")
        joined = [earlier] if opening in {"otherwise", "else"} else [later] if opening in _OVERRIDING else []
        return _only(viable, emphatic, joined)

    def _leaves_both_alive(self, winner: Rule) -> bool:
        try:
            draft = self._won_by(winner, "")
        except RulesError:
            return False
        dead = {
            label for problem in self.check(draft or self.draft) if problem.kind == "dead" for label in problem.rules
        }
        return not dead & set(self.problem.rules)


class UndefinedResult(Topic):
    """A rule that raises when it is worked out."""

    def question(self) -> Question:
        guard = self._guard()
        ask = f"What should happen when {guard}? {_WAYS}" if guard else "Give a rule for that case, or say it in words."
        return Question(
            text=f"{self.where}: {self.problem.message} {ask}",
            choices=("error",) if guard else (),
            suggested="error" if guard else None,
        )

    def apply(self, answer: Answer) -> Draft | None:
        guard, outcome = self._guard(), self._outcome(answer)
        because = answers.reason(answer, f"{answers.bare(answer.text)} when {guard}.")
        return self._exception(guard, outcome, because) if guard and outcome else None

    def _guard(self) -> str | None:
        """The divisor that is zero, or the input that is empty."""
        parts = [part for rule in self.rules for part in (rule.condition, rule.outcome) if part]
        return next(chain(self._zero_divisors(parts), self._empty_inputs(parts)), None)

    def _zero_divisors(self, parts: list[ast.expr]) -> Iterator[str]:
        known = {*(self.problem.witness or {}), "len", "sum"}
        for node in chain.from_iterable(map(ast.walk, parts)):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod):
                with suppress(Undefined, TooCostly):
                    if free_names(node.right) <= known and self._value(node.right) == 0:
                        yield f"{expression_text(node.right)} == 0"

    def _empty_inputs(self, parts: list[ast.expr]) -> Iterator[str]:
        used = set().union(*map(free_names, parts))
        for name, value in (self.problem.witness or {}).items():
            if name in used and value in ("", [], (), {}, set()):
                yield f"len({name}) == 0"


def _operand(condition: ast.expr) -> str:
    is_loose = isinstance(condition, ast.IfExp) or (
        isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.Or)
    )
    return f"({expression_text(condition)})" if is_loose else expression_text(condition)


def _only(*choices: list[Rule]) -> Rule | None:
    """The first of the ways of choosing that leaves just one rule."""
    return next((found[0] for found in choices if len(found) == 1), None)


def _tests_input(rule: Rule, said: str) -> bool:
    names = free_names(rule.condition) if rule.condition else ()
    return any(stems(name) and stems(name) == stems(said) for name in names)


def _same(one: str, other: str) -> bool:
    return one.replace("'", '"') == other.replace("'", '"')


TOPICS: dict[str, type[Topic]] = {
    "undefined": UndefinedResult,
    "conflict": Conflict,
    "dead": Topic,
    "gap": Gap,
    "invariant": Topic,
}
"""In the order of asking: an answer about an earlier kind often removes problems of a later one."""
