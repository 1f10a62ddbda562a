"""Which runner a project's tests are written for."""

import re
from pathlib import PurePosixPath

from ...core.suite_settings import SuiteSettings
from ..guest.records import PYTEST_SETTINGS
from ..model import Project
from ..requirements import names_of

_CONFIGURES_DJANGO = re.compile(rb"mark\.django_db|pytest_django")
_CONFTEST_CONFIGURES_DJANGO = re.compile(rb"django\.setup\(|settings\.configure\(")
_PYTEST_TABLE = re.compile(rb"(?m)^\[(tool[.:])?pytest\b[^\n]*\n(?P<body>([^\[\n][^\n]*\n?|\n)*)")


def find_runner(project: Project, settings: SuiteSettings) -> str:
    if settings.test_runner != "auto":
        return settings.test_runner
    declared = names_of([*project.manifest.for_users, *project.manifest.development])
    tables = _pytest_tables(project)
    is_django = find_manage(project) or "DJANGO_SETTINGS_MODULE" in settings.test_env
    if is_django and "pytest-django" not in declared and not _pytest_sets_django_up(project, tables):
        return "django"
    return "pytest" if tables or any(name.startswith("pytest") for name in declared) else "unittest"


def find_manage(project: Project) -> str:
    """Django's manage.py. One in a folder with no tests is an example's."""
    for path in sorted(project.files, key=lambda path: path.count("/")):
        folder, _, name = path.rpartition("/")
        is_beside_tests = name == "manage.py" and any(
            PurePosixPath(each).is_relative_to(folder) for each in project.tests
        )
        if is_beside_tests and b"django" in (project.root / path).read_bytes():
            return path
    return ""


def _pytest_tables(project: Project) -> list[bytes]:
    texts = ((project.root / name).read_bytes() for name in PYTEST_SETTINGS if name in project.files)
    return [match["body"] for text in texts for match in _PYTEST_TABLE.finditer(text.removeprefix(b"\xef\xbb\xbf"))]


def _pytest_sets_django_up(project: Project, tables: list[bytes]) -> bool:
    if any(re.search(rb"DJANGO_SETTINGS_MODULE|--ds\b", table) for table in tables):
        return True
    patterns = {
        path: _CONFTEST_CONFIGURES_DJANGO if path.endswith("conftest.py") else _CONFIGURES_DJANGO
        for path in project.tests
    }
    return any(pattern.search((project.root / path).read_bytes()) for path, pattern in patterns.items())
