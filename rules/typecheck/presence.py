"""A parameter `has_due: bool = given(due)`, which says whether a request's body has a field."""

import ast
from dataclasses import replace

from ..diagnostics import Mistake, Mistakes, did_you_mean
from ..model import Operation
from ..types import BOOL, Field

_USAGE = "Write `due: date | None = None, has_due: bool = given(due)`."


def declare_presence(operation: Operation, mistakes: Mistakes) -> Operation:
    """Each becomes a plain parameter whose default is False, so only the route needs to know of it."""
    flags = {each.name: field for each in operation.parameters if (field := _field_of(each))}
    parameters = []
    for each in operation.parameters:
        if field := flags.get(each.name):
            with mistakes.collect():
                _check_flag(operation, each, field)
                _check_field(operation, field, set(flags))
        parameters.append(replace(each, default=ast.copy_location(ast.Constant(False), field)) if field else each)
    return replace(operation, parameters=tuple(parameters), presence={name: each.id for name, each in flags.items()})


def _field_of(parameter: Field) -> ast.Name | None:
    match parameter.default:
        case ast.Call(ast.Name("given"), [ast.Name() as field], []):
            return field
    return None


def _check_flag(operation: Operation, flag: Field, at: ast.Name) -> None:
    route = operation.route
    if not (route and route.has_body):
        raise Mistake(at, "`given` is about the body of a request.", "Give the operation a POST, PUT or PATCH route.")
    if flag.type != BOOL or flag.name in route.path_parameters:
        raise Mistake(at, f"`{flag.name}` must be a bool that is not in the path.", _USAGE)


def _check_field(operation: Operation, field: ast.Name, flags: set[str]) -> None:
    others = flags.union(operation.route.path_parameters if operation.route else ())
    optional = [each.name for each in operation.parameters if each.default and each.name not in others]
    if field.id not in optional:
        message = f"`{field.id}` is not a field that the body may leave out."
        raise Mistake(field, message, did_you_mean(field.id, optional, _USAGE))
