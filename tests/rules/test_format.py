"""Layout never changes what a file means, and the formatter loses nothing."""

import re
from contextlib import suppress
from random import Random

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.format import format_rules, quoted, rule_text
from forge.rules.load import load, read
from forge.rules.syntax.parser import parse
from forge.rules.syntax.tokens import tokenize
from support.grammar import expand
from support.rules import EXAMPLES, meaning, problems

GRAMMAR = {
    "int": (
        "n; 0; 17; 1_000; box.size; xs[0]",
        "<int> + <int>; <int> - -<int>; <int> * <int>; -<int>; n ** 2 * <int>; len(<str>); sum(<list>);"
        "<int> if <bool> else <int>; max(<list>, default=<int>); <int>.bit_length(); {'a': <int>}.get(s, 0)",
    ),
    "bool": (
        "True; flag; cap is None; cap is not None",
        "<int> < <int> <= <int>; <bool> and <bool>; <bool> or not <bool>; <int> not in <list>; <str> != <str>;"
        "all(x > <int> for x in <list> if x); <str>.startswith(('a', \"b\"))",
    ),
    "str": (
        """s; 'it'; "it's"; 'say "#"'; "é\\n"; r'\\d'; f'{n:>3} {{}}'; 'THEN'""",
        "<str> + <str>; <str>.upper(); <str>[1:-1]; str(<int>); ', '.join([<str>, <str>])",
    ),
    "list": (
        "xs; [n]; [1, -2,]",
        "<list>[::-1]; [<int>, <int>]; [x + <int> for x in <list>]; sorted(<list>, reverse=True)",
    ),
}
HEAD = """MODULE m "Generated."
RECORD Box(size: int = 3)
ENTITY rows: Row(id: int, count: int, text: str)
OPERATION f(n: int, s: str, flag: bool, cap: int | None, xs: list[int], box: Box) -> int
  ROUTE POST /v1.0/some-rows/{n} 201
"""


def generated(seed):
    random = Random(seed)
    a, b, c, d = (expand(GRAMMAR, kind, random, 3) for kind in ("bool", "bool", "int", "list"))
    return f"""{HEAD}  LET value = {c}
  R1: IF {a} THEN RAISES ValueError "no" BECAUSE 'Why.'
  R2: IF {b} THEN result == value
    DO rows[n].count -= {c}
  R3: IF flag UNLESS R2 THEN result > 0
    DO del rows[k] FOR k IN ({d}) IF k > 0
"""


def roughened(text, seed):
    """The same tokens with other spaces, letter case, line breaks and comments."""
    random, file = Random(seed), parse(text)
    pieces, depth, before = [], 0, None
    for number, token in enumerate(file.tokens):
        if token.kind == "newline":
            note = "" if before and before.kind == "comment" else f" # note {number}: it's (open"
            pieces.append(random.choice(["\n", "  \n\n\n", f"{note}\n", f"\n\t#alone {number}\n"]))
        elif token in file.paths:
            pieces.append(token.text if before in file.paths else f" {token.text}")
        else:
            breaks = ["\n", f" # inside {number}\n"] if depth and before.kind != "newline" else []
            pieces.append(random.choice([" ", " ", "\t", "   ", "\u00a0", *breaks]))
            pieces.append(random.choice([str.lower, str.title])(token.text) if token in file.keywords else token.text)
            depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        before = token
    return "".join(pieces)


def comments(text):
    return [token.text.rstrip() for token in tokenize(text) if token.kind == "comment"]


@pytest.mark.parametrize("seed", range(24))
def test_formatting_keeps_the_meaning_and_the_comments(seed):
    text = list(EXAMPLES.values())[seed] if seed < len(EXAMPLES) else generated(seed)
    rough = roughened(text, seed)
    formatted = format_rules(rough)
    assert meaning(load(rough)) == meaning(load(formatted)) == meaning(load(text))
    assert comments(formatted) == comments(rough) != []
    assert format_rules(formatted) == formatted


@pytest.mark.parametrize("seed", range(30))
def test_a_printed_rule_reads_back_the_same(seed):
    text = generated(seed)
    rules = load(text).operation("f").rules
    printed = "".join(
        f"{rule.label}: {rule_text(rule)}" + (f" BECAUSE {quoted(rule.because)}" if rule.because else "") + "\n"
        for rule in rules
    )
    assert meaning(load(text[: text.index("  R1")] + printed).operation("f").rules) == meaning(rules)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_are_formatted(name):
    assert format_rules(EXAMPLES[name]) == EXAMPLES[name]


def test_the_layout():
    text = """module m  'Doc'
entity t:T( id:int auto,up:int|None references t cascade )
key id
operation f( a:int=-1 )->None
        route  delete  /t/{a}   204
#why
r1:if a>0 AND not a in[1,2][:-1]then do DEL t[ k ] for k in t if k>a#here
r2:otherwise
do t[a].up=None
"""
    expected = """MODULE m "Doc"
ENTITY t: T(id: int AUTO, up: int | None REFERENCES t CASCADE)
  KEY id

OPERATION f(a: int = -1) -> None
  ROUTE DELETE /t/{a} 204
  #why
  r1: IF a > 0 and not a in [1, 2][:-1] THEN DO del t[k] FOR k IN t IF k > a  #here
  r2: OTHERWISE
    DO t[a].up = None
"""
    assert format_rules(text) == expected


SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace("  ", "\t"),
    "no final newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no-break spaces": lambda text: text.replace(" THEN ", "\u00a0THEN\u00a0"),
    "curly quotes": lambda text: re.sub(r'"(.*?)"', r"“\1”", text),
    "decomposed accents": lambda text: text.replace("ré", "re\u0301"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_means_the_same(how, tmp_path):
    text = EXAMPLES["shortener"].replace("Stats", "Durée")
    path = tmp_path / "my règles.rules"
    path.write_bytes(SAVED[how](text).encode())
    assert meaning(load(read(path))) == meaning(load(text))


def test_formatting_keeps_a_bom_and_the_line_ends():
    saved = "\ufeff" + EXAMPLES["shipping"].replace("\n", "\r\n")
    assert format_rules(saved.replace("THEN", "then")) == saved


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_not_guessed(encoding, tmp_path):
    (tmp_path / "a.rules").write_text('MODULE m "Gebühr"', encoding=encoding)
    with pytest.raises(RulesError, match="not UTF-8"):
        read(tmp_path / "a.rules")


@pytest.mark.parametrize("text", ["", " \n", "# only a comment", "\ufeff"])
def test_an_empty_file_says_how_to_start(text):
    assert "MODULE" in problems(text)[0].help


SMALL = """MODULE m
ENTITY users: User(name: str, secret: Password, boss: str | None REFERENCES users CASCADE = None)
ENTITY notes: Note(id: int AUTO, tag: str UNIQUE, n: int) KEY id
CALLER users
ERROR No 404 "no"
I1: INVARIANT all(x.n >= 0 for x in notes.values())
OPERATION f(a: str, p: Password) -> str
  ROUTE PUT /x/{a} 201
  LET id = NEW notes
  R1: IF caller is None or not users[caller].secret.accepts(p) THEN RAISES No
  R2: OTHERWISE result == token(a) BECAUSE "so"
    DO notes[id] = Note(id, a, 0)
    DO notes[x.id].n += 1 FOR x IN notes.values() IF x.tag == a
    DO del users[a]
  R3: EXAMPLE f("a", "b") RAISES No
OPERATION join(a: str) -> str
  ROUTE POST /users
  R4: ALWAYS result == a DO users[a] = User(a, "word")
FLOW "so"
  S1: STEP who = join("a") == "a"
  STEP f("a", "word") AS who AT datetime(2031, 1, 1) THEN len(result) > 0
  STEP AFTER S1 f("b", "other") AS who RAISES No
"""


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_loads_or_is_refused_at_a_place_in_it(seed):
    random = Random(seed)
    words = re.findall(r'\s+|"[^"]*"|\w+|[-+=>]+|.', SMALL)
    solid = [index for index, word in enumerate(words) if word != " "]
    refused = 0
    assert load(SMALL).flows
    for _ in range(150):
        damaged = list(words)
        for index in random.sample(solid, random.choice([1, 1, 2])):
            damaged[index] = random.choice(["", words[random.choice(solid)], words[index] + " " + words[index]])
        text = "".join(damaged)
        try:
            load(text)
        except RulesError as error:
            refused += 1
            assert all(1 <= problem.line <= text.count("\n") + 1 for problem in error.problems), text
        with suppress(RulesError):
            assert format_rules(format_rules(text)) == format_rules(text)
    assert refused > 100
