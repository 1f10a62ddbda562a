"""Who may reach what. All is private, and a model can open something only where the request gives grounds for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse

from ...dialogue import Question
from .. import answers
from ..quantities import quantities
from .blueprint import Blueprint, Readers, Thing
from .prompts import Prompter
from .wording import CHANGING, Part

_OTHERS = (
    r"others|other (?:users?|people|members?|\w+(?='| can| may))|each other(?:'s)?|one another(?:'s)?"
    r"|(?:every|any)(?:one|body)(?: else)?'s"
)
_READING = r"see|sees|views?|reviews?|reads?|brows\w+|search\w*|filter\w*"
_ALL = r"(?:any|every)(?:one|body)"
_UNSIGNED = r"without (?:an account|(?:log|sign)\w* ?(?:in|up))|no (?:login|account|sign-?in)(?: needed| required)?"
_ALL_READ = (
    rf"{_ALL}(?= (?:\w+ ){{0,4}}(?:{_READING}|look|rates?)\b(?! (?:\w+ )?(?:their|his|her)))"
    rf"|(?:visible|readable|viewable|open|shown|seen|read|viewed|available|accessible) (?:to|by) (?:{_ALL}|all)"
)
_PUBLIC = (
    rf"public(?:ly)?|{_OTHERS}|community|brows\w+(?! (?:their|them|by|my|our))"
    rf"|shar(?:e|es|ing)|publish\w*|leaderboards?|forum|marketplace|{_ALL_READ}|(?:{_READING})(?= .*(?:{_UNSIGNED}))"
)
_SOCIAL = r"(?:up)?vot(?:e|es|ing)|likes|(?<=can )like|rsvps?|bids?|(?:one \w+|once) per (?:user|person)"
"""It makes no sense on one's own things."""
_RESPONSE = rf"{_SOCIAL}|comment\w*|reserv\w+|bookings?|join\w*|appl(?:y|ies)|attend\w*|signs? up for"
_PUBLISHED = re.compile("comment|review|rating|reply|answer|post|bid")
_NOT = r"cannot|\w+n't|never|not|without"
_WHOSE = (
    r"only (?:they|them|i|(?:its|their|the) (?:own\w*|author|creator|poster))"
    r"|only (?:the (?:user|person|one) who|whoever) \w+"
    r"|(?:no ?one|nobody) else"
    r"|(?:only|just) (?:[a-z]+ ){0,4}(?:(?:their|your|my|his|her)(?: own)?|theirs|yours|mine)"
    r"|(?:their|your|my) own(?: \w+)? only|only (?:\w+ )?(?:to|by) (?:them|me|you|its owner|the (?:owner|author))"
    rf"|(?:must |should )?(?:{_NOT}|no|noone|nobody|hidden|kept) (?:[a-z]+ ){{1,5}}"
    r"(?:(?:any|some)(?:one|body) else|each other|one another|other \w+|others|another \w+)(?:'s?)?"
    rf"|(?:others|other \w+) (?:must |should )?(?:{_NOT})"
)
_PRIVATE = r"private(?:ly)?|personal|confidential|secret(?! link| key)|for (?:themselves|myself)"


def _admits_guests(part: Part) -> bool:
    is_for_users = part.find(r"(?:sign|logg)ed.in|registered|members?")
    is_for_all = part.find(rf"public(?:ly)?|publish\w*|{_ALL_READ}") and not is_for_users
    return bool(is_for_all or (part.find(_UNSIGNED) and part.find(_READING)))


@dataclass
class Access:
    blueprint: Blueprint
    parts: Sequence[Part]
    roles: Sequence[str]
    prompter: Prompter

    def open_up(self) -> None:
        for part in self.parts:
            if part.find(_WHOSE):
                words = part.matching(f"{_WHOSE}|visible|viewable|readable|(?<=only )(?:be )?seen")
                part.taken.update(filterfalse(quantities, words), part.matching("one another|no one"))
        for thing in self.blueprint.entered:
            self._let_others_add(thing)
        for thing in self.blueprint.entered:
            if self._grounds(_PUBLIC, [thing]):
                self._let_others_read(thing)
        self.blueprint.admits_guests = any(map(_admits_guests, self.parts))
        self._hold_words_to_access()

    def _hold_words_to_access(self) -> None:
        is_shared = any(each.is_public or each.has_code for each in self.blueprint.things)
        for part in self.parts:
            (part.taken if is_shared else part.missed).update(part.matching(_PUBLIC))
            part.taken |= part.matching(_UNSIGNED) if is_shared and part.find(_READING) else set()
            part.is_refused = self._wants_cascade(part)
        for part in self._about_others():
            part.is_refused |= not is_shared or self._needs_rights(part)

    def _wants_cascade(self, part: Part) -> bool:
        """Whether it has a deletion take along rows that other users may own."""
        is_asked = part.find(r"(?:delet|remov)\w+ .* (?:delet|remov)\w+ (?:all )?(?:its|their)")
        children = (each for each in self.blueprint.entered if is_asked and part.mentions(each.name))
        return any(not self.blueprint.cascades(each, parent) for each in children for parent in each.parents)

    def _about_others(self) -> Sequence[Part]:
        """The parts from where a second kind of user comes in."""
        second = (each for each in self.parts if any(map(each.mentions, self.roles[1:])) or each.find(_OTHERS))
        first = next((each for each in second if not (each.is_title or each.find(_WHOSE))), None)
        return self.parts[self.parts.index(first) :] if first else ()

    def _needs_rights(self, part: Part) -> bool:
        """Whether, by this design, the part would have them change what is not theirs."""
        things = self.blueprint.entered
        if part.find(f"their|own|yours|{_WHOSE}"):
            return False
        is_about_field = any(part.mentions(each.name) and not part.find(_READING) for t in things for each in t.fields)
        return bool(part.find(CHANGING)) or (is_about_field and not any(each.hosts for each in things))

    def _grounds(self, pattern: str, things: Sequence[Thing]) -> bool:
        """Whether the request's words allow anyone to read those things."""
        affirming = (each for each in self.parts if not each.matching(_NOT) - each.matching(_UNSIGNED))
        is_said = any(each.matching(pattern) - each.matching(_WHOSE) for each in affirming)
        return is_said and not any(map(self._is_secret, things))

    def _is_secret(self, thing: Thing) -> bool:
        """A part that asks for privacy and names no thing speaks of all."""
        for part in self.parts:
            if part.find(_PRIVATE) or (part.find(_WHOSE) and not part.find(CHANGING)):
                named = self._spoken_of(part)
                if thing in named or not named:
                    return True
        return False

    def _spoken_of(self, part: Part) -> list[Thing]:
        """A relative clause speaks of what the part before it names."""
        named = [each for each in self.blueprint.things if part.mentions(each.name)]
        if named or part.joint.strip(", ") not in ("that", "which") or part is self.parts[0]:
            return named
        return self._spoken_of(self.parts[self.parts.index(part) - 1])

    def _is_possessed(self, thing: Thing) -> bool:
        """As in "my clients and their bookings", where a booking is no call for others to add."""
        found = (each for part in self.parts for each in re.findall(r"(?i)\b(?:my|our|their)(?: \w+){1,3}", part.text))
        return any(Part(each).mentions(thing.name) for each in found)

    def _let_others_add(self, thing: Thing) -> None:
        if not thing.parents or not (thing.once_for or thing.capacity or thing.period or self._may_be_open(thing)):
            return
        if self._has_grounds_to_add(thing) or self._user_opens(thing):
            thing.is_open, thing.readers = True, self._readers(thing)
            for each in thing.ancestors:
                each.readers = "anyone"
            for part in self.parts:
                part.take(_RESPONSE)

    def _has_grounds_to_add(self, thing: Thing) -> bool:
        is_own = len(self.roles) < 2 and any(map(self._is_possessed, thing.ancestors))
        return self._grounds(f"{_PUBLIC}|{_SOCIAL if is_own else _RESPONSE}", thing.ancestors)

    def _may_be_open(self, thing: Thing) -> bool:
        """The model is asked, unless the request has others do it."""
        is_personal = self._is_secret(thing) or thing.name in ("review", "rating")
        if re.fullmatch(f"{_SOCIAL}|like", thing.name) or (is_personal and self._grounds(_PUBLIC, thing.ancestors)):
            return True
        for part in self._about_others():
            if part.mentions(thing.name) or any(thing.name.startswith(each[:4]) for each in part.matching(_RESPONSE)):
                return not part.find(_READING) or self._model_opens(thing)
        return self._model_opens(thing)

    def _model_opens(self, thing: Thing) -> bool:
        parent = thing.parents[0].name
        options = {f"the {parent}'s owner": False, "other people": True}
        return self.prompter.choose(f"Who adds a {thing.name} to a {parent}?", options)

    def _user_opens(self, thing: Thing) -> bool:
        """With two kinds of user, keeping each to their own things is safe but is hardly what was meant."""
        parents = " and ".join(each.table for each in thing.parents)
        question = Question(
            text=f"May users add {thing.table} to other users' {parents}? Every user could then read all {parents}.",
            choices=("no", "yes"),
            suggested="no" if len(self.roles) < 2 else None,
        )
        return answers.is_yes(self.prompter.ask_user(question))

    def _readers(self, thing: Thing) -> Readers:
        if self._is_secret(thing):
            return "owner"
        if _PUBLISHED.fullmatch(thing.name):
            return "anyone"
        looking = (each for each in self.parts if each.find(_READING) and not each.find("own"))
        is_shown = any(each.find("who") or (each.mentions(thing.name) and not each.find("their")) for each in looking)
        return "parent's owner" if is_shown else "owner"

    def _let_others_read(self, thing: Thing) -> None:
        if thing.is_open or thing.is_public or not all(each.is_public for each in thing.parents):
            return
        if self.prompter.choose(f"Who sees a {thing.name}?", {"only its owner": False, "everyone": True}):
            thing.readers = "anyone"
