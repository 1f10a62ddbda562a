"""What the user has said about one function."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ....core.errors import BlockedError
from ....rules.rewrite import NewRule
from ..prose import QUOTED, Example, Signature, sentences, snippets
from ..quantities import Quantity, quantities

MOST_SENTENCES = 40
LONGEST_SENTENCE = 600
_LEAD_IN = re.compile(r"(?i)\W*(?:(?:write|create|make|implement|define|def|add|also|and|then|an?|the|function)\b\W*)*")
_INTRODUCES = re.compile(
    r"(?i)please|we|i|need|want|write|create|make|implement|define|def|add|use|call|called|named|it|this|here|is|as|an?"
    r"|the|python|function|signature|for|examples?|e|g|so|and"
)


@dataclass(frozen=True)
class Brief:
    signature: Signature | None
    sentences: tuple[str, ...]
    """Without the signature and the examples."""
    examples: tuple[NewRule, ...] = ()
    code: str = ""
    """The function as it stands, if the sentences ask for a change to it."""

    @property
    def text(self) -> str:
        return joined(self.sentences)

    @cached_property
    def quantities(self) -> list[tuple[str, Quantity]]:
        return [(sentence, each) for sentence in self.sentences for each in quantities(sentence)]

    @cached_property
    def texts(self) -> list[tuple[str, str]]:
        """What stands in quotation marks, with its sentence."""
        return [(sentence, each[1:-1]) for sentence in self.sentences for each in re.findall(QUOTED, sentence)]


@dataclass
class _Part:
    signature: Signature | None = None
    sentences: list[str] = field(default_factory=list)
    examples: list[NewRule] = field(default_factory=list)


def joined(sentences: Iterable[str]) -> str:
    """The items of a list often have no full stop."""
    return " ".join(each if each[-1] in ".!?:;" else f"{each}." for each in sentences)


def short_sentences(text: str) -> list[str]:
    found = sentences(text)
    if len(found) > MOST_SENTENCES or any(len(each) > LONGEST_SENTENCE for each in found):
        raise BlockedError(
            f"A small model reads at most {MOST_SENTENCES} sentences, of {LONGEST_SENTENCE} characters each.",
            "Shorten the text, compile one function at a time, or use a larger model: see --provider.",
        )
    return found


def read_briefs(intent: str) -> list[Brief]:
    """A sentence that opens with a further signature begins the next function."""
    parts = [_Part()]
    for sentence in short_sentences(intent):
        rest = sentence
        for found in snippets(sentence):
            if isinstance(found.code, Example):
                _owner(parts, found.code).examples.append(found.code.as_rule(found.text))
                rest = rest.replace(found.text, "")
            elif _declare(parts, found.code, rest):
                rest = _without_signature(rest, found.text, found.code.name)
        if broken := re.search(r"\w+\([^()]*\w: *(?:int|float|bool|str)\b[^()]*\)", rest):
            raise BlockedError(f"`{broken[0]}` cannot be read as a signature.", "Write it as Python.")
        if rest == sentence or _says_more(rest, parts[-1].signature):
            parts[-1].sentences.append(rest.strip())
    return [Brief(each.signature, tuple(each.sentences), tuple(each.examples)) for each in parts]


def _owner(parts: list[_Part], example: Example) -> _Part:
    return next((each for each in parts if each.signature and each.signature.name == example.function), parts[-1])


def _declare(parts: list[_Part], signature: Signature, sentence: str) -> bool:
    """Take a signature as a function's. False if it is only a call within a formula, such as `len(name)`."""
    last = parts[-1].signature
    if last is None or (signature.returns and not last.returns and not _is_typed(last)):
        parts[-1].signature = signature
        return True
    is_new = all(each.signature and each.signature.name != signature.name for each in parts)
    if is_new and (_is_typed(signature) or _LEAD_IN.fullmatch(sentence.partition(f"{signature.name}(")[0])):
        parts.append(_Part(signature))
        return True
    return signature == last


def _is_typed(signature: Signature) -> bool:
    return any(each.annotation for each in signature.parameters)


def _without_signature(sentence: str, signature: str, name: str) -> str:
    before, _, after = sentence.partition(signature)
    if _LEAD_IN.fullmatch(before):
        return after.lstrip(" :-,#") if re.match(r"\s*(?:[-:,.#]|$)", after) else name + after
    return before + name + after


def _says_more(rest: str, signature: Signature | None) -> bool:
    """Whether more is left of a sentence than "Please implement it as" or "For example"."""
    words = re.findall(r"\w+", rest)
    return any(not _INTRODUCES.fullmatch(each) and each != getattr(signature, "name", "") for each in words)
