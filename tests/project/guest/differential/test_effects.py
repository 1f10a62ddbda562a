"""Old beside new, for code whose result stays and whose effects may not."""

import pytest

from forge.project.guest.differential.records import Function, Question
from forge.project.guest.differential.versioned_function import VersionedFunction
from support.command import write

CODE = """\
import logging, time
from pathlib import Path

AUDIT, CALLS = {{"seen": []}}, 0


class Till:
    opened = 0


def pay(n):
    global CALLS
    {}
    return n
"""
EFFECTS = {
    "AUDIT['seen'].append(n)": "sets AUDIT to {'seen': [3]}",
    "CALLS += 1": "sets CALLS to 1",
    "Till.opened += n": "sets Till to {'opened': 3}",
    "logging.getLogger('till').info('paid %s', n)": "logs INFO 'paid 3'",
    "with Path(__file__).with_name('log').open('a') as file: file.write(str(n))": "leaves in ./log '3'",
    "print(n)": "prints '3\\n'",
}


def observed(tmp_path, old, new):
    codes = {"old": old, "new": new}
    roots = {key: [str(write(tmp_path / key, {"till.py": CODE.format(code)}))] for key, code in codes.items()}
    subject = VersionedFunction(
        Question(Function("till.py", "till", "pay")), roots, write(tmp_path / "private", {"lines": ""})
    )
    subject.observe(subject.dump({"n": 1}), "test")
    trial = subject.observe(subject.dump({"n": 3}), "test")
    assert trial.steady
    return trial.outcomes["old"], trial.outcomes["new"]


@pytest.mark.parametrize("effect", EFFECTS)
def test_a_lost_effect_is_a_difference_and_a_kept_one_is_not(tmp_path, effect):
    old, new = observed(tmp_path / "lost", effect, "pass")
    assert (old.shown, new.shown) == (f"returns 3, and {EFFECTS[effect]}", "returns 3")
    assert old.key != new.key
    old, new = observed(tmp_path / "kept", effect, effect)
    assert old.key == new.key


def test_an_effect_that_is_never_the_same_does_not_hide_the_rest(tmp_path):
    stamp = "logging.getLogger().info(time.perf_counter_ns())"
    old, new = observed(tmp_path / "same", stamp, stamp)
    assert old.key == new.key
    old, new = observed(tmp_path / "other", stamp, f"{stamp}; n += 1")
    assert old.key != new.key
