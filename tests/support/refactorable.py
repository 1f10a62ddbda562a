"""Random programs that are easy to refactor wrongly: few names, shared between modules, classes and scopes."""

import random

MODULES = ("base", "middle", "top")
CONSTANTS = ("LIMIT", "RATE", "STEP")
VARIABLES = ("a", "b", "x", "y", "total")
METHODS = ("fee", "size", "extra")
FIELDS = ("low", "high")
STATE = """\
LOG = []
COUNT = 0


def tick(n):
    global COUNT
    COUNT += 1
    LOG.append(n)
    return n + COUNT
"""
MAIN = """\
from app import state
{imports}


def attempt(call, a, b):
    try:
        return call(a, b)
    except Exception as error:
        return [kind for kind in (ArithmeticError, LookupError, NameError) if isinstance(error, kind)]


def main():
    pairs = [(0, 0), (1, 2), (5, 0), (-3, 7), (9, 4)]
    return [attempt(call, *pair) for call in {calls} for pair in pairs], state.LOG
"""


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.functions: list[tuple[str, str]] = []
        self.constants: list[str] = []
        self.callable: list[str] = []

    def program(self) -> dict[str, str]:
        files = {f"app/{module}.py": self.module(module) for module in MODULES}
        entries = [(module, f"{module}_entries") for module in MODULES]
        imports = "\n".join(f"from app.{module} import {name}" for module, name in entries)
        main = MAIN.format(imports=imports, calls=" + ".join(name for _, name in entries))
        return files | {"app/state.py": STATE, "app/main.py": main}

    def module(self, name: str) -> str:
        lines, self.constants, self.callable = ["from dataclasses import dataclass", "from app import state"], [], []
        for module, function in self.random.sample(self.functions, min(2, len(self.functions))):
            style = self.random.choice(["from app.{0} import {1}", "from .{0} import {1}", "from app import {0}"])
            lines.append(style.format(module, function))
            self.callable.append(function if "{1}" in style else f"{module}.{function}")
        for constant in self.random.sample(CONSTANTS, 2):
            first = self.random.choice([*self.constants, "4", "-2"])
            lines.append(f"{constant} = {first} {self.random.choice('+-*')} {self.random.randint(1, 5)}")
            self.constants.append(constant)
        for number in range(3):
            lines += self.function(f"{name}_{number}", self.random.choice([0, 0, 2, 4]))
            self.functions.append((name, f"{name}_{number}"))
            self.callable.append(f"{name}_{number}")
        lines += self.classes(kind := name.title())
        given = ["a, b", "a + 1, b - a", "state.tick(a), state.tick(b)", "state.tick(a)"]
        calls = [f"{each}({self.random.choice(given)})" for each in self.callable[-3:]]
        calls += [f"{each}(a, high=b).result()" for each in (kind, f"Sub{kind}")] + [f"{name}_reader({kind}(b, a))"]
        for at, call in enumerate(calls):
            lines += [f"def {name}_entry{at}(a, b):", f"    result = {call}", "    return result"]
        return "\n".join([*lines, f"{name}_entries = [{', '.join(f'{name}_entry{at}' for at in range(6))}]", ""])

    def function(self, name: str, size: int) -> list[str]:
        first, second = known = self.random.sample(VARIABLES, 2)
        kind = self.random.choice([": int", ""])
        body = [*self.block(known, size, 2), f"return {self.expression(known, 2)} - {' - '.join(known[:1:-1]) or 0}"]
        return [f"def {name}({first}{kind}, {second}{kind} = 3):", *indented(body)]

    def classes(self, name: str) -> list[str]:
        fields = [f"self.{field}" for field in FIELDS]
        methods = [
            line for each in METHODS for line in (f"def {each}(self):", f"    return {self.expression(fields, 1)}")
        ]
        result = ["def result(self):", *indented([f"x = self.{METHODS[0]}()", "return x * self.size() - self.extra()"])]
        override = f"def {self.random.choice([*METHODS, 'other'])}(self): return {self.expression(fields, 1)}"
        reader = self.random.choice(
            [
                ["return item.low - item.high"],
                ['return "{0.low}".format(item)'],
                ['return getattr(item, "high")'],
                ["match item:", f"    case {name}(low=0): return 1", f"    case {name}(high=x): return x"],
            ]
        )
        return [
            *("@dataclass", f"class {name}:", *indented(["low: int", "high: int = 1", *methods, *result])),
            *(f"class Sub{name}({name}):", *indented([override])),
            *(f"def {name.lower()}_reader(item: {name}):", *indented(reader)),
        ]

    def block(self, known: list[str], size: int, depth: int) -> list[str]:
        return [line for _ in range(size) for line in self.statement(known, depth)]

    def statement(self, known: list[str], depth: int) -> list[str]:
        kind = self.random.choice(
            ["assign"] * 4 + ["update", "tick", "leave"] + (["if", "for", "for", "try"] if depth else [])
        )
        value, name = self.expression(known, 1), self.random.choice(VARIABLES)
        if kind == "assign":
            value = self.random.choice([value, value, f"state.tick({value})"])
            known.append(name)
            return [f"{name} = {value}"]
        if kind in ("update", "tick", "leave"):
            simple = {"update": f"{known[-1]} += {value}", "tick": f"state.tick({value})"}
            return [simple[kind]] if kind in simple else [f"if {value} > 5:", f"    return {known[0]}"]
        inner = indented(self.block([*known, name] if kind == "for" else list(known), 2, depth - 1))
        if kind == "for":
            carried = self.random.choice(known)
            inner = [f"    state.tick({carried})", *inner, f"    {carried} = {value} + 1"]
        if kind == "try":
            return ["try:", *inner, "except ZeroDivisionError:", f"    state.tick({known[-1]})"]
        return [f"if {value} > 2:" if kind == "if" else f"for {name} in range(2):", *inner]

    def expression(self, known: list[str], depth: int) -> str:
        if not depth:
            return self.random.choice([*known, *known[-1:] * 3, *self.constants, "2", "state.COUNT"])
        one, other = (self.expression(known, self.random.randrange(depth)) for _ in range(2))
        forms = [f"{one} {operator} {other}" for operator in ("+", "-", "*", "+", "-", "*", "//", "or")]
        forms += [f"-({one})", f"({one} if {other} else 1)", f"state.tick({one})", f"max({one}, {other})"]
        forms += [f"sum(x * {one} for x in (1, 2))", f"(lambda y: y + {one})({other})"]
        forms += [f"{each}({one}, {other})" for each in self.callable[-2:]] + [
            f"{each}({one})" for each in self.callable[:1]
        ]
        return self.random.choice(forms)


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
