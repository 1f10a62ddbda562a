"""Each kind of refactoring on random programs, which are run before and after. No test or gate of theirs helps."""

import ast
import os
import random
from collections import Counter

import pytest

from forge.project.index.lookup import definitions
from support.refactorable import CONSTANTS, FIELDS, METHODS, MODULES, VARIABLES, Writer
from support.refactorings import Program

SEEDS = range(int(os.environ.get("FORGE_TEST_PROGRAMS", "12")))


def symbols(program, *kinds):
    index = program.work.codebase.index
    own = (each for each in definitions(index) if each.module.removeprefix("app.") in MODULES and "<" not in each.name)
    return sorted(each for each in own if index.kind(each) in kinds and "_entr" not in each.name)


def rename(program, choose):
    symbol = choose(
        symbols(program, choose(["variable", "parameter", "function", "method", "attribute", "class", "module"]))
    )
    names = [*VARIABLES, *CONSTANTS, *METHODS, *FIELDS, "max", "state", "fresh", "novel"]
    return f"rename {symbol} to {choose([name for name in names if name != symbol.last])}"


def move(program, choose):
    symbol = choose([each for each in symbols(program, "variable", "function", "class") if "." not in each.name])
    other = choose([each for each in MODULES if f"app.{each}" != symbol.module])
    return f"move {symbol} to app/{choose([other, 'fresh'])}.py"


def inline_variable(program, choose):
    return f"inline {choose(symbols(program, 'variable'))}"


def inline_function(program, choose):
    return f"inline {choose(symbols(program, 'function', 'method'))}"


def function_of(program, choose):
    paths = [f"app/{module}.py" for module in MODULES]
    nodes = [(path, node) for path in paths for node in ast.parse(program.files[path]).body]
    return choose([(path, node) for path, node in nodes if isinstance(node, ast.FunctionDef) and node.body[2:]])


def extract_lines(program, choose):
    path, function = function_of(program, choose)
    inner = [node.body for node in ast.walk(function) if isinstance(node, ast.For | ast.Try)]
    block = choose([function.body, *inner * 3])
    first, last = sorted([choose(block), choose(block)], key=lambda statement: statement.lineno)
    return f"extract lines {first.lineno}-{last.end_lineno} of {path} into part"


def extract_expression(program, choose):
    path = f"app/{choose(MODULES)}.py"
    text = program.files[path]
    functions = [
        node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef) and "_entr" not in node.name
    ]
    pieces = [
        (function.name, piece)
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.BinOp | ast.Call | ast.BoolOp)
        and ast.get_source_segment(text, function).count(piece := ast.get_source_segment(text, node)) == 1
    ]
    name, piece = choose(pieces)
    return f"extract `{piece}` of {name} into {choose(['variable part', 'part'])}"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    made = [Program(tmp_path_factory.mktemp("program"), Writer(seed).program()) for seed in SEEDS]
    return [(program, program.run()) for program in made]


@pytest.mark.parametrize(
    "request_for", [rename, move, inline_variable, inline_function, extract_lines, extract_expression]
)
def test_no_applied_refactoring_changes_a_result(programs, request_for):
    verdicts = Counter()
    for seed, (program, before) in enumerate(programs):
        choose = random.Random(seed).choice
        for request in (request_for(program, choose) for _ in range(7)):
            attempt = program.attempt(request)
            verdicts[attempt.verdict] += 1
            if attempt.verdict == "applied":
                first = choose([each for each in MODULES if f"app/{each}.py" in attempt.files])
                assert attempt.files != program.files, (seed, request)
                assert program.run(attempt.files, f"app.{first}") == before, (seed, request)
    assert verdicts["applied"] >= verdicts.total() / 4, verdicts
