"""The order of the stages, and the two loops that a rejection or a gate's finding closes."""

from ....core.errors import BlockedError
from ....core.hashing import sha256
from ....core.text import count
from ....gates.results import Report
from ....rules.model import Module
from ...build import Build
from ...profiles import profile
from ...runs import tree
from ...runs.attestation import attested
from ...runs.session import Session, tally
from ...stages import check_rules, code, derive_tests, package
from ...stages import gate as gating
from . import draft

MAX_REPAIRS = 3
"""Rounds of gate findings that go back to the coder before the run is blocked."""


def compile_project(session: Session) -> None:
    module = _approved_rules(session)
    files = _approved_release(session, module)
    profile(session, module, files)
    report = tally(session.journal, session.report)
    workdir = session.workdir or session.job.folder / module.name
    tree.deliver(
        workdir, {**files, **attested(report, files, session.journal, session.settings.signing_key)}, report.run
    )
    session.journal.record_write("wrote", str(workdir))
    report.message = f"Wrote {workdir}"


def _approved_rules(session: Session) -> Module:
    text = draft.draft(session)
    while True:
        module = check_rules.check(session, text)
        draft.list_unused(session)
        workdir = session.workdir or session.job.folder / module.name
        session.report.workdir = str(workdir)
        session.remember("free", str(workdir), lambda workdir=workdir: tree.require_free(workdir))
        code.require_coder(session, module)
        given = session.ask_approval("rules", sha256(session.report.rules_text))
        if given.approved:
            return module
        if not given.feedback:
            raise BlockedError("The rules were rejected.", "Nothing was written.")
        text = draft.redraft(session, text, given.feedback)


def _approved_release(session: Session, module: Module) -> tree.Files:
    build = Build(module, session.report.rules_text)
    derive_tests.derive(session, build)
    code.write_all(session, build)
    while True:
        files = _gated(session, build)
        given = session.ask_approval("release", tree.tree_hash(tree.hashes(files)))
        if given.approved:
            return files
        if not given.feedback:
            raise BlockedError("The code was rejected.", "Nothing was written.")
        code.take_feedback(session, build, given.feedback)


def _gated(session: Session, build: Build) -> tree.Files:
    """The project, once it has passed every gate."""
    repairs = 0
    while True:
        files = package.assemble(session, build)
        verdict = gating.run_gates(session, files)
        if repairs < MAX_REPAIRS and _improved(session, build, verdict):
            repairs += 1
        elif verdict.verdict == "passed":
            gating.record_evidence(session, verdict)
            return files
        else:
            raise _refusal(verdict, repairs)


def _improved(session: Session, build: Build, verdict: Report) -> bool:
    return derive_tests.strengthen(session, build, verdict) or code.take_findings(session, build, verdict)


def _refusal(verdict: Report, repairs: int) -> BlockedError:
    failed = ", ".join(gate.name for gate in verdict.gates if gate.status == "failed")
    after = f" after {count(repairs, 'round')} of repairs" if repairs else ""
    return BlockedError(f"Blocked by {failed}{after}.", "Nothing was written. The findings say what to change.")
