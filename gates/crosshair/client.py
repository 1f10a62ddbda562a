"""The worker's tasks, each run on a copy of the project in the sandbox, here or on a cluster."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any

from ...core.text import count, tail
from ...project.layout import Layout, lay_out
from ...project.state import Entry, Program, Reach, reach_of
from ...sandbox.pins import CROSSHAIR
from ...sandbox.tools import tool_command
from ..engine.cache.keys import environment_stamp
from ..protocol import Context, GateError, Watch
from .footprint import Footprints

Facts = dict[str, Any]

_FOR_TESTS = ["pytest>=8", "hypothesis>=6.100"]
_OLDEST_PYTHON = (3, 9)
_WORKER = "_forge_crosshair"
_STEPS = 400_000
"""Z3's work on one query for each second of the budget, so that no one query uses it all up."""
_SHARE = 6
"""Items that are worth starting CrossHair for once more."""


@dataclass(frozen=True)
class _Job:
    task: str
    items: Sequence[object] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    """To write beside the copy."""
    width: int = 1


class Bench:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._head = Footprints(context.project)
        self._base = Footprints(context.base) if context.base else None
        project = context.project
        self._program = Program({path: project.modules.get(path, "") for path in project.sources}, project.source)
        self._reaches: dict[Entry, Reach] = {}

    def survey(self) -> dict[str, Facts]:
        return self.context.map(_perform, [_Job("survey", width=self.context.workers)])[0]

    def ask(self, task: str, items: Sequence[object], files: Mapping[str, str] | None = None) -> list[Any]:
        """One result for each of `items`. Files in them go by the project's names."""
        workers = self.context.workers
        shards = min(ceil(len(items) / _SHARE), 2 * workers)
        jobs = [_Job(task, items[at::shards], files or {}, max(workers // shards, 1)) for at in range(shards)]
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

    def key(self, module: str, names: Iterable[str], claim: object, reach: Reach) -> object:
        """All that a proof of `claim` about `names` depends on."""
        footprint = self._head.of(_start(module, reach), names)
        return [claim, module, footprint, self.context.settings.proof_seconds, self._packages]

    @cached_property
    def _packages(self) -> str:
        return environment_stamp(self.context.environment())

    def original(self, path: str) -> str:
        """Empty for a file that is not the project's."""
        return path if path in self.context.project.files else ""

    def stopped_at(self, facts: Facts) -> tuple[str, int] | None:
        """The innermost line of the project that a stopped job was on."""
        return next(((file, int(line)) for file, line in facts.get("stack", ()) if self.original(file)), None)


def _start(module: str, reach: Reach) -> str:
    """Any part of the project may change state, so the footprint of code with state is that of no one module."""
    return "" if reach.state else module


def _perform(context: Context, job: _Job, _watch: Watch) -> Any:
    environment, folder = context.environment(), context.scratch.resolve()
    if environment.version < _OLDEST_PYTHON:
        raise GateError("CrossHair needs Python 3.9 or later.", "Let the project run on a newer Python.")
    layout = lay_out(context.project, folder / "project")
    worker = Path(__file__).with_name("guest")
    shutil.copytree(worker, folder / "worker" / _WORKER, ignore=shutil.ignore_patterns("__pycache__"))
    for path, text in job.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    steps = ceil(context.settings.proof_seconds * _STEPS)
    command = tool_command(
        environment,
        _FOR_TESTS if job.task == "tests" else [CROSSHAIR],
        ["-m", _WORKER, job.task],
        cwd=folder,
        path=[folder / "worker"],
        writable=[layout.root],
        timeout=context.settings.gate_timeout,
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CROSSHAIR_SMT_RLIMIT": str(steps)},
        listener=context.listener,
    )
    done = context.sandbox.run(replace(command, stdin=json.dumps(_request(context, job, layout)).encode()))
    try:
        return _translated(json.loads(done.stdout), layout)
    except ValueError as error:
        cause = "it ran out of time" if done.timed_out else tail(done.stderr, 3) or f"status {done.code}"
        raise GateError(f"CrossHair gave no result: {cause}", "Run `forge doctor` to test the tools.") from error


def _request(context: Context, job: _Job, layout: Layout) -> Facts:
    project, seconds = context.project, context.settings.proof_seconds
    copies = {path: str(layout.root / copy) for copy, path in layout.paths.items()}
    return {
        "items": job.items,
        "width": job.width,
        "folder": str(layout.root.parent),
        "root": str(layout.root),
        "import_roots": list(map(str, layout.import_roots)),
        "copies": {path: copies[path] for path in project.sources},
        "files": {copies[path]: project.modules.get(path, "") for path in project.sources},
        "functions": None if context.functions is None else sorted(context.functions),
        "confined": context.sandbox.name != "none",
        "seconds": seconds,
        # CrossHair looks at its clock only between steps, so a sound run may overshoot its budget.
        "limit": 2 * seconds + 3,
        "patience": max(5, 2 * seconds),
    }


def _translated(value: Any, layout: Layout) -> Any:
    """`value` without the copy's location."""
    if isinstance(value, dict):
        return {_translated(key, layout): _translated(item, layout) for key, item in value.items()}
    if isinstance(value, list):
        return [_translated(item, layout) for item in value]
    if not isinstance(value, str):
        return value
    text = value.replace(f"{layout.root}/", "").replace(f"{layout.root.parent}/", "")
    return layout.paths.get(text, text) if text != value else text


def plain(text: str) -> str:
    """`text` of a readable length."""
    return tail(text, 20, 600)


def unprovable(reach: Reach) -> str:
    return f"it cannot be proved, since the code {reach.state}" if reach.state else ""


def tried(trial: Facts, claim: str) -> str:
    """What a trial showed of one claim that it did not break. Empty if it made no call for it."""
    if not (calls := trial.get("calls", {}).get(claim)):
        return "a trial on plain calls did not finish" if "died" in trial else ""
    rest = f", leaving out {trial['too_large']:,} as too large" if trial["too_large"] else ""
    return f"it held on {count(calls, 'plain call')} in one process{rest}"


def verdict(facts: Facts) -> str:
    """`refuted`, `died`, `unexercised`, `unknown` or `confirmed`."""
    if facts.get("verdict") == "refuted":
        return "refuted"
    # A query that overruns its limit is the solver giving up, and says nothing against the code.
    if "died" in facts and not any("/z3/" in file for file, _ in facts.get("stack", ())[:1]):
        return "died"
    return facts.get("verdict", "unknown") if "exercised" in facts else "unexercised"
