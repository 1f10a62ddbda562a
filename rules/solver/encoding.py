"""Unknown values in Z3, and reading them back."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from ..model import Operation
from ..types import Type
from .session import Session
from .symbolic.basics import equal
from .symbolic.expressions import Translator
from .symbolic.logic import Term, all_of, any_of, negate
from .symbolic.table import Table
from .symbolic.theory import Theory
from .symbolic.unknowns import Unknowns, lift, longer_than
from .symbolic.values import Value


class Encoding:
    """Values of the given types, with collections of up to `size` items, or of any size for None."""

    def __init__(self, session: Session, operation: Operation, types: Mapping[str, Type], size: int | None) -> None:
        self.operation = operation
        self.size = size
        self.theory = Theory(session.context)
        self.translator = Translator(self.theory, session.module, session.evaluator)
        self.unknowns = Unknowns(self.theory, size)
        self.values = {name: self.unknowns.make(type, name) for name, type in types.items()}

    @cached_property
    def table(self) -> Table:
        """The operation's rules, where the values are its arguments."""
        return Table(self.translator, self.operation, self.values)

    def results(self, unknowns: Unknowns, count: int) -> Iterator[Value]:
        return (unknowns.make(self.operation.returns, f"result!{index}") for index in range(count))

    def longer_than(self, size: int, others: list[Value]) -> Term:
        return any_of(longer_than(self.theory, value, size) for value in (*self.values.values(), *others))

    def differs_from(self, plain: Mapping[str, Any]) -> Term:
        same = (equal(self.theory, value, lift(self.theory, plain[name])) for name, value in self.values.items())
        return negate(all_of(same))
