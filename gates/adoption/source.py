"""Where a CI job installs Forge from."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ...core.errors import UsageError
from ...project.discovery import git

_SOURCE = re.compile(r"(git\+)?https://[^\s@/$]+/[^\s$]+|git\+ssh://[^\s$]+|\./[^\s$]+")
_REMOTE = re.compile(r"https://(?:[^/]*@)?([\w.:-]+)/(\S+)|(?:ssh://)?\w+@([\w.-]+)(?::\d+/|[:/])(\S+)")


def validate_source(source: str) -> str:
    if not _SOURCE.fullmatch(source):
        raise UsageError(
            "--source must be a git URL, a wheel's URL or a path that starts with ./, and hold no password.",
            "For example: git+https://HOST/OWNER/forge@COMMIT",
        )
    return source


def own_source() -> str:
    """Nothing, unless this Forge came from an address that a CI runner can reach as well, or from a clone of one."""
    record = json.loads(distribution("forge-compiler").read_text("direct_url.json") or "{}")
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id")
    if "dir_info" in record:
        url, commit = _upstream(Path(url2pathname(urlsplit(url).path)))
    source = f"git+{url}@{commit}" if commit else url
    return source if url.startswith("https://") and _SOURCE.fullmatch(source) else ""


def _upstream(clone: Path) -> tuple[str, str]:
    """The address of a clone's origin, without credentials, and the clone's commit if the origin has it."""
    if not (clone / ".git").exists():
        return "", ""
    remote, commit = _REMOTE.fullmatch(git.origin(clone)), git.pushed_head(clone)
    return ("https://" + "/".join(filter(None, remote.groups())), commit) if remote and commit else ("", "")
