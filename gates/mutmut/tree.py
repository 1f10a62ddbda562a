"""One tree, the working one or the base: its functions, its tests, its mutants and what becomes of them.

What is kept in the cache about running code is keyed on the whole tree, since a test can read any file of it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

from ...core.cache import Cache
from ...core.events import Advanced
from ...core.findings import Finding
from ...project.launch import run_on_copy
from ...project.model import Project
from ...project.preparation import prepare
from ...sandbox.environments import Environment, build_environment, join
from ...sandbox.guest.protocol import Job, Tree
from ...sandbox.interpreters import find_python
from ...sandbox.launch import Launcher, decode
from ...sandbox.pins import CROSSHAIR
from ..engine.cache.keys import environment_stamp
from ..protocol import Context, GateError, Watch
from ..suites import Suites
from .coverage import UNKNOWN, Coverage
from .guest.records import (
    UNREACHED,
    UNSTABLE,
    CompareJob,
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

R = TypeVar("R")
T = TypeVar("T", bound=tuple[Any, ...])

# Rough seconds. They only decide how work is shared out.
_START, _FORK, _GENERATE_LINE = 0.7, 0.02, 0.003
_SHARE_RUN = 0.3
"""How much of its tests the average mutant runs."""
TOOL = "mutmut==3.10.0"
_MUTMUT_NEEDS = (3, 10)


class MutatedTree:
    def __init__(self, context: Context, project: Project, modules: Mapping[str, str]) -> None:
        self.project, self._context, self._modules = project, context, modules
        self._is_base = project is not context.project
        self.suites = Suites(context, context.settings.mutation_tests or context.settings.tests)
        self.unreadable: list[Finding] = []
        self.functions = {function.key: function for function in self._inventory()}
        self._mutants: dict[str, Sequence[Mutant]] = {}
        self.coverage = UNKNOWN
        self.killers: dict[str, str] = {}
        """For each mutant that was tried, the test that caught it, if one did."""

    def run_jobs(self, jobs: Iterable[Job[R]], watch: Watch | None = None) -> list[R]:
        """Run `jobs` side by side, and return all their records."""
        orders = [(job, self._is_base) for job in jobs]
        return [record for records in self._context.map(_run_job, orders, watch) for record in records]

    def run_tests(self) -> None:
        """Take the run of the tests that the check shares, for `coverage`."""
        revision = self.suites.base() if self.project is self._context.base else self.suites.head()
        if revision and revision.run.aborted:
            raise GateError(revision.run.aborted)
        self.coverage = Coverage(revision.run) if revision else UNKNOWN

    def mutants(self, functions: Iterable[Function]) -> list[Mutant]:
        keys = [function.key for function in functions]
        missing = [key for key in keys if key not in self._mutants]
        for key, mutants, error in self._reuse("mutants", FunctionMutants, missing, self._generate):
            self._mutants[key] = mutants
            if error:
                self._note_unreadable(self.functions[key].path, self.functions[key].line, error)
        return [mutant for key in keys for mutant in self._mutants[key]]

    def verdicts(self, mutants: Sequence[Mutant]) -> dict[str, str]:
        """Try each mutant against the tests that call its function, as stock mutmut has it."""
        known = {each.name: self.coverage.foregone_verdict(self.functions[each.function], each) for each in mutants}
        due = [each for each in mutants if not known[each.name]]
        return known | self._run_trials(due, self.coverage.green, fresh=False)

    def verdicts_among(self, mutants: Sequence[Mutant], tests: int) -> dict[str, str]:
        """Try each mutant against only those of `tests` that call its function, if one gets to its statement."""
        reach = self.coverage.reaching
        due = [each for each in mutants if tests & reach(self.functions[each.function], each)]
        return {each.name: UNREACHED for each in mutants} | self._run_trials(due, tests, fresh=False)

    def retry_in_full(self, mutants: Sequence[Mutant], among: int | None = None) -> dict[str, str]:
        """Try each mutant against the whole suite, or the tests `among`, in place from before the first import."""
        tests = self.coverage.green if among is None else self.coverage.green & among
        return self._run_trials(mutants, tests, fresh=True) if tests else {}

    @cached_property
    def _cache(self) -> Cache:
        environment = environment_stamp(self._context.environment_of(self.project))
        return self._context.cache.within(self.project.digest, self._modules, environment, self.suites.key)

    def _reuse(self, entry: object, kind: type[T], keys: list[str], compute: Callable[[list[str]], list[T]]) -> list[T]:
        """The records whose first fields are `keys`. Only those that the cache's `entry` lacks are computed."""
        known = {record[0]: decode(kind, record) for record in self._cache.get(entry) or ()}
        if missing := [key for key in keys if key not in known]:
            known |= {record[0]: record for record in compute(missing)}
            self._cache.put(entry, [each for each in known.values() if getattr(each, "verdict", "") != UNSTABLE])
        return [known[key] for key in keys]

    def _generate(self, keys: list[str]) -> list[FunctionMutants]:
        functions = [self.functions[key] for key in keys]
        parts = shards(functions, _generation_cost, start=_START, workers=self._context.workers)
        return self.run_jobs(map(GenerateJob, parts))

    def _run_trials(self, mutants: Sequence[Mutant], among: int, *, fresh: bool) -> dict[str, str]:
        named = {each.name: each for each in mutants}
        entry = ["verdicts", fresh, f"{self.coverage.green:x}", f"{among:x}"]
        records = self._reuse(
            entry, TrialResult, [*named], lambda due: self._try([named[at] for at in due], among, fresh)
        )
        self.killers |= {record.mutant: record.killer for record in records}
        return {record.mutant: record.verdict for record in records}

    def _try(self, mutants: Iterable[Mutant], among: int, fresh: bool) -> list[TrialResult]:
        coverage, done = self.coverage, count(1)
        trials = [coverage.trial(self.functions[each.function], each, whole=fresh, among=among) for each in mutants]
        seconds = {tests: coverage.seconds(tests) for tests in {trial.to_run for trial in trials}}
        start = _START + coverage.startup

        def advance(_record: object) -> None:
            self._context.listener(Advanced(self._context.gate, next(done), len(trials)))

        def cost(trial: MutantTrial) -> float:
            return (start if fresh else _FORK) + _SHARE_RUN * seconds[trial.to_run]

        parts = shards(trials, cost, start=start, workers=self._context.workers)
        jobs = [TrialJob(part, coverage.tests, self.suites.arguments, coverage.startup, fresh) for part in parts]
        return self.run_jobs(jobs, advance)

    def _inventory(self) -> Iterable[Function]:
        def read(paths: list[str]) -> list[FileFunctions]:
            return _run_job(self._context, (InventoryJob({path: self._modules[path] for path in paths}), self._is_base))

        for record in self._reuse("functions", FileFunctions, list(self._modules), read):
            if record.error:
                self._note_unreadable(record.path, record.line, record.error)
            yield from record.functions

    def _note_unreadable(self, path: str, line: int, error: str) -> None:
        message = f"This cannot be mutated: {error}"
        help = "Fix it, or leave the file out of `mutate`."
        self.unreadable.append(Finding(code="unanalysed", message=message, help=help, path=path, line=line))


def _generation_cost(function: Function) -> float:
    return (function.end - function.line + 1) * _GENERATE_LINE


def _run_job(context: Context, order: tuple[Job[Any], bool], watch: Watch | None = None) -> list[Any]:
    """`order` is a job, and whether it is for the base."""
    job, of_base = order
    project = context.base if of_base and context.base else context.project
    environment = _environment(context, project, job)
    launcher = Launcher(context.sandbox, environment, context.scratch, context.settings.gate_timeout)
    if type(job) in (InventoryJob, GenerateJob):  # They only read the project, so they need no copy.
        return launcher.run(job, Tree(str(project.root))).records
    for_tests, shared = not isinstance(job, CompareJob), context.shared.folder
    launcher = prepare(launcher, project, context.settings, for_tests=for_tests, shared=shared)
    records = run_on_copy(launcher, project, job, watch).records
    if isinstance(job, TrialJob) and len(records) < len(job.trials):  # The session holds what forks cannot share.
        tried = {record.mutant for record in records}
        rest = [trial for trial in job.trials if trial.mutant.name not in tried]
        records += run_on_copy(launcher, project, replace(job, trials=rest, fresh=True), watch).records
    return records


def _environment(context: Context, project: Project, job: Job[Any]) -> Environment:
    if isinstance(job, GenerateJob):
        # mutmut alone, so that no package of the project's replaces one of its own.
        python = context.interpreter() if context.environment().version >= _MUTMUT_NEEDS else find_python("")
        return build_environment(python, [TOOL], context.listener)
    own = context.environment() if isinstance(job, InventoryJob) else context.environment_of(project)
    if isinstance(job, CompareJob):
        return join(own, build_environment(own.python, [CROSSHAIR], context.listener))
    return own
