"""bandit's `# nosec` comments."""

import re
from collections.abc import Iterable

from ...guest.source import CheckedFile

_NOSEC = re.compile(r"#\s*nosec\b([^#\n]*)")


def is_silenced(source: CheckedFile, code: str, lines: Iterable[int]) -> bool:
    """Unlike bandit, this takes `# nosec` with a mistyped code to silence nothing."""
    for words in _NOSEC.findall(source.comments_on(lines)) if "nosec" in source.text else ():
        from bandit.core.extension_loader import MANAGER

        named = {MANAGER.get_test_id(word) or word.upper() for word in re.findall(r"\w+", words)}
        codes = {name for name in named if re.fullmatch(r"B\d+", name)}
        if not codes or code in codes:
            return True
    return False
