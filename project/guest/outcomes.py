"""From pytest's reports on the phases of one test to its outcome."""

from __future__ import annotations

from typing import Any

from .records import FAILED, PASSED, SKIPPED, XFAILED


class Outcome:
    """A test has passed only once its body was called."""

    def __init__(self) -> None:
        self.outcome, self.reason = SKIPPED, "it was not called"

    def note(self, report: Any) -> None:
        if self.outcome == FAILED:
            return
        if report.failed:
            self.outcome, self.reason = FAILED, cause(report)
        elif hasattr(report, "wasxfail"):
            self.outcome, self.reason = XFAILED, str(report.wasxfail)
        elif report.skipped and report.when != "teardown":
            self.outcome, self.reason = SKIPPED, skip_reason(report)
        elif report.passed and report.when == "call":
            self.outcome, self.reason = PASSED, ""


def cause(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)[-2000:] or "failed"


def skip_reason(report: Any) -> str:
    reason = str(report.longrepr[-1]) if isinstance(report.longrepr, tuple) else ""
    return reason.replace("Skipped", "", 1).lstrip(": ")[:300]
