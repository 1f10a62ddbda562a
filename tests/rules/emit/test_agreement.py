"""Lowered code against the plain evaluator, and compiled tests against lowered code, on generated rules."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal
from random import Random

import pytest
from radon.complexity import cc_visit

from forge.rules import emit
from forge.rules.diagnostics import RulesError
from forge.rules.evaluate import Evaluator, Undefined
from forge.rules.load import load
from forge.rules.solver import analyse
from forge.rules.values import source
from support.command import write
from support.emitted import imported, lowered_package, run_tests
from support.grammar import fill

ROUNDS = int(os.environ.get("EMIT_ROUNDS", "1"))
GRAMMAR = {
    "int": (
        "a; a; b; 0; 1; 2; -1; box.size; net; cap",
        """<int> + <int>; <int> - <int>; 2 * <int>; <int> // 2; <int> % 3; abs(<int>); min(<int>, <int>); len(xs);
        sum(xs); max(xs, default=<int>); <int> if <bool> else <int>; m or <int>; m if m is not None else <int>;
        twice(<int>); len(s); share if b else 0; xs[0] if xs else <int>;
        sum(a + net for a in xs); other(<int>); box.lid or 0""",
    ),
    "bool": (
        """a < b; a > 0; a <= 1; a == 2; b == 1; b != 0; kind == 'x'; kind in ('y', 'z'); m is None; not xs; flag;
        s == ''; box.size >= 1; price > 1; price <= Decimal('0.5'); 0 <= a < 2; a % 2 == 0; len(xs) > 1;
        s.startswith('a');
        m is not None and m > 0; box.lid is not None and box.lid < a; m == 1; a in (0, 3); all(v > 0 for v in xs)""",
        """<int> < <int>; <int> >= <int>; <int> == <int>; <bool> and <bool>; <bool> and <bool>; <bool> or <bool>;
        not <bool>; <int> in xs; any(v < <int> for v in xs); b != 0 and share > <int>""",
    ),
    "Decimal": ("price; 0; a", "price * <int>; price + 1; round_half_up(price * <int>, 1); price if <bool> else <int>"),
    "maybe": ("m; None; box.lid; a", "<int>; m if <bool> else None"),
    "Box": ("box; Box(1); Box(a, m)", "Box(<int>, <maybe>); box if <bool> else Box(<int>)"),
    "word": ("'x'; 'y'; 'z'; kind", "'x' if <bool> else 'y'; kind if <bool> else 'z'"),
    "list": ("xs; []; [a]; few", "[v for v in xs if <bool>]; xs + [<int>]; sorted({a, b})"),
}
RETURNS = {"maybe": "int | None", "word": "Kind", "list": "list[int]"}
HEADER = """MODULE {name}
TYPE Kind = Literal["x", "y", "z"]
RECORD Box(size: int, lid: int | None = None)
ERROR Refused
LET cap = 2
LET few = [1, 2]
LET twice(n: int) = 2 * n
OPERATION other(n: int) -> int
  O1: IF n < 0 THEN result == 0
  O2: OTHERWISE result == n + 1
OPERATION f(a: int, b: int, kind: Kind, m: int | None, xs: list[int], flag: bool, s: str,
    box: Box, price: Decimal) -> {returns}
  LET net = a - b
  LET share = a // b
"""


def rule_lines(random, kind):
    """Each case yields to those before it, so there is no conflict, and the OTHERWISE leaves no gap."""
    outcomes = [f"result == <{kind}>", *(["result.size == <int> and result.lid == <maybe>"] if kind == "Box" else [])]
    errors = [f"IF <bool> THEN RAISES {random.choice(['ValueError', 'Refused'])}" for _ in range(random.randrange(3))]
    forms = [f"E{number}: {rule}" for number, rule in enumerate(errors)]
    for number in range(random.choice([1, 2, 3, 7])):
        forms.append(f"C{number}: IF <bool>{f' UNLESS C{number - 1}' if number else ''} THEN {random.choice(outcomes)}")
    forms.append(f"LAST: OTHERWISE {random.choice([*outcomes, *outcomes, 'RAISES KeyError'])}")
    return [fill(GRAMMAR, form, random, random.choice([0, 0, 1, 2, 3])) for form in forms]


def generated(count):
    for seed in range(count):
        random = Random(seed)
        kind = random.choice(list(GRAMMAR))
        text = HEADER.format(name=f"made{seed}", returns=RETURNS.get(kind, kind)) + "\n".join(rule_lines(random, kind))
        with suppress(RulesError):
            yield load(text), text


@pytest.fixture(scope="module")
def built():
    found = [(module, text, lowered_package(module)) for module, text in generated(40 * ROUNDS)]
    assert len(found) > 25 * ROUNDS
    return found


def some_input(random, box):
    small = [-1, 0, 1, 2, 3]
    return {
        "a": random.choice(small),
        "b": random.choice(small),
        "kind": random.choice("xyz"),
        "m": random.choice([None, 0, 1, 2]),
        "xs": random.choices(small, k=random.randrange(3)),
        "flag": random.random() < 0.5,
        "s": random.choice(["", "a", "ba"]),
        "box": box(random.choice(small), random.choice([None, 0, 2])),
        "price": Decimal(random.choice(["0", "0.5", "1", "1.25"])),
    }


def outcome(package, arguments):
    try:
        return package.f(**arguments), None
    except (ValueError, KeyError, package.Refused) as error:
        return None, type(error).__name__


def test_lowered_code_does_what_the_evaluator_says(built, tmp_path):
    compared = 0
    for module, text, files in built:
        evaluator, operation = Evaluator(module), module.operation("f")
        with imported(tmp_path / module.name, module, files) as package:
            for seed in range(60):
                arguments = some_input(Random(seed), evaluator.records["Box"])
                with suppress(Undefined):
                    raises = evaluator.decide(operation, arguments).raises
                    result, error = outcome(package, some_input(Random(seed), package.Box))
                    assert error == (raises and raises.error), f"{text}\n{arguments}"
                    result = eval(source(result), {"Decimal": Decimal, **evaluator.records})
                    assert error or not evaluator.broken(operation, arguments, result), f"{text}\n{arguments}"
                    compared += 1
    assert compared > 55 * len(built)


def test_no_function_is_too_complex(built):
    blocks = [block for _, _, files in built for text in files.values() for block in cc_visit(text)]
    assert max(block.complexity for block in blocks) == 10


def test_pyright_finds_no_fault(built, tmp_path):
    files = {path: text for _, _, some in built for path, text in some.items()}
    argv = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable, "src"]
    report = json.loads(subprocess.run(argv, cwd=write(tmp_path, files), capture_output=True, check=False).stdout)
    assert report["summary"]["filesAnalyzed"] == sum(path.endswith(".py") for path in files)
    errors = [each for each in report["generalDiagnostics"] if each["severity"] == "error"]
    assert [(each["file"], each["range"]["start"]["line"], each["message"]) for each in errors] == []


def test_compiled_tests_pass_on_lowered_code(built, tmp_path):
    sound = (each for each in built if not any(problem.blocking for problem in analyse(each[0]).problems))
    for _ in range(2 * ROUNDS):
        module, text, files = next(sound)
        with imported(tmp_path / module.name, module, files):
            assert {test: error for test, error in run_tests(emit.tests(module)).items() if error} == {}, text
