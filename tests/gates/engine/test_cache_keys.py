"""What a cached result depends on outside the project."""

import platform
import sys
from datetime import UTC, datetime

import pytest

from forge.core import hashing
from forge.core.hashing import day_stamp
from forge.gates.engine.cache import keys
from forge.sandbox import interpreters, stamps
from forge.sandbox.stamps import environment_stamp
from support.command import write
from support.engine import environment_of

RECORD = "idna-3.7.dist-info/RECORD"
INSTALLED = {
    RECORD: "idna/core.py,sha256=1\n../../bin/idna,sha256=1\n",
    "idna/core.py": "",
    "odd.dist-info/METADATA": "",
}


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        ({}, True),
        ({"__pycache__/six.pyc": ""}, True),
        ({RECORD: "idna/core.py,sha256=1\n../../bin/idna,sha256=2\n"}, True),
        ({"idna/RECORD": "data"}, True),
        ({RECORD: "idna/core.py,sha256=2\n../../bin/idna,sha256=1\n"}, False),
        ({"extra.pth": ""}, False),
    ],
)
def test_an_environment_is_known_by_what_is_installed_and_not_by_where(tmp_path, change, is_same):
    here, there = environment_of(tmp_path / "here", INSTALLED), environment_of(tmp_path / "there", INSTALLED | change)
    assert (environment_stamp(here) == environment_stamp(there)) == is_same


def test_another_release_of_python_is_another_environment(tmp_path, monkeypatch):
    environment = environment_of(tmp_path, {})
    before = environment_stamp(environment)
    monkeypatch.setattr(stamps, "describe", lambda python: interpreters.Interpreter(python, (3, 99, 0), python))
    assert environment_stamp(environment) != before


def test_forge_s_installation_is_its_code_its_libraries_and_the_kind_of_machine(tmp_path, monkeypatch):
    stamp = hashing.installation_stamp.__wrapped__
    site = write(tmp_path / "site-packages", {"a-1.dist-info/RECORD": ""})
    monkeypatch.setattr(sys, "path", [str(site), str(tmp_path / "gone-packages"), str(tmp_path)])
    stamps = [stamp()]
    write(tmp_path, {"site-packages/notes.txt": "", "b-1.dist-info/RECORD": ""})
    assert stamp() == stamps[0]
    write(site, {"b-1.dist-info/RECORD": ""})
    stamps.append(stamp())
    for owner, name in ((hashing, "source_stamp"), (platform, "machine")):
        monkeypatch.setattr(owner, name, lambda: "another")
        stamps.append(stamp())
    assert len(set(stamps)) == 4


def test_an_export_is_known_by_its_records(tmp_path):
    write(tmp_path, {"a.zip": "1", "b.zip": "1", "c.zip": "2", "osv/deep/A.json": "{}"})
    first, same, other = (keys.export_stamp(tmp_path / name) for name in ("a.zip", "b.zip", "c.zip"))
    assert first == same != other
    before = keys.export_stamp(tmp_path / "osv")
    moved = write(tmp_path / "osv", {"README.md": ""}).rename(tmp_path / "moved")
    assert keys.export_stamp(moved) == before
    assert keys.export_stamp(write(moved, {"deep/A.json": "{ }"})) != before
    with pytest.raises(FileNotFoundError):
        keys.export_stamp(tmp_path / "osv")


def test_the_day_is_utc_s():
    before = str(datetime.now(UTC).date())
    assert day_stamp() in (before, str(datetime.now(UTC).date()))
