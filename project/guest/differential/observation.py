"""One call, and all that is seen of it: its result, its arguments afterwards, its output, and the lines that it ran."""

from __future__ import annotations

import contextlib
import inspect
import io
import logging
import os
import sys
import threading
import warnings
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from types import FrameType
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ..records import digest
from .callee import Call, Callee
from .description import OPAQUE, Description, World, is_accident
from .records import CAPTURED, RESULT, THROWN, TWICE, Input, Outcome, Span

ALIASES = "returns no copy of"
_REQUESTS = frozenset(("execute", "executemany", "execute_command", "do_execute", "send", "connect"))
"""The functions by which libraries speak to servers."""
_MOST_ITEMS = 200
_MANAGERS = ("_GeneratorContextManager", "_AsyncGeneratorContextManager")


class _Follower:
    """Of one file."""

    def __init__(self) -> None:
        self.lines: set[int] = set()

    def step(self, frame: FrameType, event: str, _argument: object) -> Any:
        if event == "line":
            self.lines.add(frame.f_lineno)
        return self.step


class Tracer:
    def __init__(self, files: Mapping[str, str], world: World, on_connect: Callable[[], object] = lambda: None) -> None:
        """`files` has the project's path for each file to follow."""
        self._files, self._roots, self._on_connect = files, world.roots, on_connect
        self._followers = {file: _Follower() for file in files}
        self.requests: list[str] = []

    def __enter__(self) -> None:
        self._before = sys.gettrace()
        threading.settrace(self._enter)
        sys.settrace(self._enter)

    def __exit__(self, *_error: object) -> None:
        sys.settrace(self._before)
        threading.settrace(self._before)  # pyright: ignore[reportArgumentType]

    @property
    def lines(self) -> frozenset[tuple[str, int]]:
        return frozenset((self._files[file], line) for file, each in self._followers.items() for line in each.lines)

    def reached(self, spans: Sequence[Span]) -> list[Span]:
        lines = self.lines
        return [each for each in spans if any((each.path, line) in lines for line in range(each.first, each.last + 1))]

    def _enter(self, frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        if follower := self._followers.get(code.co_filename):
            if code.co_name == "<lambda>":
                follower.lines.add(-code.co_firstlineno)
            return follower.step
        if code.co_name in _REQUESTS and not code.co_filename.startswith(self._roots):
            self._note_request(frame)
        return None

    def _note_request(self, frame: FrameType) -> None:
        if frame.f_code.co_name == "connect":
            self._on_connect()
            return
        data = [each for each in frame.f_locals.values() if type(each) in (str, bytes, list, tuple, dict)]
        self.requests += [text for text in [repr(data)] if "SAVEPOINT" not in text]


class State(NamedTuple):
    """Of one argument."""

    parts: dict[str, str]
    description: Description


def state_of(world: World, slot: str, value: object, *, consumes: bool = False) -> State:
    description = Description(world, libraries="public", consumes=consumes)
    return State(description.state(value, slot), description)


class Recording:
    """A `with` block around a call. Only in a fork may it use up iterators, and so see what they hold."""

    def __init__(
        self, world: World, callee: Callee, call: Call, tracer: Tracer, known: Mapping[str, State] | None = None
    ) -> None:
        """In a fork, `known` has the states of some of the arguments."""
        self._world, self._callee, self._call, self._is_forked = world, callee, call, known is not None
        self.tracer = tracer
        self._before = self._states(known or {})
        self.result: Any = None
        self.aspects: dict[str, str] = {}
        self._of_result = Description(world, libraries="all", consumes=self._is_forked)
        self._accident = ""

    @property
    def has_streams(self) -> bool:
        return any(each.description.has_streams for each in self._before)

    def _states(self, known: Mapping[str, State], *, consumes: bool = False) -> list[State]:
        return [
            known.get(slot) or state_of(self._world, slot, each, consumes=consumes) for slot, each in self._call.items()
        ]

    def __enter__(self) -> Recording:
        self._stack, self._log, root = ExitStack(), _Log(), logging.getLogger()
        self._streams = {kind: io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for kind in _STREAMS}
        for kind, redirect in _STREAMS.items():
            self._stack.enter_context(redirect(self._streams[kind]))
        self._warnings = self._stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        root.addHandler(self._log)
        self._stack.callback(root.removeHandler, self._log)
        self._stack.callback(root.setLevel, root.level)
        root.setLevel(logging.DEBUG)
        self._stack.enter_context(self.tracer)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._stack.close()
        if error is not None:
            self._accident = type(error).__name__ if is_accident(error, self._world) else ""
            self.aspects[RESULT] = f"raises {self._of_result.error(error)}"
        self.error = error

    def cause(self) -> dict[str, str]:
        """What a traceback shows before the error."""
        error = self.error
        shown = error and (error.__cause__ if error.__suppress_context__ else error.__context__)
        return {"shows as its cause": type(shown).__name__} if shown else {}

    def make(self, manner: str) -> None:
        """Call the function, and run to its end what that returns."""
        arguments, keywords = self._callee.split(self._call)
        for _ in range(2 if manner == TWICE else 1):
            self.returned(self._finish(self._callee.function(*arguments, **keywords), manner))

    def returned(self, result: Any) -> Any:
        self.result, self.aspects[RESULT] = result, self._of_result.text(result)
        return result

    def outcome(self, given: Input, spans: Sequence[Span], untouched: Mapping[str, State]) -> Outcome:
        after = self._states(untouched, consumes=self._is_forked)
        aspects = {**self.aspects, **self._changes(after, "leaves"), **self._output()}
        places = (each.description.places.get(id(self.result)) for each in after)
        if self.error is None and (place := next(filter(None, places), "")):
            aspects[ALIASES] = place
        captured, hidden = list(self._of_result.captured), list(self._of_result.hidden)
        for (_, earlier), (_, later) in zip(self._before, after):
            if later.captured != earlier.captured:
                captured += later.captured
            hidden += later.hidden
        doubts = {CAPTURED: digest(captured)} if captured else {}
        doubts.update({f"{len(hidden)} hidden": digest(sorted(hidden))} if hidden else {})
        lines = self.tracer.reached(spans)
        labels = {slot: self._callee.label(slot) for slot in self._call if len(aspects) > 1}
        return Outcome(given, "", "", aspects, doubts, self._blind(), self._accident, lines=lines, labels=labels)

    def _blind(self) -> str:
        text = self.aspects[RESULT]
        if self._of_result.is_cut or not self._of_result.is_complete:
            return "returns more than is compared"
        return "returns what cannot be compared" if text.startswith(OPAQUE) or "<iterator>" in text else ""

    def _changes(self, states: Sequence[State], verb: str) -> dict[str, str]:
        found = {}
        for (before, _), (after, _) in zip(self._before, states):
            paths = (
                [path for path in {**before, **after} if before.get(path) != after.get(path)] if before != after else ()
            )
            found.update({f"{verb} {path} =": after.get(path, "nothing") for path in paths})
        return found

    def _output(self) -> dict[str, str]:
        found = {"logs": ", ".join(self._log.lines)}
        found["warns"] = ", ".join(f"{each.category.__name__}({str(each.message)!r})" for each in self._warnings)
        for kind, stream in self._streams.items():
            with suppress(ValueError):  # The call may have closed it.
                stream.seek(0)
                found[kind] = repr(text) if (text := stream.read()) else ""
        return {kind: self._world.steady(text) for kind, text in found.items() if text}

    def _finish(self, result: Any, manner: str) -> Any:
        if type(result).__module__ == contextlib.__name__ and type(result).__name__ == _MANAGERS[0]:
            with result as value:
                self._within(manner)
                return value
        elif inspect.iscoroutine(result) or inspect.isasyncgen(result) or type(result).__name__ == _MANAGERS[1]:
            asyncio = import_module("asyncio")
            asyncio._set_running_loop(None)
            return asyncio.run(self._await(result, manner))
        else:
            return result
        return None

    async def _await(self, result: Any, manner: str) -> Any:
        if inspect.iscoroutine(result):
            return await result
        items = []
        if inspect.isasyncgen(result):
            async for item in result:
                items.append(item)
                if len(items) == _MOST_ITEMS:
                    break
            return iter(items)
        async with result as value:
            self._within(manner)
            return value

    def _within(self, manner: str) -> None:
        self.aspects.update(self._changes(self._states({}), "meanwhile has"))
        self.aspects.update({"meanwhile is in": self._world.steady(os.getcwd())})  # noqa: PTH109
        if manner == THROWN:
            raise LookupError("in the block")


_STREAMS: dict[str, Any] = {"prints": redirect_stdout, "prints to stderr": redirect_stderr}


class _Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        # An event loop tells of its selector, and a database layer of its timings.
        if record.levelno > logging.DEBUG or not record.pathname.startswith((sys.base_prefix, *_LIBRARIES)):
            with suppress(Exception):
                self.lines.append(f"{record.levelname} {record.getMessage()!r}")


_LIBRARIES = [each for each in sys.path if each.endswith("-packages")]
