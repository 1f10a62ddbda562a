"""A chat about the project in the working folder."""

from typing import Any, ClassVar

from rich.console import Console
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from ...apps.chat import Chat
from ...core.errors import UsageError
from ...core.events import Event, Notice
from ..background import BackgroundTask
from ..shared import show_turns
from .base import AppState, ForgeScreen, LineInput, Page, plain


class ChatScreen(ForgeScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+g", "decide(True)", "Allow", priority=True),
        Binding("ctrl+r", "decide(False)", "Refuse", priority=True),
    ]

    def __init__(self, app_state: AppState, chat: Chat) -> None:
        super().__init__(app_state)
        self._chat, self._turns, self._doing = chat, chat.turns, ""
        self._page, self._message = Page(), LineInput(placeholder="Ask about this project, or ask for a change")

    def body(self) -> ComposeResult:
        yield Static(plain(f"Chat {self._chat.name}  {self._chat.folder}"), classes="title")
        yield from (self._page, self._message)

    def on_mount(self) -> None:
        self._reload()
        self._message.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "decide":
            return not self.work and [turn.kind for turn in self._turns[-1:]] == ["consent"]
        return super().check_action(action, parameters)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip() and not self.work:
            self._message.clear()
            self._step(message=event.value)

    def action_decide(self, given: bool) -> None:
        with self.notify_errors():
            if self._chat.turns != self._turns:
                self._reload()
                raise UsageError("This chat went on elsewhere, so nothing was decided.")
            self._step(consent=given)

    def _step(self, **step: Any) -> None:
        self.start_task(
            BackgroundTask("chat", chat=self._chat.name, flags=self.app_state.settings, **step),
            self._show_event,
            lambda _: self._reload(),
        )
        self._reload("Thinking ...")

    async def _show_event(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._reload(event.text)

    def _reload(self, doing: str = "") -> None:
        self._turns, self._doing = self._chat.turns, doing
        self._page.show(self._draw)
        self._page.scroll_end(animate=False)
        self.refresh_bindings()

    def _draw(self, screen: Console) -> None:
        show_turns(screen, self._turns)
        screen.print(plain(self._doing, "dim"))
