"""The source text of a function."""

import ast
from dataclasses import replace

from ...types import Maybe
from ..ast_utils import call, callee, decisions, free_names, rewrite
from ..files import declared_names
from ..ir.conditions import negate
from ..ir.functions import Function, Step
from ..ir.translation import Library
from ..ir.typed import is_narrowed
from .casts import as_handed
from .narrowing import Present, present_if, with_casts
from .parentheses import without_spare_brackets
from .split_functions import DECISIONS, split_to_fit
from .variables import Assignment, Variables


def function_source(function: Function, library: Library) -> str:
    """Within the complexity limit; the helpers that this takes join the library."""
    function = split_to_fit(_unfolded(function), library)
    body = _Body(library, function, library.locals).statements()
    if sum(map(decisions, body)) > DECISIONS:
        body = _Body(library, function, {}).statements()
    if not library.independent:
        body = [*_unused(function, body), *(as_handed(each, library, function.returns) for each in body)]
    if "cast" in (*declared_names(library.module), *(each.name for each in function.parameters)):
        body = [rewrite(each, _private_cast) for each in body]
    lines = "\n".join(ast.unparse(ast.fix_missing_locations(statement)) for statement in body)
    return without_spare_brackets("\n    ".join([function.header, *lines.split("\n")]))


def _unused(function: Function, body: list[ast.stmt]) -> list[ast.stmt]:
    """`del` is how Python says that a parameter is unused on purpose."""
    used = {name for statement in body for name in free_names(statement)}
    spare: list[ast.expr] = [ast.Name(each.name) for each in function.parameters if each.name not in used]
    return [ast.Delete(spare)] if spare else []


def _private_cast(node: ast.AST) -> ast.expr | None:
    """For where the rules have taken the name. A call that they wrote themselves has a position."""
    if not isinstance(node, ast.Call) or callee(node) != "cast" or hasattr(node.func, "lineno"):
        return None
    return call("_cast", *(rewrite(each, _private_cast) for each in node.args))


def _unfolded(function: Function) -> Function:
    """`return a if p else b if q else c` reads better as statements."""
    last = function.steps[-1]
    match last.action:
        case ast.Return(ast.IfExp(test, first, ast.IfExp() as rest)) if not last.guarded:
            steps = [Step(test, ast.Return(first), last.label), replace(last, action=ast.Return(rest))]
            return _unfolded(function.with_steps([*function.steps[:-1], *steps]))
    return function


class _Body:
    def __init__(self, library: Library, function: Function, candidates: dict[str, str]) -> None:
        self._steps = function.steps
        self._variables = Variables(library, candidates, _names(function, library))
        self._present = Present(each.name for each in function.parameters if not isinstance(each.type, Maybe))

    def statements(self) -> list[ast.stmt]:
        return [statement for place in range(len(self._steps)) for statement in self._step(place)]

    def _step(self, place: int) -> list[ast.stmt]:
        step, variables = self._steps[place], self._variables
        if not step.guarded:
            return self._action(step, variables, self._present)
        later: list[ast.AST] = [node for each in self._steps[place + 1 :] for node in (each.condition, each.action)]
        before = _assigned([*variables.needed(step.condition), *variables.shared(step.action, later)], self._present)
        test = variables.read(step.condition)
        body = self._action(step, variables.branch(), self._present | present_if(test))
        statement = ast.If(with_casts(test, self._present), body, [])
        self._present |= present_if(negate(test))
        return [*before, statement]

    def _action(self, step: Step, variables: Variables, present: Present) -> list[ast.stmt]:
        match step.action:
            case ast.Assign([ast.Name(name)], value) if assignments := variables.hold(name, value):
                return _assigned(assignments, present)
        needed, action = variables.needed(step.action), variables.read(step.action)
        match action:
            case ast.Return(ast.Name(name) as only) if needed and needed[-1][0] == name and not is_narrowed(only):
                action = ast.Return(needed.pop()[1])
        return [*_assigned(needed, present), with_casts(action, present)]


def _assigned(assignments: list[Assignment], present: Present) -> list[ast.stmt]:
    return [ast.Assign([ast.Name(name)], with_casts(value, present)) for name, value in assignments]


def _names(function: Function, library: Library) -> set[str]:
    """Every name that the function has, or may come to have from its LETs. A variable must hide none of them."""
    steps = [*function.steps, *(step for name in library.locals for step in library.functions[name].steps)]
    nodes = (node for step in steps for part in (step.condition, step.action) for node in ast.walk(part))
    return {each.name for each in function.parameters} | {node.id for node in nodes if isinstance(node, ast.Name)}
