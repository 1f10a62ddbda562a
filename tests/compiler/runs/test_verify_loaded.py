"""`forge verify` and what Python would load beside the approved files, or in their place."""

import compileall
import importlib.util
import marshal
import os
import py_compile
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from forge.compiler import verify
from forge.compiler.results import Approval
from forge.compiler.runs import attestation, tree
from support.command import forge, write

FILES = {
    "rules/shop.rules": "MODULE shop\n",
    "src/shop/__init__.py": "def fee():\n    return 5\n",
    "tests/test_fee.py": "from shop import fee\n\n\ndef test_fee():\n    assert fee() == 5\n",
}
SOURCE = "src/shop/__init__.py"
SITE = f".venv/lib/python3.{sys.version_info.minor}/site-packages"


@pytest.fixture
def project(tmp_path):
    hashes = tree.hashes(FILES)
    signed = {"rules": hashes["rules/shop.rules"], "release": tree.tree_hash(hashes)}
    approvals = [
        Approval(of=of, sha256=each, by="test", automatic=True, at="2030-01-01T00:00:00Z")
        for of, each in signed.items()
    ]
    predicate = {"forge": "1", "run": "none", "rules_file": "rules/shop.rules", "journal": "", "evidence": {}}
    statement = attestation._Statement(
        subject=[{"name": path, "digest": {"sha256": value}} for path, value in hashes.items()],
        predicateType=attestation.PREDICATE,
        predicate=predicate | {"approvals": approvals},
    )
    return write(tmp_path, FILES | {tree.ATTESTATION: statement.model_dump_json(by_alias=True)})


def found(project):
    return [(finding.code, finding.path) for finding in verify(project).findings]


def python(project, *args):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
    env |= {"PYTHONPATH": "src", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run([sys.executable, *args], cwd=project, env=env, capture_output=True, text=True).stdout


def swap_code(cached: Path, source: str):
    cached.write_bytes(cached.read_bytes()[:16] + marshal.dumps(compile(source, "other", "exec")))


@pytest.mark.parametrize("mode", py_compile.PycInvalidationMode)
def test_bytecode_must_be_that_of_the_source(project, mode):
    cached = Path(py_compile.compile(project / SOURCE, invalidation_mode=mode))
    py_compile.compile(project / SOURCE, optimize=2)
    assert found(project) == []
    swap_code(cached, "def fee():\n    return 0\n")
    assert python(project, "-c", "import shop; print(shop.fee())") == "0\n"
    assert found(project) == [("bytecode-unapproved", cached.relative_to(project).as_posix())]


def test_bytecode_that_python_would_not_load_is_harmless(project):
    cached = Path(py_compile.compile(project / SOURCE, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP))
    swap_code(cached, "raise SystemExit")
    shutil.copy(cached, importlib.util.cache_from_source(project / "src/shop/gone.py"))
    os.utime(project / SOURCE, (1, 1))
    assert found(project) == []


def test_bytecode_of_a_python_that_is_not_here_cannot_pass(project):
    cached = Path(py_compile.compile(project / SOURCE))
    cached.rename(cached.with_name("__init__.cpython-399.pyc"))
    (finding,) = verify(project).findings
    assert "cannot be checked without cpython-399" in finding.message


def test_what_pytest_leaves_passes_unless_it_was_changed(project):
    assert "1 passed" in python(project, "-m", "pytest", "-q")
    assert found(project) == []
    (cached,) = project.glob("tests/__pycache__/*pytest*")
    swap_code(cached, "def test_fee():\n    pass\n")
    assert [code for code, _ in found(project)] == ["bytecode-unapproved"]


@pytest.mark.parametrize(
    "path",
    [
        "src/shop/__init__.abi3.so",
        "src/sitecustomize.pyc",
        "src/shop/__pycache__/__init__.py",
        "src/shop/__pycache__/extra.pyc",
        "tests/.hypothesis/conftest.py",
        ".mypy_cache/more.zip",
        "venv/conftest.py",
        ".venv",
    ],
)
def test_nothing_that_can_be_imported_hides_under_a_familiar_name(project, path):
    assert found(write(project, {path: "", ".pytest_cache/v/cache/nodeids": "[]"})) == [("file-added", path)]


def test_a_link_in_a_cache_counts(project):
    (project / ".ruff_cache").mkdir()
    (project / ".ruff_cache/more").symlink_to(project / "tests")
    assert found(project) == [("file-added", ".ruff_cache/more")]


@pytest.fixture
def installed(project):
    venv.create(project / ".venv", symlinks=True)
    shutil.copytree(project / "src/shop", project / SITE / "shop")
    compileall.compile_dir(project / SITE, quiet=1)
    hook = "hook.pth,sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0\n"
    files = {"hook.pth": "", "hook-1.dist-info/RECORD": hook, "shop.pth": f"{project}/src\n", "other.py": ""}
    write(project / SITE, files | {"_virtualenv.pth": "import _virtualenv"})
    return project


def test_an_honest_environment_passes_and_what_was_left_out_is_said(installed):
    done = forge("verify", cwd=installed)
    assert (done.returncode, "The other packages in .venv were not checked." in done.stdout) == (0, True)


@pytest.mark.parametrize(
    "name", ["shop/__init__.py", "shop/more.py", "shop.py", "sitecustomize.py", "a.pth", "hook.pth"]
)
def test_an_environment_may_not_load_other_code_as_the_projects_or_at_the_start(installed, name):
    write(installed / SITE, {name: "import os\n"})
    assert found(installed) == [("install-unapproved", f"{SITE}/{name}")]
    assert verify(installed, as_loaded=False).verified
