import subprocess
import sys
import tomllib

import pytest

from forge.project.discovery import discover
from forge.project.layout import lay_out
from support.command import write

TEST = "def test_it():\n    pass\n"


def project_of(tmp_path, files):
    return discover(write(tmp_path / "my projéct", files), tmp_path / "snapshot")


def named(extra=""):
    return {"pyproject.toml": f'[project]\nname = "my-shop"\n{extra}'}


LAYOUTS = {
    "src": (named(), {"src/shop/__init__.py": "shop", "src/shop/a.py": "shop.a", "src/solo.py": "solo"}),
    "flat": (named(), {"my_shop/__init__.py": "my_shop", "other/__init__.py": "other"}),
    "single module": (named(), {"my_shop.py": "my_shop"}),
    "application": ({}, {"app.py": "app", "views/home.py": "views.home"}),
    "namespace in src": (named(), {"src/acme/shop/a.py": "acme.shop.a"}),
    "flat namespace": (named(), {"my_shop/a.py": "my_shop.a"}),
    "mapped": (
        named('[tool.setuptools.package-dir]\n"shop.core" = "core"\n"shop" = "./main"'),
        {"core/a.py": "shop.core.a", "main/__init__.py": "shop"},
    ),
    "find where": (named('[tool.setuptools.packages.find]\nwhere = ["lib"]'), {"lib/shop/a.py": "shop.a"}),
    "listed": (
        named('[tool.setuptools]\npackages = ["tools"]\npy-modules = ["b"]'),
        {"tools/a.py": "tools.a", "b.py": "b"},
    ),
    "setup.cfg": ({"setup.cfg": "[options]\npackage_dir =\n    =lib\npackages = find:\n"}, {"lib/shop/a.py": "shop.a"}),
    "setup.py": ({"setup.py": 'setup(packages=find_packages("python"))'}, {"python/shop/a.py": "shop.a"}),
    "poetry": (
        {"pyproject.toml": '[tool.poetry]\npackages = [{include = "shop", from = "lib"}]'},
        {"lib/shop/a.py": "shop.a"},
    ),
    "hatch": (named('[tool.hatch.build.targets.wheel]\npackages = ["code/shop"]'), {"code/shop/a.py": "shop.a"}),
    "flit": (named('[tool.flit.module]\nname = "acme.shop"'), {"acme/shop/__init__.py": "acme.shop"}),
    "uv": (named('[tool.uv.build-backend]\nmodule-root = "lib"'), {"lib/shop/a.py": "shop.a"}),
    "src as a package": ({"tests/test_src.py": "from src.a import x"}, {"src/a.py": "src.a"}),
    "only src": (named('[tool.setuptools.package-dir]\n"shop" = "src"'), {"src/__init__.py": "shop"}),
}


@pytest.mark.parametrize(("declarations", "modules"), LAYOUTS.values(), ids=LAYOUTS)
def test_modules_are_found_and_import_from_the_copy(tmp_path, declarations, modules):
    around = {"docs/conf.py": "", "examples/demo.py": "", "noxfile.py": "", "tests/test_a.py": TEST}
    project = project_of(tmp_path, declarations | around | dict.fromkeys(modules, ""))
    assert project.modules == modules
    assert set(project.scripts) - {"setup.py"} == {"docs/conf.py", "examples/demo.py", "noxfile.py"}
    assert "tests/test_a.py" in project.tests

    layout = lay_out(project, tmp_path / "copy")
    assert sorted(layout.paths.values()) == sorted(project.files)
    code = f"import sys; sys.path[:0] = {list(map(str, layout.import_roots))}; import {', '.join(modules.values())}"
    assert subprocess.run([sys.executable, "-IBS", "-c", code]).returncode == 0


def test_a_mapped_package_takes_its_data_along(tmp_path):
    files = named('[tool.setuptools.package-dir]\n"shop.core" = "core"') | {"core/a.py": "", "core/rates.csv": "1"}
    layout = lay_out(project_of(tmp_path, files), tmp_path / "copy")
    assert layout.paths["src/shop/core/rates.csv"] == "core/rates.csv"
    assert (layout.root / "src/shop/core/rates.csv").read_text() == "1"


def test_the_copy_s_settings_can_be_read_by_pytest(tmp_path):
    project = project_of(tmp_path, {"pyproject.toml": "\ufeff[project]\r\nname = 'a'", "a.py": ""})
    assert tomllib.loads((lay_out(project, tmp_path / "copy").root / "pyproject.toml").read_text())["project"]


def test_a_name_alone_does_not_make_a_test(tmp_path):
    files = {
        "src/shop/__init__.py": "from . import test_imported\nfrom .tests.shared import (\n  x,\n)\nimport tests.far\n",
        "src/shop/test_imported.py": TEST + "import shop.tests.indirect\n",
        "src/shop/test_without_tests.py": "def connect(): ...",
        "src/shop/test_entry.py": TEST,
        "src/shop/testing/client.py": "",
        "src/shop/tests/shared.py": "",
        "src/shop/tests/indirect.py": "",
        "src/shop/tests/helper.py": "",
        "src/shop/tests/test_real.py": TEST + "from .helper import x\n",
        "src/shop/fees_test.py": TEST,
        "src/shop/conftest.py": "",
        "tests/far.py": "",
        "tests/data.py": "",
    }
    project = project_of(tmp_path, files | named('[project.scripts]\nshop = "shop.test_entry:main"'))
    in_package = ["conftest.py", "fees_test.py", "tests/helper.py", "tests/test_real.py"]
    assert list(project.tests) == [*(f"src/shop/{name}" for name in in_package), "tests/data.py"]
    assert set(project.sources) == set(files) - set(project.tests)


def test_python_under_other_names_is_judged(tmp_path):
    scripts = {
        "src/shop/0001-first.py": "",
        "src/shop/window.pyw": "",
        "bin/deploy": "#!/usr/bin/env python3\n",
        ".github/release.py": "",
    }
    project = project_of(tmp_path, scripts | {"bin/clean": "#!/bin/sh\n", "src/shop/a.pyi": ""})
    assert set(project.scripts) == set(scripts)


def test_source_is_decoded_as_python_would(tmp_path):
    project = project_of(tmp_path, {"a.py": "# coding: latin-1\r\n# é\r\n".encode("latin-1"), "b.py": "\ufeffx = 1"})
    assert (project.source("a.py"), project.source("b.py")) == ("# coding: latin-1\n# é\n", "x = 1")
