"""Whether a call does the same in another process, and leaves this one as it was."""

from __future__ import annotations

import os
import pickle  # nosec B403: both ends are in the sandbox
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Collection, Iterator, Sequence

from .....project.guest.values import Describer
from .guard import Refused
from .observation import OUTCOME, Observation, find_failing

_ZONES = ("WEST+11", "EAST-13")
_SECONDS = 120
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import answer; answer(sys.argv[1])"


def find_unsteady(observations: Sequence[Observation], processes: int) -> list[set[int]] | None:
    """For each, the checks that fail with another hash seed, time zone or order. None if that cannot be tried."""
    failing: list[set[int]] = [set() for _ in observations]
    guest = str(Path(next(iter(sys.modules["_forge"].__path__))).parent)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "calls")
        for seed in range(1, processes + 1) if observations else ():
            step = (1, -1)[seed % 2]
            file.write_bytes(pickle.dumps(observations[::step]))
            env = {**os.environ, "PYTHONHASHSEED": str(seed), "TZ": _ZONES[seed % 2]}
            try:
                argv = [sys.executable, "-c", _START, str(file), *sys.path, guest]
                subprocess.run(argv, env=env, check=True, capture_output=True, timeout=_SECONDS)
            except subprocess.SubprocessError:
                return None
            for known, found in zip(failing, pickle.loads(file.read_bytes())[::step]):  # nosec B301
                known.update(found)
    return failing


def answer(file: str) -> None:
    """The other process."""
    if "DJANGO_SETTINGS_MODULE" in os.environ:
        import_module("django").setup()
    observations: list[Observation] = pickle.loads(Path(file).read_bytes())  # nosec B301
    for module in {each.callee[0] for each in observations}:
        import_module(module)
    Path(file).write_bytes(pickle.dumps(list(map(_failing, observations))))


def _failing(seen: Observation) -> list[int]:
    with suppress(Refused):
        return find_failing(seen)
    return [OUTCOME]


def changes_globals(seen: Observation, describer: Describer, code: Collection[str]) -> bool:
    """Call this in a process of its own."""
    files = {file for file, _ in seen.lines}
    entered = [each for each in list(sys.modules.values()) if _file_of(each) in files]
    named = [each for module in entered for each in vars(module).values() if _file_of(each) in code]

    def state() -> list[tuple[str, str]]:
        variables = (pair for module in (*entered, *named) for pair in _variables(module, module.__name__))
        return [(name, describer.describe(value, foreign=False)) for name, value in variables]

    before = state()
    _failing(seen)
    return state() != before


def _file_of(value: object) -> object:
    return type(value) is ModuleType and vars(value).get("__file__")


def _variables(holder: object, module: str) -> Iterator[tuple[str, object]]:
    for name, value in list(vars(holder).items()):
        if isinstance(value, type) and isinstance(holder, ModuleType) and value.__module__ == module:
            yield from _variables(value, module)
        elif not (name.startswith(("__", "_abc_", "_value2member")) or callable(value) or type(value) is ModuleType):
            yield name, value
