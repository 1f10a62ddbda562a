"""Stage 8: the gates on the edited project, against the project as it was."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from ...core.check_settings import Waiver
from ...core.errors import BlockedError, ServiceError
from ...core.findings import Finding
from ...gates import check
from ...gates.results import GateResult
from ..session import Progress
from .workspace import Changes, Workspace

_RESULTS = TypeAdapter(list[GateResult])
_NO_NEW_LOGIC = "a refactoring adds no logic for tests to catch"


def run_gates(work: Workspace, changes: Changes, asked: Sequence[str]) -> list[GateResult]:
    """`asked` names what the request itself changes in the public interface. A gate's `error` is not recorded."""

    def compute(progress: Progress) -> object:
        gates = work.session.report.gates = _check(work, changes, asked)
        broken = "; ".join(f"{gate.name}: {gate.reason}" for gate in gates if gate.status == "error")
        if broken and not blocking(gates):
            raise ServiceError(f"A gate could not judge the edit. {broken}")
        progress.status = "blocked" if blocking(gates) else "passed"
        return _RESULTS.dump_python(gates, mode="json")

    work.session.report.gates = _RESULTS.validate_python(work.session.stage("gates", work.key(changes), compute))
    return work.session.report.gates


def blocking(gates: Sequence[GateResult]) -> list[tuple[str, Finding]]:
    return [(gate.name, finding) for gate in gates if gate.status == "failed" for finding in gate.blocking]


def refusal(gates: Sequence[GateResult]) -> BlockedError:
    failed = ", ".join(gate.name for gate in gates if gate.status == "failed")
    return BlockedError(f"Blocked by {failed}.", "Nothing was changed. The findings say why.")


def _check(work: Workspace, changes: Changes, asked: Sequence[str]) -> list[GateResult]:
    settings, mechanical = work.session.settings, work.report.kind != "behaviour"
    waivers = [Waiver(gate="griffe", mentions=name, reason="the edit was asked to make this change") for name in asked]
    waivers += [
        Waiver(path=f"/{each.path}", reason="it did not parse before the edit") for each in work.survey.index.unread
    ]
    by_model = any(each.written_by == "model" for each in work.session.report.operations)
    settings = settings.model_copy(
        update={"waivers": (*settings.waivers, *waivers), "strict": settings.strict or by_model}
    )
    with work.staged(changes) as root:
        report = check(
            root,
            settings=settings,
            base=work.project.root,
            skip=["mutmut"] if mechanical else [],
            trust_change=any(path in work.project.rules for path in changes),
            listener=work.session.listener,
        )
    gates = [_excused(gate) if mechanical and gate.name == "mutmut" else gate for gate in report.gates]
    failed = [gate.name for gate in gates if gate.status == "failed" and gate.name != "griffe"]
    if failed and work.report.kind == "rename":
        old = {gate.name: gate for gate in check(work.project.root, settings=settings, only=failed).gates}
        gates = [_without_old(gate, old[gate.name]) if gate.name in failed else gate for gate in gates]
    return gates


def _excused(gate: GateResult) -> GateResult:
    return replace(gate, status="not_applicable", reason=_NO_NEW_LOGIC)


def _without_old(gate: GateResult, old: GateResult) -> GateResult:
    """A rename can hide an old finding's identity, but it moves no line."""
    known = {(each.path, each.line, each.code) for each in old.findings}
    findings = tuple(
        replace(each, blocking=False, note="already in the base")
        if each.blocking and each not in gate.unchecked and (each.path, each.line, each.code) in known
        else each
        for each in gate.findings
    )
    return replace(gate, findings=findings, status="failed" if any(each.blocking for each in findings) else "passed")
