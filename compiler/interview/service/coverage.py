"""Holds a design against the request, word by word. What is left over is explained by the model, or is not covered."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse, groupby, takewhile

from ..quantities import quantities
from .assumptions import as_background
from .blueprint import TEXTS, Blueprint, Field, Thing
from .prompts import Prompter
from .spelling import is_misspelt
from .things import KINDS, add_field, is_named
from .wording import BEYOND, RESTRICTING, Part, is_standard, stem, stems_of, words_of

_DONE_BY_THE_SERVICE = re.compile(r"(?i)(?:the \w+ |it )?([a-z]+s) (?:them|it|the|an?|each|every|me|their|all)\b")
_STORING = r"(?:log|record|store|keep|save)s?"
_BEFORE_NOUN = rf"an?|the|my|our|their|its|own|for|of|tracks?|adds?|{_STORING}"
_MEASURES = ("number", "date", "time", "name", "type", "size", "level", "amount", "code", "used")
_DURATION = r"(?:for|within|every) (?:an? |one |\w+ )?(?:minute|hour|day|week|month|year)s?"
_FIELD_NAME = re.compile("[a-z]{2,16}(?: [a-z]{2,16}){0,2}")


@dataclass
class Coverage:
    blueprint: Blueprint
    parts: Sequence[Part]
    roles: Sequence[str]
    prompter: Prompter

    def covers(self, part: Part) -> bool:
        """A model may say what a plain word stands for, and that is shown. It cannot explain away a restriction."""
        if part.is_refused or BEYOND.search(part.text):
            return False
        if self._sets_the_scene(part):
            self.blueprint.assumptions.append(as_background(part.text))
            return True
        if part.is_title:
            return not any(map(RESTRICTING.fullmatch, self._left_over(part)))
        return not self._is_demanding(part) and all(self._explain(each, part) for each in self._phrases(part))

    def _sets_the_scene(self, part: Part) -> bool:
        """As an opening "We're moving house!", which names nothing that is stored."""
        is_opening = part is self.parts[0] and part.find(r"^(?:i|we)(?:'m|'re| am| are| run| have| work| own)")
        left = self._left_over(part)
        return bool(is_opening and left) and not (any(map(part.mentions, self._names())) or self._is_demanding(part))

    def _left_over(self, part: Part) -> list[str]:
        names = list(self._names())
        named = stems_of(*self.roles, *names, *(each.replace("_", "") for each in names))
        spelt = words_of(" ".join([*names, "something"]))

        def is_accounted_for(word: str) -> bool:
            is_known = (
                stem(word) in named or is_misspelt(word, spelt) or (is_standard(word) and word not in part.missed)
            )
            is_noun = word.endswith("s") and word in names  # As "blockers" or "stops" may be.
            return word in part.taken or is_noun or (is_known and not RESTRICTING.fullmatch(word))

        return list(filterfalse(is_accounted_for, words_of(part.text)))

    def _names(self) -> Iterator[str]:
        for thing in self.blueprint.things:
            yield from (thing.name, thing.table)
            yield from (name for each in thing.fields for name in (each.name, *each.choices))

    def _is_demanding(self, part: Part) -> bool:
        left, doing = self._left_over(part), _DONE_BY_THE_SERVICE.match(part.text)
        is_unmet = any(each in part.missed or RESTRICTING.fullmatch(each) or quantities(each) for each in left)
        return is_unmet or bool(doing and doing[1].lower() in left)

    def _phrases(self, part: Part) -> Iterator[str]:
        left = self._left_over(part)
        return (" ".join(words) for is_left, words in groupby(words_of(part.text), left.__contains__) if is_left)

    def _explain(self, phrase: str, part: Part) -> bool:
        if self._is_of_a_field(phrase, part):
            return True
        if self._is_background(phrase, part):
            self.blueprint.assumptions.append(as_background(phrase))
            return True
        options: dict[str, Callable[[], str]] = {"something else": str}
        for thing in self.blueprint.entered:
            options |= self._meanings(phrase, part, thing)
        if len(options) > 1 and part.find(rf"{_STORING} (?:(?:an?|the|my|our|their|own) )*{phrase}"):
            del options["something else"]  # What is only to be stored can be.
        if meaning := self.prompter.choose(f'"{phrase}" means?', options)():
            self.blueprint.assumptions.append(f'"{phrase}" means {meaning}.')
        return bool(meaning)

    def _only_describes(self, phrase: str, part: Part) -> bool:
        """Whether it follows what the part stores, as in "post listings for old chairs", and is no span of time."""
        before = Part(re.split(rf"(?i)\b{phrase.split()[0]}\b", part.text)[0])
        is_stored = any(map(before.mentions, self._names())) and not self._left_over(replace(part, text=before.text))
        return is_stored and not (
            re.search(r"(?i)\b(?:can|may|to|or|then|should|will) $", before.text) or part.find(_DURATION)
        )

    def _is_of_a_field(self, phrase: str, part: Part) -> bool:
        """As the last word of "serial number", "year of burial" or "peak temperature", where a field has the rest."""
        if not (found := part.find(rf"(\w+) (of )?{phrase}$")):
            return False
        fields = (each.name for thing in self.blueprint.entered for each in thing.fields)
        words = words_of(" ".join(filter(Part(found[1]).mentions, fields)))
        is_cut_short = any(len(word) > 2 and phrase.startswith(word) for word in words)
        return bool(words) and (bool(found[2]) or phrase in _MEASURES or is_cut_short)

    def _is_listed(self, part: Part) -> bool:
        """Whether it is an item of a list that a colon, a bracket or "with" opens."""
        before = reversed(self.parts[: self.parts.index(part) + 1])
        items = takewhile(lambda each: len(words_of(each.text)) <= 3 and not each.find("them|it|their"), before)
        return any(re.search(r"[:(]|with", each.joint) for each in items)

    def _is_background(self, phrase: str, part: Part) -> bool:
        """As in "for our Sunday league", or in "warehouse parts" where parts are first spoken of."""
        if part.find(rf"(?:for|at|in|of) (?:my|our) {phrase}$|^(?:my|our) {phrase} ha(?:s|ve)"):
            return True
        start = "^|" if part is self.parts[0] else ""
        found = part.find(rf"(?:{start}(?:{_BEFORE_NOUN}) ){phrase} (\w+)")
        names = (
            "owner",
            "user",
            *self.roles,
            *(each.name for each in self.blueprint.entered if self._is_introduced_by(part, each)),
        )
        return bool(found) and any(map(Part(found[1]).mentions, names)) and not re.search(r"(?:ed|est)$|^un", phrase)

    def _meanings(self, phrase: str, part: Part, thing: Thing) -> dict[str, Callable[[], str]]:
        """A noun that is left over names something to store, and a model would take any field for it."""
        options: dict[str, Callable[[], str]] = {}
        start = "|^" * self._is_listed(part)
        is_noun = part.find(f"(?:(?:{_BEFORE_NOUN}) {start}){phrase}")
        if not (is_noun or self._only_describes(phrase, part)) and (
            thing.parents or self._is_introduced_by(part, thing)
        ):
            options[f"add {thing.name}"] = partial(str, f"adding to `{thing.table}`")
        for each in () if is_noun else self._fields_meant(thing):
            options[f"{thing.name}.{each.name}"] = partial(str, f"`{each.name}` of `{thing.table}`")
        if _FIELD_NAME.fullmatch(phrase):
            options[f"new {thing.name} field"] = partial(self._new_field, thing, phrase.replace(" ", "_"))
        return options

    def _fields_meant(self, thing: Thing) -> list[Field]:
        """What is done to a thing can be a flag, an amount, a time or a state of it, unless that has its own word."""
        fields = (each for each in thing.fields if each.choices or each.kind not in TEXTS)
        return [each for each in fields if not is_named(each.name, thing, self.parts)]

    def _is_introduced_by(self, part: Part, thing: Thing) -> bool:
        """Once a request has spoken of a thing, a later verb does something else to it than add it."""
        first = next((each for each in self.parts if not each.is_title and each.mentions(thing.name)), part)
        return first is part and (part.mentions(thing.name) or not part.find("them|it"))

    def _new_field(self, thing: Thing, name: str) -> str:
        field = add_field(thing, name, self.prompter.choose(f"{name} type?", KINDS), self.blueprint.things)
        return f"`{field.name}` of `{thing.table}`, which the caller gives"
