"""One run: its stages as they happen, then its question, its approval or its end."""

from typing import ClassVar

from rich.console import Console
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from ...compiler import Run
from ...compiler.report.blocks import Alert
from ...compiler.report.description import brief, outcome, state
from ...compiler.report.writers.terminal import draw
from ...core.errors import UsageError
from ...core.events import Advanced, Event, Finished, Notice, Started, Streamed
from ...core.terminal import status_colour
from ...core.text import count
from ..background import BackgroundTask
from ..shared import label
from .base import AppState, ForgeScreen, LineInput, Page, Prompt, plain
from .graph import GraphScreen

_APPROVALS = ("rules", "scope", "release")
_LONGEST_REPLY = 4_000
"""Characters of a streaming reply that are kept on show."""


class Activity:
    """The events of one pass, as lines."""

    def __init__(self) -> None:
        self._lines: dict[str, Text] = {}
        self._reply = ""
        self.tokens = 0

    def add(self, event: Event) -> None:
        match event:
            case Started("model") | Finished("model"):
                self._reply = self._reply if isinstance(event, Finished) else ""
            case Started(_, name):
                self._lines[name] = plain(f"{label(event)} ...", "yellow")
            case Finished(_, name, status, seconds, summary):
                line = plain(f"{label(event)} ").append(status, status_colour(status))
                self._lines[name] = line.append_text(plain(f" {seconds:.1f} s  {summary}", "dim"))
            case Advanced(name, done, total):
                self._lines[name] = plain(f"  {name} {done / max(total, 1):.0%}", "yellow")
            case Streamed(_, text):
                self._reply, self.tokens = (self._reply + text)[-_LONGEST_REPLY:], self.tokens + 1
            case Notice(text):
                self._lines[text] = plain(text, "yellow")
        if isinstance(event, Started) and event.kind == "stage":
            self._reply = ""

    def draw(self, screen: Console) -> None:
        screen.print(*self._lines.values() or ["Starting ..."], plain(f"\n{self._reply}", "cyan"), sep="\n")


class RunScreen(ForgeScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+g", "approve", "Approve", priority=True),
        Binding("ctrl+r", "reject", "Reject", priority=True),
        Binding("ctrl+t", "graph", "Graph", priority=True),
        Binding("f5", "continue_run", "Continue"),
    ]

    def __init__(self, app_state: AppState, run: Run, *, is_new: bool = False) -> None:
        super().__init__(app_state)
        self.run = run
        self.report = run.report()
        """What is on show, and so what a decision is about."""
        self._is_new = is_new
        self._activity = Activity()
        self._title, self._page, self._answer = Static(classes="title"), Page(), LineInput()

    def body(self) -> ComposeResult:
        yield from (self._title, self._page, self._answer)

    def on_mount(self) -> None:
        self.set_interval(1, self._follow)
        if self._is_new:
            self.action_continue_run()
        else:
            self._reload()

    def usage(self) -> str:
        if self.work:
            return f"{count(self._activity.tokens, 'token')} streamed" if self._activity.tokens else ""
        return self.report.usage.rstrip(".")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("approve", "reject"):
            return not self.work and self.report.waiting_for in _APPROVALS
        if action == "graph":
            return self.run.kind == "new"
        if action == "continue_run":
            return not self.work and (self.report.status in ("error", "blocked") or self.report.waiting_for == "model")
        return super().check_action(action, parameters)

    def action_graph(self) -> None:
        self.app.push_screen(GraphScreen(self.app_state, self.run))

    def action_approve(self) -> None:
        with self.notify_errors():
            self._require_unchanged()
            self.run.approve(self.report.sha256)
            self.action_continue_run()

    def action_reject(self) -> None:
        def reject(feedback: str | None) -> None:
            if feedback is not None:
                with self.notify_errors():
                    self._require_unchanged()
                    self.run.reject(feedback)
                    self.action_continue_run()

        self.app.push_screen(Prompt("What should change? Leave it empty to end the run."), reject)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        with self.notify_errors():
            self._require_unchanged()
            self.run.answer(event.value)
            self.action_continue_run()

    def action_continue_run(self) -> None:
        self._activity = Activity()
        self.start_task(BackgroundTask("advance", run=self.run.name), self._show_event, lambda _: self._reload())
        self._answer.display = False
        self._page.focus()
        self._show_title("working", "yellow")
        self._page.show(self._activity.draw)

    async def _show_event(self, event: Event) -> None:
        self._activity.add(event)
        self._page.show(self._activity.draw)
        self._page.scroll_end(animate=False)
        self.show_status()

    def _require_unchanged(self) -> None:
        if self.run.report().ticket != self.report.ticket:
            self._reload()
            raise UsageError("This run went on elsewhere, so nothing was recorded.", "This is where it stands now.")

    def _follow(self) -> None:
        """Another process may be at work. What waits for the user's word never changes under their eyes."""
        if not self.work and (self.report.status in ("running", "queued") or self.report.waiting_for == "model"):
            with self.notify_errors():
                if self.run.report() != self.report:
                    self._reload()

    def _reload(self) -> None:
        report = self.report = self.run.report()
        self._show_title(state(report), status_colour(report.status))
        self._page.show(self._draw)
        self._page.scroll_home(animate=False)
        self._answer.display = bool(report.question)
        self._answer.value = (report.question and report.question.suggested) or ""
        (self._answer if report.question else self._page).focus()
        self.refresh_bindings()
        self.show_status()

    def _draw(self, screen: Console) -> None:
        """The page opens at its top, and one key approves, so the warnings go there."""
        if not self.report.question:
            draw(screen, outcome(self.report)[: 1 if self.report.waiting_for in _APPROVALS else None])
        draw(screen, sorted(brief(self.report), key=lambda block: not isinstance(block, Alert)))

    def _show_title(self, state: str, style: str) -> None:
        subject = self.report.origin
        self._title.update(Text("  ").join([plain(self.run.name, "bold"), plain(state, style), plain(subject)]))
