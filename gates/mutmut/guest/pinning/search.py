"""Step: find, for the survivors of each module, a few readable calls that tell them from the code.

It runs in a pytest session, so the project is set up as it is for its tests. Each module gets a process of its own.
"""

from __future__ import annotations

import gc
import re
import sys
import warnings
from collections import Counter
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any, Iterator, Sequence

from .....project.guest.session import run_session
from .....project.guest.values import Describer
from .....sandbox.guest.fork import Child, run_fork
from .....sandbox.guest.protocol import Guest
from .....sandbox.guest.pytest_plugin import hook
from .....sandbox.guest.source import names_in, parse_expression
from ..records import Mutant
from ..swap import LiveFunctions, Source
from .callees import RECEIVER, Callee, Row
from .checks import Inspector
from .cover import Telling, choose, find_tellings, keep_best
from .exploration import Explorer, find_methods
from .expressions import Unwritable, Writer, evaluate, find_homes
from .guard import Guard
from .observation import OUTCOME, Observation, Observer, find_failing, finish
from .recording import Recorder
from .records import FAULTY, NO_CALL, NO_INPUT, OUTPUT, RESULT, Check, Example, Found, SearchJob, Wanted, readable
from .repeatability import changes_globals, find_unsteady

_OWN_CALLS, _OTHER_CALLS = 700, 150
"""How many calls are tried of a function with survivors, and of one that only shows what that does."""
_CHOICES, _SHOWN = 4, 4
_CPU_SECONDS = 60
_PROCESSES, _PROCESSES_WITH_SETS = 2, 8
"""Two items of a set come in the same order under every second hash seed."""
_SETS = re.compile(r"\b(frozen)?set\b|Set\b|\.keys\(\)|\{[^{}:\n]*(,| for )[^{}:\n]*\}")
_UNSTEADY = "its result changes with the time zone, the order of a set or the calls before it"
_GLOBALS = "it changes a variable of its module, which other tests would see"


def run(job: SearchJob, guest: Guest[Found]) -> None:
    run_session(job.arguments, _Session(job, guest))


class _Session:
    def __init__(self, job: SearchJob, guest: Guest[Found]) -> None:
        self._job, self._guest = job, guest

    @hook(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        for wanted in self._job.wanted:
            items = [item for item in session.items if item.nodeid in wanted.tests]
            ending = run_fork(partial(self._search, wanted, items), wall=120)
            reasons = {each.name: f"the search for an input {ending.cause}" for each in wanted.mutants}
            self._guest.emit(ending.result or Found(wanted.module, reasons=reasons))
        return True

    def _search(self, wanted: Wanted, items: list[Any], child: Child[Found]) -> Found:
        for function in wanted.functions:
            import_module(function.module)
        search = _Search(self._job, wanted, self._guest)
        child.step(cpu=0, wall=self._job_seconds(wanted))
        return search.conclude(search.observe(items))

    @staticmethod
    def _job_seconds(wanted: Wanted) -> float:
        """Each part is a process with a limit of its own."""
        return 10 * _CPU_SECONDS * (1 + len(wanted.functions))


class _Search:
    def __init__(self, job: SearchJob, wanted: Wanted, guest: Guest[Found]) -> None:
        tree = guest.tree
        self._wanted, self._secrets = wanted, job.secrets
        self._paths = {str(tree.file(path)): path for path in job.code}
        self._tests = {str(tree.file(path)) for path in tree.places if path.endswith(".py")} - {*self._paths}
        self._writer = Writer(self._paths, self._tests)
        own = (name for name, each in list(sys.modules.items()) if getattr(each, "__file__", None) in self._paths)
        self._describer = Describer({name.partition(".")[0] for name in own})
        guard = Guard(self._paths, {str(tree.file(path)): lines for path, lines in job.tainted.items()})
        self._observer = Observer(self._writer, guard, Inspector(self._writer, guard, self._describer), self._paths)
        self._sources = {each.key: Source(each, tree.file(each.path)) for each in wanted.functions}
        live = LiveFunctions()
        self._live = {key: live.of(each.function, each.file) for key, each in self._sources.items()}
        self._targets = dict(self._find_targets())
        siblings = (find_methods(each.owner, self._writer) for each in self._targets.values() if each.owner)
        self._siblings = [each for methods in siblings for each in methods]
        self._callees = {each.key: each for each in (*self._siblings, *self._targets.values())}

    def _find_targets(self) -> Iterator[tuple[str, Callee]]:
        for key, source in self._sources.items():
            with suppress(Unwritable, IndexError):
                yield key, Callee(source.function.module, source.function.symbol, self._live[key][0], self._writer)

    def observe(self, items: Sequence[Any]) -> list[Observation]:
        """The calls that get to a mutant, the most readable first."""
        recorded = {} if self._wanted.suggestions else self._record(items)
        works = [partial(self._explore, recorded, callees) for callees in self._groups()]
        found = [each for work in works for each in run_fork(work, wall=120).result or ()]
        useful = [each for each in found if any(self._reaches(each, mutant) for mutant in self._wanted.mutants)]
        for each in useful:
            each.checks = [check for check in each.checks if not self._tells_secret(check.expected)]
            each.refusal = "uses a secret" if self._tells_secret(" ".join([*each.setup, each.call])) else each.refusal
        return sorted(useful, key=_awkwardness)

    def _tells_secret(self, source: str) -> bool:
        return any(each in source for each in self._secrets)

    def _groups(self) -> list[list[tuple[Callee, int]]]:
        """The methods of a class share their receivers, and so a process."""
        targets = {each.symbol for each in self._targets.values()}
        others = {each.symbol: each for each in self._siblings if not (each.symbol in targets or each.is_private)}
        budgets = [(each, _OWN_CALLS) for each in self._targets.values()]
        budgets += [] if self._wanted.suggestions else [(each, _OTHER_CALLS) for each in others.values()]
        owners = dict.fromkeys(each.owner or each for each, _ in budgets)
        return [[pair for pair in budgets if (pair[0].owner or pair[0]) is owner] for owner in owners]

    def _record(self, items: Sequence[Any]) -> dict[str, list[Row]]:
        functions = (each for each in gc.get_objects() if type(each) is FunctionType)
        own = {each.__code__: each for each in functions if each.__code__.co_filename in self._paths}
        watched = {each.function.__code__ for each in (*self._siblings, *self._targets.values())}
        recorder = Recorder(watched, own, self._writer, self._tests)
        return run_fork(partial(recorder.record, items), wall=120).result or {}

    def _explore(
        self, recorded: dict[str, list[Row]], callees: list[tuple[Callee, int]], child: Child[list[Observation]]
    ) -> list[Observation]:
        warnings.simplefilter("ignore")
        explorer, found = Explorer(self._observer, self._writer, self._describer, recorded), []
        for callee, most in callees:
            child.step(cpu=_CPU_SECONDS, wall=10 * _CPU_SECONDS)
            found += self._suggested(callee) if self._wanted.suggestions else explorer.explore(callee, most)
            child.report(found)
        return found

    def _suggested(self, callee: Callee) -> Iterator[Observation]:
        for key, keywords in self._wanted.suggestions:
            if self._targets.get(key) is callee and (row := self._read(keywords, callee)):
                yield self._observer.observe(callee, row)

    def _read(self, keywords: str, callee: Callee) -> Row | None:
        """From how the solver or CrossHair shows an input."""
        source = re.sub(r"<(\w+\.\w+): [^>]*>", r"\1", re.sub(r"\bdatetime\.(?=\w+\()", "", keywords))
        names = {**vars(sys.modules[callee.module]), **vars(import_module("datetime"))}
        with suppress(Exception):
            values = evaluate(f"dict({source})", {**names, "Decimal": import_module("decimal").Decimal})
            row = {RECEIVER if name == "self" else name: self._writer.write(each) for name, each in values.items()}
            return row if all(row.values()) else None
        return None

    def _reaches(self, seen: Observation, mutant: Mutant) -> bool:
        source = self._sources[mutant.function]
        function, file = source.function, str(source.file)
        lines = (function.start, function.line) if mutant.statement == function.line else (mutant.statement,)
        return any((file, line) in seen.lines for line in (*lines, mutant.line))

    def conclude(self, observed: list[Observation]) -> Found:
        self._drop_unsteady([each for each in observed if not (each.refusal or each.fault)])
        usable = {at: each for at, each in enumerate(observed) if not (each.refusal or each.fault)}
        first = {each.name: self._tell(each, usable, _CHOICES) for each in self._wanted.mutants}
        pool = {at: usable[at] for at in sorted({at for each in first.values() for at in each})}
        for seen in pool.values():
            is_clean = (
                run_fork(lambda _, seen=seen: changes_globals(seen, self._describer, self._paths), wall=60).result
                is False
            )
            seen.refusal = "" if is_clean else _GLOBALS
        pool = {at: each for at, each in pool.items() if not each.refusal}
        tellings = {each.name: first[each.name] and self._tell(each, pool, len(pool)) for each in self._wanted.mutants}
        examples = [
            self._example(observed[at], {name: tellings[name][at] for name in names})
            for at, names in choose(tellings, list(pool)).items()
        ]
        reasons = {each.name: self._reason(each, observed) for each in self._wanted.mutants if not tellings[each.name]}
        homes = find_homes(source for each in examples for source in each.sources)
        return Found(self._wanted.module, examples, reasons, homes)

    def _drop_unsteady(self, observations: list[Observation]) -> None:
        files = {file for each in observations for file, _ in each.lines}
        texts = [Path(file).read_text("latin-1") for file in files]
        has_sets = any(map(_SETS.search, [*texts, *(source for each in observations for source in each.row.values())]))
        failing = find_unsteady(observations, _PROCESSES_WITH_SETS if has_sets else _PROCESSES)
        for seen, positions in zip(observations, failing or ()):
            _keep_steady(seen, positions)

    def _tell(self, mutant: Mutant, calls: dict[int, Observation], most: int) -> dict[int, Telling]:
        """A call of a private function is a last resort."""
        source = self._sources[mutant.function]

        def is_private(at: int) -> bool:
            return self._callee(calls[at]).is_private

        def place() -> None:
            warnings.simplefilter("ignore")
            for live in self._live[mutant.function]:
                source.swap(live, mutant)

        reaching = [at for at, seen in calls.items() if self._reaches(seen, mutant)]
        order = sorted(
            reaching, key=lambda at: (is_private(at), self._callee(calls[at]).symbol != source.function.symbol)
        )
        return keep_best(find_tellings(mutant, place, {at: calls[at] for at in order}, most), is_private, most)

    def _callee(self, seen: Observation) -> Callee:
        return self._callees[seen.callee]

    def _reason(self, mutant: Mutant, observed: list[Observation]) -> str:
        reaching = [each for each in observed if self._reaches(each, mutant)]
        if refusals := Counter(
            each.refusal for each in reaching or observed if each.refusal and self._enters(each, mutant)
        ):
            refusal = refusals.most_common(1)[0][0]
            return refusal if refusal in (_UNSTEADY, _GLOBALS) else f"a call that gets there {refusal}"
        if not reaching:
            return NO_CALL
        return FAULTY if all(each.fault for each in reaching) else NO_INPUT

    def _enters(self, seen: Observation, mutant: Mutant) -> bool:
        source = self._sources[mutant.function]
        return any((str(source.file), line) in seen.lines for line in (source.function.start, source.function.line))

    def _example(self, seen: Observation, tellings: dict[str, Telling]) -> Example:
        callee = self._callee(seen)
        checks = _select_checks(seen, {each.check for each in tellings.values()})
        used = {name for each in checks for name in names_in(parse_expression(each.subject))}
        bound = [name for name in seen.row if name != RECEIVER and callee.variable_of(name) in used]
        setup, call = finish(*callee.program(seen.row, bound), seen.form)
        file = callee.function.__code__.co_filename
        lines = callee.own_lines(seen.path)
        arguments = {name: readable(source) for name, source in seen.row.items() if name != RECEIVER}
        path = self._paths.get(file, "")
        return Example(path, callee.symbol, arguments, setup, call, seen.error, checks, lines, list(tellings))


def _keep_steady(seen: Observation, failing: set[int]) -> None:
    """A list in the order of a set can still be compared once it is sorted."""
    lost = {seen.checks[at].subject for at in failing - {OUTCOME}}
    is_unordered = lost == {RESULT} and any(each.subject == f"sorted({RESULT})" for each in seen.checks)
    if OUTCOME in failing or (any(RESULT in each for each in lost) and not is_unordered):
        seen.refusal = _UNSTEADY
    seen.checks = [each for at, each in enumerate(seen.checks) if at not in failing]


def _awkwardness(seen: Observation) -> tuple[int, int, int]:
    text = readable(" ".join([*seen.setup, seen.call]))
    oddities = len(re.findall(r"(?<![\w)])-\d|\\[xu]|\de[-+]?\d|\d{7}|float\(", text))
    expected = readable(" ".join(each.subject + each.expected for each in seen.checks if not each.is_detail))
    return oddities, seen.row.get(RECEIVER, "").count("\n"), len(text + expected) // 40


def _select_checks(seen: Observation, needed: set[int]) -> list[Check]:
    """The result, what the call changes, and whatever else a mutant needs."""
    plain = [at for at, check in enumerate(seen.checks) if not check.is_detail]
    about = {at: names_in(parse_expression(seen.checks[at].subject)) for at in plain}
    result = [at for at in plain if RESULT in about[at]]
    changed = run_fork(lambda _: find_failing(seen, call=False), wall=60).result or []
    effects = [at for at in plain if at in changed and at not in result and (not seen.error or OUTPUT in about[at])]
    if effects and [seen.checks[at].expected for at in result] == ["None"]:
        result = []
    return [seen.checks[at] for at in sorted({*result[:_SHOWN], *effects[: _SHOWN // 2], *needed} - {OUTCOME})]
