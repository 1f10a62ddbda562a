"""The exact text of what is emitted for small services. test_built.py runs such text against real databases."""

import pytest

from forge.core.errors import BlockedError
from forge.rules import emit
from forge.rules.emit.service.passwords import credentials, password_check
from forge.rules.emit.service.random_ids import random_id_of
from forge.rules.load import load
from support.cases import each_case, without_docstring
from support.emitted import lowered_package

SAME_IN_EVERY_SERVICE = ("rules_memory", "rules_database", "rules_client", "parts", "requests", "routes", "passwords")
SAME_IN_EVERY_SERVICE += ("middleware", "idempotency", "tokens")


@each_case(__file__, "operations")
def test_an_operation_is_a_function_of_its_tables(case):
    module = load(case.text)
    case.check([without_docstring(emit.lower(module, module.operation("f")), "f")])


@each_case(__file__, "queries")
def test_conditions_on_rows_move_into_the_query(case):
    """Each line is a result type and a result. Under it stand the code and any index beyond that of `named`."""

    def lines():
        for line in case.given.splitlines():
            returns, _, value = line.partition(" == ")
            module = load(f"{case.head.replace('RETURNS', returns)}R1: ALWAYS result == ({value})")
            code = without_docstring(emit.lower(module, module.operation("f")), "f").splitlines()
            indexes = emit.migration(None, module, 1).source.split("sa.Index(")[1:]
            yield line
            yield from (each for each in code if each.startswith("    ") and not each.startswith("    del "))
            yield from (
                f"    index {each.partition(')')[0]}" for each in indexes if not each.startswith("'ix_rows_name',")
            )

    case.check(lines())


@each_case(__file__, "packages")
def test_the_routes_and_the_schema(case):
    files = lowered_package(load(case.text))
    shown = [path for path in files if path.endswith(("app.py", "schema.py", "schema.sql"))]
    case.check([*sorted(files), *(f"\n#### {path}\n{files[path]}" for path in shown)])


@each_case(__file__, "migrations")
def test_a_migration(case):
    """The tables before, a line `>>>` with any renamed fields, and the tables after."""
    before, _, rest = case.given.partition(">>>")
    renames, _, after = rest.partition("\n")
    old, new = (load(case.head + each) if each else None for each in (before, after))
    try:
        found = emit.migration(old, new, 12 if old else 1, dict(each.split("=") for each in renames.split()))
    except BlockedError as error:
        case.check([f"Blocked: {error.message} | {error.help}"])
    else:
        case.check([found.path, *found.losses, found.source])


@each_case(__file__, "tests")
def test_the_compiled_tests(case):
    files = emit.tests(load(case.text))
    own = [path for path in files if not path.removesuffix(".py").endswith(SAME_IN_EVERY_SERVICE)]
    case.check([*files, *(f"\n#### {path}\n{files[path]}" for path in own)])


@each_case(__file__, "contracts")
def test_the_contracts(case):
    contracts = emit.contracts(load(case.text), 2)
    own = contracts.source.partition("= _one_of\n")[2]
    case.check([own, *(f"# {label}: {words}" for label, words in contracts.limits.items())])
    assert emit.contracts(load(case.text)).functions == {}, "a stateful rule has a contract only within a bound"


@each_case(__file__, "passwords")
def test_whose_password_is_tested_and_which_ends_tokens(case):
    module = load(case.text)
    case.check([repr(password_check(module, module.operation("f"))), *map(repr, credentials(module))])


DIGITS = "0123456789"
PLAIN = f"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ{DIGITS}"


@pytest.mark.parametrize(
    ("returns", "outcome", "pieces"),
    [
        ("str", "result not in words", [(PLAIN, 22)]),
        ("str", "result not in words and 3 <= len(result) < 9", [(PLAIN, 8)]),
        ("str", "all(w != result for w in words) and len(result) == 6", [(PLAIN, 6)]),
        ("str", r"matches(result, r'^(x|yz)-\d{2,3}$')", [("x", 1), ("-", 1), (DIGITS, 3)]),
        ("str", "matches(result, '(?i)[a-b]+[!?]{30}')", [("abAB", 22), ("!?", 30)]),
        ("str", "matches(result, '(a[01]){2}')", [("a", 1), ("01", 1), ("a", 1), ("01", 1)]),
        ("str", "matches(result, '[ab]++')", [("ab", 22)]),
        ("int", "result not in numbers", [("123456789", 1), (DIGITS, 14)]),
        ("int", "result not in numbers and result <= 9999", [("123456789", 1), (DIGITS, 3)]),
        ("int", "result not in numbers and result < 9999", [("123456789", 1), (DIGITS, 2)]),
        ("str", "result not in words and len(result) > 99", None),
        ("str", "result in words", None),
        ("str", "result == 'a' and result not in words", None),
        ("bool", "result == any(words)", None),
    ],
)
def test_an_open_result_is_drawn_from_what_the_rules_allow(returns, outcome, pieces):
    module = load(f"""MODULE m
        ENTITY words: Word(text: str)
        ENTITY numbers: Number(n: int)
        OPERATION f() -> {returns}
          ASSUME len(words) < 9
          R1: ALWAYS {outcome}""")
    found = random_id_of(module, module.operation("f"))
    assert (found and list(found.pieces)) == pieces
