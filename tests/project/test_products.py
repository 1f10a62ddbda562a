"""Projects that are built. Most have a small backend of their own, which takes no time to install."""

import json
import socket
import sys
from textwrap import dedent, indent

import pytest

from forge.core.events import Started
from forge.gates import check
from forge.project.discovery import discover
from forge.project.discovery.build_system import needs_build
from forge.project.discovery.declarations import read_declarations
from forge.project.toolchain import Toolchain
from support.backend import backend
from support.command import write
from support.gates import commit, git
from support.regression import check_tests, codes
from support.tools import c_compiler

SHOP = {"shop/__init__.py": "def fee(days):\n    return days * 2\n", "tests/test_shop.py": "def test_it(): ...\n"}


def products(folder, snapshot):
    """What the build adds, and whether it had to run."""
    events = []
    made = Toolchain(discover(folder, snapshot), events.append).environment().products
    return made, any(isinstance(each, Started) and each.name.startswith("build ") for each in events)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": '[project]\nname = "a"'}, False),
        ({"pyproject.toml": '[build-system]\nrequires = ["Flit_Core<4"]\nbuild-backend = "flit_core.buildapi"'}, False),
        ({"setup.py": "setup(name='a', entry_points={'console_scripts': ['a = a:main']})"}, False),
        ({"pyproject.toml": '[build-system]\nrequires = ["cython"]\n[tool.uv]\npackage = false'}, False),
        ({"pyproject.toml": '[build-system]\nrequires = ["setuptools", "setuptools_scm[toml]>=8"]'}, True),
        ({"pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "mesonpy"'}, True),
        ({"pyproject.toml": '[project]\nname = "a"\n[tool.hatch.build.hooks.custom]'}, True),
        ({"pyproject.toml": '[project]\nname = "a"\n[tool.hatch.build.force-include]\nx = "a/x"'}, True),
        ({"pyproject.toml": '[tool.poetry]\nname = "a"\nbuild = "build.py"'}, True),
        ({"pyproject.toml": '[project]\nname = "a"\n[tool.pdm.version]\nsource = "scm"'}, True),
        ({"setup.py": "setup(ext_modules=[Extension('a', ['a.c'])])"}, True),
        ({"setup.py": "setup(entry_points=computed())"}, True),
    ],
)
def test_only_a_build_that_does_more_than_copy_is_run(tmp_path, files, expected):
    assert needs_build(read_declarations(write(tmp_path, files))) == expected


def test_hatch_writes_the_version_of_the_latest_tag(tmp_path):
    pyproject = """
        [build-system]
        requires = ["hatchling", "hatch-vcs"]
        build-backend = "hatchling.build"
        [project]
        name = "shop"
        dynamic = ["version"]
        [tool.hatch]
        version = { source = "vcs", raw-options.root = ".." }
        build.hooks.vcs.version-file = "shop/_version.py"
    """
    test = """
        from importlib.metadata import version
        from shop._version import __version__

        def test_version():
            assert __version__ == version("shop") == "1.10"
    """
    folder = write(tmp_path / "my repo/inner", SHOP | {"pyproject.toml": pyproject, "tests/test_shop.py": dedent(test)})
    for tag in ("v1.9", "v1.10", "latest"):
        git(commit(folder.parent), "tag", tag)
    result = check_tests(folder, base=None)
    assert (result.status, codes(result)) == ("passed", {})
    assert git(folder, "status", "--porcelain", "--ignored") == ""


def test_a_build_runs_again_only_for_what_it_used(tmp_path):
    steps = f"""
        # {tmp_path}
        from shop.rates import RATE
        subprocess.run([sys.executable, "-c", "import shop.units"], check=True)
        add["shop/table.txt"] = str(RATE) + open("table.in").read()
        shutil.copy("extra.py", "shop/more.py")
    """
    inputs = {"shop/rates.py": "RATE = 1", "shop/units.py": "", "table.in": "a", "extra.py": "A = 1"}
    others = {"shop/fees.py": "FEE = 1", "tests/test_shop.py": "# None.", "NOTES.md": "One."}
    folder = write(tmp_path / "shop", SHOP | backend(steps) | inputs | others)
    assert products(folder, tmp_path / "first")[1]
    for number, path in enumerate([*others, *inputs]):
        write(folder, {path: (inputs | others)[path].replace("1", "2") + "\n"})
        made, was_run = products(folder, tmp_path / str(number))
        assert was_run == (path in inputs), path
    assert (made["shop/table.txt"], made["shop/more.py"]) == (b"2a\n", b"A = 2\n")
    assert "shop/fees.py" not in made


def test_a_build_is_confined(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "mine")
    with socket.create_server(("127.0.0.1", 0)) as server:
        steps = f"""
            import socket
            seen = [os.environ.get("SHOP_TOKEN")]
            file, address = {str(tmp_path / "private")!r}, {server.getsockname()}
            for attempt in (lambda: open(file), lambda: socket.create_connection(address)):
                try:
                    seen.append(bool(attempt()))
                except OSError:
                    seen.append(None)
            add["shop/seen.json"] = json.dumps(seen)
        """
        write(tmp_path, {"private": "mine"})
        made, _ = products(write(tmp_path / "shop", SHOP | backend(steps)), tmp_path / "snapshot")
    assert json.loads(made["shop/seen.json"]) == [None, None, None]


def test_commands_and_entry_points_are_installed_and_a_compiled_module_does_not_hide_its_source(tmp_path):
    steps = """
        add["shop-1.dist-info/entry_points.txt"] = "[console_scripts]\\nfee=shop:main\\n[shop.rates]\\nflat=shop:fee"
        add["shop-1.data/scripts/greet"] = "#!python\\nimport shop; print(shop.fee(2))"
        add["shop/__init__.abi3.so"] = "no library"
    """
    test = """
        from importlib.metadata import entry_points
        from subprocess import check_output

        def test_installed():
            assert entry_points(group="shop.rates")["flat"].load()(1) == 2
            assert check_output("fee") + check_output("greet") == b"ran\\n4\\n"
    """
    code = SHOP["shop/__init__.py"] + "def main():\n    print('ran')\n"
    folder = write(tmp_path, backend(steps) | {"shop/__init__.py": code, "tests/test_shop.py": dedent(test)})
    result = check_tests(folder, base=None)
    assert (result.status, codes(result)) == ("passed", {})


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (
            "print('noise\\n' * 50); raise RuntimeError('no protoc')",
            "The build of shop failed: RuntimeError: no protoc",
        ),
        ("add['../outside.py'] = ''", "would install '../outside.py' outside the environment"),
    ],
)
def test_a_build_that_fails_names_its_cause_and_the_setting(tmp_path, steps, cause):
    folder = write(tmp_path, SHOP | backend(steps))
    report = check(folder, only=["tests"])
    assert report.verdict == "error"
    assert cause in report.tests.reason.splitlines()[0]
    assert 'build = "never"' in report.tests.reason
    assert check(folder, only=["tests"], settings={"build": "never"}).verdict == "passed"


def test_a_build_tool_that_no_index_gives_is_taken_from_the_user_s_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    site = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    venv = {f"{site}/{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n" for name in ("ours", "pytest")}
    venv |= {f"{site}/ours.py": "TEXT = 'private'", ".venv/pyvenv.cfg": "", ".venv/bin/python": ""}
    folder = write(tmp_path / "shop", SHOP | venv | backend("import ours; add['shop/made.txt'] = ours.TEXT", "ours"))
    assert products(folder, tmp_path / "snapshot")[0]["shop/made.txt"] == b"private"


def test_a_folder_that_the_project_depends_on_is_built_too(tmp_path):
    app = '[project]\nname = "app"\ndependencies = ["shop"]\n[tool.uv.sources]\nshop = {path = "../lib"}'
    write(tmp_path / "lib", SHOP | backend("add['shop/made.py'] = 'MADE = 1'"))
    write(tmp_path / "app", {"pyproject.toml": app, "test_app.py": "from shop.made import MADE\ndef test_it(): ..."})
    assert check_tests(commit(tmp_path) / "app").status == "passed"


C = """
#include <Python.h>
#include "rate.h"
static PyObject *fee(PyObject *self, PyObject *days) { return PyLong_FromLong(PyLong_AsLong(days) * RATE); }
static PyMethodDef methods[] = {{"fee", fee, METH_O}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""
C_TESTS = """
import pytest
import shop

def test_fee():
    assert shop.fee(5) == 10

def test_type():
    assert type(shop.fee(5)) is int

@pytest.mark.skip(reason="no database")
def test_remote():
    assert shop._fast.remote(1)
"""


@pytest.mark.parametrize(
    ("change", "status", "found"),
    [
        ({"shop/rate.h": "#define RATE (1 + 1)\n"}, "passed", {}),
        ({"shop/_fast.c": C.replace("* RATE", "+ RATE")}, "failed", {"test_fee": "test-broken"}),
        (
            {"shop/_fast.c": C.replace("{NULL}", '{"remote", fee, METH_O}, {NULL}')},
            "error",
            {"remote": "only-skipped-tests"},
        ),
        ({"shop/_fast.c": C + "?"}, "error", {"": "extension-not-built", "shop/_fast.c": "only-skipped-tests"}),
    ],
    ids=["harmless", "regression", "only a skipped test calls it", "does not compile"],
)
def test_a_change_to_an_optional_extension_is_judged_by_the_tests(tmp_path, change, status, found):
    requires, command = c_compiler()
    steps = f"""
        import sysconfig
        options = ["-shared", "-fPIC", "-I", sysconfig.get_path("include")]
        subprocess.call([*{command}, *options, "shop/_fast.c", "-o", "shop/_fast.so"])
    """
    fallback = f"try:\n    from ._fast import fee\nexcept ImportError:\n{indent(SHOP['shop/__init__.py'], '    ')}"
    files = {"shop/__init__.py": fallback, "shop/_fast.c": C, "shop/rate.h": "#define RATE 2\n"}
    folder = commit(write(tmp_path, files | backend(steps, *requires) | {"tests/test_shop.py": C_TESTS}))
    result = check_tests(write(folder, change))
    assert (result.status, codes(result)) == (status, found)
