import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from forge.core.errors import UsageError
from forge.project.discovery import discover
from forge.project.discovery.requirements import RequirementReader
from support.command import write
from support.gates import run_gate

PROJECT = '[project]\nname = "shop"\n'


def manifest_of(tmp_path, files):
    return discover(write(tmp_path / "project", files), tmp_path / "snapshot").manifest


DECLARATIONS = {
    "PEP 621": {
        "pyproject.toml": PROJECT + 'requires-python = ">=3.9"\ndependencies = ["idna>=3"]\n'
        '[project.optional-dependencies]\nfast = ["ujson"]\n'
        '[dependency-groups]\ntest = ["pytest"]\ndev = [{include-group = "test"}]'
    },
    "dynamic": {
        "pyproject.toml": PROJECT + 'requires-python = ">=3.9"\ndynamic = ["dependencies"]\n[tool.setuptools.dynamic]\n'
        'dependencies = {file = "deps/a.txt"}\noptional-dependencies.fast = {file = ["deps/fast.txt"]}',
        "deps/a.txt": "idna>=3",
        "deps/fast.txt": "ujson",
        "requirements-dev.txt": "-e .[fast]\npytest",
    },
    "poetry": {
        "pyproject.toml": '[tool.poetry]\nname = "shop"\n[tool.poetry.dependencies]\npython = ">=3.9"\nidna = ">=3"\n'
        'ujson = {version = "*", optional = true}\n[tool.poetry.extras]\nfast = ["UJSON"]\n'
        '[tool.poetry.group.test.dependencies]\npytest = "*"'
    },
    "flit": {
        "pyproject.toml": '[tool.flit.metadata]\nmodule = "shop"\nrequires-python = ">=3.9"\n'
        'requires = ["idna (>=3)"]\nrequires-extra = {fast = ["ujson"], test = ["pytest"]}'
    },
    "hatch": {
        "pyproject.toml": PROJECT + 'requires-python = ">=3.9"\ndynamic = ["dependencies"]\n'
        'optional-dependencies.fast = ["ujson"]\n[tool.hatch.metadata.hooks.requirements_txt]\nfiles = ["a.txt"]\n'
        '[tool.hatch.envs.default]\ndependencies = ["pytest"]',
        "a.txt": "idna>=3",
    },
    "setup.cfg": {
        "setup.cfg": "\ufeff[metadata]\r\nname = shop\r\ndescription = 100%\r\n[options]\r\npython_requires = >=3.9\r\n"
        "install_requires =\r\n  idna>=3  # why\r\n[options.extras_require]\r\nfast = ujson\r\ntesting = pytest\r\n",
        "setup.py": "from setuptools import setup\nsetup()",
    },
    "setup.py": {
        "setup.py": 'raise SystemExit("never run")\nBASE = ["idna>=3"]\nMORE = dict(python_requires=">=3.9")\n'
        'setuptools.setup(name="shop", version=find(), install_requires=BASE + [],\n'
        '  extras_require={"fast": ("ujson",), "dev": ["pytest"]}, **MORE)'
    },
}


@pytest.mark.parametrize("files", DECLARATIONS.values(), ids=DECLARATIONS)
def test_every_packaging_tool_gives_the_same_manifest(tmp_path, files):
    manifest = manifest_of(tmp_path, files)
    assert (manifest.name, manifest.requires_python, manifest.unread) == ("shop", ">=3.9", ())
    assert (manifest.runtime, manifest.extras, manifest.development) == (
        ("idna>=3",),
        {"fast": ("ujson",)},
        ("pytest",),
    )


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [('"^1.2"', "1.9", "2.0"), ('"~1.2"', "1.2.9", "1.3"), ('"1.2"', "1.2", "1.3"), ('"^1 || ^3"', "3.5", "4.0")],
)
def test_poetry_constraints(tmp_path, constraint, inside, outside):
    (line,) = manifest_of(tmp_path, {"pyproject.toml": f"[tool.poetry.dependencies]\na = {constraint}"}).runtime
    assert list(Requirement(line).specifier.filter([inside, outside])) == [inside]


def test_requirements_files(tmp_path):
    files = {
        "requirements.txt": "--index-url https://example.com\n-r deps/a.txt\n-c deps/pins.txt\n-e ./libs/inner\n"
        "-e git+https://example.com/b.git@1#egg=b\n# a comment \\\nc; os_name == 'nt'\n",
        "deps/a.txt": "-r ../requirements.txt\r\na==1 \\\r\n  --hash=sha256:00 \\\r\n  --hash=sha256:01\r\n".encode(
            "utf-16"
        ),
        "libs/inner/pyproject.toml": '[project]\ndependencies = ["d"]',
    }
    manifest = manifest_of(tmp_path, files)
    assert manifest.runtime == ("a==1", "d", "b @ git+https://example.com/b.git@1", 'c; os_name == "nt"')
    assert (manifest.source, manifest.unread) == ("requirements.txt", ())


@given(st.lists(st.text(alphabet="-re ./#\\=@:;[]ab1\0\n", max_size=12), max_size=4))
def test_any_line_becomes_a_requirement_or_a_finding(tmp_path_factory, lines):
    for line in RequirementReader(tmp_path_factory.getbasetemp() / "absent").read(lines, "requirements.txt"):
        assert str(Requirement(line)) == line


def test_an_extra_that_names_the_project_stands_for_its_extras(tmp_path):
    extras = '[project.optional-dependencies]\na = ["x", "shop[all]"]\nall = ["Shop[a]", "y"]\ndev = ["shop[all]"]'
    manifest = manifest_of(tmp_path, {"pyproject.toml": PROJECT + extras})
    assert (set(manifest.extras["all"]), manifest.development) == ({"x", "y"}, ())


UNREADABLE = {
    "computed": {"setup.py": "setup(install_requires=compute())"},
    "appended": {"setup.py": "A = ['a']\nif WIN:\n    A.append('b')\nsetup(install_requires=A)"},
    "computed extras": {"setup.py": "setup(extras_require=compute())"},
    "missing include": {"requirements.txt": "-r gone.txt"},
    "include from outside": {"requirements.txt": "-r ../../outside.txt"},
    "no name": {"requirements.txt": "https://example.com/a.zip"},
    "dynamic": {"pyproject.toml": PROJECT + 'dynamic = ["dependencies"]'},
}


@pytest.mark.parametrize("files", UNREADABLE.values(), ids=UNREADABLE)
def test_dependencies_that_cannot_be_read_are_not_audited_as_none(tmp_path, files):
    write(tmp_path, {"outside.txt": ""})
    result = run_gate("pip-audit", write(tmp_path / "project", files | {"a.py": ""}))
    assert (result.status, [finding.code for finding in result.findings]) == ("error", ["unread-dependencies"])


def packages(table, *rows):
    return "".join(f'[[{table}]]\nname = "{name}"\nversion = "{version}"\n{more}\n' for name, version, more in rows)


LOCKS = {
    "uv.lock": packages(
        "package",
        ("shop", "1", 'source = {editable = "."}'),
        (
            "web",
            "2",
            'dependencies = [{name = "idna"}]\n'
            'optional-dependencies = {tls = [{name = "ssl"}], x = [{name = "pytest"}]}',
        ),
        ("idna", "3", ""),
        ("ssl", "4", ""),
        ("pytest", "8", ""),
    ),
    "poetry.lock": packages(
        "package",
        ("Web", "2", 'dependencies = {idna = "*", ssl = {version = "*", optional = true}}'),
        ("idna", "3", ""),
        ("ssl", "4", ""),
        ("pytest", "8", ""),
    ),
    "pylock.toml": packages(
        "packages",
        ("web", "2", ""),
        ("idna", "3", ""),
        ("ssl", "4", ""),
        ("pytest", "8", "marker = \"'dev' in dependency_groups\""),
    ),
    "requirements.txt": "idna==3\n    # via web\nssl==4\n    # via web\nweb==2\n",
}


@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock_gives_the_runtime_pins_unless_it_is_stale(tmp_path, lock):
    def locked(folder, requirement):
        files = {lock: LOCKS[lock], "pyproject.toml": PROJECT + f'dependencies = ["{requirement}"]'}
        return manifest_of(tmp_path / folder, files).locked

    assert locked("fresh", "web[tls]>=1") == ("idna==3", "ssl==4", "web==2")
    assert locked("stale", "web[tls]==1") == ()


def test_hand_written_pins_beside_a_pyproject_are_what_gets_deployed(tmp_path):
    files = {
        "pyproject.toml": PROJECT + 'dependencies = ["idna>=3", "a>=2"]',
        "requirements.txt": "idna==3.6\na==1\nruff==1",
    }
    assert manifest_of(tmp_path, files).runtime == ("idna>=3", "a>=2", "idna==3.6")


@pytest.mark.parametrize(
    ("name", "text"), [("pyproject.toml", "[project"), ("setup.cfg", "no section"), ("uv.lock", "package = [1]")]
)
def test_a_broken_packaging_file_is_named(tmp_path, name, text):
    with pytest.raises(UsageError, match=name):
        manifest_of(tmp_path, {"requirements.txt": "idna", name: text})
