"""The exact text of what is emitted for small rules. Drift checks compare it, so no change to it is harmless."""

import ast
from itertools import islice

from forge.rules import emit
from forge.rules.emit.checks import suite
from forge.rules.emit.literal_tests import literal_test
from forge.rules.emit.mutants import mutants
from forge.rules.evaluate import Evaluator
from forge.rules.format import expression_text, rule_text
from forge.rules.load import load
from forge.rules.solver.samples import Sampler
from forge.rules.solver.session import Session
from support.cases import each_case, without_docstring
from support.emitted import imported, lowered_package


@each_case(__file__, "code")
def test_rules_become_code_that_does_what_they_say(case, tmp_path):
    module = load(case.text)
    operation = module.operation("f")
    code = emit.lower(module, operation)
    case.check([without_docstring(code, "f") if code else "The result is open."])
    if code:
        session = Session(module)
        types = {each.name: each.type for each in operation.parameters}
        with imported(tmp_path, module, lowered_package(module)) as package:
            for arguments in islice(Sampler(session, operation, ()).candidates(types, ()), 25):
                _agree(session.evaluator, operation, package.f, arguments)


def _agree(evaluator: Evaluator, operation, function, arguments):
    decision = evaluator.decide(operation, arguments)
    try:
        result = function(**arguments)
    except Exception as error:
        assert not decision.assumed or type(error).__name__ == decision.raises.error, arguments
    else:
        assert not evaluator.broken(operation, arguments, result), arguments


@each_case(__file__, "strategies")
def test_a_strategy_aims_at_the_condition(case):
    """Each line is a parameter list and a condition. Under it stand what is drawn and what is then assumed."""

    def lines():
        for line in case.given.splitlines():
            parameters, _, condition = line.partition(" IF ")
            module = load(f"{case.head}OPERATION f({parameters}) -> bool\nR1: IF {condition} THEN result")
            text = suite.test_file(module, module.operation("f"), {})
            yield line
            starts = ("@given(", "    assume(", "    if _overflows(")
            yield from (f"    {each.strip()}" for each in text.splitlines() if each.startswith(starts))

    case.check(lines())


@each_case(__file__, "tests")
def test_the_compiled_tests(case):
    module = load(case.text)
    case.check([emit.tests(module, guarded=True)["tests/test_f.py"]])


@each_case(__file__, "contracts")
def test_the_contracts(case):
    contracts = emit.contracts(load(case.text), 3 if case.title.endswith(", bounded") else None)
    case.check([contracts.source, *(f"# {name}: {rule}" for name, rule in contracts.functions.items())])


@each_case(__file__, "packages")
def test_the_files_of_a_package(case):
    """After the rules may come a line `>>> name`, and then the source that a model wrote for that operation."""
    rules, *written = case.text.split(">>> ")
    module = load(rules)
    functions = {each.name: code for each in module.operations if (code := emit.lower(module, each))}
    functions |= dict(each.split("\n", 1) for each in written)
    case.check(f"#### {path}\n{text}" for path, text in emit.package(module, functions).items())


@each_case(__file__, "literal_tests")
def test_each_literal_is_tried_with_a_value_that_it_does_not_list(case):
    module = load(case.text)
    case.check([literal_test(module, module.operation("f"))])


@each_case(__file__, "mutants")
def test_each_mutant_has_one_mistake(case):
    def lines(module):
        operation = module.operation("f")
        lets = (f"LET {let.name} = {expression_text(let.value)}" for let in (*module.lets, *operation.lets))
        return [*lets, *(f"{rule.label}: {rule_text(rule)}" for rule in operation.rules)]

    module = load(case.text)
    changed = (
        [line for line in lines(each) if line not in lines(module)] for each in mutants(module, module.operation("f"))
    )
    case.check(" / ".join(each) or "(the implied `result is None`)" for each in changed)
    check = emit.mutation_check(module)
    assert (check.killed, check.scores) == (check.total, {"f": 100})


def test_a_header_says_all_that_the_rules_do():
    module = load('''MODULE m
    LET cap = 9
    LET spare = 1
    OPERATION f(n: int, k: int = 2) -> int "pre: a \\\\ b"
      LET most(a: int) = min(a, cap)
      ASSUME n > 0
      R1: IF n > 100 and k > 100 and n + k > 300 and n - k > 400 and n * k > 500 THEN RAISES ValueError
      R2: OTHERWISE result == most(n) BECAUSE "It is \\"capped\\""''')
    assert ast.get_docstring(ast.parse(emit.header(module, module.operation("f"))).body[0]).splitlines() == [
        "Pre: a \\ b",
        "",
        "Rules:",
        "- LET cap = 9",
        "- LET most(a: int) = min(a, cap)",
        "- ASSUME n > 0",
        "- R1: IF n > 100 and k > 100 and (n + k > 300) and (n - k > 400) and (n * k > 500)",
        "  THEN RAISES ValueError",
        "- R2: OTHERWISE result == most(n)",
        '  It is "capped"',
    ]
