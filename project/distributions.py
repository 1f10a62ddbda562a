"""The dependencies that come from folders, as the files that an installer would write."""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Callable, Iterable, Mapping

from ..sandbox.processes import temporary_folder
from .discovery import discover_dependency
from .discovery.packages import installed_path
from .model import DirectSource, Location, Manifest, Project
from .products import Products, is_importable, is_metadata

Build = Callable[[Project], Products]


def installed_files(project: Project, names: Iterable[str], build: Build) -> dict[str, bytes]:
    """The files of these dependencies, by path in site-packages. A member of the project has only metadata there."""
    installed: dict[str, bytes] = {}
    for name in sorted(names):
        source = project.manifest.sources[name]
        files = shipped_files(source.location, project, build) if source.location and not source.is_member else {}
        code = {path: content for path, content in files.items() if is_importable(path)}
        more = {"direct_url.json": ['{"url": "file:.", "dir_info": {}}'], "RECORD": [_record(code)]}
        built = {path.partition("/")[2]: content for path, content in files.items() if is_metadata(path)}
        declared = dist_info(name, source, more)
        installed |= code | {path: built.get(path.partition("/")[2], content) for path, content in declared.items()}
    return installed


def shipped_files(location: Location, project: Project, build: Build) -> dict[str, bytes]:
    """What a dependency of `project` installs, by path in its wheel."""
    with temporary_folder("forge-dependency-") as folder:
        tree = discover_dependency(location, project, folder)
        targets = {path: installed_path(path, tree.installs) for path in tree.files}
        return {target: (tree.root / path).read_bytes() for path, target in targets.items() if target} | build(tree)


def dist_info(name: str, declared: Manifest | DirectSource, more: Mapping[str, Iterable[str]]) -> dict[str, bytes]:
    """A distribution's metadata, by path in site-packages. `more` has the lines of further files in its folder."""
    fields = {"Metadata-Version": "2.1", "Name": name, "Version": declared.version or "0"}
    groups = declared.entry_points.items()
    files = {
        "METADATA": [*map(": ".join, fields.items()), *map("Requires-Dist: {}".format, declared.runtime)],
        "entry_points.txt": [line for name, each in groups for line in (f"[{name}]", *map(" = ".join, each.items()))],
        **more,
    }
    folder = re.sub(r"[\W_]+", "_", name) + "-0.dist-info"
    return {f"{folder}/{file}": "\n".join([*lines, ""]).encode(errors="replace") for file, lines in files.items()}


def _record(code: Mapping[str, bytes]) -> str:
    """Cached results are tied to these hashes."""
    text = io.StringIO()
    for path, content in sorted(code.items()):
        hashed = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        csv.writer(text, lineterminator="\n").writerow([path, f"sha256={hashed}", len(content)])
    return text.getvalue().strip()
