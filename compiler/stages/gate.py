"""The compiler's only caller of the gates, and the policy under which they judge a change."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from ...core.check_settings import Waiver
from ...core.errors import BlockedError, ServiceError
from ...core.settings import Settings, load_settings
from ...core.text import count
from ...gates import GateResult, Report, check
from ..change import Change
from ..results import MUTATION_GATE, GateRun
from ..runs import tree
from ..runs.session import Progress, Session
from ..workspace import Changes, Workspace

_STORED = TypeAdapter(GateRun)
_FUNCTION_GATES = ("pyright", "radon", "crosshair")
"""The rest wait for the whole project: they are slow, or say little about one function."""
_NO_NEW_LOGIC = "a refactoring adds no logic for tests to catch"
_SAME_TYPES = "a rename changes only what a type is called, also behind an alias"
_TYPE_CHANGES = ("parameter-changed-type", "return-changed-type", "attribute-changed-type")


def run_gates(session: Session, change: Change) -> GateRun:
    """A run that passed or blocked. One that could not judge is raised and not recorded, so going on tries again."""

    def compute(progress: Progress) -> object:
        report = _check_change(session, change)
        gates = session.publish(GateRun(list(_results(change, report))))
        _require_judged(report)
        progress.status = report.verdict
        return _STORED.dump_python(gates, mode="json")

    base = change.base
    stored = session.stage(
        "gates", tree.hashes(change.contents()) if isinstance(base, Path) else base.key(change.files), compute
    )
    # An earlier Forge stored an edit's results as a bare list.
    gates = session.publish(_STORED.validate_python({"gates": stored} if isinstance(stored, list) else stored))
    if isinstance(base, Path) and change.rules and gates.passed:
        for rule in (each for each in change.rules.rules if each.id not in gates.evidence):
            raise ServiceError(f"The crosshair gate passed without evidence for {rule.id}.")
    return gates


def require_passed(session: Session, gates: GateRun, repairs: int) -> None:
    if not gates.passed:
        after = f" after {count(repairs, 'round')} of repairs" if repairs else ""
        raise BlockedError(
            f"Blocked by {', '.join(gates.failed)}{after}.", f"{session.job.untouched} The findings say what to change."
        )


def check_function(session: Session, root: Path, name: str) -> GateRun:
    """Early word for a coder, which passes nothing. What the function keeps a gate from checking is its own fault."""
    report = check(root, settings=session.settings, only=_FUNCTION_GATES, model_written=True, functions=[name])
    stuck = [gate for gate in report.gates if gate.status == "error"]
    if not all(gate.unchecked and all(each.symbol == name for each in gate.unchecked) for gate in stuck):
        _require_judged(report)
    return GateRun(report.gates)


def check_types_ahead(session: Session, root: Path) -> None:
    """It passes nothing. The gate then finds pyright's answer in the cache."""
    if "pyright" not in session.settings.skip:
        check(root, settings=session.settings, only=["pyright"])


def prove_function(root: Path, origin: Path, name: str) -> GateResult:
    """The proofs of one operation, on a copy of the project in `origin`. No waiver hides what they find."""
    settings = load_settings(origin).model_copy(update={"skip": (), "waivers": ()})
    report = check(root, settings=settings, origin=origin, only=["crosshair"], functions=[name])
    return next(gate for gate in report.gates if gate.name == "crosshair")


def check_types(work: Workspace, before: Changes, after: Changes) -> GateRun:
    """Early word for a planner, which passes nothing: the type errors that `after` has and `before` has not."""
    settings = work.session.settings.model_copy(update={"waivers": (), "skip": ()})
    with work.staged(before) as base, work.staged(after) as root:
        report = check(root, settings=settings, base=base, only=["pyright"])
    _require_judged(report)
    return GateRun(report.gates)


def _check_change(session: Session, change: Change) -> Report:
    """A model's code is judged strictly, and no suppression of its own holds. So is all of a new project."""
    work = change.base if isinstance(change.base, Workspace) else None
    # A stage of the run has compared old code with new already.
    skip = ["behaviour"] if change.new_tests is None else ["behaviour", "tests"]
    if change.author == "tool":
        skip.append(MUTATION_GATE)
    with work.staged(change.files) if work else session.staged(change.contents()) as root:
        return check(
            root,
            settings=_settings(session.settings, work, change),
            base=work and work.project.root,
            origin=work and work.folder,
            skip=skip,
            model_written=change.author == "model" or not work,
            derived_package=_derived_package(change),
            trust_change=work is not None and not change.files.keys().isdisjoint(work.project.rules),
            renamed=change.renamed,
            listener=session.listener,
        )


def _derived_package(change: Change) -> str:
    """That of a new project in which nobody wrote anything."""
    module = change.rules and change.rules.module
    is_derived = isinstance(change.base, Path) and change.author == "rules"
    return module.name if is_derived and module else ""


def _settings(settings: Settings, work: Workspace | None, change: Change) -> Settings:
    settings = settings.model_copy(update={"mutation_slow_tests": change.slow_tests + settings.mutation_slow_tests})
    if not work:  # Every function is new, whichever files the user's settings would mutate elsewhere.
        return settings.model_copy(update={"mutate": ()})
    asked = "the edit was asked to make this change"
    waivers = (
        *settings.waivers,
        *(Waiver(gate="griffe", mentions=name, reason=asked) for name in change.api_changes),
        *(Waiver(gate="griffe", code=code, reason=_SAME_TYPES) for code in _TYPE_CHANGES if change.renamed),
        *(
            Waiver(path=f"/{each.path}", reason="it did not parse before the edit")
            for each in work.codebase.index.unread
        ),
    )
    tests = (*(settings.mutation_tests or settings.tests), *(f"--ignore={path}" for path in change.spared_tests))
    narrowed = {"mutate": settings.mutate or change.mutated, "mutation_tests": tests}
    return settings.model_copy(update={"waivers": waivers, **narrowed})


def _results(change: Change, report: Report) -> Iterator[GateResult]:
    """The ten gates, and the check of the tests where that stands in the way."""
    for gate in report.gates:
        is_moot = change.author == "tool" and gate.name == MUTATION_GATE
        yield replace(gate, status="not_applicable", reason=_NO_NEW_LOGIC) if is_moot else gate
    if report.tests and report.tests.status in ("failed", "error"):
        yield report.tests


def _require_judged(report: Report) -> None:
    if report.verdict == "error":
        stuck = [gate for gate in report.results if gate.status == "error"]
        causes = " ".join(f"{g.name}: {g.unchecked[0].message if g.unchecked else g.reason}" for g in stuck)
        raise ServiceError(f"A gate could not judge the code. {causes or report.reason}")
