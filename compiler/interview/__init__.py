"""From English to rules that say what the user said, and leave no input undecided."""

from collections.abc import Sequence

from ...rules.rewrite import Draft
from ..dialogue import Dialogue, Exchange
from .conversation import Conversation
from .grounding import is_used
from .pages import Page, read_page
from .prose import plain
from .stubs import read_stubs

__all__ = ["interview", "interview_page", "read_page", "revise", "unused_sentences"]


def interview(intent: str, dialogue: Dialogue, earlier: Sequence[Exchange] = ()) -> str:
    """Formatted rules with no blocking problem. Raises BlockedError if the intent cannot be made into rules.

    `earlier` holds what the user has answered before the interview began anew.
    """
    stubs = read_stubs(intent)
    conversation = Conversation("\n".join(each.as_prose() for each in stubs) or plain(intent), dialogue, tuple(earlier))
    return conversation.settle(conversation.begin(stubs)).text


def interview_page(page: Page, dialogue: Dialogue) -> str:
    """As `interview`, but the operations are proposed, and sentences may go unused."""
    conversation = Conversation(plain(str(page)), dialogue, page=page)
    return conversation.settle(conversation.begin()).text


def unused_sentences(page: Page, rules_text: str) -> list[str]:
    draft = Draft(rules_text)
    return [each for section in page.sections for each in section.sentences if not is_used(each, draft)]


def revise(rules_text: str, intent: str, feedback: str, dialogue: Dialogue) -> str:
    """The rules as a reviewer's feedback changes them. `intent` is empty for rules that came from a file."""
    conversation = Conversation(plain(intent), dialogue)
    return conversation.settle(conversation.correct(Draft(rules_text), feedback)).text
