"""A draft that has been lifted: what it gives for an input, and what it holds."""

import ast
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, partial, reduce
from itertools import chain, starmap
from typing import Any, Self

from ....rules.evaluate import Evaluator, NotFixed, TooCostly, Undefined
from ....rules.model import Module, Operation, Rule
from ....rules.names import free_names
from ....rules.rewrite import Draft
from ....rules.solver import analyse
from ....rules.values import source
from ...dialogue import Dialogue
from ..differences import ERROR
from ..grounding import comparisons
from ..prose import Signature
from ..quantities import cut
from .lift import lift_function
from .probes import Probe

_DIGITS_OF_A_FLOAT = 12


@dataclass(frozen=True)
class Contents:
    """What some rules hold, with the LETs that they use."""

    numbers: frozenset[Fraction]
    """Without their signs."""
    cuts: frozenset[Fraction]
    texts: frozenset[str]
    messages: frozenset[str]
    names: frozenset[str]
    errors: frozenset[str]
    code: str

    @classmethod
    def of(cls, module: Module, rules: Collection[Rule]) -> Self:
        parts = _with_lets(module, list(filter(None, (e for rule in rules for e in (rule.condition, rule.outcome)))))
        values = _constants(parts)
        raised = list(filter(None, (rule.raises for rule in rules)))
        return cls(
            frozenset(_numbers(values)),
            frozenset(starmap(cut, chain.from_iterable(map(comparisons, parts)))),
            frozenset(each for each in values if isinstance(each, str)),
            frozenset(each.message for each in raised),
            frozenset().union(*map(free_names, parts)),
            frozenset(each.error for each in raised),
            "\n".join(map(ast.unparse, parts)),
        )


def _constants(parts: Iterable[ast.expr]) -> list[Any]:
    return [node.value for part in parts for node in ast.walk(part) if isinstance(node, ast.Constant)]


def _with_lets(module: Module, parts: list[ast.expr]) -> list[ast.expr]:
    for let in reversed([*module.lets, *module.operations[0].lets]):
        if any(let.name in free_names(part) for part in parts):
            parts = [*parts, let.value]
    return parts


def _numbers(values: Iterable[Any]) -> Iterable[Fraction]:
    """A Decimal is written with a text."""
    spelt = (str(each) for each in values if isinstance(each, int | float | str))
    return (Fraction(each) for each in spelt if re.fullmatch(r"\d+(?:\.\d+)?(?:e-\d+)?", each))


def shown(value: object) -> str:
    """Two drafts that add floats in another order do not differ, and nor do 2.5 and 2.50."""
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return source(float(f"{value:.{_DIGITS_OF_A_FLOAT}g}") if isinstance(value, float) else value)


@dataclass(frozen=True, eq=False)
class Candidate:
    source: str
    as_written: Draft
    """With the model's own numbers. Its labels are those of `draft`."""
    draft: Draft
    parent: "Candidate | None" = None
    """For a repair, the model's draft that Forge changed."""
    _outcomes: dict[Probe, tuple[str, str]] = field(default_factory=dict)
    _paths: dict[Probe, tuple[object, ...]] = field(default_factory=dict)

    @classmethod
    def lift(cls, source: str, signature: Signature, texts: Collection[str], parent: "Candidate | None" = None) -> Self:
        """The candidate that a function's source gives. Raises Unliftable."""
        return cls(source, *lift_function(source, signature, texts), parent)

    def without_dead_rules(self, dialogue: Dialogue) -> Self:
        """What only a dead rule holds then counts as left out."""

        def dead() -> list[str]:
            problems = analyse(self.draft.module).problems
            return sorted({each.rules[0] for each in problems if each.kind == "dead" and each.rules})

        labels = dialogue.remember("dead rules", self.draft.text, dead)
        if not labels:
            return self
        as_written, draft = (reduce(Draft.drop, labels, each).renumber() for each in (self.as_written, self.draft))
        return type(self)(self.source, as_written, draft, self.parent)

    @property
    def operation(self) -> Operation:
        return self.draft.module.operations[0]

    @cached_property
    def contents(self) -> Contents:
        return Contents.of(self.as_written.module, self.as_written.module.operations[0].rules)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.draft.module)

    def result(self, probe: Probe) -> str:
        """A value as Python, or `error`."""
        return self._outcome(probe)[0]

    def label(self, probe: Probe) -> str:
        """The label of the rule that gives the result."""
        return self._outcome(probe)[1]

    def path(self, probe: Probe) -> tuple[object, ...]:
        """The rule that applies, and the way that each `min`, `max`, `if`, `or` and loop within it goes."""
        if probe not in self._paths:
            rule = self.operation.rule(label) if (label := self.label(probe)) else None
            parts = _with_lets(self.draft.module, list(filter(None, [rule.condition, rule.outcome]))) if rule else []
            self._paths[probe] = label, *(self._way(node, probe) for part in parts for node in ast.walk(part))
        return self._paths[probe]

    def _way(self, node: ast.AST, probe: Probe) -> object:
        value = partial(self._evaluator.value, self.operation, arguments=probe.arguments)
        with suppress(Undefined, TooCostly):  # As within a loop.
            match node:
                case ast.Call(ast.Name("min" | "max"), [first, _, *_]):
                    return value(node) == value(first)
                case ast.Call(_, [ast.GeneratorExp() | ast.ListComp()]):
                    return bool(value(node))
                case ast.IfExp(test):
                    return bool(value(test))
                case ast.BoolOp(operator, operands):
                    decides = isinstance(operator, ast.Or)
                    return next((at for at, each in enumerate(operands) if bool(value(each)) == decides), None)
        return None

    def _outcome(self, probe: Probe) -> tuple[str, str]:
        if probe not in self._outcomes:
            try:
                decision = self._evaluator.decide(self.operation, probe.arguments)
                result = ERROR if decision.raises else shown(self._evaluator.result(self.operation, probe.arguments))
                self._outcomes[probe] = result, decision.rules[0].label
            except (NotFixed, Undefined, TooCostly):
                self._outcomes[probe] = ERROR, ""
        return self._outcomes[probe]
