"""The releases that a project's users may get: direct and transitive dependencies, on every platform."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ...core.errors import ServiceError
from ...project.model import Manifest
from ...project.requirements import expand
from ...sandbox.environments import resolve
from ...sandbox.installer import Supply


class Pin(NamedTuple):
    name: str
    version: Version

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


def declared(manifest: Manifest) -> list[Requirement]:
    """With a folder's own requirements in its place."""
    texts = expand(manifest.for_users, manifest.sources).requirements
    return [each for each in map(Requirement, texts) if _name(each) != canonicalize_name(manifest.name)]


def resolve_pins(manifest: Manifest, supply: Supply | None = None) -> tuple[list[Pin], list[str]]:
    """The pins, and for whatever could not be pinned, why not."""
    wanted = declared(manifest)
    indexed = [each for each in wanted if not each.url]
    locked = list(_exact(map(Requirement, manifest.locked)))
    gaps = unauditable(manifest)
    # A lock file that is behind the manifest says nothing of what has been added or changed since.
    unlocked = [each for each in indexed if not _is_locked(each, locked)]
    resolved = _resolve(unlocked, manifest, gaps, supply) if unlocked else []
    return sorted({*locked, *resolved, *_exact(indexed)}), gaps


def unauditable(manifest: Manifest) -> list[str]:
    """What no index and no lock file can tie to a release."""
    sources = manifest.sources
    settled = sources.keys() & {_name(Requirement(pin)) for pin in manifest.locked}
    addressed = dict.fromkeys(_name(each) for each in declared(manifest) if each.url and _name(each) not in settled)
    problems = {name: sources[name].problem if name in sources else "comes from an address" for name in addressed}
    return [
        *(f"{name} {problem}, so no advisory names its release." for name, problem in problems.items()),
        *(f"In {name}: {why}" for name in expand(manifest.for_users, sources).folders for why in sources[name].unread),
    ]


def _is_locked(requirement: Requirement, locked: list[Pin]) -> bool:
    versions = (pin.version for pin in locked if pin.name == _name(requirement))
    return any(requirement.specifier.contains(version, prereleases=True) for version in versions)


def _resolve(requirements: list[Requirement], manifest: Manifest, gaps: list[str], supply: Supply | None) -> list[Pin]:
    """Extras may exclude each other, and one bad name must not hide the rest, so a set that fails is halved."""
    try:
        resolved = resolve(map(str, requirements), manifest.requires_python, excludes=manifest.sources, supply=supply)
        return list(_exact(map(Requirement, resolved)))
    except ServiceError as error:
        if len(requirements) == 1 or "No solution" not in error.message:
            gaps.append(error.message)
            return []
    half = len(requirements) // 2
    return [
        pin for part in (requirements[:half], requirements[half:]) for pin in _resolve(part, manifest, gaps, supply)
    ]


def _exact(requirements: Iterable[Requirement]) -> Iterator[Pin]:
    for requirement in requirements:
        for clause in requirement.specifier:
            if clause.operator in {"==", "==="} and "*" not in clause.version:
                # A local label, as in 2.1.0+cpu, marks a build of the same release.
                yield Pin(_name(requirement), Version(Version(clause.version).public))


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)
