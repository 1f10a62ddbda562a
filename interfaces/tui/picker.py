"""Choosing the model."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Label, OptionList
from textual.widgets.option_list import Option

from ...models.catalogue import CATALOGUE, GB
from ...models.providers import EMBEDDED, HOSTED, LOCAL
from .base import plain


class ModelPicker(ModalScreen[str]):
    """Gives `PROVIDER` or `PROVIDER/MODEL`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def compose(self) -> ComposeResult:
        choices = {
            EMBEDDED: "the best that suits this machine",
            **{f"{EMBEDDED}/{each.name}": f"needs {each.memory // GB} GB" for each in CATALOGUE},
            **{name: each.url for name, each in LOCAL.items()},
            **{name: f"hosted; needs {each.key_variable}" for name, each in HOSTED.items()},
        }
        options = (Option(plain(f"{name:28}").append(note, "dim"), id=name) for name, note in choices.items())
        yield Vertical(
            Label("The model for new runs, and for the one that is open"),
            OptionList(*options, compact=True),
            Input(placeholder="Or type PROVIDER/MODEL"),
            classes="dialog",
        )
        yield Footer()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option.id)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())
