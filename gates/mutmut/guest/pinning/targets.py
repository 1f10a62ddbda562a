"""The functions of one module that have survivors, as they live in this process."""

from __future__ import annotations

import sys
import warnings
from contextlib import suppress
from typing import Iterator

from .....project.guest.values import Describer
from .....sandbox.guest.protocol import Tree
from ..records import Mutant
from ..swap import LiveFunctions, Source
from .callees import Callee
from .exploration import find_methods
from .expressions import Unwritable, Writer
from .observation import Observation
from .records import SearchJob, Wanted


class Targets:
    def __init__(self, job: SearchJob, wanted: Wanted, tree: Tree) -> None:
        self.paths = {str(tree.file(path)): path for path in job.code}
        """The project's name for each file of its code."""
        self.tests = {str(tree.file(path)) for path in tree.places if path.endswith(".py")} - {*self.paths}
        self.writer, self.describer = Writer(self.paths, self.tests), Describer(self._packages())
        self._sources = {each.key: Source(each, tree.file(each.path)) for each in wanted.functions}
        self._live = LiveFunctions()
        self.own = dict(self._find_own())
        """By the function's key, unless a test cannot name it."""
        self.siblings = list(self._find_siblings())
        """The methods of their classes."""
        self._callees = {each.key: each for each in (*self.siblings, *self.own.values())}

    def callee(self, seen: Observation) -> Callee:
        return self._callees[seen.callee]

    def is_direct(self, seen: Observation, mutant: Mutant) -> bool:
        return self.callee(seen) is self.own.get(mutant.function)

    def enters(self, seen: Observation, mutant: Mutant) -> bool:
        function = self._sources[mutant.function].function
        return self._runs(seen, mutant, function.start, function.line)

    def reaches(self, seen: Observation, mutant: Mutant) -> bool:
        if mutant.statement == self._sources[mutant.function].function.line:
            return self.enters(seen, mutant)
        return self._runs(seen, mutant, mutant.statement, mutant.line)

    def place(self, mutant: Mutant) -> None:
        source = self._sources[mutant.function]
        warnings.simplefilter("ignore")
        for live in self._live.of(source.function, source.file):
            source.swap(live, mutant)

    def _runs(self, seen: Observation, mutant: Mutant, *lines: int) -> bool:
        file = str(self._sources[mutant.function].file)
        return any((file, line) in seen.lines for line in lines)

    def _packages(self) -> set[str]:
        modules = list(sys.modules.items())
        return {name.partition(".")[0] for name, each in modules if getattr(each, "__file__", None) in self.paths}

    def _find_own(self) -> Iterator[tuple[str, Callee]]:
        for key, source in self._sources.items():
            for live in self._live.of(source.function, source.file)[:1]:
                with suppress(Unwritable):
                    yield key, Callee(source.function.module, source.function.symbol, live, self.writer)

    def _find_siblings(self) -> Iterator[Callee]:
        for owner in dict.fromkeys(each.owner for each in self.own.values() if each.owner):
            yield from find_methods(owner, self.writer)
