"""The code, what the gates found in it, and how the run came by it."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.text import count
from ....gates.results import GateResult
from ...results import OperationReport
from ..blocks import Block, Code, Diagnostic, FlameGraph, Paragraph, Section, Span, Table, bold, code, dim, status
from ..model import RunReport
from . import is_checked
from .warnings import approved

_NOTES = 6
"""Of one gate, how many the terminal shows unasked. A finding that blocks is always shown."""


def sections(report: RunReport) -> Iterator[Block]:
    files = [Section(code(path), [Code(text)], folded=True) for path, text in report.code.items()]
    yield Section(f"Code of {report.module}", files, brief=is_checked(report) and not report.edit)
    yield from _faults(report)
    is_stopped = report.status != "waiting" and any(gate.status in ("failed", "error") for gate in report.gates)
    title = "Gates, against the code as it was" if report.edit else "Gates"
    yield Section(title, list(_gates(report)), brief=is_checked(report) or is_stopped)
    yield Section("Profiles", list(_profiles(report)))
    yield Section("Provenance", list(_provenance(report)), brief=is_checked(report) and not report.plan)
    yield Section("Timeline", list(_timeline(report)), brief=False)


def _faults(report: RunReport) -> Iterator[Block]:
    for each in report.operations:
        attempt = Code(each.best_attempt or "", "diff" if report.edit else "python")
        yield Section(f"The best attempt at {each.name}, which failed", [attempt])
    quoted = [(each, report.checked_text if each.code.startswith("rule-") else "") for each in report.findings]
    yield Section("Findings", [Diagnostic(each, source) for each, source in quoted])


def _gates(report: RunReport) -> Iterator[Block]:
    rows = [
        (bold(gate.name), status(gate.status), f"{len(gate.blocking):,}" if gate.blocking else "", gate.reason)
        for gate in report.gates
    ]
    yield Table(("Gate", "Status", "Blocking", "Checked"), rows)
    for gate in report.gates:
        yield from _findings(report, gate)
    if (mutation := report.rule_mutation) and mutation.total:
        caught = f"{mutation.killed} of {count(mutation.total, 'mutated rule')}"
        yield Paragraph(f"Each rule's test was seen to fail without the code. The tests catch {caught}.")


def _findings(report: RunReport, gate: GateResult) -> Iterator[Block]:
    def section(findings: list[Finding], noun: str, **options: bool) -> Section:
        code = {} if gate.name == "semgrep" else report.code
        shown = [Diagnostic(each, code.get(each.path, "")) for each in findings]
        return Section(f"{gate.name}: {count(len(findings), noun)}", shown, **options)

    notes = [each for each in gate.findings if not each.blocking]
    first = list(filter(_is_telling, notes))[:_NOTES]
    rest = [each for each in notes if each not in first]
    yield section(list(gate.blocking), "blocking finding")
    yield section(first, "note", folded=True)
    yield section(rest, "further note", folded=True, brief=False)
    yield from _omitted(report, gate, [each for each in rest if not each.excuse])


def _is_telling(note: Finding) -> bool:
    return not (note.excuse or note.code == "error-text")


def _omitted(report: RunReport, gate: GateResult, notes: list[Finding]) -> Iterator[Block]:
    """A line for the notes that the terminal does not show unasked."""
    reworded = [each.place for each in notes if each.code == "error-text"]
    for place in dict.fromkeys(reworded):
        yield Paragraph(dim(f"Set aside: {count(reworded.count(place), 'mutant')} of an error's text at {place}."))
    if more := len(notes) - len(reworded):
        yield Paragraph(dim(f"{gate.name} has {count(more, 'more note')}: `forge report {report.run}` has them all."))


def _profiles(report: RunReport) -> Iterator[Block]:
    for each in report.profiles:
        yield Paragraph((bold(f"{each.tool}:"), Span(" ".join(each.advice), "plain" if each.ran else "yellow")))
        yield FlameGraph(each.stacks)


def _provenance(report: RunReport) -> Iterator[Block]:
    yield from (Paragraph(f"{each.name}: {_author(report, each)}.") for each in report.operations if each.written_by)
    for each in report.approvals:
        decision = "not reviewed; approved automatically" if each.automatic else "approved"
        subject = approved(report, each).capitalize()
        yield Paragraph((subject, code(each.sha256[:12]), f"{decision} by {each.by}, {each.at}."))
    yield Paragraph((report.usage, f"Sandbox: {report.sandbox}." if report.sandbox else ""))


def _author(report: RunReport, operation: OperationReport) -> str:
    if operation.written_by == "rules":
        return "derived from the delta" if report.edit else "derived from the rules"
    verb = "edited" if report.edit else "written"
    return f"{verb} by {', '.join(report.models)} in {count(operation.attempts, 'attempt')}"


def _timeline(report: RunReport) -> Iterator[Block]:
    rows = [(each.name, status(each.status), f"{each.seconds:.1f}", dim(each.summary)) for each in report.timeline]
    yield Table(("Stage", "Status", "Seconds", "Summary"), rows, [each.seconds for each in report.timeline])
    yield Paragraph(dim(", ".join(f"{gate.name} {gate.seconds:.1f} s" for gate in report.gates if gate.seconds)))
