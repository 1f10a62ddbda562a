"""Running made-up calls: which lines they reach, and whether a test could safely make them.

A written test runs outside the sandbox, and on other days. So a call is stopped before it touches anything outside the
process, and also when it reads the clock, chance or the environment, since passing twice would prove nothing of those.
"""

from __future__ import annotations

import re
import signal
import sys
from contextlib import contextmanager
from functools import lru_cache
from types import FrameType, ModuleType
from typing import Any, Collection, Iterator, Mapping

_CPU_SECONDS, _WALL_SECONDS = 0.4, 4
_OUTSIDE = "files, processes, a database or the network"
_FUNCTIONS = {
    "the clock": r"time\.(?!strftime|struct_time|mktime|gmtime).*|datetime\.\w+\.(now|utcnow|today)",
    "chance": r"_?random\..*|posix\.(urandom|getrandom)|numpy\.random\..*",
    "the environment": r"os\.__(getitem|setitem|delitem|iter)__|posix\.(getcwd|get[a-z]*id|cpu_count|uname)|pwd\..*",
    _OUTSIDE: r"posix\.(?!fspath|_path_).*|_?(sqlite3|socket|posixsubprocess|signal)\..*|"
    r"(psycopg\w*|pymysql|MySQLdb|redis|django\.db\.backends\.utils|sqlalchemy\.engine)\..*",
}
_EVENTS = re.compile(r"open|(os|shutil|subprocess|sqlite3|ctypes|tempfile|glob|pty)\..*|socket\.(?!__new__).*")
_LOADERS = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "linecache", "zoneinfo")
"""What these read is no input of the call."""
_MACHINERY = ("logging", "asyncio", "warnings", "_strptime", "weakref")
"""These read the clock and the environment for their own purposes."""
ENDLESS = "does not finish"


class Refused(BaseException):
    """Its argument says what the call does, as in "uses the clock"."""


@contextmanager
def time_limit() -> Iterator[None]:
    def stop(*_frame: object) -> None:
        raise Refused(ENDLESS)

    timers = {signal.ITIMER_VIRTUAL: _CPU_SECONDS, signal.ITIMER_REAL: _WALL_SECONDS}
    for number in (signal.SIGVTALRM, signal.SIGALRM):
        signal.signal(number, stop)
    for timer, seconds in timers.items():
        signal.setitimer(timer, seconds, seconds)
    try:
        yield
    finally:
        for timer in timers:
            signal.setitimer(timer, 0)


class Guard:
    def __init__(self, code: Collection[str], tainted: Mapping[str, Mapping[int, str]]) -> None:
        self._code, self._tainted = code, tainted
        self.lines: set[tuple[str, int]] = set()
        """What ran since this was last replaced."""
        self._refusal, self._is_on = "", False
        sys.addaudithook(self._audit)

    @contextmanager
    def watch(self) -> Iterator[None]:
        """Raises Refused, even if the code caught it."""
        self._refusal = ""
        try:
            with time_limit():
                self._switch(is_on=True)
                try:
                    yield
                finally:
                    self._switch(is_on=False)
        finally:
            if self._refusal:
                raise Refused(self._refusal)

    def _switch(self, *, is_on: bool) -> None:
        self._is_on = is_on
        sys.settrace(self._trace if is_on else None)
        sys.setprofile(self._profile if is_on else None)

    def _trace(self, frame: FrameType, event: str, _argument: object) -> Any:
        file = frame.f_code.co_filename
        if file not in self._code:
            return None
        if event in ("call", "line"):
            self.lines.add((file, frame.f_lineno))
            if what := self._tainted.get(file, {}).get(frame.f_lineno):
                self._refuse(what, frame, ())
        return self._trace

    def _profile(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":
            what = _outside(_module_of(called), called.__qualname__)
        else:
            what = event == "call" and _outside(frame.f_globals.get("__name__"), frame.f_code.co_name)
        if what:
            self._refuse(what, frame, _MACHINERY)

    def _audit(self, event: str, _arguments: object) -> None:
        if self._is_on and _EVENTS.fullmatch(event):
            self._refuse(_OUTSIDE, sys._getframe(1), ())

    def _refuse(self, what: str, frame: FrameType | None, excused: Collection[str]) -> None:
        while frame and frame.f_code.co_filename != "<example>":
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if package in _LOADERS or package in excused:
                return
            excused = () if frame.f_code.co_filename in self._code else excused
            frame = frame.f_back
        self._refusal = self._refusal or f"uses {what}"
        raise Refused(self._refusal)


def _module_of(builtin: Any) -> str:
    owner = builtin.__self__
    if isinstance(owner, ModuleType):
        return owner.__name__
    kind = owner if isinstance(owner, type) else type(owner)
    name = builtin.__name__
    return next((each.__module__ for each in kind.__mro__ if name in vars(each)), kind.__module__)


@lru_cache(maxsize=None)
def _outside(module: str | None, name: str) -> str:
    return next((what for what, pattern in _FUNCTIONS.items() if re.fullmatch(pattern, f"{module}.{name}")), "")
