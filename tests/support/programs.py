"""Seeded Python programs of the kind that the lifter takes, and Python itself as their judge."""

import random
import traceback
from decimal import Decimal

from forge.rules.evaluate import Evaluator, Undefined

HEADER = """\
import math
from decimal import Decimal
from typing import Literal, Optional

Kind = Literal["a", "b", "c"]
LIMIT = 7
RATES = {"a": 2, "b": 5}
BANDS = [(0, 1), (4, 3), (9, 8)]

class Declined(ValueError):
    pass
"""
PARAMETERS = {
    "a": ("int", [-3, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 50]),
    "b": ("int", [-2, 0, 0, 1, 3, 5, 7, 10]),
    "m": ("bool", [True, False]),
    "k": ("Kind", ["a", "b", "c"]),
    "s": ("str", ["", "a", "b", "zz"]),
    "o": ("Optional[int]", [None, None, 0, 3, 7]),
    "xs": ("list[int]", [[], [0], [3], [1, 5, 0], [7, -1, 3, 10], [5, 5]]),
    "x": ("float", [-1.5, 0.0, 0.1, 3.0, 4.5, 7.25]),
    "d": ("Decimal", [Decimal(each) for each in ("-2.5", "0", "3", "4.5", "10.01")]),
}
SIGNATURE = ", ".join(f"{name}: {annotation}" for name, (annotation, _) in PARAMETERS.items())


class Programs:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.in_helper = False

    def inputs(self, count):
        return [{name: self.pick(values) for name, (_, values) in PARAMETERS.items()} for _ in range(count)]

    def program(self):
        self.in_helper = True
        helper = self.function(f"def helper({SIGNATURE}):", 2)
        self.in_helper = False
        return "\n".join([HEADER, *helper, *self.function(f"def f({SIGNATURE}) -> int:", 4)]) + "\n"

    def function(self, header, size):
        names = ["a", "b", "u", "v"]
        body = [f"u = {self.number(['a', 'b'], 1)}", f"v = {self.pick([0, 5])}", *self.block(names, 2, size)]
        return [header, *indented([*body, f"return {self.number(names, 2)}"])]

    def constant(self):
        return self.pick(["0", "1", "3", "5", "10", "-1", "LIMIT"])

    def number(self, names, depth):
        if depth == 0 or self.random.random() < 0.3:
            return self.pick([self.pick(names), self.pick(names), self.constant()])
        one, other = self.number(names, depth - 1), self.number(names, depth - 1)
        if self.random.random() < 0.06:
            return self.pick([f"({one} // {other})", f"({one} % b)", "RATES[s]", "RATES[k]", "xs[0]", "max(xs)"])
        call = f"helper({one}, {other}, {', '.join(list(PARAMETERS)[2:])})"
        item = self.pick(["a", "u", "n"])
        return self.pick(
            [
                *(f"({one} {op} {other})" for op in ("+", "-", "*", "or", "and")),
                f"({one} // 2)",
                f"min({one}, {other})",
                f"({one} if {self.test(names, depth - 1)} else {other})",
                f"RATES.get(s, {one})",
                f"(o if o is not None else {one})",
                f"(o or {one})",
                f"sum({item} + {self.pick(names)} for {item} in xs if {item} > {self.constant()})",
                self.pick(["len(xs)", "math.ceil(x)", "math.floor(x / 2)", "math.ceil(d)", "math.floor(d)", "int(m)"]),
                one if self.in_helper else call,
            ]
        )

    def test(self, names, depth):
        op = self.pick(["<", "<=", ">", ">=", "==", "!="])
        if depth and self.random.random() < 0.35:
            one, other = self.test(names, depth - 1), self.test(names, depth - 1)
            return self.pick([f"({one} and {other})", f"({one} or {other})", f"not ({one})"])
        return self.pick(
            [
                *[f"{self.pick(names)} {op} {self.constant()}"] * 4,
                f"{self.number(names, depth)} {op} {self.number(names, depth)}",
                f"{self.constant()} < {self.pick(names)} <= {self.number(names, depth)}",
                f"{self.pick('xd')} {op} {self.pick(['0', '3', '4.5'])}",
                self.pick(["m", "not m", "xs", "s", "o", "b", "m == False", "o is None", "o == 3", "o and o > 3"]),
                self.pick(['k == "a"', 'k != "b"', 'k in ("b", "c")', 's == "a"', "s in RATES", "a in xs", 's != ""']),
            ]
        )

    def block(self, names, depth, size):
        return [line for _ in range(self.random.randint(1, size)) for line in self.statement(names, depth)]

    def branch(self, names, depth):
        if self.random.random() < 0.45:
            return indented([*self.pick([[], [], self.block(names, depth, 1)]), self.exit(names)])
        return indented(self.block(names, depth, 2))

    def exit(self, names):
        errors = ['raise ValueError("no")', "raise Declined", 'raise Declined(f"{a} is wrong")']
        return self.pick(errors) if self.random.random() < 0.3 else f"return {self.number(names, 1)}"

    def statement(self, names, depth):
        roll, target = self.random.random(), self.pick(["u", "v", "v", "a"])
        if depth and roll < 0.7:
            return self.pick([self.ladder] * 5 + [self.match, self.loop, self.loop])(names, depth - 1)
        value = self.number(names, 1)
        return self.pick(
            [
                *[[f"{target} {op} {value}"] for op in ("=", "=", "+=", "+=", "-=", "*=")],
                [f"u, v = v, {value}"],
                [f'assert {self.test(names, 0)}, "never"'],
            ]
        )

    def ladder(self, names, depth):
        lines = []
        for word in ["if", *["elif"] * self.pick([0, 0, 1, 2])]:
            lines += [f"{word} {self.test(names, 1)}:", *self.branch(names, depth)]
        return lines + self.pick([[], [], ["else:", *self.branch(names, depth)]])

    def match(self, names, depth):
        subject, patterns = self.pick(
            [
                ("k", ['"a"', '"b" | "c"', "_"]),
                ("o", ["None", "3 | 7", "_ if m"]),
                ("a + 1", ["0", "v if v > 4", "u"]),
                ("(s, m)", ['("a", True)', "(_, False)", '("b", _) if a > 2']),
            ]
        )
        cases = [[f"case {each}:", *self.branch(names, depth)] for each in patterns[: self.pick([2, 3])]]
        return [f"match {subject}:", *indented([line for case in cases for line in case])]

    def loop(self, names, depth):
        if self.random.random() < 0.35:
            inner = [*names, "top", "fee"]
            jump = self.pick([["v = fee", "break"], ["continue"], [self.exit(inner)]])
            body = [f"if {self.pick(names)} <= top:", *indented(jump), *self.pick([[], self.block(inner, 0, 1)])]
            return ["for top, fee in BANDS:", *indented(body)]
        inner = ["n", "n", "b", "u"]
        test, value = self.test(inner, 1), self.number(inner, 1)
        body = self.pick(
            [
                [f"v += {value}"],
                [f"if {test}:", f"    v = v + {value}", "else:", "    v -= 1"],
                [f"if {test}:", "    continue", f"w = {value}", "v += w", "a += 1"],
                [f"if {test}:", f"    {self.exit(inner)}", "v += n"],
                [f"if {test}:", f"    v = {value}", "    break"],
                [f"if {test}:", "    v = 1"],
                ["for j in xs:", "    if j > n:", "        v += j"],
            ]
        )
        if self.random.random() < 0.15:
            body = [f"if {test}:", f"    kept.append({value})"]
            return ["kept = []", "for n in xs:", *indented(body), "v = sum(kept[1:])"]
        return [f"for n in {self.pick(['xs', 'xs', 'range(b)'])}:", *indented(body)]


def indented(lines):
    return [f"    {line}" for line in lines]


def python_oracle(source, name="f"):
    """A function that gives ("returns", value), ("raises", error, message) or ("undefined",)."""
    names = {"__name__": __name__}
    exec(compile(source, "<program>", "exec"), names)
    lines = source.splitlines()

    def outcome(arguments):
        try:
            return "returns", names[name](**arguments)
        except Exception as error:
            line = lines[traceback.extract_tb(error.__traceback__)[-1].lineno - 1]
            is_written = type(error).__name__ in line or (isinstance(error, AssertionError) and "assert" in line)
            return ("raises", type(error).__name__, "".join(map(str, error.args))) if is_written else ("undefined",)

    return outcome


def disagreement(source, lifted, inputs, name="f"):
    """The first input on which the rules and Python differ, with what each says."""
    python, evaluator, operation = python_oracle(source, name), Evaluator(lifted.module), lifted.module.operation(name)
    for arguments in inputs:
        expected, found = python(arguments), _by_rules(evaluator, operation, arguments)
        if found != expected and found != (*expected[:2], ""):
            return arguments, expected, found
    return None


def _by_rules(evaluator, operation, arguments):
    try:
        decision = evaluator.decide(operation, arguments)
        if len(decision.rules) != 1:
            return "rules", [rule.label for rule in decision.rules]
        if decision.raises:
            return "raises", decision.raises.error, decision.raises.message
        return "returns", evaluator.result(operation, arguments)
    except Undefined:
        return ("undefined",)
