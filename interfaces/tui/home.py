"""The runs to go back to, and the form that starts one."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import DataTable, Input, Label, Static

from ...compiler import Run
from ...compiler.report.description import state
from ...core.terminal import status_colour
from .base import AppState, ForgeScreen, LineInput, plain
from .run import RunScreen

_MOST_RUNS = 100
_ASKS = {"compile": "What should it do? Or give the path of a .rules file.", "new": "What should be built?"}


class Home(ForgeScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "app.open('compile')", "Compile"),
        Binding("e", "app.open('edit')", "Edit"),
        Binding("n", "app.open('new')", "New"),
        Binding("p", "app.open('plan')", "Plan"),
        Binding("t", "app.open('chat')", "Chat"),
        Binding("g", "app.open('ci')", "Gates"),
        Binding("q", "app.quit", "Quit"),
    ]

    def body(self) -> ComposeResult:
        yield Static(classes="title")
        yield DataTable(cursor_type="row")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "leave" and super().check_action(action, parameters)

    def on_screen_resume(self) -> None:
        table = self.query_one(DataTable).clear(columns=True)
        table.add_columns("Run", "Status", "From")
        for _, run in zip(range(_MOST_RUNS), Run.all(), strict=False):
            report = run.report()
            status = plain(state(report), status_colour(report.status))
            table.add_row(run.name, status, plain(report.origin[:200]), key=run.name)
        hint = "Enter opens a run." if table.row_count else "No runs yet. Press c to compile something."
        self.query_one(".title", Static).update(f"Forge  {hint}")

    def on_data_table_row_selected(self, event: DataTable.RowSelected) -> None:
        with self.notify_errors():
            self.app.push_screen(RunScreen(self.app_state, Run(str(event.row_key.value))))


class Start(ForgeScreen):
    def __init__(self, app_state: AppState, kind: str) -> None:
        super().__init__(app_state)
        self._kind, self._builds = kind, kind in ("compile", "new")
        self._request = LineInput(placeholder="rename get_user to fetch_user" if kind == "edit" else "")
        self._folder = Input(placeholder="one named for the module" if self._builds else "this one")

    def body(self) -> ComposeResult:
        yield Static(self._kind.capitalize(), classes="title")
        with Vertical(classes="form"):
            yield Label(_ASKS.get(self._kind, "What should change?"))
            yield self._request
            yield Label("A new or empty folder" if self._builds else "The project's folder")
            yield self._folder
            yield Label("Enter starts. Nothing is written before you approve it.")

    def on_input_submitted(self) -> None:
        with self.notify_errors():
            self.app.switch_screen(RunScreen(self.app_state, self._start_run(self._request.value.strip()), is_new=True))

    def _start_run(self, request: str) -> Run:
        options: dict[str, Any] = {"workdir": self._folder.value.strip() or None, **self.app_state.settings}
        if self._kind in ("new", "plan"):
            return (Run.start_new if self._kind == "new" else Run.start_plan)(request, **options)
        kind = "edit" if self._kind == "edit" else "rules" if request.endswith(".rules") else "intent"
        return Run.start(**{**options, kind: request})
