"""One tree, the working one or the base: its functions, its tests, its mutants and what becomes of them.

What is kept in the cache about running code is keyed on the whole tree, since a test can read any file of it.
Only a tree that Forge derived has `precedents` as well.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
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
from ...sandbox.guest.graphs import closure
from ...sandbox.guest.protocol import Job, Tree
from ...sandbox.interpreters import find_python
from ...sandbox.launch import Launcher
from ...sandbox.pins import CROSSHAIR
from ...sandbox.stamps import environment_stamp
from ..protocol import Context, GateError, Watch
from ..suites import Suites
from .coverage import UNKNOWN, Coverage
from .guest.records import (
    CAUGHT,
    UNREACHED,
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
from .inputs import Inputs
from .precedents import Precedents
from .shards import shards
from .store import Store

R = TypeVar("R")

# Rough seconds. They only decide how work is shared out.
_START, _FORK, _GENERATE_LINE = 0.7, 0.02, 0.003
_SHARE_RUN = 0.3
"""How much of its tests the average mutant runs."""
_RETRIES, _RETRY_SECONDS = 20, 600
"""A retry can run the whole suite. At least so many are taken, and as many as fit in so many seconds."""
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
        for key, mutants, error in Store(self._cache, "mutants", FunctionMutants).fetch(missing, self._generate):
            self._mutants[key] = mutants
            if error:
                self._note_unreadable(self.functions[key].path, self.functions[key].line, error)
        return [mutant for key in keys for mutant in self._mutants[key]]

    def verdicts(self, mutants: Sequence[Mutant], *, sparing: bool = False) -> dict[str, str]:
        """Try each mutant against the tests that could notice it. If `sparing`, slow ones give way to the others."""
        known = {each.name: self.coverage.foregone_verdict(self.functions[each.function], each) for each in mutants}
        due = [each for each in mutants if not known[each.name]]
        spared = self.spared(due) if sparing else {}
        return known | self._run_trials(due, self.coverage.green, fresh=False, spared=spared)

    def spared(self, mutants: Iterable[Mutant]) -> dict[str, int]:
        """The slow tests that each mutant is spared, if any. Those of one pattern go if another test gets to it."""
        tiers, spared = list(map(self.coverage.matching, self._context.settings.mutation_slow_tests)), {}
        for mutant in mutants if tiers else ():
            tests = whole = self._noticing(mutant) & self.coverage.green
            reaching = self.coverage.reaching(self.functions[mutant.function], mutant)
            for slow in tiers:
                tests &= ~slow if tests & reaching & ~slow else tests
            if tests != whole:
                spared[mutant.name] = whole & ~tests
        return spared

    def verdicts_among(self, mutants: Sequence[Mutant], tests: int) -> dict[str, str]:
        """Try each mutant against only those of `tests` that call its function, if one gets to its statement."""
        reach = self.coverage.reaching
        due = [each for each in mutants if tests & reach(self.functions[each.function], each)]
        return {each.name: UNREACHED for each in mutants} | self._run_trials(due, tests, fresh=False, spared={})

    def screen(self, mutants: Sequence[Mutant]) -> set[str]:
        """The names of those that their likeliest killers catch. Of the others nothing is known."""
        due = [each for each in mutants if self.coverage.reaching(self.functions[each.function], each)]
        verdicts = self._run_trials(due, self.coverage.green, fresh=False, spared={}, is_brief=True)
        return {name for name, verdict in verdicts.items() if verdict in CAUGHT}

    def hidden(self, mutants: Iterable[Mutant]) -> list[Mutant]:
        """Those that may matter to more than the tests that call their functions."""
        return [each for each in mutants if self.coverage.hides(self.functions[each.function], each)]

    def retry_limit(self, among: int | None = None) -> int:
        """How many mutants may each get a session of their own, with the whole suite or the tests `among`."""
        seconds = self.coverage.startup + self.coverage.seconds(self.coverage.green if among is None else among)
        return max(_RETRIES, int(_RETRY_SECONDS / (0.1 + seconds)))

    def retry_in_full(self, mutants: Sequence[Mutant], among: int | None = None) -> dict[str, str]:
        """Try each mutant against the whole suite, or the tests `among`, in place from before the first import."""
        tests = self.coverage.green if among is None else self.coverage.green & among
        return self._run_trials(mutants, tests, fresh=True, spared={}) if tests else {}

    @cached_property
    def _cache(self) -> Cache:
        environment = environment_stamp(self._context.environment_of(self.project))
        return self._context.cache.within(self.project.digest, self._modules, environment, self.suites.key)

    @cached_property
    def _precedents(self) -> Precedents | None:
        context = self._context
        if not (context.derived_package and context.cache.folder):
            return None
        results = context.cache.within("precedents", environment_stamp(context.environment()), self.suites.key)
        inputs = Inputs(self.project, context.derived_package)
        return Precedents(results, inputs, self.coverage, self.functions.values())

    def _generate(self, keys: list[str]) -> list[FunctionMutants]:
        functions = [self.functions[key] for key in keys]
        workers = max(self._context.workers - 1, 1)  # The tests run meanwhile.
        parts = shards(functions, _generation_cost, start=_START, workers=workers)
        return self.run_jobs(map(GenerateJob, parts))

    def _noticing(self, mutant: Mutant) -> int:
        """The tests that get to its statement. Where a call can leave a value for a later one, all that call it."""
        function = self.functions[mutant.function]
        if function.name in self._storing or self.coverage.outlives_its_call(function):
            return self.coverage.calling(function)
        return self.coverage.reaching(function, mutant)

    @cached_property
    def _storing(self) -> set[str]:
        """The names of the functions that store a value, and of those that name such a function."""
        users = defaultdict(list)
        for function in self.functions.values():
            for name in function.uses:
                users[name].append(function.name)
        return set(closure([each.name for each in self.functions.values() if each.stores], users.__getitem__))

    def _run_trials(
        self, mutants: Sequence[Mutant], among: int, *, fresh: bool, spared: Mapping[str, int], is_brief: bool = False
    ) -> dict[str, str]:
        named, coverage = {each.name: each for each in mutants}, self.coverage
        slow = self._context.settings.mutation_slow_tests if spared else ()
        entry = ["verdicts", fresh, is_brief, f"{coverage.green:x}", f"{among:x}", slow]
        store, is_derived = Store(self._cache, entry, TrialResult), bool(self._context.derived_package)

        def plan(mutant: Mutant) -> MutantTrial:
            tests = among if fresh else among & self._noticing(mutant) & ~spared.get(mutant.name, 0)
            return coverage.trial(self.functions[mutant.function], mutant, tests)

        def settle(due: list[str]) -> list[TrialResult]:
            trials = {name: plan(named[name]) for name in due}
            suite = coverage.tests, coverage.footprints, self.suites.arguments, coverage.startup
            job = TrialJob([*trials.values()], *suite, fresh, is_derived, is_brief)
            if fresh or is_brief or not self._precedents:
                return self._try(job, store.add)
            found = {name: self._precedents.find(trial) for name, trial in trials.items()}
            tried = self._try(replace(job, trials=[trials[name] for name in due if not found[name]]), store.add)
            self._precedents.keep(trials, tried)
            return [*filter(None, found.values()), *tried]

        records = store.fetch([*named], settle)
        self.killers |= {record.mutant: record.killer for record in records}
        return {record.mutant: record.verdict for record in records}

    def _try(self, job: TrialJob, keep: Watch) -> list[TrialResult]:
        coverage, trials, done = self.coverage, job.trials, count(1)
        seconds = {tests: coverage.seconds(tests) for tests in {trial.to_run for trial in trials}}
        start = _START + coverage.startup

        def advance(record: TrialResult) -> None:
            keep(record)
            self._context.listener(Advanced(self._context.gate, next(done), len(trials)))

        def cost(trial: MutantTrial) -> float:
            if job.is_derived and not job.fresh:
                return _FORK
            return (start if job.fresh else _FORK) + _SHARE_RUN * seconds[trial.to_run]

        parts = shards(trials, cost, start=start, workers=self._context.workers)
        return self.run_jobs((replace(job, trials=part) for part in parts), advance)

    def _inventory(self) -> Iterable[Function]:
        def read(paths: list[str]) -> list[FileFunctions]:
            return _run_job(self._context, (InventoryJob({path: self._modules[path] for path in paths}), self._is_base))

        for record in Store(self._cache, "functions", FileFunctions).fetch(list(self._modules), read):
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
