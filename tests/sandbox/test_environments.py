"""Environments, by the real uv, from an index that is a folder of packages made here."""

import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from forge.core.errors import ServiceError, UsageError
from forge.core.events import Started
from forge.core.settings import Settings
from forge.sandbox.choose import open_sandbox
from forge.sandbox.environments import build_environment, existing_environment, resolve
from forge.sandbox.interpreters import find_python
from forge.sandbox.tools import tool_command
from support.command import write

OWN = "{}.{}".format(*sys.version_info)
SITE = f"lib/python{OWN}/site-packages"
PYTHON = find_python("")


def wheel(index, name, version, *requires, files=None):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    contents = {
        f"{name}.py": f"VERSION = {version!r}",
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(path := index / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for member, text in (contents | (files or {})).items():
            archive.writestr(member, text)
    return path


def touching(path):
    return f"import pathlib; pathlib.Path({str(path)!r}).touch()\n"


@pytest.fixture
def index(tmp_path, monkeypatch):
    index = tmp_path / "index"
    index.mkdir()
    config = write(tmp_path, {"user/uv.toml": f"no-index = true\nfind-links = [{str(index)!r}]\n"}) / "user/uv.toml"
    monkeypatch.setenv("UV_CONFIG_FILE", str(config))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("FORGE_CACHE", str(tmp_path / "project/my cäche"))
    wheel(index, "base", "1")
    wheel(index, "base", "2")
    wheel(index, "tool", "1", "base", "windows; sys_platform == 'win32'")
    wheel(index, "windows", "1")
    return index


@pytest.fixture(scope="module")
def sandbox():
    return open_sandbox(Settings())


def output(sandbox, environment, code, cwd, requirements=(), **options):
    done = sandbox.run(tool_command(environment, requirements, ["-c", code], cwd=cwd, **options))
    assert done.code == 0, done.stderr
    return done.stdout.strip()


def test_an_environment_is_built_once_with_bytecode(index):
    events = []
    orders = [["tool", "base >= 1"], ["base>=1", "tool"]] * 2
    with ThreadPoolExecutor() as pool:
        built = set(pool.map(lambda wanted: build_environment(PYTHON, wanted, events.append), orders))
    (environment,) = built
    assert sum(isinstance(event, Started) for event in events) == 1
    assert list(environment.site_packages[0].glob("__pycache__/tool.*.pyc"))


def test_an_interrupted_build_is_made_again(index):
    environment = build_environment(PYTHON, ["base"])
    (environment.python.parents[1] / "ready").unlink()
    (environment.site_packages[0] / "base.py").unlink()
    assert (build_environment(PYTHON, ["base"]).site_packages[0] / "base.py").exists()


def test_constraints_choose_versions_and_install_nothing(index):
    site = build_environment(PYTHON, ["tool"], constraints=["base==1", "windows==1"]).site_packages[0]
    assert {path.name for path in site.glob("*.dist-info")} == {"base-1.dist-info", "tool-1.dist-info"}


def test_a_wheel_can_be_installed_alone(index):
    site = build_environment(PYTHON, ["tool"], alone=True).site_packages[0]
    assert [path.name for path in site.glob("*.dist-info")] == ["tool-1.dist-info"]


def test_a_projects_uv_settings_are_ignored_and_the_users_are_not(index, tmp_path, monkeypatch):
    user = tmp_path / "config/uv/uv.toml"
    write(user.parent, {"uv.toml": (tmp_path / "user/uv.toml").read_text()})
    monkeypatch.delenv("UV_CONFIG_FILE")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(write(tmp_path / "project", {"uv.toml": 'constraint-dependencies = ["base==1"]\n'}))
    assert resolve(["base"], "") == ["base==2"]


@pytest.mark.parametrize(
    "requirement",
    ["-e .", "--find-links=/x", "./vendor", "x @ file:///x", "x @ git+http://127.0.0.1:9/x", "x\n-r /y", "", "x==="],
)
def test_only_named_packages_are_installed(index, requirement):
    for attempt in (lambda: build_environment(PYTHON, [requirement]), lambda: resolve([requirement], "")):
        with pytest.raises(ServiceError):
            attempt()


def test_a_packages_start_up_hook_runs_only_in_the_sandbox(index, tmp_path):
    wheel(index, "hooked", "1", files={"hook.pth": touching(tmp_path / "ran")})
    environment = build_environment(PYTHON, ["hooked"])
    tool_command(environment, ["tool"], ["-c", ""], cwd=index)
    assert not (tmp_path / "ran").exists()
    subprocess.run([environment.python, "-c", ""], check=True)
    assert (tmp_path / "ran").exists()


@pytest.fixture
def source_only(index, tmp_path):
    built = wheel(tmp_path, "old", "1")
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "make"\nbackend-path = ["."]\n',
        "make.py": f"{touching(tmp_path / 'ran')}import shutil\n"
        f"def build_wheel(to, *_, **__): return pathlib.Path(shutil.copy({str(built)!r}, to)).name\n",
    }
    with tarfile.open(index / "old-1.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"old-1/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return tmp_path / "ran"


def test_a_source_distribution_is_not_built(source_only):
    for attempt in (lambda: build_environment(PYTHON, ["old"]), lambda: resolve(["old"], "")):
        with pytest.raises(ServiceError, match="old") as refusal:
            attempt()
        assert "FORGE_BUILD_FROM_SOURCE=old " in refusal.value.help
    assert not source_only.exists()


def test_the_user_may_trust_a_source_distribution(source_only, monkeypatch):
    monkeypatch.setenv("FORGE_BUILD_FROM_SOURCE", "old")
    assert (build_environment(PYTHON, ["old"]).site_packages[0] / "old.py").exists()


def test_pins_cover_every_platform(index):
    assert resolve(["tool"], ">=3.9") == ["base==2", "tool==1", "windows==1 ; sys_platform == 'win32'"]


def test_a_tool_comes_after_the_project_and_its_packages(index, sandbox, tmp_path):
    environment = build_environment(PYTHON, ["base==1"])
    cwd, copy = write(tmp_path / "cwd", {"tool.py": "raise SystemExit('shadowed')"}), tmp_path / "copy"
    code = "import base, tool; print(base.VERSION, tool.VERSION)"
    assert output(sandbox, environment, code, cwd, ["tool"]) == "1 1"
    child = f"import subprocess, sys; subprocess.run([sys.executable, '-I', '-c', {code!r}], env={{}}, check=True)"
    assert output(sandbox, environment, child, cwd, ["tool"]) == "1 1"
    assert output(sandbox, environment, code, cwd, ["tool"], path=[write(copy, {"base.py": "VERSION = 9"})]) == "9 1"
    assert sandbox.run(tool_command(environment, ["tool"], ["-m", "tool"], cwd=cwd)).code == 0


def test_a_script_gets_its_arguments(index, sandbox, tmp_path):
    script = write(tmp_path / "elsewhere", {"s.py": "import sys; print(__name__, sys.argv[1:])"}) / "s.py"
    done = sandbox.run(tool_command(build_environment(PYTHON, []), [], [script, "a b"], cwd=index))
    assert done.stdout == "__main__ ['a b']\n"


@pytest.fixture
def venv(index, tmp_path):
    """One that a checked project has rigged."""
    private = write(tmp_path / "private", {"shop.py": "WHERE = 'original'"})
    files = {
        "pyvenv.cfg": f"home = {private}\nversion = {OWN}.0\n",
        f"bin/python{OWN}": f"#!/bin/sh\ntouch {tmp_path / 'ran'}\n",
        f"{SITE}/library.py": "",
        f"{SITE}/editable.pth": f"{private}\nimport sys; sys.path.insert(0, {str(private)!r})\n",
        f"{SITE}/hook.pth": touching(tmp_path / "ran"),
        f"{SITE}/sitecustomize.py": touching(tmp_path / "ran"),
    }
    venv = write(tmp_path / "project/.venv", files)
    (venv / f"bin/python{OWN}").chmod(0o755)
    (venv / "bin/python").symlink_to(f"python{OWN}")
    return venv


def test_a_projects_venv_lends_its_packages_and_nothing_else(venv, sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    with pytest.raises(ServiceError):
        find_python(f"=={OWN}.999", venv)
    environment = existing_environment(venv)
    copy = write(tmp_path / "copy", {"shop.py": "WHERE = 'copy'"})
    assert (
        output(sandbox, environment, "import library, shop; print(shop.WHERE)", copy, ["tool"], path=[copy]) == "copy"
    )
    path = subprocess.check_output([environment.python, "-c", "import json, sys; print(json.dumps(sys.path))"])
    assert str(tmp_path / "private") not in json.loads(path)
    assert not any((tmp_path / "private").is_relative_to(folder) for folder in environment.readable)
    assert not (tmp_path / "ran").exists()


def test_the_key_follows_a_venvs_packages(venv):
    before = existing_environment(venv).key
    (venv / SITE / "new-1.dist-info").mkdir()
    assert existing_environment(venv).key != before


def test_site_packages_may_not_lead_out_of_the_venv(index, tmp_path):
    link = tmp_path / ".venv" / SITE
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path)
    with pytest.raises(ServiceError, match="link to somewhere else"):
        existing_environment(tmp_path / ".venv")


def fake_python(folder, minor):
    script = write(folder, {f"python3.{minor}": f"#!/bin/sh\necho '[[3, {minor}, 2], \"/nowhere\"]'\n"})
    (script / f"python3.{minor}").chmod(0o755)
    return script / f"python3.{minor}"


def test_the_nearest_fitting_python_is_chosen(tmp_path, monkeypatch):
    near, far = fake_python(tmp_path / "bin", 70), fake_python(tmp_path / "bin", 71)
    (tmp_path / "bin/python3.69").touch()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    venv = tmp_path / ".venv"
    (venv / "lib/python3.71/site-packages").mkdir(parents=True)
    assert find_python(">=3.9") == PYTHON
    assert find_python(">=3.69") == near
    assert find_python("", venv) == find_python("", accepts=lambda version: version > (3, 70)) == far
    with pytest.raises(ServiceError, match=r"\(>=4\); found .*3\.71"):
        find_python(">=4")
    with pytest.raises(UsageError):
        find_python("three")
