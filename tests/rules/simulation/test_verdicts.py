"""The decider, with its index and its memory, against the plain evaluator."""

from contextlib import suppress
from datetime import date
from decimal import Decimal
from random import Random

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.evaluate import Evaluator, Undefined
from forge.rules.load import load
from forge.rules.simulation.verdicts import Decider
from support.grammar import fill

GRAMMAR = {
    "int": ("a; a; net; p.n; 0; 2; limit", "<int> + <int>; 4 // <int>; m or <int>; <int> if <bool> else 1"),
    "bound": ("0; 1; 2; -1; limit", "<bound> + 1"),
    "bool": (
        """a < 1; 0 <= a < limit; d > Decimal('0.5'); d == 1; kind == 'x'; kind in ('y', 'z'); m is None; flag;
        m is not None and m > 0; m != 1; p.n in (0, 2); day >= date(2030, 1, 2); text < 'b';
        text in 'abc'; 4 // a > 1""",
        "<int> < <bound>; <int> >= <int>; <bool> and <bool>; <bool> and <bool>; <bool> or <bool>; not <bool>",
    ),
    "outcome": ("result == 0; result == 1; result == a; result == share", "result == <int>"),
}
HEADER = """MODULE generated
RECORD P(n: int)
LET limit = 2
OPERATION f(a: int, d: Decimal, kind: Literal["x", "y", "z"], m: int | None, flag: bool,
  p: P, day: date, text: str) -> int
LET net = a - p.n
LET share = 3 if <bool> else 0
ASSUME a != -2
E1: IF <bool> THEN RAISES ValueError
R1: IF <bool> THEN <outcome>
R2: IF <bool> UNLESS R1 THEN <outcome>
R3: IF <bool> THEN <outcome>
"""
ENDINGS = ["", "R4: OTHERWISE <outcome>", "R4: OTHERWISE <outcome>\nR5: ALWAYS result >= <int>"]


def generated(random):
    while True:
        with suppress(RulesError):
            return load(fill(GRAMMAR, HEADER + random.choice(ENDINGS), random, random.randint(0, 2)))


def some_input(random, evaluator):
    choices = {
        "a": range(-2, 4),
        "d": [Decimal(each) for each in ("0", "0.5", "0.50", "0.51", "1.0")],
        "kind": "xyz",
        "m": (None, 0, 1, 2),
        "flag": (False, True),
        "p": [evaluator.records["P"](n) for n in range(3)],
        "day": [date(2030, 1, day) for day in (1, 2, 3)],
        "text": ("", "a", "ab", "b", "ca"),
    }
    return {name: random.choice(values) for name, values in choices.items()}


def reference(evaluator, operation, arguments):
    try:
        decision = evaluator.decide(operation, arguments)
        if decision.raises or not decision.rules:
            return "error" if decision.raises else "gap" if decision.assumed else "unspecified", decision.rules, None
        result = evaluator.result(operation, arguments)
        return None if evaluator.broken(operation, arguments, result) else ("result", decision.rules, result)
    except Undefined:
        return None


@pytest.mark.parametrize("seed", range(30))
def test_it_gives_what_the_evaluator_gives(seed):
    random = Random(seed)
    module = generated(random)
    operation, evaluator = module.operations[0], Evaluator(module)
    decider = Decider(module, operation)
    for arguments in (some_input(random, evaluator) for _ in range(200)):
        verdict = decider.decide(arguments)
        found = None if verdict.kind in ("conflict", "undefined") else (verdict.kind, verdict.rules, verdict.result)
        assert found == reference(evaluator, operation, arguments), arguments


def decider_of(text):
    module = load(f"MODULE m\n{text}")
    return Decider(module, module.operations[0])


def test_inputs_in_one_interval_share_one_evaluation(monkeypatch):
    decider = decider_of(
        "OPERATION f(n: int) -> int\nTABLE COLLECT SUM\n| rule | n | result |\n| R1 | > 10 | 1 |\n| R2 | > 20 | 2 |"
    )
    assert decider.decide({"n": 21}).labels == ("R1", "R2")
    monkeypatch.setattr(decider.evaluator, "_run", None)
    assert decider.decide({"n": 22}).result == 3


@pytest.mark.parametrize(
    ("rules", "kind", "result"),
    [
        ("R1: ALWAYS result[0] == n and result[1] == 2", "result", (1, 2)),
        ("R1: ALWAYS result[0] == n and result[1] > 2", "open", None),
        ("R1: ALWAYS result[0] > n\nR2: ALWAYS result[0] < n", "conflict", None),
    ],
)
def test_a_result_that_no_rule_names_whole(rules, kind, result):
    verdict = decider_of(f"OPERATION f(n: int) -> tuple[int, int]\n{rules}").decide({"n": 1})
    assert (verdict.kind, verdict.result) == (kind, result)
