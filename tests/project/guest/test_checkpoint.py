"""Putting folders back between runs."""

import shutil
from types import SimpleNamespace

import pytest

from forge.project.guest.checkpoint import Checkpoint
from forge.project.guest.folders import WritableFolders
from support.command import write


@pytest.fixture
def guest(tmp_path, monkeypatch):
    write(tmp_path, {"work/kept.txt": "before", "home/.profile": "", "private/job": ""})
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return SimpleNamespace(temporary=[], mounts=[], private=tmp_path / "private")


def test_files_that_vanish_during_a_scan_are_passed_over(guest, tmp_path):
    litter = write(tmp_path / "litter", {"a/1": "", "b/2": "", "c": ""})
    walk = WritableFolders(guest).walk(str(litter))
    next(walk)
    shutil.rmtree(litter)
    assert list(walk) == []


def test_what_vanishes_after_the_scan_does_not_stop_the_restoring(guest, tmp_path, monkeypatch):
    checkpoint, scan = Checkpoint(guest), WritableFolders.scan
    work = write(tmp_path / "work", {"kept.txt": "after it", "litter/1": "", "stays/2": ""})

    def scan_then_clean(folders):
        found = scan(folders)
        shutil.rmtree(work / "litter")
        write(work, {"stays/late": ""})
        return found

    monkeypatch.setattr(WritableFolders, "scan", scan_then_clean)
    checkpoint.restore()
    assert {path.name: path.read_text() for path in work.iterdir()} == {"kept.txt": "before"}
