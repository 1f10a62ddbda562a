"""A copy of the project, and the worker that runs on it in the sandbox."""

import json
import shutil
from dataclasses import replace
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any

from ...core.text import tail
from ...sandbox.tools import tool_command
from ..layout import Layout, lay_out
from ..protocol import Context, GateError

Facts = dict[str, Any]

CROSSHAIR = "crosshair-tool==0.0.117"
_TOOLS = {"contracts": [CROSSHAIR], "proofs": [CROSSHAIR], "tests": ["pytest>=8", "hypothesis>=6.100"]}
_OLDEST_PYTHON = (3, 9)
_WORKER = "_forge_crosshair"
_STEPS = 400_000
"""Z3's work on one query for each second of the budget, so that no one query uses it all up."""


class Bench:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.folder = context.scratch.resolve()

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.context.project, self.folder / "project")

    def ask(self, task: str, **request: object) -> Any:
        context, seconds = self.context, self.context.settings.proof_seconds
        environment = context.environment()
        if environment.version < _OLDEST_PYTHON:
            raise GateError("CrossHair needs Python 3.9 or later.", "Let the project run on a newer Python.")
        request |= {
            "root": str(self.layout.root),
            "import_roots": list(map(str, self.layout.import_roots)),
            "confined": context.sandbox.name != "none",
            "seconds": seconds,
            # CrossHair looks at its clock only between steps, so a sound run may overshoot its budget.
            "limit": 2 * seconds + 3,
            "patience": max(5, 2 * seconds),
        }
        command = tool_command(
            environment,
            _TOOLS[task],
            ["-m", _WORKER, task],
            cwd=self.folder,
            path=[self._worker],
            writable=[self.layout.root],
            timeout=context.settings.gate_timeout,
            env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CROSSHAIR_SMT_RLIMIT": str(ceil(seconds * _STEPS))},
            listener=context.listener,
        )
        done = context.sandbox.run(replace(command, stdin=json.dumps(request).encode()))
        try:
            return json.loads(done.stdout)
        except ValueError as error:
            cause = "it ran out of time" if done.timed_out else tail(done.stderr, 3) or f"status {done.code}"
            raise GateError(f"CrossHair gave no result: {cause}", "Run `forge doctor` to test the tools.") from error

    def original(self, path: str) -> str:
        """The project's name for a file of the copy; empty for any other file."""
        return self.layout.paths.get(path.removeprefix(f"{self.layout.root}/"), "")

    def plain(self, text: str) -> str:
        """`text` of a readable length, without the copy's location."""
        return tail(text.replace(f"{self.layout.root}/", "").replace(f"{self.folder}/", ""), 20, 600)

    def stopped_at(self, facts: Facts) -> tuple[str, int] | None:
        """The innermost line of the project that a stopped job was on."""
        places = ((self.original(file), int(line)) for file, line in facts.get("stack", ()))
        return next((place for place in places if place[0]), None)

    @cached_property
    def _worker(self) -> Path:
        source = Path(__file__).with_name("worker")
        shutil.copytree(source, self.folder / "worker" / _WORKER, ignore=shutil.ignore_patterns("__pycache__"))
        return self.folder / "worker"


def verdict(facts: Facts) -> str:
    """`refuted`, `died`, `unexercised`, `unknown` or `confirmed`."""
    if facts.get("verdict") == "refuted":
        return "refuted"
    # A query that overruns its limit is the solver giving up, and says nothing against the code.
    if "died" in facts and not any("/z3/" in file for file, _ in facts.get("stack", ())[:1]):
        return "died"
    return facts.get("verdict", "unknown") if "exercised" in facts else "unexercised"
