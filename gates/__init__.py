"""The ten gates, and `check`, which runs them on a folder."""

from ..core.findings import Finding
from .engine.runner import check
from .results import GateResult, Report

__all__ = ["Finding", "GateResult", "Report", "check"]
