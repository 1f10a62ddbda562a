"""What a description says of each part of a report."""

from ..model import RunReport


def is_checked(report: RunReport) -> bool:
    """Whether the run has come through its tests and gates, to its last approval or beyond."""
    return report.waiting_for == "release" or report.status == "done"
