"""A conversation's turns, and the part of them that the model is shown."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from pydantic import BaseModel

LONGEST = 16_000
"""Characters of history, past which the older part is summarised."""
_KEPT = 6_000


class Turn(BaseModel):
    kind: Literal["user", "action", "result", "consent", "answer", "facts", "summary"]
    """`consent` asks the user for it. `facts` is Forge's own account of what happened since the user's message."""
    text: str
    wrote: str = ""
    """For a result: the file that was written."""
    passed: bool | None = None
    """For a result: how a command or a gate came out."""
    covers: int = 0
    """For a summary: how many turns it stands for."""


def in_view(turns: Sequence[Turn]) -> tuple[int, list[Turn]]:
    """How many turns the latest summary covers; and that summary with what follows it."""
    summaries = [turn for turn in turns if turn.kind == "summary"][-1:]
    start = summaries[0].covers if summaries else 0
    return start, [*summaries, *(turn for turn in turns[start:] if turn.kind not in ("summary", "consent", "answer"))]


def to_summarise(turns: Sequence[Turn]) -> int:
    """How many turns a new summary should cover, or 0 if none is due."""
    start, shown = in_view(turns)
    if sum(len(turn.text) for turn in shown) <= LONGEST:
        return 0
    recent = (at for at in range(start + 1, len(turns)) if sum(len(turn.text) for turn in turns[at:]) <= _KEPT)
    return next(recent, len(turns) - 1)


def exchanges(turns: Sequence[Turn]) -> tuple[tuple[tuple[str, str], ...], str]:
    """The earlier pairs of prompt and reply, and the prompt that is open."""
    labels = {"user": "User: ", "result": "Result:\n", "facts": "Forge: ", "summary": "Earlier, in short:\n"}
    runs = groupby([Turn(kind="result", text=""), *turns], lambda turn: turn.kind == "action")
    texts = ["\n\n".join(labels.get(each.kind, "") + each.text for each in run if each.text) for _, run in runs]
    return tuple(zip(texts[:-1:2], texts[1::2], strict=True)), texts[-1]


def since_message(turns: Sequence[Turn]) -> list[Turn]:
    last = max(at for at, turn in enumerate(turns) if turn.kind == "user")
    return list(turns[last:])
