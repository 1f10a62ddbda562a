"""The in-toto statement that binds the two approvals to the files, and the check that it still holds."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from ...core.errors import BlockedError, UsageError
from ...core.findings import Finding
from . import store
from .journal import Journal
from .report import Approval, RunReport
from .tree import ATTESTATION, Files, hashes, hashes_on_disk, tree_hash

PREDICATE = "urn:forge-compiler:attestation:v1"


class _Digest(BaseModel):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class _Subject(BaseModel):
    name: str
    digest: _Digest


class _Predicate(BaseModel):
    forge: str
    run: str
    rules_file: str
    approvals: list[Approval]
    evidence: dict[str, Any]


class _Statement(BaseModel, validate_by_name=True):
    type: Literal["https://in-toto.io/Statement/v1"] = Field("https://in-toto.io/Statement/v1", alias="_type")
    subject: list[_Subject] = Field(min_length=1)
    predicateType: str
    predicate: _Predicate


@dataclass(frozen=True)
class Verification:
    run: str
    files: int
    approvals: tuple[Approval, ...]
    journal_checked: bool
    """This machine holds the run's journal, so the approvals were compared with it too."""
    findings: tuple[Finding, ...]

    @property
    def verified(self) -> bool:
        return not self.findings


def attest(report: RunReport, files: Files) -> str:
    evidence = {
        "operations": {"__all__": {"name", "checked", "written_by", "attempts"}},
        "rules": {"__all__": {"id", "test", "evidence", "detail"}},
        "gates": {"__all__": {"name", "status", "reason"}},
        **dict.fromkeys(("rule_mutation", "assumptions", "models", "sandbox"), True),
    }
    statement = _Statement.model_validate(
        {
            "subject": [{"name": path, "digest": {"sha256": value}} for path, value in hashes(files).items()],
            "predicateType": PREDICATE,
            "predicate": {
                "forge": version("forge-compiler"),
                "run": report.run,
                "rules_file": f"rules/{report.module}.rules",
                "approvals": report.approvals,
                "evidence": report.model_dump(mode="json", include=evidence),
            },
        }
    )
    return statement.model_dump_json(indent=2, by_alias=True) + "\n"


def verify(folder: str | Path) -> Verification:
    """Check that the rules and files in `folder` are those that were approved. Runs nothing."""
    root = Path(folder)
    statement = _read(root)
    approved = {subject.name: subject.digest.sha256 for subject in statement.subject}
    try:
        present = hashes_on_disk(root)
    except OSError as error:
        raise UsageError(f"{root} cannot be read: {error}.", "Check its permissions.") from error
    recorded = _journal_approvals(statement.predicate.run)
    findings = _differences(approved, present) + _unapproved(statement.predicate, approved, recorded)
    predicate = statement.predicate
    return Verification(predicate.run, len(approved), tuple(predicate.approvals), recorded is not None, tuple(findings))


def _read(root: Path) -> _Statement:
    path = root / ATTESTATION
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder.", "Name the folder that `forge compile` wrote.")
    if not path.is_file():
        raise BlockedError(f"{root} has no {ATTESTATION}, so nothing in it is approved.", "Restore the file.")
    try:
        statement = _Statement.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise BlockedError(f"{path} is not an attestation that Forge can read: {cause}.", "Restore it.") from error
    if statement.predicateType != PREDICATE:
        raise UsageError(f"{path} has the format {statement.predicateType}.", "A newer Forge may read it.")
    return statement


def _differences(approved: dict[str, str], present: dict[str, str]) -> list[Finding]:
    findings = []
    for path in sorted(approved.keys() | present.keys()):
        if approved.get(path) != present.get(path):
            what = "added" if path not in approved else "removed" if path not in present else "changed"
            help = "Undo that, or compile and approve again."
            findings.append(
                Finding(code=f"file-{what}", message=f"{path} was {what} after approval", path=path, help=help)
            )
    return findings


def _unapproved(predicate: _Predicate, approved: dict[str, str], recorded: list[Approval] | None) -> list[Finding]:
    given = {(approval.of, approval.sha256) for approval in predicate.approvals}
    needed = [("rules", approved.get(predicate.rules_file)), ("release", tree_hash(approved))]
    messages = [f"no {of} approval matches the listed files" for of, value in needed if (of, value) not in given]
    if recorded is not None and any(approval not in recorded for approval in predicate.approvals):
        messages.append(f"the journal of run {predicate.run} does not hold these approvals")
    help = "The attestation was edited. Restore it, or compile and approve again."
    return [Finding(code="not-approved", message=message, path=ATTESTATION, help=help) for message in messages]


def _journal_approvals(run: str) -> list[Approval] | None:
    for folder in store.folders():
        if folder.name == run:
            decisions = Journal(folder / store.JOURNAL).entries("decision")
            return [Approval.model_validate(entry.value) for entry in decisions if entry.value["approved"]]
    return None
