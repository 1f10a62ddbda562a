"""Comparing old code with new in the sandbox: what a change does, and what a function's versions do on one input."""

from ..behaviour import Behaviour, Example
from ..guest.differential.records import OLD, Claim, Function, Pin, Probe, Question, Suite, Trial
from .comparison import compare, list_changes
from .probing import probe, run_tests
from .selection import Reaching, reaching_in
from .sessions import Revision

__all__ = [
    "OLD",
    "Behaviour",
    "Claim",
    "Example",
    "Function",
    "Pin",
    "Probe",
    "Question",
    "Reaching",
    "Revision",
    "Suite",
    "Trial",
    "compare",
    "list_changes",
    "probe",
    "reaching_in",
    "run_tests",
]
