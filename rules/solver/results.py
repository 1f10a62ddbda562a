"""Which results some rules allow for one concrete input."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from ..evaluate import TooCostly, Undefined, overflows
from ..model import Arguments, Module, Operation, Rule
from ..names import free_names
from ..types import Record
from ..values import describe
from .concrete import fitting
from .encoding import Encoding
from .finder import Finder, Question
from .forms import Part, parts, pins
from .session import Session
from .symbolic.expressions import Translator
from .symbolic.logic import Term, all_of, both, negate
from .symbolic.scope import Scope
from .symbolic.unknowns import SIZE, lift

_LARGEST_SIZE = 12
_TRIES = 150
_PROBES = 20


@dataclass(frozen=True)
class Allowed:
    results: list[Any]
    complete: bool
    """It is certain that there are no others."""

    @property
    def impossible(self) -> bool:
        return self.complete and not self.results


Judge = tuple["Results", Sequence[Rule]]
"""Rules of another version of the operation, at the same input."""


class Results:
    def __init__(self, session: Session, operation: Operation, arguments: Arguments) -> None:
        self.session = session
        self.operation = operation
        self.arguments = session.in_key_order(arguments)

    def allowed(self, rules: Sequence[Rule], most: int = 1, refused_by: Judge | None = None) -> Allowed:
        """Up to `most` different results that satisfy all the rules."""
        if pinned := self.pinned(rules):
            results = [result for result in pinned if self._wanted(rules, refused_by, result)]
            return Allowed(results[:1], complete=not any(map(overflows, self._faults(rules, pinned))))
        results = []
        while len(results) < most:
            answer = self._finder.find(self._question(rules, refused_by, results))
            if answer.witness is None:
                return Allowed(results, answer.impossible)
            results.append(answer.witness["result"])
        return Allowed(results, complete=False)

    def _wanted(self, rules: Sequence[Rule], refused_by: Judge | None, result: Any) -> bool:
        return self.satisfies(rules, result) and not (refused_by and refused_by[0].satisfies(refused_by[1], result))

    def has_pin(self, rules: Sequence[Rule]) -> bool:
        named = {part for rule in rules for part in pins(self.operation, rule)}
        return None in named or (bool(named) and named == parts(self.operation.returns).keys())

    def pinned(self, rules: Sequence[Rule]) -> list[Any]:
        """The values that the rules say the result equals."""
        returns = self.operation.returns
        pieces = [self._pins(rules, part)[:1] for part in parts(returns)]
        assembled = [piece for found in pieces for piece in found]
        if not pieces or not all(pieces):
            return fitting(returns, self._pins(rules, None))
        whole = (
            self.session.evaluator.records[returns.name](*assembled)
            if isinstance(returns, Record)
            else tuple(assembled)
        )
        return fitting(returns, [*self._pins(rules, None), whole])

    def _pins(self, rules: Sequence[Rule], part: Part) -> list[Any]:
        nodes = (pins(self.operation, rule).get(part) for rule in rules)
        return list(self._values(node for node in nodes if node))

    def _values(self, nodes: Iterator[ast.expr]) -> Iterator[Any]:
        for node in nodes:
            with suppress(Undefined, TooCostly):
                yield self.session.evaluator.value(self.operation, node, self.arguments)

    def _holds(self, rule: Rule, result: Any) -> bool:
        return bool(rule.outcome and self.session.evaluator.value(self.operation, rule.outcome, self.arguments, result))

    def satisfies(self, rules: Sequence[Rule], result: Any) -> bool:
        """A rule that raises on a result does not allow it."""
        try:
            return all(self._holds(rule, result) for rule in rules)
        except Undefined:
            return False

    def _faults(self, rules: Sequence[Rule], results: Sequence[Any]) -> Iterator[Undefined]:
        for rule in rules:
            for result in results:
                try:
                    self._holds(rule, result)
                except Undefined as undefined:
                    yield Undefined(rule, undefined.cause)

    def fault(self, rules: Sequence[Rule]) -> Undefined | None:
        """Where the rules allow nothing: the exception that is to blame for that, if one is."""
        if pinned := self.pinned(rules):
            return next(self._faults(rules, pinned), None)
        candidates = self._finder.sampler.candidates(self._finder.types, ())
        probes = [candidate["result"] for candidate in islice(candidates, _PROBES)]
        faults = (next(self._faults([rule], probes), None) for rule in rules)
        return next((fault for fault in faults if fault and fault.rule and self.allowed([fault.rule]).impossible), None)

    def core(self, rules: Sequence[Rule]) -> list[Rule]:
        """Where the rules allow nothing: some of them that allow nothing, none of which can be spared."""
        core = list(rules)
        for rule in reversed(rules):
            rest = [other for other in core if other is not rule]
            if rest and self.allowed(rest).impossible:
                core = rest
        return core

    @cached_property
    def _finder(self) -> Finder:
        sizes = [len(value) for value in self.arguments.values() if isinstance(value, list | tuple | set | dict)]
        size = min(max([SIZE, *sizes]), _LARGEST_SIZE)
        return Finder(self.session, self.operation, {"result": self.operation.returns}, self._guesses(), size)

    def _guesses(self) -> Iterator[Any]:
        """A result is often an argument, or a value that some rule computes from the arguments."""
        visible = {*self.arguments, *(let.name for let in (*self.operation.lets, *self.session.module.lets))}
        for outcome in filter(None, (rule.outcome for rule in self.operation.rules)):
            yield from self._values(node for node in _computable(outcome) if free_names(node) & visible)
        for value in self.arguments.values():
            yield from _variations(value)

    def _formula(self, encoding: Encoding, rules: Sequence[Rule]) -> Term:
        theory = encoding.theory
        translator = Translator(theory, self.session.module, self.session.evaluator)
        lifted = {name: lift(theory, value) for name, value in self.arguments.items()}
        scope = Scope.of(self.session.module, self.operation, lifted, self.arguments).binding(encoding.values)
        outcomes = [rule.outcome for rule in rules if rule.outcome]
        holds, raises = theory.attempt(lambda: all_of(translator.holds(node, scope) for node in outcomes))
        return both(holds, negate(raises))

    def _question(self, rules: Sequence[Rule], refused_by: Judge | None, taken: Sequence[Any]) -> Question:
        def formula(encoding: Encoding) -> Term:
            refused = refused_by is None or negate(refused_by[0]._formula(encoding, refused_by[1]))
            new = (encoding.differs_from({"result": result}) for result in taken)
            return both(self._formula(encoding, rules), refused, *new)

        def confirm(values: Arguments) -> bool:
            return values["result"] not in taken and self._wanted(rules, refused_by, values["result"])

        return Question(formula=formula, confirm=confirm, tries=_TRIES)


def some_result(module: Module, operation: Operation, arguments: Arguments) -> Any:
    """A result that the rules allow for the input. Raises LookupError if none is found, or they want an error."""
    session = Session(module)
    examples = [rule for rule, given in session.examples(operation).items() if given == arguments]
    with suppress(Undefined, TooCostly):
        decision = session.evaluator.decide(operation, arguments)
        if decision.rules and not decision.raises:
            for result in Results(session, operation, arguments).allowed([*examples, *decision.rules]).results:
                return result
    raise LookupError(f"no result was found that the rules allow for {operation.name}({describe(arguments)})")


def _computable(outcome: ast.expr) -> Iterator[ast.expr]:
    """The parts of the outcome that use neither the result nor the variable of a comprehension."""
    targets = (node.target for node in ast.walk(outcome) if isinstance(node, ast.comprehension))
    hidden = {"result"}.union(*map(free_names, targets))
    for node in ast.walk(outcome):
        if isinstance(node, ast.Call | ast.BinOp | ast.Subscript | ast.ListComp) and not free_names(node) & hidden:
            yield node


def _variations(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, str):
        yield from (value.strip(), value.lower(), value.upper(), value[::-1], value.split())
    if isinstance(value, list):
        yield from (
            *value[:_LARGEST_SIZE],
            value[::-1],
            [item for i, item in enumerate(value) if value.index(item) == i],
        )
        with suppress(TypeError):
            yield from (sorted(value), sorted(value, reverse=True))
