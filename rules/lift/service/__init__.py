"""The lifter for a service's operations. Their tables are arguments, and writes to them become DO lines."""

from .operations import lift_operation

__all__ = ["lift_operation"]
