"""A service from a small model, which is asked one small thing at a time. The rules are derived from its answers."""

from .steps import design, is_designed, is_wanted, redesign

__all__ = ["design", "is_designed", "is_wanted", "redesign"]
