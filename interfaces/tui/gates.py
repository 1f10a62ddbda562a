"""Running the gates on a folder, and reading what they found."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import TypeAdapter
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import DataTable, Input, OptionList, Static

from ...core.errors import UsageError
from ...core.events import Event, Finished, Started
from ...core.terminal import diagnostic, status_colour
from ...gates import GateResult, Report
from ...gates.engine.redaction import SCANNER
from ...gates.formats import render
from ...gates.formats.terminal import quotable
from ...gates.registry import CHECKS, GATES
from ..background import BackgroundTask
from ..shared import save_report
from .base import AppState, ForgeScreen, Page, Prompt, plain

_FORMATS = {".html": "html", ".md": "markdown", ".json": "json", ".sarif": "sarif", ".xml": "junit"}


class Gates(ForgeScreen):
    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f5", "check", "Run all"), Binding("ctrl+s", "export", "Export")]

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.report: Report | None = None
        self._checked = Path()
        self._title = Static("Gates  Enter runs one gate, F5 runs all.", classes="title")
        self._folder = Input(placeholder="Folder: this one", compact=True)
        self._base = Input(placeholder="Compare with a git ref: none", compact=True)
        self._gates: DataTable[Any] = DataTable(cursor_type="row", show_header=False)
        self._findings, self._page = OptionList(compact=True), Page()

    def body(self) -> ComposeResult:
        yield self._title
        yield Horizontal(self._folder, self._base, classes="options")
        yield Horizontal(self._gates, self._findings, classes="lists")
        yield self._page

    def on_mount(self) -> None:
        self._gates.add_column("gate")
        self._gates.add_column("status", key="status", width=14)
        for name in (*GATES, *CHECKS):
            self._gates.add_row(name, "", key=name)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        own = {"check": not self.work, "export": bool(self.report)}
        return own[action] if action in own else super().check_action(action, parameters)

    def on_data_table_row_selected(self, event: DataTable.RowSelected) -> None:
        # Source is quoted only from files that the secret scan has read.
        self.action_check(*{str(event.row_key.value), SCANNER})

    def on_input_submitted(self) -> None:
        self.action_check()

    def action_check(self, *only: str) -> None:
        if self.work:
            return
        self._checked = Path(self._folder.value.strip()).expanduser()
        settings = {"advisories": self.app_state.settings.get("advisories")}
        task = BackgroundTask(
            "check", folder=self._checked, base=self._base.value.strip() or None, only=only, settings=settings
        )
        self._show(None)
        self._title.update("Gates  working")
        self.start_task(task, self._show_event, self._show)

    async def _show_event(self, event: Event) -> None:
        if isinstance(event, Started | Finished) and event.kind == "gate":
            self._mark(event.name, event.status if isinstance(event, Finished) else "running")

    def _mark(self, gate: str, status: str) -> None:
        self._gates.update_cell(gate, "status", plain(status.replace("_", " "), status_colour(status)))

    def _show(self, result: object) -> None:
        report = self.report = TypeAdapter(Report).validate_python(result) if result else None
        statuses = {gate.name: gate.status for gate in report.results} if report else {}
        for name in (*GATES, *CHECKS):
            self._mark(name, statuses.get(name, ""))
        self._title.update(plain(report.reason, status_colour(report.verdict)) if report else "Gates  no result")
        self.refresh_bindings()
        self.on_data_table_row_highlighted()

    def _gate(self) -> GateResult | None:
        return next(iter(self.report.results[self._gates.cursor_row :]), None) if self.report else None

    def on_data_table_row_highlighted(self) -> None:
        gate = self._gate()
        findings = gate.findings if gate else ()
        self._findings.set_options(
            plain(f"{each.place} {each.code}".strip(), "red" if each.blocking else "dim") for each in findings
        )
        self._findings.highlighted = 0 if findings else None
        self.on_option_list_option_highlighted()

    def on_option_list_option_highlighted(self) -> None:
        gate, at = self._gate(), self._findings.highlighted
        parts = [plain(gate.reason, "dim")] if gate else []
        if self.report and gate and at is not None:
            finding = gate.findings[at]
            parts.insert(0, diagnostic(finding, quotable(self.report, self._checked, finding.path)))
        parts += [plain(note, "yellow") for note in self.report.notes] if self.report else []
        self._page.show(lambda screen: screen.print(*parts, sep="\n"))

    def action_export(self) -> None:
        self.app.push_screen(Prompt(f"Save the report as ({', '.join(_FORMATS)})", "forge-report.html"), self._export)

    def _export(self, name: str | None) -> None:
        if name is None or self.report is None:
            return
        path = Path(name.strip()).expanduser()
        with self.notify_errors():
            if path.suffix not in _FORMATS:
                raise UsageError(f"No format is known for {path}.", f"End the name in {', '.join(_FORMATS)}.")
            if path.exists():
                raise UsageError(f"{path} exists.", "Choose another name.")
            save_report(path, render(self.report, _FORMATS[path.suffix], self._checked))
            self.notify(plain(f"Saved {path}.").plain, markup=False)
