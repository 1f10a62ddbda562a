"""`forge bench`: graded tasks for the bare model and for the same model inside Forge, judged by hidden tests."""

from .results import Result, Results
from .runner import run_bench

__all__ = ["Result", "Results", "run_bench"]
