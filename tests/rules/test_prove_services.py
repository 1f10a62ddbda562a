"""Proofs of a service's built operations: what is proved, within which bound, and that no wrong mutant is."""

from pathlib import Path

from forge.rules import emit
from forge.rules.load import load
from support.emitted import lowered_package
from support.service_proofs import proofs, trials

SHORTENER = load((Path(__file__).parents[2] / "examples/shortener.rules").read_text("utf-8"))
CLUB = load("""\
MODULE club
ENTITY users: User(name: str, key: Password, credit: Decimal)
ENTITY notes: Note(id: int, text: str)
EVENT Joined(name: str)
OPERATION join(name: str, key: Password) -> None
  J: ALWAYS DO users[name] = User(name, key, 0) EMIT Joined(name)
OPERATION size(text: str) -> int
  FEW: IF len([n for n in notes.values() if n.text == text]) < 9 THEN result == 0
  MANY: OTHERWISE result == 1
""")


def grades(module, name, old="", new=""):
    operation = module.operation(name)
    code = emit.lower(module, operation)
    assert old in code
    found = proofs(module, operation, emit.package(module, {name: code.replace(old, new)}))
    return {label: "refuted" if each.counterexample else each.grade for label, each in found.items()}


def test_every_rule_of_the_shortener_is_proved_and_a_bound_is_stated():
    files = lowered_package(SHORTENER)
    found = {label: each for one in SHORTENER.operations for label, each in proofs(SHORTENER, one, files).items()}
    short = "tables and collections of up to 3 items"
    assert {label: each.bounds for label, each in found.items() if each.grade != "proved"} == {
        "R3": (short, "calls in which the rules allow one of the candidates for the result"),
        "R8": (short,),
    }
    assert len(found) == 13


def test_no_rule_is_proved_of_a_mutant_that_breaks_it(tmp_path):
    """`benchmarks/proofs.py` tries those of every operation."""
    found = list(trials(SHORTENER, SHORTENER.operation("purge"), tmp_path, lambda mutants: mutants[::3]))
    assert [each for each in found if each.proved & each.broken] == []
    assert any(each.refuted & each.broken for each in found)


def test_code_that_refuses_a_candidate_which_the_rules_allow_is_not_proved():
    picky = grades(SHORTENER, "shorten", "if candidate not in links", "if candidate < 'a' and candidate not in links")
    assert picky["R3"] in ("refuted", "searched")


def test_what_a_do_line_would_convert_must_be_converted_by_the_code():
    assert grades(CLUB, "join") == {"J": "proved"}
    assert grades(CLUB, "join", "hash_password(key)", "key") == {}
    assert grades(CLUB, "join", "hash_password(key)", "Password(key)") == {}
    assert grades(CLUB, "join", "Decimal(0)", "0") == {}


def test_an_event_that_is_lost_or_repeated_breaks_its_rule():
    line = "emit(Joined(name))"
    assert grades(CLUB, "join", line, "pass") == grades(CLUB, "join", line, f"{line}; {line}") == {"J": "refuted"}


def test_a_rule_that_no_short_table_reaches_is_not_proved_for_short_tables():
    assert grades(CLUB, "size", "notes.count(text=text)", "sum(1 for n in notes.rows(text=text))")["MANY"] == "searched"
