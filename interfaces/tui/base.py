"""What the screens share: the settings in force, the status line, and one piece of background work at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO
from typing import Any, ClassVar

from rich.console import Console
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.widgets import Footer, Input, Label, Static

from ...core.errors import ForgeError
from ...core.settings import load_settings
from ...core.text import printable
from ...models.routing import routes
from ..background import AsyncListener, BackgroundTask


@dataclass
class AppState:
    settings: dict[str, Any]
    """The flags, and the model that was picked."""
    hardware: str = ""

    @property
    def model(self) -> str:
        try:
            return " + ".join(dict.fromkeys(map(str, routes(load_settings(None, **self.settings)).values())))
        except ForgeError as error:
            return error.message


def plain(text: str, style: str = "") -> Text:
    """A str would be read as markup."""
    return Text(printable(text), style)


class LineInput(Input):
    """Input keeps only the first line of what is pasted."""

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(event.text.splitlines())


class Page(VerticalScroll):
    """Shows what is drawn on a console, at this widget's width."""

    def __init__(self) -> None:
        self._text = Static()
        super().__init__(self._text)
        self._draw: Callable[[Console], object] = lambda _: None

    def show(self, draw: Callable[[Console], object]) -> None:
        self._draw = draw
        self.on_resize()

    def on_resize(self) -> None:
        width, output = max(self.scrollable_content_region.width, 20), StringIO()
        self._draw(
            Console(
                file=output,
                width=width,
                force_terminal=True,
                color_system="standard",
                markup=False,
                emoji=False,
                highlight=False,
            )
        )
        self._text.update(Text.from_ansi(output.getvalue().strip("\n")))


class Prompt(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, question: str, value: str = "") -> None:
        super().__init__()
        self._question, self._value = question, value

    def compose(self) -> ComposeResult:
        yield Vertical(Label(plain(self._question)), LineInput(self._value), classes="dialog")
        yield Footer()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class ForgeScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave", "Back"), Binding("escape", "cancel", "Cancel")]

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state = app_state
        self.work: BackgroundTask | None = None
        self._status = Static(classes="status")

    def compose(self) -> ComposeResult:
        yield from self.body()
        yield self._status
        yield Footer(compact=True)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def usage(self) -> str:
        return ""

    def on_screen_resume(self) -> None:
        self.show_status()

    def show_status(self) -> None:
        self._status.update(
            plain(" | ".join(filter(None, (self.usage(), self.app_state.model, self.app_state.hardware))))
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return {"leave": not self.work, "cancel": bool(self.work)}.get(action, True)

    def action_leave(self) -> None:
        self.app.pop_screen()

    def action_cancel(self) -> None:
        if self.work:
            self.work.cancel()

    def start_task(self, task: BackgroundTask, listener: AsyncListener, then: Callable[[Any], None]) -> None:
        """`then` gets the result, or None once the user has been told of a failure."""

        async def run_task() -> None:
            result = None
            with self.notify_errors():
                result = await task.run(listener)
            self.work = None
            self.refresh_bindings()
            with self.notify_errors():
                then(result)

        self.work = task
        self.refresh_bindings()
        self.run_worker(run_task())

    @contextmanager
    def notify_errors(self) -> Iterator[None]:
        try:
            yield
        except (ForgeError, OSError) as error:
            text = f"{error.message} {error.help}" if isinstance(error, ForgeError) else str(error)
            self.notify(printable(text), severity="error", markup=False, timeout=10)
