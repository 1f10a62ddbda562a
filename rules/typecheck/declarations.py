"""Builds the Module from statements: names are legal and unique, types are resolved, and nothing depends on itself.

Expressions are not looked at here, beyond the names in them.
"""

import ast
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import pairwise

from ..diagnostics import Mistake, Mistakes, Span
from ..model import DeclaredError, Entity, Flow, Fresh, Invariant, Let, Module, Operation
from ..names import free_names
from ..state import names_in
from ..syntax.statements import (
    AliasSyntax,
    ErrorSyntax,
    FieldSyntax,
    FileSyntax,
    FreshSyntax,
    LetSyntax,
    OperationSyntax,
    RecordSyntax,
    TableSyntax,
)
from ..syntax.tokens import Token
from ..type_relations import UNKNOWN, required, walk
from ..types import DECIMAL, PASSWORD, STR, Choice, Field, Maybe, Record, Scalar, Type
from . import naming
from .annotations import check_size, resolve
from .caller import check_claims
from .entities import declare_entities, find_table, single_key
from .events import declare_events
from .flows import declare_flow
from .implied_invariants import implied_invariants
from .literals import whole_number
from .ordering import dependency_order
from .presence import declare_presence
from .priorities import check_priorities
from .routes import check_routes, declare_route
from .scales import assume_scales

_NO_RECURSION = "Rules cannot recurse. Use a comprehension, or say what holds of the result."


def declare(file: FileSyntax, mistakes: Mistakes) -> Module:
    """Raises RulesError where the declarations are too broken for the rules to be checked against them."""
    return _Declarations(file, mistakes).module()


class _Declarations:
    def __init__(self, file: FileSyntax, mistakes: Mistakes) -> None:
        self._file = file
        self._mistakes = mistakes
        self._types: dict[str, Type] = {}
        self._classes = {each.name.text for each in (*file.types, *file.errors)}
        self._entities: dict[str, Entity] = {}
        self._users = ""
        self._claims: Record | None = None
        self._claimed = _claimed(file)
        self._constants = {let.name.text: let.value for let in file.lets if let.parameters is None}

    def module(self) -> Module:
        file = self._file
        assert file.module, "the parser refuses a file without one"
        with self._mistakes.collect():
            naming.check_module(file.module.parts, is_service=file.is_service)
        self._check_names(file.module.parts[0])
        if file.is_service:
            self._check_service()
        self._declare_types()
        self._declare_entities()
        lets = self._lets([*file.lets, *file.operations])
        operations = tuple(map(self._with_implied, file.operations))
        check_routes(zip(file.operations, operations, strict=True), self._mistakes)
        return Module(
            name=".".join(part.text for part in file.module.parts),
            doc=file.module.doc,
            aliases={name: type for name, type in self._types.items() if type.alias},
            records=tuple(filter(None, map(_own_record, self._types.values()))),
            errors=tuple(map(self._error, file.errors)),
            lets=lets,
            operations=operations,
            entities=tuple(self._entities.values()),
            invariants=self._invariants(),
            caller=self._users,
            claims=self._claims,
            flows=self._flows(),
            events=declare_events(file, self._types, self._mistakes),
        )

    def _flows(self) -> tuple[Flow, ...]:
        errors = [error.name.text for error in self._file.errors]
        return tuple(declare_flow(each, errors, self._mistakes) for each in self._file.flows)

    def _declare_entities(self) -> None:
        if self._file.entities:
            declared = declare_entities(self._file.entities, self._types, self._mistakes)
            self._entities = {entity.table: entity for entity in declared}
        if self._file.caller:
            self._mistakes.raise_any()
            with self._mistakes.collect():
                self._declare_caller(self._file.caller)
            self._mistakes.raise_any()

    def _declare_caller(self, name: Token) -> None:
        syntax, record = _claims_syntax(self._file), self._types.get(name.text)
        if syntax and isinstance(record, Record):
            check_claims(syntax, record, self._mistakes)
            self._claims = record
        else:
            single_key(name, self._entities)
            self._users = name.text

    def _invariants(self) -> tuple[Invariant, ...]:
        pairs = zip(self._file.entities, self._entities.values(), strict=True)
        implied = (each for syntax, entity in pairs for each in implied_invariants(syntax, entity, [*self._entities]))
        return (*implied, *(each.invariant for each in self._file.invariants))

    def _error(self, syntax: ErrorSyntax) -> DeclaredError:
        status = int(syntax.status.text) if syntax.status else None
        if syntax.status and status and status < 400:
            self._mistakes.add(Mistake(syntax.status, f"{status} is not an error's status.", "Choose from 400 to 599."))
        return DeclaredError(name=syntax.name.text, message=syntax.message, status=status, line=syntax.name.line)

    def _check_names(self, module: Token) -> None:
        file = self._file
        shared = [each.name for each in (*file.types, *file.errors, *file.lets)]
        # An operation may be named after the table that it lists. In a rule the name is then the table.
        for own in ([each.name for each in file.operations], [each.table for each in file.entities]):
            self._each([*shared, *own], naming.check_global)
            self._each([*shared, *own], partial(naming.check_unclaimed, claimed=_reserved(file)))
            naming.check_unique([*shared, *own], self._mistakes)
            naming.check_unique(own, self._mistakes, any_case=True)
        labels = [rule.label for operation in file.operations for rule in (*operation.rules, *operation.rows)]
        labels += [invariant.label for invariant in file.invariants]
        self._each(labels, naming.check_label)
        naming.check_unique(labels, self._mistakes, any_case=True)
        if not file.operations:
            help = "Add one: `OPERATION name(parameter: type) -> type`."
            self._mistakes.add(Mistake(module, "The module has no operation.", help))

    def _each(self, names: Iterable[Token], check: Callable[[Token], None]) -> None:
        for name in names:
            with self._mistakes.collect():
                check(name)

    def _ordered(self, uses: dict[str, set[str]], names: Iterable[Token], help: str) -> list[str]:
        places: dict[str, Span] = {name.text: name for name in names}
        with self._mistakes.collect():
            return dependency_order(uses, places.__getitem__, help)
        self._mistakes.raise_any()
        return []

    def _declare_types(self) -> None:
        by_name = {each.name.text: each for each in self._file.types}
        if self._file.is_service and PASSWORD.name not in by_name:
            self._types[PASSWORD.name] = PASSWORD
        uses = {name: _types_used(each) for name, each in by_name.items()}
        help = "A type cannot contain itself. Refer to the other value by a key."
        for name in self._ordered(uses, (each.name for each in self._file.types), help):
            self._types[name] = UNKNOWN
            with self._mistakes.collect():
                self._types[name] = self._declared_type(by_name[name])

    def _declared_type(self, syntax: AliasSyntax | RecordSyntax) -> Type:
        if isinstance(syntax, AliasSyntax):
            found = replace(resolve(syntax.annotation, self._types), alias=syntax.name.text)
            if syntax.scale:
                return self._scaled(found, syntax.scale)
            return replace(found, enum=found.alias) if syntax.is_enum and isinstance(found, Choice) else found
        if not syntax.fields:
            raise Mistake(syntax.name, "A record needs a field.", f"Write `RECORD {syntax.name.text}(field: type)`.")
        record = Record(syntax.name.text, self._fields(syntax.fields, naming.check_field), syntax.doc)
        check_size(syntax.name, record)
        return record

    def _scaled(self, type: Type, scale: Token) -> Type:
        if not self._file.is_service:
            help = "Write `ASSUME round(amount, 2) == amount`, and round the result."
            raise Mistake(scale, "Only a service's types have a SCALE.", help)
        if not isinstance(type, Scalar) or type != DECIMAL:
            help = "Write `TYPE Money = Decimal SCALE 2`, and use that, as in `Money | None`."
            raise Mistake(scale, f"Only a Decimal has a SCALE, and this is {type.spelt_out()}.", help)
        return replace(type, scale=int(scale.text))

    def _resolve(self, annotation: ast.expr) -> Type:
        with self._mistakes.collect():
            return resolve(annotation, self._types)
        return UNKNOWN

    def _check_local(self, name: Token) -> None:
        naming.check_variable(name.text, name)
        if name.text in self._classes:
            raise Mistake(name, f"`{name.text}` is the name of a type or an error.", "Choose another name.")

    def _fields(self, fields: Sequence[FieldSyntax], check: Callable[[Token], None]) -> tuple[Field, ...]:
        names = [field.name for field in fields]
        self._each(names, check)
        naming.check_unique(names, self._mistakes)
        for before, field in pairwise(fields):
            if before.default and not field.default:
                message = f"`{field.name.text}` has no default, but follows `{before.name.text}`, which has one."
                self._mistakes.add(Mistake(field.name, message, "Put those with defaults last."))
        return tuple(map(self._field, fields))

    def _field(self, syntax: FieldSyntax) -> Field:
        """The default is left so that it can be printed into a signature as it is."""
        type, default = self._resolve(syntax.annotation), syntax.default
        if isinstance(default, ast.Name):
            default = deepcopy(self._constants.get(default.id, default))
        if default and required(type) == DECIMAL and whole_number(default) is not None:
            constructor = ast.copy_location(ast.Name("Decimal", ast.Load()), default)
            default = ast.copy_location(ast.Call(constructor, [default], []), default)
        return Field(syntax.name.text, type, default)

    def _lets(self, declarations: Sequence[LetSyntax | OperationSyntax]) -> tuple[Let, ...]:
        uses = {each.name.text: _names_used(each) - self._entities.keys() for each in declarations}
        order = self._ordered(uses, (each.name for each in declarations), _NO_RECURSION)
        lets = {each.name.text: each for each in declarations if isinstance(each, LetSyntax)}
        return tuple(self._let(lets[name]) for name in order if name in lets)

    def _let(self, syntax: LetSyntax) -> Let:
        parameters = None if syntax.parameters is None else self._fields(syntax.parameters, self._check_local)
        return Let(name=syntax.name.text, parameters=parameters, value=syntax.value, line=syntax.name.line)

    def _with_implied(self, syntax: OperationSyntax) -> Operation:
        operation = assume_scales(self._operation(syntax), syntax)
        with self._mistakes.within(syntax.name.text):
            operation = declare_presence(operation, self._mistakes)
        return operation

    def _operation(self, syntax: OperationSyntax) -> Operation:
        with self._mistakes.within(syntax.name.text):
            names = [each.name for each in (*syntax.parameters, *syntax.lets, *syntax.fresh)]
            self._each(names, self._check_local)
            self._each(names, partial(naming.check_unclaimed, claimed=self._claimed))
            naming.check_unique(names, self._mistakes)
            parameters, returns = self._fields(syntax.parameters, self._check_local), self._resolve(syntax.returns)
            self._check_rules(syntax)
            self._check_owner(syntax.owner)
            self._check_passwords(syntax, parameters, returns)
            return Operation(
                name=syntax.name.text,
                parameters=tuple(map(_as_sent, parameters)),
                secrets=tuple(each.name for each in parameters if required(each.type) == PASSWORD),
                returns=returns,
                route=syntax.route and declare_route(syntax.route, returns),
                fresh=tuple(map(self._fresh, syntax.fresh)),
                doc=syntax.doc,
                owner=syntax.owner.text if syntax.owner else "",
                described=bool(syntax.described),
                assumptions=tuple(syntax.assumptions),
                lets=self._lets(syntax.lets),
                rules=tuple(each.rule for each in syntax.rules),
                line=syntax.name.line,
            )
        raise AssertionError("every step above collects its own mistakes")

    def _check_owner(self, owner: Token | None) -> None:
        if owner and owner.text in self._types and not _own_record(self._types[owner.text]):
            help = "Declare the class as a RECORD, with the fields that its constructor takes."
            self._mistakes.add(Mistake(owner, f"`{owner.text}` is not a RECORD, so it has no methods.", help))

    def _check_service(self) -> None:
        enums = [each.name for each in self._file.types if isinstance(each, AliasSyntax) and each.is_enum]
        for name in [*enums, *filter(None, (each.owner for each in self._file.operations))]:
            help = "Write a `Literal` for an ENUM, and an operation that takes the record for a method."
            self._mistakes.add(Mistake(name, "A service has no ENUM and no method.", help))

    def _fresh(self, syntax: FreshSyntax) -> Fresh:
        with self._mistakes.collect():
            if not find_table(syntax.table, self._entities).auto:
                help = "Mark its key: `id: int AUTO`."
                raise Mistake(syntax.table, f"`{syntax.table.text}` has no AUTO key for NEW to make.", help)
        if syntax.table.text not in self._entities:
            self._mistakes.raise_any()
        return Fresh(syntax.name.text, syntax.table.text)

    def _check_passwords(self, syntax: OperationSyntax, parameters: Sequence[Field], returns: Type) -> None:
        if PASSWORD in walk(returns):
            help = "Return a RECORD with the other fields."
            self._mistakes.add(Mistake(syntax.returns, f"{returns} holds a password, which is never returned.", help))
        for field, parameter in zip(syntax.parameters, parameters, strict=True):
            if required(parameter.type) != PASSWORD and PASSWORD in walk(parameter.type):
                help = "Write `password: Password` beside the other parameters."
                self._mistakes.add(Mistake(field.annotation, "A password must be a parameter of its own.", help))

    def _check_rules(self, syntax: OperationSyntax) -> None:
        declared = [error.name.text for error in self._file.errors]
        for each in syntax.rules:
            with self._mistakes.within(syntax.name.text, each.rule.label):
                if each.error:
                    naming.check_error(each.error, declared)
        check_priorities(syntax, self._mistakes)
        if syntax.described:
            with self._mistakes.collect():
                _check_described(syntax, syntax.described, is_service=bool(self._entities or syntax.route))


def _check_described(syntax: OperationSyntax, word: Token, *, is_service: bool) -> None:
    if is_service:
        raise Mistake(word, "A service's operation cannot be DESCRIBED.", "Write its rules.")
    if syntax.table:
        raise Mistake(word, "An operation with a TABLE is not only DESCRIBED.", "Remove DESCRIBED.")
    if not (syntax.doc.strip() and syntax.rules) or any(each.rule.kind != "example" for each in syntax.rules):
        help = "Put the description in quotes after its signature. If rules can say what it does, remove DESCRIBED."
        raise Mistake(word, "A DESCRIBED operation has a description, at least one EXAMPLE and no other rule.", help)


def _own_record(type: Type) -> Record | None:
    return type if isinstance(type, Record) and not type.alias and type != PASSWORD else None


def _as_sent(parameter: Field) -> Field:
    if required(parameter.type) != PASSWORD:
        return parameter
    return replace(parameter, type=Maybe(STR) if isinstance(parameter.type, Maybe) else STR)


def _claims_syntax(file: FileSyntax) -> RecordSyntax | None:
    """The RECORD that a service's CALLER names. An entity's row is none: its table is more likely meant."""
    rows = [entity.record for entity in file.entities]
    records = {each.name.text: each for each in file.types if isinstance(each, RecordSyntax) and each not in rows}
    return records.get(file.caller.text) if file.caller and file.is_service else None


def _ambient(file: FileSyntax) -> dict[str, str]:
    names = {"now": "the time of the call", "caller": "the user who is signed in"}
    if all(each.name.text != PASSWORD.name for each in file.types):
        names[PASSWORD.name] = "a type"
    return names if file.is_service else {}


def _claimed(file: FileSyntax) -> dict[str, str]:
    """What an operation's own names may not hide. A client could otherwise send its own `caller`."""
    return _ambient(file) | {entity.table.text: "a table" for entity in file.entities}


def _reserved(file: FileSyntax) -> dict[str, str]:
    """What the module's own names may not be."""
    token = {"token": "the function that signs a user in"} if file.caller and not _claims_syntax(file) else {}
    return _ambient(file) | token | ({"app": "the web application"} if file.is_service else {})


def _free(nodes: Iterable[ast.expr | None], bound: Collection[FieldSyntax | LetSyntax] = ()) -> set[str]:
    return set().union(*map(free_names, filter(None, nodes))) - {each.name.text for each in bound}


def _types_used(syntax: AliasSyntax | RecordSyntax) -> set[str]:
    if isinstance(syntax, AliasSyntax):
        return free_names(syntax.annotation)
    return _free(node for field in syntax.fields for node in (field.annotation, field.default))


def _names_in_table(table: TableSyntax | None) -> set[str]:
    return _free(table.expressions if table else ())


def _names_used(syntax: LetSyntax | OperationSyntax) -> set[str]:
    if isinstance(syntax, LetSyntax):
        return _free([syntax.value], syntax.parameters or ())
    rules = [each.rule for each in syntax.rules if each.rule.kind != "example"]
    nodes = [*syntax.assumptions, *(node for rule in rules for node in (rule.condition, rule.outcome))]
    effects = (names_in(effect) for rule in rules for effect in rule.effects)
    used = _free(nodes).union(_names_in_table(syntax.table), *map(_names_used, syntax.lets), *effects)
    return used - {each.name.text for each in (*syntax.parameters, *syntax.lets, *syntax.fresh)}
