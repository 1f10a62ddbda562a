"""The programs that the tests need: the installed ones, else copies fetched into Forge's cache.

`python -m support.tools NAME` prints where one is.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from forge.core.errors import ServiceError
from forge.core.settings import Settings
from forge.sandbox import bubblewrap
from forge.sandbox.choose import open_sandbox
from forge.sandbox.interpreters import find_python
from forge.sandbox.local import SYSTEM_PATH
from forge.sandbox.programs import fetch_package, fill_once, find_installed, install_package

PACKAGES = {
    "actionlint": "actionlint=1.7.12",
    "bwrap": bubblewrap.PACKAGE,
    "initdb": "postgresql=17.10",
    "nats-server": "nats-server=2",
    "python3.8": "python=3.8.20",
    "python3.13": "python=3.13.16",
    "ssh-keygen": "openssh=10.5p1",
}


def require(name: str) -> Path:
    """Find or fetch the program, and see that its folder is on the PATH. If it cannot be had, the test fails."""
    try:
        program = find_installed(name) or _fetch(name)
    except ServiceError as error:
        message = f"The tests need {name}, which is not installed. {error.message}\n{error.help}"
        raise pytest.fail.Exception(message, pytrace=False) from None
    _add_to_path(program.parent)
    return program


def require_python(version: str) -> None:
    """See that Forge finds a Python of `version`, such as `3.13`."""
    try:
        find_python(f"=={version}.*")
    except ServiceError:
        # Not `require`, which would take a version manager's shim for the program.
        _add_to_path(fetch_package(PACKAGES[f"python{version}"]) / "bin")


def c_compiler() -> tuple[list[str], list[str]]:
    """A build's requirements, and the command. The sandbox shows only the system's compiler, or one from a wheel."""
    if shutil.which("cc", path=SYSTEM_PATH):
        return [], ["cc"]
    return ["ziglang"], ["python", "-m", "ziglang", "cc", "-nostdlib", "-O2", "-isystem", "/usr/include"]


def skip_unless_bubblewrap(why: str) -> None:
    """For what no other sandbox allows. pytest's summary names the test, and gives the reason."""
    try:
        open_sandbox(Settings(isolation="bubblewrap"))
    except ServiceError as error:
        pytest.skip(f"{why}, which only bubblewrap allows. {error.message.splitlines()[-1].strip()}")


def _add_to_path(folder: Path) -> None:
    """At its end, so that the folder's other programs hide none."""
    if str(folder) not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(folder)])


def _fetch(name: str) -> Path:
    prefix = fill_once(PACKAGES[name], _install_nats) if name == "nats-server" else fetch_package(PACKAGES[name])
    return prefix / "bin" / name


def _install_nats(prefix: Path) -> None:
    """A partial mirror of conda-forge may lack it. Debian's build is one file that needs only the C library."""
    try:
        install_package(PACKAGES["nats-server"], prefix)
    except ServiceError as error:
        if not shutil.which("apt-get"):
            raise
        try:
            _unpack_from_apt("nats-server", prefix / "bin")
        except subprocess.CalledProcessError as failure:
            raise ServiceError(f"{error.message}\nNor from apt:\n{failure.stderr.strip()}", error.help) from failure


def _unpack_from_apt(name: str, target: Path) -> None:
    """apt reads the machine's sources but keeps its lists in a scratch folder, so it needs no root."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "lists/partial").mkdir(parents=True)
        (scratch / "apt.conf").write_text(
            f'Dir::State::Lists "{scratch}/lists"; Dir::Cache "{scratch}"; Acquire::Languages "none";\n'
            "#clear APT::Update;\n"  # The machine's hooks would change the machine.
        )
        apt = ["apt-get", "-qq", "--config-file", scratch / "apt.conf"]
        options = {"cwd": scratch, "check": True, "capture_output": True, "text": True}
        subprocess.run([*apt, "update"], **options)
        subprocess.run([*apt, "download", name], **options)
        subprocess.run(["dpkg-deb", "--extract", *scratch.glob("*.deb"), "root"], **options)
        target.mkdir(exist_ok=True)
        shutil.copy(next(scratch.glob(f"root/usr/*bin/{name}")), target)


if __name__ == "__main__":
    try:
        print(require(sys.argv[1]))
    except pytest.fail.Exception as error:
        sys.exit(str(error))
