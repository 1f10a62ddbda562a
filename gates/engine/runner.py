"""`check`: from a folder to a report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ...core.errors import ForgeError, UsageError
from ...core.events import Listener, ignore
from ...core.settings import Settings
from ...core.text import count
from ...project.discovery import git
from ..registry import GATES, REGISTRY, require_known
from ..results import BEHAVIOUR, ENTRIES, GateResult, Report, Verdict
from ..source_page import source_warnings
from .baseline import Baseline, read_baseline
from .members import Judged, run_all
from .redaction import redact
from .verdict import FIXED
from .workspace import CheckRequest, Workspace, open_workspace
from .write_tests import MUTATION, check_and_write

_REMARKS = 10


def check(
    folder: str | Path,
    *,
    settings: Settings | Mapping[str, object] | None = None,
    base: str | Path | None = None,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    trust_change: bool = False,
    same_behaviour: bool = False,
    model_written: bool = False,
    functions: Iterable[str] | None = None,
    renamed: Iterable[str] = (),
    listener: Listener = ignore,
    cache: bool = True,
    scheduler: str | None = None,
    output: Path | None = None,
    origin: Path | None = None,
    write_tests: bool = False,
    derived_package: str = "",
) -> Report:
    """Run the gates and the checks beside them on the working tree in `folder`, which is left as it was.

    A mapping of `settings` overrides the configured ones, as flags do; a `Settings` replaces them. With `base`, a git
    ref or the `Path` of an earlier copy, only what is new blocks, and the base's policy holds unless `trust_change`.
    With `same_behaviour`, a change of behaviour blocks, and changed code that was not compared is an error.
    `model_written` code is judged strictly, with no new suppression and no baseline; waivers then hold only in a
    `Settings` that is given with a base. `functions` limits mutation and proofs to those names. `renamed` has the
    names before and after a rename, which makes no finding new. `derived_package` names the package of a project
    that is just as Forge derived it, whose mutants may then be sampled, share a process, or take verdicts from other
    such projects.

    Without `cache`, results are neither reused nor kept. `scheduler` is the address of a Dask cluster. `output` is
    where the caller saves the report; an earlier one there is not taken for a file of the project. If `folder` is a
    copy, `origin` is the folder that it was made from. Raises UsageError if the call or the configuration is wrong.

    Only `write_tests` changes the folder: it adds tests for surviving mutants, and the report is of the result.
    """
    request = CheckRequest(
        folder=Path(folder),
        settings=settings,
        base=base,
        only=tuple(only),
        skip=tuple(skip),
        trust_change=trust_change,
        same_behaviour=same_behaviour,
        model_written=model_written,
        derived_package=derived_package,
        functions=None if functions is None else frozenset(functions),
        renamed=frozenset(renamed),
        listener=listener,
        cache=cache,
        scheduler=scheduler,
        output=output,
        origin=origin,
    )
    if same_behaviour and (not base or BEHAVIOUR in request.skip):
        way_out = "Leave `behaviour` out of --skip." if base else "Add --base REF, such as `--base main`."
        raise UsageError("--same-behaviour needs the comparison with a base.", way_out)
    if not write_tests:
        return _check(request)
    with open_workspace(request) as workspace:
        if reason := _why_skipped(MUTATION, workspace):
            raise UsageError(f"--write-tests needs the gate {MUTATION}, which is {reason}.", f"Add --only {MUTATION}.")
    return check_and_write(request, _check)


def _check(request: CheckRequest) -> Report:
    with open_workspace(request) as workspace:
        baseline = read_baseline(workspace.head.project.root) if workspace.trusts_head else {}
        return make_report(workspace, run_selected(workspace, baseline))


def run_selected(workspace: Workspace, baseline: Baseline) -> Judged:
    require_known(workspace.request.only, "in --only")
    require_known(workspace.request.skip, "in --skip")
    if not _selected(workspace):
        raise UsageError("Every gate is skipped, so nothing would be checked.", "Leave at least one gate in.")
    return run_all(workspace, _selected, baseline)


def _selected(workspace: Workspace) -> list[str]:
    return [name for name in REGISTRY if not _why_skipped(name, workspace)]


def _why_skipped(name: str, workspace: Workspace) -> str:
    request = workspace.request
    if name in request.skip:
        return "left out by --skip"
    if name == BEHAVIOUR and _is_asked_for_behaviour(request):
        return ""
    if request.only:
        return "" if name in request.only else "left out by --only"
    if name in workspace.settings.skip:
        return "left out by the setting `skip`"
    return _why_not_compared(workspace) if name == BEHAVIOUR else ""


def _why_not_compared(workspace: Workspace) -> str:
    """Whoever leaves out all that runs the tests does not want them run."""
    if not workspace.base:
        return "there is no base to compare with"
    return (
        "left out with the tests" if {"tests", "mutmut"} <= {*workspace.request.skip, *workspace.settings.skip} else ""
    )


def make_report(workspace: Workspace, judged: Judged) -> Report:
    head = workspace.head.project
    projects = [head, workspace.base.project] if workspace.base else [head]
    results = redact(judged.results, projects, cached=workspace.request.cache)
    tests, behaviour, *gates = (
        results.get(name) or GateResult(name=name, status="skipped", reason=_why_skipped(name, workspace))
        for name in ("tests", BEHAVIOUR, *GATES)
    )
    verdict, reason = _verdict(gates, tests, behaviour, is_asked=_is_asked_for_behaviour(workspace.request))
    warnings = source_warnings(workspace.request.folder)
    return Report(
        verdict=verdict,
        gates=tuple(gates),
        tests=tests,
        behaviour_check=behaviour if workspace.base or BEHAVIOUR in results else None,
        reason=reason,
        base=workspace.commit,
        notes=(*_notes(workspace, judged), *_remarks(tests), *(f"{each.message} {each.help}" for each in warnings)),
        warnings=warnings,
        prefix=git.prefix(workspace.request.folder),
        anchor=head.manifest.source or (*head.sources, *head.tests)[0],
    )


def _notes(workspace: Workspace, judged: Judged) -> Iterator[str]:
    yield from judged.notes
    parts = [workspace, *judged.parts]
    altered = (key for each in parts for key, value in each.proposed if value != getattr(each.settings, key))
    if names := ", ".join(map("`{}`".format, dict.fromkeys(altered))):
        yield f"The change alters {names}. The base's settings hold, unless a maintainer passes --trust-change."
    if workspace.base and workspace.request.trust_change:
        yield "The change is trusted: its own settings, suppressions and rules were used."
    if any(FIXED in result.reason for result in judged.results.values()):
        yield "Some findings in the baseline are fixed. Run `forge baseline` so that they cannot come back."


def _remarks(tests: GateResult) -> Iterator[str]:
    """What became of tests is for every reviewer to see, also where it does not block."""
    messages = [finding.message for finding in tests.findings if not finding.blocking]
    yield from messages[:_REMARKS]
    if rest := messages[_REMARKS:]:
        yield f"`forge check --all` shows {count(len(rest), 'more remark')} on the tests."


def _is_asked_for_behaviour(request: CheckRequest) -> bool:
    return request.same_behaviour or BEHAVIOUR in request.only


def _verdict(
    gates: Sequence[GateResult], tests: GateResult, behaviour: GateResult, *, is_asked: bool
) -> tuple[Verdict, str]:
    """Where `behaviour` only informs, and was not asked for by name, it is no ground for a pass."""
    failed, broken = (_having(status, [*gates, tests, behaviour]) for status in ("failed", "error"))
    passed = _having("passed", [*gates, tests, behaviour] if is_asked else [*gates, tests])
    unjudged = f"{', '.join(broken)} could not judge"
    if failed:
        return "blocked", f"Blocked by {', '.join(failed)}" + (f"; {unjudged}." if broken else ".")
    if broken:
        return "error", f"Not passed: {unjudged}."
    if not passed:
        return "error", "Not passed: no gate found anything to check."
    return "passed", _describe_pass(gates, tests, behaviour)


def _describe_pass(gates: Sequence[GateResult], tests: GateResult, behaviour: GateResult) -> str:
    others = [(len(_having(status, gates)), status.replace("_", " ")) for status in ("not_applicable", "skipped")]
    rest = "".join(f", {number} {status}" for number, status in others if number)
    ran = "" if tests.status == "skipped" else f" {tests.reason[:1].upper()}{tests.reason[1:]}."
    does = f" Behaviour: {behaviour.reason}." if behaviour.facts.get(ENTRIES) else ""
    return f"Passed {len(_having('passed', gates))} of {len(gates)} gates{rest}.{ran}{does}"


def _having(status: str, gates: Sequence[GateResult]) -> list[str]:
    return [gate.name for gate in gates if gate.status == status]


def error_report(error: ForgeError) -> Report:
    """The report of a check that could not start, for readers that would otherwise keep an older one."""
    tests, *gates = (GateResult(name=name, status="error", reason=error.message) for name in ("tests", *GATES))
    return Report(verdict="error", gates=tuple(gates), tests=tests, reason=f"{error.message} {error.help}".strip())
