"""The route by rules: the delta is approved, the code is held to it, and tests that pinned the old are updated."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from ....core.errors import BlockedError
from ....core.findings import Finding
from ....core.hashing import digest, sha256
from ....models.protocol import Reply, Request
from ...change import Change, Expectation
from ...coder.attempt import Attempt
from ...coder.loop import keep_trying
from ...coder.retry import Unusable
from ...coder.splice import changes_from
from ...results import (
    Authorship,
    BehaviouralDiff,
    Comparison,
    Difference,
    EditSummary,
    GateRun,
    Scope,
    UpdatedTests,
    blames_tests,
)
from ...stages import compare, run_tests
from ...stages.approve import ApprovalRequest
from ...stages.diff import note_mentions
from ...stages.impact import functions, measure_impact, nearest_callers
from ...stages.own_rules import OwnRules
from ...stages.request.matching import ValueChange
from ...stages.request.target import Target, find_target
from ...stages.scope import declare, require_certain
from ...workspace import Changes, Workspace, from_json, to_json
from . import reach
from .delta import Delta
from .observed_delta import ObservedRules
from .probes import differences
from .prompt import request_for
from .ruled_delta import DeclaredRules
from .update_expectations import update_expectations
from .verify import Verifier

_SUBJECTS = 4
"""The users of a constant that get rules."""


class ByRules:
    repairs = 2
    _delta: Delta
    _verifier: Verifier
    _author: Authorship

    def __init__(self, work: Workspace) -> None:
        session = work.session
        self._work = work
        self._feedback: list[str] = []
        self._code: Changes = {}
        subject = _subject(work, session.job.intent)
        symbol = subject.symbol
        _, self._impact = measure_impact(work, symbol)
        session.publish(
            EditSummary("behaviour", f"Change {symbol} as the delta says. Nothing else may behave differently.")
        )
        known = {str(each): each for each in work.codebase.index.scopes}
        callers = [known[each.symbol] for each in self._impact.callers if each.certain and each.symbol in known]
        reached = functions(work, [symbol, *callers])
        subjects = reached[: 1 if functions(work, [symbol]) else _SUBJECTS]
        self._before = run_tests.run_before(work, subjects)
        self._rules = (
            ObservedRules(work, subject, subjects, self._before, self._impact)
            if isinstance(subject, Target)
            else subject
        )

    def specify(self, requests: Sequence[str]) -> list[ApprovalRequest]:
        work, session = self._work, self._work.session
        delta = self._delta = self._rules.delta(requests)
        session.publish(delta.marked)
        scope = session.publish(_scope(work, delta))
        self._verifier, self._author = Verifier(work, delta, self._before, scope), Authorship(delta.parts[-1][1])
        if delta.own:
            shown = sha256(delta.own.checked.rules_text)
        else:
            _require_red(work, delta)
            rules = [rule.model_dump() for rule in delta.marked.delta]
            shown = digest({"delta": rules, "scope": scope.scope, "delta_checks": delta.marked.delta_checks})
        if len(requests) == 1:
            require_certain(work, self._impact)
            reach.confirm(work, delta.doubt, delta.marked.delta)
        return [ApprovalRequest("rules", shown, "The delta")]

    def implement(self) -> Change:
        return self._change(())

    def repair(self, gates: GateRun, /) -> Change | None:
        is_at_fault = any(each.path in self._code and not blames_tests(each) for each in gates.faults)
        return self._change(gates.faults) if is_at_fault and self._author.written_by == "model" else None

    def revise(self, feedback: str, /) -> Change:
        self._feedback.append(feedback)
        return self._change(())

    def _change(self, faults: Sequence[Finding]) -> Change:
        delta, coder = self._delta, self._work.session.settings.coder
        by_rules = coder == "rules" or (coder == "auto" and delta.own and delta.draft and not self._feedback)
        self._code, author = self._derive_code() if by_rules else self._ask_for_code(faults)
        self._author = self._work.session.publish(author)
        files = self._code | delta.derived
        files |= self._update_tests(files)
        self._compare(files)
        return Change(
            base=self._work,
            files=files,
            author="rules" if by_rules else "model",
            new_tests=delta.marked.red_tests,
            regenerated=frozenset(delta.derived),
            before=self._before,
            is_compared=True,
            api_changes=tuple(name.rpartition(".")[2] for _, name in delta.parts),
            is_attested=bool(delta.own and delta.own.attested),
        )

    def _ask_for_code(self, faults: Sequence[Finding]) -> tuple[Changes, Authorship]:
        work, delta = self._work, self._delta

        def check(reply: Reply, _earlier: list[Attempt]) -> Attempt:
            code = changes_from(work, reply, delta.parts, is_pure=bool(delta.own))
            if not code or code == self._code:
                raise Unusable("the reply leaves the code as it was")
            if touched := sorted(code.keys() & delta.derived.keys()):
                raise Unusable(f"the reply rewrites {touched[0]}, which follows from the rules")
            return replace(self._verifier.check(code), files=to_json(code))

        def ask(earlier: list[Attempt], seed: int) -> Request:
            return request_for(work, delta, self._impact, self._feedback, faults, earlier, seed)

        inputs = [work.key(delta.derived), to_json(self._code)]
        attempt, author = keep_trying(work.session, self._author, ask, check, inputs)
        return from_json(attempt.files), replace(author, written_by="model")

    def _derive_code(self) -> tuple[Changes, Authorship]:
        work, draft = self._work, self._delta.draft
        if self._feedback or not draft:
            way = f"`forge continue {work.session.run} --coder auto` gives it to one."
            raise BlockedError("The code for this does not follow from the rules, so it needs a model.", way)
        declared = {path: list(names) for path, names in self._verifier.scope.scope.items()}
        for path in draft:
            declare(declared, path, *work.changed_parts(path, draft))
        self._verifier = replace(self._verifier, scope=work.session.publish(Scope(declared)))
        if faults := self._verifier.check(draft).faults:
            run_tests.refuse(work, faults, f"With the derived code, {faults[0].message}.")
        return draft, Authorship(self._author.name, "rules", 1)

    def _update_tests(self, files: Changes) -> Changes:
        """The existing tests that pin the old behaviour, with their new expected values."""
        work, after = self._work, self._verifier.suite(self._code)
        failed = sorted(run_tests.newly_failed(self._before, after))

        def compute(_progress: object) -> tuple[dict[str, Any], list[Any]]:
            tests, updates = update_expectations(work, files, failed, after)
            return to_json(tests), [each.model_dump() for each in updates]

        tests, updates = work.session.stage("tests that pin the old", work.key(files), compute) if failed else ({}, [])
        work.session.publish(UpdatedTests(list(map(Difference.model_validate, updates))))
        return from_json(tests)

    def _compare(self, files: Changes) -> None:
        """The behavioural diff: the subjects, whatever else the user let the edit touch, and the nearest callers."""
        work, code = self._work, self._code
        probes = self._verifier.probes(code)
        subjects = [str(probe.function) for probe in probes]
        callers = [each for each in nearest_callers(work, self._impact) if each not in subjects]
        is_skipped = "behaviour" in work.session.settings.skip
        entries = [] if is_skipped else compare.run_comparison(work, files, Expectation({}, callers))
        further = [
            each for each in work.session.publish(BehaviouralDiff(entries)).behaviour if each.symbol not in subjects
        ]
        evidence = self._verifier.evidence(code, files, compare.evidence(further))
        work.session.publish(Comparison([*differences(probes), *compare.differences(further)], evidence))
        for value in islice(ValueChange.readings(work.session.job.intent), 1):
            note_mentions(work, files, value.old, code, "in the changed files")


def _subject(work: Workspace, request: str) -> DeclaredRules | Target:
    found = DeclaredRules.for_given(work) or DeclaredRules.for_value(work, request) or find_target(work, request)
    own = OwnRules.declaring(work, found.symbol) if isinstance(found, Target) else None
    return DeclaredRules(work, own, found.symbol) if own else found


def _scope(work: Workspace, delta: Delta) -> Scope:
    """A constant that other code reads too is shown to the coder, but is not the edit's to change."""
    declared: dict[str, list[str]] = {}
    names = {name for _, name in delta.parts}
    for path, name in delta.parts:
        readers = {use.owner.name for use in work.codebase.index.uses.get(name, ()) if not use.source.is_test}
        if readers <= names or len(names) == 1 or name not in work.outline(path).constants():
            declare(declared, path, name)
    return Scope(declared)


def _require_red(work: Workspace, delta: Delta) -> None:
    """CHANGE and NEW tests must fail on the code as it is, and PRESERVE tests pass."""
    if rules := [rule for rule in delta.marked.delta if rule.test]:
        suite = run_tests.run_suite(work, "new tests on the old code", delta.derived, tests=list(delta.derived))
        for rule in rules:
            should, tests = ("pass", suite.passed) if rule.mark == "PRESERVE" else ("fail", suite.failed)
            if rule.test not in tests:
                message = f"The test of {rule.id} should {should} before the edit, and does not."
                run_tests.refuse(work, run_tests.failures(suite.failed), message)
