"""From a service's new rules to its delta, its code and tests, and its migration."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.hashing import digest, sha256
from ...change import Change
from ...results import Comparison, DataLoss, EditSummary, Note, RulesFile
from ...runs.session import Session
from ...stages.approve import ApprovalRequest
from ...stages.check_rules import check_rules
from ...stages.code import require_coder
from ...stages.derive_tests import derive_tests
from ...stages.diff import publish_diff
from ...stages.own_rules import OwnRules
from ...stages.run_tests import run_before
from ...stages.scope import widening
from ...workspace import Workspace, to_json
from .. import Mode, OpenProject
from . import compare, derive, migrate, upgrade
from .request import ServiceRequest, read_request, redraft
from .requirements import PATCHES


def accept(_session: Session, open_project: OpenProject) -> Mode | None:
    request = read_request(open_project())
    return request and EditService(open_project(), request)


class EditService(Mode):
    _own: OwnRules
    _change: Change

    def __init__(self, work: Workspace, request: ServiceRequest) -> None:
        self._work, self._request = work, request
        self._summarise()
        self._before = run_before(work)

    def specify(self, feedback: str) -> Iterator[ApprovalRequest]:
        work, session = self._work, self._work.session
        if feedback:
            self._request = redraft(self._request, feedback)
            self._summarise()
        own = self._own = self._check_rules()
        build = derive_tests(session, own.checked, guarded=own.guarded)
        migration, losses = migrate.next_migration(work, own, self._request.renamed)
        tests = derive.tests(work, own, build)
        marked = compare.mark_rules(work, own, tests, losses)
        yield ApprovalRequest("rules", sha256(build.rules_text), "The delta")

        build = derive.write_functions(work, own, build)
        code, by_hand = derive.files(work, own, build)
        files = tests | code | migration
        publish_diff(work, files)
        yield from widening(work, by_hand, files)

        if not files.keys().isdisjoint(PATCHES):
            work.use_packages_of(files)
        session.publish(DataLoss(losses))
        self._add_notes(has_migration=bool(migration))
        if losses:
            publish_diff(work, migration)
            yield ApprovalRequest("scope", digest([losses, to_json(migration)]), "The migration's loss of data")
        self._change = Change(
            base=work,
            files=files,
            author=build.author,
            new_tests=marked.red_tests,
            regenerated=frozenset(files),
            mutated=derive.files_to_mutate(work, own, files),
            slow_tests=build.slow_tests,
            spared_tests=derive.tests_to_spare(own, build, files),
            before=self._before,
            is_compared=True,
            api_changes=tuple(compare.changed_names(own)),
            is_attested=own.attested,
        )

    def implement(self) -> Change:
        """All of the code follows from the rules, so `specify` has shown it already."""
        self._work.session.publish(RulesFile(self._own.path))
        self._work.session.publish(Comparison(compare.differences(self._work, self._own)))
        return self._change

    def _summarise(self) -> None:
        own = self._request.own
        summary = f"Change {own.path} as the delta says, and derive the service from it again."
        if self._request.text == own.text:
            summary = f"Derive the service from {own.path} again."
        self._work.session.publish(EditSummary("behaviour", summary))

    def _check_rules(self) -> OwnRules:
        session, own = self._work.session, self._request.own
        session.publish(DataLoss())
        path = session.publish(RulesFile(session.job.rules_path or own.path)).rules_path
        checked = check_rules(session, self._request.text, path)
        require_coder(session, checked.module)
        return replace(own, checked=checked)

    def _add_notes(self, *, has_migration: bool) -> None:
        if is_upgrade := upgrade.is_outdated(self._work, self._own.old):
            self._work.session.publish(Note(upgrade.NOTE))
        if is_upgrade or has_migration:
            self._work.session.publish(Note(migrate.ADVICE))
