"""Today's requirements, laid over a file to which a service's owner may have added others."""

import re
import tomllib
from collections.abc import Iterable
from typing import Any

import tomlkit
from packaging.utils import canonicalize_name

_LISTS = (("project", "dependencies"), ("dependency-groups", "dev"))


def renewed_requirements(text: str, today: str) -> str:
    lines = today.splitlines()
    return "\n".join([*lines, *_others(text.splitlines(), lines)]) + "\n"


def renewed_pyproject(text: str, today: str) -> str:
    document: Any = tomlkit.parse(text or today)
    for table, key in _LISTS:
        pins, found = tomllib.loads(today)[table][key], document.setdefault(table, {})
        if (wanted := [*pins, *_others(found.get(key, ()), pins)]) != found.get(key):
            found[key] = tomlkit.item(wanted).multiline(True)
    return tomlkit.dumps(document)


def patched_requirements(text: str, old: str, new: str) -> str:
    """Only what came and went between two derivations, so the owner's packages and versions stay."""
    return "\n".join(_patched(*(each.splitlines() for each in (text, old, new)))) + "\n"


def patched_pyproject(text: str, old: str, new: str) -> str:
    document: Any = tomlkit.parse(text)
    before, after = tomllib.loads(old), tomllib.loads(new)
    for table, key in _LISTS:
        found = document.setdefault(table, {})
        if (wanted := _patched(found.get(key, []), before[table][key], after[table][key])) != found.get(key):
            found[key] = tomlkit.item(wanted).multiline(True)
    if document["project"].get("description") == before["project"].get("description"):
        document["project"].update({name: after["project"][name] for name in {"description"} & after["project"].keys()})
    return tomlkit.dumps(document)


PATCHES = {
    "pyproject.toml": patched_pyproject,
    "requirements.txt": patched_requirements,
    "requirements-dev.txt": patched_requirements,
}


def _patched(own: list[Any], old: list[str], new: list[str]) -> list[Any]:
    return [*_others(own, _others(old, new)), *_others(new, [*old, *map(str, own)])]


def _others(old: Iterable[Any], today: Iterable[str]) -> list[Any]:
    names = set(map(_name, today))
    return [each for each in old if _name(str(each)) not in names]


def _name(line: str) -> str:
    """A comment or an option stands for itself."""
    found = re.match(r"\w[\w.-]*", line)
    return canonicalize_name(found[0]) if found else line
