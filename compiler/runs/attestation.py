"""The in-toto statement that binds the two approvals to the files, and the check that it still holds."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from ...core.errors import BlockedError, UsageError
from ...core.findings import Finding
from ...core.signatures import Signer, sign, signer_of
from ...gates.source_page import SourcePage
from ..results import Approval
from . import store
from .bytecode import unapproved_bytecode
from .installs import unapproved_installs
from .journal import Journal
from .tree import ATTESTATION, SIGNATURE, Contents, environments, hashes, hashes_on_disk, tree_hash

PREDICATE = "urn:forge-compiler:attestation:v1"


class _Digest(BaseModel):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class _Subject(BaseModel):
    name: str
    digest: _Digest


class Provenance(BaseModel):
    """What an attestation says of the run that made the files."""

    run: str
    rules_file: str
    """What the first approval was of: the rules, or the spec of `forge new`."""
    source: SourcePage | None = Field(None, exclude_if=lambda source: source is None)
    """The page that the rules came from."""
    approvals: list[Approval]
    evidence: dict[str, Any]


class _Predicate(Provenance):
    forge: str
    journal: str
    """The hash of the journal's entry for the last approval, which covers every entry before it."""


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
    signer: Signer | None = None
    environments: tuple[str, ...] = ()
    """The virtual environments in the folder, whose other packages were not checked."""

    @property
    def verified(self) -> bool:
        return not self.findings


def attest(provenance: Provenance, files: Contents, journal: Journal, key: Path | None) -> dict[str, str]:
    """The attestation of `files`, and with a `key` its signature, by their paths."""
    statement = _statement(provenance, files, journal)
    return {ATTESTATION: statement} | ({SIGNATURE: sign(statement.encode(), key)} if key else {})


def sign_project(folder: str | Path, key: Path) -> None:
    """Sign the attestation in `folder`, if the files are still those that it lists."""
    root = Path(folder)
    if faults := [finding for finding in verify(root, as_loaded=False).findings if finding.path != SIGNATURE]:
        raise BlockedError(f"Not signed: {faults[0].message}.", faults[0].help)
    signature = sign((root / ATTESTATION).read_bytes(), key)
    (root / SIGNATURE).unlink(missing_ok=True)  # A link would be written through.
    (root / SIGNATURE).write_bytes(signature.encode())


def _statement(provenance: Provenance, files: Contents, journal: Journal) -> str:
    anchor = {"forge": version("forge-compiler"), "journal": journal.entries("decision")[-1].hash}
    statement = _Statement.model_validate(
        {
            "subject": [{"name": path, "digest": {"sha256": value}} for path, value in hashes(files).items()],
            "predicateType": PREDICATE,
            "predicate": dict(provenance) | anchor,
        }
    )
    return statement.model_dump_json(indent=2, by_alias=True) + "\n"


def verify(folder: str | Path, *, signers: str | Path | None = None, as_loaded: bool = True) -> Verification:
    """Check that the rules and files in `folder` are those that were approved. Runs none of them.

    With `signers`, an OpenSSH list of allowed signers, the attestation must be signed by one of them. Without
    `as_loaded`, the copies that Python would load in the files' place, cached or installed, are left out.
    """
    root = Path(folder)
    statement = _read(root)
    approved = {subject.name: subject.digest.sha256 for subject in statement.subject}
    try:
        present = hashes_on_disk(root)
        loaded = [*unapproved_bytecode(root, root, present), *unapproved_installs(root, approved)] if as_loaded else []
    except OSError as error:
        raise UsageError(f"{root} cannot be read: {error}.", "Check its permissions.") from error
    predicate = statement.predicate
    journal = next((Journal(each / store.JOURNAL) for each in store.folders() if each.name == predicate.run), None)
    signer, unsigned = _signer(root, Path(signers) if signers else None)
    findings = (*_differences(approved, present), *loaded, *_unapproved(predicate, approved, journal), *unsigned)
    apart = tuple(each.name for each in environments(root))
    approvals = tuple(predicate.approvals)
    return Verification(predicate.run, len(approved), approvals, bool(journal), findings, signer, apart)


def _signer(root: Path, allowed: Path | None) -> tuple[Signer | None, list[Finding]]:
    if (root / SIGNATURE).is_file():
        try:
            return signer_of((root / ATTESTATION).read_bytes(), root / SIGNATURE, allowed), []
        except BlockedError as error:
            message = error.message
    elif allowed:
        message = "the attestation is not signed"
    else:
        return None, []
    help = "Have the person who approved it run `forge sign`."
    return None, [Finding(code="not-signed", message=message, path=SIGNATURE, help=help)]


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


def _unapproved(predicate: _Predicate, approved: dict[str, str], journal: Journal | None) -> list[Finding]:
    given = {(approval.of, approval.sha256) for approval in predicate.approvals}
    needed = [("rules", approved.get(predicate.rules_file)), ("release", tree_hash(approved))]
    messages = [f"no {of} approval matches the listed files" for of, value in needed if (of, value) not in given]
    if journal and not _holds(journal, predicate):
        messages.append(f"the journal of run {predicate.run} does not hold these approvals")
    help = "The attestation was edited. Restore it, or compile and approve again."
    return [Finding(code="not-approved", message=message, path=ATTESTATION, help=help) for message in messages]


def _holds(journal: Journal, predicate: _Predicate) -> bool:
    if journal.broken_at() is not None:
        return False
    decisions = journal.entries("decision")
    recorded = [Approval.model_validate(entry.value) for entry in decisions if entry.value["approved"]]
    anchored = any(entry.hash == predicate.journal for entry in decisions)
    return anchored and all(approval in recorded for approval in predicate.approvals)
