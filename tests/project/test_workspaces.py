"""Dependencies that come from folders. The real uv installs from an index that offers a stranger's namesake of each."""

import subprocess
import sys
import zipfile

import pytest

from forge.core.errors import ServiceError
from forge.core.events import ignore
from forge.gates.advisories.pins import declared, resolve_pins
from forge.project.discovery import discover, discover_commit
from forge.project.toolchain import Toolchain
from forge.sandbox.stamps import environment_stamp
from support.command import write
from support.gates import commit, run_gate
from support.osv import HIGH, export, record

PACKAGES = {"pytest": "", "rates": "", "units": "", "plain": "", "fast": "", "plugin": "Requires-Dist: rates\n"}
WORKSPACE = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["app", "libs/*"]\nexclude = ["libs/plain"]\n'}


@pytest.fixture(scope="module", autouse=True)
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    for name, requires in PACKAGES.items():
        for version in ("1", "2"):
            with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
                info = f"{name}-{version}.dist-info"
                wheel.writestr(f"{name}.py", "WHOSE = 'index'")
                wheel.writestr(
                    f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
                )
                wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
                wheel.writestr(f"{info}/RECORD", "")
    write(folder, {"uv.toml": f"no-index = true\nfind-links = [{str(folder)!r}]\n"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_CONFIG_FILE", str(folder / "uv.toml"))
        patch.setenv("UV_OFFLINE", "1")
        patch.setenv("FORGE_CACHE", str(folder / "my cache"))
        yield


def pyproject(name, *dependencies, more=""):
    return f'[project]\nname = "{name}"\nversion = "7"\ndependencies = {list(dependencies)}\n{more}\n'


def library(name, *dependencies, more=""):
    return {
        f"libs/{name}/pyproject.toml": pyproject(name, *dependencies, more=more),
        f"libs/{name}/src/{name}/__init__.py": "WHOSE = 'folder'",
    }


def app(*dependencies, more=""):
    return {"app/pyproject.toml": pyproject("app", *dependencies, more=more)}


def found(tmp_path, files, folder="app"):
    repository = commit(write(tmp_path / "my repo", {"app/app.py": ""} | library("rates") | files))
    return discover(repository / folder, tmp_path / "snapshot")


def whose(project, *names):
    environment = Toolchain(project, ignore).environment()
    fetched = {path.name.partition("-")[0] for path in environment.site_packages[-1].glob("*.dist-info")}
    code = f"print(*(__import__(name).WHOSE for name in {names}))"
    origins = subprocess.run(
        [environment.python, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert [name in fetched for name in names] == [origin == "index" for origin in origins]
    return origins


POETRY = '[tool.poetry]\nname = "app"\n[tool.poetry.{}]\nrates = {{path = "../libs/rates", develop = true{}}}\n'
DECLARATIONS = {
    "uv member": WORKSPACE | app("Rates>=99", more="[tool.uv.sources]\nrates = {workspace = true}"),
    "uv member with no source": WORKSPACE | app("rates"),
    "uv path": app("rates", more='[tool.uv.sources]\nRATES = {path = "../libs/rates", editable = true}'),
    "uv path by platform": app(
        "rates",
        more="[tool.uv.sources]\nrates = [{index = 'a', marker = 'os_name == \"nt\"'}, {path = '../libs/rates'}]",
    ),
    "uv path of the root": app("rates")
    | {"pyproject.toml": '[tool.uv]\nworkspace.members = ["app"]\nsources.rates = {path = "libs/rates"}'},
    "uv group": WORKSPACE | app(more='[dependency-groups]\ntest = ["rates"]'),
    "uv group of the root": app()
    | {"pyproject.toml": WORKSPACE["pyproject.toml"] + '[dependency-groups]\na=["rates"]'},
    "uv extra": WORKSPACE | app(more='optional-dependencies.more = ["rates"]'),
    "through a member": WORKSPACE | app("units") | library("units", "rates", "app"),
    "through a path": app("units @ file:../libs/units")
    | library("units", "rates", more='[tool.uv.sources]\nrates = {path = "../rates"}'),
    "through the index": WORKSPACE | app("plugin"),
    "poetry": {"app/pyproject.toml": POETRY.format("dependencies", ', python = ">=3.9"')},
    "poetry group": {"app/pyproject.toml": POETRY.format("group.test.dependencies", "")},
    "poetry 2": app("rates", more=POETRY.format("dependencies", "")),
    "pdm": app("rates @ file:///${PROJECT_ROOT}/../libs/rates"),
    "pdm group": app(
        "rates", more='[tool.pdm.dev-dependencies]\na = ["-e file:///${PROJECT_ROOT}/../libs/rates#egg=rates"]'
    ),
    "hatch": app("rates @ {root:parent:uri}/libs/rates"),
    "pipenv": {"app/Pipfile": '[packages]\nrates = {path = "../libs/rates", editable = true}'},
    "requirements": {"app/requirements.txt": '\ufeff--editable "../libs/rates"  # ours\r\nrates\r\n'},
    "requirements beside a name": app("rates") | {"app/requirements/dev.txt": "../libs/rates[none]"},
    "group within the project": app(more='[dependency-groups]\na = ["-e rates"]')
    | {"app/rates/setup.py": "setup(name=computed())", "app/rates/rates.py": "WHOSE = 'folder'"},
}


@pytest.mark.parametrize("files", DECLARATIONS.values(), ids=DECLARATIONS)
def test_a_folder_is_installed_and_its_namesake_is_not(tmp_path, files):
    project = found(tmp_path, files)
    assert whose(project, "rates") == ["folder"]
    assert "rates" not in {pin.name for pin in resolve_pins(project.manifest)[0]}


def test_a_folder_that_is_no_member_and_no_source_is_not_taken(tmp_path):
    assert whose(found(tmp_path, WORKSPACE | app("plain", "rates") | library("plain")), "plain", "rates") == [
        "index",
        "folder",
    ]


def test_a_folder_brings_its_dependencies_under_its_conditions(tmp_path):
    rates = library("rates", "plain<2", more='optional-dependencies = {quick = ["fast"], other = ["plugin"]}')
    files = WORKSPACE | rates | library("units", "windows") | app("rates[quick]", "units; os_name == 'nt'")
    project = found(tmp_path, files)
    assert list(map(str, declared(project.manifest))) == ["plain<2", "fast", 'windows; os_name == "nt"']
    assert whose(project, "plain", "fast") == ["index", "index"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("workspace = true", "no member of that name"),
        ('path = "../gone"', "not a project's folder"),
        ('path = "../../outside"', "outside the repository"),
        ('git = "https://me:word@example.com/units.git"', "comes from https://example.com/units.git"),
    ],
)
def test_a_source_that_cannot_be_had_is_an_error_and_no_reason_to_ask_the_index(tmp_path, source, cause):
    write(tmp_path, {"outside/pyproject.toml": pyproject("units")})
    project = found(tmp_path, app("units", more=f"[tool.uv.sources]\nunits = {{{source}}}"))
    with pytest.raises(ServiceError, match=cause):
        Toolchain(project, ignore).environment()
    releases, (gap,) = resolve_pins(project.manifest)
    assert releases == [] and cause in gap


@pytest.mark.parametrize(
    "text",
    [
        pyproject("app", "units", more='[tool.uv]\nsources.units.index = "ours"\n[[tool.uv.index]]'),
        '[tool.poetry.dependencies]\nunits = {version = "*", source = "ours"}\n[[tool.poetry.source]]\n',
    ],
)
def test_a_private_index_is_not_replaced_by_the_user_s(tmp_path, monkeypatch, text):
    project = found(tmp_path, {"app/pyproject.toml": text + 'name = "ours"\nurl = "http://127.0.0.1:9/ours/"'})
    with pytest.raises(ServiceError, match="units comes from http"):
        Toolchain(project, ignore).environment()
    monkeypatch.setenv("UV_INDEX", "http://me@127.0.0.1:9/ours")
    assert discover(tmp_path / "my repo/app", tmp_path / "again").manifest.sources == {}


def test_a_path_back_to_the_project_is_no_dependency(tmp_path):
    assert found(tmp_path, app() | {"app/docs/requirements.txt": "-e ..\n.[docs]"}).manifest.sources == {}


def test_a_folder_comes_before_the_copy_in_the_user_s_environment(tmp_path):
    site = f"app/.venv/lib/python3.{sys.version_info.minor}/site-packages"
    venv = {f"{site}/{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n" for name in ("rates", "pytest")}
    venv |= {f"{site}/rates.py": "WHOSE = 'stale'", "app/.venv/pyvenv.cfg": "", "app/.venv/bin/python": ""}
    rates = library("rates", more='scripts.rate = "rates:main"')
    rates["libs/rates/src/rates/__init__.py"] = (
        "from importlib.metadata import version\nmain = lambda: version('rates')"
    )
    project = found(tmp_path, WORKSPACE | app("rates") | rates | venv | {".gitignore": ".venv"})
    environment = Toolchain(project, ignore).environment()
    assert ".venv" in environment.site_packages[-1].parts
    assert subprocess.run([environment.python.with_name("rate")], capture_output=True, text=True).stderr == "7\n"


def test_the_base_has_its_own_siblings_and_a_copy_has_those_of_its_origin(tmp_path):
    found(tmp_path, WORKSPACE | app("rates"))
    folder = write(tmp_path / "my repo", {"libs/rates/src/rates/__init__.py": "WHOSE = 'changed'"}) / "app"
    base = discover_commit(folder, "HEAD", tmp_path / "base")
    copy = discover(tmp_path / "snapshot", tmp_path / "copy", origin=folder)
    assert whose(base, "rates") + whose(copy, "rates") == ["folder", "changed"]
    assert len({environment_stamp(Toolchain(each, ignore).environment()) for each in (base, copy)}) == 2


def test_from_the_root_the_members_are_the_project_s_own_code(tmp_path):
    files = WORKSPACE | app("rates") | library("units", "plain") | {"libs/units/tests/test_a.py": "def test(): ..."}
    project = found(tmp_path, files, ".")
    assert sorted(project.modules.values()) == ["app", "rates", "units"]
    assert (project.manifest.runtime, project.tests) == (("plain",), ("libs/units/tests/test_a.py",))
    assert not any(path.endswith(".py") for path in Toolchain(project, ignore).environment().overlaid)


def test_two_members_with_one_module_name_are_both_judged(tmp_path):
    files = {f"libs/{name}/main.py": "" for name in "ab"} | {f"libs/{n}/pyproject.toml": pyproject(n) for n in "ab"}
    project = found(tmp_path, WORKSPACE | files, ".")
    assert (project.modules["libs/a/main.py"], "libs/b/main.py" in project.scripts) == ("main", True)


def test_the_workspace_s_lock_is_audited_for_whatever_needs_the_release(tmp_path):
    files = WORKSPACE | library("rates", "plain") | library("units", "fast") | {"app/app.py": ""}
    files |= app("rates", more="[tool.uv.sources]\nrates = {workspace = true}")
    root = write(tmp_path / "repo", files)
    lock = [sys.executable, "-m", "uv", "lock", "--python", sys.executable, "--upgrade-package"]
    subprocess.run([*lock, "plain==1"], cwd=root, check=True, capture_output=True)
    flaw = record("PYSEC-1", "plain", {"introduced": "0"}, {"fixed": "2"}, severity=[HIGH])
    settings = {"advisories": export(tmp_path / "osv.zip", flaw)}

    def status(folder):
        return run_gate("pip-audit", root / folder, settings=settings).status

    assert [status(folder) for folder in (".", "app", "libs/units")] == ["failed", "failed", "passed"]
    subprocess.run([*lock, "plain"], cwd=root, check=True, capture_output=True)
    assert status("app") == "passed"


def lock_file(**versions):
    return "".join(f'[[package]]\nname = "{name}"\nversion = "{version}"\n' for name, version in versions.items())


def releases(project):
    sites = Toolchain(project, ignore).environment().site_packages
    return {path.stem for site in sites for path in site.glob("*.dist-info")}


def test_a_member_gets_the_root_s_locked_versions_also_for_development_and_for_its_python(tmp_path):
    forks = (("1", "python_full_version >= '3.9'"), ("2", "python_full_version < '3.9'"))
    lock = lock_file(pytest=1, fast=1, units=1)
    lock += "".join(f"{lock_file(plain=version)}resolution-markers = [{marker!r}]\n" for version, marker in forks)
    files = WORKSPACE | app("plain", more='[dependency-groups]\ndev = ["fast", "units>1"]') | {"uv.lock": lock}
    assert releases(found(tmp_path, files)) == {"plain-1", "pytest-1", "fast-1", "units-2"}


@pytest.mark.parametrize(("version", "is_used"), [("1", True), ("2", False)])
def test_a_member_uses_the_root_s_environment_while_that_has_the_locked_versions(tmp_path, version, is_used):
    site = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    venv = {
        f"{site}/{name}-{version}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n"
        for name in ("plain", "pytest", "mine")
    }
    venv |= {".venv/pyvenv.cfg": "", ".venv/bin/python": "", ".gitignore": ".venv"}
    installed = releases(found(tmp_path, WORKSPACE | app("plain") | venv | {"uv.lock": lock_file(plain=1)}))
    assert "plain-1" in installed
    assert (f"mine-{version}" in installed) == is_used


def test_a_test_can_import_a_member_that_only_the_workspace_has(tmp_path):
    project = found(tmp_path, WORKSPACE | app() | {"app/test_app.py": "import rates\ndef test_it(): ..."})
    assert whose(project, "rates") == ["folder"]
