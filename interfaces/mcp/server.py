"""The tools. Their docstrings are what the agent reads."""

from collections.abc import Mapping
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
from .results import run_document, with_progress, with_tool_errors
from .root import Root

_INSTRUCTIONS = """Forge turns an intent into IF/THEN rules, one test per rule, and code that passes ten gates.
`compile` and `edit` start a run, which stops whenever it needs something. Each result's `next` says what to do then.
The user approves the rules and the code. You cannot, and must not run `forge approve` for them.
Paths are relative to {root}, and stay within it."""

Result = dict[str, Any]


def create_server(root: Path, *, auto_approve: bool, settings: Mapping[str, Any]) -> MCPServer:
    """`root` is resolved, and must be the working folder while the server runs."""
    server = MCPServer("forge", instructions=_INSTRUCTIONS.format(root=root), version=version("forge-compiler"))
    tools = _Tools(Root(root), auto_approve, settings)
    for tool in (tools.compile, tools.edit, tools.answer, approval_tool(tools.root, _advance), tools.resume):
        server.add_tool(with_tool_errors(tool))
    for tool in (tools.check, tools.check_rules, tools.impact, tools.runs, tools.status, tools.report):
        server.add_tool(with_tool_errors(tool), annotations=ToolAnnotations(read_only_hint=True))
    return server


async def _advance(run: Run, context: Context) -> Result:
    await with_progress(BackgroundTask("advance", run=run.name), context)
    return run_document(run.report())


@dataclass(frozen=True)
class _Tools:
    root: Root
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
        return await _advance(Run.start(intent, **options), context)

    async def edit(self, change: str, context: Context, workdir: str = ".", lend_model: bool = False) -> Result:
        """Change existing code within a measured scope.

        `change` is a change of behaviour in English, or a refactoring, which needs no model: "rename a to b",
        "move a to module", "inline a", "extract lines 10-14 of app/cart.py into _subtotal".
        """
        return await _advance(
            Run.start(edit=change, workdir=self.root.path(workdir), **self._options(lend_model)), context
        )

    async def answer(self, run: str, text: str, context: Context) -> Result:
        """Answer the question or the model request that a run waits with, and go on."""
        opened = self.root.run(run)
        opened.answer(text)
        return await _advance(opened, context)

    async def resume(self, run: str, context: Context) -> Result:
        """Go on with a run that was cancelled or failed. Finished work is not repeated."""
        return await _advance(self.root.run(run), context)

    async def check(
        self,
        context: Context,
        folder: str = ".",
        base: str | None = None,
        only: list[str] | None = None,
        strict: bool = False,
    ) -> Result:
        """Run the ten gates on a project, or `only` those named. With `base`, a git ref, only what is new blocks."""
        settings = {"advisories": self.settings.get("advisories"), "strict": strict or None}
        task = BackgroundTask("check", folder=self.root.path(folder), base=base, only=only or [], settings=settings)
        return document(TypeAdapter(Report).validate_python(await with_progress(task, context)))

    async def check_rules(self, context: Context, path: str | None = None, text: str | None = None) -> Result:
        """Find mistakes, gaps, conflicts and broken invariants in a .rules file at `path`, or in `text`."""
        if (path is None) == (text is None):
            raise UsageError("Give either `path` or `text`.")
        file = "text" if path is None else self.root.path(path).relative_to(self.root.folder)
        return await with_progress(BackgroundTask("check_rules", path=file, text=text), context)

    async def impact(self, symbol: str, context: Context, workdir: str = ".") -> Result:
        """The references, callers and tests that a change to a symbol, such as `app.users.get_user`, can reach."""
        return await with_progress(BackgroundTask("impact", symbol=symbol, folder=self.root.path(workdir)), context)

    async def runs(self) -> Result:
        """List the runs, the one last worked on first."""
        return {"runs": [run.report().model_dump(mode="json", include=LISTED) for run in self.root.runs()]}

    async def status(self, run: str) -> Result:
        """Where a run stands, and what it waits with."""
        return run_document(self.root.run(run).report())

    async def report(self, run: str, format: Literal["markdown", "html"] = "markdown") -> str:
        """A run's report: each rule, its test and its evidence, and the gates."""
        return (report.html if format == "html" else report.markdown)(self.root.run(run).report())

    def _options(self, lend_model: bool) -> dict[str, Any]:
        lent = {"model_routing": [f"{role}={CLIENT}" for role in ROLES]} if lend_model else {}
        return {**self.settings, **lent, "auto_approve": self.auto_approve}
