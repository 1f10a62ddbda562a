"""What `TYPE Money = Decimal SCALE 2` claims of a value, written out so that it is checked like any other claim."""

import ast
from dataclasses import replace

from ..diagnostics import Span
from ..model import Module, Operation, Rule
from ..names import unused
from ..syntax.statements import OperationSyntax
from ..types import Scalar, Type
from .claims import claim_within, placed


def scale_claim(value: str, type: Type) -> str:
    """`round` would not do, since it fails on a long number."""
    if isinstance(type, Scalar) and type.scale is not None:
        return f"round_half_up({value}, {type.scale}) == {value}"
    return ""


def assume_scales(operation: Operation, syntax: OperationSyntax) -> Operation:
    """A service refuses a call that breaks an ASSUME."""
    claims = (claim_within(each.name, each.type, scale_claim) for each in operation.parameters)
    implied = (placed(claim, field.name) for claim, field in zip(claims, syntax.parameters, strict=True) if claim)
    return replace(operation, assumptions=(*implied, *operation.assumptions))


def with_scaled_results(module: Module) -> Module:
    """For the solver alone: with a rule for each result that has a scale. The rules as written then imply it."""
    operations = tuple(map(_with_scaled_result, module.operations))
    return module if operations == module.operations else replace(module, operations=operations)


def _with_scaled_result(operation: Operation) -> Operation:
    if not (claim := claim_within("result", operation.returns, scale_claim)):
        return operation
    label = unused("SCALE", {rule.label for rule in operation.rules})
    outcome: ast.expr = placed(claim, Span(operation.line, 1, 0))
    rule = Rule(label=label, kind="always", outcome=outcome, line=operation.line)
    return replace(operation, rules=(*operation.rules, rule))
