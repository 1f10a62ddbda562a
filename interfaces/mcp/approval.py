"""The one way to an approval: a form that the client shows to its user. No argument of a tool can fill it in."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, Resolve
from pydantic import BaseModel, Field

from ...compiler import Run, RunReport
from ...compiler import report as reports
from ...core.errors import UsageError
from .results import run_document, with_tool_errors
from .root import Root


class ApprovalForm(BaseModel):
    decision: Literal["approve", "reject"] = Field(title="Decision")
    feedback: str = Field("", title="What should change?", description="Rejecting without this ends the run.")


def approval_tool(root: Root, advance: Callable[[Run, Context], Awaitable[dict[str, Any]]]) -> Callable[..., Any]:
    @with_tool_errors
    async def waiting(run: str) -> RunReport:
        report = root.run(run).report()
        if report.waiting_for not in ("rules", "scope", "release"):
            raise UsageError(f"Run {report.run} is not waiting for an approval.", "Call `status`.")
        return report

    @with_tool_errors
    async def ask(shown: Annotated[RunReport, Resolve(waiting)], context: Context) -> Elicit[ApprovalForm]:
        if not _shows_forms(context):
            command = f"forge approve {shown.run} --sha256 {str(shown.sha256)[:12]}"
            help = f"Ask the user to read `forge status {shown.run}` and to run `{command}` themselves."
            raise UsageError("This client cannot put a form to its user.", help)
        return Elicit(f"Forge: {shown.message} Approve?\n\n{reports.text(shown)}", ApprovalForm)

    async def request_approval(
        run: str,
        shown: Annotated[RunReport, Resolve(waiting)],
        verdict: Annotated[ElicitationResult[ApprovalForm], Resolve(ask)],
        context: Context,
    ) -> dict[str, Any]:
        """Show the user the rules, scope or code that a run waits with, and go on as they decide."""
        opened = root.run(run)
        if not isinstance(verdict, AcceptedElicitation):
            return run_document(opened.report()) | {"next": "The user has not decided. Leave it to them."}
        if verdict.data.decision == "approve":
            opened.approve(shown.sha256)
        elif opened.report().ticket == shown.ticket:
            opened.reject(verdict.data.feedback)
        else:
            raise UsageError("The run went on while the user was looking.", "Call `status`.")
        return await advance(opened, context)

    return request_approval


def _shows_forms(context: Context) -> bool:
    modes = context.client_capabilities and context.client_capabilities.elicitation
    return modes is not None and (modes.form is not None or modes.url is None)
