"""The templates of the files that Forge writes, with filters that keep other people's text inert."""

from pathlib import Path

import jinja2
import tomlkit

from ..core.text import markdown_block, markdown_code, markdown_prose, markdown_text
from ..rules.format import rule_text
from .rule_text import extremes

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {
    "text": markdown_text,
    "prose": markdown_prose,
    "code": markdown_code,
    "block": markdown_block,
    "rule": rule_text,
    "extremes": extremes,
    "toml": lambda text: tomlkit.string(" ".join(text.split())).as_string(),
}
