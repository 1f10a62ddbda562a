"""The report of `forge new`, drawn for whoever must act on it next."""

from collections.abc import Sequence

from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from ...compiler import RunReport
from ...compiler.report.model import EVIDENCE, FreeFormReport
from ...compiler.results import Node
from ...core.text import count, printable
from .progress import STYLES
from .run_view import heading, show_code, show_faults, show_release, show_rules, table


def show_free_form(screen: Console, report: RunReport, built: FreeFormReport) -> None:
    if report.waiting_for == "rules":
        _spec(screen, report, built)
    elif report.waiting_for == "scope":
        heading(screen, "Dependencies", report.sha256)
        screen.print(printable("\n".join(built.dependencies)))
        screen.print("A model chose these names. Nothing is installed before you approve; check who publishes each.")
    elif report.waiting_for == "release" or report.status == "done":
        if any(each.automatic for each in report.approvals):
            _spec(screen, report, built)
        _release(screen, report, built)
    else:
        show_graph(screen, report.graph)
        show_faults(screen, report)


def show_graph(screen: Console, nodes: Sequence[Node]) -> None:
    width = max((len(node.name) for node in nodes), default=0)
    for node in nodes:
        style = "dim" if node.status == "pending" else STYLES.get(node.status, "red")
        screen.print(*[Text("│", "dim")] * bool(node.after), end="\n" * bool(node.after))
        detail = printable(" ".join(node.detail.split()))
        screen.print(
            Text.assemble(("● ", style), f"{node.name:{width}}  ", (f"{node.status:8}", style), (detail, "dim"))
        )


def _spec(screen: Console, report: RunReport, built: FreeFormReport) -> None:
    heading(screen, "SPEC.md", report.sha256 if report.waiting_for == "rules" else None)
    screen.print(Markdown(printable(built.spec), hyperlinks=False, code_theme="ansi_dark"), soft_wrap=False)
    if report.operations:
        show_rules(screen, report.model_copy(update={"intent": "", "assumptions": [], "waiting_for": None}))


def _release(screen: Console, report: RunReport, built: FreeFormReport) -> None:
    heading(screen, "Tests that the model wrote")
    for path, text in report.tests.items():
        if path.startswith(("tests/test_story_", "tests/test_more_")):
            screen.print(Text(path, "blue"))
            show_code(screen, text)
    show_release(screen, report)
    rows = ((each.id, each.title, f"{count(len(each.tests), 'test')}, seen to fail first") for each in built.stories)
    screen.print(table(("Story", "Title", "Evidence"), rows))
    if built.pins:
        screen.print(printable(f"It depends on: {', '.join(built.pins)}"))
    for line in built.advice:
        screen.print(printable(f"Advice from a model, not a check: {line}"))
    screen.print(Text(printable("\n".join([*built.notes, EVIDENCE])), "yellow"))
