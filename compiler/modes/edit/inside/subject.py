"""One function in all its versions, with the rules that are claimed of it."""

from __future__ import annotations

import copy
import hashlib
import inspect
import io
import pickle  # nosec B403: only what this sandbox pickled is loaded
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

from .effects import recorded
from .versions import Outcome, Version, plain

_SECONDS_A_CALL = 1
_SHOWN = 400
_PRINTS = "prints"
_TABLES = (list, dict, set)


class Endless(BaseException):
    """A call used up its time."""


class Subject:
    def __init__(self, job: dict[str, Any], roots: dict[str, list[str]]) -> None:
        self.name, self.rules = job["name"], job["rules"]
        self.versions = {key: Version(each, job["module"], self.name) for key, each in roots.items()}
        self.old = self.versions["old"]
        self.model = self.old.function
        """Has the signature that the function is to have."""
        if job["header"]:
            self.model = _defined(job["header"], self.old)
        self.signature = inspect.signature(self.model)
        self._defaults = {
            name: each.default for name, each in self.signature.parameters.items() if each.default is not each.empty
        }

    def load(self, blob: bytes, version: Version) -> dict[str, Any]:
        with version:
            return pickle.loads(blob)  # nosec B301

    def dump(self, arguments: dict[str, Any]) -> bytes:
        with self.old:
            return pickle.dumps({name: arguments[name] for name in self.signature.parameters if name in arguments})

    def applying(self, arguments: dict[str, Any], old: Outcome) -> list[dict[str, str]]:
        """A rule in terms of the old result says nothing where there was none."""
        rules = [rule for rule in self.rules if not (old.error and re.search(r"\bbefore\b", rule["then"]))]
        return [rule for rule in rules if self._holds(rule["when"], self.old, arguments)]

    def breaks(
        self, rule: dict[str, str], version: Version, arguments: dict[str, Any], outcome: Outcome, before: Any
    ) -> bool:
        if rule["raises"] or outcome.error:
            return type(outcome.error).__name__ != rule["raises"]
        return not self._holds(rule["then"], version, {**arguments, "result": outcome.result, "before": before})

    def _holds(self, expression: str, version: Version, arguments: dict[str, Any]) -> bool:
        try:
            return bool(eval(expression, {**vars(version.module), **self._defaults, **arguments}))  # nosec B307: confined
        except Exception:
            return False

    def observe(self, blob: bytes) -> dict[str, Any]:
        """What each version does with one input."""
        arguments = self.load(blob, self.old)
        runs = {key: self._run(blob, version) for key, version in self.versions.items()}
        first, again = runs["old"], self._run(blob, self.old)
        erratic = {kind for kind, _ in first[1].items() ^ again[1].items()} - {_PRINTS}
        rules, before = self.applying(arguments, first[0]), first[0].result
        outcomes = {}
        for key, (outcome, effects) in runs.items():
            version = self.versions[key]
            fresh = self.load(blob, version)
            broken = [rule["id"] for rule in rules if self.breaks(rule, version, fresh, outcome, before)]
            outcomes[key] = {**self._described(outcome, _told(effects, erratic), fresh, version), "broken": broken}
        shown = ", ".join(f"{name}={_shown(value)}" for name, value in arguments.items())
        return {
            "call": f"{self.name}({shown})"[:_SHOWN],
            "arguments": {name: self._source(value, self.old) for name, value in arguments.items()},
            "defaults": {name: self._source(value, self.old) for name, value in self._defaults.items()},
            "rules": [rule["id"] for rule in rules],
            "outcomes": outcomes,
            "steady": _key(again[0], _told(again[1], erratic)) == outcomes["old"]["key"],
        }

    def _run(self, blob: bytes, version: Version) -> tuple[Outcome, dict[str, str]]:
        """With its effects, by their kind."""
        arguments, printed = self.load(blob, version), io.StringIO()
        try:
            with version, recorded(version) as effects, redirect_stdout(printed), _limited():
                outcome = version.call(arguments)
                # The result may be a global, which is about to be put back.
                outcome = outcome._replace(
                    result=copy.copy(outcome.result) if type(outcome.result) in _TABLES else outcome.result
                )
        except Endless as error:
            return Outcome(None, error, arguments), {}
        return outcome, {**effects, _PRINTS: repr(printed.getvalue())} if printed.getvalue() else effects

    def _described(self, outcome: Outcome, effects: str, given: dict[str, Any], version: Version) -> dict[str, str]:
        error = type(outcome.error).__name__ if outcome.error else ""
        shown = f"raises {outcome.error!r}" if error else f"returns {_shown(outcome.result)}"
        if repr(plain(given)) != repr(plain(outcome.arguments)):
            shown += ", and leaves " + ", ".join(f"{name}={_shown(value)}" for name, value in outcome.arguments.items())
        return {
            "key": _key(outcome, effects),
            "shown": "does not finish" if error == "Endless" else (shown + effects)[:_SHOWN],
            "error": error,
            "kind": type(outcome.result).__name__,
            "source": "" if error else self._source(outcome.result, version),
        }

    def _source(self, value: object, version: Version) -> str:
        """An expression for `value` in the function's module, if its repr is one."""
        with suppress(Exception):
            text = repr(value)
            if len(text) <= _SHOWN and plain(eval(text, dict(vars(version.module)))) == plain(value):  # nosec B307
                return text
        return ""


def _defined(header: str, version: Version) -> Any:
    defined: dict[str, Any] = {}
    exec(f"{header}: ...", vars(version.module), defined)  # nosec B102: confined
    return defined.popitem()[1]


def _shown(value: object) -> str:
    if type(value).__repr__ is object.__repr__:
        state = ", ".join(f"{name}={each!r}" for name, each in getattr(value, "__dict__", {}).items())
        return f"<{type(value).__name__} {state}>"
    return repr(value)


def _told(effects: dict[str, str], erratic: set[str]) -> str:
    """An effect that the old code does not repeat, such as a time in the log, cannot be compared."""
    return "".join(f", and {kind} {text}" for kind, text in sorted(effects.items()) if kind not in erratic)


def _key(outcome: Outcome, effects: str) -> str:
    return hashlib.sha256(ascii([outcome.plain(), str(outcome.error), effects]).encode()).hexdigest()[:16]


@contextmanager
def _limited() -> Iterator[None]:
    def stop(*_frame: object) -> None:
        raise Endless

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_A_CALL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
