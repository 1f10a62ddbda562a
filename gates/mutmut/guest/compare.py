"""Step: ask CrossHair whether survivors behave differently from the original, and where."""

from __future__ import annotations

import ast
import inspect
import os
import sys
import typing
from contextlib import suppress
from functools import partial, reduce
from importlib import import_module
from types import FunctionType
from typing import Any

from ....project.guest.purity import is_data, is_pure
from ....sandbox.guest.fork import Child, run_fork
from ....sandbox.guest.protocol import Guest, Tree
from .difference import MutantPair
from .messages import error_texts
from .records import Case, CompareJob, Comparison
from .swap import LiveFunctions, Source

_DIFFERENCES = 6
"""How many to look for where there are rules: they may accept the mutant on one path and reject it on another."""


def run(job: CompareJob, guest: Guest[Comparison]) -> None:
    project = _Project(job, guest.tree)
    cases, needed = list(filter(project.can_compare, job.cases)), job.needed
    while cases and (needed is None or 0 < needed <= len(cases)) and os.times().children_user < job.budget:
        if result := run_fork(partial(project.compare, cases.pop(0)), wall=60).result:
            guest.emit(result)
            needed = needed and needed - result.same


class _Project:
    def __init__(self, job: CompareJob, tree: Tree) -> None:
        self._seconds = job.seconds
        self._mutants = {mutant.name: mutant for mutant in job.mutants}
        self._sources = {each.key: Source(each, tree.file(each.path)) for each in job.functions}
        for module in {function.module for function in job.functions}:
            # The tests may prepare something that a module needs. Then its survivors stay survivors.
            with suppress(Exception, SystemExit):
                import_module(module)
        live = LiveFunctions()
        self._live = {
            key: each for key, source in self._sources.items() for each in live.of(source.function, source.file)
        }

    def can_compare(self, case: Case) -> bool:
        mutant = self._mutants[case.mutant]
        if not {case.target, mutant.function} <= self._live.keys():
            return False
        # CrossHair passes every argument, so a changed default would look like no change.
        source = self._sources[mutant.function]
        same_defaults = ast.dump(source.tree(None).args) == ast.dump(source.tree(mutant).args)
        return same_defaults and is_pure(self._live[case.target]) and self._signature(case.target) is not None

    def compare(self, case: Case, child: Child[Comparison]) -> Comparison:
        # CrossHair looks at its clock only between paths.
        child.step(cpu=2 * self._seconds + 2, wall=20 * self._seconds + 20)
        mutant, target = self._mutants[case.mutant], self._live[case.target]
        source, mutated = self._sources[mutant.function], self._live[mutant.function]
        original, changed = (
            source.compile(_without_texts(source.tree(each)), mutated.__code__) for each in (None, mutant)
        )
        signature = self._signature(case.target)
        assert signature
        pair = MutantPair(target, signature, mutated, (original, changed), _assumption(case, target))
        return pair.compare(case, self._seconds, _DIFFERENCES if case.assumption else 1)

    def _signature(self, key: str) -> inspect.Signature | None:
        """None unless CrossHair can make every argument."""
        live, function = self._live[key], self._sources[key].function
        try:
            owner = reduce(getattr, function.symbol.split(".")[:-1], sys.modules[function.module])
            hints = {"self": owner, **typing.get_type_hints(live)}
            parameters = [
                each.replace(annotation=hints[name]) for name, each in inspect.signature(live).parameters.items()
            ]
            plain = all(is_data(each.annotation) and "VAR" not in each.kind.name for each in parameters)
        except (NameError, KeyError, AttributeError, TypeError):
            return None
        return inspect.Signature(parameters) if plain else None


def _without_texts(function: ast.AST) -> ast.AST:
    """Formatting a value into a message makes CrossHair try values one by one, and never finish."""
    texts = set(error_texts(function))

    class Blank(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if node not in texts:
                return self.generic_visit(node)
            blank = ast.Constant("")
            return ast.copy_location(ast.keyword(node.arg, blank) if isinstance(node, ast.keyword) else blank, node)

    return ast.fix_missing_locations(Blank().visit(function))


def _assumption(case: Case, target: FunctionType) -> Any:
    """It may name the package's records and other operations."""
    names = {**vars(sys.modules[target.__module__.partition(".")[0]]), **target.__globals__}
    FunctionType(compile(case.assumption or "def assumed(**_): return True", "<rules>", "exec"), names)()
    return names["assumed"]
