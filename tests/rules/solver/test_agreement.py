"""The solver against brute force with the plain evaluator, on generated rules whose inputs are few enough to try."""

import os
from contextlib import suppress
from itertools import product
from random import Random

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.evaluate import Evaluator, Undefined
from forge.rules.load import load
from forge.rules.solver import analyse, distinguish, some_result, witnesses
from support.grammar import fill

ROUNDS = int(os.environ.get("SOLVER_ROUNDS", "1"))
GRAMMAR = {
    "int": (
        "a; a; b; 0; 1; 2; -1",
        """<int> + <int>; <int> - <int>; 2 * <int>; <int> // 2; <int> % -2; 2 // <int>; abs(<int>); min(<int>, <int>);
        len(xs); sum(xs); xs[0]; max(xs, default=<int>); <int> if <bool> else <int>; m or <int>; twice(<int>); net""",
    ),
    "bool": (
        "a < b; a > 0; b == 1; kind == 'x'; m is None; not xs",
        """<int> < <int>; <int> >= <int>; <int> == <int>; <bool> and <bool>; <bool> or <bool>; not <bool>; <int> in xs;
        kind != 'z'; m == <int>; all(v < <int> for v in xs)""",
    ),
    "outcome": (
        "result == 0; result == 1; result == a",
        "result == <int>; result == <int>; result >= <int>; result != <int>; 0 <= result <= <int>; result % 2 == 0",
    ),
}
HEADER = """MODULE generated
LET twice(n: int) = 2 * n
OPERATION f(a: int, b: int, kind: Literal["x", "y", "z"], m: int | None, xs: list[int]) -> int
LET net = a - b
ASSUME -2 <= a <= 2 and 0 <= b <= 1 and m in (None, 1) and len(xs) <= 2 and all(0 <= v <= 1 for v in xs)
"""
DOMAINS = {
    "a": range(-2, 3),
    "b": (0, 1),
    "kind": "xyz",
    "m": (None, 1),
    "xs": [list(items) for size in range(3) for items in product((0, 1), repeat=size)],
}
RESULTS = sorted(range(-30, 31), key=abs)


def rule_lines(random):
    forms = [f"IF <bool> THEN RAISES {random.choice(['ValueError', 'KeyError'])}" for _ in range(random.randrange(2))]
    for _ in range(random.randint(1, 3)):
        unless = f"UNLESS R{random.randrange(len(forms))}" if forms and random.random() < 0.6 else ""
        forms.append(f"IF <bool> {unless} THEN <outcome>")
    forms += random.choice([[], ["OTHERWISE <outcome>"], ["OTHERWISE <outcome>"], ["OTHERWISE RAISES TypeError"]])
    if random.random() < 0.3:
        forms.append("ALWAYS <outcome>")
    return [f"R{index}: {fill(GRAMMAR, form, random, random.randint(1, 2))}" for index, form in enumerate(forms)]


def generated(seed):
    """A module, and another in which one line differs."""
    random = Random(seed)
    while True:
        lines, others = rule_lines(random), rule_lines(random)
        index = random.randrange(min(len(lines), len(others)))
        with suppress(RulesError):
            changed = [*lines[:index], others[index], *lines[index + 1 :]]
            return BruteForce(lines), BruteForce(changed)


class BruteForce:
    def __init__(self, lines):
        self.text = HEADER + "\n".join(lines)
        self.module = load(self.text)
        self.operation = self.module.operations[0]
        self.evaluator = Evaluator(self.module)

    def holds(self, rule, arguments, result):
        with suppress(Undefined):
            return self.evaluator.value(self.operation, rule.outcome, arguments, result)

    def allowed(self, arguments, rules):
        return (result for result in RESULTS if all(self.holds(rule, arguments, result) for rule in rules))

    def verdict(self, arguments):
        """What is wrong at this input, if anything, and the labels of the rules that apply."""
        try:
            decision = self.evaluator.decide(self.operation, arguments)
        except Undefined:
            return "undecidable", []
        assert decision.assumed
        labels = [rule.label for rule in decision.rules]
        if decision.raises or not decision.rules:
            return "fine" if labels else "gap", labels
        results = self.allowed(arguments, decision.rules)
        if next(results, None) is None:
            return "stuck", labels
        if all(rule.kind == "always" for rule in decision.rules) and next(results, None) is not None:
            return "gap", labels
        return "fine", labels

    def outcomes(self, arguments):
        """An error's name or the results, or None where the rules say nothing."""
        if self.verdict(arguments)[0] == "undecidable":
            return None
        decision = self.evaluator.decide(self.operation, arguments)
        if decision.raises:
            return {decision.raises.error}
        return set(self.allowed(arguments, decision.rules)) if decision.rules else None


def inputs(*modules):
    """Every input, but with one value for each parameter that no rule reads."""
    text = " ".join(each.text.removeprefix(HEADER) for each in modules)
    read = {"a": True, "b": True, "kind": "kind" in text, "m": "m " in text, "xs": "xs" in text}
    domains = [values if read[name] else values[:1] for name, values in DOMAINS.items()]
    return [dict(zip(DOMAINS, values, strict=True)) for values in product(*domains)]


def check_what_is_reported_is_real(truth, problems, applying):
    for problem in problems:
        rules = [truth.operation.rule(label) for label in problem.rules]
        if problem.kind == "dead":
            assert problem.rules[0] not in applying
            continue
        verdict, labels = truth.verdict(problem.witness)
        if problem.kind == "open":
            assert len(truth.outcomes(problem.witness)) > 1
        elif problem.kind == "conflict":
            assert set(problem.rules) <= set(labels)
            assert list(truth.allowed(problem.witness, rules)) == []
        else:
            assert verdict in {"gap": ["gap"], "undefined": ["undecidable", "stuck"]}[problem.kind]


def check_what_is_real_is_reported(truth, problems, verdicts, applying):
    kinds = {problem.kind for problem in problems}
    for verdict, reports in {"gap": {"gap"}, "undecidable": {"undefined"}, "stuck": {"conflict", "undefined"}}.items():
        assert verdict not in verdicts or kinds & reports, verdict
    if "undecidable" not in verdicts:
        dead = {problem.rules[0] for problem in problems if problem.kind == "dead"}
        assert dead == {rule.label for rule in truth.operation.rules} - applying


@pytest.mark.parametrize("seed", range(40 * ROUNDS))
def test_the_solver_and_the_evaluator_agree(seed):
    truth, _ = generated(seed)
    print(truth.text)
    found = [truth.verdict(arguments) for arguments in inputs(truth)]
    verdicts, applying = {verdict for verdict, _ in found}, {label for _, labels in found for label in labels}
    problems = analyse(truth.module).problems
    check_what_is_reported_is_real(truth, problems, applying)
    check_what_is_real_is_reported(truth, problems, verdicts, applying)


@pytest.mark.parametrize("seed", range(5 * ROUNDS))
def test_a_rule_has_witnesses_exactly_if_it_can_apply(seed):
    truth, _ = generated(seed)
    applying = {label for arguments in inputs(truth) for label in truth.verdict(arguments)[1]}
    found = witnesses(truth.module, truth.operation)
    assert {label for label, cases in found.items() if cases} == applying
    for label, arguments in ((label, arguments) for label, cases in found.items() for arguments in cases):
        verdict, labels = truth.verdict(arguments)
        assert label in labels
        if verdict == "stuck" or truth.evaluator.decide(truth.operation, arguments).raises:
            with pytest.raises(LookupError):
                some_result(truth.module, truth.operation, arguments)
        else:
            result = some_result(truth.module, truth.operation, arguments)
            assert truth.evaluator.broken(truth.operation, arguments, result) == ()


@pytest.mark.parametrize("seed", range(12 * ROUNDS))
def test_two_versions_are_told_apart_where_the_second_allows_more(seed):
    strict, lax = generated(seed)
    print(strict.text, lax.text, sep="\n")

    def allows_more(arguments):
        ours, theirs = strict.outcomes(arguments), lax.outcomes(arguments)
        return ours is not None and (theirs is None or not theirs <= ours)

    answer = distinguish(strict.module, lax.module, "f")
    if answer in ("equivalent", "equivalent_bounded"):
        assert not any(map(allows_more, inputs(strict, lax)))
    else:
        assert allows_more(answer) or lax.verdict(answer)[0] == "stuck"
