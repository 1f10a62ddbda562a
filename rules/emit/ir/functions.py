"""A function to be written: guarded statements, of which the first whose guard holds decides."""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...types import Field, Type
from ..ast_utils import TRUE, call, decisions, is_constant, map_children
from ..docstrings import docstring
from .typed import as_parameter, typed, variables


@dataclass(frozen=True)
class Step:
    condition: ast.expr
    action: ast.stmt
    label: str = ""
    """The rule that the step carries out."""

    @property
    def guarded(self) -> bool:
        return not is_constant(self.condition, True)

    @cached_property
    def cost(self) -> int:
        """What the step adds to a function's cyclomatic complexity."""
        return (1 if self.guarded else 0) + decisions(self.condition) + decisions(self.action)

    def changed(self, change: Callable[[ast.expr], ast.expr]) -> "Step":
        return Step(change(self.condition), map_children(self.action, change), self.label)


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[Field, ...]
    returns: Type | None
    steps: tuple[Step, ...]
    doc: tuple[str, ...] = ()
    """Paragraphs."""

    @property
    def value(self) -> ast.expr | None:
        """What the function returns, if it is one expression."""
        action = self.steps[0].action
        return action.value if len(self.steps) == 1 and isinstance(action, ast.Return) else None

    @property
    def header(self) -> str:
        only_checks = not self.returns and not any(isinstance(step.action, ast.Return) for step in self.steps)
        returns = f" -> {self.returns}" if self.returns or only_checks else ""
        line = f"def {self.name}({', '.join(map(str, self.parameters))}){returns}:"
        return f"{line}\n{docstring(self.doc, 4)}" if any(self.doc) else line

    def with_steps(self, steps: Iterable[Step]) -> "Function":
        return replace(self, steps=tuple(steps))


def returning(value: ast.expr, condition: ast.expr = TRUE, label: str = "") -> Step:
    return Step(condition, ast.Return(value), label)


def helper(
    name: str, steps: Sequence[Step], returns: Type | None, order: Sequence[Field], doc: str = ""
) -> tuple[Function, ast.Call]:
    """A function that takes the variables which the steps use, those of `order` first, and the call to it."""
    places = {parameter.name: place for place, parameter in enumerate(order)}
    used = variables(*(node for step in steps for node in (step.condition, step.action)))
    used.sort(key=lambda variable: places.get(variable.id, len(places)))
    function = Function(name, tuple(map(as_parameter, used)), returns, tuple(steps), (doc,))
    return function, typed(call(name, *used), returns)
