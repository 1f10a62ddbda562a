"""A run's report as a document: a page to read, or Markdown for a pull request."""

from pathlib import Path

import jinja2

from ...core.text import markdown_code, markdown_text
from ...gates.formats.html import pages
from ..profiles.stacks import flame
from .model import CHECKED, EVIDENCE, RunReport
from .trace import definition, kills

_FOLDER = Path(__file__).parent


def html(report: RunReport) -> str:
    template = pages(_FOLDER).get_template("run.html.jinja")
    return template.render(
        report=report, checked=CHECKED, evidence=EVIDENCE, definition=definition, kills=kills(report), flame=flame
    )


def markdown(report: RunReport) -> str:
    if report.plan:
        return report.plan
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"text": markdown_text, "code": markdown_code}
    return environment.get_template("run.md.jinja").render(report=report, checked=CHECKED, evidence=EVIDENCE)
