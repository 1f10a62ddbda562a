"""What stands in for a watched function while the tests run. It tells of each call, and then makes it."""

from __future__ import annotations

import inspect
import sys
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial, reduce, update_wrapper
from threading import Lock
from types import FunctionType
from typing import Any, Callable, ContextManager, Sequence

from ..records import digest
from .callee import Call, Callee, to_call
from .description import HOOKED, Description, unhooked
from .observer import Observer
from .planting import CLOSURE, INHERITED, SIBLING
from .records import Subject
from .variation import source_of

LENT = "lent "
"""How a site starts whose only argument is the receiver of another method."""
_CALLS_A_TEST = 100
_CACHED = "_lru_cache_wrapper"
_FROM_OBJECT = ("__eq__", "__ne__", "__hash__", "__repr__", "__str__")
"""For the rest of `object`'s methods, Python cares whether a class has one of its own."""

Visit = Callable[[Subject, str, Callable[[], Callee], Call], Any]
"""Gets a site's name and its call, and may return a context manager to be put around that call."""


@dataclass
class Definition:
    """One `def`, with the layers that its decorators add."""

    function: Any
    """The outermost that is a function."""
    is_inner: bool = False
    """Around that is an object, which may do anything."""
    entered: int = 0
    """The outermost level that was called."""


@dataclass
class _Watch:
    subject: Subject
    definitions: dict[str, Definition] = field(default_factory=dict)
    running: list[tuple[str, Counter[str]]] = field(default_factory=list)
    """For each call under way: its site, and how many closures of each name it has made."""


class Hooks:
    def __init__(self, observer: Observer, subjects: Sequence[Subject], visit: Visit) -> None:
        self._observer, self._visit = observer, visit
        self._watches = {each.key: _Watch(each) for each in subjects}
        self._counts: Counter[str] = Counter()
        self._lock = Lock()

    def begin_test(self) -> None:
        self._counts.clear()

    def callees(self, subject: Subject) -> dict[str, Callee]:
        """By the accessor, for a property."""
        watch = self._watches[subject.key]
        return {name: self._callee(watch, each.function, each) for name, each in watch.definitions.items()}

    def make(self, role: str, key: str, level: int = 0, accessor: str = "") -> Callable[[Any], Any]:
        """The decorator that planted code asks for."""
        if role == SIBLING:
            return lambda function: self._hook_sibling(function, key, is_command=bool(level))
        if not (watch := self._watches.get(key)):
            return lambda function: function
        if role == INHERITED:
            return lambda _: self._adopt(watch)
        if role == CLOSURE:
            return lambda function: self._hook_closure(watch, function)
        return lambda function: self._hook(watch, function, level, accessor)

    def _hook(self, watch: _Watch, function: Any, level: int, accessor: str) -> Any:
        if not level:
            watch.definitions[accessor] = Definition(function)
        definition = watch.definitions[accessor]
        if level and not (type(function) is FunctionType or type(function).__name__ == _CACHED):
            definition.is_inner |= callable(function) and not isinstance(function, staticmethod)
            return function
        if level and unhooked(function) is definition.function:
            return function
        definition.function = function

        def enter(arguments: Sequence[object], keywords: dict[str, object]) -> ContextManager[Any]:
            definition.entered = max(definition.entered, level)
            if level < definition.entered:
                return nullcontext()
            callee = lambda: self._callee(watch, function, definition)  # noqa: E731
            return self._enter(watch, accessor, callee, to_call(arguments, keywords))

        return _wrap(function, enter)

    def _hook_closure(self, watch: _Watch, function: Any) -> Any:
        """A closure is known by the call that made it, since its name and place may change."""
        if self._observer.is_busy or not (watch.running and watch.running[-1][0]):
            return function
        maker, made = watch.running[-1]
        name = function.__name__
        label = name if name in watch.subject.closures else ""
        made[label] += 1
        origin = f"{CLOSURE} {digest(maker, label, made[label])}"
        shown = f"{watch.subject.function.name}.<locals>.{name}"

        def callee() -> Callee:
            return Callee(function, shown, watch.subject.function.module, self._observer.world)

        return _wrap(
            function, lambda arguments, keywords: self._enter(watch, origin, callee, to_call(arguments, keywords))
        )

    def _hook_sibling(self, function: Any, owner: str, *, is_command: bool) -> Any:
        watches = [each for each in self._watches.values() if each.subject.function.owner == owner]
        commands = self._observer.commands.setdefault(owner, {})

        def enter(arguments: Sequence[object], keywords: dict[str, object]) -> ContextManager[Any]:
            if is_command and function.__name__ not in commands and not self._observer.is_busy:
                sources = {slot: source_of(each) for slot, each in to_call(arguments[1:], keywords).items()}
                commands.update({function.__name__: sources} if all(sources.values()) else {})
            for watch in watches if arguments else ():
                if not watch.subject.is_tested and (found := watch.definitions.get("")):
                    self._enter(watch, LENT, partial(self._callee, watch, found.function, found), {"*0": arguments[0]})
            return nullcontext()

        return _wrap(function, enter)

    def _adopt(self, watch: _Watch) -> None:
        """This version has no such `def`, but may inherit or import the function."""
        *path, name = watch.subject.function.name.split(".")
        owner = reduce(
            lambda each, step: getattr(each, step, None), path, sys.modules.get(watch.subject.function.module)
        )
        member = inspect.getattr_static(owner, name, None)
        if owner is None or (member is vars(object).get(name) and name not in _FROM_OBJECT):
            return
        if isinstance(member, (classmethod, staticmethod)):
            setattr(owner, name, type(member)(self._hook(watch, member.__func__, 0, "")))
        elif type(member) is property:
            setattr(owner, name, member.getter(self._hook(watch, member.fget, 0, "")))
        elif callable(member) and (not path or hasattr(member, "__get__")) and not isinstance(member, type):
            setattr(owner, name, self._hook(watch, member, 0, ""))

    def _callee(self, watch: _Watch, function: Any, definition: Definition) -> Callee:
        name = watch.subject.function.name + (".__wrapped__" if definition.is_inner else "")
        return Callee(function, name, watch.subject.function.module, self._observer.world)

    def _enter(self, watch: _Watch, origin: str, callee: Callable[[], Callee], call: Call) -> ContextManager[Any]:
        if self._observer.is_busy or not self._lock.acquire(blocking=False):
            return nullcontext()
        try:
            self._observer.is_busy = True
            site = self._name_site(watch, origin, call)
            around = self._visit(watch.subject, site, callee, call) if site and not watch.running else None
        finally:
            self._observer.is_busy = False
            self._lock.release()
        return _Running(watch, site, around)

    def _name_site(self, watch: _Watch, origin: str, call: Call) -> str:
        """By the arguments, so that it is the same site in a version that makes more or fewer calls before."""
        self._counts[watch.subject.key] += 1
        if self._counts[watch.subject.key] > _CALLS_A_TEST:
            return ""
        name = f"{origin}{digest(Description(self._observer.world).text(call))}"
        self._counts[name + watch.subject.key] += 1
        return f"{name} {self._counts[name + watch.subject.key]}"


class _Running:
    def __init__(self, watch: _Watch, site: str, around: Any) -> None:
        self._watch, self._site, self._around = watch, site, around

    def __enter__(self) -> Any:
        self._watch.running.append((self._site, Counter()))
        return self._around.__enter__() if self._around else None

    def __exit__(self, *error: Any) -> None:
        self._watch.running.pop()
        if self._around:
            self._around.__exit__(*error)


def _wrap(function: Any, enter: Callable[[Sequence[object], dict[str, object]], ContextManager[Any]]) -> Any:
    """Of the same kind as `function`, since frameworks ask whether one is a coroutine or a generator."""

    def call(*arguments: object, **keywords: object) -> object:
        with enter(arguments, keywords) as seen:
            result = function(*arguments, **keywords)
            return seen.returned(result) if seen else result

    async def wait(*arguments: object, **keywords: object) -> object:
        with enter(arguments, keywords) as seen:
            result = await function(*arguments, **keywords)
            return seen.returned(result) if seen else result

    def generate(*arguments: object, **keywords: object) -> Any:
        return (yield from call(*arguments, **keywords))  # pyright: ignore[reportGeneralTypeIssues]

    hook: Any = (
        wait if inspect.iscoroutinefunction(function) else generate if inspect.isgeneratorfunction(function) else call
    )
    update_wrapper(hook, function)
    for name in ("cache_info", "cache_clear") if type(function).__name__ == _CACHED else ():
        setattr(hook, name, getattr(function, name))
    setattr(hook, HOOKED, (hook, function))
    return hook
