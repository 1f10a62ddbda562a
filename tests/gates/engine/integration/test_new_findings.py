"""--base, suppressions, waivers and the baseline, with the real bandit."""

import json
from datetime import date

import pytest

from forge.core.errors import UsageError
from forge.gates import check
from forge.gates.engine.baseline import FILE
from forge.gates.engine.record_baseline import record_baseline
from forge.gates.engine.workspace import CheckRequest
from forge.gates.registry import GATES
from support.command import write
from support.gates import commit, run_gate


def fault(tag, name="launch", argument="command", comment=""):
    """Faults with different tags are different statements."""
    call = f"subprocess.call({argument}, shell=True, cwd='{tag}')"
    return f"import subprocess\n\n\ndef {name}({argument}):\n    return {call}{comment}\n"


NOSEC = "  # nosec B602"
SPLIT = "line = command.strip()\n    return subprocess.call(line"
FIXED = "def launch(command):\n    return 0\n"
CHANGES = {
    # name: (before, after, blocking findings)
    "untouched": (fault("a"), fault("a"), 0),
    "moved_down": (fault("b"), '"""Docs."""\n\n' + fault("b"), 0),
    "reformatted": (fault("c"), fault("c").replace(", ", ",\n        ").replace("'", '"'), 0),
    "renamed": (fault("d"), fault("d", "start", "line"), 0),
    "copied": (fault("e"), fault("e") + fault("e", "again"), 1),
    "swapped": (fault("f"), FIXED + fault("f", "wipe", "path"), 1),
    "edited": (fault("g"), fault("g").replace("call(command", "call(command + input()"), 1),
    "split": (fault("m"), fault("other").replace("return subprocess.call(command", SPLIT), 0),
    "new": ("", fault("h"), 1),
    "suppressed_before": (fault("i", comment=NOSEC), "\n" + fault("i", comment=NOSEC), 0),
    "old_and_now_suppressed": (fault("j"), fault("j", comment=NOSEC), 0),
    "new_and_suppressed": ("", fault("k", comment=NOSEC), 1),
    "suppression_copied": (fault("l", comment=NOSEC), fault("l", comment=NOSEC) + fault("l", "b", comment=NOSEC), 1),
}


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changed")
    commit(write(folder, {f"{name}.py": case[0] for name, case in CHANGES.items()} | {"here.py": fault("moved")}))
    (folder / "here.py").unlink()
    waiver = "[tool.forge]\nwaivers = [{path = 'new.py', reason = 'Trust me'}]"
    after = {f"{name}.py": case[1] for name, case in CHANGES.items()}
    return write(folder, after | {"deep/there.py": fault("moved"), "pyproject.toml": waiver})


@pytest.fixture(scope="module")
def report(changed):
    return check(changed, base="main", only=["bandit"])


def blamed(result):
    return [finding.path.removesuffix(".py") for finding in result.blocking]


@pytest.mark.parametrize("name", CHANGES)
def test_only_what_is_new_blocks(report, name):
    assert blamed(report.gates[0]).count(name) == CHANGES[name][2]


def test_a_moved_file_is_not_new(report):
    assert [each.note for each in report.gates[0].findings if each.path == "deep/there.py"] == ["already in the base"]


def test_the_copy_is_blamed_and_not_the_original(report):
    assert [each.symbol for each in report.gates[0].blocking if each.path == "copied.py"] == ["again"]


def test_what_does_not_block_is_counted_and_ignored_settings_are_named(report):
    assert "8 already in the base; 2 suppressed" in report.gates[0].reason
    assert "`waivers`" in report.notes[0]


def test_a_trusted_change_brings_its_own_policy(changed):
    result = run_gate("bandit", changed, base="main", trust_change=True)
    assert blamed(result) == ["copied", "edited", "swapped"]


def waiving(*waivers):
    return {"pyproject.toml": f"[tool.forge]\nwaivers = [{', '.join(waivers)}]"}


def test_waivers(tmp_path):
    files = {f"{name}.py": fault(name) for name in ("expired", "today", "other_code", "other_gate", "vendor/a")}
    waivers = waiving(
        "{path = 'expired.py', reason = 'Soon', expires = 2020-01-01}",
        f"{{path = 'today.py', mentions = 'shell', symbol = 'launch', reason = 'Soon', expires = {date.today()}}}",
        "{path = 'other_code.py', code = 'B324', reason = 'Hashes'}",
        "{path = 'other_gate.py', gate = 'radon', reason = 'Long'}",
        "{mentions = 'hell', reason = 'Only part of a word'}",
        "{path = 'vendor/', reason = 'Not ours'}",
    )
    result = run_gate("bandit", write(tmp_path, files | waivers | {"vendor/old.py": "print 'two'"}))
    assert blamed(result) == ["expired", "other_code", "other_gate"]
    assert result.blocking[0].note == "its waiver expired on 2020-01-01: Soon"
    assert result.reason.endswith("3 waived")


@pytest.mark.parametrize(
    ("waiver", "complaint"),
    [
        ("{path = 'a.py'}", "reason"),
        ("{path = 'a.py', reason = ' '}", "reason"),
        ("{gate = 'bandit', reason = 'All'}", "use `skip`"),
        ("{gate = 'bandet', code = 'B1', reason = 'Typo'}", "no gate `bandet`"),
        ("{path = 'a.py', reason = 'Typo', expiers = 2020-01-01}", "expiers"),
        ("{path = '!', reason = 'No pattern'}", "pattern"),
    ],
)
def test_a_faulty_waiver_is_refused(tmp_path, waiver, complaint):
    with pytest.raises(UsageError, match=complaint):
        check(write(tmp_path, waiving(waiver) | {"a.py": ""}))


def record(folder, **options):
    done = record_baseline(CheckRequest(folder=folder, only=("bandit",)), **options)
    return done.kept, done.added, done.removed, done.left_out


def test_model_written_code_has_no_excuses(tmp_path):
    record(write(tmp_path, {"a.py": fault("a")}))
    write(tmp_path, {"b.py": fault("b", comment=NOSEC), "c.py": fault("c"), "d.py": "eval('1')"})
    write(tmp_path, waiving("{path = 'c.py', reason = 'Fine'}"))
    assert run_gate("bandit", tmp_path).status == "passed"
    assert blamed(run_gate("bandit", tmp_path, model_written=True)) == ["a", "b", "c", "d"]


def test_the_baseline_only_shrinks(tmp_path):
    assert record(write(tmp_path, {"a.py": fault("private words"), "b.py": fault("b")})) == (0, 2, 0, 0)
    assert "private" not in (tmp_path / FILE).read_text()

    write(tmp_path, {"a.py": "\n" + fault("private words", "start"), "b.py": FIXED, "c.py": fault("c")})
    report = check(tmp_path, only=["bandit"])
    assert blamed(report.gates[0]) == ["c"]
    assert "forge baseline" in report.notes[0]
    assert record(tmp_path) == (1, 0, 1, 1)
    assert record(tmp_path, accept_new=True) == (1, 1, 0, 0)

    write(tmp_path, {"a.py": "def broken(:"})
    assert record(tmp_path, accept_new=True) == (2, 0, 0, 0)
    assert run_gate("bandit", tmp_path).status == "error"


def test_a_change_cannot_bring_its_own_baseline(tmp_path):
    record(write(commit(write(tmp_path, {"a.py": ""})), {"a.py": fault("a")}))
    assert run_gate("bandit", tmp_path, base="main").status == "failed"


@pytest.mark.parametrize(("text", "complaint"), [(json.dumps({"version": 2}), "format"), ("<<<<<<<", "cannot be read")])
def test_an_unreadable_baseline_is_refused(tmp_path, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        check(write(tmp_path, {"a.py": "", FILE: text}))


def test_thresholds_and_skips_come_from_the_base(tmp_path):
    project = write(tmp_path, {"a.py": "A = 1\n"})
    commit(write(project, {"pyproject.toml": "[tool.forge]\nmax-complexity = 1"}))
    loosened = "[tool.forge]\nmax-complexity = 9\nskip = ['radon']"
    write(project, {"a.py": "def f(a, b):\n    return a or b\n", "pyproject.toml": loosened})
    assert check(project, base="main", skip=set(GATES) - {"radon"}).verdict == "blocked"
    assert run_gate("radon", project, base="main", trust_change=True).status == "passed"
