"""Verdicts that hold from one derived package to the next, since the mutant and all that its tests depend on recur."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from ...core.cache import Cache
from ...core.hashing import digest
from ...project.guest.records import members
from .coverage import Coverage
from .guest.records import CAUGHT, SURVIVED, Function, MutantTrial, TrialResult
from .inputs import Inputs


class Precedents:
    """A kill rests on the test that failed, and a survival on all that passed. Each function has a cache entry."""

    def __init__(self, results: Cache, inputs: Inputs, coverage: Coverage, functions: Iterable[Function]) -> None:
        self._results, self._inputs, self._tests = results, inputs, coverage.tests
        ran = defaultdict(list)
        for function in functions:
            for test in members(coverage.calling(function)):
                ran[test].append(function)
        self._digests = [inputs.of(test, ran[at]) for at, test in enumerate(self._tests)]
        self._entry = cache(lambda key: results.get(key) or {})

    def find(self, trial: MutantTrial) -> TrialResult | None:
        known, tests = self._entry(self._function(trial)), members(trial.to_run)
        if not known:
            return None
        for test in tests:
            if (verdict := known.get(self._key(trial, [test]))) in CAUGHT:
                return TrialResult(trial.mutant.name, verdict, self._tests[test].id)
        return TrialResult(trial.mutant.name, SURVIVED, "") if known.get(self._key(trial, tests)) == SURVIVED else None

    def keep(self, trials: Mapping[str, MutantTrial], results: Iterable[TrialResult]) -> None:
        """`trials` are by the names of their mutants."""
        grown = set()
        for name, verdict, killer in results:
            trial = trials[name]
            tests = [at for at in members(trial.to_run) if verdict == SURVIVED or self._tests[at].id == killer]
            if key := self._key(trial, tests):
                grown.add(function := self._function(trial))
                self._entry(function)[key] = verdict
        for function in grown:
            self._results.put(function, self._entry(function))

    def _function(self, trial: MutantTrial) -> str:
        return f"{self._inputs.neutral(trial.function.key)} {trial.function.fingerprint}"

    def _key(self, trial: MutantTrial, tests: Sequence[int]) -> str:
        """Nothing, unless it is known of each test what it depends on."""
        mutant, digests = trial.mutant, [self._digests[test] for test in tests]
        change = mutant.name.removeprefix(mutant.function), mutant.before, mutant.after
        return digest([change, digests])[:32] if digests and all(digests) else ""
