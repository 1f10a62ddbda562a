"""Mutants of derived code share a process, and get the verdicts that they would get alone."""

from support.gates import run_gate
from support.mutation import project, verdicts

CODE = """\
SEEN = []
def a_spoils():
    SEEN.extend(["x"] * 0)
def b_weak(a):
    return a + 1
def c_spins(a):
    while a < 3:
        a += 1
    return a
def d_default(a=2, *, b=3):
    return a + b
"""
TESTS = """\
from shop import *
def test_spoils():
    a_spoils()
    assert not SEEN
def test_weak():
    b_weak(1)
    assert not SEEN
def test_spins():
    assert c_spins(0) == 3
def test_default():
    assert d_default() == 5
"""


def test_what_a_mutant_leaves_behind_catches_no_other(tmp_path):
    root = project(tmp_path, {"shop.py": CODE, "test_shop.py": TESTS})
    result = run_gate("mutmut", root, derived_package="shop", cache=False, settings={"min_mutation_score": 0})
    assert [verdicts(result, name) for name in ("a_spoils", "b_weak", "c_spins", "d_default")] == [
        {"killed", "survived"},
        {"survived"},
        {"killed", "timeout"},
        {"killed"},
    ]
