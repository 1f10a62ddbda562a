"""What `TYPE Money = Decimal SCALE 2` claims of a value, written out so that it is checked like any other claim."""

from dataclasses import replace

from ..model import Operation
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
