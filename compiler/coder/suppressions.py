"""A model may not silence a check. The gates honour no such comment of its own, and this tells it so at once."""

import re
from collections import Counter

from .retry import Unusable

_DIRECTIVE = re.compile(
    r"(#\s*(?:type:|pyright:|noqa|nosec|nosem|pragma|crosshair|deptry|ruff:|fmt:|.*coding[:=]))(.*?)\s*$",
    re.IGNORECASE | re.MULTILINE,
)


def require_no_suppression(new: str, old: str = "", subject: str = "the code") -> None:
    """Raises Unusable if `new` has such a comment that `old` does not have, word for word and as often."""
    for directive, _ in Counter(_DIRECTIVE.findall(new)) - Counter(_DIRECTIVE.findall(old)):
        raise Unusable(f"{subject} has a `{directive}` comment, and may not silence a check")
