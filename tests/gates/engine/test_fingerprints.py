"""Telling an old fault from a new one."""

from dataclasses import replace

import pytest

from forge.core.hashing import digest
from forge.gates.engine.fingerprints import Fingerprint, Fingerprinter
from support.engine import FAULT, project_of


def marked(files):
    """A finding on each line that ends in `# !`."""
    return [
        replace(FAULT, path=path, line=number)
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if line.endswith("# !")
    ]


def function(name, body, parameter="x"):
    return f"def {name}({parameter}):\n    {body}  # !\n"


EVAL = "eval(x)"
CASES = {
    # name: (before, after, for each old finding after: its position, and that of the one before)
    "moved down": ("eval(1)  # !", "\n\neval(1)  # !", {0: 0}),
    "reformatted": ("run('a', 1)  # !", 'run(\n    "a",  # !\n    1,\n)', {0: 0}),
    "edited": ("eval(1)  # !", "eval(2)  # !", {}),
    "another function is called": ("eval(1)  # !", "exec(1)  # !", {}),
    "copied": ("eval(1)  # !", "eval(1)  # !\neval(1)  # !", {0: 0}),
    "twice before and after": ("eval(1)  # !\neval(1)  # !", "eval(1)  # !\neval(1)  # !", {0: 0, 1: 1}),
    "copied above": (function("f", EVAL), function("g", EVAL) + function("f", EVAL), {1: 0}),
    "moved to another function": (function("f", EVAL), "def f(): ...\n" + function("g", EVAL), {0: 0}),
    "parameter renamed": (function("f", EVAL), function("f", "eval(y)", "y"), {0: 0}),
    "variable renamed": ("a = 1\neval(a)  # !", "b = 1\neval(b)  # !", {0: 0}),
    "another import is passed": ("eval(a)  # !", "eval(b)  # !", {}),
    "function renamed": (function("f", EVAL), function("g", "eval(y)", "y"), {0: 0}),
    "header renamed": ("def f(x=[]):  # !\n    pass", "def g(y=[]):  # !\n    pass", {0: 0}),
    "one fixed and one made": (function("f", EVAL), "def f(): ...\n" + function("g", "eval(y)", "y"), {}),
    "body changed": ("if eval(1):  # !\n    a()\nelse:\n    b()", "if eval(1):  # !\n    c()", {0: 0}),
    "in a handler": (
        "try:\n    a()\nexcept E:\n    eval(1)  # !",
        "try:\n    a()\nexcept E:\n    eval(2)  # !",
        {},
    ),
    "into a case": ("eval(1)  # !", "match a:\n    case 1:\n        eval(1)  # !", {0: 0}),
    "not Python, respaced": ("key = a b  # !", "x y\nkey  =  a b  # !\nz", {0: 0}),
    "not Python, edited": ("key = a b  # !", "key = a c  # !", {}),
    "to another file": ("eval(1)  # !", {"b.py": "eval(1)  # !"}, {0: 0}),
    "copied to another file": ("eval(1)  # !", {"b.py": "eval(1)  # !", "a.py": "eval(1)  # !"}, {1: 0}),
}


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_known_by_its_statement(tmp_path, name):
    before, after = (each if isinstance(each, dict) else {"a.py": each} for each in CASES[name][:2])
    old = list(map(Fingerprinter(project_of(tmp_path / "old", before)).fingerprint, marked(before)))
    assert Fingerprinter(project_of(tmp_path / "new", after)).match(marked(after), old) == CASES[name][2]


@pytest.fixture
def prints(tmp_path):
    source = "class A:\n    @mark\n    def f(self, x):\n        return eval(x)\nB = 1\n"
    return Fingerprinter(project_of(tmp_path, {"a.py": source, "b.env": b"A=1\nB = \xff 2\nC=3\n"}))


def test_a_stored_fingerprint_keeps_its_meaning(prints):
    exact, shape = digest(["return eval(x)", "Wrong."])[:16], digest(["return eval(_)"])[:16]
    assert prints.fingerprint(replace(FAULT, line=4)) == Fingerprint("a.py", "A.f", "X1", exact, shape)
    assert prints.fingerprint(replace(FAULT, path="b.env", line=2)).shape == digest(["B = \ufffd 2"])[:16]
    assert prints.fingerprint(replace(FAULT, path="gone.py")).shape == digest([""])[:16]


@pytest.mark.parametrize(("fields", "text"), [({"identity": "idna"}, "idna"), ({"line": 0}, "Wrong.")])
def test_a_fault_that_is_not_in_a_statement_is_known_by_its_identity_or_its_words(prints, fields, text):
    mark = prints.fingerprint(replace(FAULT, **fields))
    assert mark.exact == mark.shape == digest([text])[:16]


def test_another_code_is_another_fault(prints):
    assert prints.match([replace(FAULT, code="X2"), FAULT], [prints.fingerprint(FAULT)]) == {1: 0}


@pytest.mark.parametrize(
    ("fields", "symbol"),
    [({"line": 1}, "A"), ({"line": 2}, "A.f"), ({"line": 5}, ""), ({"line": 0}, ""), ({"symbol": "own"}, "own")],
)
def test_a_finding_gets_the_symbol_around_it(prints, fields, symbol):
    assert prints.with_symbol(replace(FAULT, **fields)).symbol == symbol
