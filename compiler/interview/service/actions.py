"""A calculation that no standard feature gives: the model drafts it in Python, as a function of one row's fields."""

import re
from contextlib import suppress

from ..quantities import quantities
from ..small_model import operations
from ..small_model.selection import NoDraft
from .blueprint import NUMBERS, Action, Blueprint, Field, Thing
from .names import field_name
from .prompts import Prompter
from .wording import BEYOND, Part, is_standard, stem, stems_of

_ARITHMETIC = r"times|multipl\w+|divided|plus|minus|doubl\w+|halv\w+|half|calculat\w+|comput\w+|works? out"


def draft_action(part: Part, blueprint: Blueprint, prompter: Prompter) -> list[str] | None:
    """Adds the action, and returns where its rules depart from the words. None if the part is no such calculation."""
    thing = max(blueprint.entered, key=lambda each: (len(_inputs(each, part)), part.mentions(each.name)))
    inputs = _inputs(thing, part)
    if not (inputs and blueprint.has_accounts and _is_calculation(part)):
        return None
    purposes = _purposes(_names(thing, part, blueprint), inputs)
    if len(purposes) > 1 and part.find(_ARITHMETIC):  # It plainly is one, and a small model would still say otherwise.
        del purposes["something else"]
    if not (purpose := prompter.choose(f'"{part.text}" does what?', purposes)):
        return None
    name, changes = purpose
    with suppress(NoDraft):
        pools = operations.open_pools(f"{_signature(name, inputs, changes)}. {part.text}.", prompter.dialogue)
        draft, doubts = operations.choose(pools)
        if not (draft.module.lets or draft.module.errors):
            thing.actions.append(Action(draft.module.operations[0], changes))
            return doubts
    return None


def _is_calculation(part: Part) -> bool:
    return not (part.is_refused or BEYOND.search(part.text)) and bool(quantities(part.text) or part.find(_ARITHMETIC))


def _inputs(thing: Thing, part: Part) -> list[Field]:
    return [each for each in thing.fields_of(*NUMBERS, "bool") if part.mentions(each.name)]


def _names(thing: Thing, part: Part, blueprint: Blueprint) -> list[str]:
    """The words of the part that could name an action."""
    taken = stems_of(
        thing.name, *(each.name for each in thing.fields), *(each.operation.name for each in thing.actions)
    )
    words = re.findall(r"\b[a-z]{2,20}\b", re.sub(rf"\b(?:{_ARITHMETIC})\b", "", part.text.lower()))
    fresh = (each for each in words if not (is_standard(each) or stem(each) in taken))
    return [each for each in fresh if field_name(each, thing, blueprint.things) == each]


def _purposes(names: list[str], inputs: list[Field]) -> dict[str, tuple[str, Field | None] | None]:
    purposes: dict[str, tuple[str, Field | None] | None] = {"something else": None}
    purposes |= {f"works out {each}": (each, None) for each in names}
    return purposes | {f"changes {each.name}": (name, each) for name in names[:1] for each in inputs}


def _signature(name: str, inputs: list[Field], changes: Field | None) -> str:
    returns = changes.kind if changes else "Decimal" if any(each.kind == "Decimal" for each in inputs) else "int"
    return f"{name}({', '.join(f'{each.name}: {each.kind}' for each in inputs)}) -> {returns}"
