"""`forge init`: the settings and a CI job. Nothing that exists is overwritten."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Literal

import tomlkit
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from ...core.errors import UsageError
from ...core.settings import Settings, load_settings
from ...core.text import printable
from ...project.discovery import discover, git
from ...project.discovery.declarations import Declarations, read_declarations
from ...sandbox.interpreters import specifier
from . import application
from .proposals import Proposal

Host = Literal["github", "gitlab", "none"]
_PYTHONS = ("3.13", "3.12", "3.11", "3.14")
"""For the CI job, which runs Forge and the project on one Python where it can."""
_PROPOSERS = (application.propose,)
_WAIVER_EXAMPLE = """\
# To let a finding pass, give a reason:
# waivers = [{ gate = "bandit", code = "B324", path = "src/etag.py", reason = "A cache key", expires = 2030-01-31 }]
"""


@dataclass(frozen=True)
class InitFile:
    path: Path
    written: bool
    advice: str = ""


def initialise(
    folder: Path, host: Host | None = None, source: str | None = None, *, is_application: bool | None = None
) -> list[InitFile]:
    """`source` is where the job installs Forge from; by default, where this Forge came from.

    Without `is_application`, the project's files say whether it is one.
    """
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", "Name the project's folder.")
    load_settings(folder)
    source = _validate_source(source) if source else _own_source()
    declared, top = read_declarations(folder), git.top_level(folder) or folder
    values = {"source": source, "folder": git.prefix(folder).rstrip("/") or ".", "python": _python(declared)}
    host = host or _host(top)
    settings = _write_settings(declared, _propose(folder, is_application))
    return [settings, *([] if host == "none" else [_write_job(top, host, values)])]


def _propose(folder: Path, is_application: bool | None) -> list[Proposal]:
    with tempfile.TemporaryDirectory(prefix="forge-init-") as scratch:
        project = discover(folder.resolve(), Path(scratch).resolve())
        proposals = [each for propose in _PROPOSERS for each in propose(project)]
    if is_application is None:
        return proposals
    others = [each for each in proposals if each.key != application.CHOSEN.key]
    return [application.CHOSEN, *others] if is_application else others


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


def _write_settings(declared: Declarations, proposals: Sequence[Proposal]) -> InitFile:
    path = declared.root / "pyproject.toml"
    if "forge" in declared.get("tool", {}):
        given = {key.replace("_", "-") for key in declared.get("tool.forge", {})}
        missing = [each for each in proposals if each.key not in given]
        return InitFile(path, written=False, advice=_describe("You could add", missing))
    before = path.read_bytes() if path.exists() else b""
    if re.search(rb"(?m)^\s*tool\s*=\s*\{", before):
        return InitFile(path, written=False, advice="Its `tool` is an inline table, so add Forge's settings by hand.")
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    with path.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
        file.write(gap + _settings_table(proposals))
    return InitFile(path, written=True, advice=_describe("It sets", proposals))


def _settings_table(proposals: Sequence[Proposal]) -> str:
    defaults = Settings()
    plain = [
        Proposal("version", defaults.version),
        Proposal("max-complexity", defaults.max_complexity),
        Proposal("min-mutation-score", round(defaults.min_mutation_score)),
    ]
    lines = ["[tool.forge]"]
    for each in {each.key: each for each in (*plain, *proposals)}.values():
        lines += [f"# {_one_line(each.reason)}", _assignment(each)] if each.reason else [_assignment(each)]
    return "\n".join([*lines, _WAIVER_EXAMPLE])


def _describe(lead: str, proposals: Sequence[Proposal]) -> str:
    return " ".join(f"{lead} `{_assignment(each)}`. {_one_line(each.reason)}".strip() for each in proposals)


def _assignment(proposal: Proposal) -> str:
    # Within an array, a table is written inline.
    holder = tomlkit.array()
    holder.append(proposal.value)
    return f"{proposal.key} = {holder.as_string()[1:-1]}"


def _one_line(text: str) -> str:
    """A reason may quote a file's name, which must not end its comment."""
    return " ".join(printable(text).split())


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
