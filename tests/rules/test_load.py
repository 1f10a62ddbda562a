"""What the passes of `load` make of a text: the exact problems, types, values and layout."""

import ast

from forge.rules.desugar import support, to_python
from forge.rules.evaluate import Evaluator, TooCostly, Undefined
from forge.rules.format import expression_text, format_rules, rule_text, step_text
from forge.rules.fuel import Meter
from forge.rules.infer import notes_on, type_of
from forge.rules.load import load
from forge.rules.values import source
from support.cases import each_case
from support.rules import marked, meaning, problems


def shown(text, problem):
    owner = " ".join(filter(None, [problem.operation, *problem.rules]))
    return f"{problem.kind} at `{marked(text, problem)}` [{owner}] {problem.message} | {problem.help}"


def each_line_alone(case):
    """A line of the case is one mistake in a sound file. `\\n` stands for a line break."""
    for line in case.given.splitlines():
        text = case.head + line.replace(" \\n ", "\n")
        yield line
        yield from (f"    {shown(text, problem)}" for problem in problems(text))


@each_case(__file__, "mistakes")
def test_a_mistake_is_worded_and_placed(case):
    case.check(each_line_alone(case))


@each_case(__file__, "service_mistakes")
def test_a_mistake_in_a_service_is_worded_and_placed(case):
    case.check(each_line_alone(case))


@each_case(__file__, "files")
def test_a_whole_file_is_refused(case):
    case.check(f"{each.line}:{each.column} {shown(case.text, each)}" for each in problems(case.text))


@each_case(__file__, "expressions")
def test_an_expression_has_its_type_its_python_and_its_value(case):
    def lines():
        for line in case.given.splitlines():
            module = load(f"{case.head}LET it = {line}")
            (operation,), evaluator = module.operations, Evaluator(module)
            node = operation.lets[0].value
            python = to_python(module, operation, node)
            try:
                value = source(evaluator.value(operation, node, evaluator.example(operation, operation.rule("E"))))
            except (Undefined, TooCostly) as fault:
                value = f"{type(fault).__name__}: {fault}"
            yield f"{line}  :: {type_of(module, operation, node)} = {value}"
            if ast.unparse(python) != ast.unparse(node):
                yield f"    {'; '.join([*support([python]).imports, ast.unparse(python)])}"
            notes = notes_on(module, operation, node)
            if narrowed := [ast.unparse(each) for each in ast.walk(node) if each in notes.narrowed]:
                yield f"    not None: {', '.join(narrowed)}"

    case.check(lines())


class Counting(Meter):
    def refill(self):
        self.spent = []
        super().refill()

    def spend(self, steps):
        self.spent.append(steps)
        super().spend(steps)


@each_case(__file__, "fuel")
def test_work_is_paid_for_before_it_is_done(case):
    def cost(line):
        module = load(f"{case.head}LET it = {line}")
        (operation,), meter = module.operations, Counting()
        evaluator = Evaluator(module, meter)
        arguments = evaluator.example(operation, operation.rule("E"))
        try:
            evaluator.value(operation, operation.lets[0].value, arguments)
        except (Undefined, TooCostly) as fault:
            return f"{type(fault).__name__}: {fault}"
        return sum(meter.spent[1:])  # The first payment is for bytecode, whose length differs between Pythons.

    case.check(f"{line}  costs {cost(line)}" for line in case.given.splitlines())


@each_case(__file__, "format")
def test_a_file_is_laid_out_and_its_rules_are_printed(case):
    formatted, module = format_rules(case.text), load(case.text)
    assert format_rules(formatted) == formatted
    assert meaning(load(formatted)) == meaning(module)
    rules = [f"{rule.label}: {rule_text(rule)}" for each in module.operations for rule in each.rules]
    invariants = [f"{each.label} ({each.kind}): {expression_text(each.condition)}" for each in module.invariants]
    paths = [" / ".join(map(step_text, path)) for flow in module.flows for path in flow.paths]
    case.check([formatted, *rules, *invariants, *paths])
