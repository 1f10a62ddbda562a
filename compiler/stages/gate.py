"""Stage 7: the ten gates, and the evidence that they leave for each rule."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from ...core.errors import ServiceError
from ...core.events import Listener, ignore
from ...gates import check
from ...gates.results import Report
from ..runs import tree
from ..runs.session import Progress, Session

_REPORT = TypeAdapter(Report)


def run_gates(session: Session, files: tree.Files) -> Report:
    """A verdict of `passed` or `blocked`. One of `error` is raised and not recorded, so going on tries again."""

    def compute(progress: Progress) -> object:
        with session.staged(files) as root:
            report = _check(session, root, session.listener)
        session.report.gates = list(report.gates)
        _require_judged(report)
        progress.status = report.verdict
        return _REPORT.dump_python(report, mode="json")

    report = _REPORT.validate_python(session.stage("gates", tree.hashes(files), compute))
    session.report.gates = list(report.gates)
    return report


def checked(session: Session, root: Path, *, only: Sequence[str], functions: frozenset[str]) -> Report:
    """Some gates on some functions, quietly. What these keep a gate from checking is a finding against them."""
    report = _check(session, root, ignore, only, functions)
    stuck = [gate for gate in report.gates if gate.status == "error"]
    if not all(gate.unchecked and all(each.symbol in functions for each in gate.unchecked) for gate in stuck):
        _require_judged(report)
    return report


def record_evidence(session: Session, verdict: Report) -> None:
    evidence = verdict.evidence
    for rule in session.report.rules:
        if rule.id not in evidence:
            raise ServiceError(f"The crosshair gate passed without evidence for {rule.id}.")
        rule.evidence, rule.detail = evidence[rule.id].grade, evidence[rule.id].detail


def _check(
    session: Session, root: Path, listener: Listener, only: Sequence[str] = (), functions: frozenset[str] | None = None
) -> Report:
    # Every function is new here, whichever files the user's settings would mutate elsewhere.
    settings = session.settings.model_copy(update={"mutate": ()})
    # The build has run the tests in a stage of its own.
    return check(
        root, settings=settings, only=only, skip=["tests"], model_written=True, functions=functions, listener=listener
    )


def _require_judged(report: Report) -> None:
    if report.verdict == "error":
        stuck = [gate for gate in report.gates if gate.status == "error"]
        causes = " ".join(f"{g.name}: {g.unchecked[0].message if g.unchecked else g.reason}" for g in stuck)
        raise ServiceError(f"A gate could not judge the code. {causes}")
