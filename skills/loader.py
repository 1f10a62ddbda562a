"""Finds a skill, the user's own before the built-in one, and fills in its sections."""

import re
from dataclasses import dataclass
from pathlib import Path

import frontmatter
import jinja2
import yaml
from jinja2.sandbox import SandboxedEnvironment

from ..core.errors import UsageError
from ..core.folders import home

BUILT_IN = Path(__file__).parent
_HEADING = re.compile(r"^## +(.+?) *$", re.MULTILINE)
_TEMPLATES = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: Path
    sections: dict[str, str]
    """Jinja templates, by their `##` heading in lower case."""

    @property
    def built_in(self) -> bool:
        return self.path.is_relative_to(BUILT_IN)

    def render(self, section: str, /, **values: object) -> str:
        way_out = f"Compare it with {BUILT_IN / self.name / 'SKILL.md'}, or remove it."
        if section not in self.sections:
            raise UsageError(f"{self.path} has no `## {section}` section.", way_out)
        try:
            return _TEMPLATES.from_string(self.sections[section]).render(values).strip()
        except jinja2.TemplateError as error:
            raise UsageError(f"Section `{section}` of {self.path} is wrong: {error}.", way_out) from error


def load_skill(name: str) -> Skill:
    return _read(_paths()[name])


def list_skills() -> list[Skill]:
    return [_read(path) for _, path in sorted(_paths().items())]


def _paths() -> dict[str, Path]:
    return {path.parent.name: path for root in (BUILT_IN, home() / "skills") for path in root.glob("*/SKILL.md")}


def _read(path: Path) -> Skill:
    try:
        header, body = frontmatter.parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise UsageError(f"{path} cannot be read: {error}", "Save it as UTF-8 with a valid YAML header.") from error
    _, *parts = _HEADING.split(body)
    sections = {heading.lower(): text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}
    return Skill(path.parent.name, str(header.get("description", "")), path, sections)
