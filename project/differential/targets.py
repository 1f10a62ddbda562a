"""One thing that a change touches, and what must be seen of it before it can be called the same."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from ...sandbox.guest.source import Function as Definition
from ...sandbox.guest.source import definitions, last_name
from ..behaviour import Behaviour
from ..changed_lines import changed_lines
from ..guest.differential.records import CALL, CAUSE, Function, Span, Subject
from .meaning import expressions, spans_of, statements
from .versions import Part, Version, mentioned

HELPER, CODE = "helper", "code"
"""Kinds of target that are not observed: a function that only its callers can vouch for, and anything else."""
_ANY_TYPE = ("None", "int", "str", "list", "dict", "float", "bytes", "tuple")


@dataclass(eq=False)
class Side:
    """A target as one version has it."""

    version: Version
    part: Part
    changed: list[Any] = field(default_factory=list)
    """The statements that must run."""
    lambdas: list[ast.Lambda] = field(default_factory=list)
    """The changed ones, which must be called."""
    reached: list[Span] = field(default_factory=list)
    """Those of the helpers that it calls."""

    @property
    def path(self) -> str:
        return self.version.paths.get(self.part.module, "")

    @property
    def nodes(self) -> list[ast.stmt]:
        return self.version.nodes(self.part)

    @property
    def functions(self) -> list[Definition]:
        return self.version.functions(self.part)

    @property
    def meaning(self) -> list[str]:
        return self.version.outline(self.part.module).meaning(self.part.name)

    @property
    def function(self) -> Function:
        return Function(self.path, self.part.module, self.part.name)

    @property
    def spans(self) -> list[Span]:
        spans = [span for each in self.changed for span in spans_of(self.path, each)]
        return list(dict.fromkeys([*spans, *(Span(self.path, -each.lineno, -each.lineno) for each in self.lambdas)]))

    @property
    def statements(self) -> list[tuple[Any, str]]:
        return [each for node in self.functions for each in statements(node)]

    def require_uses(self, names: Iterable[str]) -> None:
        """The statements that read one of `names` must run."""
        wanted = set(names)
        for statement, _ in self.statements:
            if statement not in self.changed and wanted & mentioned(_leaves_of(expressions(statement))):
                self.changed.append(statement)

    def reach_helpers(self, helpers: Sequence["Side"]) -> None:
        """The search for a function's inputs also aims at the lines of the helpers that it may call."""
        names = mentioned(self.nodes)
        while called := [each for each in helpers if not names.isdisjoint(each.part.name.split("."))]:
            self.reached += chain(*(each.spans for each in called))
            names |= mentioned(chain(*(each.nodes for each in called)))
            helpers = [each for each in helpers if each not in called]

    def require_changes(self, other: "Side") -> None:
        mine, theirs = self.statements, other.statements
        numbered = ([(at, 0, text) for at, (_, text) in enumerate(each)] for each in (theirs, mine))
        self.changed += [mine[at][0] for at in sorted(changed_lines(*numbered))]
        known = {ast.dump(each) for each in _lambdas(other.nodes)}
        self.lambdas = [each for each in _lambdas(self.nodes) if ast.dump(each) not in known]


class Sides(NamedTuple):
    old: Side
    new: Side


@dataclass(eq=False)
class Target:
    kind: str
    sides: Sides
    caveat: str = ""
    """Why it cannot be called the same, even if no difference is found."""
    proof: str = ""
    """Why it is the same, with no need to run it."""
    is_silent: bool = False
    """It gets an entry only if it is not the same."""
    is_edited: bool = True
    """Its own code changed, and not only what it reads."""
    hints: list[ast.stmt] = field(default_factory=list)
    """Changed statements elsewhere that may decide its value."""
    causes: list["Target | None"] = field(default_factory=list)
    """The constants that it reads, of those that may have changed. None stands for any other name."""

    @property
    def part(self) -> Part:
        return self.sides.new.part

    @property
    def key(self) -> str:
        return f"{self.kind} {self.part}"

    @property
    def is_observed(self) -> bool:
        return self.kind not in (HELPER, CODE) and not self.proof

    def entry(self, **fields: Any) -> Behaviour:
        new, old = self.sides.new, self.sides.old
        line = getattr(next(iter(new.nodes), None), "lineno", 0)
        kind = CALL if self.kind == HELPER else self.kind
        return Behaviour(symbol=str(self.part), path=new.path or old.path, line=line, kind=kind, **fields)

    def subject(self, side: Side) -> Subject:
        changed = [node for each in self.sides for statement in each.changed for node in expressions(statement)]
        old, new = map(_nested_names, self.sides)
        return Subject(
            self.key,
            side.function,
            self.kind,
            spans=[*side.spans, *side.reached],
            literals=self._literals(changed) if self.kind == CALL else (),
            types=list(dict.fromkeys(chain(*map(_types_asked, changed)))),
            attributes=self._attributes(changed),
            closures=sorted(old & new),
        )

    def _attributes(self, changed: Sequence[ast.AST]) -> list[str]:
        """Those of the changed statements come first."""
        old, new = (side.version.constructor_arguments(side.part.module) for side in self.sides)
        stored, first = {name for name, _ in old & new}, mentioned(_leaves_of(changed))
        names = mentioned([*self.sides.old.nodes, *self.sides.new.nodes])
        return sorted(
            (each for each in names if each[0] != "_" or each in stored), key=lambda each: (each not in first, each)
        )

    def _literals(self, changed: Sequence[ast.AST]) -> list[object]:
        """Those that only one version has come first, then those of the changed statements, and then the rest."""
        old, new = (list(_constants(_with_constants(side, self.causes, at))) for at, side in enumerate(self.sides))
        either = [each for each in (*new, *old) if each not in old or each not in new]
        hinted = constants_in(node for each in self.causes if each for node in each.hints)
        return list(dict.fromkeys([*hinted, *either, *_constants(changed), *new]))[:200]


def constants_in(nodes: Iterable[ast.AST]) -> list[object]:
    return list(_constants(each for node in nodes for each in ast.walk(node)))


def _with_constants(side: Side, causes: Iterable[Target | None], at: int) -> Iterator[ast.AST]:
    """A function's nodes, and those of the constants and private functions that it names."""
    names, parts = mentioned(side.nodes), side.version.outline(side.part.module).parts
    named = chain(*(nodes for name, nodes in parts.items() if name.rpartition(".")[2] in names))
    used = (node for node in named if isinstance(node, ast.Assign) or getattr(node, "name", "").startswith("_"))
    changed = chain(*(cause.sides[at].nodes for cause in causes if cause))
    return chain(*map(ast.walk, (*side.nodes, *changed, *used)))


def _nested_names(side: Side) -> set[str]:
    return {each.name for node in side.functions for _, each in definitions(node)}


def _constants(nodes: Iterable[ast.AST]) -> Iterator[object]:
    for node in nodes:
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                yield -number
            case ast.Constant(value) if type(value) in (int, float, str, bytes):
                yield value


def _types_asked(node: ast.AST) -> Sequence[str]:
    match node:
        case ast.Compare(_, _, [ast.Constant(None)]):
            return ["None"]
        case ast.Call(ast.Name("isinstance"), [_, kinds]):
            return [last_name(each) for each in ast.walk(kinds)]
        case ast.Call(ast.Name("iter" | "tee" | "callable" as name)):
            return ["Callable" if name == "callable" else "iter"]
        case ast.Raise(_, ast.expr()):
            return [CAUSE]
        case ast.Call(ast.Name("getattr" | "hasattr")):
            return ["Callable", "iter"]
        case ast.ExceptHandler(kinds) if kinds and {"TypeError", "AttributeError"} & mentioned([kinds]):
            return _ANY_TYPE
    return ()


def _leaves_of(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    return [each for each in nodes if isinstance(each, ast.Name | ast.Attribute)]


def _lambdas(nodes: Iterable[ast.AST]) -> list[ast.Lambda]:
    return [each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Lambda)]
