"""Taking an issue one step on. The issue holds all the state, so each step may run on a fresh machine."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...compiler import Run, RunReport
from ...compiler.report.description import request
from ...compiler.report.writers import markdown
from ...core.errors import Exit, UsageError
from ...core.events import Listener, Notice
from ...core.folders import home
from ...core.hashing import digest, sha256
from ...core.masking import PLACEHOLDER
from ...core.secrets import redacted
from ...core.text import markdown_code, markdown_text
from .host import LONGEST_BODY, User
from .pulls import PullRequests, evidence, public
from .thread import IssueThread, PostedRules, rules_block, with_marker
from .writes import Write


@dataclass(frozen=True)
class StepResult:
    exit: Exit
    message: str
    help: str = ""
    run: str | None = None
    pull: str | None = None


@dataclass(frozen=True)
class IssueFlow:
    pulls: PullRequests
    number: int
    label: str
    settings: Mapping[str, Any]
    listener: Listener

    def step(self) -> StepResult:
        thread = IssueThread(self.pulls.host, self.number)
        if not thread.issue.is_open:
            return StepResult(Exit.DONE, f"#{self.number} is closed.")
        posted = thread.rules
        if posted and (posted.source == sha256(thread.source) or isinstance(thread.approver(self.label), User)):
            return self._follow(thread, posted)
        with self._open_run(thread.source, is_rules=bool(thread.written_rules)) as run:
            return self._draft(thread, run)

    def _follow(self, thread: IssueThread, posted: PostedRules) -> StepResult:
        if pull := self.pulls.host.find_pull(self._branch(posted)):
            return StepResult(Exit.DONE, f"These rules were proposed in {pull}", pull=pull)
        with self._open_run(posted.text, is_rules=True) as run:
            return self._build(thread, run, posted)

    def _branch(self, posted: PostedRules) -> str:
        return f"forge/issue-{self.number}-{sha256(posted.text)[:8]}"

    def _open_run(self, text: str, *, is_rules: bool) -> Run:
        """This machine's run for the text, so that a repeat asks no model and builds nothing again."""
        folder = home() / "issues" / digest([self.pulls.host.address, self.number, text, is_rules])[:16]
        with suppress(FileNotFoundError, UsageError):
            run = Run((folder / "run").read_text())
            run.configure(**self.settings)
            return run
        return self._start(folder, text, is_rules)

    def _start(self, folder: Path, text: str, is_rules: bool) -> Run:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        rules = folder / f"issue-{self.number}.rules" if is_rules else None
        if rules:
            rules.write_bytes(text.encode())
        run = Run.start(None if rules else text, rules=rules, **self.settings)
        run.configure(workdir=folder / run.name)
        (folder / "run").write_text(run.name)
        return run

    def _advance(self, run: Run) -> RunReport:
        self.listener(Notice(f"run {run.name}"))
        return run.advance(self.listener)

    def _draft(self, thread: IssueThread, run: Run) -> StepResult:
        report = self._advance(run)
        while report.question and report.waiting_for == "interview":
            key = digest([report.question.text, str(report.ticket).rpartition(":")[2]])  # It may be asked again.
            if (answer := thread.answer(key)) is None:
                return self._ask(thread, run, key)
            run.answer(answer)
            report = run.advance(self.listener)
        if report.waiting_for != "rules" and not report.approvals:
            return self._report_stop(thread, run)
        if thread.rules and thread.rules.text == report.rules_text:
            return self._follow(thread, thread.rules)
        self._post_rules(thread, run)
        return self._wait_for_label(run, "The rules wait for the label.")

    def _ask(self, thread: IssueThread, run: Run, key: str) -> StepResult:
        if not thread.is_asking(key):
            question = markdown.write(request(public(run.report())))
            text = f"Forge asks:\n\n{question}\nThe next comment is taken as the answer."
            self._comment(run, with_marker("question", (key,), text))
        return StepResult(Exit.WAITING, "A question is open.", "Answer it on the issue, and run this again.", run.name)

    def _post_rules(self, thread: IssueThread, run: Run) -> None:
        report = run.report()
        rules = report.rules_text
        has_secret = redacted(rules) != rules or PLACEHOLDER.search(rules)
        if has_secret or len(rules) > LONGEST_BODY - 2000:
            cause = "hold what looks like a credential" if has_secret else "are too long for a comment"
            raise UsageError(f"The rules {cause}.", f"See `forge status {run.name}`, and change the issue.")
        text = (
            f"To have exactly these rules built, someone with write access adds the label {markdown_code(self.label)}. "
            "If it is there already, remove it first. Editing this comment voids the approval; for other rules, "
            f"reply instead.\n\n{rules_block(rules)}\nSHA-256 `{sha256(rules)}`\n\n"
        )
        text += evidence(report, LONGEST_BODY - 500 - len(text))
        self._comment(run, with_marker("rules", (sha256(rules), sha256(thread.source)), text))

    def _wait_for_label(self, run: Run, reason: str) -> StepResult:
        way_on = f"Someone with write access adds the label `{self.label}` anew. Then run this again."
        return StepResult(Exit.WAITING, reason, way_on, run.name)

    def _build(self, thread: IssueThread, run: Run, posted: PostedRules) -> StepResult:
        report, approver = self._advance(run), thread.approver(self.label)
        if isinstance(approver, str):
            return self._report_unapproved(thread, run, approver)
        if report.waiting_for == "rules":
            run.approve(sha256(posted.text), by=f"{approver.name} on {self.pulls.host.name}")
            report = run.advance(self.listener)
        if report.waiting_for == "release":
            run.approve(report.sha256, by="forge issue", automatic=True)
            report = run.advance(self.listener)
        return self._propose(run, posted) if report.status == "done" else self._report_stop(thread, run)

    def _propose(self, run: Run, posted: PostedRules) -> StepResult:
        if run.report().rules_text != posted.text:
            raise UsageError(
                f"Run {run.name} built other rules than those posted.", f"Delete it from {home() / 'runs'}."
            )
        thread = IssueThread(self.pulls.host, self.number)  # A build is long enough for minds to change.
        approver = thread.approver(self.label) if thread.rules == posted else "The rules changed during the build."
        if isinstance(approver, str):
            return self._report_unapproved(thread, run, approver)
        preface = f"Closes #{self.number}. The rules were approved there. **Nobody has reviewed the code yet.**\n\n"
        pull = self.pulls.propose(run, self._branch(posted), preface)
        self._set_status(thread, run, f"The approved rules were built, and passed the gates: {pull or '(the request)'}")
        return StepResult(
            Exit.DONE, f"Opened {pull}" if pull else "The approved rules were built.", run=run.name, pull=pull
        )

    def _report_unapproved(self, thread: IssueThread, run: Run, reason: str) -> StepResult:
        if self.label in thread.issue.labels:
            self._set_status(thread, run, f"{markdown_text(reason)} Remove it and add it again to approve.")
        return self._wait_for_label(run, reason)

    def _report_stop(self, thread: IssueThread, run: Run) -> StepResult:
        report = run.report()
        if report.status == "blocked":
            self._set_status(thread, run, evidence(report))
        elif report.status == "error":  # The cause may name this machine's paths and servers.
            self._set_status(thread, run, "Forge could not finish. The output of `forge issue` says why.")
        return StepResult(report.exit, report.message, report.help, run.name)

    def _comment(self, run: Run, body: str) -> None:
        host = self.pulls.host
        write = Write("comment", f"{host.address} #{self.number}", body)
        self.pulls.writes.make(run, write, lambda: host.add_comment(self.number, body))

    def _set_status(self, thread: IssueThread, run: Run, text: str) -> None:
        """There is one status comment, which is kept up to date."""
        host, old, body = self.pulls.host, thread.status, with_marker("status", (), text).strip()
        if old is None:
            self._comment(run, body)
        elif old.body.strip() != body:
            write = Write("update", f"{host.address} #{self.number}, comment {old.id}", body)
            self.pulls.writes.make(run, write, lambda: host.edit_comment(self.number, old, body))
