"""The order of the steps, and the question about a part of the request that none of them covers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ....core.errors import BlockedError
from ....core.text import printable
from ....rules.rewrite import Draft
from ...dialogue import Dialogue, Question
from .. import answers
from ..asking import BEYOND_RULES, MOST_ANSWERS
from ..small_model.brief import joined as as_sentences
from ..small_model.brief import short_sentences
from ..small_model.operations import describes_functions, no_function
from ..small_model.selection import Chosen
from .access import Access
from .actions import draft_action
from .assumptions import as_background, standing_assumptions
from .blueprint import Blueprint
from .codes import Codes
from .coverage import Coverage
from .features import add_features
from .names import module_name
from .prompts import Prompter
from .rules_text import HEADER, rules_text
from .spelling import spelt_out
from .things import find_roles, find_things
from .wording import PEOPLE, Part, background, is_standard, joined, read_parts, says, words_of

_MOST_PARTS = 30
_PROGRAM = re.compile(
    r"(?i)(?:editor|player|game|converter|compiler|interpreter|browser|generator|bot|crawler|scraper|engine|gui|cli)$"
)
_PRODUCT = re.compile(
    r"(?is)(?!.*(?:\bfunction\b|\w\())"
    r"(?:(?=.*\b(?:where|users?|lets?|track\w*|stor\w+|keeps?|app|service|api|backend)\b)"
    r"(?:(?:[\w']+ ){1,3}?an? |an? |users |let )"
    r"|.*\b(?:backend|crud|(?:their|my|our|your) own|theirs|other people'?s|keep track|per.user|private"
    r"|^(?:my|our) \w+:|(?:log|sign) in"
    r"|(?:log|record|track|save|store|post)s? (?:their|my|our))\b)"
)
_STORING = r"(?:record|stor|track|register|sav|log|keep)(?:e|es|s|ing|ging)?"
_SERVICE = rf"rest|api|backend|crud|database|endpoints?|service|their|{PEOPLE}"
_LEAVE_OUT = "leave it out"
_LEFT_OUT = re.compile(r'(?m)^# Assumption: You left out "(.*)"\.$')


def is_wanted(intent: str, dialogue: Dialogue) -> bool:
    """Whether the intent is for this route. A number in it makes it look like a function's, so then the model says."""
    if not describes_functions(intent):
        return True
    return bool(_PRODUCT.match(spelt_out(intent))) and _kind(Prompter(_on_one_line(intent), dialogue)) == "records"


def _on_one_line(intent: str) -> str:
    return spelt_out(as_sentences(short_sentences(intent)))


def design(intent: str, dialogue: Dialogue, left_out: Sequence[str] = ()) -> Chosen:
    """Raises BlockedError if the intent asks for no service that stores things."""
    request = _Request(_on_one_line(intent), list(left_out))
    for _ in range(2 * MOST_ANSWERS):
        blueprint, doubts, uncovered = _attempt(request, dialogue)
        if not uncovered:
            return Chosen(Draft(rules_text(blueprint)), doubts)
        request.settle(uncovered, blueprint, dialogue)
    raise BlockedError("Too many parts of this request have no rule.", BEYOND_RULES)


def is_designed(draft: Draft) -> bool:
    """Whether the rules are still just what their description gave, so that designing them anew loses nothing."""
    return HEADER in draft.text and not any(rule.because.startswith("Answer: this") for _, rule in draft.rules())


def redesign(draft: Draft, feedback: str, dialogue: Dialogue) -> Chosen:
    """The feedback joins the description."""
    changed = design(f"{draft.module.doc}\n{feedback}", dialogue, _LEFT_OUT.findall(draft.text))
    if changed.draft.text.partition("\nENTITY")[2] == draft.text.partition("\nENTITY")[2]:
        raise answers.UnclearAnswer("Those words changed nothing in the design.")
    return changed


@dataclass
class _Request:
    text: str
    left_out: list[str] = field(default_factory=list)
    answered: dict[str, str] = field(default_factory=dict)

    def parts(self) -> list[Part]:
        parts = read_parts(self.text)
        if len(parts) > _MOST_PARTS:
            raise BlockedError(
                f"A small model designs a service from at most {_MOST_PARTS} clauses.",
                "Shorten the request, or use a larger model: see --provider.",
            )
        runs = (parts[start:end] for start in range(len(parts)) for end in range(start + 1, len(parts) + 1))
        gone = {part for run in runs if printable(joined(run)) in self.left_out for part in run}
        return [each for each in parts if each not in gone]

    def settle(self, uncovered: list[Part], blueprint: Blueprint, dialogue: Dialogue) -> None:
        words = joined(uncovered)
        stored = (f"{each.table}({', '.join(field.name for field in each.fields)})" for each in blueprint.things)
        text = f'No rule covers "{words}". Leave it out, or say it in other words?\nSo far: {", ".join(stored)}.'
        answer = dialogue.ask_user(Question(text=text, choices=(_LEAVE_OUT,))).text
        if answers.is_skip(answer) or answers.bare(answer).lower() in (_LEAVE_OUT, "leave out"):
            self.left_out.append(printable(words))
        elif not (answers.is_yes(answer) or answers.is_no(answer)):
            start = self.text.index(uncovered[0].text)
            end = self.text.index(uncovered[-1].text, start) + len(uncovered[-1].text)
            self.text = self.text[:start] + " ".join(answers.bare(answer).split()) + self.text[end:]


def _kind(prompter: Prompter) -> str:
    return prompter.choose("Kind?", {each: each for each in ("records", "program", "unclear")}, keep=True)


def _kind_of(parts: Sequence[Part], prompter: Prompter) -> str:
    """A model takes a formal request for a program. The words themselves may say that it stores things."""
    if says(parts, _STORING) and says(parts, _SERVICE):
        return prompter.settle("Kind?", "records")
    return _kind(prompter) if parts else "unclear"


def _require_service(parts: Sequence[Part], prompter: Prompter) -> None:
    is_program = any(each.is_title and _PROGRAM.fullmatch(each.text.split()[-1]) for each in parts[:1])
    kind = "program" if is_program else _kind_of(parts, prompter)
    if kind == "program":
        raise BlockedError("Rules describe functions, and services that store things. This is neither.", BEYOND_RULES)
    if kind != "records":
        raise no_function()


def _attempt(request: _Request, dialogue: Dialogue) -> tuple[Blueprint, list[str], list[Part]]:
    """The design, the doubts about its calculations, and the first run of parts that it does not cover."""
    parts, prompter = request.parts(), Prompter(request.text, dialogue, request.answered)
    _require_service(parts, prompter)
    roles = find_roles(read_parts(request.text), prompter)
    blueprint = _standard_design(parts, roles, prompter)
    doubts: list[str] = []
    runs = (list(run) for fits, run in groupby(parts, Coverage(blueprint, parts, roles, prompter).covers) if not fits)
    for run in runs:
        whole = Part(joined(run), is_refused=any(each.is_refused for each in run))
        if (found := draft_action(whole, blueprint, prompter)) is None:
            return blueprint, doubts, run
        doubts += found
    blueprint.assumptions[:0] = standing_assumptions(blueprint, parts, roles)
    blueprint.assumptions += [as_background(each) for each in [background(request.text)] if each]
    blueprint.assumptions += [f'You left out "{each}".' for each in request.left_out]
    return blueprint, doubts, []


def _standard_design(parts: Sequence[Part], roles: Sequence[str], prompter: Prompter) -> Blueprint:
    if not (things := find_things(parts, roles, prompter)):
        raise no_function()
    title = [word for each in parts[:1] if each.is_title for word in words_of(each.text) if not is_standard(word)]
    blueprint = Blueprint(module_name(title, things[0]), prompter.text, things)
    Codes(blueprint, parts, roles, prompter).give()
    add_features(blueprint, parts, prompter)
    if blueprint.has_accounts:
        Access(blueprint, parts, roles, prompter).open_up()
    return blueprint
