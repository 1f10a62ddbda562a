"""Imports whose names nothing uses, and that a framework needs all the same."""

import ast
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ....sandbox.guest.source import bound_name, decorators, imported_from, last_name, package_of
from ...guest.source import CheckedFile
from . import VultureJob

_REGISTERS = re.compile(
    r"receiver|listens_for|register|route|get|post|put|patch|delete|websocket|command|(shared_)?task"
    r"|(app_)?errorhandler|exception_handler|user_loader|(before|after|teardown)_(app_)?request"
)
_MIGRATION_TOOLS = {"alembic", "django", "sqlalchemy", "sqlmodel", "sqlalchemy_utils", "geoalchemy2"}
_READ_BY_NAME = {
    "wsgi": r"app|application",
    "asgi": r"app|application",
    "urls": r"urlpatterns|app_name|handler\d{3}",
}
"""What a server or Django looks up in a module of each name."""
_SCAFFOLD = {"admin": "admin", "models": "models", "views": "render", "tests": "TestCase"}
"""The one import in each file that Django's `startapp` writes."""


class FrameworkUses:
    def __init__(self, job: VultureJob, sources: Sequence[CheckedFile]) -> None:
        self._job = job
        self._modules = {job.modules[source.path]: source for source in sources}

    def needs(self, source: CheckedFile, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> bool:
        package = package_of(self._job.modules[source.path], source.path)
        if isinstance(node, ast.Import):
            origin, module = alias.name, self._modules.get(alias.name)
        else:
            origin = imported_from(node, package)
            module = self._modules.get(f"{origin}.{alias.name}")
        if self._is_read_by_name(source, bound_name(alias)) or _is_scaffold(source, origin, alias.name):
            return True
        if source.path in self._job.migrations and origin.partition(".")[0] in _MIGRATION_TOOLS:
            return True
        if module and (_registers(module) or source.symbol(node.lineno).endswith(".ready")):
            return True
        return _adds_tables(source, module or self._modules.get(origin))

    def _is_read_by_name(self, source: CheckedFile, name: str) -> bool:
        if source.path in self._job.settings:
            return name.isupper()
        return bool(re.fullmatch(_READ_BY_NAME.get(PurePosixPath(source.path).stem, ""), name))


def _is_scaffold(source: CheckedFile, origin: str, name: str) -> bool:
    is_alone = len(source.tree.body) == 1 and origin.startswith("django.")
    return is_alone and _SCAFFOLD.get(PurePosixPath(source.path).stem) == name


def _registers(module: CheckedFile) -> bool:
    """Whether importing it adds routes, handlers or tasks to a framework."""
    calls = [each.value for each in module.tree.body if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call)]
    if any(last_name(call) in {"connect", "listen", "add_url_rule"} for call in calls):
        return True
    return any(_REGISTERS.fullmatch(last_name(each)) for node in module.tree.body for each in decorators(node))


def _adds_tables(source: CheckedFile, module: CheckedFile | None) -> bool:
    """SQLAlchemy's metadata has only the tables whose modules were imported. A package is taken to gather its own."""
    if not module or not re.search(r"\btarget_metadata\b|\.create_all\b", source.text):
        return False
    is_package = module.path.endswith("__init__.py")
    return is_package or bool(re.search(r"\b(Column|mapped_column|Table)\(|\bMapped\[|\btable=True", module.text))
