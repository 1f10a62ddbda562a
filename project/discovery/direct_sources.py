"""Which dependencies come from a folder or an address, whichever file says so. No index is asked for their names."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from ...core.findings import Finding
from ..model import DirectSource, Location, Manifest
from ..requirements import expand, name_of, names_of
from .declarations import Declarations
from .indexes import foreign_index, poetry_indexes
from .joined import joined_projects
from .locks import deployed_pins, locked_versions
from .manifest import ParsedManifest, read_manifest
from .neighbours import Neighbours

Members = Mapping[str, Declarations]
"""By folder: the projects within the checked one, whose code is judged as part of it."""


def read_dependencies(
    declared: Declarations, files: Sequence[str], around: Neighbours, apart: frozenset[str]
) -> tuple[Manifest, Members]:
    """The members in the folders `apart` are judged elsewhere. Here they are installed for the project's tests."""
    own = read_manifest(declared, files, lambda path: _name_at(path, around.folder, around))
    joined = joined_projects(files, around, lambda place: _needed(place, around))
    sources, parsed_by_name = _follow(own, joined, around)
    inside = _members(own.manifest, joined, sources, around)
    members = [name for name, folder in inside.items() if folder not in apart]
    sources |= {name: replace(sources[name], is_member=True) for name in members}
    manifest = _with_members(replace(own.manifest, sources=sources), {name: parsed_by_name[name] for name in members})
    manifest = _with_installed(manifest, {name: parsed_by_name[name] for name in inside.keys() - members}, around)
    manifest = _with_versions(_with_workspace(manifest, around), around)
    return manifest, {
        path: around.declarations(around.folder / path) for path in sorted(map(inside.__getitem__, members))
    }


def _needed(place: Path, around: Neighbours) -> list[Path | str]:
    """Where those dependencies of the project at `place` come from that no index has."""
    parsed = _read(place, around)
    names = {*names_of([*parsed.manifest.for_users, *parsed.manifest.development]), *parsed.paths}
    return [origin for name, origin in _origins(parsed, place, around).items() if name in names]


def _with_installed(manifest: Manifest, members: Mapping[str, ParsedManifest], around: Neighbours) -> Manifest:
    """The members of a workspace share one Python."""
    shared = around.workspace(around.folder).members
    pythons = {each.manifest.requires_python for name, each in members.items() if name in shared}
    return replace(
        manifest,
        development=(*manifest.development, *sorted(members)),
        requires_python=manifest.requires_python or ",".join(sorted(pythons - {""})),
    )


def _name_at(path: str, beside: Path, around: Neighbours) -> str:
    place = around.place(beside, path)
    return "" if place in (beside, around.folder) else around.name(place)


def _read(place: Path, around: Neighbours) -> ParsedManifest:
    declared = around.declarations(place)
    found = (file for pattern in ("*.txt", "*.in", "*/*.txt") for file in declared.root.glob(pattern))
    files = sorted(file.relative_to(declared.root).as_posix() for file in found if file.is_file())
    return read_manifest(declared, files, lambda path: _name_at(path, place, around))


def _follow(
    own: ParsedManifest, joined: Mapping[str, Path], around: Neighbours
) -> tuple[dict[str, DirectSource], dict[str, ParsedManifest]]:
    """The project's sources, then those of each folder that they lead to. The nearest word on a name holds."""
    sources: dict[str, DirectSource] = {}
    parsed_by_name: dict[str, ParsedManifest] = {}
    itself = canonicalize_name(own.manifest.name)
    due = [*_origins(own, around.folder, around).items(), *_workspace_paths(around).items(), *joined.items()]
    for name, origin in due:
        if name in sources or name == itself or origin == around.folder:
            continue
        if isinstance(origin, str) or not (location := around.locate(origin)):
            sources[name] = _out_of_reach(origin, around)
            continue
        parsed = parsed_by_name[name] = _read(origin, around)
        source = sources[name] = _folder(location, parsed, itself)
        needed = names_of(chain(source.runtime, *source.extras.values()))
        due += [(each, at) for each, at in _origins(parsed, origin, around).items() if each in needed]
    return sources, parsed_by_name


def _origins(parsed: ParsedManifest, place: Path, around: Neighbours) -> dict[str, Path | str]:
    """By name: a place, or an address. A member inherits the sources of its workspace."""
    workspace = around.workspace(place)
    tables = {name: (root, entry) for root in (workspace.root, place) for name, entry in _uv_sources(root, around)}
    named = {name: _uv_origin(entry, root, around) for name, (root, entry) in tables.items()}
    named |= poetry_indexes(around.declarations(place))
    paths = {name: around.place(place, path) for name, path in parsed.paths.items()}
    return {name: origin for name, origin in named.items() if origin} | workspace.members | paths


def _uv_sources(root: Path, around: Neighbours) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Of several for one name: the one for this machine, or else one that is no index."""
    for name, value in around.declarations(root).get("tool.uv.sources", {}).items():
        entries = value if isinstance(value, list) else [value]
        for entry in sorted(entries, key=lambda each: (not _applies(each), "index" in each))[:1]:
            yield canonicalize_name(name), entry


def _applies(entry: Mapping[str, Any]) -> bool:
    return "marker" not in entry or Marker(entry["marker"]).evaluate()


def _uv_origin(entry: Mapping[str, Any], root: Path, around: Neighbours) -> Path | str:
    if "path" in entry:
        return around.place(root, entry["path"])
    if "index" in entry:
        return foreign_index(entry["index"], *map(around.declarations, (root, around.workspace(root).root)))
    return "workspace:" if entry.get("workspace") else entry.get("git") or entry.get("url", "")


def _workspace_paths(around: Neighbours) -> dict[str, Path]:
    root = around.workspace(around.folder).root
    paths = {} if root == around.folder else _read(root, around).paths
    return {name: around.place(root, path) for name, path in paths.items()}


def _out_of_reach(origin: Path | str, around: Neighbours) -> DirectSource:
    if origin == "workspace:":
        return DirectSource(
            address="workspace:", problem="is to come from the workspace, which has no member of that name"
        )
    if isinstance(origin, str):
        address = quote(re.sub(r"://\S*@(?=[^/]*/)", "://", origin), safe=":/@+")
        return DirectSource(address=address, problem=f"comes from {address}")
    path = os.path.relpath(origin, around.folder)
    why = "is not a project's folder" if around.is_within_reach(origin) else "is outside the repository"
    return DirectSource(address=f"file:{quote(path)}", problem=f"comes from `{path}`, which {why}")


def _folder(location: Location, parsed: ParsedManifest, itself: str) -> DirectSource:
    def others(lines: Iterable[str]) -> tuple[str, ...]:
        return tuple(line for line in lines if name_of(line) != itself)

    manifest = parsed.manifest
    return DirectSource(
        location=location,
        version=manifest.version,
        entry_points=manifest.entry_points,
        runtime=others(manifest.runtime),
        extras={canonicalize_name(extra): others(lines) for extra, lines in parsed.extras.items()},
        development=others(manifest.development),
        unread=tuple(finding.message for finding in manifest.unread),
    )


def _members(
    manifest: Manifest, joined: Iterable[str], sources: Mapping[str, DirectSource], around: Neighbours
) -> dict[str, str]:
    """By name: the folders within the project that are in its workspace, are `joined`, or that its users need."""
    workspace = around.workspace(around.folder)
    start = [*(workspace.members if workspace.root == around.folder else ()), *manifest.for_users, *joined]
    reached = expand(start, sources).folders
    return {name: where.path for name in reached if (where := sources[name].location) and where.under is None}


def _with_members(manifest: Manifest, members: Mapping[str, ParsedManifest]) -> Manifest:
    """The manifest with its members' dependencies as its own."""
    if not members:
        return manifest
    inside = {name: manifest.sources[name] for name in members}
    # A member may need the project itself, which adds nothing.
    inside[canonicalize_name(manifest.name)] = DirectSource(location=Location(path="."))
    theirs = {name: each.manifest for name, each in members.items()}
    pythons = ",".join(sorted({each.requires_python for each in theirs.values()} - {""}))
    development = chain(manifest.development, *(each.development for each in theirs.values()))
    unneeded = members.keys() - expand(manifest.for_users, inside).folders
    return replace(
        manifest,
        requires_python=manifest.requires_python or pythons,
        runtime=expand([*manifest.runtime, *sorted(unneeded)], inside).requirements,
        extras={name: expand(lines, inside).requirements for name, lines in _all_extras(manifest, theirs)},
        development=expand(development, inside).requirements,
        unread=(*manifest.unread, *_unread_within(members, inside)),
    )


def _all_extras(manifest: Manifest, members: Mapping[str, Manifest]) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield from manifest.extras.items()
    for name, member in members.items():
        yield from ((f"{name}[{extra}]", lines) for extra, lines in member.extras.items())


def _unread_within(members: Mapping[str, ParsedManifest], inside: Mapping[str, DirectSource]) -> Iterator[Finding]:
    for name, parsed in members.items():
        folder = where.path if (where := inside[name].location) else ""
        yield from (replace(each, path=posixpath.join(folder, each.path)) for each in parsed.manifest.unread)


def _with_workspace(manifest: Manifest, around: Neighbours) -> Manifest:
    """The tools for development are usually declared once, at the root."""
    workspace = around.workspace(around.folder)
    root = workspace.root
    manifest = replace(manifest, workspace=os.path.relpath(root, around.folder) if workspace.members else "")
    if root == around.folder:
        return manifest
    shared = _read(root, around).manifest.development
    others = (line for line in shared if name_of(line) != canonicalize_name(manifest.name))
    return replace(manifest, development=tuple(dict.fromkeys((*manifest.development, *others))))


def _with_versions(manifest: Manifest, around: Neighbours) -> Manifest:
    """A workspace has one lock file, at its root."""
    wanted = expand(manifest.for_users, manifest.sources).requirements
    tools = expand(manifest.development, manifest.sources).requirements
    for place in dict.fromkeys((around.workspace(around.folder).root, around.folder)):
        if lock := locked_versions(around.declarations(place).root, wanted, tools):
            return replace(manifest, locked=lock.pins, constraints=lock.constraints)
    narrowed = deployed_pins(around.snapshot, expand(manifest.runtime, manifest.sources).requirements)
    return replace(manifest, runtime=tuple(dict.fromkeys((*manifest.runtime, *narrowed))))
