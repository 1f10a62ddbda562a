"""What is read from the rules about passwords."""

import pytest

from forge.rules.emit.service.passwords import Credential, PasswordCheck, credentials, password_check
from forge.rules.load import load

USERS = "ENTITY users: User(name: str, email: str, password: Password, pin: Password | None)"
BARE = "ENTITY users: User(name: str)\n"
LINKS = "\nENTITY links: Link(code: str, owner: str REFERENCES users, password: Password)"
PLAIN = "name in users and users[name].password.accepts(text)"


def module(declarations, condition, outcome="result == token(name)"):
    return load(f"""MODULE m
{declarations}
CALLER users
ERROR Denied 401
OPERATION sign_in(name: str, text: Password, device: str) -> str
  R1: IF device == "" THEN RAISES ValueError
  R2: IF {condition} THEN {outcome}
  R3: OTHERWISE RAISES Denied
""")


@pytest.mark.parametrize(
    ("let", "condition"),
    [
        ("", PLAIN),
        ("", "any(u.email == name.lower() and u.password.accepts(text) for u in users.values())"),
        ("", "name in users and users[name].email != device and users[name].password.accepts(text.strip())"),
        ("LET fits(u: User, given: str) = u.password.accepts(given)", "name in users and fits(users[name], text)"),
        ("LET fits(a: str, b: str) = a in users and users[a].password.accepts(b)", "fits(b=text, a=name)"),
        ("LET of(a: str) = users[a].password", "name in users and of(name).accepts(text)"),
    ],
)
def test_the_account_is_what_finds_the_stored_password(let, condition):
    found = module(f"{USERS}\n{let}", condition)
    assert password_check(found, found.operations[0]) == PasswordCheck(
        (("users", "password"),), ("name",), ("text",), ("Denied",)
    )


@pytest.mark.parametrize(
    ("rules", "wanted"),
    [
        ((USERS + LINKS, PLAIN), Credential("users", "name", ("password",))),
        ((USERS + LINKS, "name in users"), Credential("users", "name", ("password", "pin"))),
        (
            (BARE + "ENTITY logins: Login(name: str, password: Password)", PLAIN.replace("users", "logins")),
            Credential("logins", "name", ("password",)),
        ),
        (
            (
                BARE + "ENTITY logins: Login(email: str, by: str REFERENCES users, user: str REFERENCES users, "
                "password: Password)",
                PLAIN.replace("users", "logins"),
                "result == token(logins[name].user)",
            ),
            Credential("logins", "user", ("password",)),
        ),
        (
            (USERS + LINKS, PLAIN.replace("users", "links"), "result == token(links[name].owner) DO del links[name]"),
            Credential("users", "name", ("password", "pin")),
        ),
    ],
)
def test_only_a_password_that_signs_a_user_in_ends_tokens(rules, wanted):
    assert credentials(module(*rules)) == [wanted]
