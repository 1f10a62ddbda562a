"""What a change does. Inputs are found on one version and tried on the other, and each difference is replayed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from types import MappingProxyType

from ...core.errors import ServiceError
from ...core.masking import Mask
from ...sandbox.pins import CROSSHAIR_NEEDS
from ..behaviour import Behaviour
from ..guest.differential import records
from ..guest.differential.records import CALL, Input, Probe, Question, Subject, Suite
from ..model import Project
from ..secrets import learn_files
from .changes import Changes
from .other_files import other_changes
from .pairs import Pair, pair_up
from .probing import probe
from .proofs import is_typed, solve
from .replays import replay
from .selection import AlteredTests, Reaching, calling_tests, lending_tests
from .sessions import NEW, OLD, Outcomes, Revision, Sessions, blank_job, with_tests_of
from .targets import Target
from .verdicts import Evidence, judge

_EFFORT, _LEAST_EFFORT, _TOTAL_EFFORT = 600, 400, 12_000
"""Calls of one function, the least that one gets, and the calls of all together."""
_SHRINKINGS = 2
_MOST_EXPLORED, _CROSSHAIR_SHARE = 8, 0.3
_NO_CALLS = Suite([], {}, {}, [], {})


def list_changes(old: Project, new: Project, reason: str) -> list[Behaviour]:
    """The entries as far as reading tells. What would have to be run is unchecked, for `reason`."""
    targets = Changes(old, new).targets
    for target in (each for each in targets if each.is_observed):
        target.caveat = reason
    return [*judge(targets, {}), *other_changes(old, new)]


def compare(
    old: Revision,
    new: Revision,
    *,
    reaching: Reaching,
    arguments: Sequence[str] = (),
    seconds: float,
    asked: Mapping[str, str] = MappingProxyType({}),
    also: Collection[str] = (),
) -> list[Behaviour]:
    """An entry for all that differs in the code, and for the functions in `also`. Secrets are masked.

    `arguments` are for pytest, and `seconds` is the CPU time for one call. `asked` has, by symbol, a condition on the
    parameters under which a difference is wanted. Raises ServiceError if a version cannot be run at all.
    """
    changes, mask = Changes(old.project, new.project, {*also, *asked}), Mask()
    evidence: dict[str, Evidence] = {}
    if targets := [each for each in changes.targets if each.is_observed]:
        altered = AlteredTests(old.project, new.project)
        tests = {each.key: _tests_for(each, reaching, altered) for each in targets}
        chosen = set(chain.from_iterable(each for each, _ in tests.values()))
        secrets = _learn_secrets(mask, changes, chosen)
        job = blank_job(arguments, sorted(changes.incomparable_names), secrets, seconds)
        job = replace(job, altered_tests=set(filter(altered.__contains__, chosen)))
        subjects = [
            {each.key: _subject(each, at, asked, is_tested=tests[each.key][1]) for each in targets} for at in (OLD, NEW)
        ]
        with with_tests_of(new.project, old) as tested:
            sessions = Sessions([tested, new], subjects, {key: each for key, (each, _) in tests.items()}, job)
            evidence = _Comparison(sessions, targets, asked).run()
    return mask.erase([*judge(changes.targets, evidence), *other_changes(old.project, new.project)])


def _tests_for(target: Target, reaching: Reaching, altered: AlteredTests) -> tuple[list[str], bool]:
    """With whether they call it."""
    if target.kind != CALL:
        return [], True
    calling = calling_tests(target.sides.new, reaching, altered)
    return calling or lending_tests(target.sides.new, reaching), bool(calling)


def _subject(target: Target, at: int, asked: Mapping[str, str], *, is_tested: bool) -> Subject:
    condition = asked.get(str(target.part), "")
    fits = "False" if condition or target.part.is_private else ""
    return replace(target.subject(target.sides[at]), asked=(at == NEW and condition) or fits, is_tested=is_tested)


def _learn_secrets(mask: Mask, changes: Changes, tests: Iterable[str]) -> list[str]:
    found: list[str] = []
    modules = {*changes.modules, *(each.part.module for each in changes.targets)}
    for version in (changes.old, changes.new):
        paths = {*map(version.paths.get, modules), *(each.partition("::")[0] for each in tests)}
        paths = [each for each in version.project.files if each in paths]
        learn_files(mask, version.project.root, paths)
        found += mask.secrets_in(
            "\n".join((version.project.root / each).read_text("utf-8", "replace") for each in paths)
        )
    return sorted(set(found))


class _Comparison:
    def __init__(self, sessions: Sessions, targets: Sequence[Target], asked: Collection[str]) -> None:
        self._sessions, self._asked = sessions, asked
        self._targets = {each.key: each for each in targets}
        self._evidence: dict[str, Evidence] = defaultdict(Evidence)
        self._effort = max(_LEAST_EFFORT, min(_EFFORT, _TOTAL_EFFORT // len(targets)))

    def run(self) -> dict[str, Evidence]:
        functions = [each for each in self._targets.values() if each.kind == CALL]
        self._solve(functions)
        self._search(NEW, list(self._targets))
        self._settle(list(self._targets))
        unsettled = list(filter(self._is_open, functions))
        explored = self._explore(list(filter(self._suits_crosshair, unsettled))[:_MOST_EXPLORED])
        if again := [each.key for each in unsettled if each in explored or self._misses_lines(each, OLD)]:
            self._search(OLD, again)
            self._settle(again)
        return self._evidence

    def _is_open(self, target: Target) -> bool:
        evidence = self._evidence[target.key]
        return not (evidence.is_proved or evidence.suspects)

    def _misses_lines(self, target: Target, version: int) -> bool:
        """Only a search of the old version aims at lines that the change deletes."""
        agreed, side = self._evidence[target.key].agreed, target.sides[version]
        ran = {span for each in agreed for span in each[version].lines}
        return bool(agreed) and not ran.issuperset([*side.spans, *side.reached])

    def _solve(self, targets: Iterable[Target]) -> None:
        for target in targets:
            old, new = target.sides
            if old.function == new.function and str(target.part) not in self._asked:
                solution = solve(old.version.project, new.version.project, new.function)
                self._evidence[target.key].is_proved = solution.is_proved
                self._give_rows(NEW, target.key, solution.rows)

    def _suits_crosshair(self, target: Target) -> bool:
        can_run = self._sessions.revisions[NEW].launcher.environment.version >= CROSSHAIR_NEEDS
        is_steady = not self._evidence[target.key].failures
        return can_run and is_steady and target.sides.old.part == target.part and all(map(is_typed, target.sides))

    def _explore(self, targets: Sequence[Target]) -> list[Target]:
        """Asks CrossHair for more inputs, and returns the targets for which it has any that may differ or run more."""
        (old, new), seconds = self._sessions.revisions, self._sessions.job.seconds * _CROSSHAIR_SHARE
        questions, probes = [Question(each.sides.new.function) for each in targets], []
        with suppress(ServiceError):  # Then there are only the inputs that were found without it.
            versions = {records.OLD: old.project, "new": new.project}
            probes = probe(new.launcher, versions, questions, _NO_CALLS, seconds) if questions else []
        return [target for target, seen in zip(targets, probes, strict=False) if self._take_rows(target, seen)]

    def _take_rows(self, target: Target, seen: Probe) -> bool:
        trials = seen.differing("new")[:20] + [each for each in seen.trials if each.origin == "path"]
        self._give_rows(OLD, target.key, [each.arguments for each in trials if all(each.arguments.values())])
        return bool(seen.differing("new") or (trials and self._misses_lines(target, NEW)))

    def _give_rows(self, version: int, key: str, rows: Sequence[Mapping[str, str]]) -> None:
        subjects = self._sessions.subjects[version]
        subjects[key] = replace(subjects[key], rows=rows)

    def _search(self, leader: int, keys: Sequence[str]) -> None:
        tests = self._sessions.tests_of(keys)
        self._follow(leader, self._sessions.run(leader, keys, tests, effort=self._effort), tests)

    def _follow(self, leader: int, led: Outcomes, tests: Sequence[str]) -> None:
        keys = list(dict.fromkeys(each.subject for each in led))
        followed = self._sessions.run(1 - leader, keys, tests, inputs=list(led)) if led else {}
        for given, outcome in (*led.items(), *followed.items()):
            self._evidence[given.subject].is_searched = True
            if outcome.failure:
                self._evidence[given.subject].failures.append(outcome)
        old, new = (led, followed) if leader == OLD else (followed, led)
        for pair in pair_up(old, new, led):
            self._note(pair)

    def _note(self, pair: Pair) -> None:
        """A private function need not take what only its other version does."""
        target = self._targets[pair.input.subject]
        if not (target.part.is_private and pair.is_asked and str(target.part) not in self._asked):
            self._evidence[target.key].pairs[pair.input] = pair

    def _settle(self, keys: Iterable[str]) -> None:
        keys = [key for key in keys if self._evidence[key].suspects]
        long = self._long(keys)
        for _ in range(_SHRINKINGS):
            if long:
                self._shrink([each.input for each in long])
                long = [each for each in self._long(keys) if each not in long]
        if keys:
            replay(self._sessions, [self._targets[key] for key in keys], self._evidence)

    def _long(self, keys: Iterable[str]) -> list[Pair]:
        """The clearest differences that are still hard to read."""
        best = (self._evidence[key].suspects[0] for key in keys)
        return [each for each in best if each.is_long and each.is_observed]

    def _shrink(self, inputs: Sequence[Input]) -> None:
        keys, tests = [each.subject for each in inputs], self._sessions.tests_for(inputs)
        self._follow(NEW, self._sessions.run(NEW, keys, tests, inputs=inputs, shrinks=True), tests)
