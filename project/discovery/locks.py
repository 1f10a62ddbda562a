"""The versions that a lock file fixes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ...core.errors import UsageError
from ...sandbox.guest.graphs import closure
from .declarations import read_toml
from .requirements import RequirementReader

_Need = tuple[str, str]
"""A package's canonical name, and one of its extras or nothing."""
_PDM_NEED = re.compile(r"(?:-e .*#egg=)?(\w[\w.-]*)\s*(\[[^]]*\])?")


@dataclass
class _Package:
    name: str
    version: str
    """Empty for a folder, which no index knows."""
    needs: Mapping[str, Sequence[_Need]] = field(default_factory=dict)
    """By extra; the package's own are under the empty name."""
    always: bool = False
    """The file records no graph, and nothing marks this package as one for development."""
    markers: Sequence[str] = ()
    """Where this version holds, if the file has several."""


class Lock(NamedTuple):
    pins: tuple[str, ...]
    """Of the runtime dependencies and all that they need."""
    constraints: tuple[str, ...]


def locked_versions(root: Path, requirements: Sequence[str], development: Sequence[str]) -> Lock | None:
    """Those of the first lock file that agrees with `requirements`. A stale one says nothing about them."""
    wanted = [Requirement(line) for line in requirements]
    for name, read in _READERS.items():
        try:
            packages = list(read(root))
        except (AttributeError, KeyError, TypeError) as error:
            raise UsageError(f"{name} is not a valid lock file: {error!r}", "Lock the project again.") from error
        if packages and all(_is_satisfied(requirement, packages) for requirement in wanted):
            pins = (
                _pins(packages, [need for each in wanted for need in _needs(each.name, each.extras)]) if wanted else ()
            )
            return Lock(pins, _constraints(packages, pins, development))
    return None


def _constraints(packages: Sequence[_Package], pins: Sequence[str], development: Sequence[str]) -> tuple[str, ...]:
    """A tool for development that is declared at another version than the lock file's is left to the installer."""
    stale = {
        canonicalize_name(each.name) for each in map(Requirement, development) if not _is_satisfied(each, packages)
    }
    stale -= {pin.partition("==")[0] for pin in pins}
    releases: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
    for package in packages:
        if package.version and package.name not in stale:
            releases[package.name][package.version] = package.markers
    return tuple(sorted(line for name, versions in releases.items() for line in _by_marker(name, versions)))


def _by_marker(name: str, versions: Mapping[str, Sequence[str]]) -> list[str]:
    """Of several versions, the installer has to choose unless their markers tell them apart."""
    if len(versions) == 1:
        return [f"{name}=={version}" for version in versions]
    markers = [marker for each in versions.values() for marker in each]
    if not all(versions.values()) or len(set(markers)) < len(markers):
        return []
    return [f"{name}=={version}; {marker}" for version, each in versions.items() for marker in each]


def deployed_pins(root: Path, requirements: Sequence[str]) -> list[str]:
    """The pins in a hand-written requirements.txt that narrow `requirements`."""
    wanted = {canonicalize_name(each.name): each for each in map(Requirement, requirements) if not each.url}
    return [
        str(pin)
        for pin in _requirements_file(root)
        if (declared := wanted.get(canonicalize_name(pin.name)))
        and (version := _pinned_version(pin))
        and declared.specifier.contains(version, prereleases=True)
    ]


def _is_satisfied(requirement: Requirement, packages: Sequence[_Package]) -> bool:
    versions = [package.version for package in packages if package.name == canonicalize_name(requirement.name)]
    if not versions:
        # A locker leaves out what no platform or Python of the project needs.
        return bool(packages and requirement.marker)
    return any(not version or requirement.specifier.contains(version, prereleases=True) for version in versions)


def _pins(packages: Sequence[_Package], start: list[_Need]) -> tuple[str, ...]:
    graph: dict[_Need, list[_Need]] = defaultdict(list)
    for package in packages:
        for extra, needs in package.needs.items():
            graph[package.name, extra] += needs
    reached = closure(start, graph.__getitem__)
    used = (package for package in packages if package.always or (package.name, "") in reached)
    return tuple(sorted({f"{package.name}=={package.version}" for package in used if package.version}))


def _needs(name: str, extras: Iterable[str]) -> list[_Need]:
    return [(canonicalize_name(name), canonicalize_name(extra)) for extra in ("", *extras)]


def _uv(root: Path) -> Iterator[_Package]:
    for entry in read_toml(root, "uv.lock").get("package", []):
        tables = {"": entry.get("dependencies", []), **entry.get("optional-dependencies", {})}
        needs = {
            extra: [need for row in rows for need in _needs(row["name"], row.get("extra", []))]
            for extra, rows in tables.items()
        }
        is_folder = {"editable", "virtual", "directory"} & entry.get("source", {}).keys()
        version, markers = "" if is_folder else entry["version"], entry.get("resolution-markers", ())
        yield _Package(canonicalize_name(entry["name"]), version, needs, markers=markers)


def _poetry(root: Path) -> Iterator[_Package]:
    """Poetry lists an optional dependency only when something asks for it, so extras need no tracking."""
    for entry in read_toml(root, "poetry.lock").get("package", []):
        needs = [need for name in entry.get("dependencies", {}) for need in _needs(name, ())]
        is_folder = entry.get("source", {}).get("type") == "directory"
        yield _Package(canonicalize_name(entry["name"]), "" if is_folder else entry["version"], {"": needs})


def _pdm(root: Path) -> Iterator[_Package]:
    """PDM repeats a package for each set of extras that something asks for."""
    for entry in read_toml(root, "pdm.lock").get("package", []):
        named = filter(None, (_PDM_NEED.match(line) for line in entry.get("dependencies", [])))
        needs = [need for each in named for need in _needs(each[1], re.findall(r"[\w.-]+", each[2] or ""))]
        version = "" if "path" in entry else entry.get("version", "")
        extras = map(canonicalize_name, entry.get("extras") or [""])
        yield _Package(canonicalize_name(entry["name"]), version, dict.fromkeys(extras, needs))


def _pylock(root: Path) -> Iterator[_Package]:
    entries: list[dict[str, Any]] = read_toml(root, "pylock.toml").get("packages", [])
    has_graph = any(entry.get("dependencies") for entry in entries)
    for entry in entries:
        needs = [need for row in entry.get("dependencies", []) for need in _needs(row["name"], ())]
        groups = set(re.findall(r"""["']([\w.-]+)["'] in dependency_groups""", entry.get("marker", "")))
        always = not has_graph and (not groups or "default" in groups)
        yield _Package(canonicalize_name(entry["name"]), entry.get("version", ""), {"": needs}, always)


def _pip_compile(root: Path) -> Iterator[_Package]:
    """A requirements.txt that pip-compile or an exporter wrote, and which is therefore complete."""
    path = root / "requirements.txt"
    if path.is_file() and re.search(rb"#\s+via\b|--hash=", path.read_bytes()):
        pins = {(canonicalize_name(each.name), _pinned_version(each)) for each in _requirements_file(root)}
        if all(version for _, version in pins):
            yield from (_Package(name, version, always=True) for name, version in pins)


def _requirements_file(root: Path) -> Iterator[Requirement]:
    return map(Requirement, RequirementReader(root).read(["-r requirements.txt"], ""))


def _pinned_version(requirement: Requirement) -> str:
    exact = (clause.version for clause in requirement.specifier if clause.operator == "==")
    return next((version for version in exact if "*" not in version), "")


_READERS: dict[str, Callable[[Path], Iterator[_Package]]] = {
    "uv.lock": _uv,
    "poetry.lock": _poetry,
    "pdm.lock": _pdm,
    "pylock.toml": _pylock,
    "requirements.txt": _pip_compile,
}
