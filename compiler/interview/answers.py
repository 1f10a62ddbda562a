"""The answers that need no model to be understood: yes, a label, a value, an error or a rule."""

import ast
import re

from ...sandbox.guest.source import try_expression
from ..dialogue import Answer
from .prose import Example, plain
from .quantities import quantities

# Lower-case "if ... then" is English, unless it goes on as only a rule would.
_RULE = re.compile(
    r"(?:(?P<label>[A-Za-z]\w*) *: *)?(?P<body>(?:IF|OTHERWISE|ALWAYS|EXAMPLE)\b.+"
    r"|(?i:(?:if .+ then|otherwise|always) (?:result *[=<>!]|raises \w+$).*))"
)
_LEAD = re.compile(
    r"(?:(?:it|that|this|the result)(?:'s)? )?(?:should |must )?(?:be |is |costs? |returns? |gives? |result ==? )?",
    re.IGNORECASE,
)
_ERROR = re.compile(
    r"(?:(?:raises?|throws?) )?(?:an? )?(?:(?P<name>(?-i:[A-Z]\w+Error))|error|exception)|reject(?: it)?|invalid|raise",
    re.IGNORECASE,
)
_YES = re.compile(r"y|yes|yep|ok(?:ay)?|right|correct|that's right|keep(?: it)?", re.IGNORECASE)
_NO = re.compile(r"n|no|nope|wrong", re.IGNORECASE)
_SKIP = re.compile(r"(?:skip|drop|ignore|remove|delete)(?: it| that)?", re.IGNORECASE)
_DROP = re.compile(r"(?:drop|remove|delete)(?: rule)? (\w+)", re.IGNORECASE)


class UnclearAnswer(Exception):
    """An answer could not be made into rules. The message says why."""


def bare(text: str) -> str:
    return plain(text).rstrip(".!").strip()


def is_yes(text: str) -> bool:
    return bool(_YES.fullmatch(bare(text)))


def is_no(text: str) -> bool:
    return bool(_NO.fullmatch(bare(text)))


def is_skip(text: str) -> bool:
    return bool(_SKIP.fullmatch(bare(text)))


def dropped_label(text: str) -> str:
    return match[1] if (match := _DROP.fullmatch(bare(text))) else ""


def written_rules(text: str) -> list[tuple[str, str]]:
    """The label, which may be empty, and the rest of each line, if every line is a rule."""
    matches = [_RULE.fullmatch(line.strip()) for line in text.strip().splitlines() if line.strip()]
    rules = [(match["label"] or "", re.sub(r"(?i) BECAUSE \".*\"$", "", match["body"])) for match in matches if match]
    return rules if len(rules) == len(matches) else []


def outcome(text: str, *, returns_text: bool, names: set[str]) -> str | None:
    """What follows THEN, if the answer is just an error, a value or an expression."""
    said = bare(text)
    said = said[lead.end() :] if (lead := _LEAD.match(said)) else said
    if error := _ERROR.fullmatch(said):
        return f"RAISES {error['name'] or 'ValueError'}"
    code = _value(said, returns_text=returns_text, names=names)
    if code is None:
        return None
    is_loose = isinstance(try_expression(code), ast.Compare | ast.BoolOp | ast.IfExp) or code.startswith("not ")
    return "result is None" if code == "None" else f"result == ({code})" if is_loose else f"result == {code}"


def _value(said: str, *, returns_text: bool, names: set[str]) -> str | None:
    if is_yes(said) or is_no(said) or is_skip(said):
        return None
    if returns_text and said.isalnum() and said not in {*names, "None"}:
        return repr(said)
    if said.lower() in ("true", "false", "none"):
        return said.capitalize()
    return _whole_number(said) or (code if try_expression(code := said.lstrip("$€£")) else None)


def _whole_number(said: str) -> str | None:
    """As in "$1,500" or "twelve"."""
    found = quantities(said) if re.fullmatch(r"[$€£]?[\d,]+|[a-z]+", said, re.IGNORECASE) else []
    return str(found[0].value) if len(found) == 1 and not found[0].operator and found[0].text[-1].isdigit() else None


def example(call: str, outcome: str) -> Example:
    """`outcome`, which would follow THEN, as what one call gives."""
    return Example(call, outcome.replace("result is", "result ==").removeprefix("result "))


def reason(answer: Answer, decided: str) -> str:
    """The text of a BECAUSE. An assumption is never passed off as the user's word."""
    return f"{'Assumption' if answer.assumed else 'Answer'}: {decided}"
