"""The rules for an intent or a page, one operation at a time."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ....core.errors import BlockedError
from ....rules.diagnostics import RulesError
from ....rules.rewrite import NewRule
from ...dialogue import Dialogue, Exchange
from ..asking import BEYOND_RULES, TOO_VAGUE
from ..assemble import assemble, examples_only
from ..prose import Signature
from . import signatures
from .brief import Brief, read_briefs
from .grounding import Grounding
from .pool import Pool
from .selection import Chosen, Selection, open_pool

_KEEPS_STATE = re.compile(
    r"\b(?:app|application|service|api|database|website|server|endpoints?|stores?|saves?|system|cli|tool)\b",
    re.IGNORECASE,
)
_NO_FUNCTION = (
    "This describes no function of its inputs and nothing to store, so a small model would have to invent the rules."
)


def within_reach(intent: str) -> bool:
    """Whether a small model can read the intent."""
    try:
        return bool(read_briefs(intent))
    except BlockedError:
        return False


def describes_functions(intent: str) -> bool:
    """Whether the intent declares or names a function, or at least sets out cases."""
    return all(map(_describes_function, read_briefs(intent)))


def _describes_function(brief: Brief) -> bool:
    if brief.signature or signatures.given_name(brief.text):
        return bool(brief.sentences or brief.examples)
    has_cases = brief.texts or any(each.is_significant for _, each in brief.quantities)
    return bool(has_cases) and not _KEEPS_STATE.search(brief.text)


def open_pools(intent: str, dialogue: Dialogue, earlier: Sequence[Exchange] = ()) -> list[Pool]:
    briefs = read_briefs(intent)
    if not all(map(_describes_function, briefs)):
        raise no_function()
    groundings = [grounding_of(each, signatures.complete(each.signature, each.text, dialogue)) for each in briefs]
    return [open_pool(each, dialogue, earlier) for each in groundings]


def has_sound_drafts(intent: str, dialogue: Dialogue) -> bool:
    try:
        return all(each.sound() and not each.sound()[0].parent for each in open_pools(intent, dialogue))
    except BlockedError:
        return False


def no_function() -> BlockedError:
    return BlockedError(
        _NO_FUNCTION, f"{TOO_VAGUE} A larger model can ask about the rest: see --provider. {BEYOND_RULES}"
    )


def grounding_of(brief: Brief, signature: Signature) -> Grounding:
    """No draft could make up for a signature that is invalid, so that is refused first."""
    try:
        examples_only(signature, [NewRule("ALWAYS result == result", "")])
    except RulesError as error:
        raise BlockedError(f"`{signature}` is no valid signature: {error.problems[0].message}", error.help) from error
    return Grounding(replace(brief, signature=signature), signature)


def choose(pools: Sequence[Pool], name: str = "") -> Chosen:
    chosen = [Selection(each).choose() for each in pools]
    try:
        draft = assemble([each.draft for each in chosen], name)
    except RulesError as error:
        raise BlockedError(f"The operations make no valid file: {error.problems[0].message}", TOO_VAGUE) from error
    return Chosen(draft, [doubt for each in chosen for doubt in each.doubts])
