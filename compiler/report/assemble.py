"""A run's report, made from the values that its stages published and from how the pass ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

from ...core.errors import Exit, ForgeError
from ...gates.source_page import SourcePage, recorded_source
from ...models.budget import total_cost
from ...project.index.results import Impact
from .. import results as r
from ..runs.attestation import Provenance
from ..runs.jobs import Job
from ..runs.journal import Journal
from ..runs.session import Waiting, assumed_answers, replies_in
from ..runs.tree import SPEC
from .model import Assumption, EditReport, FreeFormReport, RunReport, Step

T = TypeVar("T")

_RUN_PARTS = (
    r.Destination,
    r.RuleProblems,
    r.RulesFile,
    r.UnusedSentences,
    r.Findings,
    r.Listing,
    r.GateRun,
    r.BehaviouralDiff,
    r.PlanDocument,
)
_EDIT_PARTS = (
    r.EditSummary,
    r.Scope,
    r.Overreach,
    r.DataLoss,
    r.MarkedDelta,
    r.UpdatedTests,
    r.PassedTests,
    r.Diff,
    r.Comparison,
)
_FREE_FORM_PARTS = (r.FreeFormSpec, r.Dependencies, r.Advice)
"""The fields of these values have the names of the report's fields. The latest of each kind counts."""

_APPROVE = 'forge approve {run}, or forge reject {run} "WHAT TO CHANGE"'
_WAYS_ON = {
    "interview": 'forge answer {run} "ANSWER"',
    "model": 'forge answer {run} "REPLY", or `-` to read stdin',
    "rules": _APPROVE,
    "scope": 'forge approve {run} accepts what is listed; forge reject {run} "HOW TO NARROW IT" does not',
    "release": _APPROVE,
}
_ATTESTED = {
    "operations": {"__all__": {"name", "checked", "written_by", "attempts"}},
    "rules": {"__all__": {"id", "test", "evidence", "detail"}},
    "gates": {"__all__": {"name", "status", "reason"}},
    "free_form": {"evidence", "stories"},
    **dict.fromkeys(("rule_mutation", "assumptions", "models", "sandbox"), True),
}
_NODE_STATUS = {"error": "failed", "queued": "pending"}


@dataclass
class Assembly:
    """Collects one pass's results, in the order in which they were published."""

    run: str
    started: str
    job: Job
    journal: Journal
    sandbox: str | None = None
    results: list[object] = field(default_factory=list)

    def report(self, ending: r.Done | Waiting | ForgeError | None = None) -> RunReport:
        """With no `ending`, the report of a pass that is still running."""
        applied = _latest(self.results, r.Applied)
        fields = {**(applied.report if applied else self._fields()), **self._status(ending)}
        return RunReport.model_validate(fields | {"message": self.journal.mask.hide(fields.get("message", ""))})

    def provenance(self) -> Provenance:
        """An edit leaves the rules bound to the page that they first came from."""
        report = tally(self.journal, self.report())
        project, source = Path(str(report.workdir)), None
        if report.edit:
            source = recorded_source(project)
        elif report.source_path:
            source = SourcePage.of(Path(report.source_path), report.source_sha256, project)
        return Provenance(
            run=self.run,
            rules_file=SPEC if report.free_form else f"rules/{report.module}.rules",
            source=source,
            approvals=report.approvals,
            evidence=report.model_dump(mode="json", include=_ATTESTED),
        )

    def _fields(self) -> dict[str, Any]:
        results, job = self.results, self.job
        fields = job.model_dump(include={"intent", "rules_path", "source_path"}) | _merged(results, _RUN_PARTS)
        fields |= {
            "run": self.run,
            "started": self.started,
            "source_sha256": job.source_sha256,
            "sandbox": self.sandbox,
        }
        fields |= {"approvals": _all(results, r.Approval), "profiles": _all(results, r.Profile), **_rules(results)}
        if results and (job.kind == "edit" or job.into):
            fields["edit"] = _edit(results, fields.get("rules", ()))
        if self.sandbox and job.kind == "new":
            fields["free_form"] = _free_form(results)
        return fields

    def _status(self, ending: r.Done | Waiting | ForgeError | None) -> dict[str, Any]:
        match ending:
            case r.Done(message, help):
                return {"status": "done", "exit": Exit.DONE, "message": message, "help": help}
            case Waiting():
                usual = "A question is open." if ending.question else "The run needs a model's reply to this request."
                said = {"message": ending.message or usual, "help": _WAYS_ON[ending.waiting_for].format(run=self.run)}
                return vars(ending) | {"status": "waiting", "exit": Exit.WAITING} | said
            case ForgeError(exit=Exit.BLOCKED):
                return {"status": "blocked", "exit": ending.exit, "message": ending.message, "help": ending.help}
            case ForgeError():
                help = f"{ending.help} `forge continue {self.run}` goes on from here.".strip()
                return {"status": "error", "exit": ending.exit, "message": ending.message, "help": help}
        return {}


def undone(applied: r.Applied, done: r.Done) -> RunReport:
    """The report of an edit after it was taken back."""
    ending = {"status": "done", "exit": Exit.DONE, "message": done.message}
    return RunReport.model_validate({**applied.report, **ending, "edit": applied.report["edit"] | {"undone": True}})


def tally(journal: Journal, report: RunReport) -> RunReport:
    """`report` with what the whole run has used and assumed, replayed parts included."""
    replies = [reply for reply in replies_in(journal) if not reply.declined]
    assumed = journal.shown(assumed_answers(journal))
    totals = {
        "cost": total_cost(replies),
        "model_calls": len(replies),
        "models": sorted({reply.model for reply in replies}),
        "prompt_tokens": sum(reply.prompt_tokens for reply in replies),
        "output_tokens": sum(reply.output_tokens for reply in replies),
        "graph": [_node(each, report) for each in getattr(journal.latest("graph"), "value", ())],
        "timeline": [Step.model_validate(entry.value) for entry in journal.entries("stage")],
        "assumptions": [Assumption(question=answer["question"], answer=answer["text"]) for answer in assumed],
    }
    return report.model_copy(update=totals)


def _node(stored: dict[str, Any], report: RunReport) -> r.Node:
    """The step that was running ends as the pass did."""
    if stored["status"] == "running":
        detail = report.message if report.status in ("blocked", "error") else stored["detail"]
        stored = stored | {"status": _NODE_STATUS.get(report.status, report.status), "detail": detail}
    return r.Node.model_validate(stored)


def _rules(results: Sequence[object]) -> dict[str, Any]:
    """The latest rules, with who has written their code since, and the evidence of the gates that it passed."""
    spec = _latest(results, r.FreeFormSpec)
    checked = spec.logic if spec else _latest(results, r.CheckedRules)
    since = list(takewhile(lambda each: each is not checked, reversed(results)))[::-1]
    authors = {each.name: vars(each) for each in _all(since, r.Authorship)}
    if checked:
        fields = vars(checked) | {"module": checked.module.name, "rule_mutation": _latest(results, r.RuleMutation)}
        fields["operations"] = [each.model_copy(update=authors.get(each.name)) for each in checked.operations]
        fields["rules"] = [_with_evidence(rule, fields["module"], _latest(since, r.GateRun)) for rule in checked.rules]
    else:
        fields = {"operations": [] if spec else [{"signature": name, **each} for name, each in authors.items()]}
    return fields | {"module": spec.package} if spec else fields


def _with_evidence(rule: r.RuleReport, module: str, gates: r.GateRun | None) -> r.RuleReport:
    evidence = gates.evidence if gates and gates.passed else {}
    if not (found := evidence.get(f"{module}.{rule.id}") or evidence.get(rule.id)):
        return rule
    return rule.model_copy(update={"evidence": found.grade, "detail": found.detail})


def _edit(results: Sequence[object], rules: Sequence[r.RuleReport]) -> EditReport:
    fields = _merged(results, _EDIT_PARTS)
    proofs = [r.Evidence(subject=rule.id, grade=rule.evidence, detail=rule.detail) for rule in rules if rule.evidence]
    evidence = [*_all(results, r.Evidence), *fields.pop("evidence", ()), *proofs]
    return EditReport(**fields, impact=_latest(results, Impact), evidence=evidence, notes=_notes(results))


def _free_form(results: Sequence[object]) -> FreeFormReport:
    fields = _merged(results, _FREE_FORM_PARTS)
    stories = {story.id: story for story in (*fields.get("stories", ()), *_all(results, r.StoryReport))}
    return FreeFormReport.model_validate(fields | {"stories": list(stories.values()), "notes": _notes(results)})


def _notes(results: Sequence[object]) -> list[str]:
    return list(dict.fromkeys(note.text for note in _all(results, r.Note)))


def _merged(results: Sequence[object], kinds: tuple[type, ...]) -> dict[str, Any]:
    return {name: value for each in results if isinstance(each, kinds) for name, value in vars(each).items()}


def _all(results: Sequence[object], kind: type[T]) -> list[T]:
    return [each for each in results if isinstance(each, kind)]


def _latest(results: Sequence[object], kind: type[T]) -> T | None:
    return next(reversed(_all(results, kind)), None)
