"""What the agent hears: results and errors."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError

from ...compiler import RunReport
from ...core.errors import ForgeError

Tool = Callable[..., Awaitable[Any]]

_ASK = "Call `request_approval`. Only the user can approve."
_NEXT = {
    "interview": "Put `question` to the user, and pass on their words with `answer`.",
    "model": "Reply to `request` as its instructions say, with `answer`.",
    **dict.fromkeys(["rules", "scope", "release"], _ASK),
    "error": "Call `resume`.",
    "running": "Another process is working on it. Call `status` later.",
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


def run_document(report: RunReport) -> dict[str, Any]:
    document = report.model_dump(mode="json", exclude=_BULKY)
    return document | {"next": _NEXT.get(report.waiting_for or report.status, "")}
