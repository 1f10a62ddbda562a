"""Django's tests under pytest, with their databases made once, before any mutant is forked."""

from __future__ import annotations

import runpy
import sys
import threading
import unittest
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import Any, Iterable
from unittest import mock

from ...sandbox.guest.pytest_plugin import hook

_DATABASES = "django_db_setup"
"""pytest-django's fixture that creates and migrates them."""


class DjangoRunner:
    """Runs them as `manage.py test` does: the project's own test runner sets them up."""

    def __init__(self, manage: str) -> None:
        self._manage = manage
        self._runner: Any = None

    @hook(trylast=True)
    def pytest_load_initial_conftests(self) -> None:
        # Settings often look for the word `test` here.
        sys.argv[:] = [self._manage or "manage.py", "test"]
        if self._manage:
            self._run_manage()

    @hook(trylast=True)
    def pytest_sessionstart(self) -> None:
        import_module("django").setup()
        kind = import_module("django.test.utils").get_runner(import_module("django.conf").settings)
        self._runner = kind(verbosity=0, interactive=False)
        self._runner.setup_test_environment()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """Tests that roll back come before those that empty the tables."""
        kinds = self._runner.reorder_by

        def rank(item: Any) -> int:
            owner = getattr(item, "cls", None) or object
            return next((at for at, kind in enumerate(kinds) if issubclass(owner, kind)), len(kinds))

        items.sort(key=rank)

    @hook(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        """Before any mutant is forked, so that the migrations run once. The databases end with the sandbox."""
        owners = [(getattr(item, "cls", None) or object, item.name) for item in session.items]
        suite = unittest.TestSuite(kind(name) for kind, name in owners if issubclass(kind, unittest.TestCase))
        databases = self._runner.get_databases(suite)
        options = {"aliases": databases}
        if isinstance(databases, dict):  # From Django 4.0 on.
            options["serialized_aliases"] = {alias for alias, is_serialized in databases.items() if is_serialized}
        self._runner.setup_databases(**options)
        self._runner.run_checks(databases)
        _disconnect()

    def _run_manage(self) -> None:
        """All that manage.py does before it runs a command: it names the settings, and may extend the path."""
        sys.path.insert(0, str(Path(self._manage).absolute().parent))
        stop = mock.patch("django.core.management.ManagementUtility.execute", side_effect=_Configured)
        with stop, suppress(_Configured):
            runpy.run_path(self._manage, run_name="__main__")


class _Configured(BaseException):
    """manage.py has come to its command."""


def first_with_database(items: Iterable[Any]) -> Any:
    """The first test for which pytest-django makes the databases, or None."""
    if "pytest_django" not in sys.modules or "django.test" not in sys.modules:
        return None
    case = sys.modules["django.test"].TransactionTestCase

    def has_database(item: Any) -> bool:
        is_case = issubclass(getattr(item, "cls", None) or object, case)
        return is_case or item.get_closest_marker("django_db") or _DATABASES in getattr(item, "fixturenames", ())

    return next((each for each in items if each.config.pluginmanager.hasplugin("django") and has_database(each)), None)


def make_databases(item: Any) -> bool:
    """Set up what `item` would, as far as the databases. Returns whether a fork can go on from here."""
    threads = threading.active_count()
    try:
        item.session._setupstate.setup(item.session)
        for name in [*(name for name in _before_databases(item) if _is_for_session(name, item)), _DATABASES]:
            item._request.getfixturevalue(name)
        item._initrequest()
        _disconnect()
    except BaseException:  # pytest's own outcomes, such as a skip, are no `Exception`.
        return False
    return threading.active_count() <= threads


def _before_databases(item: Any) -> Iterable[str]:
    """pytest lists a test's fixtures in the order in which it sets them up."""
    return takewhile(lambda name: name not in (_DATABASES, "live_server"), item.fixturenames)


def _is_for_session(name: str, item: Any) -> bool:
    return any(each.scope == "session" for each in item._fixtureinfo.name2fixturedefs.get(name, ())[-1:])


def _disconnect() -> None:
    for connection in import_module("django.db").connections.all():
        connection.close()
        getattr(connection, "close_pool", lambda: None)()
