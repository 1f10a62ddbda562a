"""Check the contracts that a project's own code states."""

from __future__ import annotations

import re
from dataclasses import asdict, replace
from functools import partial
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from crosshair.auditwall import engage_auditwall
from crosshair.core import ConditionCheckable, SyntaxErrorCheckable

from . import scan, targets
from .analysis import analyse, is_finite, only_finite
from .calling import tolerant
from .forks import Facts, Report, run_all
from .loading import enter, load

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
        """The facts of each of `request["items"]`: a file of the project, and the index of one of its checks."""
        copies = self._request["copies"]
        jobs = [partial(self._check, copies[path], index) for path, index in self._request["items"]]
        return run_all(jobs, self._request)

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
            {"index": index, "symbol": symbol, "off": targets.is_switched_off(checkable.ctxfn), **_stated(checkable)}
            for index, (symbol, checkable) in enumerate(self._checkables(path))
            if wanted is None or checkable.ctxfn.name in wanted
        ]
        report(checks=checks)

    def _check(self, path: str, index: int, report: Report) -> None:
        symbol, checkable = self._checkables(path)[index]
        assert isinstance(checkable, ConditionCheckable)
        targets.teach(self._contracts, with_async=False)
        if not self._request["confined"]:
            # CrossHair makes up arguments, file names among them.
            engage_auditwall()
        checkable = replace(checkable, conditions=tolerant(checkable.conditions, self._request["root"], report))
        arguments = analyse(checkable, symbol, self._request, report)
        if arguments and not is_finite(list(arguments.arguments.values())):
            report(not_finite=True, verdict="unknown")
            analyse(replace(checkable, conditions=only_finite(checkable.conditions)), symbol, self._request, report)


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
