"""Code without rules of its own, as the lifter reads it. Whatever it refuses is left to trials."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ....project.differential import Claim, Function
from ....project.state import Entry, Program, reach_of
from ....rules import solver
from ....rules.diagnostics import RulesError
from ....rules.lift import Refused, lift
from ....rules.load import load
from ....rules.model import Module, Operation
from ....rules.outcomes import fixed_value
from ....rules.values import describe
from ....sandbox.guest.source import names_in
from ...workspace import Changes, Workspace
from .infer_rules import LONGEST, Path, cases, claims, inlined

PROVED, UNKNOWN = "proved", "unknown"


def lifted(work: Workspace, function: Function, changes: Changes) -> Module | None:
    with suppress(Refused):
        return lift(work.text(function.path, changes), [function.name], whole_conditions=True).module
    return None


def has_state(work: Workspace, functions: list[Function], changes: Changes) -> bool:
    """Before or after the changes. A proof takes each table as it is written, though another file may change it."""
    modules = {path: work.project.modules.get(path, "") for path in work.project.sources}
    versions = (Program(modules, partial(work.text, changes=each)) for each in ({}, changes))
    entries = [Entry(function.path, function.name) for function in functions]
    return any(each.path not in modules or reach_of(program, each).state for program in versions for each in entries)


def lifted_claims(work: Workspace, function: Function, changes: Changes, first: int) -> list[Claim]:
    """The function's rules as the lifter reads them. There are none unless every rule can be put as Python."""
    module = lifted(work, function, changes)
    if module is None:
        return []
    operation = module.operation(function.name)
    names: dict[str, ast.expr] = {}
    for let in (*module.lets, *operation.lets):
        names[let.name] = inlined(let.value, names)
        if len(ast.unparse(names[let.name])) > LONGEST:
            return []
    if any("round_half_up" in names_in(each) for each in (*names.values(), *expressions(operation))):
        return []
    return claims(_paths(operation, names), first)


def expressions(operation: Operation) -> list[ast.expr]:
    parts = (each for rule in operation.rules for each in (rule.condition, rule.outcome) if each)
    return [*(let.value for let in operation.lets), *parts]


def _paths(operation: Operation, names: dict[str, ast.expr]) -> Iterator[Path]:
    for rule in operation.rules:
        conditions = _conjuncts(inlined(rule.condition, names)) if rule.condition else ()
        if rule.raises:
            yield conditions, rule.raises.error
        elif value := fixed_value(rule.outcome):
            yield from cases(inlined(value, names), conditions)


def _conjuncts(condition: ast.expr) -> tuple[ast.expr, ...]:
    match condition:
        case ast.BoolOp(ast.And(), values):
            return tuple(values)
    return (condition,)


def compare_code(work: Workspace, function: Function, changes: Changes, where: str) -> str:
    """As `compare_rules`, for the function before and after the changes."""

    def compute() -> str:
        old, new = (lifted(work, function, each) for each in ({}, changes))
        return compare_rules(old, new, function.name, where) if old and new else UNKNOWN

    return work.session.remember("solver on old and new", [work.key(changes), str(function), where], compute)


def compare_rules(old: Module, new: Module, name: str, where: str) -> str:
    """A call outside `where` on which the two differ, or else PROVED that there is none, or UNKNOWN."""
    operation = old.operation(name)
    if operation.signature != new.operation(name).signature or not (outside := _negation(old, operation, where)):
        return UNKNOWN
    confined = replace(operation, assumptions=(*operation.assumptions, outside))
    operations = tuple(confined if each is operation else each for each in old.operations)
    found = solver.distinguish(replace(old, operations=operations), new, name)
    if isinstance(found, str):
        return PROVED if found == "equivalent" else UNKNOWN
    return f"{name}({describe(found)})"


def _negation(module: Module, operation: Operation, where: str) -> ast.expr | None:
    """None unless the condition is well typed and cannot fail, which would hide inputs from the solver."""
    lines = [f"TYPE {name} = {type.spelt_out()}" for name, type in module.aliases.items()]
    lines += [f"OPERATION {operation.signature}", f"ASSUME not ({where})", "R1: OTHERWISE RAISES ValueError"]
    with suppress(RulesError):
        trial = load("\n".join(["MODULE edited", *lines]))
        if not any(problem.kind == "undefined" for problem in solver.analyse(trial).problems):
            return trial.operations[0].assumptions[0]
    return None
