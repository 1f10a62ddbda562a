"""How two versions of a module's rules differ: proved the same, or the ranges of inputs where they are not."""

from .changes import ModuleDiff, OperationDiff, diff_modules, diff_operation

__all__ = ["ModuleDiff", "OperationDiff", "diff_modules", "diff_operation"]
