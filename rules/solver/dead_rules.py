"""Why a dead rule is dead."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ..model import Rule
from .finder import Finder
from .forms import error_rules, rivals
from .messages import labels
from .query import Query
from .symbolic.decision_table import DecisionTable
from .symbolic.logic import Term, all_of, negate
from .symbolic.theory import TooLarge
from .symbolic.values import Inexpressible


def why_dead(finder: Finder, rule: Rule) -> tuple[str, Sequence[Rule]]:
    """The reason, and the other rules that it names."""
    with suppress(Inexpressible, TooLarge):
        return _explain(finder.is_stateful, finder.encoding(None).table, rule)
    return "no input reaches it", ()


def _explain(stateful: bool, table: DecisionTable, rule: Rule) -> tuple[str, Sequence[Rule]]:
    def never(*conditions: Term) -> bool:
        return Query(table.theory, all_of(conditions)).decide() is False

    own = table.conditions[rule].met if rule.condition else True
    if never(table.assumed):
        return "no input satisfies the ASSUMEs", ()
    if never(own):
        return "its condition is never true in a valid state" if stateful else "its condition is never true", ()
    if never(own, table.assumed):
        return "the ASSUMEs exclude every input where its condition holds", ()
    if not rule.condition:
        return "the IF rules cover every input" if rule.kind == "otherwise" else "every input raises an error", ()
    return _beaten(table, rule, partial(never, own, table.assumed))


def _beaten(table: DecisionTable, rule: Rule, never: Callable[..., bool]) -> tuple[str, Sequence[Rule]]:
    """`never` says whether conditions cannot hold together with the rule's own."""
    winners = _ahead_of(table, rule)
    for candidate in list(winners):
        rest = [other for other in winners if other is not candidate]
        if rest and never(*(negate(table.conditions[other].holds) for other in rest)):
            winners = rest
    if not winners:
        return "no input reaches it", ()
    return f"wherever its condition holds, {labels(winners).replace(' and ', ' or ')} wins", winners


def _ahead_of(table: DecisionTable, rule: Rule) -> list[Rule]:
    errors = error_rules(table.operation)
    return errors[: errors.index(rule)] if rule.raises else [*errors, *rivals(table.operation, rule)]
