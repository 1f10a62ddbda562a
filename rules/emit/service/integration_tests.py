"""The tests of a service as a whole: its routes on a real database, against the rules."""

import ast
from collections.abc import Iterator
from dataclasses import is_dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from ... import effects
from ...evaluate import Evaluator
from ...model import Arguments, Module, Operation, Route
from ...names import unused
from ...type_relations import required
from ...types import Choice, Field
from ...values import source
from ..checks.common import CheckFile
from ..checks.inputs import boundary_inputs
from ..imports import ImportNames
from .context import ServiceLibrary, has_passwords, is_paged
from .flows import flows_source
from .idempotency import has_keys, is_confidential, takes_key
from .passwords import password_check
from .reference import reference_source
from .sign_in import COMMAND_LINE, commands
from .support_files import renderer, routed
from .unit_tests import rows_source
from .variations import variations

_CALLS = 3
"""For each rule. The rule's own test has them all, and a call over HTTP takes far longer."""
_LARGEST = 2**40


def check_file(module: Module) -> CheckFile:
    names = ImportNames(module)
    return CheckFile(module, ServiceLibrary(module, names, literal=True), names)


def files(module: Module) -> dict[str, str]:
    render = renderer(module)
    derived = {"rules_calls": _calls, "test_flows": lambda each: flows_source(check_file(each))}
    found = service_test_paths(module).items()
    return {path: derived[name](module) if name in derived else render(name) for path, name in found}


def service_test_paths(module: Module) -> dict[str, str]:
    """The files that the module needs, each with the name of its source."""
    routes, operations = routed(module), [each.name for each in module.operations]
    helpers = {"calls": routes or commands(module), "provider": module.claims, "commands": commands(module)}
    optional = {"passwords": has_passwords(module), "idempotency": has_keys(module), "outbox": module.events}
    optional |= {"tokens": module.caller, "oidc": module.claims, "commands": commands(module)}
    optional |= {"routes": routes, "flows": module.flows}
    paths = {
        f"tests/rules_{name}.py": f"rules_{name}"
        for name in ("memory", "database", "client", *filter(helpers.get, helpers))
    }
    return paths | {
        f"tests/test_{unused(f'service_{name}', operations)}.py": f"test_{name}"
        for name in ("parts", "requests", "middleware", *filter(optional.get, optional))
    }


def _calls(module: Module) -> str:
    file = check_file(module)
    library, call, route = file.library, file.imported("Call", "rules_client"), file.imported("Route", "rules_client")
    assert isinstance(library, ServiceLibrary)
    file.imported("Password", "rules_memory")
    blocks: list[str] = []
    tables: dict[str, list[str]] = {"ROUTES": [], "CALLS": []}
    for operation in (*routed(module), *commands(module)):
        calls = tables.setdefault("CALLS" if operation.route else "COMMAND_CALLS", [])
        rules, chosen = library.claim(f"_rules_of_{operation.name}"), f"{call}(ROUTES[{operation.name!r}]"
        blocks.append(reference_source(file, library, operation, rules))
        tables["ROUTES"].append(f"{operation.name!r}: {route}({_route(library, operation, rules)}),")
        for label, found in _chosen(module, operation).items():
            calls.append(f"{label!r}: [{''.join(f'{chosen}, {_call(module, operation, each)}),' for each in found)}],")
    doc = "Each route with its rules, word for word, and calls on which each rule applies."
    return file.source([doc], [*blocks, *(f"{name} = {{{''.join(items)}}}" for name, items in tables.items())])


def _route(library: ServiceLibrary, operation: Operation, rules: str) -> str:
    route = operation.route or Route(method="COMMAND", path=operation.name, status=200)
    fresh = [each.name for each in operation.fresh]
    options = {
        "context": tuple(each.name for each in library.context(operation) if each.name not in fresh),
        "new_keys": len(fresh),
        "paged": is_paged(library.module, operation),
        "fixed": tuple(each.name for each in operation.parameters if isinstance(required(each.type), Choice)),
        **_password_options(library.module, operation),
        "presence": dict(operation.presence),
        "keyed": takes_key(operation),
        "confidential": takes_key(operation) and is_confidential(library.module, operation),
    }
    given = [
        repr(route.method),
        repr(route.path),
        str(route.status),
        str(operation.returns),
        rules,
        *_defaults(operation, route),
    ]
    return ", ".join([*given, *(f"{name}={value!r}" for name, value in options.items() if value)])


def _password_options(module: Module, operation: Operation) -> dict[str, tuple[str, ...]]:
    check = password_check(module, operation)
    return {"offered": check.offered, "refusals": check.refusals} if check and check.account else {}


def _defaults(operation: Operation, route: Route) -> list[str]:
    outside = (each for each in operation.parameters if each.name not in route.path_parameters)
    items = [f"{each.name!r}: {ast.unparse(each.default)}" for each in outside if each.default]
    return [f"defaults={{{', '.join(items)}}}"] if items else []


def _chosen(module: Module, operation: Operation) -> dict[str, list[Arguments]]:
    """The smallest call of each rule, those with the most rows, and one of each variation."""
    chosen, every = {}, []
    for label, inputs in boundary_inputs(module, operation).items():
        usable = [each for each in inputs if _can_be_sent(operation, each)]
        fullest = sorted(usable[1:], key=lambda each: -sum(map(len, effects.tables(module, each).values())))
        if usable:
            chosen[label] = [usable[0], *fullest[: _CALLS - 1]]
        every += usable
    first = [each for calls in chosen.values() for each in calls]
    for label, call in _telling(Evaluator(module), operation, [*first, *every]):
        if call not in chosen.setdefault(label, []):
            chosen[label].append(call)
    return chosen


def _telling(evaluator: Evaluator, operation: Operation, calls: list[Arguments]) -> Iterator[tuple[str, Arguments]]:
    for found in variations(evaluator, operation, calls):
        if call := next((each for each in found if _can_be_sent(operation, each)), None):
            yield evaluator.decide(operation, call).rules[0].label, call


def _call(module: Module, operation: Operation, arguments: Arguments) -> str:
    given = [source({each.name: arguments[each.name] for each in operation.parameters})]
    given += [f"dict({', '.join(rows)})"] if (rows := rows_source(effects.tables(module, arguments))) else []
    around = [name for name in ("now", "caller") if arguments.get(name) is not None]
    return ", ".join([*given, *(f"{name}={source(arguments[name])}" for name in around)])


def _can_be_sent(operation: Operation, arguments: Arguments) -> bool:
    if not (operation.route or all(arguments[name] for name in operation.secrets)):
        return False  # A command takes no empty password.
    return all(map(_can_be_stored, _scalars(dict(arguments)))) and all(
        _fits_url(operation.route or COMMAND_LINE, each, arguments[each.name]) for each in operation.parameters
    )


def _fits_url(route: Route, parameter: Field, value: Any) -> bool:
    if parameter.name in route.path_parameters:
        return str(value).strip(".") != "" and "/" not in str(value) and str(value).isprintable()
    left_out = value is None or value in ([], set())
    return (
        route.has_body
        or not left_out
        or parameter.default is None
        or source(value) == str(parameter).rpartition(" = ")[2]
    )


def _scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.items())
    if is_dataclass(value) or isinstance(value, list | set | tuple):
        yield from (
            each for part in (vars(value).values() if is_dataclass(value) else value) for each in _scalars(part)
        )
    else:
        yield value


def _can_be_stored(value: Any) -> bool:
    if isinstance(value, str):
        return "\0" not in value and not any("\ud800" <= char <= "\udfff" for char in value)
    if isinstance(value, date):
        return 1000 < value.year < 9000
    return not isinstance(value, int | float | Decimal) or abs(value) < _LARGEST
