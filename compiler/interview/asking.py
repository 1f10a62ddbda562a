"""What every request of the interview shares: the tries, and the error when they are used up."""

import re

from ...core.errors import ServiceError

TRIES = 3
MOST_ANSWERS = 6
"""How often one question is put to the user before the interview gives up."""
NO_USABLE_REPLY = "The model gave no usable reply"
RETRY_TEMPERATURE = 0.6
TOO_VAGUE = "Name each function and its inputs, and say what it returns in each case; or pass --rules FILE."
BEYOND_RULES = "For a program that rules cannot describe, use `forge new`, which has tests as its evidence."
_FENCED = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)


def strip_fence(reply: str) -> str:
    fenced = _FENCED.search(reply)
    return (fenced[1] if fenced else reply).strip()


def no_usable_reply(detail: str, tries: int = TRIES) -> ServiceError:
    return ServiceError(
        f"{NO_USABLE_REPLY} in {tries} tries. {detail}",
        "Try another model with --model or --base-url, or write the rules yourself and pass --rules FILE.",
    )
