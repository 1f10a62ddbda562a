"""Proposes one operation for each section of a page that sets out a rule."""

import keyword
import re
from collections.abc import Sequence
from dataclasses import replace

from ....core.errors import BlockedError
from ...dialogue import Dialogue, Question
from .. import answers
from ..asking import MOST_ANSWERS
from ..pages import Page, Section
from ..prose import QUOTED, Signature, snippets
from ..quantities import quantities
from . import signatures
from .brief import Brief, read_briefs
from .operations import choose, grounding_of, no_function
from .prompts import is_remark
from .selection import Chosen, open_pool

_MOST_OPERATIONS = 12


def write(page: Page, dialogue: Dialogue) -> Chosen:
    sections = [each for each in page.sections if _sets_rules(each, dialogue)]
    if not sections:
        raise no_function()
    if len(sections) > _MOST_OPERATIONS:
        raise BlockedError(f"A small model takes at most {_MOST_OPERATIONS} sections with rules.", "Split the page.")
    briefs = _confirm(_propose(sections, dialogue), dialogue)
    groundings = [grounding_of(each, each.signature) for each in briefs if each.signature]
    return choose([open_pool(each, dialogue) for each in groundings], _identifier(page.title))


def _propose(sections: Sequence[Section], dialogue: Dialogue) -> list[tuple[str, Brief]]:
    proposed: list[tuple[str, Brief]] = []
    for section in sections:
        for brief in read_briefs("\n".join(section.sentences)):
            signature = _signature(section.heading, brief, [each.signature for _, each in proposed], dialogue)
            proposed.append((section.heading, replace(brief, signature=signature)))
    return proposed


def _sets_rules(section: Section, dialogue: Dialogue) -> bool:
    telling = (each for each in section.sentences if quantities(each) or re.search(QUOTED, each) or any(snippets(each)))
    return any(any(snippets(each)) or not is_remark(each, dialogue) for each in telling)


def _identifier(title: str) -> str:
    name = "_".join(re.findall(r"[a-z]+", title.lower())[:3])
    return "" if keyword.iskeyword(name) else name


def _signature(heading: str, brief: Brief, others: Sequence[Signature | None], dialogue: Dialogue) -> Signature:
    found = signatures.complete(brief.signature, f"{heading}: {brief.text}" if heading else brief.text, dialogue)
    is_taken = any(each and each.name == found.name for each in others)
    return replace(found, name=f"{found.name}_{len(others) + 1}") if is_taken else found


def _confirm(proposed: list[tuple[str, Brief]], dialogue: Dialogue) -> list[Brief]:
    for _ in range(MOST_ANSWERS):
        listed = "".join(f"\n{at}. {each.signature}, from: {heading}" for at, (heading, each) in enumerate(proposed, 1))
        text = (
            f"Are these the page's operations?{listed}\n"
            "Answer yes, or correct one, as in `1. fee(total: int) -> int`, or leave one out, as in `drop 1`."
        )
        answer = dialogue.ask_user(Question(text=text, choices=("yes",), suggested="yes")).text
        if answers.is_yes(answer):
            return [each for _, each in proposed]
        proposed = _correct(proposed, answer, dialogue)
    raise BlockedError(f"The operations were not agreed in {MOST_ANSWERS} answers.", "Write signatures into the page.")


def _correct(proposed: list[tuple[str, Brief]], answer: str, dialogue: Dialogue) -> list[tuple[str, Brief]]:
    """What cannot be read changes nothing, and the question comes again."""
    numbered = {str(at): each for at, each in enumerate(proposed, 1)}
    for line in answer.splitlines():
        number = "".join(re.findall(r"^\s*(\d+)[.:)]", line))
        given = next((each.code for each in snippets(line) if isinstance(each.code, Signature)), None)
        if given and number in numbered:
            heading, brief = numbered[number]
            numbered[number] = heading, replace(brief, signature=signatures.complete(given, brief.text, dialogue))
        elif len(numbered) > 1:
            numbered.pop(answers.dropped_label(line), None)
    return list(numbered.values())
