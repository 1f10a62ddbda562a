"""A new project reaches a folder that exists whole, or not at all."""

import os
import signal
import subprocess
import sys
import time

import pytest

from forge.compiler.runs import tree
from forge.core.errors import UsageError

FILES = {f"src/m{number}.py": "é = 1\n" for number in range(300)}


def test_a_kill_in_the_middle_still_gives_the_whole_project(tmp_path):
    script = f"import pathlib, sys, {tree.__name__} as tree; tree.deliver(pathlib.Path(sys.argv[1]), {FILES}, 'r')"
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], start_new_session=True) as forge:
        while not (tmp_path / "src").exists():
            assert forge.poll() is None
        os.killpg(forge.pid, signal.SIGKILL)
    for _ in range(600):
        if set((tmp_path / "src").iterdir()) == {tmp_path / path for path in FILES}:
            break
        time.sleep(0.1)
    assert tree.hashes_on_disk(tmp_path) == tree.hashes(FILES)


def test_a_file_that_cannot_be_written_leaves_the_folder_empty(tmp_path):
    with pytest.raises(UsageError, match="cannot be written"):
        tree.deliver(tmp_path, {"src/a.py": "", "src/a.py/b.py": ""}, "run")
    assert list(tmp_path.iterdir()) == []
