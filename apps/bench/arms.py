"""The two ways in which a model gets a task: in one plain request, and through `forge compile --auto-approve`."""

import re
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import Any

from ...compiler.coder.replies import FENCE
from ...compiler.interview.asking import NO_USABLE_REPLY
from ...compiler.report.model import RunReport
from ...compiler.run import Run
from ...compiler.runs import memory
from ...compiler.runs.jobs import MAX_TEXT
from ...core.errors import Exit, ServiceError, UsageError
from ...models.protocol import Model, Reply, Request
from ...sandbox.command import Sandbox
from ...skills import load_skill
from .grader import fault_in, reference_result
from .results import Outcome, Result
from .tasks import Task

_BARE_MODULE = "candidate"


@dataclass
class Arms:
    model: Model
    sandbox: Sandbox
    max_answers: int = 0
    flags: dict[str, Any] = field(default_factory=dict)

    def bare(self, task: Task) -> Result:
        """The model stops only by writing no such function. What the task supplies, such as imports, comes first."""
        skill = load_skill("bench")
        request = Request(
            role="coder",
            system=skill.render("system"),
            prompt=skill.render("stub" if task.given else "intent", task=task),
            prefill="```python\n",
            stop=("\n```\n",),
            max_tokens=800,
        )
        started = time.monotonic()
        reply = self.model.complete(request)
        used = reply.model_dump(include={"prompt_tokens", "output_tokens"})
        used |= {"models": [reply.model], "request_seconds": round(time.monotonic() - started, 3)}
        if not (code := _code_in(reply, task)):
            return _result(task, "bare", _verdict(stopped=f"the reply has no whole function `{task.function}`"), used)
        files = {f"src/{_BARE_MODULE}.py": f"{task.given}\n{code}"}
        return _result(task, "bare", _verdict(fault=fault_in(files, _BARE_MODULE, task, self.sandbox)), used)

    def forge(self, task: Task) -> Result:
        """One run gives both outcomes: unattended, it would have ended at its first question."""
        with tempfile.TemporaryDirectory(prefix="forge-bench-") as folder:
            run = Run.start(task.text, workdir=Path(folder, "project"), auto_approve=True, profile=False, **self.flags)
            report, answers = run.advance(model=self.model), 0
            unattended = final = self._grade(task, report)
            while answers < self.max_answers and (answer := self._answer(task, report)) is not None:
                run.answer(answer, source="reference")
                report, answers = run.advance(model=self.model), answers + 1
                final = self._grade(task, report)
        memory.forget(note.id for note in memory.notes() if note.run == run.name)  # Its project is gone.
        used = report.model_dump(include={"run", "prompt_tokens", "output_tokens", "models"})
        used["interview_seconds"] = round(sum(step.seconds for step in report.timeline if step.name == "interview"), 3)
        used |= {"answers": answers, "outcome_with_answers": final[0], "why_with_answers": final[1]}
        return _result(task, "forge", unattended, used)

    def _answer(self, task: Task, report: RunReport) -> str | None:
        answer = reference_result(report.question.call, task, self.sandbox) if report.question else None
        return answer if answer and len(answer) <= MAX_TEXT else None

    def _grade(self, task: Task, report: RunReport) -> tuple[Outcome, str]:
        """A tool or a service that fails ends the bench: it says nothing about the model."""
        if report.status == "error" and not report.message.startswith(NO_USABLE_REPLY):
            error = UsageError if report.exit == Exit.USAGE else ServiceError
            raise error(f"{task.id}: {report.message}", "The same command goes on from this task.")
        if report.status != "done":
            return _verdict(stopped=report.question.text if report.question else report.message)
        return _verdict(fault=fault_in(report.code, str(report.module), task, self.sandbox))


def _code_in(reply: Reply, task: Task) -> str:
    """Up to the function's end: a demonstration after it, even one that is cut off, is not held against the model."""
    for block in map(dedent, FENCE.findall(reply.text) or [reply.text]):
        if start := re.search(rf"^def {task.function}\(.*\n", block, re.MULTILINE):
            end = re.search(r"^(?!def |import |from |[\s)#@]|$)", block[start.end() :], re.MULTILINE)
            return block[: start.end() + end.start()] if end else "" if reply.cut_off else block
    return ""


def _verdict(*, stopped: str = "", fault: str = "") -> tuple[Outcome, str]:
    return "stopped" if stopped else "wrong" if fault else "right", " ".join((stopped or fault).split())[:300]


def _result(task: Task, arm: str, verdict: tuple[Outcome, str], used: dict[str, Any]) -> Result:
    outcome, why = verdict
    return Result.model_validate(
        {"task": task.id, "group": task.group, "arm": arm, "outcome": outcome, "why": why} | used
    )
