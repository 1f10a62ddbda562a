"""Proofs of a built service's operations and of their mutants, each held to what the code really does."""

import ast
import sys
from collections import defaultdict
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from types import ModuleType

import pytest

from forge.rules.emit.checks import suite
from forge.rules.emit.checks.inputs import all_inputs
from forge.rules.emit.service import unit_tests
from forge.rules.emit.service.support_files import renderer
from forge.rules.lift import Refused, link
from forge.rules.prove import prove
from forge.rules.solver.finder import Finder, Question
from forge.rules.solver.session import Session
from forge.rules.solver.symbolic.unknowns import SIZE
from support.emitted import imported, lowered_package

_OTHERS = {
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
    **{ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.And: ast.Or, ast.Or: ast.And},
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add},
}
_FILTERS = {"__le": "__lt", "__lt": "__le", "__ge": "__gt", "__gt": "__ge"}


def proofs(module, operation, files):
    """By label. Empty if the lifter refuses the code."""
    dotted = {path: path[4:-3].replace("/", ".").removesuffix(".__init__") for path in files if path.startswith("src/")}
    names = [operation.name, *(each.name for each in (*module.records, *module.errors))]
    with suppress(Refused):
        return prove(module, operation, link(dotted, files.__getitem__, module.name, names)).rules
    return {}


def mutants(function):
    """Copies of it, each with one slip."""
    for place, node in enumerate(ast.walk(ast.Module(function.body, []))):
        for slip in _slips(node, [each.arg for each in function.args.args]):
            mutant = deepcopy(function)
            body = ast.Module(mutant.body, [])
            vars([*ast.walk(body)][place]).update(deepcopy(slip))
            mutant.body = body.body
            yield ast.fix_missing_locations(mutant)


def _slips(node, parameters):
    """Other values for some of the node's fields."""
    match node:
        case ast.Module(body) | ast.If(_, body) | ast.For(_, _, body):
            yield from _other_bodies(body)
        case ast.Compare(_, ops):
            yield from ({"ops": [*ops[:at], _OTHERS[type(op)](), *ops[at + 1 :]]} for at, op in enumerate(ops))
        case ast.BinOp(op=op) | ast.BoolOp(op) if type(op) in _OTHERS:
            yield {"op": _OTHERS[type(op)]()}
        case ast.Name(name, ast.Load()) if name in parameters:
            yield {"id": parameters[parameters.index(name) - 1]}
        case _:
            yield from _other_values(node)


def _other_bodies(body):
    """With a statement left out, or moved before its neighbour."""
    acting = [at for at, each in enumerate(body) if not isinstance(getattr(each, "value", each), ast.Constant)]
    yield from ({"body": [*body[:at], ast.Pass(), *body[at + 1 :]]} for at in acting)
    yield from ({"body": [*body[: at - 1], body[at], body[at - 1], *body[at + 1 :]]} for at in acting[1:])


def _other_values(node):
    match node:
        case ast.Constant(int(value)):
            yield {"value": not value if isinstance(value, bool) else value + 1}
        case ast.keyword(name) if name[-4:] in _FILTERS:
            yield {"arg": name[:-4] + _FILTERS[name[-4:]]}
        case ast.keyword(_, ast.Call(_, [argument])):
            yield {"value": argument}
        case ast.keyword():
            yield {"value": ast.Constant(None)}
        case ast.Call(_, _, [_, *rest]):
            yield {"keywords": rest}
        case ast.Assign(_, ast.ListComp(item, clauses)):
            yield {"value": ast.GeneratorExp(item, clauses)}


@dataclass(frozen=True)
class Trial:
    source: str
    graded: dict
    broken: set
    """The rules whose tests the real code fails."""

    @property
    def proved(self):
        return {label for label, each in self.graded.items() if each.grade != "searched"}

    @property
    def refuted(self):
        return {label for label, each in self.graded.items() if each.counterexample is not None}


def trials(module, operation, folder, keep=lambda found: found):
    """One for each mutant that `keep` keeps, of the operation's function and its helpers."""
    files = lowered_package(module)
    path = f"src/{module.name}/operations.py"
    tree = ast.parse(files[path])
    with _running(module, files, folder) as operations:
        tests = {}
        exec(unit_tests.test_file(module, operation, _inputs(module, operation)), tests)
        assert not _broken(operation, tests)
        found = [(each, mutant) for each in _functions(tree, operation.name) for mutant in mutants(each)]
        for function, mutant in keep(found):
            text = ast.unparse(ast.Module([mutant if each is function else each for each in tree.body], []))
            graded = proofs(module, operation, files | {path: text})
            with _swapped(getattr(operations, function.name), mutant):
                yield Trial(ast.unparse(mutant), graded, _broken(operation, tests))


def _functions(tree, name):
    functions = {each.name: each for each in tree.body if isinstance(each, ast.FunctionDef)}
    found = [functions[name]]
    for function in found:
        called = dict.fromkeys(functions.get(getattr(node, "id", "")) for node in ast.walk(function))
        found += [each for each in called if each and each not in found]
    return found


def _inputs(module, operation):
    """The solver's, and states that are drawn apart from it."""
    session, drawn = Session(module), defaultdict(list)
    finder = Finder.of_inputs(session, operation)
    is_short = Question(
        formula=bool, confirm=lambda call: all(len(call[each.table]) <= SIZE for each in module.entities)
    )
    for arguments in finder.candidates(60):
        for rule in session.evaluator.decide(operation, arguments).rules if finder.answers(is_short, arguments) else ():
            drawn[rule.label].append(arguments)
    return all_inputs(module, operation, drawn)


def _broken(operation, tests):
    broken = set()
    for rule in operation.rules:
        try:
            tests[suite.test_name(rule)]()
        except (Exception, pytest.fail.Exception):
            broken.add(rule.label)
    return broken


@contextmanager
def _running(module, files, folder):
    with imported(folder, module, files):
        memory = sys.modules["rules_memory"] = ModuleType("rules_memory")
        try:
            exec(renderer(module)("rules_memory"), vars(memory))
            yield sys.modules[f"{module.name}.operations"]
        finally:
            del sys.modules["rules_memory"]


@contextmanager
def _swapped(function, mutant):
    names, original = dict(function.__globals__), function.__code__
    exec(compile(ast.Module([mutant], []), "<mutant>", "exec"), names)
    function.__code__ = names[mutant.name].__code__
    try:
        yield
    finally:
        function.__code__ = original
