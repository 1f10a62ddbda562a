import sys

import pytest

from support.command import write
from support.gates import run_gate
from support.static import awkward_files, blocking, planted, project, suppressed

SETTINGS = """
    dependencies = ["Soup.Kitchen", "pywin32; sys_platform == 'win32'"]
    [project.optional-dependencies]
    images = ["pillow"]
    dev = ["linter"]
    [dependency-groups]
    test = ["pytest"]
    [build-system]
    requires = ["builder"]
    [tool.forge]
    build = "never"
    [tool.deptry]
    ignore = ["DEP001", "DEP003", "DEP004"]
    exclude = [".*"]
"""
FILES = awkward_files("import undeclared  # <- DEP001\n") | {
    "src/shop/wrong.py": """
        from importlib import import_module
        from typing import TYPE_CHECKING

        import bandit  # <- DEP001
        import ladle  # <- DEP003
        import linter  # <- DEP004
        import pytest  # <- DEP004
        import redis  # <- DEP001
        import typing_extensions  # <- DEP001
        import quiet  # deptry: ignore  # <~ DEP001
        import hushed  # deptry: ignore[DEP001]  # <~ DEP001
        import loud  # deptry: ignore[DEP004]  # <- DEP001

        __import__("hidden")  # <- DEP001
        import_module("hidden.deeper")  # <- DEP001
        if TYPE_CHECKING:
            import shapes  # <- DEP001
        try:
            import needed  # <- DEP001
        except ImportError:
            raise SystemExit("install it")
        try:
            import first
        except ImportError:
            import fallback  # <- DEP001
    """,
    "src/shop/right.py": """
        import annotationlib
        import contextlib
        import typing

        import broth
        import PIL.Image
        import win32api
        from shop import wrong

        from . import latin

        if typing.TYPE_CHECKING:
            import linter
            from _typeshed import StrPath
        with contextlib.suppress(ImportError):
            import faster
    """,
    "redis/notes.py": "",
    "tools/release.py": "import builder, helper, linter, shop\nimport redis  # <- DEP001\n",
    "tools/helper.py": "# /// script\n# dependencies = ['own']\n# ///\nimport own\n",
    ".github/job.py": "import own  # <- DEP001\n",
    "noxfile.py": "import nox\n",
    "tests/test_it.py": "import anything\n",
}


def install(root, **modules):
    """A virtual environment in which each distribution provides one module."""
    site = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    write(root, {".venv/pyvenv.cfg": "", ".venv/bin/python": ""})
    for name, module in modules.items():
        info = f"{site}/{name}-1.dist-info"
        files = {f"{info}/METADATA": f"Name: {name}\nVersion: 1\n", f"{info}/RECORD": f"{module}/__init__.py,,\n"}
        write(root, files | {f"{site}/{module}/__init__.py": ""})


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = project(tmp_path_factory.mktemp("deptry"), FILES, SETTINGS)
    install(root, soup_kitchen="broth", ladle="ladle", pytest="pytest", linter="linter")
    return root


@pytest.fixture(scope="module")
def result(root):
    # The packages are made up, so no index is to be asked for them.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_OFFLINE", "1")
        return run_gate("deptry", root)


def test_imports_that_users_will_not_have_block_and_no_others(root, result):
    assert blocking(result) == planted(root), result.reason
    assert not result.unchecked


def test_ignore_comments_are_suppressions(root, result):
    assert suppressed(result) == planted(root, "<~")


def test_optional_imports_are_noted(result):
    assert {found.identity for found in result.findings if found.note.startswith("optional")} == {"first", "faster"}


def test_a_namespace_is_shared_and_each_distribution_provides_only_its_part(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    shared = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n"
    uses = """
        import cloud
        import cloud.data.files.errors
        import cloud.windows.registry
        import legacy.one
        import toolkit.native
        from cloud.data import files, mine
        from cloud.data import queues  # <- DEP001
        from cloud import auth  # <- DEP003
        import cloud.testing  # <- DEP004
        import legacy.two  # <- DEP001
        import plugins.own
        import plugins.other  # <- DEP001
    """
    settings = """
        dependencies = ["storage", "legacy-one", "toolkit", "cloud-windows; sys_platform == 'win32'"]
        [dependency-groups]
        test = ["pytest", "fakes"]
    """
    own = {"src/cloud/data/mine/__init__.py": "", "src/plugins/__init__.py": shared, "src/plugins/own.py": ""}
    root = project(tmp_path, own | {"src/shop/uses.py": uses}, settings)
    install(root, storage="cloud/data/files", auth="cloud/auth", fakes="cloud/testing", pytest="pytest")
    install(root, legacy_one="legacy/one", toolkit="toolkit", toolkit_native="toolkit/native")
    site = next(root.glob(".venv/lib/*/site-packages"))
    record = "legacy/__init__.py,,\nlegacy/one/__init__.py,,\n"
    write(site, {"legacy/__init__.py": shared, "legacy_one-1.dist-info/RECORD": record})
    result = run_gate("deptry", root)
    assert blocking(result) == planted(root), result.reason
    assert "`cloud.data.queues` is imported but not declared." in [found.message for found in result.findings]


def test_the_standard_library_is_that_of_the_supported_pythons(tmp_path):
    files = {
        "setup.py": "from setuptools import setup\nsetup(name='old', py_modules=['old'], python_requires='>=3.12')\n",
        "old.py": "import tomllib\nimport imp  # <- DEP001\n",
    }
    assert blocking(run_gate("deptry", write(tmp_path, dict(files)))) == planted(tmp_path)


def test_requirements_count_beside_a_project_table_that_declares_none(tmp_path):
    files = {"requirements.txt": "idna==3.7\n", "src/shop/a.py": "import idna\nimport yaml  # <- DEP001\n"}
    assert blocking(run_gate("deptry", project(tmp_path, files))) == planted(tmp_path)
