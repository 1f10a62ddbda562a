"""Stage 8: the gates on the edited project, against the project as it was."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from ....core.check_settings import Waiver
from ....core.errors import BlockedError, ServiceError
from ....core.findings import Finding
from ....core.settings import Settings
from ....gates import check
from ....gates.results import GateResult
from ...runs.session import Progress
from ...workspace import Changes, Workspace

_RESULTS = TypeAdapter(list[GateResult])
_SKIPPED: dict[str, list[str]] = {"plan": [], "behaviour": ["tests"]}
"""Other edits hold the tests to their own approved delta, but a plan can rewrite any test."""
_NO_NEW_LOGIC = "a refactoring adds no logic for tests to catch"
_SAME_TYPES = "a rename changes only what a type is called, also behind an alias"
_TYPE_CHANGES = ("parameter-changed-type", "return-changed-type", "attribute-changed-type")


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
    settings, skip = _settings(work, asked), _SKIPPED.get(str(work.report.kind), ["tests", "mutmut"])
    with work.staged(changes) as root:
        trusted = not changes.keys().isdisjoint(work.project.rules)
        base, listener = work.project.root, work.session.listener
        report = check(
            root, settings=settings, base=base, skip=skip, trust_change=trusted, listener=listener, origin=work.folder
        )
    gates = [_excused(gate) if gate.name in skip else gate for gate in report.gates]
    if report.tests and report.tests.status in ("failed", "error"):
        gates.append(report.tests)
    return _after_rename(work, gates, settings) if work.report.kind == "rename" else gates


def _after_rename(work: Workspace, gates: list[GateResult], settings: Settings) -> list[GateResult]:
    if not (failed := [gate.name for gate in gates if gate.status == "failed" and gate.name != "griffe"]):
        return gates
    return _without_old(gates, check(work.project.root, settings=settings, only=failed, origin=work.folder).gates)


def _settings(work: Workspace, asked: Sequence[str]) -> Settings:
    settings = work.session.settings
    waivers = [
        *settings.waivers,
        *(Waiver(gate="griffe", mentions=name, reason="the edit was asked to make this change") for name in asked),
        *(
            Waiver(gate="griffe", code=code, reason=_SAME_TYPES)
            for code in _TYPE_CHANGES * (work.report.kind == "rename")
        ),
        *(Waiver(path=f"/{each.path}", reason="it did not parse before the edit") for each in work.survey.index.unread),
    ]
    by_model = work.report.kind == "plan" or any(each.written_by == "model" for each in work.session.report.operations)
    return settings.model_copy(update={"waivers": tuple(waivers), "strict": settings.strict or by_model})


def _excused(gate: GateResult) -> GateResult:
    return replace(gate, status="not_applicable", reason=_NO_NEW_LOGIC)


def _without_old(gates: Sequence[GateResult], before: Sequence[GateResult]) -> list[GateResult]:
    """A rename can hide an old finding's identity, but it moves no line."""
    known = {(gate.name, each.path, each.line, each.code) for gate in before for each in gate.findings}

    def judged(gate: GateResult) -> GateResult:
        old = [
            each
            for each in gate.blocking
            if (gate.name, each.path, each.line, each.code) in known and each not in gate.unchecked
        ]
        excused = {"blocking": False, "note": "already in the base"}
        gate = replace(
            gate, findings=tuple(replace(each, **excused) if each in old else each for each in gate.findings)
        )
        return gate if gate.blocking else replace(gate, status="passed")

    return [judged(gate) if gate.status == "failed" else gate for gate in gates]
