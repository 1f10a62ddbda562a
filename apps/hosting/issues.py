"""Taking an issue one step on. The issue holds all the state, so each step may run on a fresh machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from posixpath import normpath
from typing import Any

from ...compiler import Run, RunReport
from ...core.errors import Exit
from ...core.events import Notice
from ...core.hashing import digest, sha256
from ...core.secrets import redacted
from ...core.text import markdown_text
from . import comments
from .evidence import CUT
from .host import PullRefused, User
from .markers import Marker, State
from .pulls import PullRequests
from .request import IssueRequest
from .runs import IssueRuns, Order
from .target import Kind, Target, find_target, read_projects
from .thread import IssueThread, Proposal
from .writes import Write

_APPROVABLE = ("rules", "scope", "release")


@dataclass(frozen=True)
class StepResult:
    exit: Exit
    message: str
    help: str = ""
    run: str | None = None
    pull: str | None = None


@dataclass(frozen=True)
class _Work:
    """One run for the issue, with what it was started from."""

    run: Run
    target: Target
    source: str
    approved: Mapping[str, User]


@dataclass(frozen=True)
class IssueFlow:
    pulls: PullRequests
    number: int
    label: str
    kind: Kind | None
    settings: Mapping[str, Any]

    @cached_property
    def _runs(self) -> IssueRuns:
        return IssueRuns(self.pulls.clone, self.pulls.host.address, self.number, self.settings)

    def step(self) -> StepResult:
        thread = self._read_thread()
        if not thread.issue.is_open:
            return StepResult(Exit.DONE, f"#{self.number} is closed.")
        posted = thread.proposal
        if posted and self._agrees(posted.target) and (posted.source == thread.request.sha256 or thread.approvals()):
            return self._follow(thread, posted)
        return self._draft(thread)

    def _read_thread(self) -> IssueThread:
        return IssueThread(self.pulls.host, self.number, self.label)

    def _agrees(self, target: Target) -> bool:
        """With the flags."""
        is_there = target.kind == "new" or normpath(self.pulls.folder or target.folder) == target.folder
        return self.kind in (None, target.kind) and is_there

    def _draft(self, thread: IssueThread) -> StepResult:
        request, commit = thread.request, self.pulls.fetch_base()[1]
        projects = {} if self.kind == "new" else read_projects(self.pulls.clone, commit, self.pulls.folder)
        if target := find_target(request, projects, self.kind):
            return self._work(thread, _order(request, target, request.rules, commit), request.sha256, {})
        if not thread.ends_with(Marker("choice")):
            self._comment(None, comments.choice(projects))
        way_on = "Answer on the issue, or give --kind and --folder. Then run this again."
        return StepResult(Exit.WAITING, "It is not clear which code the issue is about.", way_on)

    def _follow(self, thread: IssueThread, posted: Proposal) -> StepResult:
        if pull := self.pulls.host.find_pull(self._branch(posted)):
            what = "These rules were" if posted.rules else "This change was"
            return StepResult(Exit.DONE, f"{what} proposed in {pull}", pull=pull)
        if isinstance(reason := thread.approver(), str):
            return self._report_unapproved(thread, self._runs.latest(), reason)
        request = thread.request_behind(posted)
        order = _order(request, posted.target, posted.rules or request.rules, self.pulls.fetch_base()[1])
        return self._work(thread, order, posted.source if posted.rules else request.sha256, thread.approvals())

    def _branch(self, posted: Proposal) -> str:
        return f"forge/issue-{self.number}-{posted.subject[:8]}"

    def _work(self, thread: IssueThread, order: Order, source: str, approved: Mapping[str, User]) -> StepResult:
        """A run that rests on an approval which the issue no longer shows is begun again."""
        run = self._runs.find(order)
        if run is None or not _rests_on(run.report()) <= approved.keys():
            run = self._runs.start(order, thread.replies(source))
        self.pulls.listener(Notice(f"run {run.name}"))
        work = _Work(run, order.target, source, approved)
        with run:
            while self._give_awaited(thread, work, report := run.advance(self.pulls.listener)):
                pass
        if report.waiting_for == "interview":
            return self._ask(thread, work, report)
        if report.waiting_for in _APPROVABLE:
            return self._post(thread, work, report)
        return self._propose(work, report) if report.status == "done" else self._report_stop(thread, run, report)

    def _give_awaited(self, thread: IssueThread, work: _Work, report: RunReport) -> bool:
        """Whether the issue holds what the run waits for."""
        if report.waiting_for == "interview" and (answer := thread.answer(_question_key(report))) is not None:
            work.run.answer(answer)
        elif report.waiting_for == "release" and _has_approved_rules(report):
            work.run.approve(report.sha256, by="forge issue", automatic=True)
        elif report.waiting_for in _APPROVABLE and (user := work.approved.get(_awaited_subject(report))):
            is_unseen = report.waiting_for == "release" and bool(thread.proposal and CUT in thread.proposal.post.text)
            work.run.approve(report.sha256, by=f"{user.name} on {self.pulls.host.name}", automatic=is_unseen)
        else:
            return False
        return True

    def _ask(self, thread: IssueThread, work: _Work, report: RunReport) -> StepResult:
        marker = Marker("question", (_question_key(report),), _state(work))
        if not thread.ends_with(marker):
            self._comment(work.run, comments.question(report, marker))
        return StepResult(
            Exit.WAITING, "A question is open.", "Answer it on the issue, and run this again.", report.run
        )

    def _post(self, thread: IssueThread, work: _Work, report: RunReport) -> StepResult:
        subject, last = _awaited_subject(report), thread.proposal
        if last and (last.subject, last.target) == (subject, work.target):
            return self._report_unapproved(thread, work.run, str(thread.approver()))
        if work.target.kind != "edit" and report.waiting_for == "rules":
            self._comment(work.run, comments.rules(report, work.source, work.target, self.label))
            return self._wait_for_label(work.run, "The rules wait for the label.")
        marker = Marker("change", (subject, work.source), _state(work))
        replaces = bool(work.approved.keys() - _rests_on(report))
        self._comment(work.run, comments.change(report, marker, self.label, replaces=replaces))
        return self._wait_for_label(work.run, "The change waits for the label.")

    def _wait_for_label(self, run: Run | None, reason: str) -> StepResult:
        way_on = f"Someone with write access adds the label `{self.label}` anew. Then run this again."
        return StepResult(Exit.WAITING, reason, way_on, run and run.name)

    def _propose(self, work: _Work, report: RunReport) -> StepResult:
        thread, run = self._read_thread(), work.run  # A build is long enough for minds to change.
        posted, approver = thread.proposal, thread.approver()
        if posted is None or not _rests_on(report) <= thread.approvals().keys():
            reason = approver if isinstance(approver, str) else "Something else was posted during the build."
            return self._report_unapproved(thread, run, reason)
        try:
            pull = self.pulls.propose(run, self._branch(posted), f"Closes #{self.number}. {_say_approved(report)}\n\n")
        except PullRefused as error:
            self._set_status(thread, run, comments.refusal(report, error))
            raise
        made = "The approved change was made" if work.target.kind == "edit" else "The approved rules were built"
        self._set_status(thread, run, f"{made}. The request has the evidence: {pull or '(its address)'}")
        if pull:
            self._runs.remove_checkouts()
        return StepResult(Exit.DONE, f"Opened {pull}" if pull else f"{made}.", run=run.name, pull=pull)

    def _report_unapproved(self, thread: IssueThread, run: Run | None, reason: str) -> StepResult:
        if self.label in thread.issue.labels:
            self._set_status(thread, run, f"{markdown_text(reason)} Remove it and add it again to approve.")
        return self._wait_for_label(run, reason)

    def _report_stop(self, thread: IssueThread, run: Run, report: RunReport) -> StepResult:
        if report.status in ("blocked", "error"):
            self._set_status(thread, run, comments.stop(report))
        return StepResult(report.exit, report.message, report.help, run.name)

    def _comment(self, run: Run | None, body: str) -> None:
        host = self.pulls.host
        write = Write("comment", f"{host.address} #{self.number}", body)
        self.pulls.writes.make(run, write, lambda: host.add_comment(self.number, body))

    def _set_status(self, thread: IssueThread, run: Run | None, text: str) -> None:
        """There is one status comment, which is kept up to date."""
        host, old, body = self.pulls.host, thread.status, (Marker("status").line() + text).strip()
        if old is None:
            self._comment(run, body)
        elif old.body.strip() != body:
            write = Write("update", f"{host.address} #{self.number}, comment {old.id}", body)
            self.pulls.writes.make(run, write, lambda: host.edit_comment(self.number, old, body))


def _order(request: IssueRequest, target: Target, rules: str | None, commit: str) -> Order:
    part = 0 if rules else target.part
    intent = request.text if part is None or part >= len(request.parts) else request.first_sentence(part)
    return Order(target, intent, rules, "" if target.kind == "new" else commit)


def _state(work: _Work) -> State:
    if work.target.kind != "edit":
        return State(target=work.target)
    return State(target=work.target, source=work.source, replies=redacted(work.run.export_replies()))


def _question_key(report: RunReport) -> str:
    """A question may be asked again. An edit's choices are places in the code, which may have moved."""
    assert report.question, "the run waits for an answer"
    choices = report.question.choices if report.edit else ()
    return digest([report.question.text, str(report.ticket).rpartition(":")[2], *choices])


def _has_approved_rules(report: RunReport) -> bool:
    return any(approval.of == "rules" for approval in report.approvals)


def _awaited_subject(report: RunReport) -> str:
    return _subject(report, str(report.waiting_for), str(report.sha256))


def _subject(report: RunReport, of: str, approved: str) -> str:
    """A label approves a diff, and not the whole tree around it, so that it outlasts other people's commits."""
    return sha256(report.edit.diff) if of == "release" and report.edit else approved


def _rests_on(report: RunReport) -> set[str]:
    """The subjects that need a label. After its rules, a run's code is left to the request's reviewers."""
    needed = (each for each in report.approvals if each.of != "release" or not _has_approved_rules(report))
    return {_subject(report, each.of, each.sha256) for each in needed}


def _say_approved(report: RunReport) -> str:
    if not report.approvals[-1].automatic:
        return "The diff was approved there."
    what = "change was" if report.edit and report.edit.kind != "add" else "rules were"
    return f"The {what} approved there. **Nobody has reviewed the code yet.**"
