"""Step: call versions of a function on the same inputs: the tests' own, a grid, and one for each path."""

from __future__ import annotations

import inspect
import sys
import typing
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ....sandbox.guest.fork import Child, run_fork
from ....sandbox.guest.protocol import Guest
from ..purity import is_data, is_pure
from .inputs import Grid, Row, hints_of
from .records import OLD, Probe, ProbeJob, Question, Trial
from .versioned_function import VersionedFunction

_MISFITS = ("TypeError", "AttributeError", "Endless")
"""On an input that was made up, these say that the input is wrong."""
_CPU_SECONDS = 30


def run(job: ProbeJob, guest: Guest[Probe]) -> None:
    for question, literals in job.questions:
        ending = run_fork(partial(_probe, job, question, list(literals), guest.private), wall=120)
        guest.emit(ending.result or Probe(question.function, failure=ending.failure))


def _probe(job: ProbeJob, question: Question, literals: list[object], private: Path, child: Child[Probe]) -> Probe:
    child.step(cpu=_CPU_SECONDS, wall=20 * _CPU_SECONDS)
    sys.dont_write_bytecode = True
    try:
        subject = VersionedFunction(question, job.roots, private)
    except (Exception, SystemExit) as error:
        return Probe(question.function, failure=f"it cannot be imported: {error!r}"[:300])
    trials = _Trials(subject)
    for blob, tests in job.suite.calls.get(str(question.function), {}).items():
        with suppress(Exception):
            trials.add(trials.without_defaults(subject.load(bytes.fromhex(blob), subject.old)), "test", tests)
    trials.add_all(Grid(subject, literals, trials.rows).rows())
    signature = trials.typed_signature() if question.explore and find_spec("crosshair") else None
    paths, exhausted = _explore(trials, signature, job.seconds, child) if signature else (0, False)
    pure = all(is_pure(version.function) for version in subject.versions.values())
    types = str(signature or "").replace("(*, ", "(").replace("List[", "list[")
    return Probe(question.function, list(trials.seen.values()), paths, exhausted and pure, types)


def _explore(trials: _Trials, signature: inspect.Signature, seconds: float, child: Child[Any]) -> tuple[int, bool]:
    """Add a trial for each path. Returns how many there are, and whether they stand for all inputs."""
    from .paths import PathVerdict, find_paths

    def search(inner: Child[Any]) -> tuple[list[tuple[bytes, PathVerdict]], bool]:
        inner.step(cpu=2 * seconds + 3, wall=20 * seconds + 30)  # CrossHair looks at its clock only between paths.
        return find_paths(trials.subject, signature, seconds)

    child.step(cpu=_CPU_SECONDS, wall=20 * (seconds + _CPU_SECONDS))
    paths, exhausted = run_fork(search, wall=60).result or ([], False)
    replayed = [(trials.add(trials.subject.load(blob, trials.subject.old), "path"), verdict) for blob, verdict in paths]
    agreed = all(trial and verdict.agrees_with(trial) for trial, verdict in replayed)
    return len(paths), bool(paths) and exhausted and agreed


class _Trials:
    def __init__(self, subject: VersionedFunction) -> None:
        self.subject = subject
        self.seen: dict[bytes, Trial] = {}
        self.rows: list[Row] = []
        self._endless = 0

    def add(self, row: Row, origin: str, tests: Iterable[str] = ()) -> Trial | None:
        blob = self.subject.dump(row)
        if blob not in self.seen:
            trial = self.subject.observe(blob, origin)
            self._endless += any(outcome.error == "Endless" for outcome in trial.outcomes.values())
            if origin == "grid" and trial.outcomes[OLD].error in _MISFITS:
                return None
            self.seen[blob] = trial
            self.rows.append(row)
        self.seen[blob].tests.extend(tests)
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
            hint = hints.get(name) or (kinds and typing.Union[kinds])
            if "VAR" in parameter.kind.name or not (hint and is_data(hint)):
                return None
            parameters.append(inspect.Parameter(name, parameter.KEYWORD_ONLY, annotation=hint))
        return inspect.Signature(parameters)


def _type_of(value: object) -> Any:
    kinds = tuple(dict.fromkeys(map(_type_of, value))) if isinstance(value, list) else ()
    return typing.List[typing.Union[kinds]] if kinds else type(value)
