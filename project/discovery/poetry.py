"""Poetry's own dependency tables, as requirement lines."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from packaging.utils import canonicalize_name

from .declarations import Declarations


def lines(table: Mapping[str, Any], *, optional: bool = False) -> list[str]:
    return [
        _line(name, constraint)
        for name, constraint in _constraints(table)
        if name != "python" and constraint.get("optional", False) == optional
    ]


def extras(declared: Declarations) -> dict[str, list[str]]:
    table = declared.get("tool.poetry.dependencies", {})
    groups = {}
    for extra, members in declared.get("tool.poetry.extras", {}).items():
        wanted = set(map(canonicalize_name, members))
        chosen = {name: value for name, value in table.items() if canonicalize_name(name) in wanted}
        groups[extra] = lines(chosen, optional=True)
    return groups


def group_tables(declared: Declarations) -> list[dict[str, Any]]:
    return [group.get("dependencies", {}) for group in declared.get("tool.poetry.group", {}).values()]


def development(declared: Declarations) -> list[str]:
    tables = (declared.get("tool.poetry.dev-dependencies", {}), *group_tables(declared))
    return [line for table in tables for line in lines(table)]


def python(declared: Declarations) -> str:
    constraint = declared.get("tool.poetry.dependencies.python", "")
    return _specifier(constraint) if constraint else ""


def _constraints(table: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, value in table.items():
        for constraint in value if isinstance(value, list) else [value]:
            yield name, constraint if isinstance(constraint, dict) else {"version": str(constraint)}


def _line(name: str, constraint: dict[str, Any]) -> str:
    from poetry.core.factory import Factory

    if path := constraint.get("path") or constraint.get("file"):
        rest = {key: value for key, value in constraint.items() if key not in ("path", "file", "develop")}
        named, semicolon, marker = _line(name, rest | {"version": "*"}).partition(";")
        address = path if re.match(r"\w+://", path) else f"file:{quote(path)}"
        return f"{named.strip()} @ {address} {semicolon}{marker}".strip()
    try:
        if "version" in constraint:
            constraint = constraint | {"version": _specifier(constraint["version"]) or "*"}
        return Factory.create_dependency(name, constraint).to_pep_508()
    except (ValueError, KeyError):
        return f"{name} = {constraint}"


def _specifier(constraint: str) -> str:
    """PEP 440 has no `||`, so alternatives become the one range that spans them."""
    from poetry.core.constraints.version import VersionRange, VersionUnion, parse_constraint

    allowed = parse_constraint(constraint)
    if isinstance(allowed, VersionUnion) and "|" in constraint:
        first, last = allowed.ranges[0], allowed.ranges[-1]
        allowed = VersionRange(first.min, last.max, first.include_min, last.include_max)
    text = str(allowed)
    return "" if allowed.is_any() else f"=={text}" if text[0].isdigit() else text
