"""The ten gates, and `check`, which runs them on a folder."""

from ..core.findings import Finding
from .results import GateResult, Report
from .runner import check

__all__ = ["Finding", "GateResult", "Report", "check"]
