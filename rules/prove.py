"""Proves code against its rules: the code is lifted, and the solver compares the two. Nothing is run."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .diagnostics import quote
from .infer import notes_on
from .lift import Linked, Refused, lift_as_declared, lift_operation
from .model import Module, Operation
from .names import free_names
from .solver.refinement import Refinement, refines
from .state import expressions_of, is_stateful
from .type_relations import NUMBERS, plain, required, walk
from .typecheck.functions import FUNCTIONS
from .types import DATE, DATETIME, DECIMAL, FLOAT, TIMEDELTA, Type

_OVERFLOWING = (FLOAT, DATE, DATETIME, TIMEDELTA)
_Types = Mapping[ast.AST, Type]


@dataclass(frozen=True)
class Proof:
    rules: Mapping[str, Refinement]
    has_decimals: bool
    """The code computes with Decimals, so the proof speaks of calls that stay within their 28 digits."""


def prove(module: Module, operation: Operation, linked: Linked) -> Proof:
    """It holds of the linked text. Whether that is what runs is for the caller to show. Raises Refused."""
    has_state = is_stateful(module, operation)
    lifted = lift_operation(linked, module, operation) if has_state else lift_as_declared(linked, operation)
    code = lifted.module
    types = dict(_typed_nodes(code, code.operation(operation.name)))
    for node in types:
        _check_step(node, types)
    if any(plain(part) in NUMBERS for part in walk(operation.returns)):
        _check_outcomes(operation)
    computed = {required(type) for node, type in types.items() if _computes(node)}
    may_overflow = not computed.isdisjoint(_OVERFLOWING)
    found = refines(module, code, operation.name, may_overflow=may_overflow, overflows_early=lifted.overflows_early)
    return Proof(found, DECIMAL in computed)


def _typed_nodes(module: Module, operation: Operation) -> Iterator[tuple[ast.AST, Type]]:
    """All that depends on the arguments. The module's own LETs are constants, which the solver evaluates."""
    for root in (*(let.value for let in operation.lets), *expressions_of(operation)):
        types = notes_on(module, operation, root).types
        yield from ((node, types[node]) for node in ast.walk(root) if node in types)


def _computes(node: ast.AST) -> bool:
    match node:
        case ast.Call(_, arguments, keywords) if not isinstance(node.func, ast.Attribute):
            return not all(isinstance(each, ast.Constant) for each in (*arguments, *(k.value for k in keywords)))
    return isinstance(node, ast.BinOp | ast.Call)


def _check_step(node: ast.AST, types: _Types) -> None:
    """The solver knows a number by its value alone, so to it 1.0 and 1.00 are one, and so are 0.0 and -0.0."""
    if any({DECIMAL, FLOAT}.intersection(walk(types[each])) for each in _printed(node) if each in types):
        raise Refused(f"The solver cannot tell how {quote(node)} spells its number.")
    match node:
        case ast.Call(ast.Attribute(_, "quantize"), arguments) if not _is_decimal_literal(arguments[:1]):
            raise Refused(f"The places that {quote(node)} rounds to are not fixed.")
        case ast.Call(ast.Name("sum")) if types[node] == FLOAT:
            raise Refused("A sum of floats depends on the version of Python.")


def _printed(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(ast.Name("str"), values):
            return values
        case ast.JoinedStr(pieces):
            return [each.value for each in pieces if isinstance(each, ast.FormattedValue)]
    return []


def _is_decimal_literal(arguments: list[ast.expr]) -> bool:
    match arguments:
        case [ast.Call(ast.Name("Decimal"), [ast.Constant(str())])]:
            return True
    return False


def _check_outcomes(operation: Operation) -> None:
    """Code may return 5 where `Decimal(5)` or 5.0 is declared. Few operations can tell, and these are they."""
    for rule in operation.rules:
        for node in ast.walk(rule.outcome) if rule.outcome else ():
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod | ast.Pow):
                is_telling = not {DECIMAL, FLOAT}.isdisjoint(walk(operation.returns))
            else:
                is_telling = bool(_printed(node)) or _is_foreign_call(node)
            if is_telling and "result" in free_names(node) | _results_within(rule.outcome):
                raise Refused(f"Rule {rule.label} may tell apart two results that are equal.")


def _results_within(outcome: ast.expr | None) -> set[str]:
    """`result`, if a comprehension gives its items other names."""
    clauses = (node for node in ast.walk(outcome) if isinstance(node, ast.comprehension)) if outcome else ()
    return set().union(*(free_names(clause.iter) for clause in clauses))


def _is_foreign_call(node: ast.AST) -> bool:
    """A call of a LET or an operation, which may do any of that."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id not in FUNCTIONS
