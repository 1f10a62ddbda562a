"""One function in all its versions, with the rules that are claimed of it."""

from __future__ import annotations

import copy
import inspect
import pickle  # nosec B403: only what this sandbox pickled is loaded
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from ..records import digest
from .callee import Callee
from .description import Description
from .observation import ALIASES, Recording, Tracer
from .records import OLD, RESULT, Claim, Input, Observation, Question, Trial
from .snapshot import Snapshot
from .surroundings import Surroundings
from .versions import CallResult, Version, plain

_SECONDS_A_CALL = 1
_SHOWN = 400
_NO_INPUT = Input("", "", "")
_MAY_VARY = re.compile("sets |logs|leaves in |writes")
_TABLES = (list, dict, set)


class Endless(BaseException):
    """A call used up its time."""


class VersionedFunction:
    def __init__(self, question: Question, roots: dict[str, list[str]], private: Path) -> None:
        self.name, self.rules = question.function.name, question.rules
        self.versions = {key: Version(each, question.function.module, self.name) for key, each in roots.items()}
        self._surroundings = {each: Surroundings(each.world, private) for each in self.versions.values()}
        self.old = self.versions[OLD]
        self.model = self.old.function
        """Has the signature that the function is to have."""
        if question.header:
            self.model = _define(question.header, self.old)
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

    def applying(self, arguments: dict[str, Any], old: CallResult) -> list[Claim]:
        """A rule in terms of the old result says nothing where there was none."""
        rules = [rule for rule in self.rules if not (old.error and re.search(r"\bbefore\b", rule.then))]
        return [rule for rule in rules if self._holds(rule.when, self.old, arguments)]

    def breaks(
        self, rule: Claim, version: Version, arguments: dict[str, Any], outcome: CallResult, before: Any
    ) -> bool:
        if rule.raises or outcome.error:
            return type(outcome.error).__name__ != rule.raises
        return not self._holds(rule.then, version, {**arguments, "result": outcome.result, "before": before})

    def _holds(self, expression: str, version: Version, arguments: dict[str, Any]) -> bool:
        try:
            return bool(eval(expression, {**vars(version.module), **self._defaults, **arguments}))  # nosec B307: confined
        except Exception:
            return False

    def observe(self, blob: bytes, origin: str) -> Trial:
        """What each version does with one input."""
        arguments = self.load(blob, self.old)
        runs = {key: self._run(blob, version) for key, version in self.versions.items()}
        first, again = runs[OLD], self._run(blob, self.old)
        varying = {kind for kind, _ in first[1].items() ^ again[1].items()}
        erratic = set(filter(_MAY_VARY.match, varying))
        rules, before = self.applying(arguments, first[0]), first[0].result
        outcomes = {}
        for key, (outcome, aspects) in runs.items():
            version = self.versions[key]
            fresh = self.load(blob, version)
            broken = [rule.id for rule in rules if self.breaks(rule, version, fresh, outcome, before)]
            outcomes[key] = self._describe(outcome, _steady(aspects, erratic), version, broken)
        shown = ", ".join(f"{name}={_shown(value, self.old)}" for name, value in arguments.items())
        return Trial(
            call=f"{self.name}({shown})"[:_SHOWN],
            arguments={name: self._source(value, self.old) for name, value in arguments.items()},
            defaults={name: self._source(value, self.old) for name, value in self._defaults.items()},
            origin=origin,
            tests=[],
            rules=[rule.id for rule in rules],
            outcomes=outcomes,
            steady=varying == erratic,
        )

    def _run(self, blob: bytes, version: Version) -> tuple[CallResult, dict[str, str]]:
        """The result of a call, and its aspects. Globals and files are put back, so each call starts alike."""
        arguments, world = self.load(blob, version), version.world
        outcome = CallResult(None, Endless(), arguments)
        with version, self._surroundings[version].undoing(_refuse) as surroundings:
            snapshot = Snapshot(world, ())
            seen = Recording(world, Callee(version.function, self.name, "", world), arguments, Tracer({}, world), {})
            with suppress(Exception, SystemExit, Endless), seen, _time_limit():
                outcome = version.call(arguments)
                if outcome.error:
                    raise outcome.error
                seen.returned(outcome.result)
            # The result may be a global, which is about to be put back.
            if type(outcome.result) in _TABLES:
                outcome = outcome._replace(result=copy.copy(outcome.result))
            aspects = {**seen.outcome(_NO_INPUT, (), {}).aspects, **surroundings.effects()[0], **snapshot.restore()}
        return outcome, {kind: text for kind, text in aspects.items() if kind != ALIASES}

    def _describe(
        self, outcome: CallResult, aspects: dict[str, str], version: Version, broken: list[str]
    ) -> Observation:
        error = type(outcome.error).__name__ if outcome.error else ""
        shown = f"raises {outcome.error!r}" if error else f"returns {_shown(outcome.result, version)}"
        shown += "".join(f", and {kind} {text}" for kind, text in sorted(aspects.items()) if kind != RESULT)
        shown = "does not finish" if error == "Endless" else shown[:_SHOWN]
        source = "" if error else self._source(outcome.result, version)
        return Observation(digest(sorted(aspects.items())), shown, error, type(outcome.result).__name__, source, broken)

    def _source(self, value: object, version: Version) -> str:
        """An expression for `value` in the function's module, if its repr is one."""
        with suppress(Exception):
            text = repr(value)
            if len(text) <= _SHOWN and plain(eval(text, dict(vars(version.module)))) == plain(value):  # nosec B307
                return text
        return ""


def _define(header: str, version: Version) -> Any:
    defined: dict[str, Any] = {}
    exec(f"{header}: ...", vars(version.module), defined)  # nosec B102: confined
    return defined.popitem()[1]


def _shown(value: object, version: Version) -> str:
    return Description(version.world).text(value) if type(value).__repr__ is object.__repr__ else repr(value)


def _steady(aspects: dict[str, str], erratic: set[str]) -> dict[str, str]:
    """An effect that the old code does not repeat, such as a time in the log, cannot be compared."""
    return {kind: text for kind, text in aspects.items() if kind not in erratic}


def _refuse(reason: str) -> NoReturn:
    raise PermissionError(f"The call {reason}.")


@contextmanager
def _time_limit() -> Iterator[None]:
    def stop(*_frame: object) -> None:
        raise Endless

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_A_CALL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
