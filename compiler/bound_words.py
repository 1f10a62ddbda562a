"""The English words that make a number a bound, as in "at least 5" and "5 or more"."""

import re
from collections.abc import Iterable

MORE = "more|greater|higher|larger|bigger|longer|older|heavier|later|further|faster|better|wider|taller|deeper"
LESS = "less|fewer|lower|smaller|shorter|younger|lighter|earlier|cheaper|slower|worse"

BEFORE = (
    (">=", rf">=|≥|(?:{MORE}) than or equal to|(?:at|equal to) or (?:above|over|(?:{MORE}) than)"),
    ("<=", rf"<=|≤|(?:{LESS}) than or equal to|(?:at|equal to) or (?:below|under|(?:{LESS}) than)"),
    (">=", rf"not? (?:(?:{LESS}) than|under|below)|at least|starting (?:at|from)"),
    ("<=", rf"not? (?:(?:{MORE}) than|over|above|exceed\w*)|at most|up to(?: and including)?"),
    (">", rf"(?<![-=])>|(?:{MORE}) than|over|above|exceed\w*|beyond|in excess of"),
    ("<", rf"<|(?:{LESS}) than|under|below|short of|but not including"),
)
"""Each comparison, with the words that lead up to its number. The first that fits holds."""
_OR = r"(?: [a-z']+){0,2} (?:or|and)"
_AFTER = (
    (">=", rf"\+(?! ?[\w(])|{_OR} (?:{MORE}|over|above|up)\b(?! (?:to |than )?\W?\d| than| minus)"),
    ("<=", rf"{_OR} (?:{LESS}|under|below)\b(?! (?:than )?\W?\d| than| minus)"),
)
_FILLER = r"(?: (?:the|an?)(?: \w+ of)?| age)? ?$"


def comparison_between(before: str, after: str, also: Iterable[tuple[str, str]] = ()) -> str:
    """The comparison that the lower-case text around a number makes, or nothing. `also` adds to `BEFORE`."""
    found = [operator for operator, words in _AFTER if re.match(words, after)]
    found += [operator for operator, words in (*BEFORE, *also) if re.search(rf"(?<![a-z])(?:{words}){_FILLER}", before)]
    return found[0] if found else ""
