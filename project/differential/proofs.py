"""Solvers for two versions of a plain function: Z3 where both lift to rules, and CrossHair where it is typed."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...core.errors import ForgeError
from ...sandbox.guest.source import FUNCTIONS, defaults, last_name, parse
from ..guest.differential.records import Function
from ..model import Project
from ..state import Entry, Program, reach_of
from ..state.program import Unreadable
from .targets import Side

_PLAIN = re.compile(r"(int|float|str|bytes|bool|None|list|dict|tuple|set|Optional|List|Dict|Sequence|[\[\],|. ])+")


@dataclass(frozen=True)
class Solution:
    is_proved: bool = False
    rows: Sequence[dict[str, str]] = ()
    """Arguments on which the rules differ, each as an expression."""


def solve(old: Project, new: Project, function: Function) -> Solution:
    """A proof is for the annotated types."""
    if "." in function.name or not all(_is_annotated(each, function) for each in (old, new)):
        return Solution()
    with suppress(ForgeError, Unreadable):
        return _solve_lifted(old, new, function)
    return Solution()


def _solve_lifted(old: Project, new: Project, function: Function) -> Solution:
    from ...rules import solver
    from ...rules.lift import Refused, lift_linked, link

    try:
        linked = [link(each.modules, each.source, function.module, [function.name]) for each in (old, new)]
        before, after = (lift_linked(each, function.name, "compared").module for each in linked)
    except Refused:
        return Solution()
    if before.operation(function.name).signature != after.operation(function.name).signature:
        return Solution()
    answers = [solver.distinguish(before, after, function.name), solver.distinguish(after, before, function.name)]
    is_alike = answers == ["equivalent"] * 2 and _unlifted(linked[0].source) == _unlifted(linked[1].source)
    return Solution(is_alike and not (_has_state(old, function) or _has_state(new, function)), _as_rows(answers))


def _as_rows(answers: Sequence[Mapping[str, object] | str]) -> list[dict[str, str]]:
    from ...rules.values import source

    return [{name: source(value) for name, value in each.items()} for each in answers if not isinstance(each, str)]


def is_typed(side: Side) -> bool:
    """Whether it is a function of plain data, of which CrossHair can make every argument."""
    parameters = _parameters(side.version.project, side.function) if not side.part.owner else []
    return bool(parameters) and all(
        each.annotation and _PLAIN.fullmatch(ast.unparse(each.annotation)) for each in parameters
    )


def _parameters(project: Project, function: Function) -> list[ast.arg]:
    body = parse(project.source(function.path)).body if function.path in project.modules else []
    nodes = [each for each in body if isinstance(each, ast.FunctionDef) and each.name == function.name]
    return [each for node in nodes[-1:] for each in ast.walk(node.args) if isinstance(each, ast.arg)]


def _is_annotated(project: Project, function: Function) -> bool:
    parameters = _parameters(project, function)
    return bool(parameters) and all(each.annotation for each in parameters)


def _unlifted(source: str) -> list[object]:
    """What rules do not tell: defaults, classes, and the messages of errors."""
    nodes = list(ast.walk(parse(source)))
    functions = [each for each in nodes if isinstance(each, FUNCTIONS)]
    given = {(node.name, name.arg, ast.dump(each)) for node in functions for name, each in defaults(node.args).items()}
    kept = {ast.dump(each) for each in nodes if isinstance(each, ast.ClassDef | ast.Raise)}
    return [given, kept, _has_one_message_each(nodes) or source]


def _has_one_message_each(nodes: Sequence[ast.AST]) -> bool:
    """Then the type of an error, which rules do tell, decides its message."""
    errors = [each.exc for each in nodes if isinstance(each, ast.Raise) and each.exc]
    arguments = [each for error in errors for each in getattr(error, "args", ())]
    is_fixed = all(isinstance(each, ast.Constant) for each in arguments)
    return is_fixed and len(set(map(last_name, errors))) == len(set(map(ast.dump, errors)))


def _has_state(project: Project, function: Function) -> bool:
    """A proof takes each table as it is written, though another file may change it."""
    program = Program({path: project.modules.get(path, "") for path in project.sources}, project.source)
    return bool(reach_of(program, Entry(function.path, function.name)).state)
