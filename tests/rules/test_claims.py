"""A CALLER that is a record of claims."""

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.load import load
from forge.rules.state import context, is_command


def rules(fields="sub: str", caller="Claims", more=""):
    return f"""MODULE m
RECORD Access(roles: set[str], level: int | None)
RECORD Claims({fields})
ENTITY notes: Note(id: int, owner: str)
CALLER {caller}
OPERATION who() -> bool
  ROUTE GET /me
  R1: ALWAYS result == (caller is None)
{more}"""


def test_the_caller_is_the_record_or_none_and_no_token_is_issued():
    module = load(rules('sub: str, kind: Literal["a"], by: dict[str, list[int]] | None = None', more="LET token = 1"))
    assert (module.caller, str(context(module, module.operation("who"))[-1])) == ("", "caller: Claims | None")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rules("exp: int"), "checks the claim `exp` itself"),
        (rules("sub: int"), "`sub` is a text"),
        (rules("limit: Decimal"), "cannot carry Decimal"),
        (rules("by: dict[int, str]"), "cannot carry dict"),
        (rules("word: Password"), "cannot carry Password"),
        (rules("email: str | None"), "`email` is optional"),
        (rules("realm_access: Access"), "`level` is optional"),
        (rules("sub: Text"), "Text"),
        (rules(caller="Note"), "Unknown table `Note`"),
        (rules(more='OPERATION f() -> str\n  R2: ALWAYS result == token("a")'), "`token`"),
        (rules(more='FLOW "f"\n  STEP who() AS "ann"'), "Claims"),
        (rules(more='FLOW "f"\n  STEP who() AS Claims("ann") == True'), "is false"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(RulesError, match=message):
        load(text)


def test_a_command_writes_and_has_neither_a_route_nor_a_caller():
    more = """OPERATION add() -> None
  R2: ALWAYS DO notes[1] = Note(1, "")
OPERATION own() -> None
  R3: ALWAYS DO notes[1] = Note(1, str(caller is None))
OPERATION size() -> int
  R4: ALWAYS result == len(notes)"""
    module = load(rules(caller="notes", more=more))
    assert [each.name for each in module.operations if is_command(module, each)] == ["add"]
