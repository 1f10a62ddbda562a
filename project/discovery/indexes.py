"""Dependencies that a project takes from an index of its own. A namesake on any other is a stranger's."""

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from ...sandbox.installer import has_index
from .declarations import Declarations
from .poetry import group_tables

_PUBLIC = re.compile(r"(?i)pypi|.*torch.*")
"""By the name that a project gives it: the default index, and PyTorch's, whose makers publish on both."""


def foreign_index(name: str, *declarations: Declarations) -> str:
    """The address of the index `name`, unless the installer has the same packages without the project's word."""
    tables = (
        table for each in declarations for key in ("uv.index", "poetry.source") for table in each.get(f"tool.{key}", [])
    )
    url = next((table.get("url", "") for table in tables if table.get("name") == name), "")
    return "" if _PUBLIC.fullmatch(name) or has_index(url) else url


def poetry_indexes(declared: Declarations) -> Iterator[tuple[str, str]]:
    """Each dependency that names a foreign index, with its address."""
    for table in (declared.get("tool.poetry.dependencies", {}), *group_tables(declared)):
        for name, constraint in table.items():
            if isinstance(constraint, dict) and (url := foreign_index(constraint.get("source", "pypi"), declared)):
                yield canonicalize_name(name), url
