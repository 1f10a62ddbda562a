"""The runs to go back to, and the form that starts one."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import DataTable, Input, Label, Static

from ...compiler import Run
from ..cli.progress import STYLES
from .base import Desk, ForgeScreen, Line, plain
from .run import RunScreen

_MOST_RUNS = 100


class Home(ForgeScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "app.open('compile')", "Compile"),
        Binding("e", "app.open('edit')", "Edit"),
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
            status = f"waiting for {report.waiting_for}" if report.waiting_for else report.status
            subject = " ".join((report.intent or report.rules_path).split())[:200]
            table.add_row(run.name, plain(status, STYLES.get(report.status, "red")), plain(subject), key=run.name)
        hint = "Enter opens a run." if table.row_count else "No runs yet. Press c to compile something."
        self.query_one(".title", Static).update(f"Forge  {hint}")

    def on_data_table_row_selected(self, event: DataTable.RowSelected) -> None:
        with self.telling():
            self.app.push_screen(RunScreen(self.desk, Run(str(event.row_key.value))))


class Start(ForgeScreen):
    def __init__(self, desk: Desk, *, edit: bool) -> None:
        super().__init__(desk)
        self._edit = edit
        self._wish = Line(placeholder="rename get_user to fetch_user" if edit else "")
        self._folder = Input(placeholder="this one" if edit else "one named for the module")

    def body(self) -> ComposeResult:
        yield Static("Edit" if self._edit else "Compile", classes="title")
        with Vertical(classes="form"):
            yield Label(
                "What should change?" if self._edit else "What should it do? Or give the path of a .rules file."
            )
            yield self._wish
            yield Label("The project's folder" if self._edit else "A new or empty folder")
            yield self._folder
            yield Label("Enter starts. Nothing is written before you approve it.")

    def on_input_submitted(self) -> None:
        wish = self._wish.value.strip()
        kind = "edit" if self._edit else "rules" if wish.endswith(".rules") else "intent"
        with self.telling():
            run = Run.start(**{kind: wish, "workdir": self._folder.value.strip() or None, **self.desk.settings})
            self.app.switch_screen(RunScreen(self.desk, run, is_new=True))
