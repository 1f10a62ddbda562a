"""Builds an operation's Route, and checks that HTTP can carry its parameters and its result."""

import re
from collections.abc import Iterable

from ..diagnostics import Mistake, Mistakes, did_you_mean
from ..model import Operation, Route
from ..syntax.statements import OperationSyntax, RouteSyntax
from ..type_relations import UNKNOWN, plain, required
from ..types import NONE, STR, Choice, Field, ListOf, Scalar, SetOf, Type

_REDIRECTS = (301, 302, 303, 307, 308)
_SUCCESSES = (200, 201, 202, 204)
_BUILT_IN = {("GET", "/health"), ("GET", "/openapi.json")}


def declare_route(syntax: RouteSyntax, returns: Type) -> Route:
    status = int(syntax.status.text) if syntax.status else 204 if returns == NONE else 200
    return Route(method=syntax.method.word, path=syntax.path.text, status=status, line=syntax.method.line)


def check_routes(operations: Iterable[tuple[OperationSyntax, Operation]], mistakes: Mistakes) -> None:
    taken: dict[tuple[str, str], str] = dict.fromkeys(_BUILT_IN, "every built service")
    for syntax, operation in operations:
        if not (syntax.route and (route := operation.route)):
            continue
        with mistakes.within(operation.name):
            shape = route.method, re.sub(r"\{.*?\}", "{}", route.path)
            if (owner := taken.setdefault(shape, f"`{operation.name}`")) != f"`{operation.name}`":
                raise Mistake(syntax.route.path, f"This route is taken by {owner}.", "Change the method or the path.")
            _check_status(syntax.route, route, operation.returns)
            _check_path(syntax.route, route, operation)
            for field, parameter in zip(syntax.parameters, operation.parameters, strict=True):
                if fault := _fault(route, operation, parameter):
                    mistakes.add(Mistake(field.name, *fault))


def _check_status(syntax: RouteSyntax, route: Route, returns: Type) -> None:
    at = syntax.status or syntax.path
    if route.status not in (*_SUCCESSES, *_REDIRECTS):
        help = f"Choose from {', '.join(map(str, (*_SUCCESSES, *_REDIRECTS)))}. A failure's status goes with its ERROR."
        raise Mistake(at, f"A route cannot answer {route.status}.", help)
    if route.redirects and plain(returns) not in (STR, UNKNOWN):
        raise Mistake(at, f"A redirect sends `result` as the address, but that is {returns}.", "Return a str.")
    if route.status == 204 and returns not in (NONE, UNKNOWN):
        raise Mistake(
            at, f"A 204 has no body, but the result is {returns}.", "Write `-> None`, or leave the status out."
        )


def _check_path(syntax: RouteSyntax, route: Route, operation: Operation) -> None:
    known = [parameter.name for parameter in operation.parameters]
    for name in route.path_parameters:
        if name not in known:
            help = did_you_mean(name, known, "Add it to the operation's parameters.")
            raise Mistake(syntax.path, f"`{operation.name}` has no parameter `{name}`.", help)
        if route.path_parameters.count(name) > 1:
            raise Mistake(syntax.path, f"`{name}` is in the path twice.", "Keep one.")


def _fault(route: Route, operation: Operation, parameter: Field) -> tuple[str, str] | None:
    name, type = parameter.name, parameter.type
    in_path = name in route.path_parameters
    if name in ("limit", "offset") and isinstance(operation.returns, ListOf):
        return f"`{name}` is taken: every list result is paged by `limit` and `offset`.", "Remove it, or rename it."
    if route.has_body and not in_path:
        return None
    if name in operation.secrets:
        return "A password in a URL ends up in logs.", "Send it in the body of a POST, PUT or PATCH."
    if not _is_text(type if in_path else _query_item(type)):
        place = "a path" if in_path else "a query"
        return f"`{name}` is {type}, which does not fit in {place}.", "Send it in the body of a POST, PUT or PATCH."
    return None


def _query_item(type: Type) -> Type:
    type = required(type)
    return type.item if isinstance(type, ListOf | SetOf) else type


def _is_text(type: Type) -> bool:
    return type == UNKNOWN or (isinstance(type, Scalar | Choice) and type != NONE)
