"""The tools. Their docstrings are what the agent reads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations
from pydantic import TypeAdapter

from ...compiler import Run, report
from ...core.errors import UsageError
from ...gates import Report
from ...gates.formats.json import document
from ...models.protocol import CLIENT
from ...models.routing import ROLES
from ..background import BackgroundTask
from ..shared import LISTED
from .approval import approval_tool
from .jobs import Job, Jobs, Result
from .results import run_document, with_tool_errors
from .root import Root

_INSTRUCTIONS = """Forge turns an intent into IF/THEN rules, one test per rule, and code that passes ten gates.
`compile` and `edit` start a run, which stops whenever it needs something. Each result's `next` says what to do then.
`behaviour` shows what your own change does, and `check` runs the gates on it.
A result whose `status` is `running` is no verdict: the work goes on, and `wait` gives its result.
The user approves the rules and the code. You cannot, and must not run `forge approve` for them.
Paths are relative to {root}, and stay within it."""
_RUNNING = {"status": "running", "waiting_for": None, "message": "", "help": ""}
"""A run whose worker is only starting would otherwise look interrupted."""


def create_server(root: Path, *, auto_approve: bool, patience: float, settings: Mapping[str, Any]) -> MCPServer:
    """`root` is resolved, and must be the working folder while the server runs."""
    server = MCPServer("forge", instructions=_INSTRUCTIONS.format(root=root), version=version("forge-compiler"))
    tools = _Tools(Root(root), Jobs(patience), auto_approve, settings)
    approval = approval_tool(tools.root, tools.go_on)
    for tool in (tools.compile, tools.edit, tools.answer, approval, tools.resume, tools.cancel):
        server.add_tool(with_tool_errors(tool))
    checks = (tools.check, tools.behaviour, tools.check_rules, tools.impact)
    for tool in (*checks, tools.wait, tools.runs, tools.status, tools.report):
        server.add_tool(with_tool_errors(tool), annotations=ToolAnnotations(read_only_hint=True))
    return server


def _check_document(stored: object) -> Result:
    return document(TypeAdapter(Report).validate_python(stored))


def _behaviour_document(stored: object) -> Result:
    """Without the verdict, since no gate ran."""
    whole = _check_document(stored)
    return {name: whole[name] for name in ("base", "behaviour", "behaviour_check")}


@dataclass(frozen=True)
class _Tools:
    root: Root
    jobs: Jobs
    auto_approve: bool
    settings: Mapping[str, Any]

    async def compile(
        self,
        context: Context,
        intent: str | None = None,
        rules: str | None = None,
        workdir: str | None = None,
        coder: Literal["auto", "model", "rules"] | None = None,
        lend_model: bool = False,
        source: str | None = None,
    ) -> Result:
        """Build a new project from `intent`, in the user's own words, or from `rules`, the path of a .rules file.

        Or from `source`, the path of a ticket or a policy page in Markdown or text.
        `workdir` is a new or empty folder. With `lend_model`, you answer Forge's model requests in place of its model.
        """
        given = {"rules": rules, "source": source, "workdir": workdir}
        paths: dict[str, Any] = {name: self.root.path(path) for name, path in given.items() if path}
        options = self._options(lend_model) | paths
        options["coder"] = coder or options.get("coder")
        return await self._advance(Run.start(intent, **options), context)

    async def edit(self, change: str, context: Context, workdir: str = ".", lend_model: bool = False) -> Result:
        """Change existing code within a measured scope.

        `change` is a change of behaviour in English, or a refactoring, which needs no model: "rename a to b",
        "move a to module", "inline a", "extract lines 10-14 of app/cart.py into _subtotal".
        """
        return await self._advance(
            Run.start(edit=change, workdir=self.root.path(workdir), **self._options(lend_model)), context
        )

    async def answer(self, run: str, text: str, context: Context) -> Result:
        """Answer the question or the model request that a run waits with, and go on."""
        opened = self.root.run(run)
        if self.jobs.running(opened.name):
            raise UsageError(f"Run {opened.name} is still running.", "Call `wait`.")
        opened.answer(text)
        return await self.go_on(opened, context)

    async def resume(self, run: str, context: Context) -> Result:
        """Go on with a run that was cancelled or failed. Finished work is not repeated."""
        return await self.go_on(self.root.run(run), context)

    async def wait(self, job: str, context: Context) -> Result:
        """Wait for work that is `running`. The result is that of the call which started it, or `running` again."""
        return await self.jobs.wait(self.jobs.find(job), context)

    async def cancel(self, job: str, context: Context) -> Result:
        """Stop work that is `running`. A run keeps what it has finished, and `resume` goes on from there."""
        found = self.jobs.find(job)
        found.cancel()
        return await self.jobs.wait(found, context)

    async def check(
        self,
        context: Context,
        folder: str = ".",
        base: str | None = None,
        only: list[str] | None = None,
        strict: bool = False,
        same_behaviour: bool = False,
    ) -> Result:
        """Run the ten gates on a project, or `only` those named. With `base`, a git ref, only what is new blocks.

        After a refactoring, give `base` and `same_behaviour`: any function that behaves differently then blocks.
        """
        options = {"base": base, "only": only or [], "same_behaviour": same_behaviour}
        settings = {"advisories": self.settings.get("advisories"), "strict": strict or None}
        task = BackgroundTask("check", folder=self.root.path(folder), settings=settings, **options)
        return await self._attend("check", task, context, _check_document)

    async def behaviour(self, context: Context, folder: str = ".", base: str = "HEAD") -> Result:
        """What a change does: the working tree against `base`, a git ref, by running old and new code side by side.

        Each function that the change touches is `changed`, with calls that show it, `same`, or `unchecked`.
        """
        task = BackgroundTask("check", folder=self.root.path(folder), base=base, only=["behaviour"])
        return await self._attend("behaviour", task, context, _behaviour_document)

    async def check_rules(self, context: Context, path: str | None = None, text: str | None = None) -> Result:
        """Find mistakes, gaps, conflicts and broken invariants in a .rules file at `path`, or in `text`."""
        if (path is None) == (text is None):
            raise UsageError("Give either `path` or `text`.")
        file = "text" if path is None else self.root.path(path).relative_to(self.root.folder)
        return await self._attend("check_rules", BackgroundTask("check_rules", path=file, text=text), context)

    async def impact(self, symbol: str, context: Context, workdir: str = ".") -> Result:
        """The references, callers and tests that a change to a symbol, such as `app.users.get_user`, can reach."""
        task = BackgroundTask("impact", symbol=symbol, folder=self.root.path(workdir))
        return await self._attend("impact", task, context)

    async def runs(self) -> Result:
        """List the runs, the one last worked on first."""
        running = {name: value for name, value in _RUNNING.items() if name in LISTED}
        listed = (run.report().model_dump(mode="json", include=LISTED) for run in self.root.runs())
        return {"runs": [each | running if self.jobs.running(each["run"]) else each for each in listed]}

    async def status(self, run: str) -> Result:
        """Where a run stands, and what it waits with."""
        opened = self.root.run(run)
        job, document = self.jobs.running(opened.name), run_document(opened.report())
        return document | _RUNNING | job.state() if job else document

    async def report(self, run: str, format: Literal["markdown", "html"] = "markdown") -> str:
        """A run's report: each rule, its test and its evidence, and the gates."""
        return (report.html if format == "html" else report.markdown)(self.root.run(run).report())

    async def go_on(self, run: Run, context: Context) -> Result:
        """With a run whose name the agent has, so that a call which times out loses nothing."""
        return await self.jobs.wait(self._job_of(run), context)

    async def _advance(self, run: Run, context: Context) -> Result:
        return await self.jobs.attend(self._job_of(run), context)

    def _job_of(self, run: Run) -> Job:
        task = BackgroundTask("advance", run=run.name)
        return self.jobs.running(run.name) or self.jobs.start(
            "run", task, lambda _: run_document(run.report()), run.name
        )

    async def _attend(
        self, kind: str, task: BackgroundTask, context: Context, describe: Callable[[Any], Result] = dict
    ) -> Result:
        return await self.jobs.attend(self.jobs.start(kind, task, describe), context)

    def _options(self, lend_model: bool) -> dict[str, Any]:
        lent = {"model_routing": [f"{role}={CLIENT}" for role in ROLES]} if lend_model else {}
        return {**self.settings, **lent, "auto_approve": self.auto_approve}
