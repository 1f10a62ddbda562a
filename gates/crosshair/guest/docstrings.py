"""Check the contracts that a project's own code states."""

from __future__ import annotations

import re
from dataclasses import asdict, replace
from functools import partial
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from crosshair.auditwall import engage_auditwall
from crosshair.condition_parser import ConditionExpr, Conditions
from crosshair.core import ConditionCheckable, SyntaxErrorCheckable
from crosshair.fnutil import fn_globals

from . import scan, targets
from .analysis import analyse, is_finite, only_finite
from .calling import tolerant
from .conditiontrial import try_condition
from .forks import Facts, Report, run_all
from .loading import enter, forget, load, names_of
from .spelling import unknown_names

_CLASS = re.compile(r"^\s*class\s+(\w+)(?:\[.*?\])?\s*\(([^)]*)", re.MULTILINE)


class Survey:
    """`request["files"]` maps each file to its module's name, which is empty for a script."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self._sources: dict[str, str] = {}
        self._contracts: dict[str, list[scan.Contract]] = {}
        self._files: dict[str, Facts] = {}
        for path in request["files"]:
            self._read(path)

    def run(self) -> dict[str, Facts]:
        """For each file that matters: its `contracts`, and the `checks` that CrossHair can make or why it `died`."""
        paths = self._candidates()
        for at, facts in enumerate(run_all([partial(self._list, path) for path in paths], self._request)):
            self._files[paths[at]] = {"contracts": list(map(asdict, self._contracts[paths[at]])), "checks": [], **facts}
        return self._files

    def check(self) -> list[Facts]:
        """The facts of each of `request["items"]`, which has a `file` of the project and the `index` of a check.

        One that is neither proved nor refuted has those of a `trial` too.
        """
        items = self._request["items"]
        results = run_all([partial(self._check, item) for item in items], self._request)
        due = [at for at, facts in enumerate(results) if _needs_trial(items[at], facts)]
        for at, facts in enumerate(run_all([partial(self._try, items[at]) for at in due], self._request)):
            results[due[at]]["trial"] = facts
        return results

    def _read(self, path: str) -> None:
        try:
            source = decode_source(Path(path).read_bytes())
            self._contracts[path] = scan.contracts(source)
            self._sources[path] = source
        except (SyntaxError, ValueError, RecursionError) as error:
            self._files[path] = {"died": f"raised {type(error).__name__}: {error}", "contracts": [], "checks": []}

    def _candidates(self) -> list[str]:
        """Files with contracts, and files whose classes may inherit some."""
        symbols = {contract.symbol for found in self._contracts.values() for contract in found}
        stating = {path for path, source in self._sources.items() if self._contracts[path] or scan.uses_library(source)}
        return sorted(stating | _heirs(self._sources, {part for symbol in symbols for part in symbol.split(".")}))

    def _checkables(self, path: str) -> list[tuple[str, ConditionCheckable | SyntaxErrorCheckable]]:
        enter(self._request)
        module = load(path, self._request["files"][path], self._request["import_roots"])
        targets.teach(self._contracts, with_async=True)
        return targets.checkables(module)

    def _list(self, path: str, report: Report) -> None:
        wanted = self._request["functions"]
        checks = [
            {"index": index, "symbol": symbol, "off": targets.is_switched_off(checkable.ctxfn)}
            | (self._misspelt(checkable) or _stated(checkable))
            for index, (symbol, checkable) in enumerate(self._checkables(path))
            if wanted is None or checkable.ctxfn.name in wanted
        ]
        report(checks=checks)

    def _misspelt(self, checkable: ConditionCheckable | SyntaxErrorCheckable) -> Facts:
        """The conditions with a name that stands for nothing. One need not be evaluated on any path to be wrong."""
        if isinstance(checkable, SyntaxErrorCheckable):
            return {}
        conditions, found = checkable.conditions, []
        own = {*conditions.sig.parameters, *fn_globals(conditions.fn), conditions.fn.__name__}
        for each in filter(self._is_in_docstring, (*conditions.pre, *conditions.post)):
            # An inherited one uses the names of the file that states it.
            causes = unknown_names(each.expr_source, own | set(names_of(each.filename)))
            found += [[each.filename, each.line, cause] for cause in causes]
        return {"mistakes": found, "misspelt": True} if found else {}

    def _is_in_docstring(self, condition: ConditionExpr) -> bool:
        stated = (item for contract in self._contracts.get(condition.filename, ()) for item in contract.conditions)
        return any((item.line, item.source) == (condition.line, condition.expr_source) for item in stated)

    def _target(self, item: Facts, report: Report) -> tuple[str, ConditionCheckable]:
        """On a new import."""
        forget(self._request)
        symbol, checkable = self._checkables(self._request["copies"][item["file"]])[item["index"]]
        assert isinstance(checkable, ConditionCheckable)
        targets.teach(self._contracts, with_async=False)
        if not self._request["confined"]:
            # Arguments are made up, file names among them.
            engage_auditwall()
        return symbol, replace(checkable, conditions=tolerant(checkable.conditions, self._request["root"], report))

    def _fresh(self, item: Facts) -> Conditions:
        return self._target(item, lambda **_: None)[1].conditions

    def _check(self, item: Facts, report: Report) -> None:
        symbol, checkable = self._target(item, report)
        fresh = partial(self._fresh, item) if item["stateful"] else None
        arguments = analyse(checkable, symbol, self._request, report, fresh, is_stateful=item["stateful"])
        if arguments and not is_finite(list(arguments.arguments.values())):
            report(not_finite=True, verdict="unknown")
            checkable = self._target(item, report)[1] if fresh else checkable
            finite = replace(checkable, conditions=only_finite(checkable.conditions))
            analyse(finite, symbol, self._request, report, fresh, is_stateful=item["stateful"])

    def _try(self, item: Facts, report: Report) -> None:
        try_condition(partial(self._fresh, item), item, self._request, report)


def _needs_trial(item: Facts, facts: Facts) -> bool:
    is_proved = facts.get("verdict") == "confirmed" and not item["stateful"] and "confined" not in facts
    return "exercised" in facts and facts.get("verdict") != "refuted" and not is_proved


def _heirs(sources: dict[str, str], ancestors: set[str]) -> set[str]:
    """The files with a class that descends from one of these names."""
    classes = [(path, *match) for path, source in sources.items() for match in _CLASS.findall(source)]
    known = set(ancestors)
    while True:
        heirs = [(path, name) for path, name, bases in classes if known.intersection(re.findall(r"\w+", bases))]
        if not (new := {name for _, name in heirs} - known):
            return {path for path, _ in heirs}
        known |= new


def _stated(checkable: ConditionCheckable | SyntaxErrorCheckable) -> Facts:
    """Conditions as `[file, line, source]`; for a contract that does not compile, its `mistakes` in that form."""
    if isinstance(checkable, SyntaxErrorCheckable):
        return {"mistakes": [[found.filename, found.line, found.message] for found in checkable.messages]}
    pre, (post,) = checkable.conditions.pre, checkable.conditions.post
    places = [[condition.filename, condition.line, condition.expr_source] for condition in (post, *pre)]
    return {"post": places[0], "pre": places[1:]}
