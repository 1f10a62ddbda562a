"""`forge init`: the settings and a CI job. Nothing that exists is overwritten."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from ...core.errors import UsageError
from ...core.settings import Settings, load_settings
from ...project.discovery import git
from ...project.discovery.declarations import Declarations, read_declarations
from ...sandbox.interpreters import specifier

Host = Literal["github", "gitlab", "none"]
_PYTHONS = ("3.13", "3.12", "3.11", "3.14")
"""For the CI job, which runs Forge and the project on one Python where it can."""


@dataclass(frozen=True)
class InitFile:
    path: Path
    written: bool
    advice: str = ""


def initialise(folder: Path, host: Host | None = None, source: str | None = None) -> list[InitFile]:
    """`source` is where the job installs Forge from; by default, where this Forge came from."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", "Name the project's folder.")
    load_settings(folder)
    source = _validate_source(source) if source else _own_source()
    declared, top = read_declarations(folder), git.top_level(folder) or folder
    values = {"source": source, "folder": git.prefix(folder).rstrip("/") or ".", "python": _python(declared)}
    host = host or _host(top)
    return [_write_settings(declared), *([] if host == "none" else [_write_job(top, host, values)])]


def _host(top: Path) -> Host:
    on_gitlab = (top / ".gitlab-ci.yml").exists() or "gitlab" in git.origin(top)
    return "gitlab" if on_gitlab and not (top / ".github").exists() else "github"


def _python(declared: Declarations) -> str:
    supported = specifier(declared.get("project.requires-python", ""))
    return next((version for version in _PYTHONS if supported.contains(f"{version}.99")), _PYTHONS[0])


def _own_source() -> str:
    """Nothing, unless this Forge was installed from an address that a CI runner can reach as well."""
    record = json.loads(distribution("forge-compiler").read_text("direct_url.json") or "{}")
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id")
    if not re.fullmatch(r"https://[^@\s]+", url):
        return ""
    return f"git+{url}@{commit}" if commit else url


def _validate_source(source: str) -> str:
    if not re.fullmatch(r"(git\+)?https://[^\s@/$]+/[^\s$]+|git\+ssh://[^\s$]+|\./[^\s$]+", source):
        raise UsageError(
            "--source must be a git URL, a wheel's URL or a path that starts with ./, and hold no password.",
            "For example: git+https://HOST/OWNER/forge@COMMIT",
        )
    return source


def _write_settings(declared: Declarations) -> InitFile:
    path = declared.root / "pyproject.toml"
    if "forge" in declared.get("tool", {}):
        return InitFile(path, written=False)
    before = path.read_bytes() if path.exists() else b""
    if re.search(rb"(?m)^\s*tool\s*=\s*\{", before):
        return InitFile(path, written=False, advice="Its `tool` is an inline table, so add Forge's settings by hand.")
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    with path.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
        file.write(gap + _render("settings.toml", {"defaults": Settings()}))
    return InitFile(path, written=True)


def _write_job(top: Path, host: Host, values: dict[str, str]) -> InitFile:
    path, advice = top / ".github/workflows/forge.yml", []
    if host == "gitlab":
        path = top / ".gitlab-ci.yml"
        if path.exists() and b"forge check" not in path.read_bytes():
            path = top / ".gitlab/forge.yml"
            advice.append("Add `- local: .gitlab/forge.yml` under `include:` in .gitlab-ci.yml.")
    if path.exists() or path.is_symlink():
        return InitFile(path, written=False)
    if not values["source"]:
        advice.append("Set the CI variable FORGE_SOURCE to the git URL or wheel that the job installs Forge from.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_render(f"{host}.yml", {**values, "alone": path.name == ".gitlab-ci.yml"}), encoding="utf-8")
    return InitFile(path, written=True, advice=" ".join(advice))


def _render(name: str, values: Mapping[str, object]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        # GitHub's own expressions use Jinja's braces.
        variable_start_string="((",
        variable_end_string="))",
    )
    return templates.get_template(f"{name}.jinja").render(values)
