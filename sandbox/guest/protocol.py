"""What Forge and a step in the sandbox tell each other.

A job goes in, pickled. Records come out as lines of JSON, which Forge checks against the job's type of record, since
the project's code can write there too. Both are defined in a `guest` package, so that both ends use the same classes.
"""

from __future__ import annotations

import json
import sys
from contextlib import nullcontext
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import IO, Any, ClassVar, ContextManager, Generic, Mapping, NamedTuple, Sequence, TypeVar, get_args

R = TypeVar("R")

TIMEOUT = "timeout"
CRASHED = "crashed"

RECORD, RUNNING, UNPREPARED, END = "record", "running", "unprepared", "end"
"""The kinds of line that a step writes."""
RARE_COLLECTIONS = 100_000
"""The threshold of the garbage collector while a step loads its libraries."""
STALL_FILE = "stall"
"""In a step's private folder. It is not empty if the step was ended for a test that passed its time limit."""


class Tree(NamedTuple):
    """The files that a step works on, where they lie on the machine that runs it."""

    root: str = ""
    places: Mapping[str, str] = {}
    """For each file as the project names it, its path under `root`."""
    import_roots: Sequence[str] = ()

    def file(self, path: str) -> Path:
        return Path(self.root, self.places.get(path, path))


class Job(Generic[R]):
    """The base of a dataclass that says what to do. `R` is the type of the records that doing it gives."""

    step: ClassVar[str] = ""
    """The module whose `run(job, guest)` does it, relative to the job's package. By default it is the job's own."""
    inert: ClassVar[bool] = False
    """The step only reads the project. It runs on this machine, and none of the project's code can be imported."""

    @classmethod
    def record_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]

    def import_step(self) -> Any:
        home = sys.modules[type(self).__module__]
        return import_module(self.step, home.__package__) if self.step else home

    def perform(self, guest: Guest[R]) -> None:
        self.import_step().run(self, guest)


class Setup:
    """What is put in place, in the sandbox, around a job. This one is nothing."""

    readable: Sequence[str] = ()
    """The files that it needs to see."""
    writable: Sequence[str] = ()

    def enter(self, guest: Guest[Any]) -> ContextManager[None]:
        """Raises SetupError if it cannot be had."""
        return nullcontext()


class SetupError(Exception):
    """Its arguments are the message, the way out, and whether the project's own code may be the cause."""


class Guest(Generic[R]):
    """What a step is given beside its job: its surroundings, and the way to answer."""

    def __init__(self, lines: IO[str], tree: Tree, temporary: Sequence[str]) -> None:
        self._lines = lines
        self.tree = tree
        self.private = Path(lines.name).parent
        """A folder for the step alone."""
        self.temporary = temporary
        """The system's temporary folders, if the sandbox gives each command its own."""
        self.mounts = [str(entry) for folder in temporary for entry in Path(folder).iterdir()]
        """What those hold before the project runs: the folders that lead to the sandbox's mounts."""

    def emit(self, record: R) -> None:
        self.write(RECORD, record)

    def announce(self, test: str) -> None:
        """Say which test is running, or that none is, so that Forge knows whom to blame if the process ends."""
        self.write(RUNNING, test)

    def write(self, kind: str, value: object) -> None:
        self._lines.write(json.dumps([kind, value], default=asdict) + "\n")
