"""Step: find, for the survivors of each module, a few readable calls that tell them from the code.

It runs in a pytest session, so the project is set up as it is for its tests. Each module gets a process of its own.
"""

from __future__ import annotations

import gc
import re
import sys
import traceback
import warnings
from collections import defaultdict
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import FunctionType
from typing import Any, Iterator, Sequence

from .....project.guest.session import run_session
from .....sandbox.guest.fork import Child, run_fork
from .....sandbox.guest.protocol import Guest
from .....sandbox.guest.pytest_plugin import hook
from .callees import RECEIVER, Callee, Row
from .checks import Inspector
from .examples import select_examples
from .exploration import Explorer
from .expressions import evaluate
from .guard import Guard
from .observation import Observation, Observer
from .recording import Recorder
from .records import Found, SearchJob, Wanted
from .targets import Targets

_OWN_CALLS, _OTHER_CALLS = 700, 150
"""How many calls are tried of a function with survivors, and of one that only shows what that does."""
_CPU_SECONDS = 60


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
        # Each part is a process with a limit of its own.
        child.step(cpu=0, wall=10 * _CPU_SECONDS * (1 + len(wanted.functions)))
        targets = Targets(self._job, wanted, self._guest.tree)
        return select_examples(wanted, _Search(self._job, wanted, targets).observe(items), targets)


class _Search:
    def __init__(self, job: SearchJob, wanted: Wanted, targets: Targets) -> None:
        self._wanted, self._targets, self._secrets, self._writer = wanted, targets, job.secrets, targets.writer
        guard = Guard(targets.paths, {file: job.tainted.get(path, {}) for file, path in targets.paths.items()})
        self._observer = Observer(self._writer, guard, Inspector(self._writer, guard, targets.describer), targets.paths)

    def observe(self, items: Sequence[Any]) -> list[Observation]:
        """The calls that enter a function with survivors."""
        recorded = {} if self._wanted.suggestions else self._record(items)
        works = [partial(self._explore, recorded, callees) for callees in self._groups()]
        found = [each for work in works for each in run_fork(work, wall=120).result or ()]
        return [self._without_secrets(each) for each in found if self._is_useful(each)]

    def _is_useful(self, seen: Observation) -> bool:
        test = self._targets.enters if seen.refusal else self._targets.reaches
        return any(test(seen, mutant) for mutant in self._wanted.mutants)

    def _without_secrets(self, seen: Observation) -> Observation:
        seen.checks = [check for check in seen.checks if not any(each in check.expected for each in self._secrets)]
        if any(each in source for source in seen.row.values() for each in self._secrets):
            seen.refusal = "uses a secret"
        return seen

    def _groups(self) -> list[list[tuple[Callee, int]]]:
        """The methods of a class share their receivers, and so a process."""
        budgets = {each.key: (each, _OWN_CALLS) for each in self._targets.own.values()}
        for each in () if self._wanted.suggestions else self._targets.siblings:
            if not each.is_private:
                budgets.setdefault(each.key, (each, _OTHER_CALLS))
        groups = defaultdict(list)
        for callee, most in budgets.values():
            groups[callee.owner or callee].append((callee, most))
        return list(groups.values())

    def _record(self, items: Sequence[Any]) -> dict[str, list[Row]]:
        targets = self._targets
        functions = (each for each in gc.get_objects() if type(each) is FunctionType)
        own = {each.__code__: each for each in functions if each.__code__.co_filename in targets.paths}
        watched = {each.function.__code__ for each in (*targets.siblings, *targets.own.values())}
        return (
            run_fork(partial(Recorder(watched, own, self._writer, targets.tests).record, items), wall=120).result or {}
        )

    def _explore(
        self, recorded: dict[str, list[Row]], callees: list[tuple[Callee, int]], child: Child[list[Observation]]
    ) -> list[Observation]:
        warnings.simplefilter("ignore")
        explorer, found = Explorer(self._observer, self._writer, self._targets.describer, recorded), []
        own = [callee for callee, most in callees if most == _OWN_CALLS]
        for callee, most in callees:
            if callee not in own and not any(map(explorer.leaves_state, own)):
                break
            child.step(cpu=_CPU_SECONDS, wall=10 * _CPU_SECONDS)
            try:
                found += self._suggested(callee) if self._wanted.suggestions else explorer.explore(callee, most)
            except Exception:  # An annotation or a class may be of any shape. The other functions are still tried.
                traceback.print_exc()
            child.report(found)
        return found

    def _suggested(self, callee: Callee) -> Iterator[Observation]:
        for key, keywords in self._wanted.suggestions:
            if self._targets.own.get(key) is callee and (row := self._read(keywords, callee)):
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
