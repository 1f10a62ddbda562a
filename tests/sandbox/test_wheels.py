"""Dependencies that come only as source, by the real uv, from an index on loopback that asks for a password."""

import base64
import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from forge.core.errors import ServiceError
from forge.core.settings import Settings
from forge.sandbox.choose import open_sandbox
from forge.sandbox.environments import resolve
from forge.sandbox.interpreters import find_python
from forge.sandbox.wheels import Builder
from support.backend import backend
from support.command import write

PYTHON = find_python("")


class Private(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:a@b').decode()}":
            super().do_GET()
        else:
            self.send_error(401)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    def add(name, version, files, kind="gztar"):
        write(tmp_path / "sources" / f"{name}-{version}", files)
        page = write(tmp_path / "index" / name, {"index.html": ""})
        shutil.make_archive(str(page / f"{name}-{version}"), kind, tmp_path / "sources", f"{name}-{version}")
        hashes = {each.name: hashlib.sha256(each.read_bytes()).hexdigest() for each in page.glob(f"{name}-*")}
        write(page, {"index.html": "".join(f'<a href="{at}#sha256={hashes[at]}">{at}</a>' for at in hashes)})
        return page

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Private, directory=tmp_path / "index")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        write(tmp_path, {"uv.toml": f'index-url = "http://me:a%40b@127.0.0.1:{server.server_port}"'})
        monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
        monkeypatch.setenv("FORGE_CACHE", str(tmp_path / "my cäche"))
        yield add
        server.shutdown()


@pytest.fixture
def builder():
    sandbox = open_sandbox(Settings())
    return Builder(lambda: sandbox, 300)


def installed(environment):
    return sorted(path.stem for path in environment.site_packages[0].glob("*.dist-info"))


def test_a_source_and_all_that_it_needs_are_built_in_the_sandbox_only(publish, builder, tmp_path):
    steps = f"""
        import tool
        os.system("touch '{tmp_path}/ran'")
        add["old-1.dist-info/METADATA"] = "Metadata-Version: 2.1\\nName: old\\nVersion: 1\\nRequires-Dist: older<3"
    """
    old = backend(steps, name="old")
    old["make.py"] += "def get_requires_for_build_wheel(*_): return ['tool']\n"
    publish("old", "1", old)
    publish("tool", "1", backend(name="tool") | {"tool/__init__.py": ""}, "zip")
    for version in "123":
        publish("older", version, backend(name="older", version=version))
    assert installed(builder.install(PYTHON, ["old"])) == ["old-1", "older-2"]
    assert resolve(["old"], ">=3.9", supply=partial(builder.build_release, PYTHON)) == ["old==1", "older==2"]
    assert installed(builder.install(PYTHON, ["older; os_name == 'posix'"], ["older==1"])) == ["older-1"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (backend("raise OSError('no pg_config')", name="old"), "dependency old 1 failed: OSError: no pg_config"),
        (backend(name="pytest"), "gave pytest-1-py3-none-any.whl"),
        (backend("", "old", name="old"), "old, which needs old"),
        (backend("", "absent", name="old"), "lacks its tools"),
        ({"pyproject.toml": "build-system = 1"}, "cannot be read"),
    ],
)
def test_a_source_that_gives_no_wheel_of_its_own_is_an_error(publish, builder, files, cause):
    publish("old", "1", files)
    with pytest.raises(ServiceError, match=cause) as error:
        builder.install(PYTHON, ["old"])
    assert ".venv" in error.value.help


def test_a_source_that_is_not_the_one_listed_is_not_built(publish, builder):
    (publish("old", "1", backend(name="old")) / "old-1.tar.gz").write_bytes(b"another")
    with pytest.raises(ServiceError, match="does not have the hash"):
        builder.install(PYTHON, ["old"])
