"""Edits and their commands run the tests with the project's own runner and preparation."""

from forge.compiler.shell import run_line
from forge.core.events import ignore
from forge.core.settings import load_settings
from forge.project.discovery import discover
from forge.project.toolchain import Toolchain
from forge.sandbox.choose import open_sandbox
from support.edits import edit, only
from support.mutation import project
from support.suites import DJANGO

PREPARED = "[tool.forge]\ntest-env.NAME = 'shop'\ntest-prepare = ['echo $NAME > made']\n"


def test_an_edit_of_a_django_project_is_judged_by_its_tests(tmp_path):
    reads = "def test_is_prepared():\n    assert open('made').read() == 'shop\\n'\n"
    root = project(tmp_path, DJANGO | {"pyproject.toml": PREPARED, "shop/test_made.py": reads})

    report = edit("rename in_stock to count_stock", root, **only("radon"))

    assert report.exit == 0
    assert "def count_stock" in (root / "shop/models.py").read_text()


def test_a_command_runs_after_the_preparation(tmp_path):
    root = project(tmp_path / "shop", {"pyproject.toml": PREPARED, "shop.py": ""})
    found, settings = discover(root, tmp_path / "snapshot"), load_settings(root)

    ran = run_line("cat made; exit 4", found, Toolchain(found, ignore).environment(), open_sandbox(settings), settings)

    assert ran == (False, "shop\nExit code 4.")
