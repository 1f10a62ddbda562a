"""A new module from rules: its tests are derived from them, and so is its code where they give a formula."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ....core.hashing import sha256
from ...build import Build
from ...change import Change
from ...results import CheckedRules, EditSummary, GateRun, Note
from ...runs.session import Session
from ...stages import code
from ...stages.approve import ApprovalRequest
from ...stages.check_rules import check_rules
from ...stages.deliver import claim_folder
from ...stages.derive_tests import derive_tests, strengthen_tests
from ...stages.package import code_and_tests, package
from ...stages.run_tests import run_before
from ...workspace import Workspace
from .. import Mode, OpenProject
from . import draft
from .placement import Placement, place


def accept(session: Session, open_project: OpenProject) -> Mode:
    return CompileInto(session, open_project()) if session.job.into else Compile(session)


class Compile(Mode):
    repairs = 3
    _rules: CheckedRules
    _folder: Path
    _build: Build

    def __init__(self, session: Session) -> None:
        self._session, self._text = session, draft.draft(session)

    def specify(self, feedback: str) -> Iterator[ApprovalRequest]:
        session = self._session
        if feedback:
            self._text = draft.redraft(session, self._text, feedback)
        self._rules = check_rules(session, self._text)
        draft.list_unused(session, self._rules.rules_text)
        self._claim()
        code.require_coder(session, self._rules.module)
        yield ApprovalRequest("rules", sha256(self._rules.rules_text), "The rules", is_plural=True)

    def implement(self) -> Change:
        return self._change(code.write_all(self._session, derive_tests(self._session, self._rules)))

    def repair(self, gates: GateRun, /) -> Change | None:
        session, build = self._session, self._build
        better = strengthen_tests(session, build, gates) or code.take_findings(session, build, gates)
        return better and self._change(better)

    def revise(self, feedback: str, /) -> Change:
        return self._change(code.take_feedback(self._session, self._build, feedback))

    def _claim(self) -> None:
        self._folder = claim_folder(self._session, self._rules.module.name)

    def _change(self, build: Build) -> Change:
        self._build, rules = build, self._rules
        files, tests = package(self._session, rules, build), [rule.test for rule in rules.rules]
        change = Change.new_project(self._folder, files, build.author, rules, tests)
        return replace(change, slow_tests=build.slow_tests, is_profiled=True)


class CompileInto(Compile):
    """Adds the module to a project that exists, and is judged against that."""

    _placement: Placement
    _placed: CheckedRules
    """The rules, with the names that their tests have in the project."""

    def __init__(self, session: Session, work: Workspace) -> None:
        self._work = work
        self._before = run_before(work)
        super().__init__(session)

    def _claim(self) -> None:
        session, rules = self._session, self._rules
        self._placement = placement = place(self._work, rules)
        moved = [rule.model_copy(update={"test": placement.test(rule.test)}) for rule in rules.rules]
        self._placed = session.publish(replace(rules, rules=moved))
        session.publish(
            EditSummary("add", f"Add `{placement.module}` in {placement.package}, with its rules and tests.")
        )
        for reminder in placement.reminders():
            session.publish(Note(reminder))

    def _change(self, build: Build) -> Change:
        self._build = build
        return Change(
            base=self._work,
            files=self._placement.files(code_and_tests(self._session, build, {})),
            author=build.author,
            rules=self._placed,
            new_tests=tuple(rule.test for rule in self._placed.rules),
            before=self._before,
            is_compared=True,
        )
