"""From a decision list, where the first match wins, to rules, where errors come first and the rest have no order."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from . import terms
from .conditions import Conditions
from .faults import Faults
from .paths import Exit, Path
from .regions import Region


@dataclass(frozen=True, eq=False)
class Case:
    exit: Exit
    condition: ast.expr | None
    """None for OTHERWISE."""
    unless: tuple["Case", ...] = ()


def plain_cases(exits: Sequence[Exit]) -> list[Case]:
    """Cases that evaluate what Python does, in its order, however that reads."""
    errors: list[Case] = []
    results: list[Case] = []
    for exit in exits:
        if not exit.guard and exit is exits[-1]:
            results.append(Case(exit, None))
        elif exit.raises:
            missed = [terms.negation(terms.conjunction(each.exit.guard)) for each in results]
            errors.append(Case(exit, terms.conjunction([*missed, *exit.guard])))
        else:
            results.append(Case(exit, terms.conjunction(exit.guard), tuple(results[-1:])))
    return errors + results


class Layout:
    def __init__(self, path: Path) -> None:
        self._logic = path.logic
        self._conditions = Conditions(path.symbols)

    def cases(self, exits: Sequence[Exit]) -> list[Case]:
        last = exits[-1] if not exits[-1].guard else None
        taken = self._taken(exits)
        errors: list[Case] = []
        returns: list[Exit] = []
        open = self._logic.space.everywhere
        for exit in exits[:-1] if last else exits:
            if exit.raises:
                errors.append(self._standalone(exit, returns, taken, open))
                open -= taken[exit]
            else:
                returns.append(exit)
        return [*errors, *self._results(returns, taken, open), *([Case(last, None)] if last else [])]

    def whole_cases(self, exits: Sequence[Exit]) -> list[Case]:
        """Each condition says all that must hold, so none relies on another rule."""
        taken, everywhere = self._taken(exits), self._logic.space.everywhere
        if len(exits) == 1 and not exits[0].guard:
            return [Case(exits[0], None)]
        cases = [self._standalone(exit, exits[:index], taken, everywhere) for index, exit in enumerate(exits)]
        return sorted(cases, key=lambda case: not case.exit.raises)

    def _taken(self, exits: Sequence[Exit]) -> dict[Exit, Region]:
        taken, left = {}, self._logic.space.everywhere
        for exit in exits:
            taken[exit] = left & self._logic.all_of(exit.guard)
            left -= taken[exit]
        return taken

    def _own(self, exit: Exit) -> list[ast.expr]:
        return self._conditions.conjuncts(terms.conjunction(exit.guard))

    def _missing(self, earlier: Exit, own: Sequence[ast.expr], open: Region) -> list[ast.expr]:
        """That an earlier exit is not taken, without what is known already."""
        known = open & self._logic.all_of(own)
        rest = [each for each in self._own(earlier) if self._logic.possible(known - self._logic.where(each))]
        return self._conditions.conjuncts(terms.conjunction(rest or self._own(earlier)), False)

    def _standalone(self, exit: Exit, earlier: Sequence[Exit], taken: dict[Exit, Region], open: Region) -> Case:
        own = self._own(exit)
        for each in reversed(earlier):
            if self._logic.possible(taken[each] & self._logic.all_of(own)):
                own = self._placed(self._missing(each, own, open), own, each)
        return Case(exit, self._shortened(own, open))

    def _results(self, exits: Sequence[Exit], taken: dict[Exit, Region], open: Region) -> list[Case]:
        cases: list[Case] = []
        prevails: dict[Case, Region] = {}
        for exit in exits:
            own, unless, left = self._own(exit), [], open
            for each in reversed(cases):
                if not self._logic.possible(left & taken[each.exit] & self._logic.all_of(own)):
                    continue
                missing = self._missing(each.exit, own, open)
                if self._logic.possible(taken[exit]) and self._belongs(missing, own, each.exit):
                    own = self._placed(missing, own, each.exit)
                else:
                    unless.insert(0, each)
                    left -= prevails[each]
            cases.append(Case(exit, self._shortened(own, left), tuple(unless)))
            prevails[cases[-1]] = taken[exit] | (open - left)
        return cases

    def _belongs(self, missing: list[ast.expr], own: list[ast.expr], earlier: Exit) -> bool:
        """Whether a negation reads better than UNLESS: it closes a range, or tells two nested cases apart."""
        if len(missing) != 1 or isinstance(missing[0], ast.BoolOp):
            return False
        subject = self._conditions.subject(missing[0])
        is_nested = len(self._own(earlier)) > 1 and not self._logic.possible(
            self._logic.all_of(earlier.guard) - self._logic.where(own[0])
        )
        return is_nested or (bool(subject) and subject in map(self._conditions.subject, own))

    def _placed(self, missing: list[ast.expr], own: list[ast.expr], earlier: Exit) -> list[ast.expr]:
        """Beside the other bound of its range, or else after the conditions that the two exits share."""
        subject = self._conditions.subject(missing[0])
        subjects = [*map(self._conditions.subject, own)]
        shared = {ast.dump(each) for each in self._own(earlier)}
        if subject and subject in subjects:
            at = subjects.index(subject)
        else:
            at = max((index + 1 for index, each in enumerate(own) if ast.dump(each) in shared), default=0)
        return [*own[:at], *missing, *own[at:]]

    def _shortened(self, own: list[ast.expr], open: Region) -> ast.expr:
        """Without the conjuncts that the others imply. A condition that never holds stays as it was written."""
        kept = list(own)
        for each in own if self._logic.possible(open & self._logic.all_of(own)) else ():
            others = [other for other in kept if other is not each]
            if others and not self._logic.possible((open & self._logic.all_of(others)) - self._logic.where(each)):
                kept = others
        return self._conditions.join(kept)

    def failing(self, cases: Sequence[Case], faults: Faults) -> Region:
        """Where evaluating the rules raises, in the evaluator's order."""
        logic = self._logic
        failing, open, covered = logic.space.nowhere, logic.space.everywhere, logic.space.nowhere
        prevails: dict[Case, Region] = {}
        for case in cases:
            condition = case.condition or ast.Constant(True)
            yields = logic.any_of(prevails[each] for each in case.unless) if case.condition else covered
            applies = (open - yields) & logic.where(condition)
            failing |= (open - yields) & faults.of(condition)
            failing |= applies & logic.any_of(map(faults.of, case.exit.evaluated))
            prevails[case] = yields | applies
            covered |= applies
            if case.exit.raises:
                open -= applies
        return failing
