"""Holds the errors of a draft to the words: none left out, and none made up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ....rules.typecheck.naming import EXCEPTIONS
from ..prose import QUOTED, Signature, stems
from ..quantities import HALF, quantities
from .brief import Brief
from .candidates import Contents

ERROR_WORDS = re.compile(r"(?i)errors?\b|\b(?:exceptions?|throws?|rais(?:e|es|ed|ing)\b(?! (?:the|it|to|by|of)))")
_REFUSAL = re.compile(r"(?i)\b(?:invalid|reject|refus|impossible|not (?:allowed|accepted|permitted|valid))")
_PROHIBITION = re.compile(r"(?i)\b(?:can(?:no|')t|must|may not|do(?: not|n't)|no sense)")
_SIGNS = re.compile(r"(?i)negative|positive|overdr|freez")


def is_about_errors(sentence: str) -> bool:
    return bool(ERROR_WORDS.search(sentence) or _REFUSAL.search(sentence))


@dataclass(frozen=True)
class ErrorChecks:
    brief: Brief
    signature: Signature
    before: Contents | None = None

    @cached_property
    def may_raise(self) -> bool:
        """What a test of something does not allow is False, and no error."""
        text = re.sub(QUOTED, "", self.brief.text)
        hints = [re.compile("(?i)invalid")] if self.signature.returns == "bool" else [_REFUSAL, _PROHIBITION, _SIGNS]
        is_shown = any("RAISES" in each.body for each in self.brief.examples)
        raised_before = bool(self.before and self.before.errors)
        return is_shown or raised_before or any(each.search(text) for each in (ERROR_WORDS, *hints))

    @cached_property
    def signed_inputs(self) -> set[str]:
        """The inputs whose negative values the words speak of."""
        names = [each.name for each in self.signature.parameters]
        sentences = filter(_speaks_of_signs, self.brief.sentences)
        named = ([name for name in names if stems(name) & stems(each)] or names for each in sentences)
        return set(names) if self.before else set().union(*named)

    @cached_property
    def may_refuse_signs(self) -> bool:
        """False if every error that the words speak of is for some other bound."""
        errors = list(filter(is_about_errors, self.brief.sentences))
        are_bounded = errors and all(any(q.is_significant for q in quantities(each)) for each in errors)
        return self.may_raise and bool(self.signed_inputs or self.brief.examples or not are_bounded)

    def left_out(self, sentence: str, held: Contents) -> Iterator[str]:
        words = re.sub(QUOTED, "", sentence)
        refuses = self.signature.returns not in ("bool", "str") and _REFUSAL.search(words)
        named = set(re.findall(r"\b[A-Z]\w+Error\b", words))
        is_missing = (ERROR_WORDS.search(words) or refuses) and not held.errors
        if (is_missing or named - held.errors) and not self.before:
            yield f'No rule raises the error of "{sentence}"'
        if _forbids_a_sign(sentence) and not _has_bound_at_zero(held):
            yield f'No rule has the bound at 0 of "{sentence}"'

    def invented(self, held: Contents, known: str) -> Iterator[str]:
        if held.errors and not self.may_raise:
            yield "The rules raise an error, and the request speaks of none."
        for error in sorted(held.errors - set(EXCEPTIONS)):
            if error.lower() not in known:
                yield f"The rules raise {error}, which is not in the request."


def _speaks_of_signs(sentence: str) -> bool:
    low = [each for each in quantities(sentence) if each.value <= 1]
    if is_about_errors(sentence):
        return bool(low)
    reaches_below = any(each.value < 0 or (each.value, each.operator) == (0, "<=") for each in low)
    return reaches_below or bool(_SIGNS.search(sentence))


def _forbids_a_sign(sentence: str) -> bool:
    forbids = is_about_errors(sentence) or (_SIGNS.search(sentence) and _PROHIBITION.search(sentence))
    return bool(forbids) and any(each.operator and each.value == 0 for each in quantities(sentence))


def _has_bound_at_zero(held: Contents) -> bool:
    """Any code may hold a 0, so only a comparison or a floor counts."""
    return bool({-HALF, HALF} & held.cuts or re.search(r"max\(0,|, 0\)", held.code))
