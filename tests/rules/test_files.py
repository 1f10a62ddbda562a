"""Reading and replacing a rules file."""

import os

import pytest

from forge.core.errors import UsageError
from forge.rules import files, limits
from forge.rules.diagnostics import RulesError


@pytest.fixture
def path(tmp_path):
    (tmp_path / "shop.rules").write_bytes(b"\xef\xbb\xbfMODULE shop\r\n")
    return tmp_path / "shop.rules"


def test_text_is_read_without_its_mark_and_line_ends_or_with_them(path):
    assert (files.read(path), files.read_as_saved(path)) == ("MODULE shop\n", "\ufeffMODULE shop\r\n")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError) as raised:
        files.read(tmp_path / "no.rules")
    assert raised.value.message == f"Cannot read {tmp_path / 'no.rules'}: No such file or directory."
    assert raised.value.help == "Give the path of a .rules file."


def test_the_first_byte_that_is_not_utf8_is_marked(path):
    path.write_bytes("MODULE shop\r\n# é ".encode() + b"\xff")
    with pytest.raises(RulesError) as raised:
        files.read(path)
    (problem,) = raised.value.problems
    assert (problem.line, problem.column, problem.width) == (2, 5, 1)
    assert (problem.message, problem.help) == ("The file is not UTF-8 text.", "Save it as UTF-8.")


def test_no_more_is_read_than_the_longest_text_can_take(path):
    path.write_bytes(b"#" * 4 * limits.FILE_SIZE)
    assert len(files.read(path)) == 4 * limits.FILE_SIZE
    path.write_bytes(b"#" * (4 * limits.FILE_SIZE + 1))
    with pytest.raises(RulesError):
        files.read(path)


def test_a_file_is_replaced_through_a_link_and_keeps_its_mode(path):
    path.chmod(0o640)
    link = path.with_name("link.rules")
    link.symlink_to(path)
    files.rewrite(link, "MODULE café\n")
    assert (link.is_symlink(), path.stat().st_mode & 0o777, path.read_text("utf-8")) == (True, 0o640, "MODULE café\n")
    assert sorted(path.parent.iterdir()) == [link, path]


def test_a_full_disk_leaves_the_file_as_it_was(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UsageError) as raised:
        files.rewrite(path, "")
    assert raised.value.message == f"Cannot write {path}: No space left on device."
    assert raised.value.help == "The file is as it was."
    assert (files.read(path), list(path.parent.iterdir())) == ("MODULE shop\n", [path])


def test_a_read_only_file_is_not_replaced(path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda asked, mode: (asked, mode) != (path.resolve(), os.W_OK))
    with pytest.raises(UsageError) as raised:
        files.rewrite(path, "")
    assert (raised.value.message, raised.value.help) == (f"{path} is read-only.", "Make it writable, or pass --check.")
