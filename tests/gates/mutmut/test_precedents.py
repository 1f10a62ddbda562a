"""When a verdict in one derived package holds in another."""

import pytest

from forge.core.cache import Cache
from forge.gates.mutmut.coverage import Coverage
from forge.gates.mutmut.guest.inventory import _functions
from forge.gates.mutmut.guest.records import Mutant, TrialResult
from forge.gates.mutmut.inputs import Inputs
from forge.gates.mutmut.precedents import Precedents
from forge.project.discovery import discover
from forge.project.guest import records
from forge.project.results import SuiteRun
from support.command import write

FILES = {
    "src/NAME/__init__.py": "",
    "src/NAME/limits.py": "MOST = 3\nOTHER = 4\nprint('loaded')\n",
    "src/NAME/parts.py": "from .limits import MOST\ndef clip(a):\n    return min(a, MOST)\ndef route():\n    pass\n",
    "src/NAME/extra.py": "SIZE = 5\n",
    "src/NAME/app.py": "print('served')\n",
    "tests/helpers.py": "def given():\n    return 9\n",
    "tests/test_parts.py": """\
from importlib import import_module
from helpers import given
from NAME.parts import clip
extra = import_module("NAME.extra")
def test_clips(given):
    assert clip(extra.SIZE) == 3
def test_runs():
    clip(7)
""",
}


def tried(folder, package, old="", new="", *, ran=("clip",)):
    """The precedents as a package sees them, in which `old` is `new`, and the trial of one mutant of `clip`."""
    files = {path.replace("NAME", package): text.replace("NAME", package) for path, text in FILES.items()}
    assert any(old in text for text in files.values())
    root = write(folder / package, {path: text.replace(old, new) for path, text in files.items()})
    functions = list(_functions(root, f"src/{package}/parts.py", f"{package}.parts"))
    clip, path = functions[0], "tests/test_parts.py"
    tests = [records.Test(f"{path}::{name}", path, outcome="passed") for name in ("test_clips", "test_runs")]
    reach = [(each.path, each.line, "3") for each in functions if each.name in ran]
    coverage = Coverage(SuiteRun(records.SuiteRecord(tests=tests, reach=reach)))
    inputs = Inputs(discover(root, folder / f"{package}-copy"), package)
    mutant = Mutant(f"{clip.key}__mutmut_1", clip.key, 3, "min", "max", 3, "", "", False, False)
    return Precedents(Cache(folder / "cache"), inputs, coverage, functions), coverage.trial(clip, mutant, 0b11)


def settle(folder, verdict, killer=""):
    precedents, trial = tried(folder, "first")
    precedents.keep({trial.mutant.name: trial}, [TrialResult(trial.mutant.name, verdict, killer)])


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        ("", "", True),
        ("OTHER = 4", "OTHER = 5", True),
        ("'served'", "'other'", True),
        ("clip(7)", "clip(8)", True),
        ("min(a, MOST)", "min(MOST, a)", False),
        ("== 3", ">= 3", False),
        ("MOST = 3", "MOST = 4", False),
        ("import MOST", "import OTHER as MOST", False),
        ("SIZE = 5", "SIZE = 3", False),
        ("return 9", "return 8", False),
        ("'loaded'", "'other'", False),
    ],
)
def test_a_kill_holds_while_all_that_its_test_depends_on_does(tmp_path, old, new, holds):
    settle(tmp_path, "killed", "tests/test_parts.py::test_clips")
    precedents, trial = tried(tmp_path, "second", old, new)
    kill = ("second.parts.x_clip__mutmut_1", "killed", "tests/test_parts.py::test_clips")
    assert precedents.find(trial) == (kill if holds else None)
    assert precedents.find(trial._replace(to_run=0b10)) is None


def test_a_test_that_runs_what_it_does_not_name_has_no_precedent(tmp_path):
    settle(tmp_path, "killed", "tests/test_parts.py::test_clips")
    precedents, trial = tried(tmp_path, "second", ran=("clip", "route"))
    assert precedents.find(trial) is None


@pytest.mark.parametrize(
    ("verdict", "new", "holds"), [("survived", "7", True), ("survived", "8", False), ("unstable", "7", False)]
)
def test_a_survival_rests_on_all_its_tests(tmp_path, verdict, new, holds):
    settle(tmp_path, verdict)
    precedents, trial = tried(tmp_path, "second", "7", new)
    assert precedents.find(trial) == ((trial.mutant.name, "survived", "") if holds else None)
