"""Telling two versions of an operation's rules apart."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from .. import effects
from ..evaluate import Decision, TooCostly, Undefined, error_of, overflows
from ..model import Arguments, Module
from ..outcomes import fixes_result
from .encoding import Encoding
from .finder import Finder, Grade, Question
from .footprint import effects_of, relevant_tables
from .questions import Questions
from .results import Results
from .session import Session, repeatable
from .symbolic.basics import choose
from .symbolic.decision_table import DecisionTable
from .symbolic.effects import after
from .symbolic.expressions import Translator
from .symbolic.logic import Term, any_of, both, either, negate
from .symbolic.values import Value

Sameness = Literal["equivalent", "equivalent_bounded", "unknown"]
_SAMENESS: dict[Grade, Sameness] = {
    "proved": "equivalent",
    "proved_bounded": "equivalent_bounded",
    "searched": "unknown",
}


@repeatable
def distinguish(
    module: Module, other: Module, operation_name: str, known: Iterable[Arguments] = ()
) -> Arguments | Sameness:
    """An input where `other` allows an outcome that `module` refuses, or leaves another state.

    Where `other` has a gap, assumes the input away or cannot be evaluated, it allows every outcome. "equivalent" is
    proved, overflow aside, and "equivalent_bounded" is proved for short collections and tables. The search starts
    from the `known` inputs.
    """
    session = Session(module)
    strict = Questions(session, module.operation(operation_name))
    lax = Questions(Session(other), other.operation(operation_name))
    finder = Finder.of_inputs(session, strict.operation, known)
    if finder.filled is not None:
        finder.filled |= relevant_tables(other, lax.operation)
    question = Question(
        formula=lambda encoding, result: _formula(encoding, lax, result),
        confirm=lambda arguments: _differs(strict, lax, arguments),
        results=1,
        tries=300 if all(fixes_result(side.operation) for side in (strict, lax)) else 25,
    )
    answer = finder.find(question)
    if answer.witness is not None:
        return finder.smallest(question, answer.witness)
    return _SAMENESS[answer.grade]


def differs_at(module: Module, other: Module, operation_name: str, arguments: Arguments) -> bool:
    """Whether this valid input is one that `distinguish` could give."""
    strict, lax = (Questions(Session(each), each.operation(operation_name)) for each in (module, other))
    with suppress(Undefined, TooCostly):
        return _differs(strict, lax, arguments)
    return False


def _raising(table: DecisionTable, error: str) -> Term:
    return table.where(lambda rule: rule.raises and rule.raises.error == error)


def _formula(encoding: Encoding, lax: Questions, free: Value) -> Term:
    theory, ours = encoding.theory, encoding.table
    theirs = DecisionTable(
        Translator(theory, lax.session.module, lax.session.evaluator), lax.operation, encoding.values
    )
    errors = dict.fromkeys(rule.raises.error for rule in theirs.applies if rule.raises)
    wrong_error = any_of(both(_raising(theirs, error), negate(_raising(ours, error))) for error in errors)
    pinned = theirs.where_pinned(lambda result, is_allowed: both(is_allowed, _refuses(ours, result)))
    unpinned = theirs.unpinned is not False and both(theirs.unpinned, theirs.allows(free), _refuses(ours, free))
    silent = either(negate(theirs.where(bool)), theirs.pin_raises)
    return both(
        ours.where(bool), either(silent, wrong_error, pinned, unpinned, _changes_differ(encoding, theirs, free))
    )


def _changes_differ(encoding: Encoding, theirs: DecisionTable, free: Value) -> Term:
    ours = encoding.table
    if not effects_of([*ours.applies, *theirs.applies]):
        return False
    result = choose(encoding.theory, theirs.pinned.present, theirs.pinned_result, free)
    (state, raises), (other, fails) = (after(side, encoding.state, result, side.applies) for side in (ours, theirs))
    differs = either(fails, encoding.may_differ(state, other))
    return both(ours.returns, theirs.returns, theirs.allows(result), negate(raises), differs)


def _refuses(table: DecisionTable, result: Value) -> Term:
    return either(negate(table.returns), negate(table.allows(result)))


def _differs(strict: Questions, lax: Questions, arguments: Arguments) -> bool:
    ours = strict.decide(arguments)
    if not ours.rules:
        return False
    try:
        theirs = lax.decide(arguments)
    except Undefined as undefined:
        return not overflows(undefined)
    if theirs.raises or not theirs.rules:
        return error_of(theirs) is None or error_of(theirs) != error_of(ours)
    results = lax.results(arguments)
    if _allows_more(results, theirs, strict.results(arguments), ours):
        return True
    return bool(effects_of([*ours.rules, *theirs.rules])) and _leaves_another_state(results, theirs, strict, ours)


def _leaves_another_state(lax: Results, theirs: Decision, strict: Questions, ours: Decision) -> bool:
    for result in lax.allowed(theirs.rules, most=2).results:
        state = effects.after(strict.session.evaluator, strict.operation, lax.arguments, result, ours.rules)
        try:
            if effects.after(lax.session.evaluator, lax.operation, lax.arguments, result, theirs.rules) != state:
                return True
        except Undefined as undefined:
            return not overflows(undefined)
    return False


def _allows_more(lax: Results, theirs: Decision, strict: Results, ours: Decision) -> bool:
    allowed = lax.allowed(theirs.rules, refused_by=None if ours.raises else (strict, ours.rules))
    if allowed.results:
        return True
    return allowed.complete and lax.fault(theirs.rules) is not None
