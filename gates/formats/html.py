"""One page with no script and no outside resource. A run's page extends it."""

from pathlib import Path

import jinja2
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from ...core.terminal import status_colour
from ...core.text import count, printable
from ...project.behaviour import worst_first
from ..results import Report


def render(report: Report) -> str:
    return pages().get_template("check.html.jinja").render(report=report)


def pages(*folders: Path) -> jinja2.Environment:
    """The templates here and in `folders`. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "coloured": _highlight,
        "counted": count,
        "colour": status_colour,
        "worst_first": worst_first,
    }
    return environment


def _highlight(code: str, language: str = "python") -> Markup:
    spans = highlight(printable(code), get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    return Markup("<pre>{}</pre>").format(Markup(spans))  # nosec B704 - Pygments has escaped the code.
