"""The route by tests: they are approved, and the code is held to them and to the old behaviour everywhere else."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .....core.errors import BlockedError
from .....core.findings import Finding
from .....core.hashing import digest
from ....change import Change
from ....coder.loop import keep_trying
from ....results import Authorship, EditSummary, GateRun, Note, blames_tests
from ....stages.approve import ApprovalRequest, approve
from ....stages.diff import diff_text, publish_diff
from ....stages.impact import recorded_impact
from ....stages.run_tests import run_before
from ....stages.scope import require_certain, widening
from ....workspace import Changes, Workspace, from_json, to_json
from .code import CodingTask
from .red import RedRun
from .specification import symbol_of
from .specify import Specifier
from .verify import Verifier

_OBJECTIONS = 2
_SURVIVORS = 12


class ByTests:
    repairs = 3
    _red: RedRun
    _author: Authorship

    def __init__(self, work: Workspace) -> None:
        self._work, self._specifier = work, Specifier(work, run_before(work))
        self._remarks: list[str] = []
        """What the specification's author has been told since the request."""
        self._feedback: list[str] = []
        self._code: Changes = {}
        self._excuse = ""
        self._accepted: set[str] = set()
        """The hashes of what was accepted beyond the scope, which a revised specification does not ask again."""

    def specify(self, requests: Sequence[str]) -> list[ApprovalRequest]:
        self._remarks = [f"The reviewer asks: {each}" for each in requests[1:]]
        return self._propose(None)

    def implement(self) -> Change:
        first = self._red.specification.subjects[0]
        self._author = Authorship(first.name or first.path)
        return self._write_code(())

    def repair(self, gates: GateRun, /) -> Change | None:
        """The coder mends the code. Mutants that survive need more tests, which are not the coder's to write."""
        if faults := [each for each in gates.faults if not blames_tests(each)]:
            return self._write_code(faults)
        if not gates.faults:
            return None
        self._respecify(_about_survivors(diff_text(self._work, self._code), gates.faults))
        return self._write_code(()) if Verifier(self._red).failed_tests(self._code) else self._change()

    def revise(self, feedback: str, /) -> Change:
        self._feedback.append(feedback)
        return self._write_code(())

    def _propose(self, approved: RedRun | None) -> list[ApprovalRequest]:
        work, session = self._work, self._work.session
        red = self._red = self._specifier.write(self._remarks)
        summary = "Make the approved tests pass. Nothing else may behave differently."
        session.publish(EditSummary("behaviour", summary))
        delta, scope = session.publish(red.delta()), session.publish(red.specification.scope())
        publish_diff(work, red.tests)
        self._require_certain()
        shown = digest([red.specification.model_dump(), delta.delta_checks, scope.scope, to_json(red.tests)])
        return [ApprovalRequest("rules", shown, "The delta"), *self._consents(approved)]

    def _require_certain(self) -> None:
        """The report shows the impact of the first subject that exists, with the uncertain places of all."""
        work = self._work
        symbols = filter(None, (symbol_of(work, each) for each in self._red.specification.subjects))
        if impacts := [recorded_impact(work, each) for each in symbols]:
            doubts = {(doubt.path, doubt.line, doubt.why): doubt for each in impacts for doubt in each.uncertain}
            impact = work.session.publish(impacts[0].model_copy(update={"uncertain": [*doubts.values()]}))
            if (key := digest([*doubts])) not in self._accepted:
                require_certain(work, impact)
                self._accepted.add(key)

    def _consents(self, approved: RedRun | None) -> Iterator[ApprovalRequest]:
        """What no `--auto-approve` gives: a change to tests that exist, or to a specification that was approved."""
        red, altered = self._red, self._red.altered({})
        if not approved or altered != approved.altered({}):
            yield from widening(self._work, altered, red.tests)
        if approved and (changes := red.changes_from(approved)):
            self._work.session.publish(Note(f"The specification changed after its approval: {'; '.join(changes)}."))
            yield ApprovalRequest("scope", digest([changes, to_json(red.tests)]), "The changed specification")

    def _respecify(self, remark: str) -> None:
        approved = self._red
        while remark:
            self._remarks.append(remark)
            feedback = approve(self._work.session, self._propose(approved))
            remark = feedback and f"The reviewer asks: {feedback}"

    def _write_code(self, findings: Sequence[Finding], objections: int = 0) -> Change:
        session = self._work.session
        task = CodingTask(self._red, self._specifier, self._code, self._feedback, findings)
        inputs = [self._work.key(self._red.tests), to_json(self._code)]
        attempt, author = keep_trying(session, self._author, task.request, task.check, inputs)
        self._author = session.publish(replace(author, written_by="model"))
        if attempt.files:
            self._code, self._excuse = from_json(attempt.files), attempt.remark
            return self._change()
        if objections == _OBJECTIONS:
            raise BlockedError(f"The coder cannot meet the specification: {attempt.remark}", session.job.untouched)
        self._respecify(f"The coder objects: {attempt.remark}")
        self._code = {}
        return self._write_code(findings, objections + 1)

    def _change(self) -> Change:
        """Unless a person has let the project's own tests change, the `tests` check judges what becomes of them."""
        red, altered = self._red, self._red.altered({})
        if altered:
            places = ", ".join(f"{path}: {name}" for path, name in altered)
            self._work.session.publish(Note(f"The specification changes tests that the project had: {places}."))
        is_plain = not altered and red.before.failed.keys().isdisjoint(red.new_tests)
        scope = red.specification.scope()
        return Change(
            base=self._work,
            files=self._code | red.tests,
            author="model",
            scope=replace(scope, scope={**scope.scope, **{path: [] for path in red.tests}}),
            new_tests=None if is_plain else tuple(red.new_tests),
            regenerated=frozenset(path for path, _ in altered),
            before=red.before,
            expected=Verifier(red).expected,
            excuse=self._excuse,
            api_changes=red.specification.broken_interfaces(),
        )


def _about_survivors(diff: str, faults: Sequence[Finding]) -> str:
    survivors = (f"{each.place}: {each.message}\n{each.detail}".rstrip() for each in faults[:_SURVIVORS])
    return "\n".join(
        [
            f"This code passes your tests:\n{diff}\n",
            "But they miss these slips in it. Add tests that notice them, and leave all that you wrote as it is:",
            *survivors,
        ]
    )
