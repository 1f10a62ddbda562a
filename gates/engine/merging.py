"""One gate's results for several projects, as one result."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.findings import EXCUSES, Finding
from ..results import BEHAVIOUR, ENTRIES, GateResult, Status
from .baseline import Baseline
from .fingerprints import Fingerprinter
from .waivers import waive
from .workspace import Workspace

_WORST_FIRST: tuple[Status, ...] = ("failed", "error", "passed", "not_applicable")
_TOLD = 4
"""If more projects pass, a reason only counts them."""


def move(result: GateResult, place: Callable[[str], str]) -> GateResult:
    """`result` with the `place` of each path."""

    def placed(path: str) -> str:
        return path and posixpath.normpath(place(path))

    def moved(findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(replace(each, path=placed(each.path)) for each in findings)

    facts = dict(result.facts)
    if result.name == BEHAVIOUR and ENTRIES in facts:
        facts[ENTRIES] = [each | {"path": placed(each["path"])} for each in facts[ENTRIES]]
    return replace(result, findings=moved(result.findings), unchecked=moved(result.unchecked), facts=facts)


def merge(name: str, by_folder: Mapping[str, GateResult]) -> GateResult:
    if not by_folder:
        return GateResult(name=name, status="not_applicable", reason="the change reaches nothing that it checks")
    results = by_folder.values()
    facts = {folder or ".": each.facts for folder, each in by_folder.items()}
    return GateResult(
        name=name,
        status=min(results, key=lambda each: _WORST_FIRST.index(each.status)).status,
        reason=_reason(by_folder),
        seconds=sum(each.seconds for each in results),
        findings=sum((each.findings for each in results), ()),
        unchecked=sum((each.unchecked for each in results), ()),
        facts=_combine(list(facts.values())) | {"projects": facts},
        cached=all(each.cached for each in results),
    )


def _reason(by_folder: Mapping[str, GateResult]) -> str:
    """Errors come first, and their further lines last, since a summary shows only the first line."""
    folders = {status: [at for at in by_folder if by_folder[at].status == status] for status in _WORST_FIRST}
    passed, are_many = folders["passed"], len(folders["passed"]) > _TOLD
    told = [*folders["error"], *folders["failed"], *(() if are_many else passed)]
    if not (told or passed):
        return "; ".join(dict.fromkeys(each.reason for each in by_folder.values()))
    summary, details = _tell({folder: by_folder[folder].reason for folder in told})
    return "\n".join(["; ".join([*summary, *([f"{len(passed)} projects passed"] if are_many else [])]), *details])


def _tell(reasons: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The first line of each with its folder, and the further lines."""
    lines = {f"in {folder}" if folder else "at the root": each.partition("\n") for folder, each in reasons.items()}
    details = dict.fromkeys(rest for _, _, rest in lines.values() if rest)
    return [f"{where}, {first}" for where, (first, _, _) in lines.items()], list(details)


def _combine(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return {key: _total(key, [each[key] for each in tables if each.get(key) is not None]) for key in keys}


def _total(key: str, values: list[Any]) -> Any:
    """Counts add up and collections are joined. Of scores, the lowest stands for all."""
    match values:
        case [int() | float(), *_]:
            return min(values) if key.endswith("score") else sum(values)
        case [list() | tuple(), *_]:
            return [item for each in values for item in each]
        case [Mapping(), *_]:
            return {name: item for each in values for name, item in each.items()}
    return next(iter(values), None)


def excuse(result: GateResult, policy: Workspace, baseline: Baseline, parts: Iterable[GateResult] = ()) -> GateResult:
    """`result` after a baseline and waivers that its gate did not know. It was merged from `parts`, if from any."""
    waived = partial(waive, result.name, waivers=policy.settings.waivers)
    known = _recorded(result, policy, baseline)
    findings = [each.excused("baseline") if at in known else waived(each) for at, each in enumerate(result.findings)]
    pairs = zip(result.findings, findings, strict=True)
    excused = Counter(new.excuse for old, new in pairs if new.excuse != old.excuse)
    after = replace(result, findings=tuple(findings), unchecked=tuple(map(waived, result.unchecked)))
    return _with_excuses(after, excused, [result, *parts]) if excused else after


def _recorded(result: GateResult, policy: Workspace, baseline: Baseline) -> set[int]:
    """The positions of the faults that `baseline` has."""
    faults = [at for at, each in enumerate(result.findings) if each.blocking and each not in result.unchecked]
    old = baseline.get(result.name, ())
    pairs = Fingerprinter(policy.head.project).match([result.findings[at] for at in faults], old) if old else {}
    return {faults[at] for at in pairs}


def _with_excuses(result: GateResult, excused: Counter[Any], before: Sequence[GateResult]) -> GateResult:
    first, newline, rest = result.reason.partition("\n")
    counts = "".join(f"; {number:,} {EXCUSES[kind]}" for kind, number in excused.items())
    status: Status = "passed"
    if any(each not in result.unchecked for each in result.blocking):
        status = "failed"
    elif result.blocking or any(each.status == "error" and not each.blocking for each in before):
        status = "error"
    return replace(result, status=status, reason=f"{first}{counts}{newline}{rest}")
