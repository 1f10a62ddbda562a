"""What the agent hears: progress, results and errors."""

from collections.abc import Awaitable, Callable
from functools import wraps
from itertools import count
from typing import Any

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from ...compiler import RunReport
from ...core.errors import ForgeError
from ...core.events import Event, Finished, Notice, Started
from ..background import BackgroundTask

Tool = Callable[..., Awaitable[Any]]

_ASK = "Call `request_approval`. Only the user can approve."
_NEXT = {
    "interview": "Put `question` to the user, and pass on their words with `answer`.",
    "model": "Reply to `request` as its instructions say, with `answer`.",
    **dict.fromkeys(["rules", "scope", "release"], _ASK),
}
_BULKY = {"tests", "profiles", "timeline", "checked_text", "ticket"}


def with_tool_errors(tool: Tool) -> Tool:
    """The SDK hides the text of any exception but its own."""

    @wraps(tool)
    async def wrapper(*arguments: Any, **named: Any) -> Any:
        try:
            return await tool(*arguments, **named)
        except ForgeError as error:
            raise ToolError(f"{error.message} {error.help}".strip()) from error

    return wrapper


async def with_progress(task: BackgroundTask, context: Context) -> Any:
    steps = count(1)

    async def listener(event: Event) -> None:
        match event:
            case Started(_, name):
                await context.report_progress(next(steps), message=f"{name} ...")
            case Finished(_, name, status):
                await context.report_progress(next(steps), message=f"{name} {status}")
            case Notice(text):
                await context.report_progress(next(steps), message=text)

    return await task.run(listener)


def run_document(report: RunReport) -> dict[str, Any]:
    document = report.model_dump(mode="json", exclude=_BULKY)
    return document | {"next": _NEXT.get(str(report.waiting_for), "Call `resume`." if report.status == "error" else "")}
