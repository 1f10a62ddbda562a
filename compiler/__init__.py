"""From an intent or a rules file to an approved project."""

from .run import Run
from .runs.attestation import Verification, sign_project, verify
from .runs.report import RunReport

__all__ = ["Run", "RunReport", "Verification", "sign_project", "verify"]
