"""A design as a rules file. No model has a say here."""

import re
from collections.abc import Iterator
from itertools import count

from ....rules.format import quoted
from .blueprint import NUMBERS, Blueprint, Thing
from .flow import flow
from .operations import LABEL, Operations, declared, within_bounds

HEADER = "# These rules are derived from a design, which a small model made from the description above."
_ERRORS = {
    "SignInFirst": "401",
    "WrongPassword": '401 "The name or the password is wrong."',
    "InvalidAccount": '422 "A name is 1 to 30 lower-case letters and digits. A password has 10 characters or more."',
    "NotYours": '403 "Only its owner may change it."',
    "NotFound": "404",
    "Duplicate": '409 "There is one already."',
    "InUse": '409 "Something else refers to it."',
    "Full": '409 "There is no room for another."',
    "Overlap": '409 "That time is taken."',
    "WrongStep": '409 "That is not the next step."',
    "Expired": "410",
    "InvalidUrl": '422 "An address starts with http:// or https:// and has no spaces."',
    "OutOfRange": '422 "A value is too small, too large or too long."',
    "InvalidPeriod": '422 "A period ends after it starts."',
}
_ACCOUNTS = f"""
OPERATION register(name: str, password: Password) -> str "Open an account, and get a bearer token."
  ROUTE POST /users 201
  {LABEL}: IF not matches(name, "[a-z0-9]{{1,30}}") or len(password) < 10 THEN RAISES InvalidAccount
  {LABEL}: IF name in users THEN RAISES Duplicate
  {LABEL}: OTHERWISE result == token(name)
    DO users[name] = User(name=name, password=password)

OPERATION sign_in(name: str, password: Password) -> str "Get a bearer token."
  ROUTE POST /sessions
  {LABEL}: IF name not in users or not users[name].password.accepts(password) THEN RAISES WrongPassword
  {LABEL}: OTHERWISE result == token(name)"""


def rules_text(blueprint: Blueprint) -> str:
    things = [*blueprint.entered, *blueprint.logs]
    operations = [text for each in things for text in Operations(blueprint, each).texts()]
    body = "\n".join([_ACCOUNTS, *operations] if blueprint.has_accounts else operations)
    labels = count(1)
    sections = [
        [f"MODULE {blueprint.module} {quoted(blueprint.description)}"],
        [HEADER, *(f"# Assumption: {each}" for each in dict.fromkeys(blueprint.assumptions))],
        list(_entities(blueprint, things)),
        _errors(body),
        [f"I{number}: INVARIANT {each}" for number, each in enumerate(_invariants(things), 1)],
        [re.sub(f"(?m)^  {re.escape(LABEL)}:", lambda _: f"  R{next(labels)}:", body).strip()],
        list(flow(blueprint)),
    ]
    return "\n\n".join("\n".join(each) for each in sections if each) + "\n"


def _errors(operations: str) -> list[str]:
    raised = set(re.findall(r"RAISES (\w+)", re.sub(r" BECAUSE .*", "", operations)))
    return [f"ERROR {name} {rest}" for name, rest in _ERRORS.items() if name in raised]


def _entities(blueprint: Blueprint, things: list[Thing]) -> Iterator[str]:
    if blueprint.has_accounts:
        yield "ENTITY users: User(name: str, password: Password)"
    for thing in things:
        columns = ["code: str" if thing.has_code else "id: int AUTO"]
        if thing.is_log or blueprint.has_accounts:
            columns.append("time: datetime" if thing.is_log else "owner: str REFERENCES users")
        for parent in thing.parents:
            cascade = " CASCADE" if blueprint.cascades(thing, parent) else ""
            columns.append(f"{parent.reference}: {parent.key_type} REFERENCES {parent.table}{cascade}")
        yield f"ENTITY {thing.table}: {thing.record}({', '.join([*columns, *map(declared, thing.fields)])})"
    if blueprint.has_accounts:
        yield "CALLER users"


def _invariants(things: list[Thing]) -> Iterator[str]:
    """They let the solver show that a drafted action would take a number out of its bounds."""
    for thing in things:
        for field in thing.fields_of(*NUMBERS):
            if bounds := within_bounds(field, f"row.{field.name}"):
                yield f"all({bounds} for row in {thing.table}.values())"
