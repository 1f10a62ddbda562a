"""`forge new`: its spec, its stories with their tests, and its graph."""

from collections.abc import Iterator

from ....core.text import count
from ..blocks import Block, Code, Line, Paragraph, Section, Table, Trace, bold, bullets, code, dim, status
from ..model import RunReport
from . import is_checked

_BY_MODEL = ("tests/test_story_", "tests/test_more_")


def sections(report: RunReport, *, is_unread: bool) -> Iterator[Block]:
    if (built := report.free_form) is None:
        return
    yield Section(
        f"SPEC.md, version {built.spec_version}", [Code(built.spec, "markdown")], folded=not is_unread, brief=is_unread
    )
    rows: list[tuple[Line, ...]] = [
        (bold(each.id), each.title, f"{count(len(each.tests), 'test')}, seen to fail first", status("tested"))
        if each.passed
        else (bold(each.id), each.title, "", status("not_checked"))
        for each in built.stories
    ]
    details = [[bullets(each.acceptance), bullets(map(code, each.tests))] for each in built.stories]
    stories: list[Block] = [Trace(Table(("Story", "Title", "Tests", "Evidence"), rows), details)]
    if built.pins:
        stories.append(Paragraph(f"It depends on: {', '.join(built.pins)}"))
    stories += [Paragraph((dim("Advice from a model, not a check:"), line)) for line in built.advice]
    yield Section("Stories", stories, brief=is_checked(report))
    yield Section("Tests that the model wrote", _tests(report), brief=is_checked(report))
    yield Section("Graph", [graph(report)], brief=report.status not in ("waiting", "done"))


def graph(report: RunReport) -> Table:
    rows = [(node.name, status(node.status), dim(" ".join(node.detail.split()))) for node in report.graph]
    return Table(("Node", "Status", "Detail"), rows)


def _tests(report: RunReport) -> list[Block]:
    written = {path: text for path, text in report.tests.items() if path.startswith(_BY_MODEL)}
    return [Section(code(path), [Code(text)], folded=True) for path, text in written.items()]
