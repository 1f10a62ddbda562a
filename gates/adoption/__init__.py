"""`forge init`: the settings and a CI job. Nothing that exists is overwritten."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import tomlkit
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from ...core.errors import UsageError
from ...core.events import Listener, ignore
from ...core.settings import Settings, load_settings
from ...core.text import printable
from ...project.discovery import discover, git
from ...project.discovery.declarations import Declarations, read_declarations
from ...project.members import Members
from ...project.model import Project
from ...sandbox.interpreters import specifier
from . import application, limits
from .proposals import Proposal
from .source import own_source, validate_source
from .suite import Advice, propose_suites

Host = Literal["github", "gitlab", "none"]
_PYTHONS = ("3.13", "3.12", "3.11", "3.14")
"""For the CI job, which runs Forge and the project on one Python where it can."""
_PROPOSERS = (application.propose, limits.propose)
_NO_SOURCE = {
    "github": "Write the git URL or wheel that it installs Forge from after FORGE_SOURCE in that file. "
    "A variable of that name also works, but not for pull requests from forks.",
    "gitlab": "Set the CI variable FORGE_SOURCE to the git URL or wheel that the job installs Forge from.",
}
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
    folder: Path,
    host: Host | None = None,
    source: str | None = None,
    *,
    is_application: bool | None = None,
    tries: bool = True,
    listener: Listener = ignore,
) -> list[InitFile]:
    """`source` is where the job installs Forge from; by default, where this Forge came from.

    Without `is_application`, the project's files say whether it is one. `tries` allows the tests to be run.
    """
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", "Name the project's folder.")
    load_settings(folder)
    source = validate_source(source) if source else own_source()
    declared, top = read_declarations(folder), git.top_level(folder) or folder
    values = {"source": source, "folder": git.prefix(folder).rstrip("/") or ".", "python": _python(declared)}
    host = host or _host(top)
    proposals, for_members = _propose(folder, is_application)
    suites = propose_suites(folder.resolve(), listener, tries=tries)
    settings = _write_tables(folder, {"": proposals} | for_members, suites)
    return [*settings, *([] if host == "none" else [_write_job(top, host, values)])]


def _propose(folder: Path, is_application: bool | None) -> tuple[list[Proposal], dict[str, list[Proposal]]]:
    """For the project, and for those of its members that need settings of their own."""
    with tempfile.TemporaryDirectory(prefix="forge-init-") as scratch:
        project = discover(folder.resolve(), Path(scratch).resolve())
        proposals = [each for propose in _PROPOSERS for each in propose(project)]
        if is_application is None:
            return proposals, _propose_for_members(folder, project, proposals)
    others = [each for each in proposals if each.key != application.CHOSEN.key]
    return [application.CHOSEN, *others] if is_application else others, {}


def _propose_for_members(folder: Path, project: Project, inherited: Sequence[Proposal]) -> dict[str, list[Proposal]]:
    """A member inherits the root's settings, so one that is a library must not become an application by that."""
    members, own = Members(project), {}
    is_inherited = any(each.key == application.CHOSEN.key for each in inherited)
    for member in sorted(members.independent()):
        with tempfile.TemporaryDirectory(prefix="forge-init-") as scratch:
            found = application.propose(discover((folder / member).resolve(), Path(scratch).resolve()))
        if not found or set(members.dependents(member)) - {member}:
            found = [application.REFUSED] if is_inherited else []
        if found and (folder / member / "pyproject.toml").is_file():
            own[member] = found
    return own


def _host(top: Path) -> Host:
    on_gitlab = (top / ".gitlab-ci.yml").exists() or "gitlab" in git.origin(top)
    return "gitlab" if on_gitlab and not (top / ".github").exists() else "github"


def _python(declared: Declarations) -> str:
    supported = specifier(declared.get("project.requires-python", ""))
    return next((version for version in _PYTHONS if supported.contains(f"{version}.99")), _PYTHONS[0])


def _write_tables(
    folder: Path, proposals: Mapping[str, Sequence[Proposal]], suites: Mapping[str, Advice]
) -> list[InitFile]:
    """The project's settings, which are under "", and those of its members."""
    files = []
    for place in {**proposals, **suites}:
        suite = suites.get(place, Advice())
        own = [*proposals.get(place, ()), *suite.proposals]
        file = _write_settings(read_declarations(folder / place), own, () if place else _defaults())
        files.append(replace(file, advice=f"{file.advice}\n{suite.trial}".strip()))
    return files


def _write_settings(
    declared: Declarations, proposals: Sequence[Proposal], defaults: Sequence[Proposal] = ()
) -> InitFile:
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
        file.write(gap + _settings_table(defaults, proposals))
    return InitFile(path, written=True, advice=_describe("It sets", proposals))


def _defaults() -> list[Proposal]:
    defaults = Settings()
    return [
        Proposal("version", defaults.version),
        Proposal("max-complexity", defaults.max_complexity),
        Proposal("min-mutation-score", round(defaults.min_mutation_score)),
    ]


def _settings_table(defaults: Sequence[Proposal], proposals: Sequence[Proposal]) -> str:
    """A member's table has no defaults, since they would hide the root's settings."""
    lines = ["[tool.forge]"]
    for each in {each.key: each for each in (*defaults, *proposals)}.values():
        lines += [f"# {_one_line(each.reason)}", *_assignments(each)] if each.reason else _assignments(each)
    return "\n".join([*lines, _WAIVER_EXAMPLE if defaults else ""])


def _describe(lead: str, proposals: Sequence[Proposal]) -> str:
    said = (f"{lead} `{'`, `'.join(_assignments(each))}`. {_one_line(each.reason)}" for each in proposals)
    return "\n".join(map(str.strip, said))


def _assignments(proposal: Proposal) -> list[str]:
    """A table gets a line for each key."""
    if not isinstance(proposal.value, dict):
        return [_assignment(proposal)]
    return [_assignment(Proposal(f"{proposal.key}.{key}", value)) for key, value in proposal.value.items()]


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
        advice.append(_NO_SOURCE[host])
    path.parent.mkdir(parents=True, exist_ok=True)
    branches = [branch] if (branch := git.default_branch(top)) else ["main", "master"]
    text = _render(f"{host}.yml", {**values, "alone": path.name == ".gitlab-ci.yml", "branches": branches})
    path.write_text(text, encoding="utf-8")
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
