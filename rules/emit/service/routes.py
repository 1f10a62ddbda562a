"""A service's `app.py`: one thin function for each route."""

import ast
from collections.abc import Iterable

from ...format import quoted
from ...model import Module, Operation, Route
from ...state import is_stateful, uses
from ...types import NONE, Field, Maybe, Record
from ..code.declarations import IMPORTS, record_source
from ..docstrings import docstring
from ..files import declared_names, file_source, standard_imports
from ..imports import ImportNames
from .context import ServiceLibrary, is_paged, writes
from .idempotency import KEYS, is_confidential, takes_key
from .passwords import PasswordCheck, password_check
from .random_ids import RandomId, random_id_of
from .schema import TOKENS
from .sign_in import COMMAND_LINE, SIGN_OUT, SIGN_OUT_ERRORS, commands, signs_out
from .support_files import body_fields, command_table, database_name, returns_times, routed, scales_of, statuses

_START = """\
{configure_logging}()
{database} = {Database}({connect}({os}.environ.get("DATABASE_URL") or "sqlite:///{name}.db"))
app = {opening}{FastAPI}(title={title}, description={doc}, middleware={middleware}(), telemetry={TELEMETRY},
    version="0.1.0", docs_url=None, redoc_url=None, redirect_slashes=False){closing}
app.router.route_class = {Route}

_ANSWERS = {{{answers}}}
for _error, _answer in ({ANSWERS} | _ANSWERS).items():
    app.add_exception_handler(_error, {partial}({answer}, *_answer))
app.add_exception_handler({RequestValidationError}, {refuse})
app.add_exception_handler({HTTPException}, {refuse})"""
_HEALTH = '''\
@app.get("/health", operation_id="{health}", responses={{503: {{"description": "Unavailable", "content": {PROBLEM}}}}})
def {name}() -> dict[str, str]:
    """Whether the database answers."""
    {database}.read(lambda db: db.execute({select}(1)))
    return {{"status": "ok"}}'''
_CUSTOM = """\
# Routes and handlers of your own go in this module, which Forge never writes.
if {find_spec}("{name}.custom"):
    {import_module}("{name}.custom")"""
_ORIGINS = {
    **{"emit": ".outbox.store", "delivering": ".outbox.worker"},
    **{"find_spec": "importlib.util", "import_module": "importlib"},
    **{"os": "", "partial": "functools", "Annotated": "typing", "select": "sqlalchemy"},
    **dict.fromkeys(("FastAPI", "Query", "Body", "Depends", "Response"), "fastapi"),
    **dict.fromkeys(("BeforeValidator", "TypeAdapter", "with_config"), "pydantic"),
    **{"RequestValidationError": "fastapi.exceptions", "RedirectResponse": "fastapi.responses"},
    **{"HTTPException": "starlette.exceptions", "unguessable": ".values"},
    **{"Route": ".routing", "sent_fields": ".routing", "padded": ".web", "guarded": ".guard", "identify": ".oidc"},
    **dict.fromkeys(("Database", "connect"), ".storage"),
    **dict.fromkeys(("TELEMETRY", "middleware"), ".middleware"),
    **dict.fromkeys(("configure_logging", "note_caller"), ".log_format"),
    **{"SUBJECT": ".oidc"},
    **dict.fromkeys(("Attempt", "read_attempt"), ".idempotency"),
    **dict.fromkeys(("issue", "verify", "end_tokens", "hash_password"), ".security"),
    **dict.fromkeys(
        ("ANSWERS", "CHECKED", "PROBLEM", "Bearer", "Page", "answer", "refuse", "strictly", "zoned"), ".web"
    ),
}


def constant_for(module: Module, table: str) -> str:
    """The name of an entity in the built `schema.py`."""
    name, reserved = table.strip("_").upper(), {"TEXT", "DECIMAL", "SERIAL", "ENTITIES", "TOKENS", "WRONG_PASSWORDS"}
    reserved |= {"OUTBOX"} if module.events else set()
    is_taken = name in reserved | {"IDEMPOTENCY_KEYS"} | declared_names(module) and not table.startswith("_")
    return f"{name}_TABLE" if is_taken else name


def app_source(module: Module) -> str:
    return _App(module).source()


class _App:
    def __init__(self, module: Module) -> None:
        self._module, self._names = module, ImportNames(module)
        self._names.taken |= {"app", database_name(module)}
        self._library = ServiceLibrary(module, ImportNames(module))
        self._name = {name: self._names.imported(name, origin) for name, origin in _ORIGINS.items()}
        self._db, self._body, self._page, self._bearer = map(self._names.free, ("db", "body", "page", "bearer"))
        self._database, self._draws = database_name(module), self._names.free("draws")
        self._attempt, self._sent = map(self._names.free, ("attempt", "sent"))

    def source(self) -> str:
        module = self._module
        answers = "".join(f"{name}: ({status}, {name!r})," for name, status in statuses(module).items())
        given = {"name": module.name, "title": quoted(module.name), "doc": quoted(module.doc), "answers": answers}
        opening, closing = (f"{self._name['delivering']}(", ")") if module.events else ("", "")
        given |= {"opening": opening, "closing": closing}
        blocks = [_START.format(**self._name, **given, database=self._database)]
        blocks.append(
            _HEALTH.format(
                **self._name,
                name=self._handler("get_health"),
                health=self._names.free("health"),
                database=self._database,
            )
        )
        blocks += self._sign_out()
        for operation in sorted(routed(module), key=_literal_first):
            assert operation.route, "only an operation with a route is served"
            blocks += self._blocks(operation, operation.route)
        blocks.append(_CUSTOM.format(**self._name, name=module.name))
        blocks += self._commands()
        types = declared_names(module) - {each.name for each in module.operations}
        imports = standard_imports() | IMPORTS | {name: f"from . import {name}" for name in types} | self._names.lines
        return file_source([f"The HTTP interface of `{module.name}`. Each call is one transaction."], blocks, imports)

    def _sign_out(self) -> list[str]:
        if not signs_out(self._module):
            return []
        own = {"id": self._names.free("sign_out"), "name": self._handler("end_token"), "tokens": self._entity(TOKENS)}
        responses = self._responses(SIGN_OUT_ERRORS.items())
        names = {"database": self._database, "db": self._db, "bearer": self._bearer}
        return [SIGN_OUT.format(**self._name, **own, **names, responses=responses)]

    def _commands(self) -> list[str]:
        """A function for each, and a table of those with their errors and their passwords."""
        blocks, entries = [], ""
        for operation in commands(self._module):
            name, errors = self._handler(f"run_{operation.name}"), dict.fromkeys(_raised(operation))
            options = ["*", *map(_option, operation.parameters)] if operation.parameters else []
            head = f"def {name}({', '.join(options)}) -> {operation.returns}:"
            blocks.append("\n".join([head, *self._statements(operation, COMMAND_LINE)]))
            entries += f"{operation.name!r}: ({name}, ({''.join(f'{each},' for each in errors)}), {operation.secrets}),"
        return [*blocks, f"{command_table(self._module)} = {{{entries}}}"] if blocks else []

    def _handler(self, wanted: str) -> str:
        self._names.taken.add(name := self._names.free(wanted))
        return name

    def _blocks(self, operation: Operation, route: Route) -> list[str]:
        fields = body_fields(operation)
        body = self._handler(operation.name.title().replace("_", "") + "Body") if fields else ""
        returns = self._name["RedirectResponse"] if route.redirects else operation.returns
        name, parameters = (
            self._handler(f"{route.method.lower()}_{operation.name}"),
            self._parameters(operation, route, body),
        )
        head = [self._decorator(operation, route), f"def {name}({', '.join(parameters)}) -> {returns}:"]
        handler = "\n".join([*head, *self._statements(operation, route)])
        closed = f'@{self._name["with_config"]}(extra="forbid")'
        return [f"{closed}\n{record_source(Record(body, fields), keywords=True)}", handler] if fields else [handler]

    def _statements(self, operation: Operation, route: Route) -> list[str]:
        lines = [docstring([operation.doc], 4)] if operation.doc.strip() else []
        if self._module.claims and "caller" in uses(self._module, operation):
            lines.append(f"    caller = {self._name['identify']}({self._bearer})")
        if texts := self._drawn_once(operation):
            lines.append(f"    {self._draws} = [*{texts}]")
        return [*lines, f"    return {self._result(operation, route)}"]

    def _drawn_once(self, operation: Operation) -> str:
        """A call that hashes is run again, and must then draw the same result: that may be what it hashed."""
        found = random_id_of(self._module, operation)
        return self._drawn(found) if found and self._library.hashes(operation) else ""

    def _responses(self, found: Iterable[tuple[int, str]]) -> str:
        errors: dict[int, list[str]] = {}
        for status, title in found:
            errors.setdefault(status, []).append(title)
        return "".join(
            f'{status}: {{"description": {", ".join(titles)!r}, "content": {self._name["PROBLEM"]}}},'
            for status, titles in sorted(errors.items())
        )

    def _decorator(self, operation: Operation, route: Route) -> str:
        responses = self._responses(self._errors(operation, route))
        options = [quoted(route.path), f"status_code={route.status}", f"operation_id={operation.name!r}"]
        options += [f"summary={operation.name.replace('_', ' ').capitalize()!r}", f"responses={{{responses}}}"]
        options += [f"response_class={self._name['RedirectResponse']}"] if route.redirects else []
        return f"@app.{route.method.lower()}({', '.join(options)})"

    def _errors(self, operation: Operation, route: Route) -> list[tuple[int, str]]:
        module, names = self._module, _raised(operation)
        names += ["ValueError"] if operation.assumptions else []
        built_in = {
            (422, "InvalidRequest"): True,
            (401, "InvalidToken"): "caller" in uses(module, operation),
            (413, "ContentTooLarge"): route.has_body,
            (429, "TooManyAttempts"): password_check(module, operation),
            (409, "AlreadyDone"): takes_key(operation),
            (422, "IdempotencyKeyReused"): takes_key(operation),
            (404, "NotFound"): route.path_parameters,
            (503, "Unavailable"): is_stateful(module, operation),
        }
        return [*((module.status_of(name), name) for name in dict.fromkeys(names)), *filter(built_in.get, built_in)]

    def _parameters(self, operation: Operation, route: Route, body: str) -> list[str]:
        name, in_body = self._name, body_fields(operation)
        given = [self._parameter(each, route) for each in operation.inputs if each not in in_body]
        if body:
            strict = f"{name['BeforeValidator']}({name['partial']}({name['strictly']}, {name['TypeAdapter']}({body})))"
            default = f" = {body}()" if all(each.default for each in in_body) else ""
            given.append(f"{self._body}: {name['Annotated']}[{body}, {name['Body']}(), {strict}]{default}")
        given += self._dependencies(operation)
        given += [f"{self._bearer}: {name['Bearer']}"] if "caller" in uses(self._module, operation) else []
        return sorted(given, key=lambda parameter: " = " in parameter)

    def _dependencies(self, operation: Operation) -> list[str]:
        module, name = self._module, self._name
        attempt = f"{name['Annotated']}[{name['Attempt']}, {name['Depends']}({name['read_attempt']})]"
        sent = f"{name['Annotated']}[list[str], {name['Depends']}({name['sent_fields']})]"
        wanted = {
            f"{self._page}: {name['Page']}": is_paged(module, operation),
            f"{self._sent}: {sent}": operation.presence,
            f"{self._attempt}: {attempt}": takes_key(operation),
        }
        return list(filter(wanted.get, wanted))

    def _parameter(self, parameter: Field, route: Route) -> str:
        name, in_path = self._name, parameter.name in route.path_parameters
        marks = [str(parameter.type), *([] if in_path else [f"{name['Query']}()"]), name["CHECKED"]]
        default = f" = {value}" if not in_path and (value := _query_default(parameter)) else ""
        return f"{parameter.name}: {name['Annotated']}[{', '.join(marks)}]{default}"

    def _result(self, operation: Operation, route: Route) -> str:
        module, arguments = self._module, self._arguments(operation).values()
        context = [self._noted(each, self._supplied(operation, each)) for each in self._library.context(operation)]
        result = f"{self._function(operation)}({', '.join([*context, *arguments])})"
        result = f"{self._page}.of({result})" if is_paged(module, operation) else result
        if is_stateful(module, operation):
            result = self._transaction(operation, f"lambda {self._db}: {self._once(operation, result)}")
        return self._response(operation, route, result)

    def _response(self, operation: Operation, route: Route, result: str) -> str:
        if (scales := scales_of(operation.returns)) is not None:
            result = f"{self._name['padded']}({result}, {scales})"
        result = f"{self._name['zoned']}({result})" if returns_times(operation) else result
        return f"{self._name['RedirectResponse']}({result}, {route.status})" if route.redirects else result

    def _noted(self, wanted: Field, value: str) -> str:
        return f"{self._name['note_caller']}({value})" if wanted.name == "caller" and self._module.caller else value

    def _once(self, operation: Operation, call: str) -> str:
        if not takes_key(operation):
            return call
        given = [self._db, self._entity(KEYS.table), f"lambda: {call}"]
        given += [] if is_confidential(self._module, operation) else [str(operation.returns)]
        for each in (each for each in self._library.context(operation) if each.name == "caller"):
            subject = f"{self._name['SUBJECT']}.get()"
            given.append(f"caller={subject if self._module.claims else self._supplied(operation, each)}")
        return f"{self._attempt}.once({', '.join(given)})"

    def _arguments(self, operation: Operation) -> dict[str, str]:
        in_body = body_fields(operation)
        found = {
            each.name: f"{self._body}.{each.name}" if each in in_body else each.name for each in operation.parameters
        }
        return found | {name: f"{field!r} in {self._sent}" for name, field in operation.presence.items()}

    def _transaction(self, operation: Operation, work: str) -> str:
        check = password_check(self._module, operation)
        if not (check or self._library.hashes(operation)):
            return f"{self._database}.{'write' if writes(self._module, operation) else 'read'}({work})"
        options = self._account(operation, check) if check and check.account else []
        return f"{self._name['guarded']}({', '.join([self._database, work, *options])})"

    def _account(self, operation: Operation, check: PasswordCheck) -> list[str]:
        """A call that offers no password guesses none."""
        given, kind = self._arguments(operation), repr(" ".join(map(".".join, check.fields)))
        account = f"({', '.join([kind, *(given[name] for name in check.account)])})"
        optional = {each.name for each in operation.parameters if isinstance(each.type, Maybe)}
        if check.offered and optional.issuperset(check.offered):
            account += f" if {' or '.join(f'{given[name]} is not None' for name in check.offered)} else ()"
        return [f"account={account}", *([f"refusals=({', '.join(check.refusals)},)"] if check.refusals else [])]

    def _function(self, operation: Operation) -> str:
        if any(each.name == operation.name for each in operation.parameters):
            return self._names.imported(operation.name, ".operations")
        self._names.lines[operation.name] = f"from .operations import {operation.name}"
        return operation.name

    def _supplied(self, operation: Operation, wanted: Field) -> str:
        name, db = self._name, self._db
        for fresh in operation.fresh:
            if fresh.name == wanted.name:
                return f"{db}.new_key({self._entity(fresh.table)})"
        if wanted.name == self._library.candidates and (found := random_id_of(self._module, operation)):
            return self._draws if self._drawn_once(operation) else self._drawn(found)
        tokens = f"{db}.table({self._entity(TOKENS)}), {db}.now"
        special = {
            "now": f"{db}.now",
            "caller": "caller",
            self._library.hasher: name["hash_password"],
            self._library.emitter: f"{name['partial']}({name['emit']}, {db})",
            **({"caller": f"{name['verify']}({tokens}, {self._bearer})"} if self._module.caller else {}),
            **({"token": f"{name['partial']}({name['issue']}, {tokens})"} if self._module.caller else {}),
        }
        return special.get(wanted.name) or f"{db}.table({self._entity(wanted.name)})"

    def _entity(self, table: str) -> str:
        return self._names.imported(constant_for(self._module, table), ".schema")

    def _drawn(self, found: RandomId) -> str:
        texts = f"{self._name['unguessable']}({', '.join(map(repr, found.pieces))})"
        return f"{self._names.imported('map', 'builtins')}(int, {texts})" if found.is_number else texts


def _raised(operation: Operation) -> list[str]:
    return [rule.raises.error for rule in operation.rules if rule.raises]


def _option(parameter: Field) -> str:
    return f"{parameter.name}: {parameter.type}" + (f" = {value}" if (value := _query_default(parameter)) else "")


def _query_default(parameter: Field) -> str:
    """A query has no way to spell None or an empty list, but to leave the parameter out."""
    if parameter.default:
        return ast.unparse(parameter.default)
    spelt = parameter.type.spelt_out()
    return str(NONE) if spelt.endswith("| None") else {"list": "[]", "set": "set()"}.get(spelt.partition("[")[0], "")


def _literal_first(operation: Operation) -> list[bool]:
    """The first route that matches wins, so `/links/new` must come before `/links/{code}`."""
    return ["{" in segment for segment in operation.route.path.split("/")] if operation.route else []
