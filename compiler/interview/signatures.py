"""The signature, for a small model: what the user wrote stands, and the model fills in the rest from their words."""

import keyword
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from ..dialogue import Dialogue
from .asking import ask_step
from .grammars import one_of, signature_grammar
from .wording import vocabulary
from .wording.cues import scan
from .prose import QUOTED, Parameter, Signature, parse_signature

_INPUTS = r"(?:input|parameter|argument)s?"
INPUT_LIST = re.compile(
    r"\b(?:(?P<kept>function(?: \w+)? )of|(?:(?:that|which|it) )?(?:takes(?: in)?|taking|accepts|accepting|receives)"
    r"|(?:that is |that, )?"
    rf"(?<!are )given|(?:its|the) (?:only )?{_INPUTS} (?:is|are)|with (?:the|an?|one|two|three) {_INPUTS}[,:]?)"
    rf" (?:(?:one|two|three|a single) {_INPUTS}[,:] )?(?!(?:an? )?[$']|(?:one|two|three) )(?P<inputs>[^.:;\d\"]+?)"
    r"(?=[.:;]|$|,? (?:and )?(?:(?:it|the function(?: \w+)?|\w+_\w+) )?"
    r"(?:returns?|returning|gives?|tells|says|computes|calculates|works out|charges|classifies|labels)\b)",
    re.IGNORECASE,
)
# The surest sign of the function's name comes first.
_NAMED = (
    r"\b(?:called|named|[Cc]all (?:it|the function)) (\w+)",
    r"\bfunction,? (?!that|which|to\b|for\b)(\w+)(?= ?[.:,]| (?:that|which|tak|accept|giv|with|return|receiv))",
    r"\b([a-z]\w*_\w+)",
    r"^(?:Write|Create|Implement|Define) ([a-z]\w+)[.,:]",
)
_NOT_NAMES = re.compile(
    r"an?|the|of|in|is|its?|are|be|or|and|as|to|for|from|by|with|at|on|if|when|whether|not?|that|which|this|their|there"
    r"|they|them|each|every|any|anything|else|everyone|otherwise|always|more|less|than|least|most|under|over|above|below"
    r"|up|function|returns?|takes|write|error|costs|pays?|gets?|free|result|has|have|int|integer|float|bool|boolean|flag"
    r"|str|string|s|how|many|much|whole"
)
_MOST_INPUTS = 5
_Faults = Callable[[Signature], int]


@dataclass(frozen=True)
class _Slot:
    names: tuple[str, ...]
    types: tuple[str, ...]

    def grammar(self) -> str:
        return f'{one_of(self.names)} ": " {one_of(self.types)}'

    def accepts(self, parameter: Parameter) -> bool:
        return parameter.name in self.names and parameter.annotation in self.types


def without_input_list(text: str, mark: str = "") -> str:
    return INPUT_LIST.sub(rf"\g<kept>{mark}", text, count=1)


def names_a_function(text: str) -> bool:
    return bool(_given_name(text) or INPUT_LIST.search(text))


def complete(written: Signature | None, text: str, dialogue: Dialogue, faults: _Faults) -> Signature:
    """A signature with every input typed. `faults` counts the sentences of `text` that make no sense under one."""
    if written is None:
        return _drafted(_given_name(text), _listed_slots(text), text, dialogue, faults)
    if all(each.annotation for each in written.parameters):
        return written
    drafted = _drafted(written.name, _written_slots(written, text), text, dialogue, faults)
    pairs = zip(written.parameters, drafted.parameters, strict=True)
    return replace(written, parameters=tuple(replace(own, annotation=typed.annotation) for own, typed in pairs))


def _drafted(name: str | None, slots: list[_Slot], text: str, dialogue: Dialogue, faults: _Faults) -> Signature:
    """The model is poor at this, and the sentences show which name and type make sense."""
    drafted = _draft(name, slots, text, dialogue)
    for index, slot in enumerate(slots or [_Slot((), _types(text))] * len(drafted.parameters)):
        drafted = min(_variants(drafted, index, slot), key=faults)
    return drafted


def _draft(name: str | None, slots: list[_Slot], text: str, dialogue: Dialogue) -> Signature:
    free = _free_slot(text)
    inputs = [slot.grammar() for slot in slots] or [f'{free.grammar()} (", " {free.grammar()}){{0,2}}']
    grammar = signature_grammar(one_of([name]) if name else '[a-z]{2,12} ("_" [a-z]{2,12}){0,2}', inputs)

    def read(reply: str) -> Signature | None:
        found = parse_signature(reply.removeprefix("def "))
        if found is None:
            return None
        parameters = tuple({each.name: replace(each, default="") for each in found.parameters}.values())
        wanted = slots or [free] * max(len(parameters), 1)
        fits = len(wanted) == len(parameters) and all(map(_Slot.accepts, wanted, parameters))
        return Signature(name or found.name, parameters) if fits else None

    return ask_step(dialogue, "signature", grammar, read, text=text)


def _given_name(text: str) -> str | None:
    rest = without_input_list(text, ":")
    return next((found[1] for pattern in _NAMED if (found := re.search(pattern, rest))), None)


def _variants(signature: Signature, index: int, slot: _Slot) -> Iterator[Signature]:
    """The signature itself, then with each other choice for one input."""
    yield signature
    before, (own, *after) = signature.parameters[:index], signature.parameters[index:]
    taken = {each.name for each in (*before, *after)}
    for name, annotation in product([own.name, *slot.names], slot.types):
        if name not in taken:
            yield replace(signature, parameters=(*before, Parameter(name, annotation), *after))


def _written_slots(written: Signature, text: str) -> list[_Slot]:
    return [_Slot((each.name,), (each.annotation,) if each.annotation else _types(text)) for each in written.parameters]


def _listed_slots(text: str) -> list[_Slot]:
    """One for each input in a list such as "takes an age and whether they are a member"."""
    listed = INPUT_LIST.search(text)
    phrases = re.split(r",? and |, ", listed["inputs"]) if listed else []
    slots = [_Slot(_names_in(re.split(r" in |\(", phrase)[0]), _types_for(phrase, text)) for phrase in phrases]
    return slots if all(slot.names for slot in slots) and len(slots) <= _MOST_INPUTS else []


def _free_slot(text: str) -> _Slot:
    names = tuple(name for name in _names_in(re.sub(QUOTED, "", text)) if name != _given_name(text))
    return _Slot(names or ("value",), _types(text))


def _names_in(phrase: str) -> tuple[str, ...]:
    found = re.findall(r"\b[a-z][a-z_]*\b", phrase.lower())
    names = dict.fromkeys(word for word in found if not _NOT_NAMES.fullmatch(word) and not keyword.iskeyword(word))
    return tuple(name for name in names if name != "number") or tuple(names)


def _types_for(phrase: str, text: str) -> tuple[str, ...]:
    return ("bool",) if re.search(r"\b(?:whether|if|flag|bool(?:ean)?)\b", phrase) else _types(text)


def _types(text: str) -> tuple[str, ...]:
    has_fractions = re.search(r"\d\.\d|\bfloat", text)
    has_text = re.search(rf"{QUOTED}|{vocabulary.LENGTH}|\b(?:text|string|word|name|title)s?\b", text)
    has_list = re.search(r"\blists?\b", text)
    has_percentage = any(cue.code == "%" for cue in scan(text))
    number = "float" if has_fractions or has_percentage else "int"
    return (number, "bool", *(["str"] if has_text else []), *([f"list[{number}]"] if has_list else []))
