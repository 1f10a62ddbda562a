"""Requirements with each folder replaced by what it needs, so that only an index's own packages are asked of it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from .model import DirectSource


class Expansion(NamedTuple):
    requirements: tuple[str, ...]
    """One whose source cannot be had carries its address, which no installer here accepts."""
    folders: tuple[str, ...]
    """The names of the sources that were replaced."""


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def names_of(requirements: Iterable[str]) -> list[str]:
    return sorted(set(map(name_of, requirements)))


def expand(lines: Iterable[str], sources: Mapping[str, DirectSource]) -> Expansion:
    requirements: dict[str, None] = {}
    followed: dict[tuple[str, str, frozenset[str]], None] = {}

    def follow(line: str, conditions: frozenset[str]) -> None:
        requirement = Requirement(line)
        name = canonicalize_name(requirement.name)
        source = sources.get(name)
        conditions |= {str(requirement.marker)} if requirement.marker else set()
        if source is None or source.location is None:
            requirements[_restate(requirement, conditions, source)] = None
            return
        for extra, needs in _needs(requirement, source):
            if not any(seen[:2] == (name, extra) and seen[2] <= conditions for seen in followed):
                followed[name, extra, conditions] = None
                for each in needs:
                    follow(each, conditions)

    for line in lines:
        follow(line, frozenset())
    return Expansion(tuple(requirements), tuple(dict.fromkeys(name for name, _, _ in followed)))


def _needs(requirement: Requirement, source: DirectSource) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield "", source.runtime
    for extra in sorted(map(canonicalize_name, requirement.extras)):
        yield extra, source.extras.get(extra, ())


def _restate(requirement: Requirement, conditions: frozenset[str], source: DirectSource | None) -> str:
    if conditions - {str(requirement.marker)}:
        requirement.marker = Marker(" and ".join(f"({each})" for each in sorted(conditions)))
    if source:
        requirement.url, requirement.specifier = source.address, SpecifierSet()
    return str(requirement)
