"""Stage 1: from English to rules that say what the user said, and leave no input undecided."""

from collections.abc import Sequence

from ..dialogue import Dialogue, Exchange
from .conversation import Conversation
from .draft import Draft
from .stubs import read_stubs
from .prose import plain

__all__ = ["interview", "revise"]


def interview(intent: str, dialogue: Dialogue, earlier: Sequence[Exchange] = ()) -> str:
    """Formatted rules with no blocking problem. Raises BlockedError if the intent cannot be made into rules."""
    stubs = read_stubs(intent)
    conversation = Conversation("\n".join(each.as_prose() for each in stubs) or plain(intent), dialogue)
    return conversation.settle(conversation.begin(stubs)).text


def revise(rules_text: str, intent: str, feedback: str, dialogue: Dialogue) -> str:
    """The rules as a reviewer's feedback changes them. `intent` is empty for rules that came from a file."""
    conversation = Conversation(plain(intent), dialogue)
    return conversation.settle(conversation.correct(Draft(rules_text), feedback)).text
