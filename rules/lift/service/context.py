"""What a service's function is handed besides its parameters, and what the lifter remembers of its use."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..regions import Region
from .tables import Tables


@dataclass(frozen=True, kw_only=True)
class Context:
    tables: Tables
    functions: Mapping[str, str]
    """For each function that it is handed, its name in rules."""
    candidates: str = ""
    """The iterator from which a result is drawn."""
    emitter: str = ""
    """The function that takes its events."""
    is_paged: bool = False
    """Its caller makes a list of the result."""
    draws: list[Region] = field(default_factory=list)
    """Where the candidates have been used up."""
    queries: set[ast.expr] = field(default_factory=set)
    """The generators that stand for `table.rows(...)`."""

    def is_handle(self, term: ast.expr) -> bool:
        """Whether it is no value, and can only be used or passed on."""
        name = term.id if isinstance(term, ast.Name) else None
        return bool(self.tables.named(term)) or name in (self.candidates, self.emitter, *self.functions)
