"""The gate's jobs, each run on a copy of the project in the sandbox, here or on a cluster."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, TypeVar

from ...core.hashing import digest
from ...core.text import count, tail
from ...project.launch import tree_of
from ...project.layout import Layout, lay_out
from ...project.state import Entry, Program, Reach, reach_of
from ...sandbox.launch import EndedEarly, Launcher, decode
from ...sandbox.pins import CROSSHAIR, CROSSHAIR_NEEDS
from ...sandbox.stamps import environment_stamp
from ..protocol import Context, GateError, Watch
from .footprint import Footprints
from .guest.records import BatchJob, Facts, Request, RuleTestsJob, SurveyedFile, SurveyJob

R = TypeVar("R")
Item = TypeVar("Item")

_FOR_TESTS = ["pytest>=8", "hypothesis>=6.100"]
_STEPS = 400_000
"""Z3's work on one query for each second of the budget, so that no one query uses it all up."""
_SHARE = 6
"""Items that are worth starting CrossHair for once more."""


@dataclass(frozen=True)
class _Shard:
    kind: type[BatchJob[Any, Any]]
    items: Sequence[object]
    files: Mapping[str, str]
    """To write beside the copy."""
    width: int


class Client:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._head = Footprints(context.project)
        self._base = Footprints(context.base) if context.base else None
        project = context.project
        self._program = Program({path: project.modules.get(path, "") for path in project.sources}, project.source)
        self._reaches: dict[Entry, Reach] = {}

    def survey(self) -> Sequence[SurveyedFile]:
        return self.context.map(_perform, [_Shard(SurveyJob, (), {}, self.context.workers)])[0]

    def ask(
        self, kind: type[BatchJob[R, Item]], items: Sequence[Item], files: Mapping[str, str] | None = None
    ) -> list[R]:
        """One record for each of `items`. Files in them go by the project's names."""
        workers = self.context.workers
        shards = min(ceil(len(items) / _SHARE), 2 * workers)
        jobs = [_Shard(kind, items[at::shards], files or {}, max(workers // shards, 1)) for at in range(shards)]
        results = self.context.map(_perform, jobs) if jobs else []
        return [results[at % shards][at // shards] for at in range(len(items))]

    def reach(self, entry: Entry) -> Reach:
        if entry not in self._reaches:
            self._reaches[entry] = reach_of(self._program, entry)
        return self._reaches[entry]

    def is_unaffected(self, module: str, names: Iterable[str], reach: Reach) -> bool:
        """Whether a call of `names` runs the same code as in the base, so that any fault in it is an old one."""
        start = _start(module, reach)
        return self._base is not None and self._base.of(start, names) == self._head.of(start, names)

    def key(self, module: str, names: Iterable[str], claim: object, reach: Reach) -> str:
        """All that a proof of `claim` about `names` depends on."""
        footprint = self._head.of(_start(module, reach), names)
        return digest([claim, module, footprint, self.context.settings.proof_seconds, self._packages])

    @cached_property
    def _packages(self) -> str:
        return environment_stamp(self.context.environment())

    def original(self, path: str) -> str:
        """Empty for a file that is not the project's."""
        return path if path in self.context.project.files else ""

    def stopped_at(self, facts: Facts) -> tuple[str, int] | None:
        """The innermost line of the project that a stopped job was on."""
        return next(((file, line) for file, line in facts.stack if self.original(file)), None)


def _start(module: str, reach: Reach) -> str:
    """Any part of the project may change state, so the footprint of code with state is that of no one module."""
    return "" if reach.state else module


def _perform(context: Context, shard: _Shard, _watch: Watch) -> list[Any]:
    project, folder, timeout = context.project, context.scratch.resolve(), context.settings.gate_timeout
    if context.environment().version < CROSSHAIR_NEEDS:
        raise GateError("CrossHair needs Python 3.9 or later.", "Let the project run on a newer Python.")
    layout = lay_out(project, folder / "project", context.environment().products)
    for path, text in shard.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    tree, confined = tree_of(layout), context.sandbox.name != "none"
    modules = {str(tree.file(path)): project.modules.get(path, "") for path in project.sources}
    request = Request(tree, modules, context.functions, confined, shard.width, context.settings.proof_seconds)
    try:
        done = Launcher(context.sandbox, context.environment(), folder, timeout, context.listener).run(
            shard.kind(shard.items, request),
            tools=_FOR_TESTS if shard.kind is RuleTestsJob else [CROSSHAIR],
            cwd=folder,
            writable=[layout.root],
            env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CROSSHAIR_SMT_RLIMIT": str(ceil(request.seconds * _STEPS))},
        )
    except EndedEarly as error:
        ended = error.done
        cause = "it ran out of time" if ended.timed_out else tail(ended.stderr, 3) or f"status {ended.code}"
        raise GateError(f"CrossHair gave no result: {cause}", "Run `forge doctor` to test the tools.") from error
    return [decode(shard.kind.record_type(), _relocate(record, layout)) for record in done.records]


def _relocate(value: Any, layout: Layout) -> Any:
    """A record as JSON, with the project's own paths in place of the copy's."""
    if isinstance(value, dict):
        return {key: _relocate(item, layout) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_relocate(item, layout) for item in value]
    if not isinstance(value, str):
        return value
    text = value.replace(f"{layout.root}/", "").replace(f"{layout.root.parent}/", "")
    return layout.paths.get(text, text) if text != value else text


def abridge(text: str) -> str:
    """`text` of a readable length."""
    return tail(text, 20, 600)


def unprovable(reach: Reach) -> str:
    return f"it cannot be proved, since the code {reach.state}" if reach.state else ""


def describe_trial(trial: Facts, claim: str) -> str:
    """What a trial showed of one claim that it did not break. Empty if it made no call for it."""
    if not (calls := trial.calls.get(claim)):
        return "a trial on plain calls did not finish" if trial.died else ""
    rest = f", leaving out {trial.too_large:,} as too large" if trial.too_large else ""
    return f"it held on {count(calls, 'plain call')} in one process{rest}"


def verdict(facts: Facts) -> str:
    """`refuted`, `died`, `unexercised`, `unknown` or `confirmed`."""
    if facts.verdict == "refuted":
        return "refuted"
    # A query that overruns its limit is the solver giving up, and says nothing against the code.
    if facts.died and not any("/z3/" in file for file, _ in facts.stack[:1]):
        return "died"
    return facts.verdict if facts.exercised else "unexercised"
