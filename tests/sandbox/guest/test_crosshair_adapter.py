"""The adapter against the pinned CrossHair, in a process of its own, since importing it changes CrossHair."""

import json
import subprocess
import sys
from importlib.metadata import version

from forge.sandbox.pins import CROSSHAIR

SCRIPT = """\
import hashlib, inspect, json
from typing import Literal
from forge.sandbox.guest import crosshair_adapter as adapter

def search(function, most=50, seconds=60):
    found = adapter.explore(
        lambda call: function(*call.args), inspect.signature(function), wanted=bool, most=most, seconds=seconds
    )
    return [[list(call.args) for call, _ in found.found], found.exhausted]

def rare(n: int): return bool(n == 173519)
def chosen(kind: Literal["a", "b"]): return kind == "b"
def listed(kinds: list[Literal["a", "b"]]): return bool(len(kinds) == 2 and kinds[0] == "b" and kinds[1] == "a")
def raising(n: int): return bool(n > 0 and 1 // 0)

results = [search(rare), search(chosen), search(listed, most=1), search(raising, seconds=0.3)]
adapter.limit_queries_by_steps()
adapter.read_contracts_with(lambda _: [])
print(json.dumps(results))
"""


def test_paths_are_exhausted_only_if_each_was_followed_to_its_end():
    assert f"crosshair-tool=={version('crosshair-tool')}" == CROSSHAIR
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rare, chosen, listed, raising = json.loads(done.stdout)
    assert (rare, chosen) == ([[[173519]], True], [[["b"]], True])
    assert listed == [[[["b", "a"]]], False]
    assert raising == [[], False]
