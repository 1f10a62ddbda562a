"""From an intent or a rules file to an approved project."""

from .report.model import RunReport
from .runs.attestation import Verification, sign_project, verify
from .runs.run import Run

__all__ = ["Run", "RunReport", "Verification", "sign_project", "verify"]
