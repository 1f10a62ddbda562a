"""Who may reach what. All is private, and a model can open something only where the request gives grounds for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...dialogue import Question
from .. import answers
from .blueprint import Blueprint, Readers, Thing
from .prompts import Prompter
from .wording import CHANGING, Part

_OTHERS = r"others|other \w+|each other(?:'s)?|one another(?:'s)?"
_READING = r"see|sees|views?|reviews?|reads?|brows\w+|search\w*|filter\w*"
_PUBLIC = (
    rf"public(?:ly)?|(?:any|every)(?:one|body)|{_OTHERS}|community|brows\w+(?! (?:their|them|by))"
    r"|shar(?:e|es|ing)|publish\w*|leaderboards?|forum|marketplace"
)
_RESPONSE = r"comment\w*|(?:up)?vot(?:e|es|ing)|likes|rsvps?|bids?|reserv\w+|bookings?|join\w*|appl(?:y|ies)|attend\w*"
_PUBLISHED = re.compile("comment|review|rating|reply|answer|post|bid")
_WHOSE = (
    r"only (?:they|them|(?:its|their|the) (?:own\w*|author|creator))|only the (?:user|person|one) who \w+"
    r"|(?:no ?one|nobody) else"
    r"|only (?:\w+ ){0,4}their(?: own)?|their own(?: \w+)? only|only to (?:them|its owner)"
    r"|(?:cannot|can't|never|not) (?:\w+ ){1,3}(?:anyone else|each other|other \w+|others|another \w+)(?:'s?)?"
)
_PRIVATE = r"private(?:ly)?|personal|confidential"


@dataclass
class Access:
    blueprint: Blueprint
    parts: Sequence[Part]
    roles: Sequence[str]
    prompter: Prompter

    def open_up(self) -> None:
        for part in self.parts:
            if part.find(_WHOSE):
                part.take(f"{_WHOSE}|visible|viewable|readable")
        for thing in self.blueprint.entered:
            self._let_others_add(thing)
        for thing in self.blueprint.entered if self._grounds(_PUBLIC) else ():
            self._let_others_read(thing)
        self._hold_words_to_access()

    def _hold_words_to_access(self) -> None:
        is_shared = any(each.is_public or each.has_code for each in self.blueprint.things)
        for part in self.parts:
            (part.taken if is_shared else part.missed).update(part.matching(_PUBLIC))
        for part in self._about_others():
            part.is_refused = not is_shared or self._needs_rights(part)

    def _about_others(self) -> Sequence[Part]:
        """The parts from where a second kind of user comes in."""
        second = (each for each in self.parts if any(map(each.mentions, self.roles[1:])) or each.find(_OTHERS))
        first = next((each for each in second if not (each.is_title or each.find(_WHOSE))), None)
        return self.parts[self.parts.index(first) :] if first else ()

    def _needs_rights(self, part: Part) -> bool:
        """Whether, by this design, the part would have them change what is not theirs."""
        things = self.blueprint.entered
        if part.find(f"their|own|{_WHOSE}"):
            return False
        is_about_field = any(part.mentions(each.name) and not part.find(_READING) for t in things for each in t.fields)
        return bool(part.find(CHANGING)) or (is_about_field and not any(each.hosts for each in things))

    def _grounds(self, pattern: str) -> bool:
        is_secret = any(each.find(_PRIVATE) or (each.find(_WHOSE) and not each.find(CHANGING)) for each in self.parts)
        return not is_secret and any(each.matching(pattern) - each.matching(_WHOSE) for each in self.parts)

    def _let_others_add(self, thing: Thing) -> None:
        if not thing.parents or not (thing.once_for or thing.capacity or thing.period or self._may_be_open(thing)):
            return
        if self._grounds(f"{_PUBLIC}|{_RESPONSE}") or self._user_opens(thing):
            thing.is_open, thing.readers = True, self._readers(thing)
            for each in thing.ancestors:
                each.readers = "anyone"
            for part in self.parts:
                part.take(_RESPONSE)

    def _may_be_open(self, thing: Thing) -> bool:
        """The model is asked, unless the request has others do it."""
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
            text=f"May users add {thing.table} to other users' {parents}? Anyone could then read all {parents}.",
            choices=("no", "yes"),
            suggested="no" if len(self.roles) < 2 else None,
        )
        return answers.is_yes(self.prompter.dialogue.ask_user(question).text)

    def _readers(self, thing: Thing) -> Readers:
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
