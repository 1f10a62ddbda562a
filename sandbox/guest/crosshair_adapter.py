"""The adapter to CrossHair: all that Forge changes in it, and the one explorer of paths. Importing it sets it up."""

from __future__ import annotations

import base64
import dataclasses
import inspect
from datetime import datetime
from importlib import import_module
from itertools import islice
from typing import Any, Callable, Generic, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from crosshair import condition_parser, core, dynamic_typing, smt
from crosshair.libimpl import builtinslib, datetimelib
from crosshair.options import DEFAULT_OPTIONS, AnalysisOptionSet
from crosshair.statespace import NodeStem, ParallelNode, RootNode, VerificationStatus, context_statespace
from crosshair.tracers import NoTracing as NoTracing
from crosshair.util import UnexploredPath

T = TypeVar("T")

OPTIONS = dataclasses.replace(DEFAULT_OPTIONS, analysis_kind=())
"""With no kinds, CrossHair ignores the code's own contracts. It would drop every path that breaks one of them."""
_UNIFY = dynamic_typing.unify


@dataclasses.dataclass
class Exploration(Generic[T]):
    found: list[tuple[inspect.BoundArguments, T]]
    """For each path that was wanted: plain arguments that take it, and the result on it."""
    exhausted: bool
    """Every path was followed to its end. CrossHair's own word for that also covers paths that it gave up on."""


def explore(
    function: Callable[[inspect.BoundArguments], T],
    signature: inspect.Signature,
    *,
    wanted: Callable[[T], bool],
    most: int,
    seconds: float,
    path_seconds: float = OPTIONS.per_path_timeout,
) -> Exploration[T]:
    """Call `function` on symbolic arguments, once for each path, until `most` results were `wanted`."""

    def note(space: Any, call: Any, _after: Any, result: T, error: object, _stack: Any) -> Any:
        if error:
            raise UnexploredPath
        if not wanted(result):
            return None
        space.detach_path()
        return core.deep_realize(call), result

    options = dataclasses.replace(OPTIONS, per_condition_timeout=seconds, per_path_timeout=path_seconds)
    root = RootNode()
    search = core.explore_paths(function, signature, options, root, note)
    found: list[Any] = list(islice(search, most))
    status = root.child.get_result().verification_status if search.exhausted else None
    return Exploration(found, status == VerificationStatus.CONFIRMED)


def call_on_path(function: Callable[..., object], call: inspect.BoundArguments) -> tuple[object, BaseException | None]:
    """Returns the result or the code's own exception. One of CrossHair's gives the path up."""
    with core.ExceptionFilter() as caught:
        return function(*call.args, **call.kwargs), None
    if not caught.user_exc:
        raise UnexploredPath
    return None, caught.user_exc[0]


def assume(condition: object) -> object:
    """`condition`, or True if the current path can go on as if it held. No path is then made on which it fails."""
    with NoTracing():
        space = context_statespace()
        if isinstance(condition, builtinslib.SymbolicBool) and space.is_possible(condition.var):
            space.add(condition.var)
            return True
        return condition


class Frontier(NamedTuple):
    """What a search has yet to follow."""

    branches: int
    """Each takes at least one more path."""
    is_familiar: bool
    """Each of them has been taken, at the same place in the code, on some other path."""


def frontier() -> Frontier:
    """Of the search that the current path belongs to."""
    waiting: list[tuple[Any, object]] = [(vars(context_statespace())["_root"], None)]
    left, taken = [], set()
    while waiting:
        node, turn = waiting.pop()
        if isinstance(node, NodeStem):
            left.append(turn)
        else:
            taken.add(turn)
            waiting += [(getattr(node, side), (node.stacktail, side)) for side in _sides(node)]
    # One of them is the end of the current path.
    return Frontier(len(left) - 1, sum(turn not in taken for turn in left) <= 1)


def _sides(node: Any) -> tuple[str, ...]:
    """The children that a proof must follow. The other side of a parallel node only tries plain values."""
    forced = False if isinstance(node, ParallelNode) else getattr(node, "forced_path", None)
    return node.children_fields if forced is None else ("positive" if forced else "negative",)


def make_datetimes_naive() -> None:
    """Rules know no time zones. CrossHair would give one to every other datetime, for a precondition to refuse."""

    def make(factory: Any) -> object:
        day = vars(datetimelib)["_symbolic_date_ordinal"](factory.varname)
        time = vars(datetimelib)["_symbolic_time_fields"](factory.varname)[:4]
        return vars(datetimelib)["_datetime_from_ordinal"](day, *time, None)

    vars(core)["_SIMPLE_PROXIES"][datetime] = make


def limit_queries_by_steps() -> None:
    """CrossHair's limit on a query is in wall time, so a busy machine gives up sooner. CROSSHAIR_SMT_RLIMIT is left."""
    _replace(smt.Solver, "set_timeout", lambda _solver, _milliseconds: None)


def read_contracts_with(doc_lines: Callable[[object], list[tuple[int, str]]]) -> None:
    """Make CrossHair ask `doc_lines` in place of reading docstrings, and obey no `# crosshair:` comment."""
    _replace(condition_parser, "get_doc_lines", doc_lines)
    _replace(core, "collect_options", lambda _thing: AnalysisOptionSet())


def _replace(owner: object, name: str, value: object) -> None:
    """Raises AttributeError if there is nothing to replace, where an assignment would do nothing and not say so."""
    getattr(owner, name)
    setattr(owner, name, value)


def _one_of(factory: Any, *values: object) -> object:
    """CrossHair cannot make a value of a Literal type by itself."""
    return next((value for value in values[:-1] if factory.space.smt_fork()), values[-1])


def _unify(value_type: Any, recv_type: Any, bindings: Any = None) -> bool:
    """CrossHair's own raises on a Literal, which it meets at the second item of a list of them."""
    if Literal in (get_origin(value_type), get_origin(recv_type)):
        return value_type == recv_type or (get_origin(recv_type) is Union and value_type in get_args(recv_type))
    return _UNIFY(value_type, recv_type, bindings)


# CrossHair's models of the standard library include one of this private function, which Python 3.9 lacks.
base64.__dict__.setdefault("_b32encode", lambda: None)
import_module("crosshair.core_and_libs")
vars(core)["_SIMPLE_PROXIES"][Literal] = _one_of
_replace(dynamic_typing, "unify", _unify)
