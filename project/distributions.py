"""The dependencies that come from folders, as the files that an installer would write. Nothing is built or run."""

import base64
import csv
import hashlib
import io
from collections.abc import Iterable, Mapping

from .discovery import shipped_files
from .model import DirectSource, Project


def installed_files(project: Project, names: Iterable[str]) -> dict[str, bytes]:
    """By path in site-packages. A member's code is the project's own, so it has only its metadata here."""
    installed: dict[str, bytes] = {}
    for name in sorted(names):
        source = project.manifest.sources[name]
        code = shipped_files(source.location, project) if source.location and not source.is_member else {}
        installed |= code | _metadata(name, source, code)
    return installed


def _metadata(name: str, source: DirectSource, code: Mapping[str, bytes]) -> dict[str, bytes]:
    fields = {"Metadata-Version": "2.1", "Name": name, "Version": source.version or "0"}
    groups = source.entry_points.items()
    files = {
        "METADATA": [*map(": ".join, fields.items()), *map("Requires-Dist: {}".format, source.runtime)],
        "entry_points.txt": [line for name, each in groups for line in (f"[{name}]", *map(" = ".join, each.items()))],
        "direct_url.json": ['{"url": "file:.", "dir_info": {}}'],
        "RECORD": [_record(code)],
    }
    folder = f"{name.replace('-', '_')}-0.dist-info"
    return {f"{folder}/{file}": "\n".join([*lines, ""]).encode(errors="replace") for file, lines in files.items()}


def _record(code: Mapping[str, bytes]) -> str:
    """Cached results are tied to these hashes."""
    text = io.StringIO()
    for path, content in sorted(code.items()):
        hashed = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        csv.writer(text, lineterminator="\n").writerow([path, f"sha256={hashed}", len(content)])
    return text.getvalue().strip()
