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


def _others(old: Iterable[Any], today: Iterable[str]) -> list[Any]:
    names = set(map(_name, today))
    return [each for each in old if _name(str(each)) not in names]


def _name(line: str) -> str:
    """A comment or an option stands for itself."""
    found = re.match(r"\w[\w.-]*", line)
    return canonicalize_name(found[0]) if found else line
