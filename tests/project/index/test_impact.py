"""Each line of the project says what it is to a symbol: `# +name` refers to it, and `# ?name` may."""

import re

import pytest

from forge.core.errors import UsageError
from forge.project.discovery import discover
from forge.project.index.codebase import Codebase
from forge.project.index.lookup import find_symbol
from support.command import forge, forge_json, write

FILES = {
    "pyproject.toml": "[project]\nname = 'app'\n[project.scripts]\nwho = 'app.users:get_user'  # ?user ?module\n",
    "README.md": "Call get_user.\n\n>>> from app import get_user  # +user\n>>> get_user(1)  # +user\n'user1'\n",
    "src/app/__init__.py": """\
from .users import get_user  # +user +module

__all__ = ["get_user"]  # +user
""",
    "src/app/users.py": '''\
def get_user(key, *, loud=False):  # +user +loud
    """get_user finds one.

    >>> get_user(1)  # +user
    'user1'
    """
    return f"user{key}".upper() if loud else f"user{key}"  # +loud
''',
    "src/app/users.pyi": "def get_user(key: int, *, loud: bool = ...) -> str: ...  # +user +loud\n",
    "src/app/views.py": """\
import app.users as people  # +module
from app import get_user as load  # +user


def show(key):
    return "é" + f"{load(key, loud=True)}"  # +user +loud


def page(key):
    return show(key) + people.get_user(key)  # +user +module


def shadowed(get_user):
    return [get_user for get_user in get_user], "get_user failed"
""",
    "src/app/starred.py": """\
from .views import *


def both():
    return load(1)  # +user
""",
    "src/app/ldap.py": """\
def get_user(name, loud=False):
    return name


def owner(client):
    return get_user("root", loud=True) + client.get_user()
""",
    "src/app/dynamic.py": """\
from app import ldap, users  # +module


def look(kind):
    hasattr(ldap, "get_user")
    hasattr(users, "get_user")  # ?user +module
    getattr(users, f"set_{kind}")  # +module
    return getattr(users, "get_" + kind)  # ?user +module
""",
    "src/app/stores.py": """\
import threading
from dataclasses import dataclass


class Store:  # +class
    def __init__(self):
        self.items = []

    def save(self, item):  # +save
        self.items.append(item)

    def save_all(self, items):
        for item in items:
            self.save(item)  # +save


class Logging:
    def save(self, item):  # +save
        super().save(item)  # +save


class Disk(Logging, Store):  # +class
    def save(self, item):  # +save
        super().save(item)  # +save


class Game:
    def save(self, item):
        return item


@dataclass
class Row:
    title: str  # +title


class Worker(threading.Thread):
    def run(self):  # +run ?run
        return Row(title="x").title  # +title


def make():
    return Disk()


def keep(store: "Store | None", game: Game, anything):  # +class
    store.save(1)  # +save
    game.save(1)
    make().save(1)  # +save
    for each in [Game()]:
        each.save(1)
    anything.save(1)  # ?save


def apply(function):
    return function(1)


def later():
    return apply(Store().save_all)  # +class
""",
    "tests/conftest.py": """\
import pytest

from app.views import page


@pytest.fixture
def first_page():
    return page(1)
""",
    "tests/test_app.py": """\
from unittest import mock

import app.users  # +module
from app import ldap


@mock.patch("app.users.get_user")  # +user +module
@mock.patch("app.ldap.get_user")
def test_patched(theirs, ours, monkeypatch):
    monkeypatch.setattr(app.users, "get_user", str)  # +user +module
    mock.patch.object(ldap, "get_user")


def test_page(first_page):
    assert first_page


def test_other():
    assert ldap.get_user("a")
""",
}
SYMBOLS = {
    "user": "app.users.get_user",
    "loud": "users.get_user.loud",
    "module": "src/app/users.py",
    "save": "Disk.save",
    "class": "Store",
    "title": "Row.title",
    "run": "Worker.run",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write(tmp_path_factory.mktemp("my project"), FILES)


@pytest.fixture(scope="module")
def impact(project, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    codebase = Codebase(discover(project, scratch / "copy"), scratch)
    return lambda name: codebase.impact(find_symbol(codebase.index, name))


def marked(mark):
    lines = ((path, at, line) for path, text in FILES.items() for at, line in enumerate(text.split("\n"), 1))
    return {(path, at) for path, at, line in lines if re.search(rf"#.* {re.escape(mark)}\b", line)}


@pytest.mark.parametrize("mark", SYMBOLS)
def test_exactly_the_marked_lines_are_found(impact, mark):
    found = impact(SYMBOLS[mark])
    assert {(each.path, each.line) for each in found.references} == marked(f"+{mark}")
    assert {(each.path, each.line) for each in found.uncertain} == marked(f"?{mark}")


def test_callers_lead_through_aliases_and_fixtures_to_the_tests(impact):
    found = impact("app.get_user")
    calls = {caller.symbol: caller.calls for caller in found.callers if caller.certain}
    assert calls["app.starred.both"] == calls["app.views.show"] == "app.users.get_user"
    assert calls["tests.test_app.test_page"] == "tests.conftest.first_page"
    assert found.tests == [
        "README.md",
        "src/app/users.py",
        "tests/test_app.py::test_page",
        "tests/test_app.py::test_patched",
    ]


def test_a_function_that_is_passed_on_has_a_possible_caller(impact):
    callers = {caller.symbol: caller.certain for caller in impact("save_all").callers}
    assert callers == {"app.stores.later": True, "app.stores.apply": False}


def test_a_constructor_is_called_through_its_classes(impact):
    callers = {caller.symbol for caller in impact("Store.__init__").callers if caller.certain}
    assert {"app.stores.make", "app.stores.later"} <= callers


def test_a_wrong_name_gets_near_ones_and_an_ambiguous_one_its_choices(impact):
    with pytest.raises(UsageError) as unknown:
        impact("sav_all")
    assert "app.stores.Store.save_all" in unknown.value.help
    with pytest.raises(UsageError) as ambiguous:
        impact("get_user")
    assert ambiguous.value.help == "Name one of: app.ldap.get_user, app.users.get_user"


def test_no_limit_cuts_a_large_project_short(tmp_path):
    users = {f"app/m{n}.py": f"from app.core import go as g{n}\n\ndef f():\n    return g{n}()\n" for n in range(2100)}
    write(tmp_path, {"app/__init__.py": "", "app/core.py": "def go():\n    pass\n", "app/bad.py": "def (", **users})
    code, report = forge_json("impact", "go", cwd=tmp_path)
    assert (code, len(report["references"]), len(report["callers"])) == (0, 4201, 2100)
    assert [each["path"] for each in report["uncertain"]] == ["app/bad.py"]


def test_the_tree_is_drawn(project):
    drawn = forge("impact", "app.users.get_user", "--workdir", project, cwd=project).stdout
    assert re.search(r"── app.views.page .*\n.*── tests.conftest.first_page .*\n.*── tests.test_app.test_page", drawn)
    assert "`hasattr` looks it up by a string" in drawn


def test_calls_through_a_fixtures_value_and_a_computed_base_are_not_missed(tmp_path):
    tests = """\
import functools, pytest
from app import Box

@pytest.fixture
def make():
    return functools.partial(Box, 1)

def test_made(make):
    make()

def test_derived(kind):
    class Mine(kind):
        def open(self):
            return super().open()
"""
    box = "class Box:\n    def __init__(self, size): ...\n    def open(self): ...\n"
    write(tmp_path, {"app/__init__.py": box, "tests/test_box.py": tests})
    made, opened = (forge_json("impact", name, cwd=tmp_path)[1] for name in ("Box.__init__", "Box.open"))
    assert made["symbol"] in [each["calls"] for each in made["callers"] if each["symbol"].endswith("test_made")]
    assert [each["line"] for each in opened["uncertain"]] == [14]


def test_a_secret_in_a_listed_line_is_masked(tmp_path):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    write(tmp_path, {"app/__init__.py": f'def login(token): ...\n\nlogin(token="{secret}")\n'})
    shown = forge("impact", "login", "--json", cwd=tmp_path).stdout
    assert "login(token=" in shown
    assert secret not in shown


def test_inference_writes_no_syntax_tree_to_disk(project, tmp_path):
    codebase = Codebase(discover(project, tmp_path / "copy"), tmp_path)
    use = next(each for each in codebase.index.uses["load"] if each.role == "load")
    assert [each.name for each in codebase.inference.goto(use)] == ["get_user"]
    assert not list(tmp_path.rglob("*.pkl"))
