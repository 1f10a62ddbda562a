"""test_translation.py shows that a formula allows what Python does. These show how little else it allows."""

import ast

from forge.rules.evaluate import Undefined
from forge.rules.load import load
from forge.rules.names import free_names
from forge.rules.solver.encoding import Encoding
from forge.rules.solver.query import Query
from forge.rules.solver.session import Session
from forge.rules.solver.symbolic.basics import equal
from forge.rules.solver.symbolic.logic import both, negate
from forge.rules.solver.symbolic.scope import Scope
from forge.rules.solver.symbolic.unknowns import lift
from support.cases import each_case

EFFORT = 60_000


class Formula:
    """One expression over the parameters of the case's `f`, for collections of one size."""

    def __init__(self, module, size):
        self.session, self.operation = Session(module), module.operation("f")
        self.node = self.operation.lets[-1].value
        types = {each.name: each.type for each in self.operation.parameters if each.name in free_names(self.node)}
        self.encoding = encoding = Encoding(self.session, self.operation, types, size)
        scope = Scope.of(module, self.operation, encoding.values)
        self.value, self.raises = encoding.theory.attempt(lambda: encoding.translator.value(self.node, scope))

    def allows(self, *conditions):
        return Query(self.encoding.theory, both(*conditions), EFFORT).satisfiable()

    def is_exact_at(self, arguments):
        theory, there = self.encoding.theory, negate(self.encoding.differs_from(arguments))
        try:
            python = self.session.evaluator.value(self.operation, self.node, arguments)
            agrees = both(negate(self.raises), equal(theory, self.value, lift(theory, python)))
        except Undefined:
            agrees = self.raises
        assert self.allows(there, agrees) is not False, (
            f"{ast.unparse(self.node)} rules out what Python does: {arguments}"
        )
        return self.allows(there, negate(agrees)) is False


def formulas(case, line):
    module = load(f"{case.head}LET it = {line}")
    short = Formula(module, 3)
    return [short, Formula(module, None)] if short.encoding.unknowns.truncated else [short]


@each_case(__file__, "exact")
def test_at_these_inputs_a_formula_allows_python_and_nothing_else(case):
    """A letter for each EXAMPLE: `x` if exact, `.` if not. Where there is a collection, again for any length."""

    def marks(formula):
        inputs = formula.session.examples(formula.operation).values()
        return "".join("x" if formula.is_exact_at(each) else "." for each in inputs)

    case.check(f"{line}  :: {' '.join(map(marks, formulas(case, line)))}" for line in case.given.splitlines())


@each_case(__file__, "claims")
def test_what_can_be_proved_of_every_input(case):
    """A claim that `holds` is true and never raises. Where there is a collection, a second word is for any length."""

    def verdict(formula):
        if formula.allows(negate(formula.raises), negate(formula.value.term)) is not False:
            return "unproved"
        return "holds" if formula.allows(formula.raises) is False else "may-raise"

    def lines():
        for line in case.given.splitlines():
            found = formulas(case, line)
            yield f"{line}  :: {'; '.join([' '.join(map(verdict, found)), *found[0].encoding.theory.limits])}"

    case.check(lines())
