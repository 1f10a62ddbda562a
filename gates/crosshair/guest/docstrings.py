"""Step: list or check the contracts that a project's own code states."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.util import decode_source
from pathlib import Path

from crosshair.auditwall import engage_auditwall
from crosshair.condition_parser import ConditionExpr, Conditions
from crosshair.core import ConditionCheckable, SyntaxErrorCheckable
from crosshair.fnutil import fn_globals
from crosshair.pure_importer import prefer_pure_python_imports

from ....sandbox.guest.graphs import closure
from . import scan, targets
from .analysis import analyse, is_finite, only_finite, tolerate_refusals
from .conditiontrial import try_condition
from .forks import Report, gather_facts
from .loading import enter, forget, load, names_of
from .records import Check, ConditionFacts, ConditionItem, Facts, Request, SourceLine, SurveyedFile
from .spelling import unknown_names

_CLASS = re.compile(r"^\s*class\s+(\w+)(?:\[.*?\])?\s*\(([^)]*)", re.MULTILINE)


def run(request: Request, items: Sequence[ConditionItem]) -> list[ConditionFacts] | list[SurveyedFile]:
    with prefer_pure_python_imports():
        return _Contracts(request).check(items) if items else _Contracts(request).survey()


class _Contracts:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._sources: dict[str, str] = {}
        self._contracts: dict[str, list[scan.Contract]] = {}
        self._unreadable: list[SurveyedFile] = []
        for path in request.modules:
            self._read(path)

    def survey(self) -> list[SurveyedFile]:
        """For each file that matters: its contracts, and the checks that CrossHair can make or why it died."""
        paths = self._candidates()
        found = gather_facts([partial(self._list, path) for path in paths], self._request)
        contracts = [self._contracts[path] for path in paths]
        return [*self._unreadable, *map(SurveyedFile, paths, contracts, found)]

    def check(self, items: Sequence[ConditionItem]) -> list[ConditionFacts]:
        proofs = gather_facts([partial(self._check, item) for item in items], self._request)
        due = [at for at, facts in enumerate(proofs) if _needs_trial(items[at], facts)]
        trials = dict(zip(due, gather_facts([partial(self._try, items[at]) for at in due], self._request)))
        return [ConditionFacts(proof, trials.get(at, Facts())) for at, proof in enumerate(proofs)]

    def _read(self, path: str) -> None:
        try:
            source = decode_source(Path(path).read_bytes())
            self._contracts[path] = scan.contracts(source)
            self._sources[path] = source
        except (SyntaxError, ValueError, RecursionError) as error:
            self._unreadable.append(SurveyedFile(path, (), Facts(died=f"raised {type(error).__name__}: {error}")))

    def _candidates(self) -> list[str]:
        """Files with contracts, and files whose classes may inherit some."""
        symbols = {contract.symbol for found in self._contracts.values() for contract in found}
        stating = {path for path, source in self._sources.items() if self._contracts[path] or scan.uses_library(source)}
        return sorted(stating | _heirs(self._sources, {part for symbol in symbols for part in symbol.split(".")}))

    def _checkables(self, path: str) -> list[tuple[str, ConditionCheckable | SyntaxErrorCheckable]]:
        enter(self._request)
        module = load(path, self._request.modules[path], self._request.tree.import_roots)
        targets.teach(self._contracts, with_async=True)
        return targets.checkables(module)

    def _list(self, path: str, report: Report) -> None:
        wanted = self._request.functions
        checks = [
            self._describe(Check(number, symbol, targets.is_switched_off(checkable.ctxfn)), checkable)
            for number, (symbol, checkable) in enumerate(self._checkables(path))
            if wanted is None or checkable.ctxfn.name in wanted
        ]
        report(checks=checks)

    def _describe(self, check: Check, checkable: ConditionCheckable | SyntaxErrorCheckable) -> Check:
        if isinstance(checkable, SyntaxErrorCheckable):
            mistakes = [SourceLine(each.filename, each.line, each.message) for each in checkable.messages]
            return check._replace(mistakes=mistakes)
        if mistakes := self._misspelt(checkable.conditions):
            return check._replace(mistakes=mistakes, misspelt=True)
        stated = (*checkable.conditions.post, *checkable.conditions.pre)
        return check._replace(conditions=[SourceLine(each.filename, each.line, each.expr_source) for each in stated])

    def _misspelt(self, conditions: Conditions) -> list[SourceLine]:
        """The conditions with a name that stands for nothing. One need not be evaluated on any path to be wrong."""
        found = []
        own = {*conditions.sig.parameters, *fn_globals(conditions.fn), conditions.fn.__name__}
        for each in filter(self._is_in_docstring, (*conditions.pre, *conditions.post)):
            # An inherited one uses the names of the file that states it.
            causes = unknown_names(each.expr_source, own | set(names_of(each.filename)))
            found += [SourceLine(each.filename, each.line, cause) for cause in causes]
        return found

    def _is_in_docstring(self, condition: ConditionExpr) -> bool:
        stated = (item for contract in self._contracts.get(condition.filename, ()) for item in contract.conditions)
        return any((item.line, item.source) == (condition.line, condition.expr_source) for item in stated)

    def _target(self, item: ConditionItem, report: Report) -> ConditionCheckable:
        """The condition of `item`, on a new import."""
        forget(self._request)
        _, checkable = self._checkables(str(self._request.tree.file(item.file)))[item.number]
        assert isinstance(checkable, ConditionCheckable)
        targets.teach(self._contracts, with_async=False)
        if not self._request.confined:
            # Arguments are made up, file names among them.
            engage_auditwall()
        return replace(checkable, conditions=tolerate_refusals(checkable.conditions, self._request.tree.root, report))

    def _fresh(self, item: ConditionItem) -> Conditions:
        return self._target(item, lambda **_: None).conditions

    def _check(self, item: ConditionItem, report: Report) -> None:
        checkable = self._target(item, report)
        fresh = partial(self._fresh, item) if item.stateful else None
        arguments = analyse(checkable, item.symbol, self._request, report, fresh, is_stateful=item.stateful)
        if arguments and not is_finite(list(arguments.arguments.values())):
            report(not_finite=True, verdict="unknown")
            checkable = self._target(item, report) if fresh else checkable
            finite = replace(checkable, conditions=only_finite(checkable.conditions))
            analyse(finite, item.symbol, self._request, report, fresh, is_stateful=item.stateful)

    def _try(self, item: ConditionItem, report: Report) -> None:
        try_condition(partial(self._fresh, item), item, self._request, report)


def _needs_trial(item: ConditionItem, facts: Facts) -> bool:
    is_proved = facts.verdict == "confirmed" and not item.stateful and not facts.confined
    return facts.exercised and facts.verdict != "refuted" and not is_proved


def _heirs(sources: dict[str, str], ancestors: set[str]) -> set[str]:
    """The files with a class that descends from one of these names."""
    classes = [(path, *match) for path, source in sources.items() for match in _CLASS.findall(source)]
    parents = [(path, name, set(re.findall(r"\w+", bases))) for path, name, bases in classes]
    known = set(closure(ancestors, lambda parent: [name for _, name, bases in parents if parent in bases]))
    return {path for path, _, bases in parents if bases & known}
