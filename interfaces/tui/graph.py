"""The nodes of a free-form build, as they change."""

from textual.app import ComposeResult
from textual.widgets import Static

from ...compiler import Run
from ...compiler.report.sections.stories import graph
from ...compiler.report.writers.terminal import draw
from .base import AppState, ForgeScreen, Page, plain


class GraphScreen(ForgeScreen):
    def __init__(self, app_state: AppState, run: Run) -> None:
        super().__init__(app_state)
        self._run, self._page = run, Page()

    def body(self) -> ComposeResult:
        yield Static(plain(f"Graph of {self._run.name}"), classes="title")
        yield self._page

    def on_mount(self) -> None:
        self._reload()
        self.set_interval(1, self._reload)

    def _reload(self) -> None:
        with self.notify_errors():
            nodes = graph(self._run.report())
            self._page.show(lambda screen: draw(screen, [nodes]))
