"""From what a gate saw to its status: which findings block, and why the others do not."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ...core.errors import ForgeError
from ...core.findings import EXCUSES, Finding
from ...core.text import count
from ..protocol import NotApplicable, Outcome
from ..registry import load
from ..results import BEHAVIOUR, CHANGED, GateResult, Status
from .baseline import Baseline
from .fingerprints import Fingerprint, Fingerprinter
from .rewording import match_reworded
from .waivers import waive
from .workspace import Tree, Workspace

FIXED = "fixed since the baseline"
_NEW_SUPPRESSION = "the change adds this suppression; a maintainer accepts it with --trust-change"
_MODEL_SUPPRESSION = "model-written code may not suppress a finding"


def judge(name: str, workspace: Workspace, baseline: Baseline, run: Callable[[Tree], Outcome]) -> GateResult:
    outcome, index = run(workspace.head), Fingerprinter(workspace.head.project)
    if name == BEHAVIOUR and workspace.request.same_behaviour:
        outcome = _insist_on_sameness(outcome)
    seen = [*outcome.findings, *(_judge_suppression(finding, workspace) for finding in outcome.suppressed)]
    findings = sorted(map(index.with_symbol, seen), key=lambda finding: (finding.path, finding.line, finding.column))
    unchecked = [waive(name, replace(each, blocking=True), workspace.settings.waivers) for each in outcome.unchecked]
    recorded = _match_blocking(findings, baseline.get(name, ()), index)
    old, remark = _compare_with_base(name, findings, workspace, run)
    excused = {at: findings[at].excused("baseline") for at in recorded} | old
    findings = [excused.get(at) or waive(name, each, workspace.settings.waivers) for at, each in enumerate(findings)]
    counts = _counts([*findings, *unchecked], stale=len(baseline.get(name, ())) - len(recorded))
    return GateResult(
        name=name,
        status=_status(findings, unchecked),
        reason="; ".join(filter(None, [_gaps(unchecked), outcome.summary, *counts, remark])),
        findings=(*unchecked, *findings),
        facts=outcome.facts,
        unchecked=tuple(unchecked),
    )


def _insist_on_sameness(outcome: Outcome) -> Outcome:
    changed = tuple(replace(each, blocking=True) for each in outcome.findings if each.code == CHANGED)
    return replace(
        outcome, findings=changed, unchecked=tuple(each for each in outcome.findings if each.code != CHANGED)
    )


def _judge_suppression(finding: Finding, workspace: Workspace) -> Finding:
    if workspace.trusts_head or not finding.blocking:
        return finding.excused("suppression", " by a comment")
    return replace(finding, note=_MODEL_SUPPRESSION if workspace.request.model_written else _NEW_SUPPRESSION)


def _match_blocking(findings: Sequence[Finding], old: Sequence[Fingerprint], index: Fingerprinter) -> dict[int, int]:
    blocking = [at for at, finding in enumerate(findings) if finding.blocking]
    pairs = index.match([findings[at] for at in blocking], old) if old else {}
    return {blocking[at]: match for at, match in pairs.items()}


def _compare_with_base(
    name: str, findings: Sequence[Finding], workspace: Workspace, run: Callable[[Tree], Outcome]
) -> tuple[dict[int, Finding], str]:
    """Each finding that the base has too, excused, by position; and a remark if the base could not be judged."""
    if not workspace.base or not _blocking(findings) or load(name).COMPARES_BASE:
        return {}, ""
    try:
        before = run(workspace.base) if workspace.base.project.files else Outcome(summary="")
    except NotApplicable:
        return {}, ""
    except ForgeError as error:
        return {}, f"all findings count as new, because the base could not be checked: {error.message}"
    plain = _blocking(before.findings)
    pairs = _pair_with_base(findings, [*plain, *_blocking(before.suppressed)], workspace, workspace.base)
    return {
        at: findings[at].excused("base") if old < len(plain) else findings[at].excused("suppression", " in the base")
        for at, old in pairs.items()
    }, ""


def _pair_with_base(
    findings: Sequence[Finding], earlier: Sequence[Finding], workspace: Workspace, base: Tree
) -> dict[int, int]:
    """For the position of each blocking finding that is among the base's `earlier`, its position there."""
    now, then = (Fingerprinter(tree.project, workspace.request.renamed) for tree in (workspace.head, base))
    marks = list(map(then.fingerprint, earlier))
    pairs = _match_blocking(findings, marks, now)
    if workspace.request.model_written:
        return pairs
    # A fault that still stands, if only as a suppressed one, was not reworded.
    gone = _unpaired(earlier, [*pairs.values(), *now.match(findings, marks).values()])
    return pairs | match_reworded(workspace.head.project, _unpaired(findings, pairs), base.project, gone)


def _unpaired(findings: Sequence[Finding], paired: Iterable[int]) -> dict[int, Finding]:
    taken = set(paired)
    return {at: finding for at, finding in enumerate(findings) if finding.blocking and at not in taken}


def _blocking(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.blocking]


def _status(findings: Sequence[Finding], unchecked: Sequence[Finding]) -> Status:
    if _blocking(findings):
        return "failed"
    return "error" if _blocking(unchecked) else "passed"


def _gaps(unchecked: Sequence[Finding]) -> str:
    places = sorted({finding.path or finding.symbol or finding.code for finding in _blocking(unchecked)})
    more = f" and {count(len(places) - 1, 'other')}" if len(places) > 1 else ""
    return f"could not check all of {places[0]}{more}" if places else ""


def _counts(findings: Sequence[Finding], stale: int) -> list[str]:
    excused = Counter(finding.excuse for finding in findings)
    counts = [f"{excused[kind]:,} {words}" for kind, words in EXCUSES.items() if excused[kind]]
    return [*counts, f"{stale:,} {FIXED}"] if stale else counts
