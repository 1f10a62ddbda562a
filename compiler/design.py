"""What a service's first approval shows beside its rules: what is assumed, the tables, the API and the user flows."""

from pydantic import BaseModel


class Column(BaseModel):
    name: str
    type: str
    marks: list[str]
    """Such as `key`, `unique`, or the table that it refers to."""


class Table(BaseModel):
    name: str
    row: str
    columns: list[Column]


class Invariant(BaseModel):
    id: str
    text: str
    because: str


class Contract(BaseModel):
    operation: str
    route: str
    callers: str = ""
    """Who may call it, as far as its rules show that."""
    request: list[str]
    response: str
    errors: list[str]
    """Those that the rules declare, each with its status and its rules."""


class Step(BaseModel):
    """A call, or else a fork with each of the ways on."""

    text: str = ""
    branches: list[list["Step"]] = []


class Flow(BaseModel):
    title: str
    steps: list[Step]


class Event(BaseModel):
    name: str
    fields: list[str]
    rules: list[str]
    """The labels of those that emit it."""


class Design(BaseModel):
    tables: list[Table]
    invariants: list[Invariant]
    caller: str
    """The table of those who sign in, if any."""
    claims: list[str] = []
    """The fields of `caller`, where an OpenID Connect provider signs users in."""
    commands: list[str] = []
    """The signatures of the operations that an operator runs from a shell."""
    contracts: list[Contract]
    flows: list[Flow]
    events: list[Event] = []
    assumptions: list[str] = []
    """What the rules file says, in comments, that it takes for granted."""
