"""What every reader of a model's reply requires of it."""

import re
import textwrap
import warnings

from ...models.protocol import Reply
from ...sandbox.guest.source import PARSE_ERRORS
from .retry import Unusable

MAX_CODE = 20_000
FENCE = re.compile(r"^ *```[^\n`]*\n(.*?)(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)


def whole_text(reply: Reply) -> str:
    if reply.cut_off:
        raise Unusable("the reply ran on past its length limit")
    return reply.text.replace("\r\n", "\n")


def code_blocks(reply: Reply) -> list[str]:
    """Its fenced blocks, or else all of it."""
    text = whole_text(reply)
    return [textwrap.dedent(block) for block in FENCE.findall(text) or [text]]


def require_python(code: str, subject: str = "the reply", name: str = "reply") -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, name, "exec", dont_inherit=True)
    except PARSE_ERRORS as error:
        raise Unusable(f"{subject} is not valid Python ({error})") from error
