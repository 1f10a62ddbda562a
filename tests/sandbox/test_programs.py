"""Finding and fetching native programs. The client is the real one, and its channel a folder served on loopback."""

import io
import json
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from forge.core.errors import ServiceError
from forge.sandbox import programs
from support.command import write

PLACEHOLDER = "/opt/placeholder"
INDEX = {"name": "greeter", "version": "1.0", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
PATHS = [
    {"_path": "bin/greet", "path_type": "hardlink", "file_mode": "text", "prefix_placeholder": PLACEHOLDER},
    {"_path": "bin/.greeter-post-link.sh", "path_type": "hardlink"},
]
FILES = {
    "info/index.json": json.dumps(INDEX),
    "info/paths.json": json.dumps({"paths_version": 1, "paths": PATHS}),
    "bin/greet": f"#!/bin/sh\necho '{PLACEHOLDER}'\n",
    "bin/.greeter-post-link.sh": 'touch "$PREFIX/script-ran"\n',
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Only the fetched programs start empty. The client stays in the usual cache."""
    monkeypatch.setattr(programs, "cache", lambda: tmp_path / "cache")
    return tmp_path / "cache/programs"


@pytest.mark.parametrize(
    ("required", "package"),
    [(">=3.{next},<4", "python=3.{next}"), ("<3.10", "python=3.9"), ("==3.9.2", "python=3.9.2")],
)
def test_a_python_that_is_not_installed_is_fetched_and_then_found(tmp_path, monkeypatch, required, package):
    required, package = (each.format(next=sys.version_info.minor + 1) for each in (required, package))
    release = [*map(int, package.partition("=")[2].split(".")), 0][:3]

    def install(name, prefix):
        assert name == package
        script = f"#!/bin/sh\necho '{json.dumps([release, str(prefix)])}'"
        (write(prefix, {f"bin/python3.{release[1]}": script}) / f"bin/python3.{release[1]}").chmod(0o755)

    for variable in ("HOME", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR", "XDG_DATA_HOME", "PATH"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("FORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(programs, "install_package", install)
    assert programs.provide_python(required).is_relative_to(tmp_path / "cache/programs")
    with pytest.raises(ServiceError, match="No installed Python fits"):
        programs.provide_python(">=4")


@pytest.fixture
def channel(tmp_path, monkeypatch):
    from rattler import Channel, Subdir

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:bz2") as package:
        for name, text in FILES.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            package.addfile(member, io.BytesIO(text.encode()))
    files = {
        "noarch/greeter-1.0-0.tar.bz2": archive.getvalue(),
        "noarch/repodata.json": json.dumps({"packages": {"greeter-1.0-0.tar.bz2": INDEX}}),
        f"{Subdir.current()}/repodata.json": json.dumps({"packages": {}}),
    }
    handler = partial(SimpleHTTPRequestHandler, directory=write(tmp_path / "channel", files))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        mirror = f'[mirrors]\n"{Channel("conda-forge").base_url}" = ["http://127.0.0.1:{server.server_port}/"]\n'
        monkeypatch.setenv("RATTLER_HOME", str(write(tmp_path / "settings", {"config.toml": mirror})))
        yield server
        server.shutdown()


def go_offline(server):
    server.shutdown()
    server.server_close()


def greeting(prefix):
    return subprocess.check_output([prefix / "bin/greet"], text=True).strip()


def test_a_package_is_fetched_from_the_users_mirror_and_then_needs_no_network(channel, tmp_path):
    prefix = programs.fetch_package("greeter=1.0")
    assert greeting(prefix) == str(prefix)
    assert not (prefix / "script-ran").exists()
    go_offline(channel)
    assert programs.fetch_package("greeter=1.0") == prefix
    programs.clone_prefix(prefix, tmp_path / "clone")
    assert greeting(tmp_path / "clone") == str(tmp_path / "clone")


def test_offline_the_error_names_the_package_and_the_way_out(channel, folder):
    go_offline(channel)
    with pytest.raises(ServiceError, match=r"greeter=1\.0 could not be fetched from conda-forge:\n.") as failure:
        programs.fetch_package("greeter=1.0")
    assert "Check the network" in failure.value.help
    assert "Traceback" not in failure.value.message
    assert not list(folder.glob("*/ready"))


def test_callers_at_once_share_one_whole_fetch():
    callers, fills = threading.Barrier(4), []

    def fill(prefix):
        fills.append(prefix)
        subprocess.run(["sh", "-c", "sleep 0.2; echo whole > file"], cwd=prefix, check=True)

    def read(_):
        callers.wait()
        return (programs.fill_once("a=1", fill) / "file").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(4))) == ["whole\n"] * 4
    assert len(fills) == 1


def test_nothing_of_an_interrupted_fetch_is_used():
    def interrupt(prefix):
        (prefix / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        programs.fill_once("a=1", interrupt)
    prefix = programs.fill_once("a=1", lambda prefix: (prefix / "whole").touch())
    assert {path.name for path in prefix.iterdir()} == {"whole", "ready"}


def test_an_installed_program_is_found_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert programs.find_installed("greet") is None
    (tmp_path / "greet").touch(0o755)
    assert programs.find_installed("greet") == tmp_path / "greet"
