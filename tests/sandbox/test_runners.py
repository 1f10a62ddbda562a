"""The machines that CI jobs run on: no bubblewrap, an old kernel, a Python that was moved, or Windows."""

import os
import shutil
import subprocess
import sys

import pytest

from forge.core.settings import Settings
from forge.sandbox import choose
from forge.sandbox.command import Command
from support.command import write
from support.tools import skip_unless_bubblewrap


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is Linux's")
def test_bubblewrap_is_fetched_where_no_sandbox_works(tmp_path, monkeypatch):
    skip_unless_bubblewrap("The fetched one needs user namespaces")
    installed = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **options: None if name == "bwrap" else installed(name, **options)
    )
    monkeypatch.setattr(choose, "BACKENDS", dict.fromkeys(choose.BACKENDS, lambda _access, _cwd: [os.devnull]))
    sandbox = choose.open_sandbox(Settings())
    assert (sandbox.name, sandbox.run(Command(argv=["echo", "in"], cwd=tmp_path)).stdout) == ("bubblewrap", "in\n")


@pytest.mark.parametrize("isolation", ["auto", "none"])
def test_only_the_folders_of_pythons_library_reach_a_command(tmp_path, monkeypatch, isolation):
    write(tmp_path, {"python/lib/libpython3.99.so.1.0": "", "cuda/lib/libcuda.so": ""})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}/cuda/lib:python/lib::{tmp_path}/python/lib")
    command = Command(argv=["printenv", "LD_LIBRARY_PATH"], cwd=tmp_path)
    assert choose.open_sandbox(Settings(isolation=isolation)).run(command).stdout == f"{tmp_path}/python/lib\n"


def test_windows_is_told_to_use_wsl():
    code = (
        "import sys; sys.modules.update(resource=None, fcntl=None, pwd=None, termios=None); "
        "import signal; del signal.SIGHUP; from forge.interfaces.cli.main import main; sys.platform = 'win32'; main()"
    )
    done = subprocess.run([sys.executable, "-c", code, "check"], capture_output=True, text=True)
    assert (done.returncode, "WSL 2" in done.stderr, "Traceback" in done.stderr) == (3, True, False), done.stderr
