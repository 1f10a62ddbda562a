"""What each statement says, before any name is looked up. Types are still the expressions that spell them."""

import ast
from dataclasses import dataclass, field

from ..model import FlowStep, HitPolicy, Invariant, Rule
from .cells import InputCell, Spelling
from .tokens import Token


@dataclass(frozen=True)
class MarkSyntax:
    """AUTO, UNIQUE, or REFERENCES with its table."""

    word: Token
    table: Token | None
    cascade: bool


@dataclass(frozen=True)
class FieldSyntax:
    name: Token
    annotation: ast.expr
    default: ast.expr | None
    marks: tuple[MarkSyntax, ...] = ()


@dataclass(frozen=True)
class ModuleSyntax:
    parts: tuple[Token, ...]
    doc: str


@dataclass(frozen=True)
class AliasSyntax:
    name: Token
    annotation: ast.expr
    is_enum: bool = False
    scale: Token | None = None


@dataclass(frozen=True)
class BandsSyntax:
    name: Token
    start: Token
    end: Token
    is_inclusive: bool
    """Whether it says THROUGH, so that a band holds its end."""
    groups: tuple[Token, ...]


@dataclass(frozen=True)
class ImportSyntax:
    """FROM with its names, or the IMPORTED that heads the copies of them."""

    word: Token
    path: str
    names: tuple[Token, ...] = ()


@dataclass(frozen=True)
class RecordSyntax:
    name: Token
    fields: tuple[FieldSyntax, ...]
    doc: str


@dataclass(frozen=True)
class EntitySyntax:
    table: Token
    record: RecordSyntax
    key: tuple[Token, ...]


@dataclass(frozen=True)
class InvariantSyntax:
    invariant: Invariant
    label: Token


@dataclass(frozen=True)
class RouteSyntax:
    method: Token
    path: Token
    status: Token | None


@dataclass(frozen=True)
class FreshSyntax:
    name: Token
    table: Token


@dataclass(frozen=True)
class ErrorSyntax:
    name: Token
    message: str
    status: Token | None = None


@dataclass(frozen=True)
class LetSyntax:
    name: Token
    parameters: tuple[FieldSyntax, ...] | None
    value: ast.expr


@dataclass(frozen=True)
class RuleSyntax:
    rule: Rule
    label: Token
    unless: tuple[Token, ...]
    error: Token | None


@dataclass(frozen=True)
class HeaderSyntax:
    inputs: tuple[ast.expr, ...]
    outputs: dict[str, ast.expr]
    """By the field of the result that each column gives, which is empty for all of it."""
    has_reasons: bool

    @property
    def width(self) -> int:
        return 1 + len(self.inputs) + len(self.outputs) + int(self.has_reasons)


@dataclass(frozen=True)
class RowSyntax:
    label: Token
    cells: tuple[InputCell, ...]
    values: tuple[ast.expr, ...]
    because: str
    is_default: bool
    """Whether it says OTHERWISE."""


@dataclass
class TableSyntax:
    word: Token
    policy: HitPolicy
    header: HeaderSyntax | None = None
    rows: list[RowSyntax] = field(default_factory=list)
    spellings: dict[int, list[Spelling]] = field(default_factory=dict)
    """For the formatter: the cells of the header and of each row, by line. Markdown's `|---|` has none."""

    @property
    def expressions(self) -> list[ast.expr]:
        tests = (value for row in self.rows for cell in row.cells for test in cell.tests for _, value in test)
        values = (value for row in self.rows for value in row.values)
        return [*(self.header.inputs if self.header else ()), *tests, *values]


@dataclass(frozen=True)
class StepSyntax:
    step: FlowStep
    label: Token | None
    after: Token | None
    name: Token | None
    error: Token | None


@dataclass(frozen=True)
class FlowSyntax:
    word: Token
    title: str
    steps: list[StepSyntax] = field(default_factory=list)


@dataclass
class OperationSyntax:
    name: Token
    parameters: tuple[FieldSyntax, ...]
    returns: ast.expr
    doc: str
    assumptions: list[ast.expr] = field(default_factory=list)
    lets: list[LetSyntax] = field(default_factory=list)
    rules: list[RuleSyntax] = field(default_factory=list)
    fresh: list[FreshSyntax] = field(default_factory=list)
    route: RouteSyntax | None = None
    described: Token | None = None
    table: TableSyntax | None = None
    owner: Token | None = None
    """The record whose method it is. Its first parameter is then `self`."""

    @property
    def rows(self) -> list[RowSyntax]:
        return self.table.rows if self.table else []


@dataclass
class FileSyntax:
    module: ModuleSyntax | None = None
    types: list[AliasSyntax | RecordSyntax] = field(default_factory=list)
    errors: list[ErrorSyntax] = field(default_factory=list)
    lets: list[LetSyntax] = field(default_factory=list)
    operations: list[OperationSyntax] = field(default_factory=list)
    entities: list[EntitySyntax] = field(default_factory=list)
    """Their records are in `types` too."""
    events: list[RecordSyntax] = field(default_factory=list)
    """They are in `types` too."""
    invariants: list[InvariantSyntax] = field(default_factory=list)
    caller: Token | None = None
    flows: list[FlowSyntax] = field(default_factory=list)
    bands: list[BandsSyntax] = field(default_factory=list)
    imports: list[ImportSyntax] = field(default_factory=list)
    copies: list[ImportSyntax] = field(default_factory=list)

    # What the formatter needs to print the same tokens again.
    tokens: list[Token] = field(default_factory=list)
    keywords: set[Token] = field(default_factory=set)
    code: set[Token] = field(default_factory=set)
    paths: set[Token] = field(default_factory=set)
    starts: dict[Token, bool] = field(default_factory=dict)
    """The first token of each statement, and whether that statement belongs to an operation or a flow."""

    @property
    def is_service(self) -> bool:
        return bool(self.entities) or any(operation.route for operation in self.operations)
