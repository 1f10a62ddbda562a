"""The first steps: who signs in, what is stored, and each thing's fields and links."""

import re
from collections.abc import Iterable, Sequence

from .blueprint import Field, Kind, Thing
from .names import field_name, thing_name
from .prompts import Prompter, alternatives
from .wording import RESTRICTING, Part, is_standard, singular, stem, stems_of, words_of

MOST_THINGS = 4
_MOST_PARENTS = 2
_ENOUGH_FIELDS = 4
"""Beyond this many, few are kept that the request does not name, since each costs time in every build."""
_NAME = r"[a-z][a-z_]{1,24}"
_NAME_GRAMMAR = "[a-z] [a-z_]{1,24}"
KINDS: dict[str, Kind] = {"str": "str", "int": "int", "float": "Decimal", "bool": "bool", "url": "url"}
KINDS |= {"datetime": "datetime", "date": "date", "list": "list[str]"}
_FIELD = rf"({_NAME}): ?({'|'.join(KINDS)})\b"
_SUBJECT = re.compile(
    r"(?i)(?:^|\b(?:lets?|letting|allows?|allowing|enables?|helps?|for) )"
    r"(?:(?:(?:each|every|an?|the|any|only|their|other|registered) )+|[a-z]+(?<!s) (?=\w+(?:[eo]rs|ists|[ae]nts) ))?"
    r"([a-z]+)(?<!ing) "
    r"(?!(?:by|per|of|for|in|on|from|or|is|are|has|holds|contains|them|it|the|an?|each|every|me|their|all)\b)[a-z]"
)
_DERIVED = re.compile(
    r"id|\w+_ids?|(?:created|updated|modified|deleted)(?:_\w+)?|creation_\w+|timestamp|password\w*|user_?name|user|owner|(?:created|posted|added)_by"
    r"|num_\w+|(?:average|avg)_\w+"
)
_OWNER = ("author", "creator", "poster")
"""The caller could name anyone in such a field. It is kept only where the request asks for it."""
_VIEW = re.compile(r"(?:\w+_)?(?:analytic|stat|statistic|total|summary|leaderboard|ranking)")
_STATE = re.compile(r"(?:\w+_)?(?:status|state|stage)")


def find_roles(parts: Sequence[Part], prompter: Prompter) -> list[str]:
    """The request's own words for those who sign in. Only a word in a subject's place can be one."""
    found = (each.lower() for part in parts if _may_have_subject(part) for each in _SUBJECT.findall(part.text))
    words = list(dict.fromkeys(each for each in found if not (is_standard(each) or RESTRICTING.fullmatch(each))))
    if not words:
        return []
    one, pattern = alternatives([*words, "users"]), f"(?:{'|'.join(words)}|users)"
    form = f"some of: {', '.join(words)}, users"
    reply = prompter.ask("Who signs in?", f'{one} (", " {one}){{0,2}}', f"{pattern}(?:, {pattern})*", form, keep=True)
    return list(dict.fromkeys(singular(each) for each in reply.split(", ") if each in words))


def _may_have_subject(part: Part) -> bool:
    has_none = part.joint.strip(", ") in ("that", "which", "with", "whose") and not part.find(
        "lets?|allows?|enables?|helps?"
    )
    return not (part.is_title or has_none)


def find_things(parts: Sequence[Part], roles: Sequence[str], prompter: Prompter) -> list[Thing]:
    grammar = f'{_NAME_GRAMMAR} (", " {_NAME_GRAMMAR}){{0,{MOST_THINGS}}}'
    reply = prompter.ask("Things?", grammar, rf"{_NAME}(?:, {_NAME})*(?=\.?$)", "names and commas", keep=True)
    things = _things_of(reply, parts, roles)
    fields = {thing: _ask_for_fields(name, prompter) for name, thing in things.items()}
    for name in [each for each, thing in things.items() if _is_field_twice(each, fields[thing], fields.values())]:
        del fields[things.pop(name)]
    for thing, said in fields.items():
        _take_keys(thing, said, things)
    for thing, said in fields.items():
        _take_fields(thing, [each for each in said if each[0] not in roles], things, parts)
    return _completed(list(things.values()), prompter)


def _is_field_twice(name: str, own: list[tuple[str, Kind]], every: Iterable[list[tuple[str, Kind]]]) -> bool:
    """As `score(round_id)` beside `round(score)`. Taking the field for a link would leave the value no place."""
    is_empty = all(_DERIVED.fullmatch(each) for each, _ in own)
    return is_empty and any(each == name and kind != "list[str]" for said in every for each, kind in said)


def _things_of(reply: str, parts: Sequence[Part], roles: Sequence[str]) -> dict[str, Thing]:
    """By the model's names for them."""
    rows = (_row_name(each, parts) for each in reply.split(", "))
    names = dict.fromkeys(
        each for each in rows if len(each) > 1 and not (_is_account(each, roles) or _VIEW.fullmatch(each))
    )
    return {name: Thing(thing_name(name)) for name in list(names)[:MOST_THINGS]}


def _completed(things: list[Thing], prompter: Prompter) -> list[Thing]:
    for thing in [each for each in things[1:] if _is_only_a_field(each, things)]:
        things.remove(thing)
        add_field(things[0], thing.name, thing.fields[0].kind, things)
    for thing in things[1:]:
        _link_if_alone(thing, things, prompter)
    for thing in things:
        thing.fields += [] if thing.fields or thing.parents else [Field("name", "str")]
        _ask_for_states(thing, prompter)
    return things


def _is_only_a_field(thing: Thing, things: Sequence[Thing]) -> bool:
    """As `definition(definition)` beside `term`."""
    is_linked = thing.parents or any(thing in each.parents for each in things)
    return not is_linked and [each.name for each in thing.fields] == [thing.name]


def _row_name(table: str, parts: Sequence[Part]) -> str:
    """Models name a table after the whole service, as in `expense_tracker`."""
    name = singular(table.strip("_"))
    is_title = any(each.is_title and "_".join(words_of(each.text)).endswith(name) for each in parts)
    return re.sub(r"_(?:[a-z]+[eo]r|service|app|api|system|site)$", "", name) if is_title else name


def _is_account(name: str, roles: Sequence[str]) -> bool:
    return name in roles or name == "person" or "user" in name.split("_")


def _ask_for_fields(name: str, prompter: Prompter) -> list[tuple[str, Kind]]:
    one = f'{_NAME_GRAMMAR} ": " {alternatives(list(KINDS))}'
    form = f"`name: type` and commas, where a type is one of {', '.join(KINDS)}"
    reply = prompter.ask(f"{name} fields?", f'{one} (", " {one}){{0,6}}', f"{_FIELD}(?:, {_FIELD})*", form, keep=True)
    return [(each.strip("_"), KINDS[kind]) for each, kind in re.findall(_FIELD, reply)]


def _take_keys(thing: Thing, said: list[tuple[str, Kind]], things: dict[str, Thing]) -> None:
    """These links are the surest, so they are made first."""
    for name, _ in said:
        if name.endswith("_id") and (parent := _referred_to(name, thing, things)):
            link(thing, parent)


def _take_fields(thing: Thing, said: list[tuple[str, Kind]], things: dict[str, Thing], parts: Sequence[Part]) -> None:
    """A field that names another thing is a link. Keys, owners and what can be counted are Forge's to add."""
    own: dict[str, Kind] = {}
    for name, kind in said:
        if other := _referred_to(name, thing, things):
            link(*((thing, other) if name.endswith("_id") or name in things else (other, thing)))
        elif not _DERIVED.fullmatch(name) and (name not in _OWNER or is_named(name, thing, parts)):
            own[name] = kind
    for name in _worth_keeping(list(own), thing, parts):
        add_field(thing, name, own[name], list(things.values()))


def _referred_to(name: str, thing: Thing, things: dict[str, Thing]) -> Thing | None:
    """`room_id` may refer to `meeting_room`, and `num_comments` to `comment`."""
    base = singular(re.sub(r"_(?:ids?|count)$|^(?:num|total)_", "", name))
    alike = (each for key, each in things.items() if name.endswith("_id") and base in key.split("_"))
    found = things.get(base) or next(alike, None)
    return None if found is thing else found


def _worth_keeping(names: list[str], thing: Thing, parts: Sequence[Part]) -> list[str]:
    named = [each for each in names if is_named(each, thing, parts)]
    others = [each for each in names if each not in named][: max(_ENOUGH_FIELDS - len(named), 2)]
    return [each for each in names if each in named or each in others]


def is_named(name: str, thing: Thing, parts: Sequence[Part]) -> bool:
    own = " ".join(word for word in words_of(name) if stem(word) not in stems_of(thing.name))
    return any(part.mentions(own) for part in parts if not part.is_title)


def add_field(thing: Thing, name: str, kind: Kind, things: Sequence[Thing]) -> Field:
    is_address = kind == "str" and re.fullmatch(r"(?:\w+_)?(?:url|link|website)", name)
    new = Field(field_name(name, thing, things), "url" if is_address else kind)
    if old := next((each for each in thing.fields if each.name == new.name), None):
        return old
    thing.fields.append(new)
    return new


def link(child: Thing, parent: Thing) -> None:
    if parent not in child.parents and child not in parent.ancestors and len(child.parents) < _MOST_PARENTS:
        child.parents.append(parent)


def _link_if_alone(thing: Thing, things: list[Thing], prompter: Prompter) -> None:
    if thing.parents or any(thing in each.parents for each in things):
        return
    others = [each for each in things if each is not thing]
    options: dict[str, tuple[Thing, Thing] | None] = {"nothing": None}
    options |= {f"one {each.name} has many {thing.table}": (thing, each) for each in others}
    options |= {f"one {thing.name} has many {each.table}": (each, thing) for each in others}
    if chosen := prompter.choose(f"What links {thing.name}?", options):
        link(*chosen)


def _ask_for_states(thing: Thing, prompter: Prompter) -> None:
    for each in thing.fields_of("str"):
        values = _listed_values(each, thing, prompter.text)
        if not values and _STATE.fullmatch(each.name):
            grammar = f'{_NAME_GRAMMAR} (", " {_NAME_GRAMMAR}){{1,4}}'
            reply = prompter.ask(f"{each.name} values?", grammar, f"{_NAME}(?:, {_NAME})+", "names and commas")
            values = tuple(dict.fromkeys(reply.split(", ")))
        each.choices = values if len(values) > 1 else ()


def _listed_values(field: Field, thing: Thing, text: str) -> tuple[str, ...]:
    """As in "result (win/loss/draw)", or "a stage of either wet, dry or fired". An open list gives none."""
    word, value = field.name.rpartition("_")[2], r"[a-z]+(?: [a-z]+)??"
    listed = rf"{value}(?:(?:,? or |/|, ){value})+"
    found = re.search(
        rf"\b{word} (?:\(({listed})\)|(?:of|is|being) (?:either|one of) ({listed})(?=$|[.,;]| and ))", text.lower()
    )
    values = re.split(",? or |/|, ", found[1] or found[2]) if found and word != thing.name else []
    is_open = {"etc", "eg"}.intersection(values) or any(each.name in values for each in thing.fields)
    return () if is_open else tuple(dict.fromkeys(each.replace(" ", "_") for each in values))
