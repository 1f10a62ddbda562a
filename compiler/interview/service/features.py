"""The standard features that words can ask for. The words pick the feature, and the model only what it applies to."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from ..quantities import Quantity, quantities
from .blueprint import NUMBERS, TEXTS, TIMES, Blueprint, Field, Kind, Thing, View
from .names import thing_name
from .prompts import Prompter
from .things import MOST_THINGS, add_field, link
from .wording import COUNTING, Part, is_standard, stems_of, words_of

T = TypeVar("T")

_PERIOD = (
    r"(?:dai|week|month|year)ly|(?:per|each|by|every|a|any|this) (?:day|week|month|year)|date range|over time|period"
    r"|between (?:any )?(?:two )?(?:dates|days|times)"
)
_RANGE = r"\d+ ?(?:to|and|-) ?\d+|one to (?:five|ten)|out of (?:\d+|five|ten)"
_BOUND = r"(?:at (?:most|least)|up to|no (?:more|longer) than|max(?:imum)?(?: of)?|min(?:imum)?(?: of)?) \d+"
_MARKING = (
    r"(?:mark|tick|check|flag)\w* (?:\w+ ){0,3}?(?:as [a-z]{3,20}|done|completed?|finished)"
    r"|(?:mark|flag)(?:s|ed|ing)? (?:\w+ ){0,3}?(?:[a-z]{2,18}ed|paid|read|sold|seen|sent|taken|lost|found|bought)"
    r"|(?:tick|check|cross)\w* (?:\w+ ){0,2}off (?:once|when) [a-z]{3,20}"
)
_RESPONSE = r"(?:up)?vot(?:e|es|ing)|rsvps?|likes|(?<=can )like|comments?"
_LATEST = r"(?:newest|latest|most recent) (?:\w+ )?first|reverse chronological(?:ly| order)?"
_ORDER = (
    rf"{_LATEST}|(?:oldest|earliest|soonest|cheapest|lowest|highest|best|biggest) (?:\w+ )?first|alphabetical(?:ly)?"
    r"|(?:sort(?:s|ed|able|ing)?|ordered) (?:\w+ ){0,3}by(?: [a-z]{3,}est)?|in (?:\w+ )?order(?: of)?"
)
_RELATION = r"(?:who|which \w+) (?:(?:has|have|is|are|was|currently) )*(?P<verb>[a-z]{2,16})(?:ed|ing) (?:which|what)"
_SUBJECT = re.compile(r"\b(?:the|an?|its|their) ([a-z]{3,16})\b|^([a-z]{3,16}) (?=never|can|must|should|may|from|of)")
_NEGATIVE = r"(?:go(?:es|ing)? |drop(?:s|ping)? |fall(?:s|ing)? )?(?:negative|below (?:zero|0))|overdra\w+"


@dataclass
class _Wish:
    """A part of the request. Each method gives it one feature, and returns False if the design has no place for it."""

    part: Part
    blueprint: Blueprint
    prompter: Prompter

    def relation(self) -> bool:
        """As in "who has borrowed which book". Models often leave out the table that this needs."""
        ends, found = self._things, self.part.find(_RELATION)
        if found and len(ends) < 3 and not any(each.fields_of(*TIMES) for each in ends if each.parents):
            for each in ends:
                each.parents = []
            name = thing_name(f"{found['verb'].lower()}ing")
            self.blueprint.things.append(Thing(name, [Field("day", "date")], ends))
        return any(each.parents for each in self._things)

    def response(self) -> bool:
        """What users do to a thing needs a table. Models leave it out, or make it a number that the caller gives."""
        word = (self.part.find(_RESPONSE) or [""])[0].lower()
        name = re.sub("ing$", "e", word).removesuffix("s")
        if any(name.removeprefix("up") in each.name for each in self._things):
            return True
        if name == "comment" and not self.part.find(r"(?:can|may|and|others) comment|comments? on"):
            return any(self.part.mentions(each.name) for _, each in self._fields(*TEXTS).values())
        return len(self._things) < MOST_THINGS and self._add_response(name)

    def _add_response(self, name: str) -> bool:
        if not (parent := self._pick({each.name: each for each in self._things})):
            return False
        parent.fields = [each for each in parent.fields if name.removeprefix("up") not in each.name]
        thing = Thing(thing_name(name), [Field("text", "str")] * (name == "comment"), [parent])
        self.blueprint.things.append(thing)
        return name == "comment" or self._show(thing, View("count", self.part.text, None, parent))

    def order(self) -> bool:
        fields = self._fields("str", *NUMBERS, *TIMES)
        named = {name: each for name, each in fields.items() if self.part.mentions(each[1].name)}
        if not named and self.part.find(f"{_LATEST}|oldest"):
            return self._order_by_age()
        kinds = ("str",) if self.part.find("alphabetical(?:ly)?") else (*NUMBERS, *TIMES)
        if not (chosen := self._pick(named or self._fields(*kinds))):
            return False
        chosen[0].order = (
            chosen[1].name,
            bool(self.part.find(f"{_LATEST}|(?:high|b|bigg|heavi|long|larg|tall)est|descending")),
        )
        self.part.take("descending|ascending")
        return self._restricts(chosen[0], "order")

    def _order_by_age(self) -> bool:
        """By a thing's own day if it has one, and else as the rows were added."""
        for thing in [each for each in self._things if self.part.mentions(each.name)] or self._things:
            times = [each.name for each in thing.fields_of(*TIMES)] or ["id"] * (not thing.has_code)
            if not times:
                return False
            thing.order = times[0], bool(self.part.find(_LATEST))
            self._restricts(thing, "order")
        return True

    def once(self) -> bool:
        for each in self._things:
            if len(each.parents) == 2 and all(self.part.mentions(parent.name) for parent in each.parents):
                each.is_pair = True
                return self._restricts(each, "is_pair")
        return self._once_per_user()

    def _once_per_user(self) -> bool:
        options = {f"{each.name} per {up.name}": (each, up) for each in self._things for up in each.ancestors}
        if self.part.find(_PERIOD) or not (chosen := self._pick(options, by_words=False)):
            return False
        thing, parent = chosen
        link(thing, parent)
        thing.once_for = parent if parent in thing.parents else None
        return bool(thing.once_for) and self._restricts(thing, "once_for")

    def capacity(self) -> bool:
        if not (chosen := self._pick(self._links(self._things))):
            return False
        thing, parent = chosen
        sizes = [each for each in parent.fields_of("int") if re.search("capa|max|seat|spot|place|limit", each.name)]
        thing.capacity = parent, sizes[0] if sizes else self._add(parent, "capacity", "int")
        return self._restricts(thing, "capacity")

    def period(self) -> bool:
        timed = [each for each in self._things if each.fields_of(*TIMES)]
        if not (chosen := self._pick(self._links(timed) or self._links(self._things), by_words=False)):
            return False
        thing, parent = chosen
        times = max(map(thing.fields_of, TIMES), key=len)
        if len(times) < 2:
            thing.fields = [each for each in thing.fields if each.kind not in TIMES]
            times = [self._add(thing, "start", "datetime"), self._add(thing, "end", "datetime")]
        thing.period = parent, times[0], times[1]
        return self._restricts(thing, "period")

    def span(self) -> bool:
        for thing in self._things:
            times = max(map(thing.fields_of, TIMES), key=len)
            if len(times) == 2 and "start" in times[0].name and "end" in times[1].name:
                thing.span = times[0], times[1]
                return self._restricts(thing, "span")
        return False

    def expiry(self) -> bool:
        """Only what is opened by a code can expire. Elsewhere such a time is a field like any other."""
        for thing in (each for each in self._things if each.has_code):
            thing.fields = [each for each in thing.fields if not each.name.startswith("expir")]
            thing.expiry = self._add(thing, "expires", "datetime")
            return self._restricts(thing, "expiry")
        return bool(self.part.find("expiring")) and any("expir" in name for name in self._fields(*TIMES))

    def bounds(self) -> bool:
        is_length = self.part.find("characters?|letters")
        limits = _limits(self.part, quantities(self.part.text))
        is_of_things = self.part.find(_PERIOD) or any(
            self.part.find(rf"\d+ (?:\w+ )?{each.table}") for each in self._things
        )
        if (
            not limits
            or is_of_things
            or not (chosen := self._pick(self._fields(*TEXTS) if is_length else self._numbers()))
        ):
            return False
        thing, field = chosen
        field.low, field.high = limits.get(">=", field.low), limits.get("<=", field.high)
        self.part.take("characters?|letters|long|stars?|points|scale|between")
        return self._restricts(thing, field)

    def counter(self) -> bool:
        """A number that merely cannot be negative needs no route to count with."""
        if not (chosen := self._pick(self._numbers())):
            return False
        thing, field = chosen
        field.is_counter, field.low = field.is_counter or not self.part.find("be negative|non-negative"), field.low or 0
        self.part.take("non")
        return self._restricts(thing, field)

    def unique(self) -> bool:
        if not (chosen := self._pick(self._fields(*TEXTS))):
            return False
        chosen[1].is_unique = True
        return self._restricts(*chosen)

    def steps(self) -> bool:
        states = {name: (thing, each) for name, (thing, each) in self._fields("str").items() if each.choices}
        if not (chosen := self._pick(states)):
            return False
        chosen[1].is_stepwise = True
        return self._restricts(*chosen)

    def flag(self) -> bool:
        """A flag or a state that the model has declared will do, whatever it is called."""
        mentioned = [each for each in self._things if self.part.mentions(each.name)] or self._things
        if not (thing := self._pick({each.name: each for each in mentioned})):
            return False
        if not any(each.kind == "bool" or each.choices for each in thing.fields):
            self._add(thing, words_of((self.part.find(_MARKING) or [""])[0])[-1], "bool")
        return True

    def truth(self) -> bool:
        return bool(self._fields("bool"))

    def count(self) -> bool:
        options: dict[str, tuple[Thing, Thing | None]] = {**self._links(self.blueprint.things)}
        if not self.blueprint.logs:
            options |= {f"all {each.table}": (each, None) for each in self._things if not each.parents}
        if not (chosen := self._pick(options, by_words=False)):
            return False
        thing, parent = chosen
        kinds = thing.fields_of("int", "str", "bool") if parent and self.part.find("results|tall(?:y|ies)") else []
        return self._show(thing, View("count", self.part.text, next(iter(kinds), None), parent))

    def total(self) -> bool:
        return self._view("total", *NUMBERS)

    def average(self) -> bool:
        return self._view("average", *NUMBERS)

    def ranking(self) -> bool:
        return self._view("ranking", *NUMBERS)

    def overdue(self) -> bool:
        return self._view("overdue", *TIMES)

    def upcoming(self) -> bool:
        return self._view("upcoming", *TIMES)

    def narrowing(self) -> bool:
        """A list can always be narrowed to one parent."""
        is_search = bool(self.part.find(r"search\w*|find\w*"))
        after = Part(re.split(r"(?i)\b(?:by|per|each)\b", self.part.text, maxsplit=1)[-1])
        fields = self._fields("str", "list[str]", "int", "bool", *TIMES)
        named = {name: each for name, each in fields.items() if after.mentions(each[1].name)}
        if not (chosen := self._pick(named or (self._fields("str") if is_search else {}))):
            return any(after.mentions(parent.name) for each in self._things for parent in each.parents)
        chosen[1].filter = _filter_of(chosen[1], is_search=is_search)
        self.part.take("keywords?|text")
        return True

    def grouping(self) -> bool:
        """What is kept by a field can be listed by it. The word may as well mean something else."""
        if self.part.find(f"by|{COUNTING}|totals?|averages?|sums?"):
            self.narrowing()
        return True

    def between_times(self) -> bool:
        viewed = self._viewed()
        for thing in viewed:
            (thing.fields_of(*TIMES) or [self._add(thing, "day", "date")])[0].filter = "within"
            self.blueprint.assumptions.append(f"A period of {thing.table} is asked for with `since` and `until`.")
        return bool(viewed) or self._qualifies_name() or self._keep_days()

    def _viewed(self) -> list[Thing]:
        """The things that the part has a view of, or else that it looks up."""
        viewed = [each for each in self._things if any(view.because == self.part.text for view in each.views)]
        if viewed or not self.part.find(r"between|range|filter\w*|look\w*|search\w*"):
            return viewed
        return [each for each in self._things if each.fields_of(*TIMES)] or self._things[-1:]

    def _qualifies_name(self) -> bool:
        """As in "monthly rent"."""
        found = self.part.find(r"(?:dai|week|month|year)ly (\w+)")
        names = (each.name for thing in self._things for each in (thing, *thing.fields))
        return bool(found) and any(map(Part(found[1]).mentions, names))

    def _keep_days(self) -> bool:
        """What is done each day is kept as dated rows."""
        if not self.part.find("daily|(?:each|every) day") or quantities(self.part.text):
            return False
        last = self._things[-1]
        if not (last.parents or last.fields_of(*TIMES)) and self.part.find("them|it"):
            self.blueprint.things.append(last := Thing(f"{last.name}_entry", parents=[last]))
        return bool(last.fields_of(*TIMES) or self._add(last, "day", "date"))

    @property
    def _things(self) -> list[Thing]:
        return self.blueprint.entered

    def _fields(self, *kinds: Kind) -> dict[str, tuple[Thing, Field]]:
        return {
            f"{thing.name}.{each.name}": (thing, each) for thing in self._things for each in thing.fields_of(*kinds)
        }

    def _numbers(self) -> dict[str, tuple[Thing, Field]]:
        """A model may leave out the number that is meant. The part names it, or else the thing that lacks one."""
        if (name := self._unknown_subject()) and (thing := self._pick({each.name: each for each in self._things})):
            return {name: (thing, self._add(thing, name, "int"))}
        for each in self._things:
            if each.parents and self.part.mentions(each.name) and not each.fields_of(*NUMBERS):
                self._add(each, "value", "int")
        return self._fields(*NUMBERS)

    def _unknown_subject(self) -> str:
        """As "stock" in "never lets the stock go below zero", if nothing has that name."""
        if any(self.part.mentions(field.name) for _, field in self._fields(*NUMBERS).values()):
            return ""
        cues = self.part.matching("|".join([*_FEATURES, "scale|range"]))
        names = Part(" ".join(each.name for thing in self._things for each in (thing, *thing.fields)))
        nouns = map("".join, _SUBJECT.findall(self.part.text.lower()))
        return next((each for each in nouns if not (each in cues or is_standard(each) or names.mentions(each))), "")

    def _links(self, things: Sequence[Thing]) -> dict[str, tuple[Thing, Thing]]:
        return {f"{each.name} per {parent.name}": (each, parent) for each in things for parent in each.parents}

    def _pick(self, options: Mapping[str, T], *, by_words: bool = True) -> T | None:
        """With `by_words`, the model chooses only among those that share the most words with the part."""
        shared = {name: len(stems_of(name) & stems_of(self.part.text)) * by_words for name in options}
        best = {name: each for name, each in options.items() if shared[name] == max(shared.values())}
        return self.prompter.choose(f'"{self.part.text}" is about?', best) if best else None

    def _add(self, thing: Thing, name: str, kind: Kind) -> Field:
        return add_field(thing, name, kind, self.blueprint.things)

    def _restricts(self, thing: Thing, subject: object) -> bool:
        thing.because[subject] = self.part.text
        self.part.take_restriction()
        return True

    def _view(self, kind: Literal["total", "average", "ranking", "overdue", "upcoming"], *kinds: Kind) -> bool:
        chosen = self.blueprint.has_accounts and self._pick(self._fields(*kinds), by_words=False)
        return bool(chosen) and self._show(chosen[0], View(kind, self.part.text, chosen[1]))

    def _show(self, thing: Thing, view: View) -> bool:
        if all((each.kind, each.field, each.parent) != (view.kind, view.field, view.parent) for each in thing.views):
            thing.views.append(view)
        return True


def _filter_of(field: Field, *, is_search: bool) -> Literal["exact", "within"]:
    is_whole_text = field.kind == "str" and (field.choices or not is_search)
    return "exact" if is_whole_text or field.kind in ("int", "bool") else "within"


def _limits(part: Part, numbers: list[Quantity]) -> dict[str, int]:
    """Empty unless every number of the part is a whole bound."""
    if len(numbers) == 1 and part.find("out of"):
        return {">=": 0, "<=": math.floor(numbers[0].value)}
    limits = {each.operator: int(each.value) for each in numbers if each.value.denominator == 1 and not each.is_percent}
    is_whole = len(limits) == len(numbers) and set(limits) <= {">=", "<="}
    return limits if is_whole and limits.get(">=", -math.inf) < limits.get("<=", math.inf) else {}


_FEATURES: dict[str, Callable[[_Wish], bool]] = {
    _RELATION: _Wish.relation,
    _RESPONSE: _Wish.response,
    _ORDER: _Wish.order,
    r"once(?! [a-z]+(?:ed|ght|ne|id)\b)|twice|(?:only |at most |a single |exactly )?one \w+ (?:per|each)": _Wish.once,
    r"full(?! of| name| text| address| list| history)|fills? up|sold out|over-?book\w*"
    r"|limited(?: number of)?|capacity limits?"
    r"|(?:max(?:imum)?|fixed) (?:number of|capacity)"
    r"|(?:up to|exceed\w*|beyond|over|reach\w*) (?:\w+ |\w+'s ){0,3}(?:capacity|limit)": _Wish.capacity,
    r"overlap\w*|double[- ]?book\w*|clash\w*|conflict\w*"
    r"|(?:at )?the same time|already (?:booked|taken|reserved)": _Wish.period,
    r"end(?: \w+){0,3} (?:not|never|cannot|\w+n't) (?:\w+ )?before (?:the |its )?start\w*": _Wish.span,
    r"expir\w+": _Wish.expiry,
    f"{_RANGE}|{_BOUND}": _Wish.bounds,
    rf"{_NEGATIVE}|restock\w*|deposit\w*|withdraw\w*|(?:in|de)cre(?:ment|as)\w+|adjust\w*": _Wish.counter,
    r"unique|duplicates?": _Wish.unique,
    r"(?:mov|progress|advanc|go)\w* (?:\w+ ){0,3}(?:from|through)": _Wish.steps,
    _MARKING: _Wish.flag,
    r"yes(?:/| or )no|true(?:/| or )false": _Wish.truth,
    COUNTING: _Wish.count,
    r"totals?|totall?ed|sums?|how much": _Wish.total,
    r"averages?|mean": _Wish.average,
    r"leaderboards?|rank\w*|highest|top": _Wish.ranking,
    r"overdue|past due": _Wish.overdue,
    r"upcoming": _Wish.upcoming,
    r"search\w*|filter\w*|find\w*"
    r"|(?:look\w* (?:\w+ )?up|list\w*|brows\w+|totals?|group\w*) (?:\w+ ){0,3}(?:by|per)": _Wish.narrowing,
    r"by|(?:per|(?:for|in|of) each)(?! user| person)|each(?= \w+ ha(?:s|ve))": _Wish.grouping,
    _PERIOD: _Wish.between_times,
}
"""In the order in which they are tried. Words that one has taken ask for no later one."""


def add_features(blueprint: Blueprint, parts: Sequence[Part], prompter: Prompter) -> None:
    for part in parts:
        for cue, give in _FEATURES.items():
            words = part.matching(cue)
            if words - part.taken:
                (part.taken if give(_Wish(part, blueprint, prompter)) else part.missed).update(words)
