"""The one driver: specify, approve, implement, check scope, test, gate, repair, approve, deliver.

It is replayed from the top on every pass, and the session gives back whatever the journal already holds.
"""

from pathlib import Path

from .change import Change
from .modes import Mode, choose_mode
from .profiles import profile
from .report.assemble import Assembly
from .results import Done
from .runs.attestation import attest
from .runs.session import Session
from .stages import deliver
from .stages.approve import ApprovalRequest, approve
from .stages.compare import compare_behaviour
from .stages.diff import publish_diff
from .stages.gate import require_passed, run_gates
from .stages.run_tests import check_tests
from .stages.scope import check_scope


def run_pipeline(session: Session, assembly: Assembly) -> Done:
    if session.job.kind == "plan":  # A plan is only written down. Carrying it out is a change.
        from .modes.plan.planner import write_plan

        return write_plan(session)
    if done := deliver.finish_edit(session):
        return done
    mode = choose_mode(session)
    change = _specify_and_implement(session, mode)
    while True:
        change, feedback = _review(session, mode, change)
        if not feedback:
            return _deliver(session, assembly, change)
        change = mode.revise(feedback) or _specify_and_implement(session, mode, feedback)


def _specify_and_implement(session: Session, mode: Mode, feedback: str = "") -> Change:
    while feedback := approve(session, mode.specify(feedback)):
        pass
    return mode.implement()


def _review(session: Session, mode: Mode, change: Change) -> tuple[Change, str]:
    """The change as its repairs leave it, and what the user wants different. With no feedback it is approved."""
    repairs = 0
    while True:
        if feedback := _check_against_base(change):
            return change, feedback
        gates = run_gates(session, change)
        if repairs == mode.repairs or not (repaired := mode.repair(gates)):
            break
        change, repairs = repaired, repairs + 1
    require_passed(session, gates, repairs)
    mode.advise(change)
    return change, approve(session, [ApprovalRequest("release", change.sha256(), "The code")])


def _check_against_base(change: Change) -> str:
    """Scope, tests and behaviour. Returns how the user wants the change narrowed, if they do."""
    if isinstance(work := change.base, Path):
        return ""
    publish_diff(work, change.files)
    if change.scope and (feedback := check_scope(work, change.scope, change.files)):
        return feedback
    check_tests(work, change)
    return "" if change.is_compared else compare_behaviour(work, change)


def _deliver(session: Session, assembly: Assembly, change: Change) -> Done:
    attestation = {}
    if change.is_profiled and change.rules:
        profile(session, change.rules, change.contents())
    if change.is_attested:
        attestation = attest(assembly.provenance(), change.contents(), session.journal, session.settings.signing_key)
    return deliver.deliver(session, change, attestation, assembly.report().model_dump(mode="json"))
