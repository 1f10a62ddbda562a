"""The solver's exact findings on small rules: its wording, its grades, and the inputs that it chooses."""

from decimal import Decimal

from forge.rules.evaluate import Evaluator
from forge.rules.load import load
from forge.rules.solver import analyse, distinguish, halves, long_numbers, witnesses
from forge.rules.values import describe, source
from support.cases import each_case
from support.rules import marked


@each_case(__file__, "analysis")
def test_the_problems_and_the_grade(case):
    def lines():
        for each in found.problems:
            place = marked(case.text, each) or case.text.splitlines()[each.line - 1].split()[0]
            yield f"{each.kind} at {place} [{each.operation} {' '.join(each.rules)}] {each.message}"
            yield f"    {each.help}"
        yield from (
            f"doubt on line {each.line} [{each.operation} {' '.join(each.rules)}] {each.message}"
            for each in found.doubts
        )
        yield from (f"{name}: {'; '.join([grade, *found.limits[name]])}" for name, grade in found.grades.items())

    found = analyse(load(case.text))
    case.check(lines())


@each_case(__file__, "witnesses")
def test_the_inputs_of_each_rule(case):
    module = load(case.text)
    operation, evaluator = module.operation("f"), Evaluator(module)
    found = witnesses(module, operation)
    case.check(f"{label}: {describe(each)}" for label, inputs in found.items() for each in inputs)
    for rule in operation.rules:
        assert all(rule.call or rule in evaluator.decide(operation, each).rules for each in found[rule.label])


@each_case(__file__, "roundings")
def test_exact_halves_and_long_numbers(case):
    def shown(kind, calls):
        for call in calls:
            labels = " ".join(rule.label for rule in call.rules)
            yield f"{kind} {labels}: {describe(call.arguments)} -> {source(call.result)}"

    module = load(case.text)
    operation = module.operation("f")
    known = list(witnesses(module, operation).values())
    long = long_numbers(module, operation, known, (Decimal, int))
    case.check([*shown("half", halves(module, operation, known)), *shown("long", long)])


@each_case(__file__, "differences")
def test_two_versions_are_told_apart(case):
    """After the rules, each line `>>> old => new` makes another version."""

    def lines():
        for change in changes:
            old, new = change.rstrip("\n").split(" => ")
            assert old in rules
            found = distinguish(load(rules), load(rules.replace(old, new)), "f")
            yield f"{old} => {new}: {found if isinstance(found, str) else describe(found)}"

    rules, *changes = case.text.split(">>> ")
    case.check(lines())
