"""From the new rules to a gated change: the delta, the code and tests, the migration, and their approvals."""

from dataclasses import dataclass, field

from ....core.errors import BlockedError
from ....core.hashing import digest, sha256
from ....project.differential import Suite
from ...build import Build
from ...results import Approvable
from ...stages import check_rules, code, derive_tests, scope
from ...stages import compare as stages
from ...stages.own_rules import OwnRules
from ...workspace import Changes, Workspace
from ..edit import gating
from . import compare, derive, migrate, upgrade


@dataclass
class ServiceChange:
    work: Workspace
    own: OwnRules
    text: str
    renamed: dict[str, str] = field(default_factory=dict)

    def redraft(self, feedback: str) -> None:
        from ...interview import revise

        text, session = self.text, self.work.session
        self.text = session.stage("redraft", [text, feedback], lambda _: revise(text, "", feedback, session))

    def gated(self) -> Changes:
        work = self.work
        work.report.kind = "behaviour"
        work.report.summary = f"Change {self.own.path} as the delta says, and derive the service from it again."
        if self.text == self.own.text:
            work.report.summary = f"Derive the service from {self.own.path} again."
        before = stages.tests_before(work, [])
        while isinstance(changes := self._approved(), str):
            self.redraft(changes)
        stages.show_diff(work, changes)
        self._require_passing(before, changes)
        work.report.differences = compare.differences(work, self.own)
        if gating.blocking(gates := gating.run_gates(work, changes, compare.changed_names(self.own))):
            raise gating.refusal(gates)
        work.report.evidence = []
        stages.rule_evidence(work)
        return changes

    def _approved(self) -> Changes | str:
        """The changes, or else what the user wants different."""
        work, session = self.work, self.work.session
        build = self._checked()
        migration, losses = migrate.next_migration(work, self.own, self.renamed)
        new_tests = derive.tests(work, self.own, build)
        compare.mark(work, self.own, new_tests)
        work.report.delta_checks += [f"The migration destroys data. {loss}" for loss in losses]
        if feedback := self._objection("rules", sha256(build.rules_text), "delta"):
            return feedback
        files, by_hand = derive.files(work, self.own, build)
        changes = new_tests | files | migration
        stages.show_diff(work, changes)
        if feedback := scope.settle(work, by_hand, changes):
            return feedback
        stages.show_diff(work, migration)
        work.report.losses = losses
        is_upgrade = upgrade.is_outdated(work, self.own.old)
        notes = [upgrade.NOTE] * is_upgrade + [migrate.ADVICE] * bool(migration or is_upgrade)
        work.report.notes = list(dict.fromkeys([*work.report.notes, *notes]))
        feedback = self._objection("scope", digest([losses, migration]), "migration") if losses else ""
        session.report.rules_path = self.own.path
        return feedback or changes

    def _checked(self) -> Build:
        session = self.work.session
        self.work.report.losses = []
        session.report.rules_path = session.job.rules_path or self.own.path
        self.own.new = check_rules.check(session, self.text)
        code.require_coder(session, self.own.new)
        build = Build(self.own.new, session.report.rules_text, guarded=self.own.guarded)
        derive_tests.derive(session, build)
        return build

    def _objection(self, of: Approvable, subject: str, what: str) -> str:
        given = self.work.session.ask_approval(of, subject)
        if not (given.approved or given.feedback):
            raise BlockedError(f"The {what} was rejected.", "Nothing was changed.")
        return given.feedback

    def _require_passing(self, before: Suite, changes: Changes) -> None:
        rewritten = sum(test.partition("::")[0] in changes for test in before.passed)
        stages.require_passing(self.work, before, stages.tested(self.work, "tests after", changes), dropped=rewritten)
