"""A rules file after parsing. Expressions are Python syntax trees that carry the file's positions."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .type_relations import walk
from .types import Choice, DictOf, Field, Record, TupleOf, Type

Arguments = Mapping[str, Any]
"""One input to an operation: a plain Python value for every parameter, by name. In a service, also its context."""

State = Mapping[str, Mapping[Any, Any]]
"""Each table's rows by their keys."""

EVENTS = "_events"
"""Where a call's events go. The state after a call that emits holds them under this name, which no rule can read."""

InvariantKind = Literal["written", "key", "unique", "references", "choices", "scale"]
HitPolicy = Literal[
    "UNIQUE",
    "ANY",
    "FIRST",
    "PRIORITY",
    "RULE ORDER",
    "OUTPUT ORDER",
    "COLLECT",
    "COLLECT SUM",
    "COLLECT MIN",
    "COLLECT MAX",
    "COLLECT COUNT",
]


@dataclass(frozen=True)
class Raises:
    error: str
    message: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Effect:
    """A DO line, which puts a row, sets one field of a row, or deletes a row; or an EMIT, which adds to EVENTS."""

    table: str
    key: ast.expr
    field: str = ""
    """Empty where the whole row is put or deleted."""
    action: Literal["=", "+=", "-=", "del", "emit"]
    target: ast.expr
    """`table[key]` or `table[key].field`."""
    value: ast.expr | None = None
    """What is stored, and None for `del`. For `+=` and `-=` it is the BinOp of the target and what was written."""
    loop: ast.ListComp | None = None
    """`FOR x IN items IF c` as `[x for x in items if c]`. It sees the state before the call."""

    @property
    def event(self) -> str:
        """The name of the event that an EMIT makes. Empty for a DO line."""
        return ast.unparse(self.value.func) if self.action == "emit" and isinstance(self.value, ast.Call) else ""

    @property
    def variables(self) -> tuple[str, ...]:
        """The names after FOR. With several, each item of `loop` is a tuple."""
        return tuple(node.id for node in ast.walk(self.loop.elt) if isinstance(node, ast.Name)) if self.loop else ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    """Has exactly one of `outcome` and `raises`. The outcome of `THEN DO ...` is `result is None`."""

    label: str
    kind: Literal["if", "otherwise", "always", "example"]
    condition: ast.expr | None = None
    """Set for `if` alone."""
    unless: tuple[str, ...] = ()
    call: ast.Call | None = None
    """Set for `example` alone."""
    outcome: ast.expr | None = None
    """What holds of `result`. An example's is `result == value`."""
    raises: Raises | None = None
    effects: tuple[Effect, ...] = ()
    only_effects: bool = False
    """Whether it was written as `THEN DO ...`."""
    because: str = ""
    line: int = 0
    column: int = 0

    @property
    def clauses(self) -> tuple[ast.expr, ...]:
        """Its condition, its call and its outcome, as far as it has them."""
        return tuple(filter(None, (self.condition, self.call, self.outcome)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Let:
    name: str
    parameters: tuple[Field, ...] | None = None
    """None for a plain value, which within an operation may use the operation's parameters."""
    value: ast.expr
    line: int = 0


@dataclass(frozen=True)
class Fresh:
    """`LET name = NEW table`: a key that the table has never held. An int one is at least 1."""

    name: str
    table: str


@dataclass(frozen=True, kw_only=True)
class Route:
    method: str
    """GET, POST, PUT, PATCH or DELETE."""
    path: str
    status: int
    """As written, or else 200, or 204 for `-> None`."""
    line: int = 0

    @property
    def path_parameters(self) -> tuple[str, ...]:
        return tuple(re.findall(r"\{(.*?)\}", self.path))

    @property
    def has_body(self) -> bool:
        """Whether the other parameters are fields of a JSON body, and not of the query."""
        return self.method not in ("GET", "DELETE")

    @property
    def redirects(self) -> bool:
        return self.status >= 300


@dataclass(frozen=True, kw_only=True, eq=False)
class DecisionTable:
    """Which of an operation's rules were written as rows. The rules and LETs alone say what the table gives."""

    policy: HitPolicy
    rows: Mapping[str, tuple[ast.expr, ...]]
    """By label, the condition of each cell other than `-`. An OTHERWISE row is not among them."""
    line: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Operation:
    name: str
    parameters: tuple[Field, ...]
    returns: Type
    doc: str = ""
    owner: str = ""
    """The record whose method it is. Its first parameter is then `self`."""
    described: bool = False
    """Only `doc` says what it does. Its rules are all examples, and nothing is known of other inputs."""
    assumptions: tuple[ast.expr, ...] = ()
    lets: tuple[Let, ...] = ()
    rules: tuple[Rule, ...] = ()
    table: DecisionTable | None = None
    route: Route | None = None
    fresh: tuple[Fresh, ...] = ()
    secrets: tuple[str, ...] = ()
    """The parameters declared as `Password`. Their type here is `str`: the text as the client sent it."""
    presence: Mapping[str, str] = field(default_factory=dict)
    """The parameters declared as `given(field)`, each with that field. Their default here is False."""
    line: int = 0

    @property
    def own_names(self) -> set[str]:
        return {each.name for each in (*self.parameters, *self.lets, *self.fresh)}

    @property
    def symbol(self) -> str:
        """As the code's module knows it."""
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def signature(self) -> str:
        written = self.parameters[1:] if self.owner else self.parameters
        defaults = {name: ast.parse(f"given({each})", mode="eval").body for name, each in self.presence.items()}
        written = (replace(each, default=defaults.get(each.name, each.default)) for each in written)
        return f"{self.symbol}({', '.join(map(str, written))}) -> {self.returns}"

    @property
    def inputs(self) -> tuple[Field, ...]:
        """The parameters that a client sends."""
        return tuple(each for each in self.parameters if each.name not in self.presence)

    @property
    def has_enums(self) -> bool:
        types = (self.returns, *(each.type for each in self.parameters))
        return any(isinstance(part, Choice) and part.enum for type in types for part in walk(type))

    @property
    def is_plain_function(self) -> bool:
        """Whether its code takes and gives the rules' own values, as all that Forge builds does."""
        return not (self.owner or self.has_enums)

    def rule(self, label: str) -> Rule:
        return next(rule for rule in self.rules if rule.label == label)


@dataclass(frozen=True, kw_only=True)
class DeclaredError:
    name: str
    message: str = ""
    status: int | None = None
    line: int = 0


@dataclass(frozen=True)
class Reference:
    """`field` holds a key of `table`, or None if it is optional."""

    field: str
    table: str
    cascade: bool = False


@dataclass(frozen=True, kw_only=True)
class Entity:
    table: str
    record: Record
    key: tuple[str, ...]
    auto: bool = False
    """Whether new keys come from NEW. The key is then one int or str."""
    unique: tuple[str, ...] = ()
    """Each on its own. None may repeat."""
    references: tuple[Reference, ...] = ()
    line: int = 0

    def field_type(self, name: str) -> Type:
        return next(each.type for each in self.record.fields if each.name == name)

    @property
    def type(self) -> DictOf:
        """The table as rules read it. A composite key is a tuple."""
        parts = tuple(map(self.field_type, self.key))
        return DictOf(TupleOf(parts) if parts[1:] else parts[0], self.record)


@dataclass(frozen=True, kw_only=True, eq=False)
class Invariant:
    """One that the file wrote out, or that an ENTITY implies. The label of those is like `users.email UNIQUE`."""

    label: str
    kind: InvariantKind = "written"
    condition: ast.expr
    because: str = ""
    line: int = 0
    column: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class FlowStep:
    """One call. Its expressions are the module's, and also see the names that earlier steps on its path gave."""

    call: ast.Call
    name: str = ""
    """What later steps call the result."""
    caller: ast.expr | None = None
    """The key or the claims of who is signed in, for this step alone."""
    time: ast.expr | None = None
    """Sets the clock, which then stands still. Each path starts at `state.EXAMPLE_TIME`."""
    outcome: ast.expr | None = None
    """What holds of `result`. With neither this nor `raises`, the call need only succeed."""
    raises: Raises | None = None
    because: str = ""
    children: tuple["FlowStep", ...] = ()
    """The alternatives for the next step."""
    line: int = 0
    column: int = 0

    @property
    def operation(self) -> str:
        return ast.unparse(self.call.func)

    def arguments(self, operation: Operation) -> dict[str, ast.expr]:
        """The arguments that the call gives, by name."""
        given = dict(zip((each.name for each in operation.parameters), self.call.args, strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in self.call.keywords}
        return given | {name: ast.Constant(True) for name, each in operation.presence.items() if each in given}


@dataclass(frozen=True, kw_only=True, eq=False)
class Flow:
    title: str
    steps: tuple[FlowStep, ...]
    """The roots of the tree."""
    line: int = 0

    @property
    def paths(self) -> list[tuple[FlowStep, ...]]:
        """From a root to each leaf, in the order written. Each starts from empty tables."""
        paths = []
        pending: list[tuple[FlowStep, ...]] = [(step,) for step in reversed(self.steps)]
        while pending:
            path = pending.pop()
            pending += [(*path, child) for child in reversed(path[-1].children)]
            paths += [] if path[-1].children else [path]
        return paths


@dataclass(frozen=True, kw_only=True, eq=False)
class Module:
    name: str
    doc: str = ""
    aliases: Mapping[str, Type] = field(default_factory=dict)
    records: tuple[Record, ...] = ()
    errors: tuple[DeclaredError, ...] = ()
    lets: tuple[Let, ...] = ()
    operations: tuple[Operation, ...] = ()
    entities: tuple[Entity, ...] = ()
    """Their records are in `records` too."""
    invariants: tuple[Invariant, ...] = ()
    caller: str = ""
    """The table that `caller` is a key of."""
    claims: Record | None = None
    """The record that `caller` is instead, where an OpenID Connect provider signs users in."""
    flows: tuple[Flow, ...] = ()
    events: tuple[Record, ...] = ()
    """They are in `records` too."""

    @property
    def is_service(self) -> bool:
        return bool(self.entities) or any(operation.route for operation in self.operations)

    def entity(self, table: str) -> Entity:
        return next(entity for entity in self.entities if entity.table == table)

    def status_of(self, error: str) -> int:
        """A built-in error, and one declared without a status, blames the request."""
        return next((each.status for each in self.errors if each.name == error and each.status), 422)

    def operation(self, name: str) -> Operation:
        return next(operation for operation in self.operations if name in (operation.name, operation.symbol))
