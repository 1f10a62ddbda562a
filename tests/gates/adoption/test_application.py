"""`forge init` records that a project is an application, and the static gates leave its framework's ways alone."""

import tomllib

import pytest

from forge.core.settings import load_settings
from forge.gates import adoption
from forge.gates.adoption import initialise
from forge.gates.adoption.proposals import Proposal
from support.command import forge_json, write
from support.gates import commit, run_gate
from support.static import blocking, planted, project

MANAGE = {"manage.py": 'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")\n'}
FACTORY = {"src/shop/web.py": "def create_app():\n    app = Flask(__name__)\n"}


@pytest.mark.parametrize(
    ("files", "declared", "expected"),
    [
        (MANAGE, "", True),
        (FACTORY, "", True),
        ({"src/shop/main.py": "app: FastAPI = fastapi.FastAPI()\n"}, "", True),
        ({}, "[tool.uv]\npackage = false", True),
        (FACTORY, 'classifiers = ["Private :: Do Not Upload"]', True),
        ({}, "", False),
        ({"examples/demo.py": "app = Flask(__name__)\n"}, "", False),
        (MANAGE, 'classifiers = ["Framework :: Django"]', False),
        (FACTORY | {"src/shop/py.typed": ""}, "", False),
    ],
)
def test_init_tells_an_application_from_a_library(tmp_path, files, declared, expected):
    (step,) = initialise(project(tmp_path, files, declared), "none")
    assert (load_settings(tmp_path).application, "application = true" in step.advice) == (expected, expected)


@pytest.mark.parametrize(("files", "flag"), [(MANAGE, "--library"), ({}, "--application")])
def test_the_user_knows_better(tmp_path, files, flag):
    assert forge_json("init", "--ci", "none", flag, cwd=project(tmp_path, files))[0] == 0
    assert load_settings(tmp_path).application == (flag == "--application")


@pytest.mark.parametrize("at_root", [{}, {"web.py": "app = Flask(__name__)\n"}], ids=["bare root", "application"])
def test_a_workspaces_library_stays_guarded(tmp_path, at_root):
    named = '[project]\nname = "{}"\nversion = "1"\n'.format
    files = {
        "pyproject.toml": named("top") + '[tool.uv]\npackage = false\nworkspace = { members = ["parts/*"] }\n',
        "parts/site/pyproject.toml": named("site")
        + 'dependencies = ["kit"]\n[tool.uv.sources]\nkit.workspace = true\n',
        "parts/site/src/shop/__init__.py": "app = FastAPI()\n",
        "parts/kit/pyproject.toml": named("kit"),
        "parts/kit/src/kit/__init__.py": "def make():\n    app = FastAPI()\n",
    }
    initialise(commit(write(tmp_path, files | at_root)), "none")
    assert load_settings(tmp_path).application == bool(at_root)
    write(commit(tmp_path), {"parts/site/src/shop/__init__.py": "", "parts/kit/src/kit/__init__.py": ""})
    result = run_gate("griffe", tmp_path, base="main")
    assert {path for path, _, _ in blocking(result)} == {"parts/kit/src/kit/__init__.py"}


def test_settings_that_exist_are_only_advised_on(tmp_path):
    (step,) = initialise(project(tmp_path, MANAGE, "[tool.forge]\nversion = 1"), "none")
    assert (step.written, load_settings(tmp_path).application) == (False, False)
    assert "You could add `application = true`" in step.advice


def test_a_proposal_stays_one_setting_whatever_it_holds(tmp_path, monkeypatch):
    proposals = [Proposal("table", {"A": 'b"\n'}, "a\nstrict = true"), Proposal("max-complexity", 14)]
    monkeypatch.setattr(adoption, "_PROPOSERS", [lambda _project: proposals])
    initialise(project(tmp_path, {}), "none")
    written = tomllib.loads((tmp_path / "pyproject.toml").read_text())["tool"]["forge"]
    assert written == {"version": 1, "max-complexity": 14, "min-mutation-score": 70, "table": {"A": 'b"\n'}}


def test_griffe_guards_until_the_base_records_an_application(tmp_path):
    root = commit(project(tmp_path, MANAGE | {"src/shop/settings.py": 'TIME_ZONE = "UTC"\n'}))
    initialise(root, "none")
    write(root, {"src/shop/settings.py": 'TIME_ZONE = "Europe/Oslo"\n'})
    assert run_gate("griffe", root, base="main").status == "failed"
    write(commit(root), {"src/shop/settings.py": 'TIME_ZONE = "UTC"\n'})
    assert run_gate("griffe", root, base="main").status == "not_applicable"


def test_imports_that_a_framework_needs_are_not_dead(tmp_path):
    files = {
        "src/shop/alembic/script.py.mako": "",
        "src/shop/alembic/env.py": "from shop.tables import Order\n\ntarget_metadata = None\n",
        "src/shop/alembic/versions/ab12_merge.py": """
            import os  # <- unused-import
            import sqlalchemy as sa
            import sqlmodel.sql.sqltypes
            from alembic import op

            revision = "ab12"

            def upgrade():
                return
                print()  # <- unreachable-code
        """,
        "src/shop/tables.py": "class Order:\n    id = Column()\n",
        "src/shop/routes.py": '@app.route("/")\ndef home(): ...\n',
        "src/shop/hooks.py": "",
        "src/shop/admin.py": "from django.contrib import admin\n\n# Register your models here.\n",
        "src/shop/views.py": "from django.shortcuts import render  # <- unused-import\n\nPAGE = 1\n",
        "src/shop/wsgi.py": "from elsewhere import application\n",
        "src/shop/settings.py": "from elsewhere import DEBUG\nimport sys  # <- unused-import\n\nDATABASES = {}\n",
        "src/shop/apps.py": """
            from . import routes
            from . import tables  # <- unused-import

            class ShopConfig:
                def ready(self):
                    from . import hooks
                    import json  # <- unused-import
        """,
    }
    assert blocking(run_gate("vulture", project(tmp_path, files))) == planted(tmp_path)


def test_a_framework_declares_what_it_is_built_on(tmp_path):
    files = {
        "src/shop/web.py": "import werkzeug.security\nimport blinker  # <- DEP003\nimport starlette  # <- DEP001\n"
    }
    assert blocking(run_gate("deptry", project(tmp_path, files, 'dependencies = ["flask==3.0.0"]'))) == planted(
        tmp_path
    )
