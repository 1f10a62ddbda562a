"""The dependencies that come from folders, as the files that an installer would write. Nothing is built or run."""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Iterable, Mapping

from .discovery import shipped_files
from .model import DirectSource, Manifest, Project


def installed_files(project: Project, names: Iterable[str]) -> dict[str, bytes]:
    """The files of these dependencies, by path in site-packages. A member of the project has only metadata there."""
    installed: dict[str, bytes] = {}
    for name in sorted(names):
        source = project.manifest.sources[name]
        code = shipped_files(source.location, project) if source.location and not source.is_member else {}
        more = {"direct_url.json": ['{"url": "file:.", "dir_info": {}}'], "RECORD": [_record(code)]}
        installed |= code | dist_info(name, source, more)
    return installed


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
