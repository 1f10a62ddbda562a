"""`forge baseline`: record today's findings, and later strike out the ones that were fixed."""

from dataclasses import dataclass

from ...core.errors import UsageError
from ...core.files import replace_file
from ..results import GateResult
from .baseline import FILE, baseline_text, read_baseline
from .fingerprints import Fingerprint, Fingerprinter
from .redaction import SCANNER
from .runner import make_report, run_selected
from .workspace import CheckRequest, open_workspace


@dataclass(frozen=True)
class BaselineUpdate:
    kept: int
    added: int
    removed: int
    left_out: int
    """New findings, which go on blocking."""
    secrets: int
    incomplete: dict[str, str]
    """The gates that did not see everything, and why."""


def record_baseline(request: CheckRequest, *, accept_new: bool = False) -> BaselineUpdate:
    """An existing baseline only shrinks, unless `accept_new`. A gate that did not see everything keeps its entries."""
    with open_workspace(request) as workspace:
        project = workspace.head.project
        old, accept_new = read_baseline(project.root), accept_new or FILE not in project.files
        judged = run_selected(workspace, {})
        baseline, kept, new = dict(old), sum(map(len, old.values())), 0
        for name, gate in judged.results.items():
            staying, fresh = _partition(gate, list(old.get(name, ())), Fingerprinter(project))
            kept, new = kept + len(staying) - len(old.get(name, ())), new + len(fresh)
            baseline[name] = [*staying, *fresh] if accept_new else staying
        report = make_report(workspace, judged)
    try:
        with replace_file(request.folder / FILE) as draft:
            draft.write_text(baseline_text(baseline), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{FILE} cannot be written: {error.strerror}.", "Make the folder writable.") from error
    return BaselineUpdate(
        kept=kept,
        added=new if accept_new else 0,
        removed=sum(map(len, old.values())) - kept,
        left_out=0 if accept_new else new,
        secrets=len(baseline.get(SCANNER, ())),
        incomplete={gate.name: gate.reason for gate in report.gates if _saw_too_little(gate)},
    )


def _partition(gate: GateResult, old: list[Fingerprint], index: Fingerprinter) -> tuple[list[Fingerprint], ...]:
    """The entries that stay, and the findings that have none."""
    findings = [finding for finding in gate.blocking if finding not in gate.unchecked]
    pairs, marks = index.match(findings, old), list(map(index.fingerprint, findings))
    fresh = [mark for at, mark in enumerate(marks) if at not in pairs]
    return old if _saw_too_little(gate) else [marks[at] for at in pairs], fresh


def _saw_too_little(gate: GateResult) -> bool:
    return gate.status == "error" or any(finding.blocking for finding in gate.unchecked)
