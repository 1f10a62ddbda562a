"""What kind of change was asked for, and of which symbol."""

import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ....core.errors import UsageError
from ....project.index.lookup import candidates
from ....project.index.names import Symbol
from ...dialogue import Question
from ...workspace import Workspace

_KIND = r"(?:function|method|class|variable|constant|attribute|field|property|parameter|argument|module|package|file)"
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u00a0", "''\"\" ")


def _name(group: str) -> str:
    return rf"(?:(?:the|a|new) )*(?:{_KIND} )?(?:(?:called|named) )?(?P<{group}>`[^`]+`|\S+?)(?: {_KIND})?"


_PLACE = rf"(?: (?:in|of|from|on) {_name('place')})?"
_FORMS = {
    "rename": rf"(?:rename|change the name of) {_name('symbol')}{_PLACE} (?:to|as|into|->|=>|→) {_name('to')}"
    rf"(?: (?:in|of|on) {_name('later')}| everywhere)?",
    "move": rf"move {_name('symbol')}{_PLACE} (?:to|into) {_name('to')}",
    "inline": rf"inline {_name('symbol')}{_PLACE}",
    "extract": r"extract (?:lines? (?P<first>\d+)(?: ?(?:[-\u2013]|to|through) ?(?P<last>\d+))?|(?P<code>`.+`)) "
    rf"(?:of|in|from) {_name('symbol')} (?:into|as|to) (?P<made>{_name('to')})",
}
_EXAMPLES = {
    "rename": "rename get_user to fetch_user",
    "inline": "inline _normalise",
    "extract": "extract lines 10-14 of app/cart.py into _subtotal",
}


@dataclass(frozen=True)
class Refactoring:
    kind: Literal["rename", "move", "extract", "inline"]
    symbol: str
    to: str = ""
    lines: tuple[int, int] | None = None
    code: str = ""
    as_variable: bool = False


def tidy(text: str) -> str:
    return " ".join(text.removeprefix("\ufeff").translate(_QUOTES).split())


def read_refactoring(text: str) -> Refactoring | None:
    """None for a change of behaviour."""
    text = re.sub(r"(?i)^please,? |,? please\b|[.!]$", "", tidy(text))
    for kind, form in _FORMS.items():
        if match := re.fullmatch(form, text, re.IGNORECASE):
            return _refactoring(kind, {key: _bare(value) for key, value in match.groupdict("").items()}, match)
    if ((verb := text.partition(" ")[0].lower()) in _EXAMPLES and verb != "extract") or re.match(
        r"(?i)extract lines?\b", text
    ):
        raise UsageError(f"That is not a {verb} that Forge can read.", f'Ask for one at a time: "{_EXAMPLES[verb]}".')
    return None


def _refactoring(kind: Any, parts: dict[str, str], match: re.Match[str]) -> Refactoring | None:
    place, to = parts.get("place") or parts.get("later"), parts.get("to", "")
    symbol = f"{place}:{parts['symbol']}" if place else parts["symbol"]
    if kind == "move" and not re.match(r"[^\W\d]", to):
        return None  # "Move the limit to 50."
    if kind != "extract":
        return Refactoring(kind, symbol, to)
    lines = (int(parts["first"]), int(parts["last"] or parts["first"])) if parts["first"] else None
    return Refactoring(kind, symbol, to, lines, (match["code"] or "")[1:-1], "variable " in parts["made"].lower())


def _bare(text: str) -> str:
    return text.strip("`'\"").removesuffix("()")


def require_name(name: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise UsageError(f"`{name}` cannot be a name in Python.", "Use letters, digits and `_`, and no keyword.")


def which_symbol(work: Workspace, text: str) -> Symbol:
    found = candidates(work.codebase.index, text)
    return found[choose(work, f"Which `{text}` do you mean?", list(map(str, found)))]


def choose(work: Workspace, question: str, choices: Sequence[str], *, always: bool = False) -> int:
    """The answer is a choice's number, or any part of it that no other has. It is never assumed."""
    if len(choices) == 1 and not always:
        return 0
    numbered, again = tuple(f"{at}. {choice}" for at, choice in enumerate(choices, 1)), ""
    while True:
        answer = _bare(tidy(work.session.ask_user(Question(text=again + question, choices=numbered)).text))
        if len(found := _meant(answer, choices)) == 1:
            return found[0]
        again = f"`{answer[:80]}` does not pick one. "


def _meant(answer: str, choices: Sequence[str]) -> list[int]:
    exact = [
        at for at, choice in enumerate(choices) if answer in (tidy(choice), tidy(f"{at + 1}. {choice}"), str(at + 1))
    ]
    return exact or [at for at, choice in enumerate(choices) if answer in choice]
