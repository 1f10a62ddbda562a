"""A change of behaviour: the approved delta, then the coder loop, the tests that pinned the old, and the gates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ....core.errors import BlockedError
from ....core.findings import Finding
from ....core.hashing import digest, sha256
from ....models.protocol import Reply, Request
from ....project.differential import Function, Probe, Question, Suite
from ...coder.attempt import Attempt
from ...coder.extract import Unusable
from ...coder.loop import keep_trying
from ...coder.splice import changes_from
from ...results import Difference, Evidence, OperationReport
from ...stages import compare, scope
from ...stages.own_rules import OwnRules
from ...stages.request.matching import ValueChange
from ...stages.request.target import Target, find_target
from ...workspace import Changes, Workspace
from . import gating, lift, reach, update_expectations
from .delta import Delta
from .observed_delta import Observed
from .prompt import request_for
from .ruled_delta import Ruled
from .verify import Judge

_SUBJECTS = 4
"""The users of a constant that get rules, and likewise the callers that are shown old beside new."""
_REPAIRS = 2


def plan(work: Workspace) -> "Change":
    work.report.kind, subject = "behaviour", _subject(work, work.session.job.intent)
    symbol = subject.symbol
    _, impact = compare.measure(work, symbol)
    work.report.summary = f"Change {symbol} as the delta says. Nothing else may behave differently."
    known = {str(each): each for each in work.survey.index.scopes}
    callers = [known[each.symbol] for each in impact.callers if each.certain and each.symbol in known]
    reached = compare.functions(work, [symbol, *callers])
    subjects = reached[: 1 if compare.functions(work, [symbol]) else _SUBJECTS]
    before = compare.tests_before(work, reached[: len(subjects) + _SUBJECTS])
    scope.require_certain(work)
    delta = _approved(work, Observed(work, subject, subjects, before) if isinstance(subject, Target) else subject)
    return Change(work, delta, before, reached[len(subjects) :][:_SUBJECTS])


def _subject(work: Workspace, request: str) -> Ruled | Target:
    found = Ruled.for_given(work) or Ruled.for_value(work, request) or find_target(work, request)
    own = OwnRules.declaring(work, found.symbol) if isinstance(found, Target) else None
    return Ruled(work, own, found.symbol) if own else found


def _approved(work: Workspace, source: Ruled | Observed) -> Delta:
    requests = [work.session.job.intent]
    while True:
        delta = source.delta(requests)
        _declare(work, delta)
        if delta.own:
            shown = sha256(work.session.report.rules_text)
        else:
            _require_red(work, delta)
            shown = digest(work.report.model_dump(include={"delta", "scope", "delta_checks"}))
        reach.confirm(work, delta.doubt if len(requests) == 1 else "")
        given = work.session.ask_approval("rules", shown)
        if given.approved:
            return delta
        if not given.feedback:
            raise BlockedError("The delta was rejected.", "Nothing was changed.")
        requests.append(given.feedback)


def _declare(work: Workspace, delta: Delta) -> None:
    """A constant that other code reads too is shown to the coder, but is not the edit's to change."""
    work.report.scope, names = {}, {name for _, name in delta.parts}
    for path, name in delta.parts:
        readers = {use.owner.name for use in work.survey.index.uses.get(name, ()) if not use.source.is_test}
        if readers <= names or len(names) == 1 or name not in work.outline(path).constants():
            scope.declare(work, path, name)


def _require_red(work: Workspace, delta: Delta) -> None:
    """CHANGE and NEW tests must fail on the code as it is, and PRESERVE tests pass."""
    if rules := [rule for rule in work.report.delta if rule.test]:
        suite = compare.tested(work, "new tests on the old code", delta.derived, tests=list(delta.derived))
        for rule in rules:
            if rule.test not in (suite.passed if rule.mark == "PRESERVE" else suite.failed):
                work.session.report.findings = compare.failures(suite.failed)
                should = "pass" if rule.mark == "PRESERVE" else "fail"
                raise BlockedError(
                    f"The test of {rule.id} should {should} before the edit, and does not.", "Nothing was changed."
                )


@dataclass
class Change:
    work: Workspace
    delta: Delta
    before: Suite
    callers: Sequence[Function]
    feedback: list[str] = field(default_factory=list)
    _previous: Changes = field(default_factory=dict)

    def gated(self) -> Changes:
        """The whole edit, once it has passed every gate."""
        findings: list[tuple[str, Finding]] = []
        for _ in range(_REPAIRS + 1):
            code = self._previous = self._code(findings)
            changes = self._with_tests(code)
            self._account(code, changes)
            gates = gating.run_gates(self.work, changes, [name.rpartition(".")[2] for _, name in self.delta.parts])
            if not (findings := gating.blocking(gates)):
                compare.rule_evidence(self.work)
                return changes
            if self._entry.written_by == "rules" or not any(
                each.path in code and gate != "mutmut" for gate, each in findings
            ):
                break
        raise gating.refusal(self.work.session.report.gates)

    @property
    def _entry(self) -> OperationReport:
        name, operations = self.delta.parts[-1][1], self.work.session.report.operations
        if name not in (each.name for each in operations):
            operations.append(OperationReport(name=name, signature=name))
        return self.work.session.report.operation(name)

    def _code(self, findings: Sequence[tuple[str, Finding]]) -> Changes:
        judge, coder = Judge(self.work, self.delta, self.before), self.work.session.settings.coder
        if coder == "rules" or (coder == "auto" and self.delta.own and self.delta.draft and not self.feedback):
            return self._derived(judge)

        def check(reply: Reply, earlier: list[Attempt]) -> Attempt:
            code = changes_from(self.work, reply, self.delta.parts, {})
            if not code or code == self._previous:
                raise Unusable("the reply leaves the code as it was")
            if touched := sorted(code.keys() & self.delta.derived.keys()):
                raise Unusable(f"the reply rewrites {touched[0]}, which follows from the rules")
            return replace(judge.attempt(code), files=code)

        def ask(earlier: list[Attempt], seed: int) -> Request:
            return request_for(self.work, self.delta, self.feedback, findings, earlier, seed)

        inputs = [self.work.key(self.delta.derived), self._previous]
        attempt = keep_trying(self.work.session, self._entry, ask, check, inputs)
        self._entry.written_by = "model"
        return attempt.files

    def _derived(self, judge: Judge) -> Changes:
        if self.feedback or not self.delta.draft:
            way = f"`forge continue {self.work.session.report.run} --coder auto` gives it to one."
            raise BlockedError("The code for this does not follow from the rules, so it needs a model.", way)
        for path in self.delta.draft:
            scope.declare(self.work, path, *self.work.changed_parts(path, self.delta.draft))
        if faults := judge.attempt(self.delta.draft).faults:
            self.work.session.report.findings = list(faults)
            raise BlockedError(f"With the derived code, {faults[0].message}.", "Nothing was changed.")
        self._entry.written_by, self._entry.attempts = "rules", 1
        return self.delta.draft

    def _with_tests(self, code: Changes) -> Changes:
        work, changes = self.work, code | self.delta.derived
        after = Judge(work, self.delta, self.before).suite(code)
        work.report.updated_tests = []
        if failed := sorted(compare.newly_failed(self.before, after)):

            def compute(_progress: object) -> tuple[Changes, list[Any]]:
                tests, updates = update_expectations.updated(work, changes, failed, after)
                return tests, [each.model_dump() for each in updates]

            tests, updates = work.session.stage("tests that pin the old", work.key(changes), compute)
            work.report.updated_tests = list(map(Difference.model_validate, updates))
            changes = changes | tests
            after = compare.tested(work, "tests after", changes)
        rewritten = sum(test.partition("::")[0] in self.delta.derived for test in self.before.passed)
        compare.require_passing(work, self.before, after, dropped=rewritten)
        return changes

    def _probe_others(self, subjects: list[Function], code: Changes, changes: Changes) -> list[Probe]:
        others = dict.fromkeys([*compare.changed_functions(self.work, code), *self.callers])
        questions = [Question(function=each, explore=False) for each in others if each not in subjects]
        return compare.probed(self.work, "callers", {"new": changes}, questions, self.before) if questions else []

    def _account(self, code: Changes, changes: Changes) -> None:
        """The behavioural diff: the subjects, whatever else the user let the edit touch, and the nearest callers."""
        work, probes = self.work, Judge(self.work, self.delta, self.before).probes(code)
        subjects = [probe.function for probe in probes]
        further = self._probe_others(subjects, code, changes)
        work.report.differences = compare.differences([*probes, *further])
        is_provable = not lift.has_state(work, subjects, changes)
        where = "wherever the delta does not say otherwise" if is_provable and not self.delta.own else ""
        work.report.evidence = [*(compare.evidence(each, where) for each in probes), *map(compare.evidence, further)]
        if is_provable and Judge(work, self.delta, self.before).stray(code) == lift.PROVED:
            detail = f"by the solver: the same result, or error, as before unless {self.delta.where}"
            work.report.evidence.append(Evidence(subject=str(subjects[0]), grade="proved", detail=detail))
        compare.show_diff(work, changes)
        for value in islice(ValueChange.readings(work.session.job.intent), 1):
            compare.note_mentions(work, changes, value.old, code, "in the changed files")
