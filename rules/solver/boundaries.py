"""Inputs that exercise each rule: a plain one, a varied one, and one beside each boundary."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import InvalidOperation, Overflow
from itertools import combinations

import z3

from ..evaluate import TooCostly, Undefined
from ..model import Arguments, Module, Operation, Rule
from .encoding import Encoding
from .finder import Finder, Question
from .forms import general_rules, pins, rivals
from .query import Query
from .questions import Questions
from .session import Session, repeatable
from .soft_constraints import crowd, preferences
from .symbolic.basics import equal
from .symbolic.decision_table import DecisionTable
from .symbolic.logic import Term, all_of, any_of, both, implies, known, negate
from .symbolic.theory import Test, Theory, TooLarge
from .symbolic.unknowns import SIZE, ModelReader
from .symbolic.values import Atom, Inexpressible, Many, Option, Row, Value

_MOST = 16
_MOST_STATES = 6
_SEARCHED = 4
"""Where Z3 yields fewer inputs than this for a rule, the search looks for more."""
_TRIES = 150
"""For each rule, and fewer in an operation of more than ten: every try evaluates them all."""

Target = tuple[Term, Term]
"""The inputs beside one bound, which many targets share and is quick to test, and those of them that are wanted."""


@repeatable
def witnesses(module: Module, operation: Operation) -> Mapping[str, tuple[Arguments, ...]]:
    """For every rule, a few small inputs where it applies, or none if no such input was found."""
    session = Session(module)
    examples = session.examples(operation)
    finder, ask = Finder.of_inputs(session, operation), Questions(session, operation)
    found = {rule: _Witnesses(finder, ask.applying(rule), rule).found for rule in general_rules(operation)}
    found |= {rule: [arguments] for rule, arguments in examples.items()}
    return {rule.label: tuple(found.get(rule, ())) for rule in operation.rules}


class _Witnesses:
    def __init__(self, finder: Finder, applying: Question, rule: Rule) -> None:
        self._finder = finder
        self._applying = applying
        self._rule = rule
        self.found: list[Arguments] = []
        first = finder.find(applying).witness
        if first is None:
            return
        self.found.append(finder.smallest(applying, first))
        with suppress(Inexpressible, TooLarge):
            self._crowd(finder.encoding(SIZE))
        for size in self._sizes():
            with suppress(Inexpressible, TooLarge):
                self._cover(finder.encoding(size))
        if not finder.is_stateful:
            self._search()

    def _sizes(self) -> Iterator[int | None]:
        yield SIZE
        if self._finder.truncates and not self._finder.is_stateful:  # For boundaries on a length.
            yield None

    def _keep(self, arguments: Arguments) -> None:
        if arguments not in self.found and self._finder.answers(self._applying, arguments) and self._fits(arguments):
            self.found.append(arguments)

    def _fits(self, arguments: Arguments) -> bool:
        """Whether the result is within its type and the budget. The rules say nothing of other inputs."""
        evaluator, operation = self._finder.session.evaluator, self._finder.operation
        try:
            for rule in evaluator.decide(operation, arguments).rules:
                for node in pins(operation, rule).values():
                    evaluator.value(operation, node, arguments)
        except Undefined as undefined:
            return not isinstance(undefined.cause, OverflowError | Overflow | InvalidOperation)
        except TooCostly:
            return False
        return True

    def _crowd(self, encoding: Encoding) -> None:
        if encoding.state and self._rule.outcome:
            wanted = crowd(encoding)
            query = Query(encoding.theory, encoding.table.applies[self._rule])
            if query.decide():
                self._keep(self._finder.read(encoding, query.preferred_model(wanted)))

    def _cover(self, encoding: Encoding) -> None:
        """Asks for an input that meets any goal that is left, until none can be met."""
        theory, applies = encoding.theory, encoding.table.applies[self._rule]
        goals = _goals(encoding, self._rule)
        beyond = encoding.size is not None or encoding.longer_than(SIZE, [])
        query = Query(theory, both(applies, beyond))
        most = _MOST_STATES if self._finder.is_stateful else _MOST
        for _ in range(2 * most):
            wanted = any_of(goal for _, goal in goals)
            if len(self.found) >= most or not query.decide(wanted):
                return
            model = query.preferred_model(preferences(encoding), wanted)
            self._keep(self._finder.read(encoding, model))
            left = unmet(theory, goals, model)
            if len(left) == len(goals):
                return
            goals = left

    def _search(self) -> None:
        for arguments in self._finder.candidates(min(_TRIES, 10 * _TRIES // len(self._finder.operation.rules))):
            if len(self.found) >= _SEARCHED:
                return
            if len(repr(arguments)) < 120:
                self._keep(arguments)


def unmet(theory: Theory, targets: Sequence[Target], model: z3.ModelRef) -> list[Target]:
    """Each question to the model goes through the whole table, so most targets are ruled out together."""
    reader, sharing = ModelReader(theory, model, {}), defaultdict[int, list[Target]](list)
    for target in targets:
        sharing[id(target[0])].append(target)

    def met(some: list[Target]) -> list[Target]:
        if not reader.holds(any_of(wanted for _, wanted in some)):
            return []
        return [*met(some[: len(some) // 2]), *met(some[len(some) // 2 :])] if some[1:] else some

    done = {id(target) for some in sharing.values() if reader.holds(some[0][0]) for target in met(some)}
    return [target for target in targets if id(target) not in done]


def _goals(encoding: Encoding, rule: Rule) -> list[Target]:
    table = encoding.table
    targets, goals = [edge for _, edge in edges(table, rule)], [*_outcome_edges(table, rule)]
    if encoding.size is not None:
        # Where another condition holds as well, the input shows that this rule wins.
        goals += [clause.holds for other, clause in table.conditions.items() if _outranks(table, rule, other)]
        goals += [] if encoding.state else _varied(encoding.theory, list(encoding.values.values()))
    targets += [(True, goal) for goal in goals]
    return [each for each in targets if not known(each[1])]


def _outranks(table: DecisionTable, rule: Rule, other: Rule) -> bool:
    return other is not rule and (bool(rule.raises) or rule.kind == "always" or rule in rivals(table.operation, other))


def edges(table: DecisionTable, rule: Rule) -> Iterator[tuple[Test, Target]]:
    """Inputs at which one comparison alone decides whether the rule applies, and only just."""
    applies = table.applies[rule]
    if known(applies):
        return
    flips: dict[int, list[Target]] = {}  # The rows of a table repeat each other's comparisons.
    for test in _relevant_tests(table, rule):
        if (key := test.truth.get_id()) not in flips:
            flipped = z3.substitute(applies, (test.truth, negate(test.truth)))
            flips[key] = [] if flipped.eq(applies) else [(side, negate(flipped)) for side in test.sides]
        yield from ((test, (side, both(test.reached, decides, side))) for side, decides in flips[key])


def _relevant_tests(table: DecisionTable, rule: Rule) -> list[Test]:
    clauses = [*table.assumptions, *(table.conditions[other] for other in table.deciding(rule))]
    return [test for clause in clauses for test in clause.tests]


def _outcome_edges(table: DecisionTable, rule: Rule) -> Iterator[Term]:
    """Both sides of each choice within the outcome, such as a cap by `min`."""
    for test in table.outcome_tests(rule):
        yield from (both(test.reached, side) for side in test.sides)


def _varied(theory: Theory, values: list[Value]) -> list[Term]:
    """Zeros, ones and equal values hide many mistakes."""
    atoms = [atom for value in values for atom in _atoms(value, True)][:12]
    numbers = [(there, atom) for there, atom in atoms if atom.kind in ("int", "float", "Decimal")]
    apart = [implies(both(a[0], b[0]), negate(equal(theory, a[1], b[1]))) for a, b in combinations(numbers, 2)]
    large = [implies(there, atom.term > 2) for there, atom in numbers]
    full = all_of(there for there, _ in atoms)
    return [all_of([*apart, *large]), all_of([full, *apart]), all_of([full, *apart, *large])]


def _atoms(value: Value, there: Term) -> Iterator[tuple[Term, Atom]]:
    match value:
        case Atom():
            yield there, value
        case Option():
            yield from _atoms(value.value, both(there, value.present))
        case Row():
            yield from (atom for field in value.fields.values() for atom in _atoms(field, there))
        case Many():
            yield from (atom for guard, item in value.entries for atom in _atoms(item, both(there, guard)))
