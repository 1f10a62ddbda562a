"""A run's report in every format, read back as the words that a person sees."""

from html.parser import HTMLParser
from io import StringIO

from markdown_it import MarkdownIt
from rich.console import Console

from forge.compiler import report as reports
from forge.compiler.report.blocks import spans
from forge.compiler.report.description import brief
from forge.compiler.report.writers.terminal import draw
from forge.core.text import printable


class Page(HTMLParser):
    """`text` is all of a page's words, and `unfolded` those that are seen without opening anything."""

    def __init__(self, markup):
        super().__init__()
        self.tags, self.text, self.unfolded, self._folds = set(), "", "", 0
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self._folds += {"details": 1, "summary": -1}.get(tag, 0)

    def handle_endtag(self, tag):
        self._folds -= {"details": 1, "summary": -1}.get(tag, 0)

    def handle_data(self, data):
        self.text += data.replace("\u200b", "")
        if not self._folds:
            self.unfolded += data.replace("\u200b", "")


def typeset(markdown):
    return Page(MarkdownIt().enable("table").render(markdown))


def on_terminal(report, width=80):
    """What `forge status` draws."""
    draw(Console(file=(text := StringIO()), width=width, color_system=None, force_terminal=True), brief(report))
    return text.getvalue()


def formats(report):
    """By format, what a reader sees without opening a fold."""
    return {
        "terminal": on_terminal(report),
        "text": reports.text(report),
        "html": Page(reports.html(report)).unfolded,
        "markdown": typeset(reports.markdown(report)).unfolded,
    }


def missing(report, phrases):
    """Each format and phrase that it lacks. White space does not count, since a terminal folds lines anywhere."""
    shown = {name: "".join(text.split()) for name, text in formats(report).items()}
    return [(name, each) for name in shown for each in phrases if "".join(printable(each).split()) not in shown[name]]


def assert_every_format_warns(report):
    """Returns the lines of the run's warnings."""
    lines = [line for alert in reports.warnings(report) for line in (alert.text, *alert.items)]
    said = [" ".join(span.text for span in spans(line)) for line in lines]
    assert missing(report, said) == []
    return said
