"""A thing that is reached by a random code: where the code leads, and the log of its openings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .blueprint import Blueprint, Field, Thing
from .prompts import Prompter
from .things import is_named
from .wording import CHANGING, COUNTING, PEOPLE, Part, says

_CODE = (
    r"short(?:en\w*| (?:link|url|code|key)s?)|redirect\w*|slugs?"
    r"|(?:secret|share|shareable|unique|random) (?:link|key)s?"
    r"|(?<!identified )(?:by|via|through|gets?|returns?)(?: back)? (?:an?|its|the) (?:\w+ )?(?:link|code|url|key)"
)
_VISIT = r"click(?:s|ed)?|visit(?:s|ed)?|view(?:s|ed)|hits?|opened|followed|used"
_NAMES_CODE = re.compile("short|slug|^code|alias")
_LOG = re.compile(r"(?:\w+_)?(?:click|visit|view|hit|access|redirect|event|log)(?:_\w+)?")
_OWNING = rf"{PEOPLE}|their|my|private|personal|sign(?:s|ed)?[- ](?:in|up)|log ?in|{CHANGING}|lists?|manag\w+"


@dataclass
class Codes:
    blueprint: Blueprint
    parts: Sequence[Part]
    roles: Sequence[str]
    prompter: Prompter

    def give(self) -> None:
        """Such a thing needs no owner, unless the request speaks of people or of changes."""
        part, thing = says(self.parts, _CODE), self._candidate()
        if not (part and thing and self.prompter.confirms(f"Does each {thing.name} get a code to reach it by?")):
            return
        thing.has_code, thing.redirect, thing.because["has_code"] = True, self._destination(thing), part.text
        self._drop_codes(thing)
        self._keep_log(thing)
        for each in self.parts:
            each.take(rf"{_CODE}|{_VISIT}|codes?|links?|urls?|long|original|follow\w*|shar(?:e|es|ing)")
        is_owned = self.roles or says(self.parts, _OWNING)
        self.blueprint.has_accounts = bool(is_owned) or self.blueprint.entered != [thing]

    def _candidate(self) -> Thing | None:
        things = (each for each in self.blueprint.things if not _LOG.fullmatch(each.name))
        roots = (each for each in things if all(_NAMES_CODE.search(parent.name) for parent in each.parents))
        return max(roots, key=lambda each: bool(_addresses(each)), default=None)

    def _destination(self, thing: Thing) -> Field | None:
        addresses = _addresses(thing)
        return next((each for each in addresses if self.prompter.confirms(f"Does it redirect to {each.name}?")), None)

    def _drop_codes(self, thing: Thing) -> None:
        """The code and the counts are the service's to make. A model makes fields or a table of them."""
        thing.fields = [each for each in thing.fields if self._is_kept(each, thing)]
        if thing.redirect and _NAMES_CODE.search(thing.redirect.name):
            thing.redirect.name = "url"
        for each in [each for each in self.blueprint.things if each is not thing and _NAMES_CODE.search(each.name)]:
            self.blueprint.remove(each)

    def _is_kept(self, field: Field, thing: Thing) -> bool:
        if _NAMES_CODE.search(field.name) or re.search(f"count|{_VISIT}", field.name):
            return field is thing.redirect
        return field is thing.redirect or not thing.redirect or is_named(field.name, thing, self.parts)

    def _keep_log(self, thing: Thing) -> None:
        """Whatever a model calls the log, and however many tables it makes of it, there is one."""
        logs = [each for each in self.blueprint.things if _LOG.fullmatch(each.name)]
        for each in logs:
            self.blueprint.remove(each)
        if part := says(self.parts, f"{_VISIT}|{COUNTING}"):
            name = "click" if says(self.parts, "clicks?") else "visit"
            log = Thing(name, self._details(logs), [thing], is_log=True, because={"is_log": part.text})
            self.blueprint.things.append(log)

    def _details(self, logs: list[Thing]) -> list[Field]:
        texts = ((log, each) for log in logs for each in log.fields_of("str"))
        return list({each.name: each for log, each in texts if is_named(each.name, log, self.parts)}.values())


def _addresses(thing: Thing) -> list[Field]:
    return [each for each in thing.fields_of("url") if not each.name.startswith("short")]
