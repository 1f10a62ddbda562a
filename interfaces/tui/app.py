"""The application: its screens, its command palette and its look."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from ...apps.chat import Chat
from ...compiler import Run
from ...core.errors import ForgeError
from ...core.settings import load_settings
from ...core.text import count
from ...models.catalogue import GB
from ...models.routing import ROLES, routes
from ...models.runtime import this_machine
from .base import AppState, ForgeScreen
from .chat import ChatScreen
from .gates import Gates
from .home import Home, Start
from .picker import ModelPicker
from .run import RunScreen

_SCREENS = {
    "compile": ("Compile", "Build a project from an intent or a rules file"),
    "edit": ("Edit", "Change or refactor existing code"),
    "new": ("New", "Build a project that rules cannot fully describe"),
    "plan": ("Plan", "Plan a change to existing code"),
    "chat": ("Chat", "Talk about the project in this folder"),
    "ci": ("Gates", "Run the gates on a folder"),
}


class ForgeApp(App[None]):
    TITLE = "Forge"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+a", "pick_model", "Model", priority=True)]
    CSS = """
    .title, .status { height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; text-overflow: ellipsis; }
    .status { color: $text-muted; }
    Page { height: 1fr; padding-left: 1; scrollbar-gutter: stable; }
    Home DataTable { height: 1fr; }
    .form { padding: 1; }
    .options { height: 1; }
    .options Input { width: 1fr; padding: 0 1; }
    .lists { height: 10; }
    .lists DataTable { width: 28; }
    .lists OptionList { width: 1fr; height: 10; text-wrap: nowrap; text-overflow: ellipsis; }
    Gates Page { border-top: solid $panel; }
    ModalScreen { align: center middle; }
    .dialog { width: 76; max-width: 100%; height: auto; padding: 0 1; border: round $primary; background: $surface; }
    .dialog OptionList { max-height: 14; }
    """

    def __init__(self, settings: dict[str, Any], *, first: Run | str = "home") -> None:
        super().__init__()
        self.app_state = AppState(settings)
        self._first = first

    async def on_mount(self) -> None:
        await self.push_screen(Home(self.app_state))
        if isinstance(self._first, Run):
            self.push_screen(RunScreen(self.app_state, self._first))
        elif self._first in _SCREENS:
            self.action_open(self._first)
        self.run_worker(self._survey_hardware())

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for name, (title, help) in _SCREENS.items():
            yield SystemCommand(title, help, partial(self.action_open, name))
        yield SystemCommand("Model", "Choose the model", self.action_pick_model)
        yield from super().get_system_commands(screen)

    def action_open(self, name: str) -> None:
        if name == "chat":
            here = (each for each in Chat.all() if each.folder == Path.cwd())
            self.push_screen(ChatScreen(self.app_state, next(here, None) or Chat.start()))
        else:
            self.push_screen(Gates(self.app_state) if name == "ci" else Start(self.app_state, name))

    def action_pick_model(self) -> None:
        if isinstance(screen := self.screen, ForgeScreen):
            self.push_screen(ModelPicker(), partial(self._use_model, screen))

    async def action_quit(self) -> None:
        """Work is given time to clean up. Its run can be continued."""
        screens = [screen for screen in self.screen_stack if isinstance(screen, ForgeScreen)]
        for screen in screens:
            screen.action_cancel()
        self.run_worker(self._exit_when_idle(screens))

    async def _exit_when_idle(self, screens: list[ForgeScreen]) -> None:
        while any(screen.work for screen in screens):
            await asyncio.sleep(0.05)
        self.exit()

    def _use_model(self, screen: ForgeScreen, choice: str | None) -> None:
        if not choice:
            return
        chosen = {"model_routing": [f"{role}={choice}" for role in ROLES]}
        with screen.notify_errors():
            routes(load_settings(None, **self.app_state.settings | chosen))
            self.app_state.settings |= chosen
            if isinstance(screen, RunScreen):
                screen.run.configure(model_routing=chosen["model_routing"])
            screen.show_status()

    async def _survey_hardware(self) -> None:
        with suppress(ForgeError):
            machine = await asyncio.to_thread(this_machine)
            where = "GPU" if machine.gpu else count(machine.cores, "core")
            self.app_state.hardware = f"{where}, {machine.memory / GB:.0f} GB free"
        for screen in self.screen_stack:
            if isinstance(screen, ForgeScreen):
                screen.show_status()
