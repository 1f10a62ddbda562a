"""A run as people read it. `description` says it once, as blocks, and each of the `writers` draws those."""

from .description import describe
from .model import RunReport
from .sections.warnings import warnings

__all__ = ["describe", "html", "markdown", "text", "warnings"]


def text(report: RunReport) -> str:
    from .writers import terminal

    return terminal.write(describe(report))


def html(report: RunReport) -> str:
    from .writers import html

    return html.write(describe(report))


def markdown(report: RunReport, *, folded: bool = True) -> str:
    """Without `folded`, what a page folds away is left out. A plan stays a file that an edit can carry out."""
    from .writers import markdown

    if report.plan:
        return report.plan + "".join(f"\n{markdown.write([each])}" for each in warnings(report))
    return markdown.write(describe(report), folded=folded)
