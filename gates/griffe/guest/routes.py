"""Where `app.py` departs from the routes that a service's rules declare, and hand-written routes that those hide."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ....core.findings import Finding
from ....sandbox.guest.source import Function, base_name
from ...guest.source import CheckedFile
from . import DeclaredRoute, RulesFile

_METHODS = {"get", "post", "put", "patch", "delete", "head", "options", "trace", "websocket"}
_UNREADABLE = {"api_route", "route", "add_api_route", "add_route", "add_api_websocket_route", "include_router", "mount"}
_ALWAYS_SERVED = {"GET /health"}
_SIGN_OUT = "DELETE /auth/token"
_SUPPLIED = {"Page", "Bearer", "Depends", "Request", "Response"}
"""Annotations of parameters that are no input of the operation. Rules may take a name, which then gains a `_`."""
_HELP = "Restore the declared route, or change the rules first and have them approved."
_ADDED = "Declare the route in the rules, or move it to `{}.custom`, which is for routes of your own."
_HIDDEN = "Give it another path. To change a declared route, change the rules."


@dataclass(frozen=True)
class _Served:
    address: str
    """The method and the path."""
    status: str
    handler: Function


def route_drift(source: CheckedFile | None, rules: RulesFile) -> Iterator[Finding]:
    served = list(_served(source)) if source else []
    declared = {route.address: route for route in rules.routes}
    for address in sorted(declared.keys() - {each.address for each in served}):
        message = f"The rules declare `{address}`, and `{rules.module}.app` does not serve it."
        yield Finding(**_drift(message), path=rules.path, line=declared[address].line)
    if source:
        for node, fault in (*_unreadable(source), *_undeclared(served, declared)):
            yield source.finding_at(node, **_drift(f"{fault}, unlike {rules.path}.", _ADDED.format(rules.module)))
        for node, fault in _faults(source, served, declared):
            yield source.finding_at(node, **_drift(f"{fault}, unlike {rules.path}."))


def hidden_routes(sources: Iterable[CheckedFile], rules: RulesFile) -> Iterator[Finding]:
    """The declared routes are matched first, so a hand-written one that they match is never called."""
    declared = [*(route.address for route in rules.routes), *_ALWAYS_SERVED]
    for source in sources:
        for each in _served(source):
            if first := next((address for address in declared if _matches(address, each.address)), None):
                message = f"`{each.address}` is never reached, because `{first}` of {rules.path} matches it."
                yield source.finding_at(each.handler, **_drift(message, _HIDDEN))


def _matches(declared: str, address: str) -> bool:
    """A parameter takes any one part of a path, and `{name:path}` stands for several."""
    patterns, parts = declared.split("/"), address.split("/")
    return len(patterns) == len(parts) and all(
        pattern == part or (pattern.startswith("{") and part and not part.endswith(":path}"))
        for pattern, part in zip(patterns, parts, strict=True)
    )


def _drift(message: str, help: str = _HELP) -> dict[str, Any]:
    return {"code": "rules-drift", "message": message, "help": help, "identity": message}


def _served(source: CheckedFile) -> Iterator[_Served]:
    for handler in (node for _, node in source.definitions if isinstance(node, Function)):
        for decorator in handler.decorator_list:
            match decorator:
                case ast.Call(ast.Attribute(ast.Name("app"), method), arguments, keywords) if method in _METHODS:
                    given = {each.arg: each.value for each in keywords} | dict(zip(["path"], arguments, strict=False))
                    path, status = (_text(given.get(name)) for name in ("path", "status_code"))
                    yield _Served(f"{method.upper()} {path}", status or "200", handler)


def _text(node: ast.expr | None) -> str:
    return "" if node is None else str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)


def _unreadable(source: CheckedFile) -> Iterator[tuple[ast.expr, str]]:
    for node in source.nodes:
        match node:
            case ast.Attribute(ast.Name("app"), name) if name in _UNREADABLE:
                yield node, f"The application adds routes by `{name}`"


def _undeclared(served: list[_Served], declared: Mapping[str, DeclaredRoute]) -> Iterator[tuple[Function, str]]:
    for each in served:
        if each.address not in {*declared, *_ALWAYS_SERVED, _SIGN_OUT}:
            yield each.handler, f"The application has the route `{each.address}`"


def _faults(
    source: CheckedFile, served: list[_Served], declared: Mapping[str, DeclaredRoute]
) -> Iterator[tuple[Function, str]]:
    for each in served:
        if (route := declared.get(each.address)) is None:
            continue
        if each.status != str(route.status):
            yield each.handler, f"`{each.address}` answers with status {each.status}"
        taken = set(_inputs(source, each.handler, route.parameters))
        if taken != set(route.parameters):
            yield each.handler, f"`{each.address}` takes ({', '.join(sorted(taken))})"


def _inputs(source: CheckedFile, handler: Function, declared: list[str]) -> Iterator[str]:
    """What a client sends: the handler's own parameters, and the fields of its body. FastAPI supplies the others."""
    bodies = {name: node for name, node in source.definitions if name.rstrip("_").endswith("Body")}
    for parameter in (*handler.args.args, *handler.args.kwonlyargs):
        names = set(map(base_name, ast.walk(parameter)))
        if named := names & bodies.keys():
            fields = bodies[min(named)].body
            yield from (base_name(field.target) for field in fields if isinstance(field, ast.AnnAssign))
        elif parameter.arg in declared or _SUPPLIED.isdisjoint(name.rstrip("_") for name in names):
            yield parameter.arg
