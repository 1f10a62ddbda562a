"""The two ways in which a model gets a task: in one plain request, and through `forge compile --auto-approve`."""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import Any

from ...core.errors import Exit, ServiceError, UsageError
from ...models.protocol import Model, Reply, Request
from ...sandbox.command import Sandbox
from ...skills import load_skill
from ..coder.extract import FENCE
from ..interview.asking import NO_USABLE_REPLY
from ..run import Run
from .judging import fault_in
from .results import Result
from .suites import Task

_BARE_MODULE = "candidate"


@dataclass
class Arms:
    model: Model
    sandbox: Sandbox
    flags: dict[str, Any] = field(default_factory=dict)

    def bare(self, task: Task) -> Result:
        """It stops only by writing no such function. What the task supplies, such as imports, comes first."""
        skill = load_skill("bench")
        request = Request(
            role="coder",
            system=skill.render("system"),
            prompt=skill.render("stub" if task.given else "intent", task=task),
            prefill="```python\n",
            stop=("\n```\n",),
            max_tokens=800,
        )
        reply = self.model.complete(request)
        used = reply.model_dump(include={"prompt_tokens", "output_tokens"}) | {"models": [reply.model]}
        if not (code := _code_in(reply, task)):
            return _result(task, "bare", used, stopped=f"the reply has no whole function `{task.function}`")
        files = {f"src/{_BARE_MODULE}.py": f"{task.given}\n{code}"}
        return _result(task, "bare", used, fault=fault_in(files, _BARE_MODULE, task, self.sandbox))

    def forge(self, task: Task) -> Result:
        """A tool or a service that fails ends the bench: it says nothing about the model."""
        with tempfile.TemporaryDirectory(prefix="forge-bench-") as folder:
            run = Run.start(task.text, workdir=Path(folder, "project"), auto_approve=True, profile=False, **self.flags)
            report = run.advance(model=self.model)
        used = report.model_dump(include={"run", "prompt_tokens", "output_tokens", "models"})
        if report.status == "error" and not report.message.startswith(NO_USABLE_REPLY):
            error = UsageError if report.exit == Exit.USAGE else ServiceError
            raise error(f"{task.id}: {report.message}", "The same command goes on from this task.")
        if report.status != "done":
            return _result(task, "forge", used, stopped=report.question.text if report.question else report.message)
        return _result(task, "forge", used, fault=fault_in(report.code, str(report.module), task, self.sandbox))


def _code_in(reply: Reply, task: Task) -> str:
    """Up to the function's end: a demonstration after it, even one that is cut off, is not held against the model."""
    for block in map(dedent, FENCE.findall(reply.text) or [reply.text]):
        if start := re.search(rf"^def {task.function}\(.*\n", block, re.MULTILINE):
            end = re.search(r"^(?!def |import |from |[\s)#@]|$)", block[start.end() :], re.MULTILINE)
            return block[: start.end() + end.start()] if end else "" if reply.cut_off else block
    return ""


def _result(task: Task, arm: str, used: dict[str, Any], *, stopped: str = "", fault: str = "") -> Result:
    outcome = "stopped" if stopped else "wrong" if fault else "right"
    why = " ".join((stopped or fault).split())[:300]
    return Result.model_validate(
        {"task": task.id, "group": task.group, "arm": arm, "outcome": outcome, "why": why} | used
    )
