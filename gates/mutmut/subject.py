"""One tree, the working one or the base: its functions, its tests, its mutants and what becomes of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

from ...core.events import Advanced
from ...core.findings import Finding
from ...sandbox.environments import Environment, build_environment
from ...sandbox.interpreters import find_python
from ..project import Project
from ..protocol import Context
from .inside.records import Function, Mutant, Trial
from .shards import shards
from .steps import Steps
from .suite import UNKNOWN, Suite

T = TypeVar("T")

NAME = "mutmut"
TOOL = "mutmut==3.10.0"
_MUTMUT_NEEDS = (3, 10)

# Rough seconds. They only decide how work is shared out.
_START, _FORK, _GENERATE_LINE = 0.7, 0.02, 0.003
_SHARE_RUN = 0.3
"""How much of its tests the average mutant runs."""


class Subject:
    def __init__(self, context: Context, project: Project, modules: Mapping[str, str]) -> None:
        self.project, self._context, self._modules = project, context, modules
        self.steps = Steps(project, context.sandbox, context.scratch, context.settings.gate_timeout)
        self.unreadable: list[Finding] = []
        self.functions = {function.key: function for function in self._inventory()}
        self._mutants: dict[str, list[Mutant]] = {}
        self.suite = UNKNOWN

    def survey(self, *, signed: bool = False) -> None:
        """Run the tests as they are, for `suite`. Comparing them with another tree's takes `signed`."""
        job = {
            "watch": sorted({function.path for function in self.functions.values()}),
            "tests": self.project.tests,
            "signed": signed,
            "arguments": self._context.settings.mutation_tests,
        }
        self.suite = Suite(self.steps.execute("survey", job, self._context.environment())[-1])

    def mutants(self, functions: Iterable[Function]) -> list[Mutant]:
        functions = list(functions)
        missing = [function for function in functions if function.key not in self._mutants]
        if missing:
            environment = self._generator
            for record in self._spread(
                lambda shard: self.steps.read("generate", {"functions": shard}, environment),
                missing,
                lambda function: (function.end - function.line + 1) * _GENERATE_LINE,
                start=_START,
            ):
                self._keep(record)
        return [mutant for function in functions for mutant in self._mutants[function.key]]

    def verdicts(self, mutants: Sequence[Mutant]) -> dict[str, str]:
        """Each mutant against the tests that call its function, as stock mutmut has it."""
        known = {each.name: self.suite.foregone(self.functions[each.function], each) for each in mutants}
        return known | self._try([each for each in mutants if not known[each.name]], fresh=False)

    def second_look(self, mutants: Sequence[Mutant]) -> dict[str, str]:
        """Each mutant against the whole suite, in place from before the first import."""
        return self._try(mutants, fresh=True) if self.suite.green else {}

    def _try(self, mutants: Sequence[Mutant], *, fresh: bool) -> dict[str, str]:
        suite, done = self.suite, count(1)
        trials = {each.name: suite.trial(self.functions[each.function], each, whole=fresh) for each in mutants}
        seconds = {mask: suite.seconds(int(mask, 16)) for mask in {trial.to_run for trial in trials.values()}}
        start = _START + suite.startup

        def run(shard: list[Mutant]) -> list[Any]:
            job = self._shard(shard, [trials[each.name] for each in shard], fresh)
            return self.steps.execute("trial", job, self._context.environment(), lambda _: advance())

        def advance() -> None:
            self._context.listener(Advanced(NAME, next(done), len(mutants)))

        def cost(mutant: Mutant) -> float:
            return (start if fresh else _FORK) + _SHARE_RUN * seconds[trials[mutant.name].to_run]

        return {record["mutant"]: record["verdict"] for record in self._spread(run, mutants, cost, start=start)}

    def _shard(self, mutants: Sequence[Mutant], trials: Sequence[Trial], fresh: bool) -> dict[str, Any]:
        """With the tree and the environment, all that the verdicts on `mutants` depend on."""
        return {
            "fresh": fresh,
            "arguments": self._context.settings.mutation_tests,
            "startup": self.suite.startup,
            "tests": self.suite.tests,
            "functions": [self.functions[key] for key in sorted({each.function for each in mutants})],
            "mutants": mutants,
            "trials": trials,
        }

    def _spread(
        self, run: Callable[[list[T]], list[Any]], items: Sequence[T], cost: Callable[[T], float], *, start: float
    ) -> list[Any]:
        workers = self.steps.workers()
        with ThreadPoolExecutor(workers) as pool:
            results = pool.map(run, shards(items, cost, start=start, workers=workers))
            return [record for records in results for record in records]

    @cached_property
    def _generator(self) -> Environment:
        """mutmut alone, so that no package of the project's replaces one of its own."""
        recent = self._context.environment().version >= _MUTMUT_NEEDS
        return build_environment(
            self._context.interpreter() if recent else find_python(""), [TOOL], self._context.listener
        )

    def _inventory(self) -> Iterable[Function]:
        for record in self.steps.read("inventory", {"modules": self._modules}, self._context.environment()):
            if "error" in record:
                self._note_unreadable(record["path"], record["line"], record["error"])
            yield from map(Function._make, record.get("functions", ()))

    def _keep(self, record: Mapping[str, Any]) -> None:
        function = self.functions[record["function"]]
        self._mutants[function.key] = [Mutant(*each) for each in record.get("mutants", ())]
        if "error" in record:
            self._note_unreadable(function.path, function.line, record["error"])

    def _note_unreadable(self, path: str, line: int, error: str) -> None:
        message = f"This cannot be mutated: {error}"
        help = "Fix it, or leave the file out of `mutate`."
        self.unreadable.append(Finding(code="unanalysed", message=message, help=help, path=path, line=line))
