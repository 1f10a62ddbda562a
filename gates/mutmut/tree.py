"""One tree, the working one or the base: its functions, its tests, its mutants and what becomes of them.

What is kept in the cache about running code is keyed on the whole tree, since a test can read any file of it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

from ...core.cache import Cache
from ...core.events import Advanced
from ...core.findings import Finding
from ...project.model import Project
from ...sandbox.guest.protocol import Job
from ...sandbox.launch import decode
from ..engine.cache.keys import environment_stamp
from ..protocol import Context, GateError, Watch
from ..suites import Suites
from .coverage import UNKNOWN, Coverage
from .guest.records import (
    UNSTABLE,
    FileFunctions,
    Function,
    FunctionMutants,
    GenerateJob,
    InventoryJob,
    Mutant,
    MutantTrial,
    TrialJob,
    TrialResult,
)
from .shards import shards
from .steps import Step, run_step

R = TypeVar("R")

# Rough seconds. They only decide how work is shared out.
_START, _FORK, _GENERATE_LINE = 0.7, 0.02, 0.003
_SHARE_RUN = 0.3
"""How much of its tests the average mutant runs."""


class MutatedTree:
    def __init__(self, context: Context, project: Project, modules: Mapping[str, str]) -> None:
        self.project, self._context, self._modules = project, context, modules
        self.suites = Suites(context, context.settings.mutation_tests or context.settings.tests)
        self.unreadable: list[Finding] = []
        self.functions = {function.key: function for function in self._inventory()}
        self._mutants: dict[str, Sequence[Mutant]] = {}
        self.coverage = UNKNOWN
        self.killers: dict[str, str] = {}
        """For each mutant that was tried, the test that caught it, if one did."""

    def run_jobs(self, jobs: Iterable[Job[R]], watch: Watch | None = None) -> list[R]:
        """Run `jobs` side by side, and return all their records."""
        steps = [self._step(job) for job in jobs]
        return [record for records in self._context.map(run_step, steps, watch) for record in records]

    def run_tests(self) -> None:
        """Take the run of the tests that the check shares, for `coverage`."""
        revision = self.suites.base() if self.project is self._context.base else self.suites.head()
        if revision and revision.run.aborted:
            raise GateError(revision.run.aborted)
        self.coverage = Coverage(revision.run) if revision else UNKNOWN

    def mutants(self, functions: Iterable[Function]) -> list[Mutant]:
        keys = [function.key for function in functions]
        missing = [key for key in keys if key not in self._mutants]
        for key, record in self._reuse("mutants", FunctionMutants, missing, self._generate).items():
            self._mutants[key] = record.mutants
            if record.error:
                self._note_unreadable(self.functions[key].path, self.functions[key].line, record.error)
        return [mutant for key in keys for mutant in self._mutants[key]]

    def verdicts(self, mutants: Sequence[Mutant]) -> dict[str, str]:
        """Try each mutant against the tests that call its function, as stock mutmut has it."""
        known = {each.name: self.coverage.foregone_verdict(self.functions[each.function], each) for each in mutants}
        return known | self._run_trials([each for each in mutants if not known[each.name]], fresh=False)

    def retry_in_full(self, mutants: Sequence[Mutant]) -> dict[str, str]:
        """Try each mutant against the whole suite, in place from before the first import."""
        return self._run_trials(mutants, fresh=True) if self.coverage.green else {}

    @cached_property
    def _cache(self) -> Cache:
        environment = environment_stamp(self._context.environment_of(self.project))
        return self._context.cache.within(self.project.digest, self._modules, environment, self.suites.arguments)

    def _reuse(
        self, entry: object, kind: type[R], keys: list[str], compute: Callable[[list[str]], dict[str, R]]
    ) -> dict[str, R]:
        """A record for each key, in their order. Only those that the cache's `entry` lacks are computed."""
        known = {key: decode(kind, record) for key, record in (self._cache.get(entry) or {}).items()}
        if missing := [key for key in keys if key not in known]:
            known |= compute(missing)
            self._cache.put(
                entry, {key: each for key, each in known.items() if getattr(each, "verdict", "") != UNSTABLE}
            )
        return {key: known[key] for key in keys}

    def _generate(self, keys: list[str]) -> dict[str, FunctionMutants]:
        functions = [self.functions[key] for key in keys]
        parts = shards(
            functions,
            lambda each: (each.end - each.line + 1) * _GENERATE_LINE,
            start=_START,
            workers=self._context.workers,
        )
        return {record.function: record for record in self.run_jobs(map(GenerateJob, parts))}

    def _run_trials(self, mutants: Sequence[Mutant], *, fresh: bool) -> dict[str, str]:
        named = {each.name: each for each in mutants}
        entry = ["verdicts", fresh, f"{self.coverage.green:x}"]
        records = self._reuse(
            entry, TrialResult, list(named), lambda names: self._try([named[name] for name in names], fresh)
        )
        self.killers |= {name: record.killer for name, record in records.items()}
        return {name: record.verdict for name, record in records.items()}

    def _try(self, mutants: Sequence[Mutant], fresh: bool) -> dict[str, TrialResult]:
        coverage, done = self.coverage, count(1)
        trials = {each.name: coverage.trial(self.functions[each.function], each, whole=fresh) for each in mutants}
        seconds = {mask: coverage.seconds(int(mask, 16)) for mask in {trial.to_run for trial in trials.values()}}
        start = _START + coverage.startup

        def advance(_record: object) -> None:
            self._context.listener(Advanced(self._context.gate, next(done), len(mutants)))

        def cost(mutant: Mutant) -> float:
            return (start if fresh else _FORK) + _SHARE_RUN * seconds[trials[mutant.name].to_run]

        parts = shards(mutants, cost, start=start, workers=self._context.workers)
        jobs = [self._shard(part, [trials[each.name] for each in part], fresh) for part in parts]
        return {record.mutant: record for record in self.run_jobs(jobs, advance)}

    def _shard(self, mutants: Sequence[Mutant], trials: Sequence[MutantTrial], fresh: bool) -> TrialJob:
        functions = [self.functions[key] for key in sorted({each.function for each in mutants})]
        return TrialJob(
            trials, mutants, functions, self.coverage.tests, self.suites.arguments, self.coverage.startup, fresh
        )

    def _step(self, job: Job[Any]) -> Step:
        return Step(job, of_base=self.project is not self._context.project)

    def _inventory(self) -> Iterable[Function]:
        def read(paths: list[str]) -> dict[str, FileFunctions]:
            step = self._step(InventoryJob({path: self._modules[path] for path in paths}))
            return {record.path: record for record in run_step(self._context, step)}

        for path, record in self._reuse("functions", FileFunctions, list(self._modules), read).items():
            if record.error:
                self._note_unreadable(path, record.line, record.error)
            yield from record.functions

    def _note_unreadable(self, path: str, line: int, error: str) -> None:
        message = f"This cannot be mutated: {error}"
        help = "Fix it, or leave the file out of `mutate`."
        self.unreadable.append(Finding(code="unanalysed", message=message, help=help, path=path, line=line))
