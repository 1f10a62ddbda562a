"""A service's design as a value. Who may read, add and delete follows from it, whatever a model has put into it."""

from dataclasses import dataclass, field
from typing import Literal

from inflection import camelize

from ....rules.model import Operation
from .wording import plural

Kind = Literal["str", "url", "int", "Decimal", "bool", "date", "datetime", "list[str]"]
Readers = Literal["owner", "parent's owner", "anyone"]
NUMBERS = ("int", "Decimal")
TIMES = ("date", "datetime")
TEXTS = ("str", "url")


@dataclass(eq=False)
class Field:
    name: str
    kind: Kind
    choices: tuple[str, ...] = ()
    """The values that a text may have. It starts at the first."""
    is_stepwise: bool = False
    """It only moves from one choice to the next."""
    low: int | None = None
    high: int | None = None
    """Of a number, or of a text's length."""
    is_unique: bool = False
    is_counter: bool = False
    filter: Literal["exact", "within", None] = None
    """How a list may be narrowed by it: `within` is for a part of a text, an item of a list, or a range of times."""


@dataclass(frozen=True)
class View:
    kind: Literal["count", "total", "average", "ranking", "overdue", "upcoming"]
    because: str
    field: Field | None = None
    parent: "Thing | None" = None
    """For a count of all the rows that belong to one row of this. The field then narrows it to one value."""


@dataclass(frozen=True)
class Action:
    """A function of one row's fields. It is handed no table, so it can reach nobody else's row."""

    operation: Operation
    changes: Field | None = None
    """Where its result is stored, if it is."""


@dataclass(eq=False)
class Thing:
    name: str
    fields: list[Field] = field(default_factory=list)
    parents: list["Thing"] = field(default_factory=list)
    readers: Readers = "owner"
    is_open: bool = False
    """Users may add one to a public parent that is not theirs."""
    has_code: bool = False
    """Its key is random, and whoever has the key may open it."""
    redirect: Field | None = None
    expiry: Field | None = None
    is_log: bool = False
    """Nobody owns one: the service adds it whenever its parent is opened by its code."""
    once_for: "Thing | None" = None
    is_pair: bool = False
    """No two have the same two parents."""
    span: tuple[Field, Field] | None = None
    """The second is never before the first."""
    capacity: "tuple[Thing, Field] | None" = None
    period: "tuple[Thing, Field, Field] | None" = None
    """No two of one parent overlap between these fields."""
    order: tuple[str, bool] | None = None
    """The field by which a list is sorted, and whether the greatest comes first."""
    views: list[View] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    because: dict[object, str] = field(default_factory=dict)
    """The user's words, by the field that they restrict or the attribute that they set."""

    @property
    def table(self) -> str:
        return plural(self.name)

    @property
    def record(self) -> str:
        return camelize(self.name)

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    @property
    def key(self) -> str:
        return "code" if self.has_code else "id"

    @property
    def key_type(self) -> str:
        return "str" if self.has_code else "int"

    @property
    def reference(self) -> str:
        """The name of a field that refers to one."""
        return f"{self.name}_{self.key}"

    @property
    def ancestors(self) -> list["Thing"]:
        return list(dict.fromkeys(each for parent in self.parents for each in (*parent.ancestors, parent)))

    @property
    def is_public(self) -> bool:
        return self.readers == "anyone" and all(each.is_public for each in self.parents)

    @property
    def hosts(self) -> list["Thing"]:
        """The parents that may be another user's."""
        return [each for each in self.parents if self.is_open and each.is_public]

    def fields_of(self, *kinds: Kind) -> list[Field]:
        return [each for each in self.fields if each.kind in kinds]


@dataclass
class Blueprint:
    module: str
    description: str
    things: list[Thing]
    has_accounts: bool = True
    """Without them nothing has an owner, so nothing can be listed, changed or deleted."""
    admits_guests: bool = False
    """What every user may read needs no account."""
    assumptions: list[str] = field(default_factory=list)

    @property
    def entered(self) -> list[Thing]:
        """What people add, with parents before their children."""
        return sorted((each for each in self.things if not each.is_log), key=lambda each: len(each.ancestors))

    @property
    def logs(self) -> list[Thing]:
        return [each for each in self.things if each.is_log]

    def children(self, thing: Thing) -> list[Thing]:
        return [each for each in self.things if thing in each.parents]

    def remove(self, thing: Thing) -> None:
        for each in self.children(thing):
            each.parents.remove(thing)
        self.things.remove(thing)

    def cascades(self, child: Thing, parent: Thing) -> bool:
        """Whether deleting a parent may delete its children: only if all that goes is the same user's."""
        return parent not in child.hosts and all(self.cascades(each, child) for each in self.children(child))
