"""One thing that a change touches, and what must be seen of it before it can be called the same."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...sandbox.guest.source import last_name
from ..behaviour import Behaviour
from ..changed_lines import changed_lines
from ..guest.differential.records import CALL, Function, Span, Subject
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
    def function(self) -> Function:
        return Function(self.path, self.part.module, self.part.name)

    @property
    def spans(self) -> list[Span]:
        spans = [span for each in self.changed for span in spans_of(self.path, each)]
        return list(dict.fromkeys([*spans, *(Span(self.path, -each.lineno, -each.lineno) for each in self.lambdas)]))

    @property
    def statements(self) -> list[tuple[Any, str]]:
        return [each for node in self.version.functions(self.part) for each in statements(node)]

    def require_uses(self, names: Iterable[str]) -> None:
        """The statements that read one of `names` must run."""
        wanted = set(names)
        for statement, _ in self.statements:
            if statement not in self.changed and wanted & mentioned(_leaves(statement)):
                self.changed.append(statement)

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
        within = (node for each in self.sides for part in each.nodes for node in ast.walk(part))
        return Subject(
            self.key,
            side.function,
            self.kind,
            spans=[*side.spans, *side.reached],
            literals=self._literals(changed) if self.kind == CALL else (),
            types=list(dict.fromkeys(name for node in changed for name in _types_asked(node))),
            attributes=list(dict.fromkeys(node.attr for node in within if isinstance(node, ast.Attribute))),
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
    """A function's nodes, and those of the constants that it names."""
    names, parts = mentioned(side.nodes), side.version.outline(side.part.module).parts
    named = [node for name, nodes in parts.items() if name.rpartition(".")[2] in names for node in nodes]
    values = [node for node in named if isinstance(node, ast.Assign) or not side.nodes]
    values += [node for cause in causes if cause for node in cause.sides[at].nodes]
    values += [node for node in named if node not in values and getattr(node, "name", "").startswith("_")]
    return (each for node in (*side.nodes, *values) for each in ast.walk(node))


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
        case ast.ExceptHandler(kinds) if kinds and {"TypeError", "AttributeError"} & mentioned([kinds]):
            return _ANY_TYPE
    return ()


def _leaves(statement: ast.AST) -> list[ast.AST]:
    return [each for each in expressions(statement) if isinstance(each, ast.Name | ast.Attribute)]


def _lambdas(nodes: Iterable[ast.AST]) -> list[ast.Lambda]:
    return [each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Lambda)]
