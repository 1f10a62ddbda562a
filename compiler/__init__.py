"""From an intent or a rules file to an approved project."""

from .report.model import RunReport
from .run import Run
from .runs.attestation import Verification, sign_project, verify

__all__ = ["Run", "RunReport", "Verification", "sign_project", "verify"]
