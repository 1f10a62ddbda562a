"""Task: call versions of a function on the same inputs: the tests' own, a grid, and one for each path."""

from __future__ import annotations

import inspect
import sys
import typing
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

from .....gates.mutmut.inside.purity import is_data, is_pure
from .....project.guest.forks import Child, in_child
from .inputs import Grid, Row, hints_of
from .subject import Subject

_MISFITS = ("TypeError", "AttributeError", "Endless")
"""On an input that was made up, these say that the input is wrong."""
_CPU_SECONDS = 30


def run(job: dict[str, Any]) -> list[Any]:
    """A function's result is a string if it could not be called, which says why."""
    return [in_child(partial(_probe, each, job["roots"], job["seconds"]), wall=120).result for each in job["functions"]]


def _probe(job: dict[str, Any], roots: dict[str, list[str]], seconds: float, child: Child) -> object:
    child.step(cpu=_CPU_SECONDS, wall=20 * _CPU_SECONDS)
    sys.dont_write_bytecode = True
    try:
        subject = Subject(job, roots)
    except (Exception, SystemExit) as error:
        return f"it cannot be imported: {error!r}"[:300]
    trials = _Trials(subject)
    for blob, tests in job["calls"].items():
        with suppress(Exception):
            trials.add(trials.without_defaults(subject.load(bytes.fromhex(blob), subject.old)), "test", tests)
    trials.add_all(Grid(subject, job["literals"], trials.rows).rows())
    signature = trials.typed_signature() if job["explore"] and find_spec("crosshair") else None
    paths, exhausted = _explored(trials, signature, seconds, child) if signature else (0, False)
    pure = all(is_pure(version.function) for version in subject.versions.values())
    types = str(signature or "").replace("(*, ", "(").replace("List[", "list[")
    return {"trials": list(trials.seen.values()), "paths": paths, "proved": exhausted and pure, "types": types}


def _explored(trials: _Trials, signature: inspect.Signature, seconds: float, child: Child) -> tuple[int, bool]:
    from .paths import explore

    def search(inner: Child) -> object:
        inner.step(cpu=2 * seconds + 3, wall=20 * seconds + 30)  # CrossHair looks at its clock only between paths.
        return explore(trials.subject, signature, seconds)

    child.step(cpu=_CPU_SECONDS, wall=20 * (seconds + _CPU_SECONDS))
    found = in_child(search, wall=60).result
    if not isinstance(found, dict):
        return 0, False
    replayed = [
        (trials.add(trials.subject.load(bytes.fromhex(blob), trials.subject.old), "path"), verdict)
        for blob, verdict in found["paths"]
    ]
    return len(replayed), bool(replayed) and found["exhausted"] and all(_agrees(*each) for each in replayed)


def _agrees(trial: dict[str, Any] | None, verdict: dict[str, Any]) -> bool:
    """CrossHair's model of a type can differ from the type."""
    if not trial:
        return False
    outcomes = trial["outcomes"]
    differ = all(outcomes[one]["key"] != outcomes[other]["key"] for one, other in verdict["differ"])
    return differ and all(outcomes[key]["broken"] == broken for key, broken in verdict["broken"].items())


class _Trials:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.seen: dict[bytes, dict[str, Any]] = {}
        self.rows: list[Row] = []
        self._endless = 0

    def add(self, row: Row, origin: str, tests: Iterable[str] = ()) -> dict[str, Any] | None:
        blob = self.subject.dump(row)
        if blob not in self.seen:
            trial = self.subject.observe(blob)
            self._endless += any(outcome["error"] == "Endless" for outcome in trial["outcomes"].values())
            if origin == "grid" and trial["outcomes"]["old"]["error"] in _MISFITS:
                return None
            self.seen[blob] = {**trial, "origin": origin, "tests": []}
            self.rows.append(row)
        self.seen[blob]["tests"] += tests
        return self.seen[blob]

    def add_all(self, rows: Iterable[Row]) -> None:
        for row in list(rows):
            with suppress(Exception):  # An input that cannot be copied or shown is not tried.
                if self._endless < 2:
                    self.add(row, "grid")

    def without_defaults(self, row: Row) -> Row:
        """A frame does not say which arguments were given, and a default may be what changes."""
        parameters = self.subject.old.signature.parameters
        return {name: value for name, value in row.items() if repr(value) != repr(parameters[name].default)}

    def typed_signature(self) -> inspect.Signature | None:
        """From annotations, or else from the inputs that worked. None unless CrossHair can make every argument."""
        hints, parameters = hints_of(self.subject), []
        for name, parameter in self.subject.signature.parameters.items():
            kinds = tuple(dict.fromkeys(_type_of(row[name]) for row in self.rows if name in row))
            hint = hints.get(name) or (kinds and typing.Union[kinds])  # noqa: UP007
            if "VAR" in parameter.kind.name or not (hint and is_data(hint)):
                return None
            parameters.append(inspect.Parameter(name, parameter.KEYWORD_ONLY, annotation=hint))
        return inspect.Signature(parameters)


def _type_of(value: object) -> Any:
    kinds = tuple(dict.fromkeys(map(_type_of, value))) if isinstance(value, list) else ()
    return typing.List[typing.Union[kinds]] if kinds else type(value)  # noqa: UP006, UP007
