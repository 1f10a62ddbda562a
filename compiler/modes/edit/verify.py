"""The checks on one candidate: the blast check, old beside new, and then the tests."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....core.findings import Finding
from ....project.differential import Probe, Suite, Trial
from ...coder.attempt import Attempt
from ...results import Evidence, Scope
from ...stages.diff import publish_diff
from ...stages.run_tests import failures, newly_failed, run_suite
from ...stages.scope import check_scope
from ...workspace import Changes, Workspace
from . import lift
from .delta import Delta
from .probes import clearest, evidence, run_probes
from .propose_rules import signature

_FAULTS = 3


@dataclass(frozen=True)
class Verifier:
    work: Workspace
    delta: Delta
    before: Suite
    scope: Scope

    def check(self, code: Changes) -> Attempt:
        """Raises Waiting if the code reaches outside the scope."""
        shown = publish_diff(self.work, code)
        if narrower := check_scope(self.work, self.scope, code):
            faults = [
                Finding(
                    code="out-of-scope", message=f"the code changed more than it may. The reviewer says: {narrower}"
                )
            ]
        else:
            faults = [*self._headers(code)] or [*self._departures(code)][:_FAULTS] or self._broken_tests(code)
        return Attempt(shown.diff, tuple(faults))

    def probes(self, code: Changes) -> list[Probe]:
        versions = {"new": code | self.delta.derived} | ({"draft": self.delta.draft} if self._has_oracle else {})
        return run_probes(self.work, "old beside new", versions, self.delta.questions, self.before)

    def evidence(self, code: Changes, files: Changes, further: list[Evidence]) -> list[Evidence]:
        """That the subjects behave as before wherever the delta is silent, with the `further` evidence."""
        probes = self.probes(code)
        is_provable = not lift.has_state(self.work, [probe.function for probe in probes], files)
        where = "wherever the delta does not say otherwise" if is_provable and not self.delta.own else ""
        found = [*(evidence(each, where) for each in probes), *further]
        if is_provable and self._stray(code) == lift.PROVED:
            detail = f"by the solver: the same result, or error, as before unless {self.delta.where}"
            found.append(Evidence(subject=str(probes[0].function), grade="proved", detail=detail))
        return found

    def _stray(self, code: Changes) -> str:
        """What the solver finds of changes outside the delta."""
        if not self.delta.where:
            return lift.UNKNOWN
        return lift.compare_code(self.work, self.delta.questions[0].function, code, self.delta.where)

    def suite(self, code: Changes) -> Suite:
        return run_suite(self.work, "tests after", code | self.delta.derived)

    @property
    def _has_oracle(self) -> bool:
        return bool(self.delta.draft) and not self.delta.own

    def _headers(self, code: Changes) -> Iterator[Finding]:
        for question in self.delta.questions if not self.delta.own else ():
            old, new = (self.work.outline(question.function.path, each) for each in (self.delta.draft, code))
            wanted = question.header or signature(old.definition(question.function.name))
            found = new.function(question.function.name)
            if not found or signature(found) != wanted:
                yield Finding(code="signature", message=f"the function did not start with `{wanted}:`")

    def _departures(self, code: Changes) -> Iterator[Finding]:
        probes = self.probes(code)
        for probe in probes:
            messages = (self._departure(probe, trial) for trial in clearest(probe.trials) if trial.steady)
            yield from (Finding(code="behaviour", message=message) for message in filter(None, messages))
        if (call := self._stray(code)) not in (lift.PROVED, lift.UNKNOWN):
            yield Finding(code="behaviour", message=f"the code alters behaviour that must be preserved: {call}")
        if not self._is_seen(code, probes):
            cause = "".join(f": {probe.failure}" for probe in probes[:1] if probe.failure)
            yield Finding(code="behaviour", message=f"the code was not seen to make just this change{cause}")

    def _is_seen(self, code: Changes, probes: list[Probe]) -> bool:
        """Not every reader of a constant is called, so a constant must come out exactly as in the draft."""
        path, name = self.delta.parts[-1]
        if self._has_oracle and not self.work.outline(path).function(name):
            return self.work.outline(path, code).meaning(name) == self.work.outline(path, self.delta.draft).meaning(
                name
            )
        return bool(self.delta.own) or self._is_draft(code) or any(probe.differing("new") for probe in probes)

    def _departure(self, probe: Probe, trial: Trial) -> str:
        old, new = trial.outcomes["old"], trial.outcomes["new"]
        changing = trial.differs("old", "draft") if self._has_oracle else self.delta.covers(probe.function, trial)
        if not changing:
            altered = f"{trial.call} {new.shown}, where it {old.shown} now"
            return "" if old.key == new.key else f"the code alters behaviour that must be preserved: {altered}"
        if self._has_oracle and trial.differs("draft", "new"):
            return f"{trial.call} {new.shown}, but the change says it {trial.outcomes['draft'].shown}"
        return f"the code breaks {new.broken[0]}: {trial.call} {new.shown}" if new.broken else ""

    def _broken_tests(self, code: Changes) -> list[Finding]:
        """A test may fail only if it was seen to make a call whose result is meant to change. It is updated later."""
        failed = newly_failed(self.before, self.suite(code))
        seen = {test for probe in self.probes(code) for trial in probe.differing("new") for test in trial.tests}
        for test in list(failed) if self._is_draft(code) else seen:
            if test.partition("::")[0] not in self.delta.derived:
                failed.pop(test, None)
        return failures(failed)[:_FAULTS]

    def _is_draft(self, code: Changes) -> bool:
        draft = self.delta.draft
        return bool(draft) and not any(self.work.changed_parts(path, code, draft) for path in code | draft)
