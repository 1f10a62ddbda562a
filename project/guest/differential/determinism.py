"""The clock and chance, made to give the same in every version's process."""

from __future__ import annotations

import ctypes
import datetime
import gc
import os
import random
import sys
import threading
import time
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Callable

_PATIENCE = 2000
"""Code that reads the clock so often is waiting for it, and each further reading takes a millisecond."""
_UPTIME = 100_000
_NANO = 10**9


class _Builtin:
    """As a built-in function, it does not become a method where a class holds it."""

    def __init__(self, name: str, function: Callable[..., object]) -> None:
        self.__name__, self.__module__, self._function = name, "time", function

    def __call__(self, *arguments: object) -> object:
        return self._function(*arguments)

    def __reduce__(self) -> str:
        return self.__name__


class Determinism:
    """The clock stands still, apart from `time.sleep`. Libraries keep the real monotonic one for their time-outs."""

    def __init__(self, now: int, roots: tuple[str, ...]) -> None:
        self._now, self._roots = now, roots
        self._entropy = random.Random(0)  # nosec B311: it is meant to repeat
        self._readings = 0
        self.elapsed = 0.0
        self.skips_sleep = False

    def install(self) -> None:
        self._replace_chance()
        if find_spec("time_machine"):  # It writes into the built-in functions, and would crash on any others.
            import_module("time_machine").travel(self._now, tick=False).start()  # deptry: ignore[DEP001]
        else:
            self._replace_clock()

    def seed(self, seed: object) -> None:
        random.seed(str(seed))
        self._entropy.seed(f"entropy {seed}")
        self._readings = 0

    def save(self) -> tuple[Any, Any, float]:
        return random.getstate(), self._entropy.getstate(), self.elapsed

    def load(self, state: tuple[Any, Any, float]) -> None:
        random.setstate(state[0])
        self._entropy.setstate(state[1])
        self.elapsed, self._readings = state[2], 0

    def _replace_chance(self) -> None:
        def urandom(size: int) -> bytes:
            return self._entropy.getrandbits(8 * size).to_bytes(size, "big") if size else b""

        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            real_seed(generator, self._entropy.getrandbits(64) if a is None else a, version)

        real_seed = random.Random.seed
        _replace(os, urandom=urandom)
        _replace(random, _urandom=urandom)
        _replace(random.Random, seed=seed)

    def _replace_clock(self) -> None:
        def wall() -> float:
            return self._now + self._read()

        def now(kind: Any, tz: object = None) -> Any:
            return kind.fromtimestamp(wall(), tz)

        def utcnow(kind: Any) -> Any:
            return now(kind, datetime.timezone.utc).replace(tzinfo=None)

        replaced = {"time": wall, "time_ns": lambda: int(wall() * _NANO), "sleep": self._sleep(time.sleep)}
        for name in ("monotonic", "perf_counter", "process_time"):
            replaced[name] = self._stopwatch(getattr(time, name), float)
            replaced[f"{name}_ns"] = self._stopwatch(getattr(time, f"{name}_ns"), lambda at: int(at * _NANO))
        _replace(time, **{name: _Builtin(name, each) for name, each in replaced.items()})
        # A subclass in its place would fail every `type(x) is datetime`, so the built-in type itself is changed.
        members = gc.get_referents(vars(datetime.datetime))[0]
        members.update(now=classmethod(now), utcnow=classmethod(utcnow))
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))

    def _read(self) -> float:
        self._readings += 1
        if self._readings > _PATIENCE:
            self.elapsed += 0.001
        return self.elapsed

    def _stopwatch(self, real: Callable[[], float], unit: Callable[[float], float]) -> Callable[[], float]:
        return lambda: unit(_UPTIME + self._read()) if self._is_own_call() else real()

    def _sleep(self, real: Callable[[float], None]) -> Callable[[float], None]:
        def sleep(seconds: float) -> None:
            is_own = self._is_own_call()
            real(min(seconds, 0) if is_own and self.skips_sleep else seconds)
            if is_own or threading.current_thread() is threading.main_thread():
                self.elapsed += seconds

        return sleep

    def _is_own_call(self) -> bool:
        return sys._getframe(3).f_code.co_filename.startswith(self._roots)


def _replace(owner: object, **members: object) -> None:
    for name, each in members.items():
        setattr(owner, name, each)
