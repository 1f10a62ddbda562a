"""The baseline file, and `forge baseline`."""

import json
from dataclasses import replace

import pytest

from forge.gates.engine.baseline import FILE, baseline_text, read_baseline
from forge.gates.engine.fingerprints import Fingerprint
from forge.gates.engine.record_baseline import BaselineUpdate, record_baseline
from forge.gates.engine.workspace import CheckRequest
from forge.gates.protocol import GateError
from support.command import write
from support.engine import FAULT, raising, refusal, result_of, seeing

FIRST, SECOND = Fingerprint("a.py", "f", "X1", "1", "2"), Fingerprint("b.py", "", "X2", "3", "4")
TEXT = """{
  "version": 1,
  "gates": {
    "bandit": [
      {"path": "a.py", "symbol": "f", "code": "X1", "exact": "1", "shape": "2"},
      {"path": "b.py", "symbol": "", "code": "X2", "exact": "3", "shape": "4"}
    ],
    "radon": [
      {"path": "a.py", "symbol": "f", "code": "X1", "exact": "1", "shape": "2"}
    ]
  }
}
"""


def test_the_file_has_one_entry_a_line_in_a_fixed_order(tmp_path):
    assert baseline_text({"radon": [FIRST], "vulture": [], "bandit": [SECOND, FIRST]}) == TEXT
    assert read_baseline(tmp_path) == {}
    assert read_baseline(write(tmp_path, {FILE: "\ufeff" + TEXT})) == {"bandit": [FIRST, SECOND], "radon": [FIRST]}


def test_an_unreadable_file_is_refused_with_a_way_out(tmp_path):
    newer = refusal(read_baseline, write(tmp_path, {FILE: json.dumps({"version": 2})}))
    assert newer == (f"{FILE} is of a format that this Forge does not read.", "Upgrade Forge.")
    message, help = refusal(read_baseline, write(tmp_path, {FILE: b"<<<<<<< \xff"}))
    assert message.startswith(f"{FILE} cannot be read: Invalid JSON")
    assert help == "Restore it, or delete it and run `forge baseline`."


def faults(*names, **fields):
    return seeing(findings=tuple(replace(FAULT, identity=name) for name in names), **fields)


@pytest.fixture
def record(script, project):
    def run(accept_new=None, **scripts):
        for name, behaviour in scripts.items():
            script(name, behaviour)
        options = {} if accept_new is None else {"accept_new": accept_new}
        return record_baseline(CheckRequest(folder=project, only=tuple(scripts), cache=False), **options)

    return run


def update(kept=0, added=0, removed=0, left_out=0, secrets=0, **incomplete):
    return BaselineUpdate(kept, added, removed, left_out, secrets, incomplete)


def test_the_first_baseline_takes_everything_and_then_it_only_shrinks(record, check_with, project):
    assert record(bandit=faults("a", "b", "c"), semgrep=faults("key")) == update(added=4, secrets=1)
    report = check_with({"bandit": faults("a", "d")})
    result = result_of(report)
    assert [(each.identity, each.excuse, each.note) for each in result.findings] == [
        ("a", "baseline", "in the baseline"),
        ("d", None, ""),
    ]
    assert result.reason == "1 file; 1 in the baseline; 2 fixed since the baseline"
    assert report.notes == (
        "Some findings in the baseline are fixed. Run `forge baseline` so that they cannot come back.",
    )
    assert record(bandit=faults("a", "d")) == update(kept=2, removed=2, left_out=1, secrets=1)
    assert check_with({"bandit": faults("a", "d")}).verdict == "blocked"
    assert record(True, bandit=faults("a", "d"), radon=faults("e")) == update(kept=2, added=2, secrets=1)
    assert check_with({"bandit": faults("a", "d")}).verdict == "passed"
    assert sorted(path.name for path in project.iterdir()) == ["a.py", FILE]


def test_a_gate_that_did_not_see_everything_keeps_its_entries(record):
    record(bandit=faults("a"), radon=faults("b"))
    partly = faults("c", unchecked=(replace(FAULT, path="b.py"),))
    assert record(bandit=raising(GateError("No tool.")), radon=partly) == update(
        kept=2, left_out=1, bandit="No tool.", radon="could not check all of b.py; 1 file"
    )


def test_neither_a_change_nor_a_model_brings_its_own_baseline(record, check_with, base):
    def new_fault(context):
        return (faults("a") if FILE in context.project.files else faults())(context)

    record(bandit=faults("a"))
    options = [{}, {"base": base}, {"model_written": True}, {"base": base, "trust_change": True}]
    verdicts = [check_with({"bandit": new_fault}, **each).verdict for each in options]
    assert verdicts == ["passed", "blocked", "blocked", "passed"]


def test_a_link_in_the_baseline_s_place_is_not_followed(record, project, tmp_path):
    (project / FILE).symlink_to(tmp_path / "elsewhere")
    record(bandit=faults("a"))
    assert not (tmp_path / "elsewhere").exists()
    assert list(read_baseline(project)) == ["bandit"]


def test_a_baseline_that_cannot_be_written_leaves_no_draft(record, project):
    (project / FILE).mkdir()
    assert refusal(record, bandit=faults()) == (
        f"{FILE} cannot be written: Is a directory.",
        "Make the folder writable.",
    )
    assert sorted(path.name for path in project.iterdir()) == ["a.py", FILE]
